"""Schemes planted in claims. Each takes some honest claims and returns what is billed in their place."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from claimsift.simulate.identities import weighted
from claimsift.simulate.payer import codes
from claimsift.simulate.payer.region import DAYS, Region

_PLANTED = 0.09
_RING_SIZE = 3
_INPATIENT = pl.col("is_inpatient")


@dataclass(frozen=True)
class Context:
    """What a scheme may draw on."""

    random: Generator
    region: Region
    honest: pl.DataFrame  # The claims before any scheme, sorted by patient.


def _moved_to(day: pl.Expr | pl.Series) -> list[pl.Expr]:
    """Move claims to a new first day, keeping their length."""
    first = (day if isinstance(day, pl.Expr) else pl.lit(day)).clip(0, DAYS - 1)
    last = (first + pl.col("last_day") - pl.col("day")).clip(0, DAYS - 1)
    return [first.alias("day"), last.alias("last_day")]


def _similar_claims(context: Context, rows: pl.DataFrame, times: int = 1) -> pl.DataFrame:
    """Invent claims like `rows`, with their own diagnoses and amounts."""
    rows = pl.concat([rows] * times)
    return rows.with_columns(
        main_diagnosis=weighted(context.random, codes.DIAGNOSIS_SHARES, len(rows)),
        code_seed=context.random.integers(2**62, size=len(rows)),
        paid=pl.col("paid") * context.random.lognormal(0.1, 0.3, len(rows)),
    )


def _nearby(context: Context, rows: pl.DataFrame, candidates: pl.DataFrame) -> pl.DataFrame:
    """Pick for each claim a candidate whose patient lives close to the claim's patient."""
    position = np.searchsorted(candidates["patient"], rows["patient"]) + context.random.integers(
        -4, 5, len(rows)
    )
    return candidates[position % len(candidates)]


def _local_patients(context: Context, rows: pl.DataFrame) -> pl.Series:
    """Draw for each claim a patient from its provider's county."""
    county = context.region.providers["county"].gather(rows["provider"]).to_numpy()
    return pl.Series(context.region.residents(context.random, county))


