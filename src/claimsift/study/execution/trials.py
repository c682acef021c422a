"""Take each cell through its steps on each sample: select columns, search, set a threshold, and test.

Every step before the last sees training rows only.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from claimsift.study.data.samples import Sample
from claimsift.study.data.tables import StudyTable
from claimsift.study.execution.fit import Fit, Outcome
from claimsift.study.execution.scheduler import Scheduler
from claimsift.study.spec import learners
from claimsift.study.spec.cells import Cell

#: Scores each count of components, for all cells alike.
_COMPONENT_LEARNER = "logistic", {"class_weight": "balanced"}

type Done = list[tuple[Fit, Outcome]]


@dataclass
class Trial:
    """A cell on one sample, with what has been settled so far."""

    cell: Cell
    table: StudyTable
    sample: Sample
    settings: dict[str, Any]
    threshold: str | float | None = None
    #: The AUC of the chosen settings on the validation rows.
    validation_auc: float | None = None
    steps: dict[str, Done] = field(default_factory=dict)

    def validations(self, **changes: Any) -> list[Sample]:
        """Fresh shares of its training rows."""
        inner = replace(self.sample, validation_share=self.cell.validation_share, **changes)
        return [replace(inner, validation=number) for number in range(self.cell.validations)]


def trials_of(cell: Cell, table: StudyTable, split: str, seed: int) -> Iterator[Trial]:
    """One for each repeat and fold."""
    positives, folds = 0 if cell.positives == "all" else cell.positives, 0 if cell.hold_out else cell.folds
    for repeat in range(cell.repeats):
        for fold in range(folds or 1):
            sample = Sample(table.digest, split, positives, folds, cell.hold_out or 0, seed, repeat, fold)
            yield Trial(cell, table, sample, cell.settings, cell.threshold)


def run_trials(trials: Sequence[Trial], scheduler: Scheduler, purpose: str) -> None:
    """Fill each trial's `steps`. A step's fits are scheduled together, across all trials."""

    def step(name: str, stage: str, fits_of: Callable[[Trial], list[Fit]]) -> list[Trial]:
        wanted = [(trial, fit) for trial in trials for fit in fits_of(trial)]
        outcomes = scheduler.outcomes([fit for _, fit in wanted], stage)
        for (trial, fit), outcome in zip(wanted, outcomes, strict=True):
            trial.steps.setdefault(name, []).append((fit, outcome))
        return [trial for trial in trials if name in trial.steps]

    for trial in step("components", "Selecting columns", _component_fits):
        trial.sample = replace(trial.sample, components=_best(trial, "components")[0].sample.components)
    for trial in step("search", "Searching settings", _search_fits):
        fit, curve = _best(trial, "search")
        trial.validation_auc = float(curve.max())
        trial.settings = fit.settings | ({"epochs": int(curve.argmax()) + 1} if fit.is_watched else {})
    for trial in step("threshold", "Setting thresholds", _threshold_fits):
        trial.threshold = float(np.mean([outcome["threshold"] for _, outcome in trial.steps["threshold"]]))
    step("test", purpose, _test_fits)


def rows_of(trial: Trial, step: str) -> Iterator[dict[str, Any]]:
    """A step's fits, as rows of the results."""
    cell = trial.cell
    for fit, outcome in trial.steps.get(step, ()):
        yield outcome | {
            "cell": cell.name,
            "table": trial.table.name,
            "positives": fit.sample.positives or trial.table.positives,
            "learner": fit.learner,
            "is_reference": cell.is_reference,
            "design": cell.design,
            "split": fit.sample.split,
            "step": step,
            "repeat": fit.sample.repeat,
            "fold": fit.sample.fold,
            "run": fit.sample.validation if fit.sample.validation_share else fit.run,
            "seed": fit.seed,
            "components": fit.sample.components or None,
            "settings": json.dumps(fit.settings, sort_keys=True),
            "validation_auc": trial.validation_auc if step == "test" else None,
        }


def _component_fits(trial: Trial) -> list[Fit]:
    counts = sorted({count for count in trial.cell.components if count <= len(trial.table.numbers)})
    inner = (sample for count in counts for sample in trial.validations(components=count, is_projected=True))
    return [Fit(sample, *_COMPONENT_LEARNER) for sample in inner]


def _search_fits(trial: Trial) -> list[Fit]:
    cell = trial.cell
    if not cell.draws:
        return []
    return [
        Fit(sample, cell.learner, cell.settings | drawn, is_watched=cell.learner == "network")
        for drawn in learners.draw(cell.learner, cell.settings, cell.space, cell.draws, trial.sample.seed)
        for sample in trial.validations()
    ]


def _threshold_fits(trial: Trial) -> list[Fit]:
    is_wanted = trial.threshold and trial.cell.threshold_on == "validation"
    return [_fit(trial, sample) for sample in trial.validations()] if is_wanted else []


def _test_fits(trial: Trial) -> list[Fit]:
    return [_fit(trial, trial.sample, run) for run in range(trial.cell.runs)]


def _fit(trial: Trial, sample: Sample, run: int = 0) -> Fit:
    return Fit(sample, trial.cell.learner, trial.settings, run, trial.threshold, trial.cell.threshold_step)


def _best(trial: Trial, step: str) -> tuple[Fit, np.ndarray]:
    """The candidate whose mean curve of validation AUC rises highest. Only a network's has several points."""
    done, size = trial.steps[step], trial.cell.validations
    candidates = []
    for start in range(0, len(done), size):
        curves = [outcome.get("curve") or [outcome["auc"]] for _, outcome in done[start : start + size]]
        shortest = min(map(len, curves))
        candidates.append((done[start][0], np.mean([curve[:shortest] for curve in curves], axis=0)))
    return max(candidates, key=lambda candidate: candidate[1].max())
