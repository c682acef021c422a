"""Large sums on codes, or drugs, that almost no one else in the specialty bills."""

from functools import partial

import polars as pl

from claimsift.core.norms import Norms
from claimsift.core.programs import PROGRAMS
from claimsift.findings.verdicts import LISTED, Row, verdicts, whole_program
from claimsift.findings.visits import IS_VISIT, LEVELS

_FEWEST_PEERS = 50
_RARE_SHARE = 0.01
_LEAST_DOLLARS = 25_000
_LEAST_SHARE_OF_PAID = 0.25
#: Most specialties have a fringe of subspecialists, so a sum is measured from what this share of peers reach.
_FRINGE = 0.05
_LEAST_FRINGE_DOLLARS = 5_000


def count_billers(lines: pl.LazyFrame) -> pl.DataFrame:
    """How many providers of each specialty bill each code, and under a null code how many there are."""
    rows = lines.select("provider_id", "code", group="specialty").collect()
    counts = {"billers": pl.col("provider_id").n_unique(), "lines": pl.len()}
    codes = rows.drop_nulls("code").group_by("group", "code").agg(**counts)
    return pl.concat([codes, rows.group_by("group").agg(**counts)], how="diagonal")


def lines_a_provider(counts: pl.DataFrame) -> float:
    """The average number of lines, from `count_billers`."""
    specialties = counts.filter(pl.col("code").is_null())
    return float(specialties["lines"].sum()) / max(float(specialties["billers"].sum()), 1)


def fit_billers(counts: pl.DataFrame) -> pl.DataFrame:
    """Merge the parts' `count_billers`."""
    return counts.group_by("group", "code").agg(pl.col("billers").sum()).sort("group", "code")


def tally(lines: pl.LazyFrame, billers: pl.DataFrame) -> pl.DataFrame:
    """Each provider's dollars on rare codes, and the largest such code.

    A code that saved norms never saw in any specialty is new, not rare.
    """
    code, paid, rare = pl.col("code"), pl.col("paid"), pl.col("rare")
    sizes = billers.filter(code.is_null(), pl.col("billers") >= _FEWEST_PEERS).select(
        "group", peers="billers"
    )
    is_common = pl.col("billers") - 1 > _RARE_SHARE * pl.col("peers")
    common = billers.join(sizes, on="group").filter(is_common).select("group", "code")
    # An unusual level of office visit is a matter for the visit mix, where the specialty has visits at all.
    levels = (
        common.filter(IS_VISIT).select("group").unique().join(pl.DataFrame({"code": [*LEVELS]}), how="cross")
    )
    common = pl.concat([common, levels])
    rows = lines.select("provider_id", "code", "paid", group="specialty").collect()
    totals = rows.group_by("provider_id").agg(paid.sum(), pl.col("group").min()).join(sizes, on="group")
    rare_rows = rows.join(common, on=["group", "code"], how="anti").filter(
        code.is_in(billers["code"].unique().implode())
    )
    sums = rare_rows.group_by("provider_id").agg(rare=paid.sum())
    largest = (
        rare_rows.join(sums.filter(rare >= _LEAST_DOLLARS), on="provider_id", how="semi")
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


def judge(rows: pl.DataFrame, norms: Norms, program: str, year: int) -> pl.DataFrame:
    """Verdicts on those whose rare codes are much of their billing, and far beyond the fringe."""
    rare = pl.col("rare")

    def fit() -> pl.DataFrame:
        fringe = rare.quantile(1 - _FRINGE, "lower").clip(lower_bound=_LEAST_FRINGE_DOLLARS)
        return rows.group_by("group").agg(fringe=fringe).sort("group")

    # Beyond the fringe, ten times the sum is taken to be a tenth as likely.
    listed = (
        rows.filter(rare >= _LEAST_DOLLARS, rare >= _LEAST_SHARE_OF_PAID * pl.col("paid"))
        .join(norms.get(f"findings_{program}_rare_codes", year, fit), on="group")
        .with_columns(strength=-(_FRINGE * pl.col("fringe") / rare).log10(), **whole_program(program, rare))
        .filter(pl.col("strength") >= LISTED)
    )
    return verdicts(listed, "rare_codes", partial(_describe, program), year)


def _describe(program: str, row: Row) -> str:
    what = "drugs" if program == "part_d" else "codes"
    return (
        f"${row['rare']:,.0f} ({min(row['rare'] / row['paid'], 1):.0%} of {PROGRAMS[program].title} dollars) "
        f"on {what} that almost no peer bills, led by {row['code']} (${row['code_paid']:,.0f}), billed by "
        f"{row['billers']:,} of {row['peers']:,} in {row['group']}."
    )