def _after_death(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    patients = context.region.patients.select("death_day", patient=pl.int_range(pl.len()))
    dead = _nearby(context, rows, patients.filter(pl.col("death_day") < DAYS))
    day = pl.Series(context.random.integers(dead["death_day"].to_numpy() + 32, DAYS))
    return pl.concat([rows, _similar_claims(context, rows).with_columns(dead["patient"], *_moved_to(day))])


def _during_stay(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    stays = context.honest.filter(_INPATIENT, pl.col("last_day") - pl.col("day") >= 3)
    if stays.is_empty():
        return rows
    stay = _nearby(context, rows, stays)
    added = _similar_claims(context, rows).with_columns(stay["patient"], *_moved_to(stay["day"] + 1))
    added = added.with_columns(last_day=pl.when(_INPATIENT).then("last_day").otherwise("day"))
    return pl.concat([rows, added.filter(pl.col("provider") != stay["provider"])])


def _beyond_stay(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    days = context.random.integers(1, 8, len(rows))
    return rows.with_columns(extra_days=days, paid=pl.col("paid") + 750 * days)


def _impossible_day(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    """On three days, one physician bills an hour each for 60 to 120 patients."""
    days = rows.group_by("provider", maintain_order=True).head(3).select(rows.columns)
    added = _similar_claims(
        context, days[np.repeat(np.arange(len(days)), context.random.integers(60, 121, len(days)))]
    )
    added = added.with_columns(
        patient=_local_patients(context, added),
        last_day="day",
        physician=pl.lit(0, pl.Int64),
        service=pl.lit(codes.HOUR_OF_THERAPY, pl.Int64),
        paid=context.random.uniform(100, 140, len(added)),
    )
    return pl.concat([rows, _alive(context, added)])


def _duplicate(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    """Two copies in three are exact, and the others differ a little in amount."""
    change = np.where(
        context.random.random(len(rows)) < 2 / 3, 1, context.random.uniform(1.01, 1.05, len(rows))
    )
    return pl.concat([rows, rows.with_columns(pl.col("paid") * change)])


def _upcode(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(
        paid=pl.col("paid") * context.random.uniform(2, 4, len(rows)),
        service=pl.when(pl.col("service") < codes.TOP_VISIT).then(codes.TOP_VISIT).otherwise("service"),
    )


def _unbundle(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    """One visit becomes three claims on one day, which together pay more."""
    return pl.concat(
        rows.with_columns(
            paid=pl.col("paid") * share + 10 * part,
            service=pl.lit(service, pl.Int64),
            code_seed=context.random.integers(2**62, size=len(rows)),
            last_day="day",
        )
        for part, (service, share) in enumerate(zip(codes.PANEL_AND_PARTS, (0.4, 0.55, 0.75), strict=True))
    )


def _pad(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(
        diagnoses=(pl.col("diagnoses") + context.random.integers(4, 8, len(rows))).clip(upper_bound=10),
        procedures=(pl.col("procedures") + 2 * _INPATIENT).clip(upper_bound=3),
        lines=pl.col("lines") + 3,
        paid=pl.col("paid") * 1.5,
    )


def _excess(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    added = _similar_claims(context, rows, 6)
    added = added.with_columns(_moved_to(pl.Series(context.random.integers(DAYS, size=len(added)))))
    return pl.concat([rows, _alive(context, added)])


def _spike(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    """Add many claims for new patients within one month."""
    added = _similar_claims(context, rows, 2)
    day = 30 * (6 + pl.col("provider") % 6) + 4 + context.random.integers(26, size=len(added))
    added = added.with_columns(*_moved_to(day), patient=_local_patients(context, added))
    return pl.concat([rows, _alive(context, added)])


def _share_patients(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    """Rings of providers bill for each other's patients, wherever those live."""
    members = rows["provider"].unique().sort().to_numpy()
    seat = np.searchsorted(members, rows["provider"])
    billed = [rows]
    for step in range(1, _RING_SIZE):
        partner = members[(seat - seat % _RING_SIZE + (seat + step) % _RING_SIZE) % len(members)]
        day = pl.col("day") + context.random.integers(1, 15, len(rows))
        added = _similar_claims(context, rows).with_columns(
            *_moved_to(day), provider=partner, physician=pl.lit(0, pl.Int64)
        )
        billed.append(_alive(context, added))
    return pl.concat(billed)


def _alive(context: Context, rows: pl.DataFrame) -> pl.DataFrame:
    """Drop the claims that end after the patient's death."""
    return rows.filter(pl.col("last_day") <= context.region.patients["death_day"].gather(rows["patient"]))


@dataclass(frozen=True)
class Scheme:
    """One way of billing wrongly."""

    bill: Callable[[Context, pl.DataFrame], pl.DataFrame]
    applies_to: pl.Expr  # Which claims it can change.
    share: float  # The share of those that it changes at full strength.
    error_rate: float = 0  # The share of anyone's claims that look the same by honest error.


_ANY = pl.col("day") >= 0
SCHEMES = {
    "after_death": Scheme(_after_death, ~_INPATIENT, 0.15, 0.00003),
    "overlapping_stays": Scheme(_during_stay, _INPATIENT, 0.6, 0.008),
    "outpatient_during_stay": Scheme(_during_stay, ~_INPATIENT, 0.3, 0.003),
    "billed_beyond_stay": Scheme(_beyond_stay, _INPATIENT, 0.7, 0.0005),
    "impossible_day": Scheme(_impossible_day, ~_INPATIENT, 0.2),
    "duplicate_claim": Scheme(_duplicate, _ANY, 0.3, 0.0005),
    "upcoding": Scheme(_upcode, _ANY, 1, 0.005),
    "unbundling": Scheme(_unbundle, ~_INPATIENT, 0.5, 0.002),
    "padding": Scheme(_pad, _ANY, 1, 0.005),
    "excessive_services": Scheme(_excess, ~_INPATIENT, 0.6),
    "shared_patients": Scheme(_share_patients, ~_INPATIENT, 0.6),
    "billing_spike": Scheme(_spike, ~_INPATIENT, 0.6),
    # The claims are ordinary. It is the exclusion list that makes them wrong.
    "billed_after_exclusion": Scheme(lambda _, rows: rows, _ANY, 0),
}


def plant(
    random: Generator, region: Region, honest: pl.DataFrame, names: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the claims as billed, and the providers with their `scheme` (null if honest) and `strength`."""
    count = len(region.providers)
    context = Context(random, region, honest)
    strength = random.uniform(0.35, 1, count)
    chosen = np.full(count, -1)
    changed, untouched = [], honest
    for index, name in enumerate(names):
        scheme = SCHEMES[name]
        usable = np.bincount(honest.filter(scheme.applies_to)["provider"], minlength=count)
        least = 8 if scheme.applies_to is _INPATIENT else 25
        candidates = random.permutation(np.flatnonzero((usable >= least) & (chosen < 0)))
        wanted = int(count * _PLANTED / len(names) + random.random())
        if name == "shared_patients":
            wanted = min(-(-wanted // _RING_SIZE), len(candidates) // _RING_SIZE) * _RING_SIZE
        chosen[candidates[:wanted]] = index
    for index, name in enumerate(names):
        scheme = SCHEMES[name]
        # Some offices are far more careless than others.
        chance = np.where(
            chosen == index, scheme.share * strength, scheme.error_rate * random.gamma(1, 1, count)
        )
        is_drawn = random.random(len(untouched)) < chance[untouched["provider"].to_numpy()]
        is_used = scheme.applies_to & pl.Series(is_drawn)
        if len(used := untouched.filter(is_used)):
            changed.append(scheme.bill(context, used))
            untouched = untouched.filter(~is_used)
    providers = region.providers.with_columns(
        scheme=pl.Series([*names, None]).gather(chosen), strength=strength
    )
    return pl.concat([untouched, *changed]).sort("patient", "day", maintain_order=True), providers
