"""One patient billed as an inpatient in two places at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import CLAIM, IS_INPATIENT, Batch
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import context, count_against_peers, hits


@dataclass(frozen=True)
class OverlappingStays(Rule):
    """Both of two inpatient stays that share a night."""

    kind = "overlapping_stays"
    title = "Overlapping hospital stays"
    is_fact = True
    allegation = (
        "Inpatient stays were paid for on nights when the same patient was billed for another stay. The "
        "claims do not show which stay is wrong."
    )
    standard = "A patient can be an inpatient in only one place on one night."
    innocent = "A transfer or leave of absence with a wrong date. The error may be the other hospital's."
    proof = ("admission_date", "discharge_date")

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["setting", "discharge_date or end_date"])

    def _search(self, scope: Scope) -> Search:
        phrase = "overlapping another stay"
        return count_against_peers(
            scope, self.kind, _pick, phrase, among=IS_INPATIENT, unit="patient", is_decisive=True
        )


def other_stays(batch: Batch, picked: pl.DataFrame) -> pl.DataFrame:
    """As context for rows of `provider_id`, the claim `host_claim` of the hospital `host`."""
    stays = picked.select(shown_to="provider_id", provider_id="host", claim_id="host_claim").unique()
    first = pl.coalesce("admission_date", "start_date")
    note = pl.format("a stay from {} to {}", first, pl.coalesce("discharge_date", "end_date"))
    claims = batch.claims.join(stays, on=CLAIM).with_columns(provider_id="shown_to", service_date=first)
    return context(claims, note, pl.col("patient_id"))


def _pick(batch: Batch) -> pl.DataFrame:
    patient, admitted, discharged = pl.col("patient_id"), pl.col("admitted"), pl.col("discharged")
    # The comparisons are strict, since leaving one hospital and entering another on one day is a transfer.
    began_inside = (patient.shift() == patient) & (pl.col("until").shift() > admitted)
    holds_next = (patient.shift(-1) == patient) & (admitted.shift(-1) < discharged)
    following = {"host": pl.col("provider_id"), "host_claim": pl.col("claim_id").list.min()}
    other = {
        name: pl.when(began_inside).then(pl.col(name).shift()).when(holds_next).then(own.shift(-1))
        for name, own in following.items()
    }
    stays = batch.stays.with_columns(**other).drop_nulls("host").explode("claim_id", "paid")
    example = pl.format("{}, {} to {}, with a stay at {}", "claim_id", admitted, discharged, "host")
    note = pl.format("a stay from {} to {}", admitted, discharged)
    own = hits(batch.lines_of(stays), example, patient, note=note, together=patient)
    return pl.concat([own, other_stays(batch, stays)])
