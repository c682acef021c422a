"""Large sums on codes, or drugs, that almost no one else among its peers bills."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core.programs import PROGRAMS, Program
from claimsift.features.group_names import describe_peers
from claimsift.features.peers.groups import FEWEST_IN_A_GROUP
from claimsift.findings.batch import Batch
from claimsift.findings.coding.levels import IS_VISIT, LEVELS
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.line_patterns import with_lines
from claimsift.findings.statistics.sampled_rows import require_whole_file
from claimsift.findings.table import LISTED, NEARLY_STRONG, Row, cite, whole_program, with_details

#: Most specialties have a fringe of subspecialists, so a sum is measured from what this share of peers reach.
_FRINGE = 0.05
_LEAST_FRINGE_DOLLARS = 5_000
_FEWEST_CLAIM_PEERS = 10


@dataclass(frozen=True)
class RareCodes(Rule):
    """Providers whose rare codes are much of their billing, and far beyond their specialty's fringe."""

    kind = "rare_codes"
    title = "Large sums on codes that peers do not bill"
    is_fact = False
    allegation = "Much of what was paid is for codes or drugs that almost no similar provider bills."
    standard = (
        "An unusual code breaks no rule. The provider must be qualified for the service, and the patient "
        "must need it."
    )
    innocent = "A subspecialty, or a specialty that is out of date in the provider's enrolment."
    proof = ("code", "specialty", "paid")

    #: A code is rare when at most this share of a specialty bills it, and the specialty is this large.
    rare_share: float = 0.01
    fewest_peers: int = 50
    least_dollars: float = 25_000
    least_share_of_paid: float = 0.25

    #: The same for a payer's claims, which hold a smaller part of a provider's practice.
    least_claim_dollars: float = 10_000

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_claims, ["claim_lines.code"])
        for program in PROGRAMS.values():
            yield Test(partial(self._search, program), ["code", "specialty"], program.lines)

    def _search_claims(self, scope: Scope) -> Search:
        (tallies,) = yield Scan([Summed(_dollars_by_code, ("paid",))], by="patient_id")
        paid, cell = pl.col("paid"), ["peer_group", "code"]
        rows = tallies.group_by("provider_id", "code").sum().join(scope.groups.drop_nulls(), on="provider_id")

        def fit() -> pl.DataFrame:
            sized = rows.with_columns(peers=pl.col("provider_id").n_unique().over("peer_group"))
            # Two may share a scheme. A code on which three or more peers depend is a subspecialty.
            second, third = (paid.sort(descending=True).slice(place, 1).sum() for place in (1, 2))
            cells = sized.group_by(cell).agg(pl.first("peers"), billers=pl.len(), second=second, third=third)
            return cells.sort(cell)

        usual = scope.norms.get("findings_code_billers", None, fit)
        rare = (
            rows.with_columns(all_paid=paid.sum().over("provider_id"))
            .join(usual.group_by("peer_group").agg(pl.first("peers")), on="peer_group")
            .join(usual.drop("peers"), on=cell, how="left")
            .with_columns(pl.col("billers", "second", "third").fill_null(0))
            .filter(
                pl.col("peers") >= _FEWEST_CLAIM_PEERS,
                pl.col("billers")
                <= pl.max_horizontal(FEWEST_IN_A_GROUP - 1, self.rare_share * pl.col("peers")),
                pl.col("third") * 10 * max(scope.length, 1) < paid,
                ~IS_VISIT,
            )
        )
        # A subspecialist looks just the same, so this is never a strong finding by itself. With a second
        # such biller that is all the more likely.
        is_alone = pl.col("second") * 10 * max(scope.length, 1) < pl.col("code_paid")
        size = (pl.col("rare") / self.least_claim_dollars).log10()
        strength = (LISTED + size * is_alone).clip(upper_bound=NEARLY_STRONG)
        listed = (
            rare.sort("paid", "code")
            .group_by("provider_id")
            .agg(pl.exclude("paid").last(), code_paid=paid.last(), rare=paid.sum(), codes="code")
            .filter(
                pl.col("rare")
                >= pl.max_horizontal(self.least_claim_dollars, self.least_share_of_paid * pl.col("all_paid"))
            )
        )
        return (yield from with_lines(listed.with_columns(strength=strength), _rare_lines, _describe_claims))

    def _search(self, program: Program, scope: Scope) -> Search:
        require_whole_file(scope, program.lines)
        (counts,) = yield Scan([partial(_count_billers, program)])
        counts = counts.group_by("group", "code").sum().sort("group", "code")
        billers = scope.norms.get(f"findings_{program.name}_billers", scope.period, lambda: counts)
        (rows,) = yield Scan([partial(self._tally, program, billers)])
        rare = pl.col("rare")

        def fit() -> pl.DataFrame:
            fringe = rare.quantile(1 - _FRINGE, "lower").clip(lower_bound=_LEAST_FRINGE_DOLLARS)
            return rows.group_by("group").agg(fringe=fringe).sort("group")

        # Beyond the fringe, ten times the sum is taken to be a tenth as likely.
        listed = (
            rows.filter(rare >= self.least_dollars, rare >= self.least_share_of_paid * pl.col("paid"))
            .join(scope.norms.get(f"findings_{program.name}_rare_codes", scope.period, fit), on="group")
            .with_columns(strength=-(_FRINGE * pl.col("fringe") / rare).log10())
            .filter(pl.col("strength") >= LISTED)
        )
        return with_details(listed, partial(_describe, program), whole_program(listed, program.name, rare))

    def _tally(self, program: Program, billers: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        """Each provider's dollars on rare codes, and the largest such code.

        A code that saved norms never saw in any specialty is new, not rare.
        """
        code, paid, rare = pl.col("code"), pl.col("paid"), pl.col("rare")
        sizes = billers.filter(code.is_null(), pl.col("billers") >= self.fewest_peers).select(
            "group", peers="billers"
        )
        is_common = pl.col("billers") - 1 > self.rare_share * pl.col("peers")
        common = billers.join(sizes, on="group").filter(is_common).select("group", "code")
        # Where a specialty has office visits at all, an unusual level is a matter for the visit mix.
        levels = (
            common.filter(IS_VISIT)
            .select("group")
            .unique()
            .join(pl.DataFrame({"code": [*LEVELS]}), how="cross")
        )
        common = pl.concat([common, levels])
        rows = batch.scan(program.lines).select("provider_id", "code", "paid", group="specialty").collect()
        totals = rows.group_by("provider_id").agg(paid.sum(), pl.col("group").min()).join(sizes, on="group")
        rare_rows = rows.join(common, on=["group", "code"], how="anti").filter(
            code.is_in(billers["code"].unique().implode())
        )
        sums = rare_rows.group_by("provider_id").agg(rare=paid.sum())
        largest = (
            rare_rows.join(sums.filter(rare >= self.least_dollars), on="provider_id", how="semi")
            .group_by("provider_id", "group", "code")
            .agg(code_paid=paid.sum())
            .with_columns(codes=pl.len().over("provider_id"))
            .sort("code_paid", "code")
            .unique("provider_id", keep="last")
            .join(billers, on=["group", "code"], how="left")
            .drop("group")
        )
        return (
            totals.join(sums, on="provider_id", how="left")
            .join(largest, on="provider_id", how="left")
            .with_columns(pl.col("rare", "billers").fill_null(0))
        )


def _dollars_by_code(batch: Batch) -> pl.DataFrame:
    return batch.code_days.group_by("provider_id", "code").agg(pl.sum("paid"))


def _rare_lines(listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    codes = listed.select("provider_id", code="codes").explode("code")
    return cite(batch.accepted.join(codes, on=["provider_id", "code"], how="semi"), pl.col("paid"))


def _describe_claims(row: Row) -> str:
    codes = ", ".join(row["codes"][::-1][:3]) + " and others" * (len(row["codes"]) > 3)
    return (
        f"{min(row['rare'] / row['all_paid'], 1):.0%} of its dollars are on {codes}; {row['code']} is "
        f"billed by {row['billers']:,} of {describe_peers(row['peers'], row['peer_group'])}."
    )


def _count_billers(program: Program, batch: Batch) -> pl.DataFrame:
    """How many providers of each specialty bill each code, and under a null code how many there are."""
    rows = batch.scan(program.lines).select("provider_id", "code", group="specialty").collect()
    billers = pl.col("provider_id").n_unique()
    codes = rows.drop_nulls("code").group_by("group", "code").agg(billers=billers)
    return pl.concat([codes, rows.group_by("group").agg(billers=billers)], how="diagonal")


def _describe(program: Program, row: Row) -> str:
    return (
        f"{min(row['rare'] / row['paid'], 1):.0%} of its {program.title} dollars are "
        f"on {program.code_noun} that almost no peer bills, led by {row['code']} "
        f"(${row['code_paid']:,.0f}), billed by {row['billers']:,} of {row['peers']:,} in {row['group']}."
    )
