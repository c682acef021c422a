"""What is recorded of a fit."""

from typing import Any

import numpy as np
import polars as pl

from claimsift.evaluate.metrics import Ranked
from claimsift.learn import Learner
from claimsift.learn.table import Array

#: The false positive rates at which a ROC curve is kept, closest where it is steepest.
ROC_GRID = np.linspace(0, 1, 41) ** 2
STRONGEST = 15

_RATES = ("tpr", "tnr", "g_mean", "f1", "fpr", "fnr", "precision")
_COUNTS = ("tp", "fp", "fn", "tn")
_AT_THRESHOLD = {
    **dict.fromkeys(_RATES, pl.Float64),
    **dict.fromkeys(_COUNTS, pl.Int64),
    "roc": pl.List(pl.Float64),
}
OUTCOME: dict[str, Any] = {
    **dict.fromkeys(("auc", "yearly_auc", "average_precision", "recall_top_1_percent"), pl.Float64),
    **dict.fromkeys(("threshold", "threshold_low", "threshold_high"), pl.Float64),
    **_AT_THRESHOLD,
    "train_auc": pl.Float64,
    **{f"train_{name}": dtype for name, dtype in _AT_THRESHOLD.items()},
    "trained_share": pl.Float64,
    "features": pl.List(pl.String),
    "weights": pl.List(pl.Float64),
    "curve": pl.List(pl.Float64),
    "train_curve": pl.List(pl.Float64),
    "fit_seconds": pl.Float64,
    "seconds": pl.Float64,
}


def of_ranking(ranked: Ranked, labels: Array, scores: Array, periods: Array) -> dict[str, float]:
    """`auc` pools the years, as the papers do. The rest are means over years, weighted by their positives."""
    years = [periods == year for year in np.unique(periods[labels == 1])]
    mixed = [year for year in years if not labels[year].all()]
    histograms = [
        (ranked if year.all() else Ranked(labels[year], scores[year])).histogram() for year in mixed
    ]
    if not histograms:
        return {"auc": ranked.auc()}
    each = [(year.auc(), year.average_precision(), year.recall(0.01)) for year in histograms]
    means = np.average(each, axis=0, weights=[year.cases for year in histograms]).tolist()
    names = ("yearly_auc", "average_precision", "recall_top_1_percent")
    return {"auc": ranked.auc(), **dict(zip(names, means, strict=True))}


def at_threshold(ranked: Ranked, threshold: float) -> dict[str, Any]:
    """The confusion matrix with its rates, and the ROC curve."""
    counts = ranked.at(threshold)
    rates = {name: getattr(counts, name).item() for name in (*_RATES, *_COUNTS)}
    return rates | {"roc": ranked.histogram().roc_curve(ROC_GRID).round(4).tolist()}


def strongest_features(learner: Learner) -> dict[str, Any]:
    """The ends of a linear model's coefficients, or of the trees' importances, highest first."""
    if hasattr(learner, "coef_"):
        names, weights = learner.schema_.input_names(), learner.coef_[0]
    elif hasattr(learner, "feature_importances_"):
        names, weights = list(learner.feature_names_in_), learner.feature_importances_
    else:
        return {}
    order = [place for place in np.argsort(-weights, kind="stable") if weights[place]]
    ends = order[:STRONGEST] + order[STRONGEST:][-STRONGEST:]
    return {"features": [names[place] for place in ends], "weights": [float(weights[at]) for at in ends]}
