"""One fit: all that decides its outcome, and the pure function that reaches it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from claimsift import learn
from claimsift.evaluate.metrics import Ranked, auc
from claimsift.learn import thresholds
from claimsift.learn.table import Array
from claimsift.study.data.samples import BY_HASH, Sample, Side, sides
from claimsift.study.data.tables import TABLES, digest_of
from claimsift.study.execution import outcomes
from claimsift.study.spec import learners

#: The folder of a study that keeps its finished fits through an interruption.
FITS = "fits"
type Outcome = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    """A learner on a sample."""

    sample: Sample
    learner: str
    settings: dict[str, Any]
    run: int = 0
    #: A number, or the rule that finds one: on the validation rows, or else on the training rows.
    threshold: str | float | None = None
    threshold_step: float | None = None
    #: Whether to record a network's AUC after each epoch.
    is_watched: bool = False

    @cached_property
    def key(self) -> str:
        """A digest of the data, the settings and the libraries, so that no change meets an old outcome."""
        own = (self.learner, self.settings, self.run, self.threshold, self.threshold_step, self.is_watched)
        return digest_of(vars(self.sample), own)

    @property
    def seed(self) -> int:
        """The learner's seed."""
        sample = self.sample
        place = (sample.repeat, sample.fold, bool(sample.validation_share), sample.validation, self.run)
        return int(np.random.SeedSequence([sample.seed, *place]).generate_state(1)[0] >> 1)

    @property
    def is_kept(self) -> bool:
        """Whether the fitted learner itself is wanted, as a member of a saved model."""
        return self.sample.split == BY_HASH and not self.sample.validation_share

    def learner_path(self, folder: Path) -> Path:
        """Where a kept learner lies."""
        return folder / FITS / f"{self.key}.npz"


class Finished(NamedTuple):
    """What a fit gives back to the process that keeps the study's folder."""

    key: str
    outcome: Outcome
    learner: learn.Learner | None = None  # if it is to be kept


def perform(folder: Path, fit: Fit) -> Finished:
    """Train and measure. `seconds` covers both, and `fit_seconds` the training."""
    train, test = sides(folder / TABLES, fit.sample)
    start = perf_counter()
    if fit.learner in learners.REFERENCES:
        scores, outcome = _reference(fit.learner, train, test)
        outcome |= outcomes.of_ranking(Ranked(test.labels, scores), test.labels, scores, test.periods)
        return Finished(fit.key, outcome | {"seconds": perf_counter() - start})
    learner = learners.make(fit.learner, fit.settings, fit.seed)
    watched: dict[str, Any] = {"validation": (test.table, test.labels)} if fit.is_watched else {}
    learner.fit(train.table, train.labels, **watched)
    outcome = {"fit_seconds": perf_counter() - start, "trained_share": learner.trained_prior_}
    if fit.is_watched:
        outcome |= {"curve": learner.history_["validation_auc"], "train_curve": learner.history_["auc"]}
    if not fit.sample.validation_share:
        outcome |= outcomes.strongest_features(learner)
    if not fit.is_kept:
        outcome |= _measure(fit, learner, train, test)
    return Finished(fit.key, outcome | {"seconds": perf_counter() - start}, learner if fit.is_kept else None)


def _measure(fit: Fit, learner: learn.Learner, train: Side, test: Side) -> Outcome:
    scores = learner.predict_proba(test.table)[:, 1]
    ranked, threshold = Ranked(test.labels, scores), fit.threshold
    outcome: Outcome = outcomes.of_ranking(ranked, test.labels, scores, test.periods)
    if threshold is None:
        return outcome
    if isinstance(threshold, str) and fit.sample.validation_share:
        threshold = _threshold(fit, test.labels, scores)
        if span := thresholds.interval(test.labels, scores):
            outcome["threshold_low"], outcome["threshold_high"] = span
    elif isinstance(threshold, str):
        own = learner.predict_proba(train.table)[:, 1]
        threshold, known = _threshold(fit, train.labels, own), Ranked(train.labels, own)
        on_training = outcomes.at_threshold(known, threshold) | {"auc": known.auc()}
        outcome |= {f"train_{name}": value for name, value in on_training.items()}
    return outcome | outcomes.at_threshold(ranked, threshold) | {"threshold": threshold}


def _threshold(fit: Fit, labels: Array, scores: Array) -> float:
    if fit.threshold == "g_mean":
        return thresholds.g_mean(labels, scores, fit.threshold_step)
    return (thresholds.f1 if fit.threshold == "f1" else thresholds.tpr_tnr)(labels, scores)


def _reference(name: str, train: Side, test: Side) -> tuple[Array, Outcome]:
    if name != learners.BEST_COLUMN:
        return test.references[name][test.rows], {}

    def column(side: Side, place: int) -> Array:
        return np.asarray(np.nan_to_num(side.table.numbers[side.table.rows, place]))

    # The column is chosen on the training rows, and every positive and a spread of negatives suffice.
    rows = np.union1d(
        np.flatnonzero(train.labels), np.arange(0, len(train.rows), len(train.rows) // 50_000 + 1)
    )
    few = train._replace(table=train.table.take(rows), labels=train.labels[rows])
    leans = np.array(
        [auc(few.labels, column(few, place)) - 0.5 for place in range(few.table.numbers.shape[1])]
    )
    best = int(np.abs(leans).argmax())
    sign = 1.0 if leans[best] >= 0 else -1.0
    return sign * column(test, best), {
        "features": [train.table.schema.input_names()[best]],
        "weights": [sign],
    }
