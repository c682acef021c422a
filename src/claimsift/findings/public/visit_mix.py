"""Office visits billed at levels far above those of the provider's specialty."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core.programs import PROGRAMS, Program
from claimsift.findings.batch import Batch
from claimsift.findings.coding.levels import HIDDEN_SERVICES, IS_VISIT, LEVEL, PRICE, PRICES
from claimsift.findings.rule import Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.averages import average_strengths
from claimsift.findings.statistics.sampled_rows import require_whole_file
from claimsift.findings.table import LISTED, Row, whole_program, with_details

#: The variance of one visit's relative price, and the least spread between peers' averages.
_VISIT_VARIANCE, _LEAST_SPREAD = 0.1, 0.1


@dataclass(frozen=True)
class VisitMix(Rule):
    """Providers whose average visit costs far more than peers'."""

    kind = "visit_mix"
    title = "Office visits at higher levels than peers"
    is_fact = False
    allegation = "Office visits were billed at higher levels than in the rest of the specialty."
    standard = "Each visit's level must be the one that its medical record supports."
    innocent = "A subspecialist or referral practice that sees few patients, for long visits."
    proof = ("code", "services", "paid")

    fewest_visits: int = 50

    def tests(self) -> Iterator[Test]:
        for program in PROGRAMS.values():
            if program.is_own_services:
                yield Test(partial(self._search, program), ["code", "services", "specialty"], program.lines)

    def _search(self, program: Program, scope: Scope) -> Search:
        require_whole_file(scope, program.lines)
        (rows,) = yield Scan([partial(self._tally, program)])
        norms, year = scope.norms, scope.period
        services = pl.col("services")
        visits = services + HIDDEN_SERVICES
        rows = rows.with_columns(
            value=(pl.col("worth") + HIDDEN_SERVICES * PRICES[3]) / visits, noise=_VISIT_VARIANCE / visits
        )
        shares = [
            (pl.col(level).sum() / services.sum()).alias(f"usual_{level}") for level in ("fourth", "fifth")
        ]
        usual = norms.get(
            "findings_visit_shares", year, lambda: rows.group_by("group").agg(shares).sort("group")
        )
        above = pl.col("paid") * (1 - pl.col("centre") / pl.col("value"))
        listed = (
            average_strengths(rows, norms, "findings_visit_mix", year, least_spread=_LEAST_SPREAD)
            # However unusual the mix, a few thousand dollars are no strong lead.
            .with_columns(strength=pl.min_horizontal("strength", above.clip(lower_bound=1).log10()))
            .filter(pl.col("strength") >= LISTED)
            .join(usual, on="group")
        )
        return with_details(listed, _describe, whole_program(listed, program.name, above))

    def _tally(self, program: Program, batch: Batch) -> pl.DataFrame:
        """Each provider's visits by established patients. Those by new patients have a higher mix."""
        services = pl.col("services")
        return (
            batch.scan(program.lines)
            .filter(IS_VISIT & (pl.col("code") >= "99211") & (services > 0))
            .with_columns(
                worth=services * PRICE, fourth=services * (LEVEL == 4), fifth=services * (LEVEL == 5)
            )
            .group_by("provider_id")
            .agg(
                pl.col("services", "paid", "worth", "fourth", "fifth").sum(), group=pl.col("specialty").min()
            )
            .filter(services >= self.fewest_visits)
            .drop_nulls("group")
            .collect()
        )


def _describe(row: Row) -> str:
    visits = row["services"]
    return (
        f"{row['fifth'] / visits:.0%} of {visits:,.0f} published office visits billed as 99215 and "
        f"{row['fourth'] / visits:.0%} as 99214; {row['peers']:,} peers in {row['group']} bill "
        f"{row['usual_fifth']:.0%} and {row['usual_fourth']:.0%}."
    )
