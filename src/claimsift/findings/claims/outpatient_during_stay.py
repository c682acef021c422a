"""Outpatient care billed for a day that the patient spent in hospital."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import CLAIM, Batch
from claimsift.findings.claims.overlapping_stays import other_stays
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits

_IS_OUTPATIENT = pl.col("setting") == "outpatient"


@dataclass(frozen=True)
class OutpatientDuringStay(Rule):
    """Outpatient lines dated after the day of an admission and before the day of its discharge."""

    kind = "outpatient_during_stay"
    title = "Outpatient care during a hospital stay"
    is_fact = True
    allegation = "Outpatient care was paid for on days that the patient spent in an inpatient stay."
    standard = (
        "The payment for an inpatient stay usually includes the outpatient services that are given during it."
    )
    innocent = (
        "The hospital sent the patient out for a service, such as dialysis, that it should have paid for."
    )
    proof = ("setting", "diagnoses")

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["setting", "discharge_date or end_date"])

    def _search(self, scope: Scope) -> Search:
        phrase = "for outpatient care during a stay"
        return count_against_peers(
            scope, self.kind, _pick, phrase, among=_IS_OUTPATIENT, unit="patient", is_decisive=True
        )


def _pick(batch: Batch) -> pl.DataFrame:
    stays = batch.stays.select("patient_id", "admitted", "until", "host", "host_claim")
    claims = batch.claims.filter(_IS_OUTPATIENT).join(stays, on="patient_id", how="semi")
    visits = (
        batch.lines_of(claims.select(CLAIM))
        .sort("service_date")
        .join_asof(
            stays,
            left_on="service_date",
            right_on="admitted",
            by="patient_id",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .filter(pl.col("service_date") < pl.col("until"))
    )
    example = pl.format("{} on {}, while at {}", "claim_id", "service_date", "host")
    patient, note = pl.col("patient_id"), pl.format("while at {}", "host")
    return pl.concat(
        [hits(visits, example, patient, note=note, together=patient), other_stays(batch, visits)]
    )
