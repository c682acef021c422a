"""How good a ranking is: within each period, with intervals, beside ranking by dollars paid.

Intervals come from a bootstrap over providers, since one provider's years are not independent. Providers
are dealt at random into a fixed number of clusters and the clusters are resampled, which estimates the same
variance at a cost that does not grow with the number of rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from claimsift.core.hashing import remix, stable_hash
from claimsift.evaluate.histogram import Floats, ScoreHistogram, assign_bins, ratio
from claimsift.evaluate.metrics import Confusion

_CLUSTERS = 500
_RESAMPLES = 1000
_CELLS_AT_ONCE = 500_000
_MEASURES = ("recall_top_1_percent", "recall_top_10_percent", "precision_at_list", "auc", "average_precision")
_OUTCOMES = ("true_positive", "false_positive", "false_negative", "true_negative")

# The top of the list matters most, so the grid is finest there.
_SHARES = np.unique(np.r_[np.arange(10) / 1000, np.arange(1, 20) / 100, np.arange(10, 51) / 50])
_RECALLS = np.arange(1, 51) / 50
_CURVES = {
    "gain": ("share_reviewed", _SHARES, ScoreHistogram.gain_curve),
    "roc": ("false_positive_rate", _SHARES, ScoreHistogram.roc_curve),
    "precision_recall": ("recall", _RECALLS, ScoreHistogram.precision_curve),
}


@dataclass(frozen=True)
class _Period:
    """One period's results. The first axis is score, then baseline; draw 0 is the data as it is."""

    facts: dict[str, Any]
    weights: Floats  # draws: the positives, or 0 where a class is missing
    measures: Floats  # 2 x measures x draws
    curves: dict[str, Floats]  # 2 x points


def assess(rows: pl.DataFrame, *, seed: int = 0, fair_sample: bool = True) -> dict[str, Any] | None:
    """Measure `score` against `label`, or return None when no period has both classes.

    `rows` has provider_id, period, score, paid, flagged and label; a null label leaves its row out. Each
    measure is `{value, low, high, baseline: {...}, difference: {...}}`, averaged over periods with weights
    of their positives. The confusion matrix sums all periods and its rates are those of the sums; its
    baseline flags as many providers in each period, the best paid first. `fair_sample` is passed on to
    whoever reads the figures: False says that the positives are only the cases that someone picked.
    """
    resamples = np.random.default_rng(seed).multinomial(_CLUSTERS, [1 / _CLUSTERS] * _CLUSTERS, _RESAMPLES)
    draws = np.vstack([np.ones(_CLUSTERS), resamples])
    labelled = rows.lazy().filter(pl.col("label").is_not_null())
    periods, outcomes = [], np.zeros((2, len(_OUTCOMES), _CLUSTERS))
    for period in rows["period"].unique().sort():
        part = labelled.filter(pl.col("period").eq_missing(period))
        table = part.select("provider_id", "score", "paid", "flagged", "label").collect()
        clusters = (remix(stable_hash(table["provider_id"]), seed) % np.uint64(_CLUSTERS)).astype(np.intp)
        outcomes += _count_outcomes(table, clusters)
        if table["label"].n_unique() == 2:
            periods.append(_measure(period, table, clusters, draws))
    if not periods:
        return None
    counts = outcomes.sum(axis=-1)
    return {
        "fair_sample": fair_sample,
        "rows": round(counts[0].sum()),
        "positives": round(counts[0, 0] + counts[0, 2]),
        "list_length": round(counts[0, :2].sum()),
        **_average(periods),
        "confusion": _confusion(outcomes @ draws.T),
        "periods": [period.facts | _average([period]) for period in periods],
        "curves": _curves(periods),
    }


def _scores(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).fill_nan(None).fill_null(-np.inf).to_numpy()


