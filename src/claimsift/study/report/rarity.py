"""The tables and figures of Bauder and Khoshgoftaar."""

from collections import Counter
from statistics import fmean

import polars as pl

from claimsift.report import charts
from claimsift.report.blocks import Panel, Section, Table
from claimsift.report.formats import ABSENT, count, decimal
from claimsift.study.data.samples import BY_ROW
from claimsift.study.report import plots
from claimsift.study.report.significance import letters, variance_table
from claimsift.study.report.view import View, title_of

_NONE = "None"
_TONES = {_NONE: charts.BASELINE, "RUS": charts.ACCENT, "ROS": charts.CASES}
_WORDS = pl.col("by_sampling").str.to_uppercase().str.split(" ").list


def sections(view: View) -> list[Section]:
    """Box plots, then the tests of sampling methods and of their ratios."""
    fits = view.having(view.fits, "model", "sampling")
    if fits.is_empty():
        return []
    fits = fits.with_columns(
        by_method=_WORDS.first().replace("NONE", _NONE), ratio=_WORDS.get(1, null_on_oob=True)
    )
    fits = fits.filter(pl.col("by_method").is_in(list(_TONES))).with_columns(pl.col("ratio").fill_null(_NONE))
    boxes = []
    for (table, model), own in fits.filter(split=BY_ROW).group_by("table", "by_model", maintain_order=True):
        points = own.select(x=pl.col("positives").cast(pl.String), y="auc", series="by_method")
        chart = plots.notched_boxes(points, "Positive rows", charts.axis("AUC", zero=False), _TONES)
        boxes.append(Panel(f"{title_of(table)}, {model}", chart))
    tests = [
        Panel("One-factor ANOVA of the sampling method", variance_table(view, fits, ["method"])),
        Panel("Tukey groups by sampling method", _methods(view, fits)),
    ]
    for split, title in view.splits.items():
        tests += _ratios(fits.filter(split=split), title.lower())
    return [
        Section(
            "Rarity",
            ["Split by row as in the paper. Notches that do not overlap suggest a difference."],
            boxes,
        ),
        Section("Sampling", ["RUS and ROS are tested apart, each with the unsampled case."], tests),
    ]


def _methods(view: View, fits: pl.DataFrame) -> Table:
    groups = [letters(fits.filter(split=split), "by_method") for split in view.splits]
    rows = []
    for method in groups[0]:
        theirs = list(
            filter(None, map(view.published, fits.filter(by_method=method)["cell"].unique().sort()))
        )
        ours = (text for group in groups for text in (decimal(group[method][0]), group[method][1]))
        rows.append([method, decimal(fmean(theirs) if theirs else None), *ours])
    by_split = (text for title in view.splits.values() for text in (title, "Group"))
    return Table(["Method", "Published, same cells", *by_split], rows)


def _ratios(fits: pl.DataFrame, protocol: str) -> list[Panel]:
    ratios, rows = fits["ratio"].unique(maintain_order=True).to_list(), []
    firsts: Counter[tuple[str, str]] = Counter()
    methods = {name: tone for name, tone in _TONES.items() if name != _NONE and name in fits["by_method"]}
    for (table, positives), own in fits.group_by("table", "positives", maintain_order=True):
        for method in methods:
            groups = letters(own.filter(pl.col("by_method").is_in([method, _NONE])), "ratio")
            firsts.update((method, ratio) for ratio, (_, group) in groups.items() if "a" in group)
            figures = (f"{decimal(groups[r][0])} {groups[r][1]}" if r in groups else ABSENT for r in ratios)
            rows.append([title_of(table), method, count(positives), *figures])
    if not methods:
        return []
    counts = pl.DataFrame({"x": r, "series": m, "y": firsts[m, r]} for r in ratios for m in methods)
    chart = charts.columns(
        counts, charts.axis("Negatives to positives"), charts.axis("Times in group a"), methods
    )
    table_ = Table(["Table", "Method", "Positives", *ratios], rows, text_columns=2)
    return [
        Panel(f"Ratios in group a, {protocol}", chart, "Over all tables and counts of positives."),
        Panel(f"Mean AUC and Tukey group by ratio, {protocol}", table_, wide=True),
    ]
