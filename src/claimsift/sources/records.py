"""What a reading is asked to do, and what it reports about each file."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import polars as pl

from claimsift.core.tables import Columns

REJECTED: Columns = {
    "file": pl.String,
    "line": pl.Int64,
    "column": pl.String,
    "problem": pl.String,
    "text": pl.String,
}

#: Why dollars that were read are not analysed. `reconciliation.STEPS` has each in words.
Reason = Literal[
    "unreadable", "copy", "repeated_total", "denied", "reversal", "reversed", "replaced", "unplaced",
    "outside_window", "unused", "unresolved",
]  # fmt: skip


@dataclass(frozen=True)
class ReadOptions:
    """How to read the input. The window is inclusive and applies to a claim's start date."""

    year: int | None = None  # for public files without a year column
    mapping: Path | None = None
    skip_bad_rows: bool = False
    since: date | None = None
    until: date | None = None
    day_first: bool | None = None  # for files whose own dates do not show whether 01/02 is in February
    cases: Sequence[Path] = ()  # files that list confirmed cases


@dataclass(frozen=True)
class LeftOut:
    """The rows and dollars of one file that are not analysed for one reason."""

    reason: Reason
    rows: int
    paid: float


@dataclass(frozen=True)
class SourceFile:
    """One input file, sheet or archive member: what it held, and what became of it."""

    path: Path
    kind: str  # a canonical table's name, "prescriptions", "unknown" or "passed_over"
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
