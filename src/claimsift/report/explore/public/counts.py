"""Count what the profile of the public files shows, for one program, year and part at a time."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.programs import Program
from claimsift.core.tables import IDENTITY, LINES, TOTALS
from claimsift.labels import Labels
from claimsift.report.explore import maps
from claimsift.report.explore.tallies import (
    IS_CASE,
    LABEL_NAME,
    Tallies,
    add_up,
    amount_band,
    collect,
    missing,
    tally,
)
from claimsift.sources import Dataset, Part

_TOP = 10
_CATEGORIES = ("specialty", "state", "gender", "is_organization")
_AMOUNTS = ("paid", "patients", "services", "claims")
_MAPPED = {
    "Paid": pl.col("paid"),
    "Patients": pl.col("patients"),
    "Services": pl.col("services"),
    "Claims": pl.col("claims"),
    "Distinct codes": pl.col("codes"),
    "Paid a patient": pl.col("paid") / pl.col("patients"),
    "Paid a service": pl.col("paid") / pl.col("services"),
    "Paid a claim": pl.col("paid") / pl.col("claims"),
    "Services a patient": pl.col("services") / pl.col("patients"),
    "Charged over paid": pl.col("charged") / pl.col("paid"),
    "Drug share": pl.col("drug_paid") / pl.col("paid"),
    "Opioid share": pl.col("opioid_claims") / pl.col("claims"),
    "Patients' age": pl.col("patient_age"),
    "Patients' risk": pl.col("patient_risk"),
}


@dataclass(frozen=True)
class ProgramProfile:
    """One program's numbers. Its tallies count provider-years, except that those of codes count lines."""

    title: str
    tallies: Tallies
    best_paid: pl.DataFrame
    given: dict[str, frozenset[str]]  # the columns that the files gave, for "totals" and "lines"


@dataclass(frozen=True)
class PublicProfile:
    """The numbers on the page. The maps show the first program's providers."""

    programs: list[ProgramProfile]
    providers: int
    map: maps.ProviderMap | None
    notes: list[str]


@dataclass(frozen=True)
class _Counted:
    tallies: Tallies
    best_paid: pl.DataFrame
    sample: pl.DataFrame
    roster: pl.DataFrame


def count_public(dataset: Dataset, labels: Labels, seed: int = 0) -> PublicProfile:
    """Count everything that the page shows."""
    programs, samples, rosters = [], [], []
    for program in dataset.programs():
        years = [period for period in dataset.periods if program in dataset.programs(period)]
        parts = [part for year in years for part in dataset.parts(year)]
        count = partial(_count, dataset, labels, program, seed)
        counted = list(workers.map_parts(count, parts, f"Counting {program.title}"))
        tallies = add_up(part.tallies for part in counted)
        best_paid = _best_paid(pl.concat(part.best_paid for part in counted))
        given = {"totals": dataset.columns(program.totals), "lines": dataset.columns(program.lines)}
        programs.append(ProgramProfile(program.title, tallies, best_paid, given))
        samples.append(pl.concat(part.sample for part in counted))
        rosters += [part.roster for part in counted]
    roster = pl.concat(rosters).unique()
    # One point for each provider: its latest year as a known case, or else its latest year.
    latest = samples[0].sort("is_case", "period").unique("provider_id", keep="last").drop("period")
    return PublicProfile(
        programs,
        roster["provider_id"].n_unique(),
        maps.place(maps.sample(latest, seed), seed),
        labels.describe(roster),
    )


def _count(dataset: Dataset, labels: Labels, program: Program, seed: int, part: Part) -> _Counted:
    lines, totals = dataset.scan(program.lines, part), dataset.scan(program.totals, part)
    summaries = totals.with_columns(summarised=True).collect()
    unsummarised = _add_lines(
        lines.join(summaries.lazy().select("provider_id"), on="provider_id", how="anti")
    )
    providers = labels.attach(pl.concat([summaries, unsummarised.collect()], how="diagonal_relaxed"))
    providers = providers.with_columns(IS_CASE)
    rows = providers.lazy()
    lines = lines.join(rows.select("provider_id", "is_case"), on="provider_id")
    queries = {
        **{column: tally(rows, pl.col(column)) for column in _CATEGORIES},
        **{column: tally(rows, amount_band(pl.col(column))) for column in _AMOUNTS},
        "paid_a_patient": tally(rows.filter(pl.col("patients") > 0), amount_band(_MAPPED["Paid a patient"])),
        "year": tally(rows, pl.col("period"), LABEL_NAME),
        "rurality": tally(rows, pl.col("rurality").floor()),
        "patient_age": tally(rows, pl.col("patient_age").round()),
        "patient_risk": tally(rows, (pl.col("patient_risk") * 4).floor() / 4),
        "codes": tally(lines, pl.col("code"), pl.col("description")),
        "missing_totals": missing(rows.filter("summarised"), TOTALS),
        "missing_lines": missing(lines, LINES),
    }
    measures = providers.select("provider_id", "period", "is_case", **_MAPPED)
    return _Counted(
        collect(queries),
        _best_paid(providers),
        maps.sample(measures, seed),
        providers.select("provider_id", "period"),
    )


def _add_lines(lines: pl.LazyFrame) -> pl.LazyFrame:
    """Sum the lines of providers with no summary. Patients cannot be summed, as one is on many lines."""
    sums = [
        pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in ("paid", "services", "claims")
    ]
    identity = pl.col(name for name in IDENTITY if name != "provider_id")
    return lines.group_by("provider_id").agg(identity.max(), *sums, codes=pl.col("code").n_unique())


def _best_paid(providers: pl.DataFrame) -> pl.DataFrame:
    shown = providers.select("provider_id", "period", "specialty", "state", "paid", "is_case").drop_nulls(
        "paid"
    )
    return shown.sort("paid", "provider_id", "period", descending=[True, False, False]).head(_TOP)
