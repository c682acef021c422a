"""A new biller, or a code that is new to a biller, that reaches many patients within weeks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import polars as pl

from claimsift.core.programs import MONTHLY, Program
from claimsift.features.group_names import billers_of, describe_peers
from claimsift.features.peers.groups import FEWEST_IN_A_GROUP
from claimsift.findings.batch import Batch, hashed
from claimsift.findings.coding.payment import IS_LABORATORY_TEST, IS_SUPPLY
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.line_patterns import with_lines
from claimsift.findings.statistics.monthly_surges import find_surges
from claimsift.findings.statistics.public_rates import with_dollars
from claimsift.findings.table import LISTED, NO_RESULTS, Row, cite

_WEEK, _BURST = pl.col("week"), pl.col("burst")
_CELL = ["provider_id", "code"]
#: A burst is this many weeks long, and ends within `_NEW_FOR_WEEKS` of the code's first line.
_BURST_WEEKS, _NEW_FOR_WEEKS = 6, 13
#: Whatever begins in the first weeks of an extract may have begun before it.
_START_WEEKS = 8
_STRENGTH_A_DOUBLING = 3
_TRADE = pl.when(IS_SUPPLY).then(pl.lit("supplies")).when(IS_LABORATORY_TEST).then(pl.lit("laboratory tests"))


@dataclass(frozen=True)
class BillingSpike(Rule):
    """New patients in six weeks, against the most that busy peers ever reach with one code in as long.

    At the start of an extract all of a peer's patients look new, so that is also the pace at which a new
    practice of the usual size fills up.
    """

    kind = "billing_spike"
    title = "A sudden burst of new billing"
    is_fact = False
    allegation = (
        "New billing reached many more patients within a few weeks than is usual at similar providers."
    )
    standard = "Growth breaks no rule. Each item or service must have been ordered, needed and delivered."
    innocent = (
        "A practice that moved to a new billing number, took over another's patients, or won a contract."
    )
    proof = ("code", "referring_physician")

    fewest_patients: int = 30
    #: The smallest ratio to a busy peer's pace.
    least_ratio: float = 2

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, ["claim_lines.code"])
        for program in MONTHLY:
            yield Test(partial(self._search_months, program), table=program.lines)

    def _search_months(self, program: Program, scope: Scope) -> Search:
        surges = yield from find_surges(scope, program, self.fewest_patients, self.least_ratio)
        listed = surges.with_columns(
            key="code", strength=LISTED + _STRENGTH_A_DOUBLING * pl.col("ratio").log(2)
        )
        amount = pl.col("paid") * (1 - pl.col("before") / pl.col("patients"))
        return with_dollars(listed, program, amount, _describe_months)

    def _search(self, scope: Scope) -> Search:
        (weeks,) = yield Scan([Summed(_first_weeks, ("patients",))], by="patient_id")
        if weeks.is_empty():
            return NO_RESULTS
        codes = _paces(weeks.group_by(*_CELL, "week").agg(pl.sum("patients"))).join(
            scope.groups, on="provider_id"
        )
        del weeks  # It is large, and the other rules have passes still to make.

        # A biller of one unusual code has no peers by its codes, so it is held against others of its trade.
        members = pl.concat([codes, codes.with_columns(peer_group=billers_of(_TRADE))]).drop_nulls(
            "peer_group"
        )

        def fit() -> pl.DataFrame:
            providers = members.group_by("provider_id", "peer_group").agg(pl.max("pace"))
            busy = providers.group_by("peer_group").agg(
                peers=pl.len(), busy=pl.col("pace").quantile(0.8, "lower")
            )
            return busy.filter(pl.col("peers") >= FEWEST_IN_A_GROUP).sort("peer_group")

        is_new = pl.col("is_new")
        codes = codes.with_columns(
            peer_group=pl.coalesce("peer_group", billers_of(_TRADE)),
            # A large practice reaches many patients with any code that it takes up.
            own_pace=pl.col("pace").filter(~is_new).max().over("provider_id"),
            # Many providers take up a seasonal or newly issued code at once.
            is_in_season=is_new.sum().over("code", "first_week_band") >= FEWEST_IN_A_GROUP,
        )
        ratio = _BURST / pl.max_horizontal("busy", "own_pace") / self.least_ratio
        listed = (
            codes.join(scope.norms.get("findings_paces", None, fit), on="peer_group")
            .filter(is_new, ~pl.col("is_in_season"), self.fewest_patients <= _BURST, ratio >= 1)
            .with_columns(strength=LISTED + _STRENGTH_A_DOUBLING * ratio.log(2))
        )
        return (yield from with_lines(listed, _first_lines, _describe))


def _first_weeks(batch: Batch) -> pl.DataFrame:
    """How many patients first got each code from each provider in each week, before the window too."""
    lines = batch.accepted if batch.dataset.since is None else batch.with_history().accepted
    firsts = lines.group_by(key=hashed(*_CELL, "patient_id")).agg(
        pl.col(_CELL).first(), pl.min("service_date")
    )
    return firsts.group_by(*_CELL, week=pl.col("service_date").dt.truncate("1w")).agg(patients=pl.len())


def _paces(weeks: pl.DataFrame) -> pl.DataFrame:
    """Each code's best six weeks: ever, as `pace`, and while the code was new to the provider, as `burst`."""
    by_week = weeks.group_by("week").agg(pl.sum("patients")).sort("week")
    # A few lines with mistyped dates do not mark the extract's start.
    start = by_week.filter(pl.col("patients").cum_sum() >= 0.01 * pl.sum("patients"))["week"][0]
    reached = pl.col("patients").rolling_sum_by("week", f"{_BURST_WEEKS}w").over(_CELL)
    first, is_early = _WEEK.min(), _WEEK.min() + timedelta(weeks=_NEW_FOR_WEEKS) > _WEEK
    return (
        weeks.sort("week")
        .with_columns(reached=reached)
        .group_by(_CELL)
        .agg(pace=pl.max("reached"), burst=pl.col("reached").filter(is_early).max(), first_week=first)
        .with_columns(
            is_new=pl.col("first_week") >= start + timedelta(weeks=_START_WEEKS),
            first_week_band=pl.col("first_week").dt.truncate("1q"),
        )
    )


def _first_lines(listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    lines = batch.accepted.join(listed.select(*_CELL, "first_week"), on=_CELL)
    is_early = pl.col("service_date") < pl.col("first_week") + timedelta(weeks=_NEW_FOR_WEEKS)
    return cite(lines.filter(is_early), pl.col("paid"))


def _describe(row: Row) -> str:
    what = "A new code for it" if row["own_pace"] else "A new biller"
    return (
        f"{what} from the week of {row['first_week']}: {row['code']} for {row['burst']:,} patients in "
        f"{_BURST_WEEKS} weeks; four in five of {describe_peers(row['peers'], row['peer_group'])} "
        f"never reach over {row['busy']:,.0f} with one code."
    )


def _describe_months(row: Row) -> str:
    before = f"at most {row['before']:,.0f}" if row["before"] else "none published"
    return (
        f"{row['code']} for {row['patients']:,.0f} patients in {row['month']:%Y-%m}, from {before} a month "
        f"until {row['until']:%Y-%m}; nine in ten of its {row['peers']:,} billers never pass "
        f"{row['busy']:,.0f}."
    )
