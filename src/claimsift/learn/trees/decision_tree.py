"""One decision tree, grown by scikit-learn and kept as plain arrays."""

from dataclasses import KW_ONLY
from typing import Literal

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from claimsift.learn.base import Learner, Training
from claimsift.learn.parameters import Count, CountFromTwo, Positive, ShareAboveZero, estimator
from claimsift.learn.table import Array, Table
from claimsift.learn.trees import nodes


@estimator
class TreeClassifier(Learner):
    """A CART tree on numbers and one-hot categories. A score is the positives' share in the row's leaf.

    Parameters
    ----------
    max_depth : int or None, default=5
        The most splits between the root and a leaf.
    criterion : {"gini", "entropy"}, default="entropy"
        The impurity that splits reduce.
    max_features : float, default=1.0
        The share of inputs that a split chooses from.
    min_samples_split : int, default=2
        The fewest distinct rows that may be split.
    min_leaf_weight : float or None, default=None
        The least weight in a leaf. By default it is the weight in which one positive row is expected.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> learner = TreeClassifier(max_depth=2).fit(X, X[:, 0] >= 80)
    >>> learner.predict([[5], [95]]).tolist()
    [False, True]
    """

    max_depth: Count | None = 5
    _: KW_ONLY
    criterion: Literal["gini", "entropy"] = "entropy"
    max_features: ShareAboveZero = 1.0
    min_samples_split: CountFromTwo = 2
    min_leaf_weight: Positive | None = None

    def _fit(self, training: Training) -> None:
        table, labels, weights = training.chosen()
        if table.is_sparse and np.isnan(table.numbers.data).any():
            table = table.dense()  # scikit-learn's trees take missing values in dense input only.
        # The margin lets a leaf weigh exactly the least weight, despite rounding.
        least = (self.min_leaf_weight or training.leaf_weight()) * (1 - 1e-9)
        model = DecisionTreeClassifier(
            criterion=self.criterion,
            max_depth=self.max_depth,
            max_features=float(self.max_features),
            min_samples_split=self.min_samples_split,
            min_weight_fraction_leaf=min(least / weights.sum(), 0.5),
            random_state=training.seed(),
        ).fit(table.one_hot(), labels, weights)
        columns = table.schema.input_columns
        self.nodes_ = nodes.from_scikit_learn(model.tree_, table.numbers.shape[1], columns)
        self.feature_importances_ = table.schema.shares(np.bincount(columns, model.feature_importances_))

    def _score(self, table: Table) -> Array:
        return np.concatenate([nodes.leaf_sums(self.nodes_, piece.matrix()) for piece in table.pieces(8192)])
