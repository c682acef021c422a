"""Random search over a learner's settings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import loguniform, randint, uniform
from sklearn.model_selection import RandomizedSearchCV

from claimsift.core.errors import InputError
from claimsift.evaluate import splits
from claimsift.learn.base import Learner
from claimsift.learn.table import Table
from claimsift.learn.validation import read_labels

_SOME_COLUMNS = uniform(0.3, 0.7)
_BOOSTING = {
    "n_estimators": randint(30, 301),
    "max_depth": randint(2, 7),
    "learning_rate": loguniform(0.02, 0.3),
}
SPACES: dict[str, dict[str, Any]] = {
    "LogisticClassifier": {"C": loguniform(1e-3, 1e2)},
    "TreeClassifier": {
        "max_depth": randint(2, 13),
        "criterion": ["gini", "entropy"],
        "max_features": _SOME_COLUMNS,
        "min_samples_split": randint(2, 200),
    },
    "ForestClassifier": {"max_depth": randint(3, 17), "max_features": uniform(0.1, 0.6)},
    "BoostedTreesClassifier": _BOOSTING | {"l2": loguniform(1, 100), "max_features": _SOME_COLUMNS},
    "XGBoostClassifier": _BOOSTING
    | {"reg_lambda": loguniform(1, 100), "subsample": uniform(0.5, 0.5), "colsample_bytree": _SOME_COLUMNS},
    "NeuralNetClassifier": {
        "hidden_layers": [(width,) * depth for depth in (1, 2, 3, 4) for width in (16, 32, 64, 128)],
        "l1": [0.0, 1e-5, 1e-4, 1e-3],
        "l2": [0.0, 1e-5, 1e-4, 1e-3],
        "dropout": [0.0, 0.1, 0.3, 0.5],
        "batch_norm": [True, False],
    },
}


def random_search(
    learner: Learner,
    X: Any,
    y: ArrayLike,
    *,
    space: dict[str, Any] | None = None,
    draws: int = 20,
    folds: int = 5,
    groups: ArrayLike | None = None,
    scoring: str = "roc_auc",
    seed: int = 0,
) -> RandomizedSearchCV:
    """Cross-validate random settings, and refit the best as `best_estimator_` of the returned search.

    Parameters
    ----------
    learner : Learner
        The learner to tune. Its sampling touches training folds only.
    X, y : table and array-like
        The rows and their labels.
    space : dict or None, default=None
        A list or a SciPy distribution for each setting. The default is the learner's entry in `SPACES`.
    draws, folds : int, default=20 and 5
        The number of settings to try, and of folds for each.
    groups : array-like or None, default=None
        A group, such as a provider, for each row. A group's rows stay in one fold.
    scoring : str, default="roc_auc"
        The name of a scikit-learn scorer.
    seed : int, default=0
        The seed of the folds and the draws.

    Examples
    --------
    >>> from claimsift.learn import TreeClassifier
    >>> X = np.arange(100).reshape(-1, 1)
    >>> y = (X[:, 0] >= 40) & (X[:, 0] < 60)
    >>> random_search(TreeClassifier(), X, y, space={"max_depth": [1, 2]}, draws=2).best_params_
    {'max_depth': 2}
    """
    name = type(learner).__name__
    if space is None and name not in SPACES:
        raise InputError(f"There is no default search for {name}. Give a space of settings.")
    table = Table.of(X)
    cuts = splits.folds(read_labels(y, len(table))[1], folds, groups=groups, seed=seed)
    search = RandomizedSearchCV(
        learner,
        space or SPACES[name],
        n_iter=draws,
        scoring=scoring,
        cv=cuts,
        random_state=seed,
        error_score="raise",
    )
    return search.fit(table, np.asarray(y))
