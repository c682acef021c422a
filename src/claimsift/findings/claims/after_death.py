"""Care billed after the patient had died."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import CLAIM, Batch, has_modifier
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits, pharmacy_fills

_DEATHS = "patients.death_date or patients.alive_until"
_PHRASE = "dated after the patient's death"
#: An autopsy, and a hospice's visit after the death, are properly dated after it.
_IS_POST_MORTEM = pl.col("code").str.contains(r"^880\d\d$").fill_null(False) | has_modifier("PM")
#: Where this many providers go on treating a patient, the likelier fault is in the patient's record.
_WITNESSES = 3
IS_RECORD_IN_DOUBT = pl.col("provider_id").n_unique().over("patient_id") >= _WITNESSES


@dataclass(frozen=True)
class AfterDeath(Rule):
    """Lines and fills dated after the death or, where only its month is known, after that month."""

    kind = "after_death"
    title = "Billed after the patient's death"
    is_fact = True
    allegation = "Services or drugs were paid for with dates after the patient's recorded death."
    standard = "Payment is due only for care that the patient received, on the date that was billed."
    innocent = "A wrong date of death, a relative's member number, or a rental or refill not stopped in time."
    proof = ("death_date",)

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_lines, [_DEATHS])
        yield Test(self._search_fills, [_DEATHS, "prescriptions.pharmacy_id"])

    def _search_lines(self, scope: Scope) -> Search:
        return count_against_peers(scope, self.kind, _late_lines, _PHRASE, is_decisive=True)

    def _search_fills(self, scope: Scope) -> Search:
        return count_against_peers(
            scope, "fills_after_death", _late_fills, _PHRASE, unit="fill", is_decisive=True, of_fills=True
        )


def _deaths(batch: Batch) -> pl.DataFrame:
    """The last day on which each dead patient may have been `alive`, and when they `died` in words."""
    is_exact = (pl.col("alive_until") == pl.col("death_date")).fill_null(pl.col("alive_until").is_null())
    month = pl.col("alive_until").dt.to_string("%Y-%m")
    return (
        batch.dataset.scan("patients", batch.part)
        .select(
            "patient_id",
            alive=pl.coalesce("alive_until", "death_date"),
            died=pl.when(is_exact).then(pl.col("death_date").cast(pl.String)).otherwise(month),
        )
        .drop_nulls("alive")
        .collect()
    )


def _late_lines(batch: Batch) -> pl.DataFrame:
    deaths = _deaths(batch)
    lines = batch.lines_of(batch.claims.join(deaths, on="patient_id", how="semi").select(CLAIM))
    return _late(lines.filter(~_IS_POST_MORTEM), deaths)


def _late_fills(batch: Batch) -> pl.DataFrame:
    return _late(pharmacy_fills(batch), _deaths(batch))


def _late(lines: pl.DataFrame, deaths: pl.DataFrame) -> pl.DataFrame:
    late = lines.join(deaths, on="patient_id").filter(pl.col("service_date") > pl.col("alive"))
    event = pl.when(IS_RECORD_IN_DOUBT).then("patient_id").otherwise("claim_id")
    example = pl.format("{} on {}, died {}", "claim_id", "service_date", "died")
    return hits(late, example, event, note=pl.format("died {}", "died"))
