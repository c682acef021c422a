"""Keep count of the rows and dollars that netting leaves out, by file and reason."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from claimsift.sources.cache.entries import Account
from claimsift.sources.records import LeftOut, LeftOutReason


@dataclass
class Ledger:
    """The rows and dollars left out so far, and notes for the reconciliation.

    The rows given to it have `file`, a position in `names`, and `dollars`, their part of that file's total.
    """

    names: Sequence[str]
    rows: Counter[tuple[int, LeftOutReason]] = field(default_factory=Counter)
    dollars: dict[tuple[int, LeftOutReason], float] = field(default_factory=dict)
    #: For each file and note, how many rows the note is about. A note has a place for that number.
    noted: Counter[tuple[int, str]] = field(default_factory=Counter)
    #: The file, line and claim id of each row whose history could not be put in order.
    unordered: list[pl.DataFrame] = field(default_factory=list)
    #: How many claims differ between files, how many of those differ by similar codes, and a message on one.
    split_claims: int = 0
    recoded_claims: int = 0
    recoded_example: str = ""

    def leave_out(self, rows: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
        """Record the rows that have a `reason` as left out, and return the others."""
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
        """Count a note against the file of each row that it is about."""
        self.noted.update({(file, text): count for file, count in files.value_counts().rows()})

    def accounts(self) -> dict[int, Account]:
        """Return what was left out of each file, and its notes."""
        found: dict[int, Account] = {}
        for (file, reason), dollars in sorted(self.dollars.items()):
            lost = LeftOut(reason, self.rows[file, reason], round(dollars, 6))
            found.setdefault(file, Account()).left_out.append(lost)
        for (file, text), count in self.noted.items():
            found.setdefault(file, Account()).notes.append(text.format(count))
        return found

    def with_file_names(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace each row's `file` with that file's name, as `source_file`."""
        if "file" not in rows:
            return rows
        return rows.with_columns(source_file=pl.Series(self.names).gather(rows["file"])).drop("file")

    def rejected(self) -> pl.DataFrame:
        """Return the rows in `unordered`, as rejected.csv lists them."""
        return pl.concat(self.unordered).select(
            file=pl.lit(pl.Series(self.names)).gather("file"),
            line="source_line",
            problem=pl.format("nothing shows the order of the versions of claim {}", "claim_id"),
        )

    def conflict(self, first: Mapping[str, Any], second: Mapping[str, Any], problem: str) -> str:
        """Write the error message for two rows that contradict each other."""
        one, other = (
            f"{self.names[row['file']]}, line {row['source_line']} "
            f"({'denied' if row['status'] == 'denied' else format(row['cents'] / 100, ',.2f')})"
            for row in (first, second)
        )
        what = f"claim {first['written_id']}" if first["written_id"] else f"a visit on {first['start_date']}"
        return f"{one} and {other} are both about {what}, and {problem}"


def because(reason: LeftOutReason, condition: pl.Expr | pl.Series) -> pl.Expr:
    """Return an expression that is `reason` where the condition holds, and null elsewhere."""
    return pl.when(condition).then(pl.lit(reason))
