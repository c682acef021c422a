"""The tables and figures of Babar."""

from pathlib import Path

import numpy as np
import polars as pl
lazy from sklearn.manifold import TSNE

from claimsift.learn.scaling import fit_scaling, scale
from claimsift.report import charts
from claimsift.report.blocks import Panel, Section, Table
from claimsift.report.formats import count, decimal
from claimsift.study.data import tables
from claimsift.study.data.components import Components
from claimsift.study.execution.outcomes import ROC_GRID
from claimsift.study.report.view import View

_SIDES = {"train_": "Training", "": "Held out"}
_RATES = {"auc": "AUC", "f1": "F1", "fpr": "FPR", "fnr": "FNR"}
_COUNTS = {"tp": "caught", "fn": "missed", "fp": "false alarms", "tn": "passed"}
_MOST_CURVES = 12
_ROWS_MAPPED = 1000


def sections(view: View, stored: Path | None) -> list[Section]:
    """Training and held-out rows side by side. The map needs the stored table."""
    split = list(view.splits)[-1]
    cells = view.cells.filter(split=split).drop_nulls("train_auc").to_dicts()
    firsts = view.fits.filter(split=split, repeat=0, fold=0, run=0).drop_nulls("train_auc").to_dicts()
    if not cells:
        return []
    rates = Table(
        ["Cell", *(f"{side} {rate}" for rate in _RATES.values() for side in _SIDES.values()), "Published F1"],
        [
            [
                cell["cell"],
                *(decimal(cell[side + rate]) for rate in _RATES for side in _SIDES),
                _f1(view, cell["cell"]),
            ]
            for cell in cells
        ],
    )
    matrices = Table(
        ["Cell", *(f"{side}: {name}" for side in _SIDES.values() for name in _COUNTS.values())],
        [[fit["cell"], *(count(fit[side + name]) for side in _SIDES for name in _COUNTS)] for fit in firsts],
    )
    panels = [
        *(_roc(fit["cell"], fit["train_roc"], fit["roc"]) for fit in firsts[:_MOST_CURVES]),
        *([_map(view, stored)] if stored and view.tables[cells[0]["table"]].numbers[1:] else []),
        Panel("Training and held-out rows", rates, "Means over the splits.", wide=True),
        Panel("Confusion matrices", matrices, "On the first split.", wide=True),
    ]
    text = "The threshold is set on the training scores. The ROC curves are of the first split."
    return [Section("The paper's figures", [text], panels)]


def _f1(view: View, cell: str) -> str:
    return decimal(view.published(cell, "f1"))


def _roc(cell: str, train: list[float], test: list[float]) -> Panel:
    table = pl.DataFrame({"x": ROC_GRID, **dict(zip(_SIDES.values(), (train, test), strict=True))})
    table = table.unpivot(index="x", variable_name="series", value_name="y")
    x, y = charts.axis("False positive rate", "%"), charts.axis("True positive rate", "%", domain=[0, 1])
    tones = dict(zip(_SIDES.values(), (charts.BASELINE, charts.ACCENT), strict=True))
    return Panel(cell, charts.lines(table, x, y, tones, chance=True))


def _map(view: View, stored: Path) -> Panel:
    fit = view.fits.filter(cell=view.saved).row(0, named=True)
    rows = tables.load(stored, view.tables[fit["table"]].digest)
    shown = np.random.default_rng(0).permutation(len(rows.labels))[:_ROWS_MAPPED]
    table = rows.table.take(shown)
    if fit["components"]:
        table = Components.fit(table).select(table, max(fit["components"], 2))
    numbers = scale(table.numbers[table.rows], fit_scaling(table, np.ones(len(table))))
    places = TSNE(
        perplexity=min(30, len(shown) / 4), max_iter=500, init="random", random_state=0
    ).fit_transform(numbers)
    tones = {"Other": charts.BASELINE, "Labelled positive": charts.CASES}
    series = np.array(list(tones))[rows.labels[shown]]
    points = pl.DataFrame({"x": places[:, 0], "y": places[:, 1], "series": series}).sort(
        "series", descending=True
    )
    chart = charts.points(points, charts.axis("t-SNE 1"), charts.axis("t-SNE 2"), tones)
    return Panel("t-SNE", chart, f"{count(len(shown))} rows, by {numbers.shape[1]} standardised columns.")
