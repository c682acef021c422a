"""Checks of the parameters, labels and weights that learners and samplers are given."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils._param_validation import InvalidParameterError
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from claimsift.core.errors import InputError
from claimsift.learn.table import Array


def check_parameters(estimator: BaseEstimator) -> None:
    """Raise InputError if a parameter is outside the range that its type declares."""
    try:
        estimator._validate_params()
    except InvalidParameterError as error:
        raise InputError(str(error)) from None


def check_positive_is_rare(classes: Array, positive_share: float) -> None:
    """Raise InputError if the labels are words whose order makes the common class the positive one."""
    if positive_share > 0.5 and classes.dtype.kind in "OU":
        raise InputError(
            f"The later label, {str(classes[1])!r}, is the positive one, but it is not the rare "
            "one, so sampling would do nothing. Label the rare class 1 and the other 0."
        )


def read_labels(y: ArrayLike, rows: int) -> tuple[Array, Array]:
    """Return the two classes in order, and labels that are 1 on each row of the second."""
    given = column_or_1d(y, warn=True)
    if len(given) != rows:
        raise InputError(f"There are {rows} rows but {len(given)} labels. Give one label a row.")
    assert_all_finite(given, input_name="y")
    # Comparing with the extremes finds two classes without sorting millions of labels.
    ends = given[[given.argmin(), given.argmax()]] if given.dtype.kind in "biu" and rows else np.unique(given)
    if len(ends) and ends[0] == ends[-1]:
        raise InputError("The labels hold only one class. Give both positive and negative rows.")
    if len(ends) != 2 or not ((given == ends[0]) | (given == ends[1])).all():
        kind = type_of_target(given, input_name="y", raise_unknown=True)
        raise InputError(f"Only binary classification is supported. The labels are {kind}; give two classes.")
    type_of_target(ends, input_name="y", raise_unknown=True)
    return ends, (given == ends[1]).view(np.uint8)


def read_weights(sample_weight: ArrayLike | None, labels: Array) -> Array:
    """Return the checked weights as float64, or ones if there are none."""
    if sample_weight is None:
        return np.ones(len(labels))
    weights = np.ascontiguousarray(np.asarray(sample_weight), np.float64)
    if weights.shape != labels.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must hold {len(labels)} finite numbers, none negative.")
    if not (weights[labels == 0].any() and weights[labels == 1].any()):
        raise InputError("sample_weight is zero for every row of one class. Give both classes some weight.")
    return weights
