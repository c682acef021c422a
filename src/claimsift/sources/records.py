"""The options for reading input, and the record of what each file held."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl

from claimsift.core.settings import RankedBy
from claimsift.core.tables import Columns

REJECTED: Columns = {
    "file": pl.String,
    "line": pl.Int64,
    "column": pl.String,
    "problem": pl.String,
    "text": pl.String,
}

#: Why dollars that were read are not analysed. `reconciliation.STEPS` has each in words.
LeftOutReason = Literal[
    "unreadable", "copy", "repeated_total", "denied", "reversal", "reversed", "replaced", "unplaced",
    "outside_window", "unused", "unresolved", "unattributed",
]  # fmt: skip


@dataclass(frozen=True)
class ReadOptions:
    """How to read the input files.

    Parameters
    ----------
    year : int, optional
        The year of public files that have no year column. It overrides the year in their names.
    mapping : Path, optional
        A TOML file that names the columns and status words of your own layout.
    skip_bad_rows : bool, default False
        List unreadable rows in the dataset's `rejected` and go on, instead of raising InputError.
    since, until : date, optional
        Keep only the claims that start in this window, both days included.
    day_first : bool, optional
        Whether 01/02/2020 is in February. By default each file's other dates must show it.
    cases : sequence of Path, optional
        Files that list providers who are confirmed cases.
    by : {"biller", "rendering", "tax-id"}, optional
        Who the provider of a claim is. By default it is the biller.

    Examples
    --------
    >>> from datetime import date
    >>> from claimsift.sources import ReadOptions
    >>> options = ReadOptions(since=date(2023, 12, 1), skip_bad_rows=True)
    """

    year: int | None = None
    mapping: Path | None = None
    skip_bad_rows: bool = False
    since: date | None = None
    until: date | None = None
    day_first: bool | None = None
    cases: Sequence[Path] = ()
    by: RankedBy | None = None


@dataclass(frozen=True)
class LeftOut:
    """The rows and dollars of one file that are not analysed for one reason."""

    reason: LeftOutReason
    rows: int
    paid: float


@dataclass(frozen=True)
class SourceFile:
    """One input file, sheet or archive member: what it held, and what became of it."""

    path: Path
    kind: str  # a canonical table's name, "unknown" or "passed_over"
    year: int | None = None  # null unless the file covers exactly one
    rows: int = 0  # those that were read; bad rows are not among them
    bad_rows: int = 0
    providers: int | None = None
    paid: float | None = None  # the dollars in `rows`, before any are left out
    problems: tuple[str, ...] = ()
    size: int = 0
    sha256: str = ""
    layout: str = ""  # the layout's name in prose
    claims: int | None = None
    member: str | None = None  # the file within a zip archive, or the sheet of a workbook
    needs_mapping: bool = False  # whether a mapping could make it readable
    folder: str = ""  # as much of its folder's path as tells it from other files of its name
    passed_over: str | None = None  # why it was not read
    notes: tuple[str, ...] = ()  # each completes a sentence that starts with the file's name
    empty_columns: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    claims_analysed: int | None = None
    claims_without_patient: int | None = None  # null where no patient file was given

    @property
    def name(self) -> str:
        """The file's name as messages give it."""
        name = f"{self.folder}/{self.path.name}" if self.folder else self.path.name
        return f"{name} ({self.member})" if self.member else name


def passed_over(path: Path, reason: str, member: str | None = None) -> SourceFile:
    """The record of something that was not read."""
    return SourceFile(path, "passed_over", member=member, passed_over=reason)
