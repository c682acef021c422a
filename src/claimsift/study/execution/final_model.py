"""Choose a cell, and train its model for `score`."""

from pathlib import Path

import numpy as np
import polars as pl

from claimsift import learn
from claimsift.leads.model import storage
from claimsift.leads.model.cell import CellCard, CellModel
from claimsift.study.data import tables
from claimsift.study.data.inputs import Inputs
from claimsift.study.data.samples import BY_HASH
from claimsift.study.data.tables import TABLES
from claimsift.study.execution.plan import Plan, splits_of
from claimsift.study.execution.scheduler import Scheduler
from claimsift.study.execution.trials import run_trials, trials_of
from claimsift.study.spec.cells import Cell, Study

_FOLDS, _REPEATS = 5, 2
_ROWS_FOR_MEDIANS = 100_000


def best_cell(plan: Plan, fits: pl.DataFrame) -> tuple[str, str]:
    """The winner on the first table with the most positives, and how it was chosen."""
    table = plan[0][1]
    rivals = fits.filter(table=table.name, split=splits_of(table)[-1], is_reference=False)
    rivals = rivals.filter(pl.col("positives") == pl.max("positives"))
    if rivals["validation_auc"].has_nulls():
        merit, how = pl.coalesce("yearly_auc", "auc"), "the best AUC on test rows, which flatters it a little"
    else:
        merit, how = pl.col("validation_auc"), "the best validation AUC within the training rows"
    means = rivals.group_by("cell", maintain_order=True).agg(merit=merit.mean())
    return means["cell"][int(means["merit"].to_numpy().argmax())], how


def save_model(
    study: Study,
    cell: Cell,
    table: tables.StudyTable,
    inputs: Inputs,
    seed: int,
    scheduler: Scheduler,
    to: Path,
) -> None:
    """Cross-fit the cell. Each member selects its columns and searches its settings on its own rows."""
    protocol = {"folds": _FOLDS, "hold_out": None, "repeats": 1 if study.is_quick else _REPEATS, "runs": 1}
    # On the true share of positives, its scores can share a list with the default ranker's.
    settings = cell.settings | {"correct_prior": True}
    crossed = cell.model_copy(update=protocol | {"threshold": None, "settings": settings})
    trials = list(trials_of(crossed, table, BY_HASH, seed))
    run_trials(trials, scheduler, "Training the saved model")

    learners = [learn.load(trial.steps["test"][0][0].learner_path(scheduler.folder)) for trial in trials]
    card = CellCard(
        study=study.title,
        cell=cell.name,
        table=table.name,
        positives=table.positive_providers,
        seed=seed,
        typical=_typical(table, scheduler.folder),
        roles=inputs.roles,
    )
    members = [learners[start : start + _FOLDS] for start in range(0, len(learners), _FOLDS)]
    ranker = storage.load_ranker(inputs.ranker) if inputs.ranker else None
    storage.save(CellModel(card, members, inputs.norms, ranker, rules=ranker.rules if ranker else ""), to)


def _typical(facts: tables.StudyTable, folder: Path) -> dict[str, float | str | None]:
    table = tables.load(folder / TABLES, facts.digest).table
    step = len(table) // _ROWS_FOR_MEDIANS + 1
    typical: dict[str, float | str | None] = {}
    for name, column in zip(facts.numbers, table.numbers[::step].T, strict=True):
        known = column[~np.isnan(column)]
        typical[name] = float(np.median(known)) if len(known) else None
    categories = zip(facts.categories, table.codes.T, filter(None, table.schema.levels), strict=True)
    return typical | {name: levels[np.bincount(codes).argmax()] for name, codes, levels in categories}
