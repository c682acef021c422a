"""Care billed after the patient had died."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import CLAIM, Batch
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits


@dataclass(frozen=True)
class AfterDeath(Rule):
    """Claims that start after the death or, where only its month is known, after that month."""

    kind = "after_death"
    title = "Billed after the patient's death"
    is_fact = True
    innocent = "A wrong date of death, a relative's member number, or a rental that was not stopped in time."
    proof = ("death_date",)

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["patients.death_date or patients.alive_until"])

    def _search(self, scope: Scope) -> Search:
        return count_against_peers(
            scope, self.kind, _pick, "dated after the patient's death", is_decisive=True
        )


def _pick(batch: Batch) -> pl.DataFrame:
    late = batch.claims.filter(pl.col("start_date") > pl.coalesce("alive_until", "death_date"))
    is_exact = (pl.col("alive_until") == pl.col("death_date")).fill_null(True)
    died = pl.when(is_exact).then(pl.col("death_date").cast(pl.String))
    month = pl.col("alive_until").dt.to_string("%Y-%m")
    lines = batch.lines_of(late.select(*CLAIM, "start_date", died=died.otherwise(month)))
    example = pl.format("{} on {}, died {}", "claim_id", "start_date", "died")
    return hits(lines, example, note=pl.format("died {}", "died"))
