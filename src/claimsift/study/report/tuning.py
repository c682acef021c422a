"""What was chosen within the training rows, and which columns the fitted models lean on."""

import json

import polars as pl

from claimsift.report import charts
from claimsift.report.blocks import Bar, Panel, Section, Table
from claimsift.report.formats import count, decimal, words
from claimsift.study.execution.outcomes import STRONGEST
from claimsift.study.report import plots
from claimsift.study.report.view import View

_CANDIDATES_DRAWN = 5
_MOST_CHARTS = 6


def tuning(view: View) -> list[Section]:
    """The curve of components, the networks' curves, and each cell's chosen settings."""
    split = list(view.splits)[-1]
    tuned = view.tuning.filter(split=split)
    panels = [*_components(tuned.filter(step="components")), *_networks(tuned.drop_nulls("curve"))]
    searched = {cell.name: cell.settings for cell in view.study.cells if cell.draws or cell.components}
    firsts = view.fits.filter(pl.col("cell").is_in(list(searched)), split=split, repeat=0, fold=0, run=0)
    rows = [
        [cell, _settings(settings, searched[cell]), count(components), decimal(auc)]
        for cell, settings, components, auc in firsts[
            "cell", "settings", "components", "validation_auc"
        ].rows()
    ]
    if not rows:
        return []
    chosen = Table(["Cell", "Settings", "Columns kept", "Validation AUC"], rows, text_columns=2)
    text = "Columns and settings are chosen afresh on each split, on shares of its training rows."
    return [Section("Tuning", [text], [*panels, Panel("Chosen on the first split", chosen, wide=True)])]


def features(view: View) -> list[Section]:
    """The strongest columns of the best linear cell, each way, and of the best cell with trees."""
    split = list(view.splits)[-1]
    ranked = view.cells.filter(split=split, is_reference=False).sort("positives", "auc", descending=True)
    fits = view.fits.filter(split=split, repeat=0, fold=0, run=0).drop_nulls("weights")
    fits = ranked.select("cell").join(fits, on="cell", maintain_order="left")
    is_linear, panels = pl.col("learner").str.ends_with("logistic"), []
    for fit in fits.filter(is_linear).head(1).to_dicts():
        pairs = list(zip(fit["features"], fit["weights"], strict=True))
        note = f"Coefficients of {fit['cell']}, for a standard deviation or a level."
        panels.append(_bars("Raise the score", note, [pair for pair in pairs if pair[1] > 0]))
        panels.append(_bars("Lower the score", note, [pair for pair in pairs[::-1] if pair[1] < 0]))
    for fit in fits.filter(~is_linear).head(1).to_dicts():
        pairs = list(zip(fit["features"], fit["weights"], strict=True))
        panels.append(_bars("Used by the trees", f"Shares of the gain in {fit['cell']}.", pairs))
    text = "On the first split. Columns that move together share their weight in ways that vary by split."
    return [Section("Features", [text], panels)] if panels else []


def _bars(title: str, note: str, pairs: list[tuple[str, float]]) -> Panel:
    longest = max((abs(weight) for _, weight in pairs), default=1)
    rows = [
        (words(name), Bar(decimal(weight, 2), abs(weight) / longest)) for name, weight in pairs[:STRONGEST]
    ]
    return Panel(title, Table(["Column", "Weight"], rows), note, narrow=True)


def _components(fits: pl.DataFrame) -> list[Panel]:
    curve = fits.group_by(series="design", x="components").agg(y=pl.mean("auc")).sort("series", "x")
    if curve["x"].n_unique() < 2:
        return []
    tones = {
        design: tone for tone, design in enumerate(curve["series"].unique().sort()[: len(charts.COLOURS)])
    }
    x, y = charts.axis("Principal components"), charts.axis("Validation AUC", zero=False)
    note = "Logistic regression on the components; the mean over splits."
    return [Panel("How many columns to keep", plots.curves(curve, x, y, tones), note)]


def _networks(fits: pl.DataFrame) -> list[Panel]:
    panels = []
    for own in fits.filter(repeat=0, fold=0).partition_by("cell")[:_MOST_CHARTS]:
        points = own.select("settings", y="curve", x=pl.int_ranges(1, pl.col("curve").list.len() + 1))
        means = points.explode("x", "y").group_by("settings", "x").agg(pl.mean("y")).sort("settings", "x")
        peaks = means.group_by("settings", maintain_order=True).agg(pl.max("y"))
        best = peaks.sort("y", descending=True)["settings"][:_CANDIDATES_DRAWN]
        drawn = [json.loads(each) for each in peaks["settings"]]
        same = {key: value for key, value in drawn[0].items() if all(each[key] == value for each in drawn)}
        names = {each: _settings(each, same) for each in best}
        table = means.with_columns(series=pl.col("settings").replace_strict(names, default=None)).drop_nulls()
        tones = {name: tone for tone, name in enumerate(names.values())}
        chart = charts.lines(table, charts.axis("Epoch"), charts.axis("Validation AUC", zero=False), tones)
        panels.append(Panel(own["cell"][0], chart, "Mean curves of the best settings on the first split."))
    return panels


def _settings(text: str, fixed: dict[str, object]) -> str:
    """The settings that differ from the fixed ones."""
    chosen = {key: value for key, value in json.loads(text).items() if (key, value) not in fixed.items()}
    shown = (
        f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}"
        for key, value in chosen.items()
    )
    return ", ".join(shown) or "as given"
