"""Draw the providers of the public files, plant schemes in some, and exclude some."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.random import Generator

from claimsift.simulate import exclusions, identities
from claimsift.simulate.programs import codes
from claimsift.simulate.programs.entries import PROGRAMS, Program
from claimsift.simulate.programs.schemes import SCHEMES

_TURNOVER = 0.02  # The share of providers who enter each year, and the share who leave.
_HONEST_OUTLIERS = 0.015
_RING_SIZE = 4
_LIST_LAG = 3  # The years from the last billing year to the exclusion list, as with the real files.


def planted_share(providers: int) -> float:
    """Return the share to plant: enough for 0.03% of rows at national size, and dozens in a small set."""
    return float(min(0.12, 11 * providers**-0.68))


def draw(
    random: Generator, numbers: range, years: Sequence[int], programs: Sequence[Program], planted: float
) -> pl.DataFrame:
    """Draw one row per provider.

    `scheme` names the scheme that its billing shows, if any. Unless `is_planted`, the provider is honest
    and only looks like a mild case of that scheme.
    """
    providers = _practices(random, numbers, years)
    providers = _plant(random, providers, years, programs, planted)
    return _exclude(random, providers, years, planted)


def _practices(random: Generator, numbers: range, years: Sequence[int]) -> pl.DataFrame:
    count = len(numbers)
    specialty = identities.weighted(random, codes.specialties()["share"], count)
    # Group practices and hospitals put many honest providers at one address.
    offices = identities.addresses(random, count // 2 + 1)
    office = identities.weighted(random, random.lognormal(0, 1.3, len(offices)), count)
    size = random.normal(0, 1, count)
    panel = pl.col("patients") * 1.15 * np.exp(np.where(size > 0, 0.85, 1.1) * size)
    is_person = pl.col("credentials").is_not_null()
    return (
        identities.people(random, count)
        .hstack(offices[office])
        .hstack(codes.specialties()[specialty])
        .with_columns(
            pl.when(is_person).then(pl.col("first_name", "initial")),
            provider_id=identities.invalid_npis(np.asarray(numbers)),
            last_name=pl.when(is_person).then("last_name").otherwise(pl.col("last_name") + " Health, Inc."),
            entity=pl.when(is_person).then(pl.lit("I")).otherwise(pl.lit("O")),
            rurality_class=pl.when(pl.col("rurality") < 4).then(pl.lit("Urban")).otherwise(pl.lit("Rural")),
            country=pl.lit("US"),
            participates=pl.lit("Y"),
            source=pl.lit("Claim-Specialty"),
            specialty_index=specialty,
            **{name: _patients_in(program, random, panel, count) for name, program in PROGRAMS.items()},
            risk=pl.col("risk") * random.lognormal(0.02, 0.31, count),
            age=random.normal(72, 3, count) - random.exponential(9, count) * (random.random(count) < 0.12),
            dual_share=random.beta(1.6, 5, count),
            markup=1.1 + random.lognormal(0.5, 0.7, count),
            price_level=1 + (pl.col("fips").cast(pl.Int64) * 7 % 11 - 5) / 60,
            trend=random.normal(0, 0.05, count),
            first_year=np.minimum(years[-1] + 1 - random.geometric(_TURNOVER, count), years[-1]),
            last_year=years[0] - 1 + random.geometric(_TURNOVER, count),
        )
        .with_columns(last_year=pl.max_horizontal("first_year", "last_year"))
        .drop("patients", "share")
    )


def _patients_in(program: Program, random: Generator, panel: pl.Expr, count: int) -> pl.Expr:
    """Draw how many of each provider's patients appear in the program, which is 0 for some."""
    if program.participation is None:
        return panel
    column, log_mean, log_spread = program.participation
    return panel * random.lognormal(log_mean, log_spread, count) * (pl.col(column) > random.random(count))


