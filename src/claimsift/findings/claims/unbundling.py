"""One visit billed as several claims, or a code paid beside one that includes it."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from claimsift.findings.batch import CLAIM, IS_INPATIENT, VISIT, Batch
from claimsift.findings.claims.duplicate_claim import DuplicateClaim
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits

#: The modifiers with which NCCI lets a provider say that two services were distinct.
_DISTINCT = r"^(2[457]|5[789]|7[89]|91|X[EPSU]|[LR]T|E[1-4]|[FT][1-9A]|L[CDM]|R[CI])$"
_DAY = ["provider_id", "patient_id", "day"]
#: Pairing a day's codes with each other is cheapest until there are more than this.
_MOST_TO_PAIR = 30


@dataclass(frozen=True)
class Unbundling(Rule):
    """Split visits are a pattern. A pair of codes that an NCCI edit forbids is always listed."""

    kind = "unbundling"
    title = "One visit billed in pieces"
    is_fact = False
    innocent = (
        "Departments that bill separately, or distinct services billed without the modifier that says so."
    )
    proof = ("setting", "attending_physician", "diagnoses")

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_visits)
        yield Test(self._search_pairs, ["claim_lines.code", "code_pairs.code"])

    def _search_visits(self, scope: Scope) -> Search:
        phrase = "billed apart from the same day's visit"
        return count_against_peers(
            scope, "split_visits", _split_visits, phrase, among=~IS_INPATIENT, unit="visit", is_fact=False
        )

    def _search_pairs(self, scope: Scope) -> Search:
        phrase = "with a code that NCCI bundles into another"
        return count_against_peers(scope, "code_pairs", _bundled_codes, phrase, among=pl.col("has_lines"))


def _split_visits(batch: Batch) -> pl.DataFrame:
    """All but the largest of one day's claims for a patient. Two named physicians make two visits."""
    visit, duplicates = [*VISIT, "setting", "attending_physician"], DuplicateClaim()
    pieces = (
        batch.same_day.filter(~IS_INPATIENT)
        .join(duplicates.exact_copies(batch), on=CLAIM, how="anti")
        .join(duplicates.near_copies(batch), on=CLAIM, how="anti")
        .sort("paid", "claim_id", descending=[True, False])
        .with_columns(largest=pl.col("claim_id").first().over(visit))
        .filter(pl.col("largest") != pl.col("claim_id"))
    )
    return hits(batch.lines_of(pieces), pl.format("{} beside {}", "claim_id", "largest"), pl.col("largest"))


def _bundled_codes(batch: Batch) -> pl.DataFrame:
    edits = batch.dataset.scan("code_pairs").collect()
    known = pl.concat([edits["code"], edits["component_code"]]).unique()
    is_excused = pl.col("modifiers").list.eval(pl.element().str.contains(_DISTINCT)).list.any()
    lines = batch.lines.filter(pl.col("code").is_in(known.implode())).select(
        *CLAIM,
        *("patient_id", "code", "paid"),
        day=pl.col("service_date"),
        is_excused=is_excused.fill_null(False),
    )
    codes = lines.group_by(*_DAY, "code").agg(pl.col("is_excused").any())
    components = codes.rename({"code": "component_code", "is_excused": "component_is_excused"})
    is_few = pl.len().over(_DAY) <= _MOST_TO_PAIR
    few = codes.filter(is_few).join(components, on=_DAY).join(edits, on=["code", "component_code"])
    many = codes.filter(~is_few).join(edits, on="code").join(components, on=[*_DAY, "component_code"])
    day = pl.col("day")
    broken = (
        pl.concat([few, many], how="diagonal")
        .filter(
            pl.col("code") != pl.col("component_code"),
            (day >= pl.col("start_date")).fill_null(True) & (day <= pl.col("end_date")).fill_null(True),
            ~(pl.col("modifier_allowed").fill_null(True) & pl.any_horizontal("^.*is_excused$")),
        )
        .group_by(*_DAY, "component_code")
        .agg(whole=pl.col("code").min())
    )
    claims = (
        lines.filter((pl.col("paid") > 0).fill_null(True))  # a line at $0 was already denied
        .join(broken, left_on=[*_DAY, "code"], right_on=[*_DAY, "component_code"])
        .group_by(CLAIM)
        .agg(pl.col("paid").sum(), pair=pl.format("{} with {}", "code", "whole").min())
    )
    return hits(claims, pl.format("{} on {}", "pair", "claim_id"))
