"""The random forest and gradient-boosted trees, both grown by LightGBM."""

import math
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from joblib import cpu_count
from scipy.special import expit

from claimsift.core.openmp import load_lightgbm
from claimsift.learn.base import Learner, Training
from claimsift.learn.parameters import (
    Count,
    CountFromTwo,
    NotNegative,
    Positive,
    ShareAboveZero,
    estimator,
)
from claimsift.learn.table import Array, Table
from claimsift.learn.trees import nodes

_BOOTSTRAP_SHARE = 1 - np.exp(-1)  # A bootstrap sample holds this share of the distinct rows.
_MOST_LEAVES = 4096
_MEDIAN_ROWS = 100_000
_ROWS_FOR_THREADS = 20_000  # Below this, waking the threads at each split costs more than they save.
_QUIET = {"verbosity": -1, "deterministic": True, "force_row_wise": True}


@estimator
class _Ensemble(Learner):
    """LightGBM's trees on binned columns. Fits that use every row of one `Table` share its bins.

    A category splits one level from the rest, as its one-hot columns would: with few positives, free
    groupings of levels fit noise.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_bins : int, default=32
        The most bins of a numeric column. Two bins split it at its median.
    n_jobs : int or None, default=None
        The number of threads. None uses every core.
    """

    n_estimators: Count = 100
    _: KW_ONLY
    max_depth: Count = 3
    max_features: ShareAboveZero = 1.0
    max_bins: CountFromTwo = 32
    n_jobs: Count | None = None

    @abstractmethod
    def _parameters(self, training: Training) -> dict[str, Any]:
        """LightGBM's settings for this kind of ensemble."""

    def _fit(self, training: Training) -> None:
        table, labels, weights = training.chosen()
        parameters = _QUIET | self._parameters(training)
        parameters |= {
            "max_depth": self.max_depth,
            "num_leaves": min(2 ** min(self.max_depth, 30), _MOST_LEAVES, max(len(table), 2)),
            "max_cat_to_onehot": 2 + max(table.schema.level_counts, default=0),
            "feature_fraction_bynode": self.max_features,
            "feature_fraction_seed": training.seed(),
            "bagging_seed": training.seed(),
            "num_threads": self.n_jobs or int(len(table) < _ROWS_FOR_THREADS),
            "metric": "none",
            # LightGBM guesses counts from weights, which oversampling makes uneven.
            "min_data_in_leaf": 0,
        }
        with table.cached(("lightgbm", self.max_bins), lambda: self._bin(table)) as (binned, medians):
            binned.set_field("label", labels.astype(np.float32))
            binned.set_field("weight", None if (weights == 1).all() else weights.astype(np.float32))
            booster = load_lightgbm().Booster(parameters, binned)
            for _ in range(self.n_estimators):
                booster.update()
            self.nodes_ = nodes.from_lightgbm(booster.model_to_string())
            self.feature_importances_ = table.schema.shares(booster.feature_importance("gain"))
        if medians is not None:
            # The trees split flags of "above the median", but will be given the numbers.
            columns, high = self.nodes_["links"][:, 0], self.nodes_["bounds"][:, 1]
            flags = (columns < len(medians)) & (high >= 0) & (high < 1)
            high[flags] = medians[columns[flags]]

    def _leaf_sums(self, table: Table) -> Array:
        with ThreadPoolExecutor(self.n_jobs or cpu_count()) as pool:
            sums = pool.map(lambda piece: nodes.leaf_sums(self.nodes_, piece.matrix()), table.pieces(8192))
            return np.concatenate(list(sums))

    def _bin(self, table: Table) -> tuple[Any, Array | None]:
        # LightGBM's own two bins would be "zero" and "above zero".
        matrix, medians = _split_at_medians(table.dense()) if self.max_bins == 2 else (table.matrix(), None)
        numbers, columns = table.numbers.shape[1], table.shape[1]
        parameters = _QUIET | {
            "max_bin_by_feature": [max(self.max_bins, 4)] * numbers + [255] * (columns - numbers),
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "bin_construct_sample_cnt": 50_000,
            "num_threads": self.n_jobs or 0,
        }
        categories, labels = list(range(numbers, columns)), np.zeros(len(table))
        binned = load_lightgbm().Dataset(matrix, labels, categorical_feature=categories, params=parameters)
        return binned.construct(), medians


