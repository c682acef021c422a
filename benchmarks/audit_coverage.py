"""Simulate audits of skewed payments, and print how often each limit is at or below the true overpayment.

    python -m benchmarks.audit_coverage [--audits N]

Each audit is designed, drawn and appraised by the product's own code, with a seed of its own.
"""

import argparse
from bisect import bisect_left
from functools import cache
from itertools import product

import numpy as np
import polars as pl
from scipy.stats import hypergeom

from claimsift.audit.statistics.demand import Reviewed, demand
from claimsift.audit.statistics.design import design
from claimsift.audit.statistics.random_numbers import random_numbers, stratum_seeds

CLAIMS = 3000
PAYMENTS = {
    "nearly equal": lambda random: random.normal(4000, 100, CLAIMS),
    "fee schedule": lambda random: random.choice(
        [45, 75, 110, 160, 900], CLAIMS, p=[0.2, 0.4, 0.25, 0.13, 0.02]
    ),
    "lognormal": lambda random: random.lognormal(5, 1, CLAIMS),
    "heavy tail": lambda random: 40 * (1 + random.pareto(1.3, CLAIMS)),
}


def wholly(rate):
    return lambda paid, random: paid * (random.random(len(paid)) < rate)


#: Each gives the overpayment of every claim.
ERRORS = {
    "10% wholly wrong": wholly(0.1),
    "50% wholly wrong": wholly(0.5),
    "80% wholly wrong": wholly(0.8),
    "92% wholly wrong": wholly(0.92),
    "98% wholly wrong": wholly(0.98),
    "60% partly wrong": lambda paid, random: wholly(0.6)(paid, random) * random.uniform(0.1, 0.6, len(paid)),
    "95% a third too high": lambda paid, random: wholly(0.95)(paid, random) / 3,
    "rare and large": lambda paid, random: wholly(0.3)(paid, random) * (paid >= np.quantile(paid, 0.95)),
    "all but the largest": lambda paid, random: paid * (paid < np.quantile(paid, 0.98)),
    "70% wrong, 5% underpaid": lambda paid, random: (
        paid * random.choice([1, 0, -0.3], len(paid), p=[0.7, 0.25, 0.05])
    ),
}
#: Sizes and strata. The last is the design that is proposed by default.
DESIGNS = [(30, 1), (100, 1), (30, 3), (100, 4), (None, None)]


@cache
def fewest_errors(errors, size, claims, tail):
    return bisect_left(
        range(claims + 1), True, key=lambda k: hypergeom.sf(errors - 1, claims, k, size) > tail
    )


def minimum_sum(strata, unreviewed):
    """What was found, and the smallest other payments that the exact limit on wholly wrong claims implies."""
    tail = 1 - 0.9 ** (1 / max(sum(len(rest) > 0 for rest in unreviewed), 1))
    total = 0
    for stratum, rest in zip(strata, unreviewed, strict=True):
        errors = int((stratum.overpaid == stratum.paid).sum())
        more = fewest_errors(errors, len(stratum.paid), stratum.claims, tail) - errors
        total += stratum.overpaid.sum() + rest[: max(more, 0)].sum()
    return total


def simulate(payments, errors, size, strata, audits, seed=0):
    """One row an audit, with each limit as a share of the true overpayment."""
    random = np.random.default_rng(seed)
    paid = np.sort(PAYMENTS[payments](random).astype(float).round(2))
    overpaid = ERRORS[errors](paid, random).round(2)
    planned = design(paid, size, strata=strata).strata
    ends = np.cumsum([stratum.claims for stratum in planned])
    members = np.split(np.arange(CLAIMS), ends[:-1])
    rows = []
    for first in random.integers(100, 10**7, audits) / 100:
        reviewed, unreviewed = [], []
        for stratum, own, its_seed in zip(
            planned, members, stratum_seeds(float(first), len(planned)), strict=True
        ):
            places = np.array(random_numbers(its_seed, stratum.size, stratum.claims)) - 1
            reviewed.append(Reviewed(stratum.claims, stratum.paid, paid[own[places]], overpaid[own[places]]))
            unreviewed.append(paid[np.delete(own, places)])
        found = demand(reviewed)
        rows.append((found.lower_limit, found.amount, minimum_sum(reviewed, unreviewed), paid.sum()))
    return pl.DataFrame(
        np.array(rows) / overpaid.sum(), ["usual", "demand", "minimum_sum", "paid"], orient="row"
    )


def summary(audits):
    limits = pl.col("usual", "demand", "minimum_sum")
    return audits.select(
        (limits <= 1 + 1e-9).mean().name.suffix("_covers"),
        limits.clip(lower_bound=0).mean().name.suffix("_recovers"),
        (limits > pl.col("paid") + 1e-9).mean().name.suffix("_over_paid"),
    )


def show(cells, by):
    print(f"\n| {by} | Least cover: usual | demand | minimum sum | Recovery: usual | demand | minimum sum |")
    print("|---" * 7 + "|")
    columns = pl.col("^.*_covers$").min(), pl.col("^.*_recovers$").mean()
    for name, *figures in cells.group_by(by, maintain_order=True).agg(columns).rows():
        print(f"| {name} |", " | ".join(f"{figure:.1%}" for figure in figures), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--audits", type=int, default=1000)
    audits = parser.parse_args().audits
    cells = pl.concat(
        summary(simulate(payments, errors, size, strata, audits, seed)).with_columns(
            Payments=pl.lit(payments),
            Errors=pl.lit(errors),
            Design=pl.lit(f"{size} in {strata}" if size else "proposed"),
        )
        for seed, (payments, errors, (size, strata)) in enumerate(product(PAYMENTS, ERRORS, DESIGNS))
    )
    print(f"{len(cells)} settings of {audits:,} audits each, on {CLAIMS:,} simulated claims.")
    for by in ("Errors", "Design", "Payments"):
        show(cells, by)
    short = 0.9 - 2 * (0.09 / audits) ** 0.5
    print()
    for limit in ("usual", "demand", "minimum_sum"):
        print(
            f"{limit}: covers under {short:.1%} in {(cells[f'{limit}_covers'] < short).sum()} settings, "
            f"and exceeds what was paid in up to {cells[f'{limit}_over_paid'].max():.1%} of audits."
        )


if __name__ == "__main__":
    main()
