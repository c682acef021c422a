"""Time one full-size cell of each public-file study, project the whole grids from it, and time `--quick`.

python -m benchmarks.study --data FOLDER [--samples FOLDER] [--scale 0.1] [grids quick]
"""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.learn_data import POSITIVES, simulate
from benchmarks.measure import measure, print_table, run_sections
from claimsift import learn
from claimsift.study import read_study
from claimsift.study.data import tables
from claimsift.study.data.samples import BY_ROW
from claimsift.study.data.tables import TABLES
from claimsift.study.execution.scheduler import Scheduler
from claimsift.study.execution.trials import rows_of, run_trials, trials_of
from claimsift.study.spec.cells import Cell

NEURAL_ROWS, RARITY_ROWS = 4_692_370, 3_692_555
NEURAL_CELL, DEEP_CELL = "ROS-RUS-2/2 layers", "ROS-RUS-2/4 layers"
RARITY_CELL = "part_b/all/GBT/rus 90:10"
#: The sampling that is timed for each kind.
SAMPLINGS = {"none": "none", "rus": "rus 90:10", "ros": "ros 50:50"}
COLUMNS = {"part_b": 30, "part_d": 30, "dmepos": 36, "combined": 96}
#: Short fits stand for long ones: these epochs for the deep network's 50, and these trees for a forest's 100.
FEW_EPOCHS, FEW_TREES = 5, 20
WORKERS = (1, 10, 100)
PROTOCOLS = 2


class Timing(NamedTuple):
    """Some fits, and the wall time that the runner took over them."""

    fits: pl.DataFrame
    wall: float

    @property
    def overhead(self) -> float:
        """The percentage spent outside fits: loading the table, making folds, scheduling and recording."""
        return 100 * (1 - self.fits["seconds"].sum() / self.wall)