@estimator
class ForestClassifier(_Ensemble):
    """A random forest. A score is the mean, over trees, of the positives' share in the row's leaf.

    Each tree sees 63.2% of the rows, as many as a bootstrap sample holds, and splits by Gini impurity.

    Parameters
    ----------
    max_depth : int, default=8
        The most splits between a root and a leaf.
    max_features : float, default=1/3
        The share of columns that a split chooses from.
    min_leaf_weight : float or None, default=None
        The least weight in a leaf. By default it is the weight in which one positive row is expected.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> learner = ForestClassifier(10, n_jobs=1, random_state=0).fit(X, X[:, 0] >= 80)
    >>> learner.predict([[5], [95]]).tolist()
    [False, True]
    """

    _: KW_ONLY
    max_depth: Count = 8
    max_features: ShareAboveZero = 1 / 3
    min_leaf_weight: Positive | None = None

    def _parameters(self, training: Training) -> dict[str, Any]:
        # On 0/1 labels, squared error is half the Gini impurity and a leaf's mean is its share of positives.
        bagging = {"bagging_fraction": _BOOTSTRAP_SHARE, "bagging_freq": 1}
        # The margin lets a leaf weigh exactly the least weight, despite rounding.
        least = (self.min_leaf_weight or training.leaf_weight()) * (1 - 1e-6)
        # Rounding gives a leaf of one class a speck of gain, and it would be split again and again.
        leaves = {"min_sum_hessian_in_leaf": least, "min_gain_to_split": 1e-9 * least}
        return {"boosting": "rf", "objective": "l2", **leaves, **bagging}

    def _score(self, table: Table) -> Array:
        return (self._leaf_sums(table) / len(self.nodes_["roots"])).clip(0, 1)


@estimator
class BoostedTreesClassifier(_Ensemble):
    """Gradient-boosted trees on the log loss.

    Parameters
    ----------
    max_depth : int, default=3
        The most splits between a root and a leaf.
    max_features : float, default=1.0
        The share of columns that a split chooses from.
    learning_rate : float, default=0.1
        The factor on each tree's leaves.
    l2 : float, default=10.0
        The penalty that shrinks each leaf, which a rare class needs.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> learner = BoostedTreesClassifier(30, n_jobs=1).fit(X, X[:, 0] >= 80)
    >>> learner.predict([[5], [95]]).tolist()
    [False, True]
    """

    _: KW_ONLY
    learning_rate: Positive = 0.1
    l2: NotNegative = 10.0

    def _parameters(self, training: Training) -> dict[str, Any]:
        return {"objective": "binary", "learning_rate": self.learning_rate, "lambda_l2": self.l2}

    def _score(self, table: Table) -> Array:
        return np.asarray(expit(self._leaf_sums(table)))


def _split_at_medians(table: Table) -> tuple[Array, Array]:
    """Return the table's matrix with each number as 1 if above its column's median, and the medians."""
    sample = table.numbers[table.rows[:: math.ceil(len(table) / _MEDIAN_ROWS)]]
    medians = np.array([_median_cut(column) for column in sample.T], np.float32)
    matrix = table.matrix()
    numbers = matrix[:, : len(medians)]
    np.copyto(numbers, numbers > medians, where=~np.isnan(numbers))
    return matrix, medians


def _median_cut(column: Array) -> float:
    """The value at or below which about half of a column lies, leaving something above it if it can."""
    known = column[~np.isnan(column)]
    if not len(known):
        return 0.0
    median, below_top = np.quantile(known, 0.5, method="lower"), known[known < known.max()]
    return float(min(median, below_top.max()) if len(below_top) else median)
