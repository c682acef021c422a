"""Parse a block of delimited lines with PyArrow, keeping each row's line number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import polars as pl
import pyarrow
from pyarrow import csv

from claimsift.sources.readers.table import LINE, MAX_FIELD_CHARACTERS, Block, Request

MAX_ROW_CHARACTERS = 2**20
UNCLOSED_QUOTE = "has a quote that is never closed"

#: Pieces of these sizes stay in the processor's cache while they are parsed, and counted.
_QUICKEST_BYTES, _COUNTED_BYTES = 2**20, 2**18
_NEWLINE = ord("\n")


@dataclass
class _Quotes:
    """A block's lines, sorted by how their quotes behave. Lines are counted from the block's first."""

    data: bytearray = field(default_factory=bytearray)  # the lines to parse, without the stray ones
    stray: list[int] = field(default_factory=list)
    continued: list[int] = field(default_factory=list)  # the second and later lines of a row
    rest: bytes = b""  # the start of a row that goes on in the next block


@dataclass(frozen=True)
class Parser:
    """Parses the blocks of one file, whose rows should each have `width` fields."""

    separator: str
    width: int
    request: Request

    def parse(self, data: bytes, first: int, is_last: bool) -> tuple[Block, int, bytes]:
        """Parse lines numbered from `first`. Return the rows, the count of lines, and any unfinished row."""
        octets = np.frombuffer(data, np.uint8)
        pieces = np.array_split(octets, len(data) // _COUNTED_BYTES + 1)
        count = sum(int(np.count_nonzero(piece == _NEWLINE)) for piece in pieces)
        ends = cache(lambda: np.concatenate([[-1], np.flatnonzero(octets == _NEWLINE)]))
        cells, misfits = self._read(data)
        found = len(cells) + len(misfits)
        # PyArrow skips blank lines and does not number rows, so a row's line is known by counting.
        rows = np.arange(count) if found == count else np.flatnonzero(np.diff(ends()) > 1)
        quotes = _Quotes()
        if found != len(rows) or not self._one_line_rows.fullmatch(data, data.rfind(b"\n", 0, -1) + 1):
            quotes = self._follow_quotes(data, is_last)
            cells, misfits = self._read(bytes(quotes.data))
            count -= quotes.rest.count(b"\n")
            rows = np.setdiff1d(rows[rows < count], quotes.stray + quotes.continued)
        broken = {first + line: UNCLOSED_QUOTE for line in quotes.stray}
        broken |= {first + int(rows[row]): self._misfit(fields) for row, fields in misfits.items()}

        def text_of(line: int) -> str:
            return data[ends()[line - first] + 1 : ends()[line - first + 1]].decode()

        cells = cells.with_columns(pl.Series(LINE, np.delete(rows, list(misfits)) + first, pl.Int64))
        block = Block(cells, text_of, broken)
        if quotes.continued or _has_long_line(data):
            block = block.without_long_fields()
        return block, count, quotes.rest

    def mended(self, data: bytes, lines: Sequence[int]) -> bytes:
        """Repair the given lines by doubling the quotes that were plainly meant as text."""
        rows = data.split(b"\n")
        separator = re.escape(self.separator)
        inner_quote = re.compile(rf'\\"(?=.*")|(?<=[^{separator}"])"(?=[^{separator}"])'.encode())
        for line in lines:
            rows[line] = inner_quote.sub(b'""', self.spaced_quote.sub(rb'\1"', rows[line]))
        return b"\n".join(rows)

    @cached_property
    def spaced_quote(self) -> re.Pattern[bytes]:
        """A pattern for an opening quote with spaces before it, and for what stands before those."""
        return re.compile(rf'(?m)(^|{re.escape(self.separator)}) +"'.encode())

    def _read(self, data: bytes) -> tuple[pl.DataFrame, dict[int, int]]:
        """Return the cells, and the field count of each row that has too many or too few fields."""
        try:
            return self._read_as(data, self.request.numbers, _QUICKEST_BYTES)
        except pyarrow.ArrowInvalid:  # a number needs the forgiving reading, or a quote runs on for megabytes
            return self._read_as(data, frozenset(), len(data) + 2)

    def _read_as(
        self, data: bytes, numbers: frozenset[int], step: int
    ) -> tuple[pl.DataFrame, dict[int, int]]:
        misfits = {}

        def leave_out(row: csv.InvalidRow) -> str:
            misfits[row.number - 1] = row.actual_columns
            return "skip"

        names = list(map(str, range(self.width)))
        types = {str(at): "float64" if at in numbers else "string" for at in self.request.positions}
        table = csv.read_csv(
            pyarrow.py_buffer(data or b"\n"),
            # Only on one thread does PyArrow number the rows that it leaves out.
            csv.ReadOptions(use_threads=False, block_size=step, column_names=names),
            csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                invalid_row_handler=leave_out,
                pad_short_rows=self.request.allows_short_rows,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                include_missing_columns=True,
                null_values=["", *self.request.missing],
                strings_can_be_null=True,
            ),
        )
        return pl.DataFrame(table.combine_chunks()), misfits

    def _misfit(self, fields: int) -> str:
        advice = f"; a {self.separator!r} inside a value needs quotes around it" * (fields > self.width)
        return f"has {fields} field{'s' * (fields != 1)} where the header has {self.width}{advice}"

    def _follow_quotes(self, data: bytes, is_last: bool) -> _Quotes:
        """Tell a field of several lines from a stray quote, which would swallow the rows below it."""
        found, line = _Quotes(), 0
        for match in self._rows.finditer(data):
            text, kind = match[0], match.lastgroup
            lines = text.count(b"\n")
            if kind == "unfinished" and not is_last and len(text) <= MAX_ROW_CHARACTERS:
                found.rest = text
            elif kind == "plain" or (kind == "multiline" and not self._is_whole_rows(text)):
                found.data += text
                found.continued += range(line + 1, line + lines) if kind == "multiline" else ()
            else:
                # The lines below a stray quote are judged one by one, so that it costs one row and no more.
                for offset, one in enumerate(text.splitlines(keepends=True)):
                    if self._one_line_rows.fullmatch(one):
                        found.data += one
                    else:
                        found.stray.append(line + offset)
            line += lines
        return found

    def _is_whole_rows(self, text: bytes) -> bool:
        """Whether a row of several lines is really several rows, caught between two stray quotes."""
        return all(line.count(self.separator.encode()) >= self.width - 1 for line in text.splitlines())

    @cached_property
    def _field(self) -> str:
        """A pattern for a field on one line. As in PyArrow, a quote counts only at a field's start."""
        return rf'(?:"(?:[^"\n]++|"")*+"|(?!"))[^{re.escape(self.separator)}\n]*+'

    @cached_property
    def _one_line_rows(self) -> re.Pattern[bytes]:
        return re.compile(rf"(?:{self._field}(?:{re.escape(self.separator)}{self._field})*+\n)++".encode())

    @cached_property
    def _rows(self) -> re.Pattern[bytes]:
        separator, opened = re.escape(self.separator), r'"(?:[^"]++|"")*+'
        any_field = rf'(?>{self._field}|{opened}"(?=[{separator}\n]))'
        fewest = 0 if self.request.allows_short_rows else self.width - 1
        return re.compile(
            (
                f"(?P<plain>{self._one_line_rows.pattern.decode()})"
                rf"|(?P<multiline>{any_field}(?:{separator}{any_field}){{{fewest},{self.width - 1}}}\n)"
                rf"|(?P<unfinished>(?:{any_field}{separator})*+{opened}\Z)"
                r"|(?P<stray>.*\n)"
            ).encode()
        )


def _has_long_line(data: bytes) -> bool:
    """Quickly test whether a field may be over the limit, by looking for a stretch with no newline."""
    stretch = MAX_FIELD_CHARACTERS // 2
    return any(data.find(b"\n", start, start + stretch) < 0 for start in range(0, len(data), stretch))
