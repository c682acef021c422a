"""The learners of Bauder and Khoshgoftaar's rarity study, which were Spark MLlib's."""

from typing import Any

from claimsift import learn
from claimsift.core.errors import InputError
from claimsift.learn.base import Learner

_SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "logistic": ("LogisticClassifier", {"C": 1e4}),
    "forest": (
        "ForestClassifier",
        {"n_estimators": 100, "max_depth": 16, "max_bins": 2, "max_features": 1 / 3, "min_leaf_weight": 1},
    ),
    "boosted": (
        "BoostedTreesClassifier",
        {"n_estimators": 20, "max_depth": 5, "learning_rate": 0.1, "max_bins": 32},
    ),
}

_CATEGORIES = (
    "A category is one column that splits a level from the rest, not a one-hot column for each level."
)
SUBSTITUTIONS = {
    "logistic": (
        "Spark's L2 penalty has strength 0 by default. C=10,000 stands in for it, so that a level without "
        "positives keeps a finite coefficient.",
        "The fit runs to convergence, where Spark stops after 100 steps.",
    ),
    "forest": (
        "Splits use Gini impurity (LightGBM's squared error), not entropy.",
        "Each tree takes 63.2% of the distinct rows without replacement, not a bootstrap sample, so the "
        "copies of an oversampled row are in or out together.",
        "Two bins are a split at the median of the distinct training rows, which oversampling does not move.",
        "A tree has at most 4,096 leaves.",
        _CATEGORIES,
    ),
    "boosted": (
        "Leaves take Newton steps from the prior, shrunk by an L2 penalty of 10. Spark fits its first tree "
        "to the labels at full weight, and the rest to gradients.",
        "The 32 bins are LightGBM's, not Spark's quantiles.",
        _CATEGORIES,
    ),
}


def like_spark(name: str, **settings: Any) -> Learner:
    """Return a learner set up as in the rarity study. `SUBSTITUTIONS` says where each differs from Spark's.

    Parameters
    ----------
    name : {"logistic", "forest", "boosted"}
        The study's learner.
    **settings
        Parameters that add to the study's, or replace them.

    Examples
    --------
    >>> like_spark("boosted", sampling="rus 90:10")
    BoostedTreesClassifier(max_depth=5, n_estimators=20, sampling='rus 90:10')
    """
    if name not in _SETTINGS:
        raise InputError(f"Unknown learner {name!r}. Choose from {', '.join(_SETTINGS)}.")
    kind, defaults = _SETTINGS[name]
    learner: Learner = getattr(learn, kind)(**defaults | settings)
    return learner
