"""More days of care for each patient than peers give like patients."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import Batch
from claimsift.findings.rule import NotApplicableError, Rule, Scope, Search, Test
from claimsift.findings.statistics.case_averages import (
    PATIENT,
    average_against_peers,
    comparable_claims,
)

#: Visits add up over time, so they compare only with norms that cover nearly as long.
_LONGEST_RATIO = 1.25


@dataclass(frozen=True)
class ExcessiveServices(Rule):
    """A high average number of visits a patient."""

    kind = "excessive_services"
    title = "More visits than peers"
    is_fact = False
    innocent = "Care that comes in courses, such as dialysis, infusions, wound care or therapy."
    proof = ("setting", "diagnoses")

    #: The smallest ratio to peers that is worth an investigator's time.
    least_ratio: float = 1.5

    def tests(self) -> Iterator[Test]:
        yield Test(self._search)

    def _search(self, scope: Scope) -> Search:
        if scope.length > _LONGEST_RATIO:
            raise NotApplicableError(
                "these claims cover a longer time than the model's, so visits do not compare"
            )
        return average_against_peers(
            scope,
            "visits_a_patient",
            _visits_a_patient,
            "{average:.1f} visits a patient for {cases}, against {usual:.1f} for like patients",
            least_ratio=self.least_ratio,
            unit="patient",
        )


def _visits_a_patient(batch: Batch) -> pl.DataFrame:
    # One diagnosis of many would tell the number of visits, so patients are alike by their conditions alone.
    is_new_day = pl.struct(*PATIENT, "start_date").hash().is_first_distinct()
    return (
        comparable_claims(batch, has_lines=False)
        .with_columns(value=is_new_day.cast(float))
        .group_by(PATIENT)
        .agg(pl.col("sickness").max(), pl.col("paid", "value").sum())
        .with_columns(diagnosis=pl.lit(""), has_procedure=False)
    )
