"""Draw the profile of claims as sections of a page."""

from collections.abc import Callable

import polars as pl

from claimsift.report import charts
from claimsift.report.blocks import Bar, Panel, Section, Table, Tile
from claimsift.report.explore import panels
from claimsift.report.explore.claims.counts import PHYSICIANS, ClaimsProfile
from claimsift.report.explore.claims.patient_page import draw_patients
from claimsift.report.explore.tallies import Tallies, amount_band, quantiles
from claimsift.report.formats import count, money, percent, plural, round_money, short_money, words

_KEY, _WITHIN = pl.col("key"), pl.col("within")
#: Longer claims are drawn at this many days, so that one very long claim does not stretch the axis.
_LONGEST = 40


def draw_claims(profile: ClaimsProfile) -> tuple[list[Tile], list[Section]]:
    """Return the page's headline numbers and its sections."""
    providers, tallies = profile.providers, profile.claims
    claims, paid = float(providers["count"].sum()), float(providers["paid"].sum())
    cases = int(providers["is_case"].sum())
    tiles = [
        Tile("Claims", count(claims), f"{profile.first_day} to {profile.last_day}"),
        Tile("Paid", short_money(paid), money(paid)),
        Tile("Providers", count(providers.height), plural(cases, "known case")),
        Tile("Patients", count(profile.billed_patients), "with a claim"),
    ]
    blanks = panels.missing("In claims", tallies["missing"], profile.given["claims"])
    if "missing" in profile.patients:
        blanks += panels.missing(
            "In the patient file", profile.patients["missing"], profile.given["patients"]
        )
    return tiles, [
        _labels(profile),
        Section("Amounts", [], _amounts(tallies)),
        _days(tallies["days"]),
        Section("Providers", [], _providers(profile)),
        Section("Codes", [], _codes(tallies)),
        *draw_patients(profile),
        Section("Missing values", ["A blank is often right: most patients have no date of death."], blanks),
        panels.provider_maps(profile.map),
    ]


def _labels(profile: ClaimsProfile) -> Section:
    if not profile.providers["label"].count():
        return Section("Labels", ["No provider has a label. With labels, every figure is split by them."])
    providers, listed = profile.providers, profile.label_file
    rows = [
        _balance("Providers", providers.group_by("label_name").len(), count),
        _balance("Claims", providers.group_by("label_name").agg(pl.col("count").sum()), count),
        _balance("Paid", providers.group_by("label_name").agg(pl.col("paid").sum()), short_money),
    ]
    if listed.height:
        rows.insert(0, _balance("Label file", listed, count))
    table = Table(["Counted by", "Known cases", "Negative", "Unlabelled", "Share of cases"], rows)
    text = ["A label belongs to a provider, and so to all of its claims, honest or not."]
    if profile.providers["is_case"].any():
        text.append(
            "Below, known cases are set beside all other providers, each as a share of its own total."
        )
    return Section("Labels", text, [Panel("Label balance", table)])


def _balance(title: str, sums: pl.DataFrame, write: Callable[[float], str]) -> list[str | Bar]:
    by_label = dict(sums.iter_rows())
    numbers = [by_label.get(label, 0) for label in ("Known case", "Negative", "Unlabelled")]
    share = numbers[0] / sum(numbers) if sum(numbers) > 0 else 0
    return [title, *map(write, numbers), Bar(percent(share, 2), min(max(share, 0), 1), charts.CASES)]


def _by_setting(tally: pl.DataFrame, title: str) -> list[tuple[str, pl.DataFrame]]:
    parts = tally.sort("within", nulls_last=True).partition_by("within")
    return [(", ".join(filter(None, [title, part["within"][0]])), part) for part in parts]


def _amounts(tallies: Tallies) -> list[Panel]:
    found = _months(tallies["month"])
    rows = []
    for column in ("paid", "deductible", "charged"):
        tally = tallies[column].drop_nulls("key")
        if column == "paid" or tally["key"].n_unique() > 1:
            bands = tally.with_columns(key=amount_band(_KEY))
            found += panels.banded(f"{words(column)} on a claim", bands, "Dollars", "claims", round_money)
        for title, part in _by_setting(tally, words(column)):
            for label, group in ({"": part} | panels.split(part)).items():
                mean = float(group["paid"].sum()) / float(group["count"].sum())
                figures = [mean, *quantiles(group, [0.5, 0.99, 1])]
                rows.append([f"\N{EM SPACE}{label}" if label else title, *map(money, figures)])
    summary = Panel(
        "Amounts on a claim", Table(["Amount", "Mean", "Median", "99th percentile", "Largest"], rows)
    )
    if tallies["setting"]["key"].n_unique() == 1:
        return [*found, summary]
    return [*found, summary, *panels.shares("Setting", ("Setting", "Claims"), tallies["setting"], name=words)]


