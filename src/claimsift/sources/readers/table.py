"""The interface of every file format's reader: it offers possible headers, and then rows in blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import polars as pl

MAX_COLUMNS = 2_000
MAX_FIELD_CHARACTERS = 100_000
LINE = "source_line"


@dataclass(frozen=True)
class Header:
    """A row that may be the header, and the rows just below it."""

    names: Sequence[str]
    line: int = 0  # the last line that it takes up
    separator: str = ","
    below: Sequence[Sequence[str]] = ()
    follows_table: bool = False  # whether the rows above it look like data rather than titles
    notice: str = ""  # the text above it


@dataclass(frozen=True)
class Request:
    """Which columns to read, by position."""

    positions: Sequence[int]
    numbers: frozenset[int] = frozenset()  # these may come as floats instead of text
    missing: Sequence[str] = ()  # these may come as nulls
    allows_short_rows: bool = False


@dataclass(frozen=True)
class Block:
    """Some rows of a file."""

    cells: pl.DataFrame  # LINE, and one column for each position asked for, named by it
    text_of: Callable[[int], str]  # the row at a line, as it was written
    #: The problem of each line that is not among the cells.
    broken: dict[int, str] = field(default_factory=dict)
    open_line: int | None = None  # the file's last line, if it has no newline and may have been cut

    def rejecting(self, lines: Sequence[int], problem: str) -> Self:
        """Return the block with these lines marked as broken."""
        cells = self.cells.filter(~pl.col(LINE).is_in(lines))
        return replace(self, cells=cells, broken=self.broken | dict.fromkeys(lines, problem))

    def without_long_fields(self) -> Self:
        """Return the block with each row that has an overlong field marked as broken."""
        longest = pl.max_horizontal(pl.lit(0), pl.col(pl.String).str.len_chars())
        lines = self.cells.filter(longest > MAX_FIELD_CHARACTERS)[LINE].to_list()
        return self.rejecting(lines, f"has a field of over {MAX_FIELD_CHARACTERS:,} characters")


class TableReader(Protocol):
    """A delimited file, a sheet, a Parquet file or a JSON file."""

    @property
    def member(self) -> str | None:
        """Its name inside an archive or workbook."""

    def headers(self) -> Iterator[Header]:
        """The rows that could be the header, from the top."""

    def blocks(self, header: Header, request: Request) -> Iterator[Block]:
        """The rows below the header."""
