"""Read NCCI's file of add-on codes, which has columns of fixed width and no header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from claimsift.sources.readers.delimited import Delimited
from claimsift.sources.readers.table import LINE, Block, Header, Request

#: Each column's width, under the header that it has in CMS's workbook of the same edits.
_WIDTHS = {
    "AOC_Edit_Type": 1,
    "Add-On_Code": 5,
    "AOC_DelDT": 7,
    "Primary_Code": 5,
    "Primary_Code_DelDT": 7,
    "AOC_Edit_EffDT": 7,
    "AOC_Edit_DelDT": 7,
}
_CODE, _DATE = "[0-9A-Z]{5}", r"(?:\d{7}| {7})"
_ROW = rf"^\d{_CODE}{_DATE}{_CODE}{_DATE}\d{{7}}(?:{_DATE}|\s*$)"
_ROW_START = re.compile(rf"\s*\d{_CODE}")


@dataclass(frozen=True)
class FixedWidth:
    """The add-on codes in a text file."""

    text: Delimited

    @property
    def member(self) -> str | None:
        """Its name inside an archive."""
        return self.text.member

    def headers(self) -> Iterator[Header]:
        """Yield the header that the file would have, below any notice."""
        notice = takewhile(lambda line: not _ROW_START.match(line), self.text.top)
        yield Header(list(_WIDTHS), len(list(notice)))

    def blocks(self, header: Header, request: Request) -> Iterator[Block]:
        """The rows below the notice."""
        first, widths, text = header.line + 1, list(_WIDTHS.values()), pl.col("text")
        cells = {str(at): text.str.slice(sum(widths[:at]), widths[at]) for at in request.positions}
        for data, _ in self.text.whole_lines(header.line):
            lines = dict(enumerate(data.decode().removesuffix("\n").split("\n"), first))
            rows = pl.DataFrame({LINE: list(lines), "text": list(lines.values())})
            block = Block(rows.select(LINE, **cells), lines.__getitem__)
            misfits = rows.filter(~text.str.contains(_ROW))[LINE].to_list()
            yield block.rejecting(misfits, "does not have its codes and dates in the add-on file's columns")
            first += len(lines)


def has_fixed_width(text: Delimited) -> bool:
    """Whether most of a file's top lines that start with codes are laid out as add-on edits."""
    rows = [line for line in text.top if _ROW_START.match(line)]
    # An add-on edit nearly always has a blank date, and a long number in another file has none.
    fitting = [line for line in rows if re.match(_ROW, line) and not line[:39].strip().isdigit()]
    return 2 * len(fitting) > len(rows)