def _months(tally: pl.DataFrame) -> list[Panel]:
    months = tally.select(key=pl.date_range(_KEY.min(), _KEY.max(), "1mo"))
    series = panels.compared(tally)
    every_month = {label: months.join(part, on="key", how="left") for label, part in series.items()}
    table = panels.stacked(every_month, "count").with_columns(pl.col("y").fill_null(0)).sort("x")
    y, tones = charts.axis("Claims", ",~f"), panels.tones(series)
    if months.height <= 6:
        chart = charts.columns(
            table.with_columns(pl.col("x").dt.strftime("%b %Y")), charts.axis("Month"), y, tones
        )
    else:
        chart = charts.lines(table, charts.axis("Month", "%b %Y"), y, tones)
    return [Panel("Claims by starting month", chart)]


def _days(tally: pl.DataFrame) -> Section:
    stays = tally.drop_nulls("within")
    found, x = [], charts.axis(f"Days ({_LONGEST} means {_LONGEST} or more)", "d")
    for title, table in [("Claim days", tally), ("Hospital days", stays.with_columns(key=_WITHIN))]:
        capped = panels.compared(table.with_columns(_KEY.clip(0, _LONGEST)))
        found += panels.distribution(title, capped, x, "claims", grid=range(_LONGEST + 1))
    means = tally.group_by("is_case", key=_KEY.clip(0, _LONGEST)).agg(
        pl.col("paid").sum() / pl.col("count").sum()
    )
    if means["key"].n_unique() > 1:
        series = panels.compared(means)
        table = panels.stacked(series, "paid").sort("series", "x")
        chart = charts.lines(table, x, charts.axis("Mean paid", "$,~f"), panels.tones(series))
        found.append(Panel("Paid by length of claim", chart))
    text = ["Claim days run from a claim's start to its end."]
    if stays.height:
        gaps = stays.with_columns(key=(_KEY - _WITHIN).clip(-1, 4))
        beyond, total = int(gaps.filter(_KEY > 0)["count"].sum()), int(gaps["count"].sum())
        text += [
            "Hospital days run from admission to discharge.",
            f"The claim is longer than the stay on {plural(beyond, 'claim')} of {count(total)}.",
        ]
        found += panels.shares(
            "Claim days against hospital days", ("The claim is", "Claims"), gaps, name=_gap, top=None
        )
    return Section("Days", text, found)


def _gap(days: int) -> str:
    names = {-1: "Shorter", 0: "As long", 4: "4 or more days longer"}
    return names.get(days, f"{plural(days, 'day')} longer")


def _providers(profile: ClaimsProfile) -> list[Panel]:
    tallies = profile.claims
    found = []
    for title, tally in _by_setting(tallies["providers"], "Top providers"):
        found.append(_top_providers(f"{title}, by claims", tally, "count"))
        found.append(_top_providers(f"{title}, by dollars", tally, "paid"))
    for column in PHYSICIANS:
        found += panels.shares(f"Top {words(column).lower()}s", ("Physician", "Claims"), tallies[column])
    return found + panels.shares("Specialties", ("Specialty", "Claims"), tallies["specialty"])


def _top_providers(title: str, tally: pl.DataFrame, by: str) -> Panel:
    claims, paid = float(tally["count"].sum()), float(tally["paid"].sum())
    top = tally.sort(by, "key", descending=[True, False]).head(panels.TOP)
    rows = [
        [
            row["key"] + (" (known case)" if row["is_case"] else ""),
            count(row["count"]),
            percent(row["count"] / claims, 2),
            short_money(row["paid"]),
            percent(row["paid"] / paid if paid > 0 else None, 2),
        ]
        for row in top.iter_rows(named=True)
    ]
    table = Table(["Provider", "Claims", "Share", "Paid", "Share"], rows)
    return Panel(title, table, f"Of {plural(tally.height, 'provider')}.")


def _codes(tallies: Tallies) -> list[Panel]:
    found = []
    for column in ("diagnoses", "procedures"):
        for title, tally in _by_setting(tallies[column], f"Top {column}"):
            found += panels.shares(title, ("Code", "Uses"), tally)
    return [
        *found,
        *panels.shares("Top diagnosis groups", ("Group", "Claims"), tallies["diagnosis_group"]),
        *panels.shares("Top admitting diagnoses", ("Code", "Claims"), tallies["admit_diagnosis"]),
        *panels.shares("Top services", ("Code", "Lines"), tallies["services"]),
    ]