def _plant(
    random: Generator,
    providers: pl.DataFrame,
    years: Sequence[int],
    programs: Sequence[Program],
    planted: float,
) -> pl.DataFrame:
    count = len(providers)
    schemes = [name for name in SCHEMES if any(name in program.schemes for program in programs)]
    scheme_of = np.full(count, "", dtype=object)
    is_planted = np.zeros(count, dtype=bool)
    stays = pl.col("first_year").le(years[0]) & pl.col("last_year").ge(years[-1])
    for name in schemes:
        patients = pl.max_horizontal(program.name for program in programs if name in program.schemes)
        suits, least_patients = SCHEMES[name]
        fits = providers.select(stays & suits & (patients > least_patients)).to_series().to_numpy()
        candidates = random.permutation(np.flatnonzero(fits & (scheme_of == "")))
        guilty, honest = (
            int(count * share / len(schemes) + random.random()) for share in (planted, _HONEST_OUTLIERS)
        )
        if name == "address_ring":
            guilty, honest = int(guilty / _RING_SIZE + random.random()) * _RING_SIZE, 0
        scheme_of[candidates[: guilty + honest]] = name
        is_planted[candidates[:guilty]] = True

    ring = np.flatnonzero(scheme_of == "address_ring")
    offices = identities.addresses(random, len(ring))[np.arange(len(ring)) // _RING_SIZE]
    providers = providers.with_columns(providers[office.name].scatter(ring, office) for office in offices)
    is_sudden = scheme_of == "sudden_growth"
    since = random.integers(np.where(is_sudden, min(years[0] + 1, years[-1]), years[0] - 3), years[-1] + 1)
    return providers.with_columns(
        scheme=pl.Series(scheme_of.tolist(), dtype=pl.String),
        is_planted=is_planted,
        strength=np.where(is_planted, random.uniform(0.3, 1, count), random.uniform(0.05, 0.45, count)),
        since=np.where(is_planted | is_sudden, since, 0),
        # Schemes favour poorer, younger patients, a weak sign that many honest providers share.
        dual_share=pl.col("dual_share") + (1 - pl.col("dual_share")) * is_planted * random.beta(1, 4, count),
        age=pl.col("age") - is_planted * random.exponential(2, count),
    )


def _exclude(
    random: Generator, providers: pl.DataFrame, years: Sequence[int], planted: float
) -> pl.DataFrame:
    """Draw exclusions. They come late, miss about half of the schemes, and include some honest billers."""
    count, list_year = len(providers), years[-1] + _LIST_LAG
    is_planted = providers["is_planted"].to_numpy()
    keeps_billing = (providers["scheme"] == "billed_after_exclusion").to_numpy() & is_planted
    is_caught = is_planted & (random.random(count) < 0.65)
    loses_licence = ~is_planted & (random.random(count) < 0.22 * planted)
    year = np.select(
        [keeps_billing, is_caught, loses_licence],
        [
            random.uniform(years[0] - 2, years[-1], count),
            np.maximum(providers["since"].to_numpy(), years[0]) + 1 + random.gamma(2, 1.2, count),
            random.uniform(np.maximum(providers["first_year"].to_numpy(), years[0]), list_year),
        ],
        np.nan,
    )
    year[year >= list_year] = np.nan
    back = year + random.uniform(1, 4, count)
    back[~loses_licence | (random.random(count) > 0.3) | (back >= list_year)] = np.nan
    has_npi = keeps_billing | (random.random(count) < 0.8)
    return providers.with_columns(
        exclusion_date=exclusions.effective_dates(year),
        reinstatement_date=exclusions.effective_dates(back),
        rule=identities.pick(random, exclusions.CONVICTIONS, count).set(
            pl.Series(loses_licence), exclusions.LICENCE_ACTION
        ),
        listed_npi=pl.when(pl.Series(has_npi)).then("provider_id"),
        stops=np.where(np.isnan(year) | keeps_billing, np.inf, year),
        resumes=np.where(np.isnan(back), np.inf, np.ceil(back)),
    )
