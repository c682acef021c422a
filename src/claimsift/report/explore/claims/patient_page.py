"""Draw the sections of the claims profile about patients and their chronic conditions."""

from typing import Any

import polars as pl

from claimsift.core.tables import CONDITIONS
from claimsift.report import charts
from claimsift.report.blocks import Panel, Section, Table
from claimsift.report.explore import panels
from claimsift.report.explore.claims.counts import ClaimsProfile
from claimsift.report.explore.claims.patient_counts import AGE_BANDS, LINKED
from claimsift.report.formats import money, plural, words

_KEY, _WITHIN = pl.col("key"), pl.col("within")
_NAMES = {"alzheimers": "Alzheimer's", "ischemic_heart_disease": "Ischemic heart"}


def draw_patients(profile: ClaimsProfile) -> list[Section]:
    """Return the two sections or, without a patient file, a sentence on what one would add."""
    if not profile.given["patients"]:
        return [
            Section("Patients", ["A patient file would add age, sex, race, place and chronic conditions."])
        ]
    text = [f"The patient file lists {plural(int(profile.patients['race']['count'].sum()), 'patient')}."]
    text.append(f"Ages are on {profile.last_day}, or at death.")
    if panels.split(profile.claims["race"]):
        text.append(
            "Beside each share of patients are the shares of claims from known cases and from others."
        )
    return [
        Section("Patients", text, _demographics(profile)),
        Section("Conditions", [], _conditions(profile)),
    ]


def _name(condition: str) -> str:
    return _NAMES.get(condition, words(condition))


def _tallies(profile: ClaimsProfile, topic: str, key: pl.Expr = _KEY) -> tuple[pl.DataFrame, panels.Series]:
    """Return a topic's tally of patients, and its tallies of known cases' and others' claims."""
    patients, claims = (
        tallies[topic].with_columns(key=key) for tallies in (profile.patients, profile.claims)
    )
    return patients, {panels.CLAIMS_OF[whose]: tally for whose, tally in panels.split(claims).items()}


def _chart(
    profile: ClaimsProfile, topic: str, title: str, x: charts.Axis, key: pl.Expr = _KEY, **options: Any
) -> list[Panel]:
    patients, claims = _tallies(profile, topic, key)
    unit = "patients or claims" if claims else "patients"
    return panels.distribution(title, {panels.PATIENTS: patients} | claims, x, unit, **options)


def _demographics(profile: ClaimsProfile) -> list[Panel]:
    age_and_sex = pl.format(
        "{}, {}", _KEY.replace_strict(AGE_BANDS, default=None), _WITHIN.fill_null("unknown")
    )
    county = pl.when(_KEY.is_not_null()).then(
        pl.concat_str(_KEY, pl.format("in state {}", _WITHIN), separator=" ", ignore_nulls=True)
    )

    years = charts.axis("Year of birth", "d", zero=False, nice=False)
    return [
        *_chart(profile, "birth_year", "Birth year", years, grid=range(10_000)),
        *_chart(profile, "age_by_sex", "Age", charts.axis("Age"), name=AGE_BANDS.get),
        *_chart(profile, "age_by_sex", "Sex", charts.axis("Sex"), _WITHIN, name=words),
        *panels.shares(
            "Age band by sex",
            ("Age, sex", "Patients"),
            *_tallies(profile, "age_by_sex", age_and_sex),
            top=None,
        ),
        *panels.shares("Race", ("Race", "Patients"), *_tallies(profile, "race"), name=words),
        *panels.shares("State", ("State", "Patients"), *_tallies(profile, "state")),
        *panels.shares("County", ("County", "Patients"), *_tallies(profile, "county", county)),
    ]


def _conditions(profile: ClaimsProfile) -> list[Panel]:
    x = charts.axis("Chronic conditions")
    found = [
        *_chart(profile, "condition_count", "Conditions at once", x, name=str, height=charts.TALL),
        *_pairs(profile.patients["pairs"]),
        *panels.rates(
            "Chronic conditions", ("Condition", "Patients"), *_tallies(profile, "conditions"), name=_name
        ),
        *_spending(profile.patients["spending"]),
    ]
    for first, second in LINKED:
        names = ["Both", f"{_name(first)} only", f"{_name(second)} only", "Neither"]
        tallies = _tallies(profile, first, 3 - 2 * _KEY.cast(pl.Int8) - _WITHIN.cast(pl.Int8))
        title = f"{_name(first)} against {_name(second).lower()}"
        found += panels.shares(title, ("Has", "Patients"), *tallies, name=names.__getitem__, top=None)
    return found + panels.rates(
        "Alzheimer's by age",
        ("Age", "Patients"),
        *_tallies(profile, "alzheimers_by_age"),
        name=AGE_BANDS.__getitem__,
        ranked=False,
    )


def _pairs(tally: pl.DataFrame) -> list[Panel]:
    both = {frozenset(pair.split()): hits for pair, hits in tally.select("key", "hits").iter_rows()}
    present = [condition for condition in CONDITIONS if both.get(frozenset([condition]))]
    if len(present) < 2:
        return []
    present.sort(key=lambda condition: -both[frozenset([condition])])
    cells = [
        (_name(other), _name(one), 100 * both[frozenset([one, other])] / both[frozenset([one])])
        for one in present
        for other in present
    ]
    table = pl.DataFrame(cells, schema=["x", "y", "value"], orient="row")
    note = "Of the patients with the row's condition, the percentage who also have the column's."
    return [Panel("Pairs of conditions", charts.heatmap(table, note), note)]


def _spending(tally: pl.DataFrame) -> list[Panel]:
    means = {
        (condition, has): paid / rows
        for condition, has, paid, rows in tally.select("key", "within", "paid", "count").iter_rows()
    }
    present = sorted(
        (condition for condition, has in means if has), key=lambda condition: -means[condition, True]
    )
    rows = [
        [_name(condition), money(means[condition, True]), money(means.get((condition, False)))]
        for condition in present
    ]
    note = "Mean inpatient and outpatient dollars a patient."
    table = Table(["Condition", "With it", "Without"], rows)
    return [Panel("Yearly spending", table, note, narrow=True)] if rows else []
