"""Samplers that change the mix of classes, in a learner's `sampling` or an imbalanced-learn pipeline.

A ratio is written negatives first, as "90:10". Where positives already have that share, nothing changes.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, indexable
lazy from imblearn import over_sampling

from claimsift.core.errors import InputError
from claimsift.evaluate.metrics import as_labels
from claimsift.learn.parameters import estimator
from claimsift.learn.table import Array, Table
from claimsift.learn.validation import check_positive_is_rare, read_labels
lazy from claimsift.learn.scaling import fit_scaling, scale

_NUMBER = r"\s*(\d+(?:\.\d+)?)\s*"


def positive_share(ratio: str) -> float:
    """Return the positives' share under a ratio.

    Parameters
    ----------
    ratio : str
        Negatives to positives.

    Examples
    --------
    >>> positive_share("90:10")
    0.1
    """
    match = re.fullmatch(f"{_NUMBER}:{_NUMBER}", str(ratio))
    if not match or not float(match[1]) or not float(match[2]):
        raise InputError(f'{ratio!r} is not a ratio. Write negatives:positives, both above zero, as "90:10".')
    return float(match[2]) / (float(match[1]) + float(match[2]))


def correct_prior(scores: ArrayLike, trained_share: float, true_share: float) -> Array:
    """Turn probabilities learnt at one share of positives into those at another (Elkan 2001).

    Parameters
    ----------
    scores : array-like
        Probabilities of being positive.
    trained_share, true_share : float
        The positives' share in training, and where the scores are used.

    Examples
    --------
    >>> correct_prior([0.5, 0.9], trained_share=0.5, true_share=0.01).round(3).tolist()
    [0.01, 0.083]
    """
    if not (0 < trained_share < 1 and 0 < true_share < 1):
        raise InputError(f"Shares must lie between 0 and 1, not {trained_share} and {true_share}.")
    given = np.asarray(scores, np.float64)
    positive = given * (true_share / trained_share)
    return np.asarray(positive / (positive + (1 - given) * ((1 - true_share) / (1 - trained_share))))


def resize_classes(labels: Array, sizes: tuple[int, int], random: np.random.Generator) -> Array:
    """Return how often to use each row so that negatives and positives reach these sizes.

    A class shrinks without replacement. It grows by keeping every row and drawing the rest with replacement.
    """
    counts = np.ones(len(labels), np.int32)
    for label, size in enumerate(sizes):
        member = labels == label
        present = np.count_nonzero(member)
        if size < present:
            counts *= ~member
            counts[np.flatnonzero(member)[random.choice(present, size, replace=False, shuffle=False)]] = 1
        elif size > present:
            counts[member] += random.multinomial(size - present, np.full(present, 1 / present))
    return counts


def repeat_rows(counts: Array) -> Array:
    """Each row's position, as often as it is counted."""
    return np.repeat(np.arange(len(counts), dtype=np.int32), counts)


def _positives_for(negatives: int, positives: int, ratio: str) -> int:
    share = positive_share(ratio)
    return max(positives, round(negatives * share / (1 - share)))


@estimator
class BaseSampler(BaseEstimator, ABC):  # type: ignore[misc]
    """The interface that imbalanced-learn's pipelines expect of a sampler.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        The seed of the sample. Without one, a sampler in a learner's `sampling` uses the learner's.
    """

    _: KW_ONLY
    random_state: Any = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Do nothing, since a sampler keeps no state. A pipeline requires the method."""
        return self

    def fit_resample(self, X: Any, y: ArrayLike) -> tuple[Any, Any]:
        """Return the sample's rows and labels, in containers like those given.

        The greater of the two labels is the positive one.
        """
        X = indexable(X)[0]
        classes, labels = read_labels(y, X.shape[0] if hasattr(X, "shape") else len(X))
        check_positive_is_rare(classes, labels.mean())
        sample, label_rows = self._resample(X, labels)
        return _renumbered(sample), _renumbered(_safe_indexing(y, label_rows))

    @abstractmethod
    def _resample(self, X: Any, labels: Array) -> tuple[Any, Array]:
        """Return the sample, and for each of its rows the position of a given row with the same label."""

    def _generator(self, random_state: Any) -> np.random.Generator:
        return np.random.default_rng(self.random_state if random_state is None else random_state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.requires_fit, tags.target_tags.required = "sampler", False, True
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class Sampler(BaseSampler):
    """A sampler that only chooses how often each row is used, so a learner need not copy the table."""

    @abstractmethod
    def sizes(self, negatives: int, positives: int) -> tuple[int, int]:
        """How many negatives and positives the sample holds."""

    def weights(self, y: ArrayLike, random_state: Any = None) -> Array:
        """Return how often each row is in the sample, for use as `sample_weight`. `y` holds 0 and 1."""
        labels = as_labels(y)
        positives = int(np.count_nonzero(labels))
        sizes = self.sizes(len(labels) - positives, positives)
        return resize_classes(labels, sizes, self._generator(random_state))

    def indices(self, y: ArrayLike, random_state: Any = None) -> Array:
        """Return the sample's rows in ascending order, repeats included. `y` holds 0 and 1."""
        return repeat_rows(self.weights(y, random_state))

    def _resample(self, X: Any, labels: Array) -> tuple[Any, Array]:
        rows = self.indices(labels)
        return _safe_indexing(X, rows), rows


