"""The tables and figures of Johnson and Khoshgoftaar."""

import json

import numpy as np
import polars as pl
from scipy import stats

from claimsift.report import charts
from claimsift.report.blocks import Panel, Section, Table
from claimsift.report.formats import decimal
from claimsift.study.data.samples import BY_ROW
from claimsift.study.report import plots
from claimsift.study.report.significance import letters
from claimsift.study.report.view import View

_FAMILY = pl.col("by_method").str.extract(r"^(.*?)(?:-\d+| .*)?$")
_FAMILIES = (
    "Chosen by AUC when split by row. An epoch here is on one core and this table; the paper's was on 20 "
    "cores and 3.4 million rows."
)
_AT_THRESHOLD = {"threshold": "Threshold", "tpr": "TPR", "tnr": "TNR", "g_mean": "G-mean"}


def sections(view: View) -> list[Section]:
    """The paper's figures. They are split by row as it was, unless their legend says otherwise."""
    cells = view.having(view.cells, "method", "depth").drop_nulls("threshold")
    if cells.is_empty():
        return []
    depths = cells["by_depth"].unique(maintain_order=True)[:2]
    tones = dict(zip(depths, (charts.ACCENT, charts.CASES), strict=False))
    cells, fits, runs = (
        each.filter(pl.col("by_depth").is_in(list(tones))) for each in (cells, view.fits, view.tuning)
    )
    runs = runs.filter(split=BY_ROW, step="threshold")
    g_means = cells.filter(split=BY_ROW).select(y="by_method", x="g_mean", series="by_depth")
    panels = [
        *_majority_size(view, fits),
        *_threshold_line(runs, tones),
        *_intervals(runs.filter(by_depth=depths[0]), {depths[0]: charts.ACCENT}),
        Panel("G-mean by method", plots.dots(g_means, charts.axis("G-mean", zero=False), tones)),
        Panel("The best of each family", _families(view, cells, fits), _FAMILIES, wide=True),
        Panel(
            "At the threshold", _thresholds(view, cells), "The paper's figures are in brackets.", wide=True
        ),
    ]
    return [
        Section(
            "The paper's figures", ["Split by row as in the paper, unless a legend says otherwise."], panels
        )
    ]


def _majority_size(view: View, fits: pl.DataFrame) -> list[Panel]:
    share = pl.col("trained_share")
    negatives = (pl.col("positives") - pl.col("tp") - pl.col("fn")) * (1 - share) / share
    series = pl.format("{}, {}", "by_depth", pl.col("split").replace(view.splits).str.to_lowercase())
    table = (
        fits.filter(_FAMILY.is_in(["RUS", "Baseline"]))
        .group_by("by_method", series=series, maintain_order=True)
        .agg(x=negatives.mean(), y=pl.mean("auc"))
    )
    tones = dict(zip(table["series"].unique(maintain_order=True), (0, 1, 2, 5), strict=False))
    x, y = (
        charts.axis("Negative rows in training", "~s", type="log", nice=False),
        charts.axis("AUC", zero=False),
    )
    chart = [plots.curves(table, x, y, tones)] if len(table) else []
    return [Panel("Undersampling and the majority's size", each) for each in chart]


def _threshold_line(runs: pl.DataFrame, tones: charts.Tones) -> list[Panel]:
    """Plot the best threshold against the positives' share, for the methods that sample."""
    sampled = runs.filter(_FAMILY.is_in(["Baseline", "RUS", "ROS", "ROS-RUS"]))
    parts, fits = [], []
    for (depth,), own in sampled.group_by("by_depth", maintain_order=True):
        x, y = own["trained_share"].to_numpy(), own["threshold"].to_numpy()
        if len(x) < 3 or not np.ptp(x):
            continue
        line = stats.linregress(x, y)
        reach = stats.t.ppf(0.975, len(x) - 2) * line.stderr * np.sqrt(x.var() + (x - x.mean()) ** 2)
        on = line.intercept + line.slope * x
        parts.append(
            pl.DataFrame({"x": x, "y": y, "line": on, "low": on - reach, "high": on + reach, "series": depth})
        )
        fits.append(f"{decimal(line.rvalue**2)} for {depth}")
    if not parts:
        return []
    chart = plots.fitted(
        pl.concat(parts),
        charts.axis("Positives' share in training", "%"),
        charts.axis("Best threshold"),
        tones,
    )
    return [
        Panel("Threshold and minority share", chart, f"With 95% bands. r squared is {' and '.join(fits)}.")
    ]


def _intervals(runs: pl.DataFrame, tones: charts.Tones) -> list[Panel]:
    table = (
        runs.drop_nulls("threshold_low")
        .group_by(y="by_method", series="by_depth", maintain_order=True)
        .agg(x=pl.mean("threshold"), low=pl.mean("threshold_low"), high=pl.mean("threshold_high"))
        .filter(pl.col("low") > 0, pl.col("x") > 0)
    )
    title, note = (
        "Threshold intervals",
        "Where validation G-mean passes 0.7. A method that never does is left out.",
    )
    if table.is_empty():
        return [
            Panel(title, Table([], []), "No method passed a G-mean of 0.7 on validation rows.", narrow=True)
        ]
    return [Panel(title, plots.dots(table, charts.axis("Threshold", "~g", type="log"), tones), note)]


def _families(view: View, cells: pl.DataFrame, fits: pl.DataFrame) -> Table:
    ranked = cells.filter(split=BY_ROW).sort("auc", descending=True)
    best = ranked.filter(_FAMILY.is_first_distinct())["cell"]
    fits = fits.filter(pl.col("cell").is_in(best.implode()))
    groups = [letters(fits.filter(split=split), "cell") for split in view.splits]
    rows = []
    for cell in best:
        own = fits.filter(cell=cell)
        epoch = float(own["fit_seconds"].to_numpy().mean()) / json.loads(own["settings"][0]).get("epochs", 50)
        ours = (text for group in groups for text in (decimal(group[cell][0]), group[cell][1]))
        seconds = decimal(epoch), decimal(view.published(cell, "epoch_seconds"), 1)
        rows.append([cell, decimal(view.published(cell)), *ours, *seconds])
    by_split = (text for title in view.splits.values() for text in (title, "Group"))
    return Table(["Cell", "Published AUC", *by_split, "Seconds an epoch", "Published seconds"], rows)


def _thresholds(view: View, cells: pl.DataFrame) -> Table:
    rows = []
    for by_row, *others in (each.to_dicts() for each in cells.partition_by("cell")):
        row = [by_row["cell"]]
        for name in _AT_THRESHOLD:
            digits, theirs = 4 if name == "threshold" else 3, view.published(by_row["cell"], name)
            row.append(decimal(by_row[name], digits) + (f" ({decimal(theirs, digits)})" if theirs else ""))
        rows.append(row + [decimal(apart["g_mean"]) for apart in others])
    return Table(
        ["Cell", *_AT_THRESHOLD.values(), *["G-mean, providers apart"] * (len(view.splits) - 1)], rows
    )
