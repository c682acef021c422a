"""Run the rules for the public files, a year at a time, so that no year is judged by a later one."""

from datetime import date
from functools import partial

import polars as pl

from claimsift.core.norms import Norms
from claimsift.core.programs import PROGRAMS
from claimsift.core.workers import each
from claimsift.findings import exclusion
from claimsift.findings.public import hours, rare_codes, visit_mix
from claimsift.findings.verdicts import STRONGEST, Row, verdicts
from claimsift.sources import Dataset, Part

#: Whole files have about nine lines a provider. Far fewer means a sample of rows, which shows no one's mix.
_FEWEST_LINES_A_PROVIDER = 1.5
_NEEDS = {
    "visit_mix": {"code", "services", "specialty"},
    "implausible_hours": {"code", "services", "description"},
    "rare_codes": {"code", "specialty"},
}
_SAMPLE = "the line files hold about one row a provider, so they are a sample and show no one's whole billing"

Tallies = dict[tuple[str, str], pl.DataFrame]


def search_public(
    dataset: Dataset, exclusions: pl.DataFrame, norms: Norms
) -> tuple[list[pl.DataFrame], dict[str, str]]:
    """Every verdict, and the rules that ran in no year."""
    found: list[pl.DataFrame] = []
    off = dict.fromkeys(_NEEDS, "needs Part B line files (by provider and service)")
    ran = set()
    for year in filter(None, dataset.periods):
        if not exclusions.is_empty():
            found.append(_billed_after_exclusion(dataset, exclusions, year))
        parts, tests, common = dataset.parts(year), [], {}
        for program in PROGRAMS:
            if not dataset.has(f"{program}_lines", year):
                continue
            kinds = list(_NEEDS) if program == "part_b" else ["rare_codes"]
            missing = {kind: _NEEDS[kind] - dataset.columns(f"{program}_lines", year) for kind in kinds}
            off |= {kind: f"needs {', '.join(sorted(names))}" for kind, names in missing.items() if names}
            census = partial(_census, dataset, program)
            billers = pl.concat(each(census, parts, f"Counting who bills each code, {year}"))
            if rare_codes.lines_a_provider(billers) < _FEWEST_LINES_A_PROVIDER:
                off |= {kind: _SAMPLE for kind in kinds if kind != "implausible_hours"}
                kinds = [kind for kind in kinds if kind == "implausible_hours"]
            tests += [(kind, program) for kind in kinds if not missing[kind]]
            if ("rare_codes", program) in tests:
                fit = partial(rare_codes.fit_billers, billers)
                common[program] = norms.get(f"findings_{program}_billers", year, fit)
        if not tests:
            continue
        tallies = list(
            each(partial(_tally, dataset, tests, common), parts, f"Checking billing lines, {year}")
        )
        for kind, program in tests:
            rows = pl.concat(tally[kind, program] for tally in tallies)
            if kind == "rare_codes":
                found.append(rare_codes.judge(rows, norms, program, year))
            else:
                found.append((visit_mix if kind == "visit_mix" else hours).judge(rows, norms, year))
            ran.add(kind)
    if exclusions.is_empty():
        off["billed_after_exclusion"] = exclusion.NO_LIST
    return found, {kind: why for kind, why in off.items() if kind not in ran}


def _census(dataset: Dataset, program: str, part: Part) -> pl.DataFrame:
    return rare_codes.count_billers(dataset.scan(f"{program}_lines", part))


def _tally(
    dataset: Dataset, tests: list[tuple[str, str]], billers: dict[str, pl.DataFrame], part: Part
) -> Tallies:
    tallies = {}
    for kind, program in tests:
        lines = dataset.scan(f"{program}_lines", part)
        if kind == "rare_codes":
            tallies[kind, program] = rare_codes.tally(lines, billers[program])
        else:
            tallies[kind, program] = (visit_mix if kind == "visit_mix" else hours).tally(lines)
    return tallies


def _billed_after_exclusion(dataset: Dataset, exclusions: pl.DataFrame, year: int) -> pl.DataFrame:
    is_listed = pl.col("provider_id").is_in(exclusions["provider_id"].implode())
    # Totals come first: they include the dollars of lines that CMS hides.
    billing = pl.concat(
        dataset.scan(f"{program}_{grain}", period=year)
        .filter(is_listed)
        .group_by("provider_id")
        .agg(pl.col("state").min(), pl.col("paid").sum())
        .with_columns(item=pl.lit(program))
        for program in PROGRAMS
        for grain in ("totals", "lines")
    ).unique(["provider_id", "item"], keep="first")
    days = {"first_day": pl.lit(date(year, 1, 1)), "last_day": pl.lit(date(year, 12, 31))}
    rows = (
        exclusion.while_excluded(billing.with_columns(**days).collect(), exclusions)
        .sort("item")
        .group_by("provider_id")
        .agg(
            pl.col("start", "end", "rule").first(),
            items="item",
            amounts="paid",
            programs=pl.col("item")
            .replace_strict({k: v.title for k, v in PROGRAMS.items()}, return_dtype=pl.String)
            .str.join(", "),
        )
        .with_columns(strength=STRONGEST)
    )

    def describe(row: Row) -> str:
        span = exclusion.span_in_words(row)
        return f"${row['amount']:,.0f} paid in {year} ({row['programs']}), while {span}."

    return verdicts(rows, "billed_after_exclusion", describe, year)
