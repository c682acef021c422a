"""One patient billed as an inpatient in two places at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import IS_INPATIENT, Batch
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits


@dataclass(frozen=True)
class OverlappingStays(Rule):
    """Both of two inpatient stays that share a night."""

    kind = "overlapping_stays"
    title = "Overlapping hospital stays"
    is_fact = True
    innocent = "A transfer or leave of absence with a wrong date. The error may be the other hospital's."
    proof = ("admission_date", "discharge_date")

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["setting", "discharge_date or end_date"])

    def _search(self, scope: Scope) -> Search:
        phrase = "overlapping another stay"
        return count_against_peers(scope, self.kind, _pick, phrase, among=IS_INPATIENT, unit="patient")


def _pick(batch: Batch) -> pl.DataFrame:
    patient, admitted, discharged = pl.col("patient_id"), pl.col("admitted"), pl.col("discharged")
    # The comparisons are strict, since leaving one hospital and entering another on one day is a transfer.
    began_inside = (patient.shift() == patient) & (pl.col("until").shift() > admitted)
    holds_next = (patient.shift(-1) == patient) & (admitted.shift(-1) < discharged)
    other = (
        pl.when(began_inside)
        .then(pl.col("host").shift())
        .when(holds_next)
        .then(pl.col("provider_id").shift(-1))
    )
    stays = batch.stays.with_columns(other=other).drop_nulls("other").explode("claim_id", "paid")
    example = pl.format("{}, {} to {}, with a stay at {}", "claim_id", admitted, discharged, "other")
    return hits(batch.lines_of(stays), example, patient)
