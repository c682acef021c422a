"""One piece of care paid twice, as a copy or a near copy of a claim."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings.batch import CLAIM, VISIT, Batch
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits

_EXACT = [*VISIT, "end_date", "setting", "paid", "coding", "attending_physician"]
_ID, _PAID = pl.col("claim_id"), pl.col("paid")
_REPEATS = pl.format("{} repeats {}", "claim_id", "original")


@dataclass(frozen=True)
class DuplicateClaim(Rule):
    """Paid claims that repeat an earlier one."""

    kind = "duplicate_claim"
    title = "Duplicate claims"
    is_fact = True
    innocent = "A corrected claim whose reversal is not in the extract, or a service really given twice."
    proof = ("attending_physician", "diagnoses", "procedures")

    #: A near copy is at most this many days later, and differs in its amount by at most this share.
    near_days: int = 3
    near_amount: float = 0.1

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_exact)
        yield Test(self._search_near, ["diagnoses or procedures or claim_lines.code"])

    def _search_exact(self, scope: Scope) -> Search:
        pick, phrase = partial(_cited, self.exact_copies), "exactly repeating another"
        return count_against_peers(scope, "exact_duplicates", pick, phrase, is_decisive=True)

    def _search_near(self, scope: Scope) -> Search:
        phrase = f"repeating another's codes and about its amount within {self.near_days} days"
        return count_against_peers(scope, "near_duplicates", partial(_cited, self.near_copies), phrase)

    def exact_copies(self, batch: Batch) -> pl.DataFrame:
        """Claims with another's patient, dates, amount, physician and codes."""
        return batch.same_day.with_columns(original=_ID.first().over(_EXACT)).filter(
            pl.col("original") != _ID
        )

    def near_copies(self, batch: Batch) -> pl.DataFrame:
        """Claims with another's codes and nearly its amount, on its day or just after.

        Dialysis, therapy and hospital rounds repeat a claim for days on end, so a later day counts only
        where the patient has just the two.
        """
        alike = ["provider_id", "patient_id", "setting", "coding"]
        start = pl.col("start_date")
        days = (start - start.shift()).dt.total_days()
        is_near = (
            (pl.col("series") == pl.col("series").shift())
            & ((_PAID - _PAID.shift()).abs() <= self.near_amount * _PAID)
            & ((days == 0) | ((days <= self.near_days) & (pl.len().over("series") == 2)))
        )
        return (
            batch.paid_claims.select(*alike, "claim_id", "start_date", "paid", series=pl.struct(alike).hash())
            .drop_nulls("coding")
            .filter(pl.col("series").is_duplicated())
            .join(self.exact_copies(batch), on=CLAIM, how="anti")
            .sort("series", "start_date", "claim_id")
            .with_columns(original=_ID.shift())
            .filter(is_near)
        )


def _cited(copies: Callable[[Batch], pl.DataFrame], batch: Batch) -> pl.DataFrame:
    return hits(batch.lines_of(copies(batch)), _REPEATS)
