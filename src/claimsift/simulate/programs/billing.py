"""Draw one program's billing in one year, before CMS hides its small rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from claimsift.simulate.programs import codes
from claimsift.simulate.programs.codes import Floats, Integers
from claimsift.simulate.programs.entries import Program
from claimsift.simulate.programs.schemes import Plan


@dataclass(frozen=True)
class Billing:
    """One entry per provider and item, sorted by provider."""

    program: Program
    provider: Integers
    item: Integers
    measures: dict[str, Floats]
    panel: Floats  # For each provider, how many patients it has in all.


def bill(
    random: Generator, program: Program, providers: pl.DataFrame, plan: Plan, year: int, elapsed: int
) -> Billing:
    """Draw a year's lines. `elapsed` counts the years since the first simulated year."""
    level = _share_of_year(random, providers, year) * np.exp(
        providers["trend"].to_numpy() * min(elapsed, 10) + random.normal(0, 0.12, len(providers))
    )
    has_begun = providers["since"].to_numpy() <= year
    begun = has_begun[plan.provider]
    patients = random.poisson(np.where(begun, plan.after, plan.before) * level[plan.provider])
    rows = np.flatnonzero(patients)
    provider, item, patients = plan.provider[rows], plan.item[rows], patients[rows].astype(np.float64)

    def noise(spread: float) -> Floats:
        return np.asarray(1 + spread * (2 * random.random(len(rows)) - 1))

    repeats = np.where(begun, plan.repeats_after, plan.repeats_before)[rows]
    claims = patients + np.rint(patients * (repeats - 1) * noise(0.25))
    units, price = codes.column(program, "units")[item], codes.column(program, "price")[item] * 1.015**elapsed
    measures = {"patients": patients, "claims": claims}
    if program.is_prescriptions:
        days = np.rint(claims * 30 * units * noise(0.2))
        fills = np.maximum(claims, days / 30).round(1)
        measures |= {"days": days, "fills": fills, "paid": (days / 30 * price * noise(0.3)).round(2)}
    else:
        services = claims + np.rint(claims * (units - 1) * noise(0.3))
        local = providers["price_level"].to_numpy()[provider]
        allowed = (services * price * local * noise(0.03)).round(2)
        paid = (allowed * 0.76 * noise(0.05)).round(2)
        measures |= {
            "services": services,
            "charged": (allowed * providers["markup"].to_numpy()[provider]).round(2),
            "allowed": allowed,
            "paid": paid,
            "standard": (paid / local).round(2),
        }
    if program.has_suppliers:
        measures["suppliers"] = np.minimum(patients, np.ceil(np.sqrt(patients) * noise(0.6)))
    panel = providers[program.name].to_numpy() * level * np.where(has_begun, plan.growth, 1)
    return Billing(program, provider, item, measures, panel)


def _share_of_year(random: Generator, providers: pl.DataFrame, year: int) -> Floats:
    """Draw the share of the year that each provider bills: part of its first and last, none if excluded."""
    first, last = providers["first_year"].to_numpy(), providers["last_year"].to_numpy()
    share = np.where((first == year) | (last == year), random.uniform(0.2, 1, len(first)), 1)
    allowed = np.clip(providers["stops"].to_numpy() - year, 0, 1)
    allowed[providers["resumes"].to_numpy() <= year] = 0.6
    return np.asarray(share * allowed * ((first <= year) & (year <= last)))
