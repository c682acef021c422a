"""XGBoost, for the studies that name it."""

from dataclasses import KW_ONLY

import numpy as np
import xgboost

from claimsift.learn.base import Learner, Training
from claimsift.learn.parameters import Count, NotNegative, Positive, ShareAboveZero, estimator
from claimsift.learn.table import Array, Table

_TREE_PARAMETERS = (
    "max_depth",
    "learning_rate",
    "subsample",
    "colsample_bytree",
    "min_child_weight",
    "gamma",
)
_PENALTIES = ("reg_alpha", "reg_lambda")


@estimator
class XGBoostClassifier(Learner):
    """XGBoost's histogram trees. A category splits one level from the rest.

    The parameters have XGBoost's names. The defaults take smaller steps than its own, as a rare class needs.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_depth : int, default=3
        The most splits between a root and a leaf.
    learning_rate : float, default=0.1
        The factor on each tree's leaves.
    subsample, colsample_bytree : float, default=1.0
        The shares of rows and of columns that each tree sees.
    min_child_weight : float, default=1.0
        The least sum of Hessians in a leaf.
    gamma : float, default=0.0
        The least gain of a split.
    reg_alpha, reg_lambda : float, default=0.0 and 10.0
        The L1 and L2 penalties on leaves.
    n_jobs : int or None, default=None
        The number of threads. None uses every core.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> learner = XGBoostClassifier(30, n_jobs=1).fit(X, X[:, 0] >= 80)
    >>> learner.predict([[5], [95]]).tolist()
    [False, True]
    """

    n_estimators: Count = 100
    _: KW_ONLY
    max_depth: Count = 3
    learning_rate: Positive = 0.1
    subsample: ShareAboveZero = 1.0
    colsample_bytree: ShareAboveZero = 1.0
    min_child_weight: NotNegative = 1.0
    gamma: NotNegative = 0.0
    reg_alpha: NotNegative = 0.0
    reg_lambda: NotNegative = 10.0
    n_jobs: Count | None = None

    def _fit(self, training: Training) -> None:
        table, labels, weights = training.chosen()
        parameters = {name: getattr(self, name) for name in _TREE_PARAMETERS + _PENALTIES} | {
            "objective": "binary:logistic",
            "base_score": self.trained_prior_,
            "max_cat_to_onehot": 2 + max(table.schema.level_counts, default=0),
            "nthread": self.n_jobs or 0,
            "seed": training.seed(),
        }
        with table.cached("xgboost", lambda: self._bin(table)) as binned:
            binned.set_info(label=labels, weight=weights)
            booster = xgboost.train(parameters, binned, self.n_estimators)
        self.model_ = np.frombuffer(booster.save_raw("ubj"), np.uint8)
        gains = booster.get_score(importance_type="total_gain")
        by_column = np.array([gains.get(f"f{column}", 0.0) for column in range(table.shape[1])])
        self.feature_importances_ = table.schema.shares(by_column)

    def _bin(self, table: Table) -> xgboost.QuantileDMatrix:
        kinds = ["q"] * table.numbers.shape[1] + ["c"] * table.codes.shape[1]
        matrix = table.dense().matrix()  # XGBoost would read a sparse matrix's zeros as missing.
        return xgboost.QuantileDMatrix(
            matrix, feature_types=kinds, nthread=self.n_jobs, enable_categorical=True
        )

    def _score(self, table: Table) -> Array:
        booster = xgboost.Booster({"nthread": self.n_jobs or 0}, model_file=bytearray(self.model_))
        return np.concatenate([booster.inplace_predict(piece.matrix()) for piece in table.pieces()])