def time_cells(data: Path, rows: int, jobs: list[tuple[list[Cell], int | None]]) -> list[Timing]:
    """Run each job's cells on a simulated table, on all their samples or the first few."""
    X, y = simulate(rows, seed=0)
    place = np.arange(rows)
    keys = pl.DataFrame({"provider_id": place // 4, "period": 2012 + place % 4, "label": y})
    for learner in (
        learn.NeuralNetClassifier(epochs=1),
        learn.LogisticClassifier(),
        learn.ForestClassifier(2),
    ):
        learner.fit(X[:1000], place[:1000] % 2).predict_proba(X[:1000])  # loads the compiled kernels
    timings = []
    with TemporaryDirectory(dir=data) as scratch:
        Path(scratch, TABLES).mkdir()
        table = tables.store(Path(scratch, TABLES), "part_b", keys, X)
        del X, keys
        for cells, samples in jobs:
            start = time.perf_counter()
            trials = [
                trial
                for cell in cells
                for trial in list(trials_of(cell, table, BY_ROW, len(timings)))[:samples]
            ]
            run_trials(trials, Scheduler(Path(scratch), rows, is_on_cluster=False), "Fitting")
            done = [row for trial in trials for step in ("threshold", "test") for row in rows_of(trial, step)]
            fits = pl.DataFrame(done, infer_schema_length=None).select(
                "cell", "step", "fit_seconds", "seconds"
            )
            timings.append(Timing(fits, time.perf_counter() - start))
    return timings


def cells_of(preset: str, names: list[str], **changes: int) -> list[Cell]:
    return [cell for cell in read_study(preset, changes=changes).cells if cell.name in names]


def probe_seconds(probes: Timing, model: str, sampling: str) -> float:
    """One fit on Part B of a learner under that kind of sampling."""
    seconds = probes.fits.filter(cell=f"part_b/all/{model}/{SAMPLINGS[sampling.split()[0]]}")[
        "seconds"
    ].item()
    return seconds * (100 / FEW_TREES if model == "RF" else 1)


def project_rarity(probes: Timing) -> list[tuple[int, float]]:
    """Each cell's count of fits and seconds a fit, in proportion to its table's rows and columns."""
    study, projected = read_study("rarity"), []
    for cell in study.cells:
        size = study.paper.tables[cell.table].rows / RARITY_ROWS * COLUMNS[cell.table] / COLUMNS["part_b"]
        seconds = size * probe_seconds(probes, cell.factors["model"], cell.factors["sampling"])
        projected.append((PROTOCOLS * cell.repeats * cell.folds, seconds))
    return projected


def project_neural(shallow: Timing, deep: Timing, probes: Timing) -> list[tuple[int, float]]:
    """The same for networks, whose training is in proportion to the rows of an epoch."""

    def epoch_rows(cell: Cell) -> int:
        sizes = round(0.8 * NEURAL_ROWS * (1 - POSITIVES)), round(0.8 * NEURAL_ROWS * POSITIVES)
        sampler = learn.as_sampler(cell.settings.get("sampling"))
        return sum(sampler.sizes(*sizes) if sampler else sizes)

    (timed,), projected = cells_of("neural", [NEURAL_CELL]), []
    for cell in read_study("neural").cells:
        if cell.learner != "network":
            seconds = NEURAL_ROWS / RARITY_ROWS * probe_seconds(probes, cell.name, "none")
            projected.append((PROTOCOLS * cell.repeats * cell.folds, seconds))
            continue
        timing, stretch = (shallow, 1) if cell.factors["depth"] == "2 layers" else (deep, 50 / FEW_EPOCHS)
        training, whole = timing.fits.filter(step="test")["fit_seconds", "seconds"].mean().row(0)
        seconds = stretch * training * epoch_rows(cell) / epoch_rows(timed) + whole - training
        projected.append((PROTOCOLS * (cell.runs + cell.validations), seconds))
    return projected


def grids(options: Namespace) -> None:
    shallow_cell = cells_of("neural", [NEURAL_CELL], runs=3, validations=1)
    deep_cell = cells_of("neural", [DEEP_CELL], runs=1, epochs=FEW_EPOCHS, threshold=None)
    names = [f"part_b/all/{model}/{each}" for model in ("LR", "RF", "GBT") for each in SAMPLINGS.values()]
    probe_cells = [
        cell.model_copy(update={"settings": cell.settings | {"n_estimators": FEW_TREES}})
        if cell.learner == "spark_forest"
        else cell
        for cell in cells_of("rarity", names)
    ]
    neural_rows, rarity_rows = (round(rows * options.scale) for rows in (NEURAL_ROWS, RARITY_ROWS))
    with patch.dict(os.environ, POLARS_MAX_THREADS="1"):
        neural = measure(time_cells, options.data, neural_rows, [(shallow_cell, None), (deep_cell, None)])
        jobs = [(cells_of("rarity", [RARITY_CELL]), None), (probe_cells, 1)]
        rarity = measure(time_cells, options.data, rarity_rows, jobs)
    (shallow, deep), (whole, probes) = neural.result, rarity.result

    print("### Full-size cells, on one core and simulated tables\n")
    timed = [
        (f"neural: {NEURAL_CELL}, a tenth of its fits", neural_rows, shallow, neural.memory),
        (f"rarity: {RARITY_CELL}, all of it", rarity_rows, whole, rarity.memory),
        (f"rarity: one fold of 9 cells, forests of {FEW_TREES} trees", rarity_rows, probes, rarity.memory),
    ]
    print_table(
        ("Cell", "Rows", "Fits", "Seconds", "Seconds a fit", "Runner overhead", "Peak GB"),
        (
            (
                name,
                f"{rows:,}",
                f"{len(t.fits)}",
                f"{t.wall:.1f}",
                f"{t.fits['seconds'].mean():.2f}",
                f"{t.overhead:.1f}%",
                f"{peak:.1f}",
            )
            for name, rows, t, peak in timed
        ),
    )
    print(
        "Overhead is the time outside training, scoring and measuring. A cell that runs alone bears the "
        "whole cost of making its folds. In the grid, 33 cells share each fold.\n"
    )
    print("### Whole grids under both protocols, projected: hours on workers of one core\n")
    rows = []
    for name, cells in {
        "neural": project_neural(shallow, deep, probes),
        "rarity": project_rarity(probes),
    }.items():
        total, longest = sum(fits * seconds for fits, seconds in cells), max(seconds for _, seconds in cells)
        # The last fit to start may be the longest, and the other workers then wait for it.
        hours = (
            f"{(total / count + longest * (count > 1)) / 3600 / options.scale:,.1f}" for count in WORKERS
        )
        rows.append((name, f"{sum(fits for fits, _ in cells):,}", *hours))
    print_table(("Study", "Fits", *map(str, WORKERS)), rows)


def quick(options: Namespace) -> None:
    if not (samples := options.samples):
        print("Give --samples to time `--quick` on the real samples.\n")
        return
    public = samples / "partb_providers_all_years", samples / "leie"
    commands = {
        "neural, Part B sample": ("neural", *public),
        "rarity, Part B sample": ("rarity", *public),
        "claims, Kaggle claims": ("claims", samples / "kaggle" / "train"),
        "claims, Kaggle provider table": (
            "claims",
            samples / "kaggle" / "provider_table.parquet",
            "--target",
            "fraud_label",
        ),
    }
    rows = []
    for name, arguments in commands.items():
        with TemporaryDirectory(dir=options.data) as out:
            start = time.perf_counter()
            command = sys.executable, "-m", "claimsift", "study", *arguments, "--quick", "--out", out
            subprocess.run(command, check=True, capture_output=True)
            rows.append((name, f"{time.perf_counter() - start:.2f}"))
    print("### `study --quick`, from files to report\n")
    print_table(("Study", "Seconds"), rows)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=Path, help="holds kaggle, leie and partb_providers_all_years")
    run_sections(parser, {"grids": grids, "quick": quick})
