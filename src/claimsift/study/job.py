"""Run a study from files to report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Unpack

import polars as pl

from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.core.openmp import require_openmp
from claimsift.core.settings import Options, Settings
from claimsift.core.spark import Cluster, on_spark
from claimsift.findings.user_rules import read_rules
from claimsift.jobs.folder import MANIFEST, Draft, replacing
from claimsift.jobs.inputs import AnyPath, Paths, as_paths, needed
from claimsift.jobs.outputs import describe_job, write_json, write_rejected
from claimsift.study import results
from claimsift.study.data import samples
from claimsift.study.data.inputs import Inputs, from_billing, from_table, prune
from claimsift.study.data.tables import TABLES
from claimsift.study.execution.final_model import best_cell, save_model
from claimsift.study.execution.plan import Plan, plan, splits_of
from claimsift.study.execution.scheduler import Scheduler
from claimsift.study.execution.trials import Trial, rows_of, run_trials, trials_of
from claimsift.study.report import write_report
from claimsift.study.results import StudyResults
from claimsift.study.spec.cells import Study
from claimsift.study.spec.study_file import read_study

_MOST_FITS = 1_000_000


def run(
    study: AnyPath,
    paths: Paths = None,
    out: AnyPath | None = None,
    *,
    quick: bool = False,
    target: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    spark: Cluster = None,
    staging: AnyPath | None = None,
    save: str | None = None,
    changes: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> StudyResults:
    """Run a preset or a TOML file on these files, and write the results, report and a model into `out`.

    Parameters
    ----------
    study
        "neural", "rarity", "claims", or the path of a TOML file.
    paths, spark, staging, **options
        As for `claimsift.run`.
    out
        The study's folder. Fits that an earlier call finished there are not done again.
    quick
        Run every cell, with few repeats and epochs.
    target, group, ignore
        For a table of your own: its label, its column of providers, and columns not to learn from.
    save
        The cell whose model is kept. By default it is the best.
    changes
        Keys to set in every cell, such as `{"repeats": 2}`.

    Examples
    --------
    >>> from claimsift import study
    >>> study.run("rarity", "data", out="rarity", quick=True).cells  # doctest: +SKIP
    """
    spec, out = read_study(study, quick=quick, changes=changes), needed("out", out)
    roles = {"target": target or spec.target, "group": group or spec.group, "ignore": [*spec.ignore, *ignore]}
    spec = spec.model_copy(update=roles)
    options.setdefault("labels", spec.labels)
    settings = Settings.of(**options)
    read_rules(settings.rules)  # Its faults are reported before any reading.
    require_openmp()  # So is its absence.
    if not spec.target and (spec.group or spec.ignore):
        raise InputError("group and ignore are for a table of your own. Name its label with --target.")
    if (out / MANIFEST).exists():
        raise InputError(f"{out} holds the results of `run` or `score`. Choose another folder for the study.")

    with replacing(out) as draft:
        (out / TABLES).mkdir(exist_ok=True)
        with on_spark(spark, staging), samples.caching():
            progress.report("Reading the input")
            if spec.target:
                inputs = from_table(spec, as_paths(paths), draft, settings)
            else:
                inputs = from_billing(spec, as_paths(paths), draft, settings)
            cells, left_out = plan(spec, inputs)
            prune(inputs, out / TABLES)
            saved = _fit_all(spec, cells, inputs, draft, settings.seed, save, is_on_cluster=spark is not None)
        index = {
            "format_version": results.FORMAT_VERSION,
            **describe_job("study", settings, inputs.dataset),
            "study": spec.model_copy(update={"cells": [cell for cell, _ in cells]}).model_dump(mode="json"),
            "tables": [asdict(table) for table in inputs.tables.values()],
            "left_out": left_out,
            "notes": inputs.notes,
            "saved": saved,
        }
        write_json(index, draft.path / results.INDEX)
        write_rejected(inputs.dataset, draft.path)
        progress.report("Writing the report")
        write_report(StudyResults(draft.path), out / TABLES)
    return StudyResults(out)


def _fit_all(
    spec: Study,
    cells: Plan,
    inputs: Inputs,
    draft: Draft,
    seed: int,
    save: str | None,
    *,
    is_on_cluster: bool,
) -> dict[str, str]:
    """Write the tables of fits and the model into the draft. Returns which cell was saved, and why."""
    own = {cell.name: (cell, table) for cell, table in cells if not cell.is_reference}
    if save and save not in own:
        raise InputError(f"No cell called {save} runs on this input. Name one such as {next(iter(own))}.")
    if sum(cell.repeats * cell.runs * (1 if cell.hold_out else cell.folds) for cell, _ in cells) > _MOST_FITS:
        raise InputError(f"The study has over {_MOST_FITS:,} fits. Give it fewer cells, repeats or runs.")
    rows = max(table.rows for table in inputs.tables.values())
    scheduler = Scheduler(draft.folder, rows, is_on_cluster=is_on_cluster)
    trials = [
        trial
        for cell, table in cells
        for split in splits_of(table)
        for trial in trials_of(cell, table, split, seed)
    ]
    run_trials(trials, scheduler, "Fitting")
    fits = _table(trials, "test")
    fits.write_parquet(draft.path / results.FITS)
    _table(trials, "components", "search", "threshold").write_parquet(draft.path / results.TUNING)

    name, why = (save, "the one asked for") if save else best_cell(cells, fits)
    save_model(spec, *own[name], inputs, seed, scheduler, draft.path / "model")
    return {"cell": name, "why": why}


def _table(trials: list[Trial], *steps: str) -> pl.DataFrame:
    rows = [row for trial in trials for step in steps for row in rows_of(trial, step)]
    return pl.DataFrame(rows, schema=results.COLUMNS)
