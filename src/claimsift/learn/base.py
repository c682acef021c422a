"""What every learner shares: reading a table, sampling, class weights and the scikit-learn interface."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from claimsift.core.errors import InputError
from claimsift.learn.parameters import Seed, estimator
from claimsift.learn.sampling import SMOTE, Sampler, Sampling, as_sampler, correct_prior
from claimsift.learn.table import Array, Schema, Table
from claimsift.learn.validation import check_parameters, check_positive_is_rare, read_labels, read_weights


@dataclass(frozen=True)
class Training:
    """The rows to learn from. A row counts `counts * weights` times."""

    table: Table
    labels: Array  # uint8
    weights: Array  # float64: sample weight times class weight
    counts: Array  # int32: how often sampling chose the row
    random: np.random.Generator

    def take(self, rows: Array) -> Training:
        """Keep the rows at these positions, or under this mask."""
        return Training(
            self.table.take(rows), self.labels[rows], self.weights[rows], self.counts[rows], self.random
        )

    def resample(self, sampler: Sampler | SMOTE) -> Training:
        """Draw the sample. A sampler without a seed of its own draws from the fit's generator."""
        random = self.random if sampler.random_state is None else None
        # A row without weight must not take a place in the sample.
        given = self if self.weights.all() else self.take(self.weights > 0)
        if isinstance(sampler, Sampler):
            return replace(given, counts=sampler.weights(given.labels, random))
        table = sampler.extend(given.table, given.labels, random)
        added = (0, len(table) - len(given.table))
        labels = np.pad(given.labels, added, constant_values=1)
        weights = np.pad(given.weights, added, constant_values=given.weights[given.labels == 1].mean())
        return Training(table, labels, weights, np.ones(len(table), np.int32), self.random)

    def positive_share(self) -> float:
        """The positives' share of all that counts."""
        return weighted_share(self.labels, self.counts * self.weights)

    def levels_present(self) -> Array:
        """For each level of each category in turn, whether a row that counts has it."""
        codes = self.table.codes.take(self.table.rows[(self.counts > 0) & (self.weights > 0)], axis=0)
        counts = self.table.schema.level_counts
        found = [np.bincount(code + 1, minlength=n + 1)[1:] for code, n in zip(codes.T, counts, strict=True)]
        return np.concatenate([[], *found]) > 0

    def chosen(self) -> tuple[Table, Array, Array]:
        """The table, labels and weights of the rows that count, with repeats folded into the weights."""
        weights = self.counts * self.weights
        if weights.all():
            return self.table, self.labels, weights
        rows = np.flatnonzero(weights)
        return self.table.take(rows), self.labels[rows], weights[rows]

    def leaf_weight(self) -> float:
        """The default least weight of a tree's leaf, which is that in which one positive row is expected.

        In a smaller leaf a single positive looks like a pattern, and at 0.03% the tree learns only noise.
        """
        weights = self.counts * self.weights
        return float(weights.sum() / np.count_nonzero(weights[self.labels.view(bool)]))

    def seed(self) -> int:
        """A seed for another library."""
        return int(self.random.integers(2**31 - 1))


def weighted_share(labels: Array, weights: Array) -> float:
    """The positives' share of the weight."""
    return float(weights[labels.view(bool)].sum() / weights.sum())


@estimator
class Learner(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """The base of every binary classifier here. The greater of the two labels is the positive one.

    Parameters
    ----------
    sampling : sampler, str or None, default=None
        A sampler, or its name such as "ros 50:50". It applies in `fit` only.
    class_weight : dict, {"balanced", "ratio", "share"} or None, default=None
        A weight for each label. Under "balanced" each class weighs half of the rows, under "ratio" a positive
        weighs negatives / positives, and under "share" each class weighs the other's share.
    correct_prior : bool, default=False
        Whether `predict_proba` undoes the effect of sampling and class weights, by moving scores from
        `trained_prior_`, the share of positives in training, to the true share `prior_`.
    random_state : int, RandomState or None, default=None
        The seed of the sample and the fit.

    Examples
    --------
    >>> from claimsift.learn import LogisticClassifier
    >>> learner = LogisticClassifier(sampling="ros 50:50").fit([[0], [1], [2], [3]], [0, 0, 0, 1])
    >>> learner.prior_, learner.trained_prior_
    (0.25, 0.5)
    """

    _: KW_ONLY
    sampling: Sampling = None
    class_weight: dict[Any, float] | Literal["balanced", "ratio", "share"] | None = None
    correct_prior: bool = False
    random_state: Seed = None

    def _fit(self, training: Training) -> None:
        """Learn from the sample. A learner that needs the rows before sampling overrides `fit` instead.

        So that it can be saved, all that is fitted is arrays, text, numbers, and lists or dicts of them.
        """
        raise NotImplementedError

    @abstractmethod
    def _score(self, table: Table) -> Array:
        """Return the probability of being positive for each row of a dense table."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from a NumPy, SciPy, pandas or Polars table, or a `Table`."""
        self._fit(self._sample(self._read(X, y, sample_weight)))
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each of `classes_`."""
        check_is_fitted(self)
        try:
            table = Table.of(X, like=self.schema_)
        except InputError as error:  # scikit-learn's checks want the estimator named.
            raise InputError(str(error).replace("but it is", f"but {type(self).__name__} is")) from None
        scores = np.empty(len(table))
        if len(table):
            for rows, batch in table.dense_batches():
                scores[rows] = self._score(batch)
        if self.correct_prior:
            scores = correct_prior(scores, self.trained_prior_, self.prior_)
        return np.column_stack([1 - scores, scores])

    def predict(self, X: Any) -> Array:
        """Return the likelier class. For a rare class, choose a threshold on `predict_proba` instead."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.levels)

    @property
    def feature_names_in_(self) -> Array:
        if self.schema_.names is None:
            raise AttributeError("The learner was fitted on a table without column names.")
        return np.array(self.schema_.names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Training:
        """Check the parameters and the input, and return every row once."""
        check_parameters(self)
        table = Table.of(X)
        self.schema_: Schema = table.schema
        self.classes_, labels = read_labels(y, len(table))
        weights = read_weights(sample_weight, labels)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        return Training(table, labels, weights, np.ones(len(table), np.int32), random)

    def _sample(self, training: Training, default: Sampler | None = None) -> Training:
        """Apply the sampler and then the class weights."""
        self.prior_ = training.positive_share()
        if sampler := as_sampler(self.sampling) or default:
            check_positive_is_rare(self.classes_, self.prior_)
            training = training.resample(sampler)
        if self.class_weight is not None:
            by_row = self._class_weights(training.positive_share())[training.labels]
            training = replace(training, weights=training.weights * by_row)
        self.trained_prior_ = training.positive_share()
        return training

    def _class_weights(self, share: float) -> Array:
        if isinstance(self.class_weight, dict):
            labels = self.classes_.tolist()
            weights = np.array([self.class_weight.get(label, 1.0) for label in labels], np.float64)
            if set(self.class_weight) - set(labels) or not (np.isfinite(weights) & (weights > 0)).all():
                raise InputError(f"class_weight is {self.class_weight}. Give {labels} weights above zero.")
            return weights
        scale = {"balanced": 0.5 / (share * (1 - share)), "ratio": 1 / share, "share": 1.0}
        return np.multiply([share, 1 - share], scale[str(self.class_weight)])
