"""Save and restore a fitted learner as plain arrays and JSON. Loading runs no code from the file."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from claimsift import learn
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.learn.base import Learner
from claimsift.learn.table import Array, Schema
from claimsift.learn.trees import nodes

FORMAT = 1
_INDEX = "index"


def to_arrays(learner: Learner) -> dict[str, Array]:
    """Return a fitted learner as named arrays, none of which holds Python objects.

    Parameters
    ----------
    learner : Learner
        A fitted learner.

    Examples
    --------
    >>> from claimsift.learn import TreeClassifier
    >>> learner = TreeClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> "index" in to_arrays(learner)
    True
    """
    check_is_fitted(learner)
    arrays: dict[str, Array] = {}
    index = json.dumps({"format": FORMAT, "learner": _pack(learner, arrays)})
    return arrays | {_INDEX: np.frombuffer(index.encode(), np.uint8)}


def from_arrays(arrays: Mapping[str, Array]) -> Learner:
    """Restore a learner from its arrays.

    Parameters
    ----------
    arrays : mapping of str to array
        What `to_arrays` returned.

    Examples
    --------
    >>> from claimsift.learn import TreeClassifier
    >>> learner = TreeClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> from_arrays(to_arrays(learner)).predict([[3]]).tolist()
    [1]
    """
    index = json.loads(arrays[_INDEX].tobytes())
    if index["format"] != FORMAT:
        raise InputError(f"The learner was saved in format {index['format']}, not {FORMAT}. Fit it again.")
    learner: Learner = _unpack(index["learner"], arrays)
    if not _is_consistent(learner):
        raise InputError("The saved learner's arrays do not fit its columns. Fit it again.")
    return learner


def save(learner: Learner, path: str | Path) -> None:
    """Write a fitted learner to one file, in NumPy's .npz format.

    Parameters
    ----------
    learner : Learner
        A fitted learner.
    path : str or Path
        The file to write.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from claimsift.learn import TreeClassifier
    >>> learner = TreeClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> with TemporaryDirectory() as folder:
    ...     save(learner, f"{folder}/tree.npz")
    """
    arrays = to_arrays(learner)
    with local_path(path, "A saved learner").open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load(path: str | Path) -> Learner:
    """Read a saved learner.

    Parameters
    ----------
    path : str or Path
        A file that `save` wrote.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from claimsift.learn import TreeClassifier
    >>> learner = TreeClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> with TemporaryDirectory() as folder:
    ...     save(learner, f"{folder}/tree.npz")
    ...     load(f"{folder}/tree.npz")
    TreeClassifier()
    """
    path = local_path(path, "A saved learner")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return from_arrays(arrays)
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a saved learner ({error}). Save it again.") from error


def _is_consistent(learner: Any) -> bool:
    """Return whether the arrays fit the learner's columns. The kernels check no bounds themselves."""
    if not isinstance(learner, Learner):
        return False
    fitted, schema = vars(learner), learner.schema_
    if "scaling_" in fitted and fitted["scaling_"].shape != (3, schema.levels.count(None)):
        return False
    inputs = len(schema.input_names())
    if "coef_" in fitted and (fitted["coef_"].size, fitted["intercept_"].size) != (inputs, 1):
        return False
    return "nodes_" not in fitted or nodes.are_sound(fitted["nodes_"], len(schema.levels))


def _pack(value: Any, arrays: dict[str, Array]) -> Any:
    """A value as JSON, in which every object has one key that names its kind. Arrays move to `arrays`."""
    if isinstance(value, BaseEstimator):
        name = type(value).__name__
        if getattr(learn, name, None) is not type(value):
            raise InputError(f"{name} is not one of claimsift's learners or samplers, so it cannot be saved.")
        settings = value.get_params(deep=False)
        fitted = {key: item for key, item in vars(value).items() if key.endswith("_")}
        return {"estimator": [name, _pack(settings, arrays), _pack(fitted, arrays)]}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": _pack(value.tolist(), arrays)}
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": [[_pack(key, arrays), _pack(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list):
        return [_pack(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"schema" if isinstance(value, Schema) else "tuple": _pack(list(value), arrays)}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # A generator that the fit has used says nothing of the fit.
    return value.item() if isinstance(value, np.generic) else value


def _unpack(value: Any, arrays: Mapping[str, Array]) -> Any:
    match value:
        case {"estimator": [name, settings, fitted]}:
            kind = getattr(learn, name, None)
            if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
                raise InputError(f"This version has no learner named {name}. Fit the model again.")
            estimator = kind(**_unpack(settings, arrays))
            vars(estimator).update(_unpack(fitted, arrays))
            return estimator
        case {"array": name}:
            return arrays[name]
        case {"objects": items}:
            return np.array(items, dtype=object)
        case {"dict": pairs}:
            return dict(_unpack(pairs, arrays))
        case {"schema": items}:
            return Schema(*items)
        case {"tuple": items}:
            return tuple(_unpack(items, arrays))
        case list():
            return [_unpack(item, arrays) for item in value]
    return value
