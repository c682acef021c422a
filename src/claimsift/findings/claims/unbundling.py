"""One visit billed as several claims, or a code paid apart from the one that includes it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings import edits
from claimsift.findings.batch import CLAIM, IS_INPATIENT, VISIT, Batch
from claimsift.findings.claims.duplicate_claim import DuplicateClaim
from claimsift.findings.coding.modifiers import caveat
from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import context, count_against_peers, hits

_HAS_LINES = pl.col("has_lines")


@dataclass(frozen=True)
class Unbundling(Rule):
    """Split visits are a pattern. A line that breaks an edit in one of CMS's tables is always listed."""

    kind = "unbundling"
    title = "One visit billed in pieces"
    is_fact = False
    allegation = "Services that appear to be parts of one visit or procedure were paid for separately."
    standard = (
        "A service that another code or payment includes is not billed apart, unless it was distinct and the "
        "claim says so."
    )
    innocent = (
        "Departments that bill separately, distinct services billed without the modifier that says so, or a "
        "contract that does not follow Medicare's edits."
    )
    proof = ("code", "modifiers", "physician", "setting", "attending_physician", "diagnoses")

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_visits)
        for table, pick, phrase, minds_modifiers in (
            ("code_pairs", edits.bundled_codes, "with a code that NCCI bundles into another", True),
            ("add_on_codes", edits.lone_add_ons, "with an add-on code but not its primary code", False),
            ("global_periods", edits.included_visits, "for visits that a procedure's fee includes", True),
        ):
            search = partial(_search_edits, table, pick, phrase, minds_modifiers)
            yield Test(search, ["claim_lines.code", f"{table}.code"])

    def _search_visits(self, scope: Scope) -> Search:
        phrase = "billed apart from the same day's visit"
        among = ~IS_INPATIENT & ~_HAS_LINES
        return count_against_peers(
            scope, "split_visits", _split_visits, phrase, among=among, unit="visit", is_fact=False
        )


def _search_edits(
    name: str, pick: Callable[[Batch], pl.DataFrame], phrase: str, minds_modifiers: bool, scope: Scope
) -> Search:
    phrase += caveat(scope.dataset) * minds_modifiers
    return count_against_peers(scope, name, pick, phrase, among=_HAS_LINES, is_decisive=True)


def _split_visits(batch: Batch) -> pl.DataFrame:
    """All but the largest of one day's claims for a patient. Two named physicians make two visits.

    Claims with coded lines are left out: each code is a service of its own unless an edit says otherwise.
    """
    visit, duplicates = [*VISIT, "setting", "attending_physician"], DuplicateClaim()
    pieces = (
        batch.same_day.filter(~IS_INPATIENT, pl.col("line_count").is_null())
        .join(duplicates.exact_copies(batch), on=CLAIM, how="anti")
        .join(duplicates.near_copies(batch), on=CLAIM, how="anti")
        .sort("paid", "claim_id", descending=[True, False])
        .with_columns(largest=pl.col("claim_id").first().over(visit))
        .filter(pl.col("largest") != pl.col("claim_id"))
    )
    largest = pl.col("largest")
    example, note = pl.format("{} beside {}", "claim_id", largest), pl.format("beside {}", largest)
    visits = batch.lines_of(pieces.select("provider_id", claim_id=largest).unique())
    return pl.concat(
        [
            hits(batch.lines_of(pieces), example, largest, note=note, together=largest),
            context(visits, "the day's largest claim", pl.col("claim_id")),
        ]
    )