@estimator
class RUS(Sampler):
    """Random undersampling: drop negatives until the ratio holds.

    Parameters
    ----------
    ratio : str, default="50:50"
        Negatives to positives in the sample.

    Examples
    --------
    >>> X, y = np.arange(100).reshape(-1, 1), np.arange(100) >= 90
    >>> X_sample, y_sample = RUS("75:25").fit_resample(X, y)
    >>> np.bincount(y_sample).tolist()
    [30, 10]
    """

    ratio: str = "50:50"

    def sizes(self, negatives: int, positives: int) -> tuple[int, int]:
        share = positive_share(self.ratio)
        return min(negatives, max(1, round(positives * (1 - share) / share))), positives


@estimator
class ROS(Sampler):
    """Random oversampling: repeat positives until the ratio holds.

    Parameters
    ----------
    ratio : str, default="50:50"
        Negatives to positives in the sample.

    Examples
    --------
    >>> X, y = np.arange(100).reshape(-1, 1), np.arange(100) >= 90
    >>> X_sample, y_sample = ROS("75:25").fit_resample(X, y)
    >>> np.bincount(y_sample).tolist()
    [90, 30]
    """

    ratio: str = "50:50"

    def sizes(self, negatives: int, positives: int) -> tuple[int, int]:
        return negatives, _positives_for(negatives, positives, self.ratio)


@estimator
class ROSRUS(Sampler):
    """Drop a share of the negatives, then oversample to the ratio (Johnson and Khoshgoftaar 2019).

    Parameters
    ----------
    ratio : str, default="50:50"
        Negatives to positives in the sample.
    drop : float, default=0.75
        The share of negatives to drop.

    Examples
    --------
    >>> X, y = np.arange(100).reshape(-1, 1), np.arange(100) >= 90
    >>> X_sample, y_sample = ROSRUS("50:50", drop=0.5).fit_resample(X, y)
    >>> np.bincount(y_sample).tolist()
    [45, 45]
    """

    ratio: str = "50:50"
    drop: float = 0.75

    def sizes(self, negatives: int, positives: int) -> tuple[int, int]:
        if not 0 <= self.drop < 1:
            raise InputError(f"drop is {self.drop}. Give the share of negatives to drop, from 0 to below 1.")
        kept = max(1, round(negatives * (1 - self.drop)))
        return kept, _positives_for(kept, positives, self.ratio)


@estimator
class ThinPositives(Sampler):
    """Keep only some of the positives, to study rarity (Bauder and Khoshgoftaar).

    Parameters
    ----------
    count : int, default=100
        The number of positives to keep.

    Examples
    --------
    >>> X, y = np.arange(100).reshape(-1, 1), np.arange(100) >= 90
    >>> X_sample, y_sample = ThinPositives(3).fit_resample(X, y)
    >>> np.bincount(y_sample).tolist()
    [90, 3]
    """

    count: int = 100

    def sizes(self, negatives: int, positives: int) -> tuple[int, int]:
        if not 1 <= self.count <= positives:
            raise InputError(f"Cannot keep {self.count} of {positives} positives. Ask for 1 to {positives}.")
        return negatives, self.count


