"""Analysis of variance, and Tukey's honestly significant difference with letter groups."""

import itertools
import string
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy import stats
lazy from statsmodels.formula.api import wls
lazy from statsmodels.tools.sm_exceptions import SingularMatrixWarning

from claimsift.core.errors import InputError


@dataclass(frozen=True)
class Tukey:
    """Levels that share a letter do not differ significantly. The highest mean has "a"."""

    groups: pl.DataFrame  # level, mean, std, count, letters; highest mean first
    critical: float  # of the studentised range
    error_variance: float
    error_degrees: int

    def pairs(self) -> pl.DataFrame:
        """Every pair of levels: the difference of means, its simultaneous interval and adjusted p-value."""
        first, second = np.triu_indices(len(self.groups), 1)
        means, counts = self.groups["mean"].to_numpy(), self.groups["count"].to_numpy()
        difference = means[first] - means[second]
        error = np.sqrt(self.error_variance / 2 * (1 / counts[first] + 1 / counts[second]))
        with np.errstate(divide="ignore", invalid="ignore"):
            ranges = np.where(difference == 0, 0, difference / error)
        return pl.DataFrame(
            {
                "first": self.groups["level"].gather(first),
                "second": self.groups["level"].gather(second),
                "difference": difference,
                "low": difference - self.critical * error,
                "high": difference + self.critical * error,
                "p": stats.studentized_range.sf(ranges, len(means), self.error_degrees),
            }
        )


def anova(
    results: pl.DataFrame, response: str, factors: str | Sequence[str], *, order: int = 1
) -> pl.DataFrame:
    """Run a one-way or factorial ANOVA, and return term, degrees, sum_squares, mean_square, f and p.

    The residual comes last. Sums of squares are type II, so the order of factors does not matter in an
    unbalanced design.

    Parameters
    ----------
    results : polars.DataFrame
        One row for each measurement.
    response : str
        The column that was measured.
    factors : str or sequence of str
        The columns whose levels are compared.
    order : int, default=1
        The most factors in an interaction.

    Examples
    --------
    >>> results = pl.DataFrame({"method": list("xxxyyyzzz"), "score": [1, 2, 3, 2, 3, 4, 6, 7, 8]})
    >>> anova(results, "score", "method").select("term", "degrees", pl.col("f").round(1)).rows()
    [('method', 2, 21.0), ('residual', 6, None)]
    """
    names = [factors] if isinstance(factors, str) else list(factors)
    cells = _cells(results, response, names)
    terms = [term for size in range(1, order + 1) for term in itertools.combinations(range(len(names)), size)]
    residual, freedom = _fit(cells, terms)
    _check_freedom(freedom)
    rows: list[tuple[object, ...]] = []
    # Models are compared in pairs, because `anova_lm` miscounts degrees if a combination of levels is absent.
    for term in terms:
        label = ":".join(names[place] for place in term)
        others = [other for other in terms if not set(term) <= set(other)]
        (before, freedom_before), (after, freedom_after) = _fit(cells, others), _fit(cells, [*others, term])
        degrees, squares = freedom_before - freedom_after, max(before - after, 0)
        if not degrees:
            raise InputError(f"The effect of {label} cannot be told from the other factors'. Leave it out.")
        ratio = squares / degrees / (residual / freedom) if residual else None
        chance = None if ratio is None else float(stats.f.sf(ratio, degrees, freedom))
        rows.append((label, degrees, squares, squares / degrees, ratio, chance))
    rows.append(("residual", freedom, residual, residual / freedom, None, None))
    numbers = dict.fromkeys(("sum_squares", "mean_square", "f", "p"), pl.Float64)
    return pl.DataFrame(rows, {"term": pl.String, "degrees": pl.Int64, **numbers}, orient="row")


