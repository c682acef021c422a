"""Hospital days billed after the patient had left."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import IS_INPATIENT, Batch
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits


@dataclass(frozen=True)
class BilledBeyondStay(Rule):
    """Inpatient claims that end after the discharge."""

    kind = "billed_beyond_stay"
    title = "Billed beyond the stay"
    is_fact = True
    allegation = "Inpatient claims were paid whose last day is after the recorded discharge."
    standard = "Inpatient care can be billed only up to the day of discharge."
    innocent = "A mistyped discharge date, or late charges added to the claim."
    proof = ("admission_date", "discharge_date")

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["setting", "discharge_date", "end_date"])

    def _search(self, scope: Scope) -> Search:
        phrase = "billed past the discharge"
        return count_against_peers(scope, self.kind, _pick, phrase, among=IS_INPATIENT, is_decisive=True)


def _pick(batch: Batch) -> pl.DataFrame:
    # Days before admission are left alone: Medicare has hospitals add them to the stay's claim.
    end, discharge = pl.col("end_date"), pl.col("discharge_date")
    late = batch.claims.filter(IS_INPATIENT & (end > discharge))
    example = pl.format("{} runs to {}, discharged {}", "claim_id", end, discharge)
    return hits(batch.lines_of(late), example, note=pl.format("runs to {}, discharged {}", end, discharge))
