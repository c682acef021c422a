"""The rows and versions that make up a claim's history, and tests of whether one row cancels another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_UNORDERED = (
    "nothing shows which came last. Add a paid_date, original_claim_id or line_number that does to "
    "[claims] in the mapping"
)


class Row(NamedTuple):
    """One line of a claim, or all its lines where they share one total."""

    number: int
    claim: str  # the id as it was written
    depth: int  # how many links lead from that id to the first claim's
    day: int | None
    status: str  # as in STAGED, or "linked" for a payment that names an earlier claim and has no status
    takes_back: bool
    cents: int  # with the sign that it was written with
    line: str | None
    code: str | None
    service: int  # equal for rows with the same day of service and modifiers
    row_hash: int  # equal for identical rows

    @property
    def is_marked(self) -> bool:
        """Whether its status says that it takes money back, rather than only its sign."""
        return self.status in ("reversal", "void")

    @property
    def cancels(self) -> bool:
        """Whether it takes back what it names in full, whatever that paid."""
        return self.status == "void" or (self.status == "reversal" and not self.cents)

    def mirrors(self, payment: Row) -> bool:
        """Whether this reversal is for that payment's code and amount."""
        if payment.takes_back or abs(self.cents) != abs(payment.cents):
            return False
        # A reversal may number its lines afresh, if it has an id of its own or shows itself by its sign.
        is_other_line = None not in (self.line, payment.line) and self.line != payment.line
        if is_other_line and self.claim == payment.claim and self.cents >= 0 and self.is_marked:
            return False
        return self.code == payment.code or None in (self.code, payment.code)


class AmbiguousHistoryError(Exception):
    """Two rows can be read in more than one way. `problem` explains how, and what to do."""

    def __init__(self, first: Row, second: Row, problem: str = _UNORDERED) -> None:
        super().__init__(problem)
        self.rows, self.problem = (first, second), problem


@dataclass(slots=True)
class Version:
    """Payments that were made together, less those that have been taken back."""

    rows: list[Row]
    depth: int
    is_replacement: bool = False
    is_earlier: bool = False  # whether it is what stood before the present date
    reversed: int = 0  # how many of its rows have been taken back
    size: int = field(init=False)  # how many it began with

    def __post_init__(self) -> None:
        self.size = len(self.rows)

    @property
    def cents(self) -> int:
        """What it pays."""
        return sum(-abs(row.cents) if row.takes_back else row.cents for row in self.rows)

    @property
    def content(self) -> list[tuple[str, int]]:
        """Its codes and amounts, for comparing with another version's."""
        return sorted((row.code or "", row.cents) for row in self.rows)

    @property
    def first_line(self) -> str | None:
        """Its lowest line number."""
        return min(
            (row.line for row in self.rows if row.line), key=lambda line: (len(line), line), default=None
        )

    @property
    def place(self) -> tuple[bool, int, int]:
        """Its sort key among the versions of one date.

        At one depth, a replacement that was itself taken back comes before a new payment, and one that
        stands comes after.
        """
        if self.is_replacement:
            return True, self.depth, 3 if self.rows else 1
        return not self.is_earlier, self.depth, 2 if self.depth else 0

    def named_by(self, reversal: Row) -> list[Row]:
        """Return the lines that a reversal refers to: by code and number, else by either, else all."""
        by_line = [row for row in self.rows if reversal.line in (None, row.line)]
        by_code = [row for row in self.rows if reversal.code in (None, row.code)]
        return [row for row in by_line if reversal.code in (None, row.code)] or by_code or by_line

    def has_line_of(self, reversal: Row) -> bool:
        """Whether one of its lines has the reversal's number and code, as far as that gives them."""
        return any(
            reversal.line in (None, row.line) and reversal.code in (None, row.code) for row in self.rows
        )

    def is_unpaid_line(self, row: Row) -> bool:
        """Whether a row that is marked void is just another line of this claim, which was never paid."""
        return row.cents >= 0 and all(
            own.claim == row.claim
            and (own.line != row.line if row.line else row.code not in (None, own.code))
            for own in self.rows
        )

    def replaced_by(self, replacement: Version) -> list[Row]:
        """Return the lines that a replacement replaces."""
        if self.reversed and len(replacement.rows) <= self.reversed:
            restated = {(row.line, row.code) for row in replacement.rows}
            return [row for row in self.rows if (row.line, row.code) in restated]
        # The lines of one replacement may be paid on different days.
        lines = {row.line for row in replacement.rows}
        is_continued = (
            bool(lines)
            and lines.isdisjoint([None, "1"])
            and all(
                row.status == "replacement"
                and row.claim == replacement.rows[0].claim
                and row.line not in lines
                for row in self.rows
            )
        )
        return [] if is_continued else self.rows


def check_lines_differ(rows: Sequence[Row], *, by_number_only: bool = False) -> None:
    """Raise AmbiguousHistoryError if two rows are versions of the same line."""
    seen: dict[object, Row] = {}
    for row in rows:
        line = row.line or (None if by_number_only else row.code and (row.code, row.service))
        if line and seen.setdefault(line, row) is not row:
            raise AmbiguousHistoryError(seen[line], row)
