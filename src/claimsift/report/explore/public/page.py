"""Draw the profile of the public files as sections of a page."""

from dataclasses import replace
from textwrap import shorten

import polars as pl

from claimsift.report import charts
from claimsift.report.blocks import Panel, Section, Table, Tile
from claimsift.report.explore import panels
from claimsift.report.explore.public.counts import ProgramProfile, PublicProfile
from claimsift.report.formats import ABSENT, count, percent, plural, round_money, short_money, words

_KEY = pl.col("key")
_KINDS = {False: "Individual", True: "Organisation"}
_RURALITY = ("Metropolitan", "Micropolitan", "Small town", "Rural")


def draw_public(profile: PublicProfile) -> tuple[list[Tile], list[Section]]:
    """Return the page's headline numbers and its sections."""
    years = sorted({year for program in profile.programs for year in program.tallies["year"]["key"]})
    span = str(years[0]) if len(years) == 1 else f"{years[0]} to {years[-1]}"
    tiles = [Tile("Providers", count(profile.providers), span)]
    blanks = []
    for program in profile.programs:
        paid, rows = (program.tallies["year"][column].sum() for column in ("paid", "count"))
        tiles.append(Tile(f"Paid in {program.title}", short_money(paid), plural(int(rows), "provider-year")))
        for kind, what in [("totals", "provider summaries"), ("lines", "lines")]:
            # All programs share one set of columns, so it is normal for a program to lack some.
            given = program.given[kind]
            tally = program.tallies[f"missing_{kind}"].filter(_KEY.is_in(sorted(given)))
            blanks += panels.missing(f"In {program.title} {what}", tally, given)
    return tiles, [
        *map(_program, profile.programs),
        Section(
            "Missing values", ["CMS blanks counts under 11, so a blank often means a small number."], blanks
        ),
        panels.provider_maps(profile.map, f"{profile.programs[0].title} "),
    ]


def _program(program: ProgramProfile) -> Section:
    tallies = program.tallies
    text = ["Each provider counts once for each year."]
    if panels.split(tallies["year"]):
        text.append("Known cases are the years before a provider's exclusion or confirmed case.")
        text.append("They are set beside all others, each as a share of its own total.")
    # RUCA codes run from 1 to 10 in steps of three; 99 means unknown.
    rurality = (
        tallies["rurality"].filter(_KEY.is_between(1, 10)).with_columns(((_KEY - 1) // 3).cast(pl.Int8))
    )
    kind = tallies["is_organization"]
    unit = "Count"
    volume = "services" if tallies["services"]["key"].count() else "claims"
    return Section(
        program.title,
        text,
        [
            *panels.banded("Paid in a year", tallies["paid"], "Dollars", "providers", round_money),
            *panels.banded("Patients in a year", tallies["patients"], "Patients", "providers", count),
            *panels.banded(f"{words(volume)} in a year", tallies[volume], words(volume), "providers", count),
            *panels.banded("Paid a patient", tallies["paid_a_patient"], "Dollars", "providers", round_money),
            *_spread("Patients' mean age", tallies["patient_age"], "Years"),
            *_spread(
                "Patients' mean risk score",
                tallies["patient_risk"].with_columns(_KEY.clip(0, 5)),
                "HCC score (5 means 5 or more)",
            ),
            _years(tallies["year"]),
            *panels.shares("Providers' gender", ("Gender", unit), tallies["gender"]),
            *panels.shares("Specialties", ("Specialty", unit), tallies["specialty"]),
            *panels.shares("Specialties by dollars", ("Specialty", "Paid"), tallies["specialty"], by="paid"),
            *panels.shares("States", ("State", unit), tallies["state"]),
            _best_paid(program.best_paid),
            *panels.shares("Rurality", ("Area", unit), rurality, name=_RURALITY.__getitem__, top=None),
            *panels.shares("Kind of provider", ("Kind", unit), kind, name=_KINDS.__getitem__),
            *(replace(panel, wide=True) for panel in _codes(tallies["codes"])),
        ],
    )


def _spread(title: str, tally: pl.DataFrame, along: str) -> list[Panel]:
    return panels.distribution(title, panels.compared(tally), charts.axis(along, zero=False), "providers")


def _years(tally: pl.DataFrame) -> Panel:
    labelled = set(tally["within"]) != {"Unlabelled"}
    rows = []
    for year in tally.partition_by("key"):
        total, by_label = float(year["count"].sum()), dict(year.select("within", "count").iter_rows())
        cases = by_label.get("Known case", 0)
        row = [str(year["key"][0]), count(total), short_money(year["paid"].sum())]
        if labelled:
            row += [count(cases), percent(cases / total, 2), count(by_label.get("Unlabelled", 0))]
        rows.append(row)
    head = ["Year", "Providers", "Paid", *(["Known cases", "Share", "Unlabelled"] if labelled else [])]
    note = "Recent years have fewer known cases, since cases take years to come to light." if labelled else ""
    return Panel("Years and labels" if labelled else "Years", Table(head, rows), note)


def _best_paid(providers: pl.DataFrame) -> Panel:
    rows = [
        [
            provider + (" (known case)" if is_case else ""),
            specialty or ABSENT,
            state or ABSENT,
            str(year),
            short_money(paid),
        ]
        for provider, year, specialty, state, paid, is_case in providers.iter_rows()
    ]
    return Panel("Best-paid providers", Table(["Provider", "Specialty", "State", "Year", "Paid"], rows, 3))


def _codes(tally: pl.DataFrame) -> list[Panel]:
    descriptions = dict(
        tally.drop_nulls("within").sort("count", "within").select("key", "within").iter_rows()
    )

    def name(code: str) -> str:
        if code not in descriptions:
            return code
        return shorten(f"{code} {descriptions[code]}", 80, placeholder="\N{HORIZONTAL ELLIPSIS}")

    return [
        *panels.shares("Top codes by dollars", ("Code", "Paid"), tally, name=name, by="paid"),
        *panels.shares("Most widely billed codes", ("Code", "Lines"), tally, name=name),
    ]