def tukey(results: pl.DataFrame, response: str, factor: str, *, alpha: float = 0.05) -> Tukey:
    """Compare a factor's levels by Tukey's HSD, in Kramer's form where their sizes differ.

    Parameters
    ----------
    results : polars.DataFrame
        One row for each measurement.
    response : str
        The column that was measured.
    factor : str
        The column whose levels are compared.
    alpha : float, default=0.05
        The chance of finding any difference where there is none.

    Examples
    --------
    >>> results = pl.DataFrame({"method": list("xxxyyyzzz"), "score": [1, 2, 3, 2, 3, 4, 6, 7, 8]})
    >>> tukey(results, "score", "method").groups.select("level", "letters").rows()
    [('z', 'a'), ('y', 'b'), ('x', 'b')]
    """
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha}.")
    cells = _cells(results, response, [factor]).sort("mean", "level0", descending=[True, False])
    counts, means = cells["count"].to_numpy(), cells["mean"].to_numpy()
    freedom = int(counts.sum()) - len(cells)
    _check_freedom(freedom)
    variance = float(cells["within"].sum()) / freedom
    # statsmodels would integrate a p-value for every pair, which makes the letters 15 to 30 times slower.
    critical = _critical_range(alpha, len(cells), freedom)
    margins = critical * np.sqrt(variance / 2 * np.add.outer(1 / counts, 1 / counts))
    differing = [(int(a), int(b)) for a, b in np.argwhere(np.subtract.outer(means, means) > margins)]
    groups = cells.select(pl.col("level0").alias("level"), "mean", "std", "count")
    return Tukey(
        groups.with_columns(letters=pl.Series(letters(len(cells), differing))), critical, variance, freedom
    )


def letters(count: int, differing: Sequence[tuple[int, int]]) -> list[str]:
    """Letters for levels 0 to count - 1, shared by exactly the pairs that do not differ (Piepho 2004).

    After z come A to Z, then a1, b1 and so on.
    """
    sets = {frozenset(range(count))}
    for pair in differing:
        broken = {members for members in sets if members.issuperset(pair)}
        sets -= broken
        halves = {members - {level} for members in broken for level in pair}
        sets |= {half for half in halves if not any(half < other for other in sets | halves)}
    alphabet, ordered = string.ascii_letters, sorted(map(sorted, sets))
    names = [f"{alphabet[n % len(alphabet)]}{n // len(alphabet) or ''}" for n in range(len(ordered))]
    named = list(zip(names, ordered, strict=True))
    return ["".join(name for name, members in named if level in members) for level in range(count)]


def _cells(results: pl.DataFrame, response: str, factors: list[str]) -> pl.DataFrame:
    """One row for each combination of levels: all that either test needs to know of the results."""
    for name in (response, *factors):
        if name not in results.columns or results[name].null_count():
            raise InputError(f"The results need a column {name} with nothing missing.")
        if name != response and results[name].n_unique() < 2:
            raise InputError(f"{name} has fewer than two levels, so there is nothing to compare.")
    if not factors or not results[response].dtype.is_numeric() or not results[response].is_finite().all():
        raise InputError(f"Give at least one factor, and finite numbers in {response}.")
    keys = {f"level{place}": pl.col(name) for place, name in enumerate(factors)}
    value = pl.col("value").sort()  # Sorting keeps sums from depending on the order of rows.
    cells = results.select(value=pl.col(response).cast(pl.Float64), **keys).group_by(*keys)
    within = ((value - value.mean()) ** 2).sum()
    summary = cells.agg(mean=value.mean(), std=value.std(), count=pl.len().cast(pl.Int64), within=within)
    return summary.sort(*keys)


def _fit(cells: pl.DataFrame, terms: list[tuple[int, ...]]) -> tuple[float, int]:
    """Return the residual sum of squares and degrees of freedom of the linear model with these terms."""
    # statsmodels loads pandas, which only a report with an ANOVA should wait for.
    # Measuring from the first mean makes equal results leave exactly no residual.
    data = cells.select(pl.col("^level.*$").rank("dense"), pl.col("mean") - pl.first("mean")).to_pandas()
    effects = [":".join(f"C(level{place})" for place in term) for term in terms]
    with warnings.catch_warnings(action="ignore", category=SingularMatrixWarning):
        model = wls(" + ".join(["mean ~ 1", *effects]), data, weights=cells["count"].to_numpy()).fit()
    return float(model.ssr + cells["within"].sum()), round(model.df_resid + (cells["count"] - 1).sum())


@cache
def _critical_range(alpha: float, levels: int, freedom: int) -> float:
    """Return the studentised range's critical value, which is slow to find and asked for repeatedly."""
    return float(stats.studentized_range.ppf(1 - alpha, levels, freedom))


def _check_freedom(freedom: int) -> None:
    if freedom < 1:
        raise InputError(
            "There are too few results to estimate their noise. Repeat each setting at least twice."
        )