@estimator
class SMOTE(BaseSampler):
    """Add new positives between neighbouring ones (Chawla et al. 2002), made by imbalanced-learn.

    Unlike the other samplers it adds rows, so it copies the table. Distances are in standard deviations.

    Parameters
    ----------
    ratio : str, default="50:50"
        Negatives to positives in the sample.
    neighbours : int, default=5
        How many of a positive's nearest positives a new row may lie towards.

    Examples
    --------
    >>> X, y = np.arange(100).reshape(-1, 1), np.arange(100) >= 90
    >>> X_sample, y_sample = SMOTE("75:25").fit_resample(X, y)
    >>> np.bincount(y_sample).tolist()
    [90, 30]
    """

    ratio: str = "50:50"
    neighbours: int = 5

    def extend(self, table: Table, y: ArrayLike, random_state: Any = None) -> Table:
        """Return the table's rows, followed by the new positives. `y` holds 0 and 1."""
        labels, columns = as_labels(y), table.numbers.shape[1]
        positives = int(np.count_nonzero(labels))
        wanted = _positives_for(len(labels) - positives, positives, self.ratio)
        if wanted == positives:
            return table
        if positives <= self.neighbours or not columns:
            raise InputError(
                f"SMOTE needs a numeric column and over {self.neighbours} positives; there are {columns} and "
                f"{positives}. Use ROS, or fewer neighbours."
            )
        numbers, codes = self._new_rows(table, labels, wanted, random_state)
        stack = sparse.vstack if table.is_sparse else np.vstack
        numbers = stack([table.numbers[table.rows], numbers], dtype=np.float32)
        return Table.of_arrays(table.schema, numbers, np.vstack([table.codes[table.rows], codes]))

    def _new_rows(self, table: Table, labels: Array, wanted: int, random_state: Any) -> tuple[Any, Array]:
        """Return the numbers and codes of the rows that bring the positives up to `wanted`."""
        # These take a second to load, which the other samplers are spared.

        origin, factor, _ = scaling = fit_scaling(table, np.ones(len(table)))
        if table.is_sparse:
            # Distances do not depend on the origin, and centring would fill in the zeros.
            origin[:], factor[factor == 0] = 0, 1
        # imbalanced-learn reads only the positives, but insists on seeing both classes.
        rows = np.append(np.flatnonzero(labels), labels.argmin())
        shown = table.take(rows).dense()
        given = np.hstack([scale(shown.numbers[shown.rows], scaling), shown.codes[shown.rows]])
        seed = int(self._generator(random_state).integers(2**31))
        options = {"sampling_strategy": {1: wanted}, "k_neighbors": self.neighbours, "random_state": seed}
        columns = len(factor)
        categories = list(range(columns, given.shape[1]))
        smote = over_sampling.SMOTENC(categories, **options) if categories else over_sampling.SMOTE(**options)
        if table.is_sparse:
            new = smote.fit_resample(sparse.csr_matrix(given), labels[rows])[0][len(rows) :]
            return new.multiply(1 / factor).tocsr(), np.empty((new.shape[0], 0), np.int32)
        new = smote.fit_resample(given, labels[rows])[0][len(rows) :]
        return new[:, :columns] / np.where(factor, factor, 1) + origin, new[:, columns:].astype(np.int32)

    def _resample(self, X: Any, labels: Array) -> tuple[Any, Array]:
        table = self.extend(Table.of(X), labels)
        label_rows = np.append(np.arange(len(labels)), np.full(len(table) - len(labels), labels.argmax()))
        return table if isinstance(X, Table) else _decode(table, X), label_rows


def _decode(extended: Table, X: Any) -> Any:
    """Turn a table that begins with the rows of `X` back into a container like `X`."""
    is_frame = hasattr(X, "columns")
    if not is_frame and not extended.schema.level_counts:
        return type(X)(extended.numbers) if extended.is_sparse else extended.numbers
    X = X if is_frame else np.asarray(X)
    numbers, codes, columns = iter(extended.numbers.T), iter(extended.codes.T), []
    for position, levels in enumerate(extended.schema.levels):
        if levels is None:
            columns.append(next(numbers))
        else:
            # Copying each level from the first row that has it keeps the column's own type.
            _, first_rows, level = np.unique(next(codes), return_index=True, return_inverse=True)
            column = _safe_indexing(X, position, axis=1)
            columns.append(_renumbered(_safe_indexing(column, first_rows[level])))
    return type(X)(dict(zip(X.columns, columns, strict=True))) if is_frame else np.column_stack(columns)


def _renumbered(rows: Any) -> Any:
    """Give pandas rows a fresh index, because repeated labels in one break later joins."""
    return rows.reset_index(drop=True) if hasattr(rows, "reset_index") else rows


Sampling = Sampler | SMOTE | str | None
_NAMES = {"rus": RUS, "ros": ROS, "ros-rus": ROSRUS, "smote": SMOTE}


def as_sampler(sampling: Sampling) -> Sampler | SMOTE | None:
    """Return the sampler that a name describes.

    Parameters
    ----------
    sampling : sampler, str or None
        A name such as "rus 90:10", "ros 50:50", "smote 70:30", "ros-rus 50:50 drop 0.75" or "none".
        A sampler or None is returned as it is.

    Examples
    --------
    >>> as_sampler("rus 90:10")
    RUS(ratio='90:10')
    """
    if sampling is None or isinstance(sampling, Sampler | SMOTE):
        return sampling
    match str(sampling).lower().split():
        case ["none"]:
            return None
        case [name, *ratio] if name in _NAMES and len(ratio) <= 1:
            return _NAMES[name](*ratio)
        case ["ros-rus", given, "drop", drop] if re.fullmatch(_NUMBER, drop):
            return ROSRUS(given, float(drop))
    raise InputError(
        f'Unknown sampling {sampling!r}. Write "rus 90:10", "ros 50:50", "smote 70:30" or '
        '"ros-rus 50:50 drop 0.75".'
    )
