"""Keep count of the rows and dollars that netting leaves out, by file and reason."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from claimsift.sources.records import LeftOut, Reason


@dataclass
class Ledger:
    """Rows carry `file`, a place in `names`, and `dollars`, their share of what that file adds up to."""

    names: Sequence[str]
    rows: Counter[tuple[int, Reason]] = field(default_factory=Counter)
    dollars: dict[tuple[int, Reason], float] = field(default_factory=dict)
    #: For each file and note, how many rows the note is about. A note has a place for that number.
    noted: Counter[tuple[int, str]] = field(default_factory=Counter)
    #: The file, line and claim id of each row whose history could not be put in order.
    unordered: list[pl.DataFrame] = field(default_factory=list)
    #: How many claims two files give differently, and of those that differ in like codes, how many and one.
    split_claims: int = 0
    recoded_claims: int = 0
    recoded_example: str = ""

    def leave_out(self, rows: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
        """The rows for which `reason` is null. The others are counted under it."""
        reasons = rows.with_columns(reason=reason)["reason"]
        if not reasons.count():
            return rows
        self.record(rows.select("file", "source_line", "dollars", reason=reasons).drop_nulls("reason"))
        return rows.filter(reasons.is_null())

    def record(self, rows: pl.DataFrame, *, are_kept: bool = False) -> None:
        """Count the `dollars` of these rows under their `reason`, and the rows too unless they are kept."""
        for file, reason, count, dollars in (
            rows.group_by("file", "reason").agg(pl.count("source_line"), pl.sum("dollars")).rows()
        ):
            self.rows[file, reason] += 0 if are_kept else count
            self.dollars[file, reason] = self.dollars.get((file, reason), 0) + dollars

    def note(self, files: pl.Series, text: str) -> None:
        """Say something about some rows, given by their files."""
        self.noted.update({(file, text): count for file, count in files.value_counts().rows()})

    def left_out(self) -> dict[int, list[LeftOut]]:
        """What each file lost."""
        found: dict[int, list[LeftOut]] = {}
        for (file, reason), dollars in sorted(self.dollars.items()):
            found.setdefault(file, []).append(LeftOut(reason, self.rows[file, reason], round(dollars, 6)))
        return found

    def rejected(self) -> pl.DataFrame:
        """The rows in `unordered`, as rejected.csv lists them."""
        return pl.concat(self.unordered).select(
            file=pl.lit(pl.Series(self.names)).gather("file"),
            line="source_line",
            problem=pl.format("nothing shows the order of the versions of claim {}", "claim_id"),
        )

    def conflict(self, first: Mapping[str, Any], second: Mapping[str, Any], problem: str) -> str:
        """The message for two rows that cannot both be taken as they stand."""
        one, other = (
            f"{self.names[row['file']]}, line {row['source_line']} "
            f"({'denied' if row['status'] == 'denied' else format(row['cents'] / 100, ',.2f')})"
            for row in (first, second)
        )
        what = f"claim {first['written_id']}" if first["written_id"] else f"a visit on {first['start_date']}"
        return f"{one} and {other} are both about {what}, and {problem}"


def because(reason: Reason, condition: pl.Expr | pl.Series) -> pl.Expr:
    """The reason where the condition holds, and null elsewhere."""
    return pl.when(condition).then(pl.lit(reason))