def _measure(period: int | None, table: pl.DataFrame, clusters: NDArray[np.intp], draws: Floats) -> _Period:
    positive = (table["label"] == 1).to_numpy()
    listed = int(table["flagged"].sum())
    measures, observed = [], []
    for column in ("score", "paid"):
        bins = assign_bins(_scores(table[column]), positive)
        shape = (int(bins.max()) + 1, _CLUSTERS)
        sides = [
            csr_array((np.ones(side.sum()), (bins[side], clusters[side])), shape=shape)
            for side in (positive, ~positive)
        ]
        observed.append(ScoreHistogram(*(side.sum(axis=1) for side in sides)))
        batches = np.array_split(draws, min(len(draws), 1 + len(draws) * shape[0] // _CELLS_AT_ONCE))
        resampled = (ScoreHistogram(*((side @ batch.T).T for side in sides)) for batch in batches)
        measures.append(np.hstack([_measures(histogram, listed / table.height) for histogram in resampled]))
    cases, others = (draws @ np.bincount(clusters, side, _CLUSTERS) for side in (positive, ~positive))
    return _Period(
        facts={"period": period, "rows": table.height, "positives": int(cases[0]), "list_length": listed},
        weights=cases * (others > 0),
        measures=np.array(measures),
        curves={
            name: np.array([trace(histogram, grid) for histogram in observed])
            for name, (_, grid, trace) in _CURVES.items()
        },
    )


def _measures(histogram: ScoreHistogram, listed: float) -> Floats:
    at_top = [histogram.recall(0.01), histogram.recall(0.1), histogram.precision(listed)]
    return np.array([*at_top, histogram.auc(), histogram.average_precision()])


def _average(periods: list[_Period]) -> dict[str, Any]:
    weights = np.sum([period.weights for period in periods], axis=0)
    means = ratio(np.sum([period.measures * period.weights for period in periods], axis=0), weights)
    return {name: _compare(means[:, index, weights > 0]) for index, name in enumerate(_MEASURES)}


def _compare(draws: Floats) -> dict[str, Any]:
    ours, baseline = draws
    return _interval(ours) | {"baseline": _interval(baseline), "difference": _interval(ours - baseline)}


def _interval(draws: Floats) -> dict[str, Any]:
    low, high = np.quantile(draws[1:], [0.025, 0.975])
    bounds = {"value": draws[0], "low": min(low, draws[0]), "high": max(high, draws[0])}
    return {name: round(float(number), 8) for name, number in bounds.items()}


def _curves(periods: list[_Period]) -> dict[str, Any]:
    curves = {}
    weights = [period.weights[0] for period in periods]
    for name, (axis, grid, _) in _CURVES.items():
        lines = np.average([period.curves[name] for period in periods], axis=0, weights=weights)
        ours, baseline = lines.round(6).tolist()
        curves[name] = {axis: grid.tolist(), "value": ours, "baseline": baseline}
    return curves


def _count_outcomes(table: pl.DataFrame, clusters: NDArray[np.intp]) -> Floats:
    """Each cluster's confusion matrix, for the list and for an equally long list of the best paid."""
    positive = (table["label"] == 1).to_numpy()
    flagged = table["flagged"].fill_null(False).cast(pl.Float64).to_numpy()
    lists = (flagged, _top(_scores(table["paid"]), int(flagged.sum())))
    outcomes = [
        on * side for chosen in lists for on in (chosen, 1 - chosen) for side in (positive, ~positive)
    ]
    counts = np.array([np.bincount(clusters, outcome, _CLUSTERS) for outcome in outcomes], np.float64)
    return counts.reshape(len(lists), len(_OUTCOMES), _CLUSTERS)


def _top(scores: Floats, count: int) -> Floats:
    """Each row's chance of being among the highest `count`, when ties are broken at random."""
    if not count:
        return np.zeros(len(scores))
    cut = np.partition(scores, -count)[-count]
    above, tied = scores > cut, scores == cut
    return np.asarray(above + tied * (count - above.sum()) / tied.sum())


def _confusion(outcomes: Floats) -> dict[str, Any]:
    counts = Confusion(*outcomes.swapaxes(0, 1))
    ours, baseline = outcomes[..., 0].tolist()
    usable = (counts.tp + counts.fn)[0] * (counts.fp + counts.tn)[0] > 0
    rates = {"f1": counts.f1, "false_positive_rate": counts.fpr, "false_negative_rate": counts.fnr}
    return {
        **{name: round(count) for name, count in zip(_OUTCOMES, ours, strict=True)},
        "baseline": {name: round(count, 2) for name, count in zip(_OUTCOMES, baseline, strict=True)},
        **{name: _compare(rate[:, usable]) for name, rate in rates.items()},
    }
