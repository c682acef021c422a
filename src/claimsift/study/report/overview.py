"""The headline, the leak, and every cell's figures."""

from typing import Any

import polars as pl

from claimsift.report import charts
from claimsift.report.blocks import Panel, Section, Table, Tile
from claimsift.report.formats import count, decimal, percent, plural
from claimsift.study.data.samples import BY_PROVIDER, BY_ROW
from claimsift.study.report import plots
from claimsift.study.report.view import View, title_of, with_margin

#: CMS has revised its files since the papers, so their very counts cannot be had again.
_CLOSE_ENOUGH = 0.02
_MOST_ROWS_IN_A_CHART = 30
_LEAK = "By row, less providers apart"


def tiles(view: View) -> list[Tile]:
    """The study's size, its saved cell, and the references on that cell's test rows."""
    split, title = list(view.splits.items())[-1]
    cells = view.cells.filter(split=split)
    saved = cells.row(by_predicate=pl.col("cell") == view.saved, named=True)
    beside = cells.filter(
        is_reference=True, **{name: saved[name] for name in ("table", "positives", "design")}
    )
    fits = view.fits.filter(is_reference=False)
    where = f"AUC within a year, {title.lower()}" if view.tables[saved["table"]].periods else "AUC"
    return [
        Tile(
            "Cells",
            count(fits["cell"].n_unique()),
            plural(len(fits), "fit") + f", and {count(len(view.tuning))} to tune" * bool(len(view.tuning)),
        ),
        Tile(view.saved, decimal(saved["yearly_auc"]), where),
        *(Tile(row["learner"], decimal(row["yearly_auc"]), "on the same rows") for row in beside.to_dicts()),
    ]


def differences(view: View, is_simulated: bool) -> list[str]:
    """How the data differs from the paper's. Empty when it does not, or when there is no paper."""
    found = []
    for name, table in view.tables.items() if view.study.paper else ():
        theirs = view.published_tables.get(name)
        if not (theirs and table.is_as_published):
            found.append(f"{title_of(name)} does not have the paper's columns.")
        if theirs and (is_simulated or abs(table.rows / theirs.rows - 1) > _CLOSE_ENOUGH):
            found.append(
                f"{title_of(name)} has {table.rows:,} rows with {table.positives:,} positives, where "
                f"the paper had {theirs.rows:,} with {theirs.positives:,}."
            )
    return found


def leakage(view: View) -> list[Section]:
    """What splitting by row adds, and what pooling the years adds."""
    if BY_PROVIDER not in view.splits:
        return []
    own = view.cells.filter(pl.col("positives") == pl.max("positives").over("table"), is_reference=False)
    name = pl.coalesce(pl.col("^by_model$"), pl.col("^by_method$"), "cell")
    steps = {
        "Split by row": ("auc", BY_ROW),
        "Providers apart": ("auc", BY_PROVIDER),
        "Apart, within a year": ("yearly_auc", BY_PROVIDER),
    }
    figures = {title: pl.col(measure).filter(split=split).mean() for title, (measure, split) in steps.items()}
    by_row, apart, yearly = own.select(**figures).row(0)
    means = own.group_by(y=name, maintain_order=True).agg(**figures).head(_MOST_ROWS_IN_A_CHART)
    tones = dict(zip(steps, (charts.CASES, charts.ACCENT, charts.BASELINE), strict=True))
    chart = plots.dots(
        means.unpivot(index="y", variable_name="series", value_name="x"),
        charts.axis("AUC", zero=False),
        tones,
    )
    leaks = means.select("y", x=pl.nth(1) - pl.nth(2), series=pl.lit(_LEAK))
    leak = plots.dots(leaks, charts.axis("AUC added", zero=True), {_LEAK: charts.CASES})
    text = (
        "Splitting by row puts one provider's rows on both sides, so a model can score by recognising the "
        f"provider. Over the cells with all positives, mean AUC is {decimal(by_row)} by row and "
        f"{decimal(apart)} with providers held apart. Measured within each year, so that telling years apart "
        f"earns nothing, it is {decimal(yearly)}."
    )
    luck = "The two protocols draw different test rows, so with few splits part of the gap is luck."
    panels = [Panel("Mean AUC under each protocol", chart), Panel("What splitting by row adds", leak)]
    return [Section("Leakage", [text, luck], panels)]


def cell_tables(view: View) -> list[Panel]:
    """A table for each table and count of positives, with the references last."""
    panels = []
    for (name, positives), cells in view.cells.group_by("table", "positives", maintain_order=True):
        has_years, has_paper = bool(view.tables[name].periods), any(map(view.published, cells["cell"]))
        head = ["Cell", "Tested on", *["Published AUC"] * has_paper]
        head += [f"AUC, {title.lower()}" if len(view.splits) > 1 else "AUC" for title in view.splits.values()]
        head += [*["AUC within a year"] * has_years, "Average precision", "Cases in the top 1%"]
        rows = [
            _row(view, by_split.to_dicts(), has_paper, has_years) for by_split in cells.partition_by("cell")
        ]
        last = 3 if has_years else 2
        note = f"The last {last} columns hold providers apart." if len(view.splits) > 1 else ""
        title = f"{title_of(name)}, {plural(positives, 'positive')}"
        panels.append(Panel(title, Table(head, rows, text_columns=2), note, wide=True))
    return panels


def _row(view: View, by_split: list[dict[str, Any]], has_paper: bool, has_years: bool) -> list[str]:
    splits, last = {row["split"]: row for row in by_split}, by_split[-1]
    margin = last["recall_top_1_percent_margin"]
    return [
        last["learner"] if last["is_reference"] else last["cell"],
        f"{last['design']}, {plural(last['fits'], 'fit')}",
        *[decimal(view.published(last["cell"]))] * has_paper,
        *(with_margin(splits.get(split), "auc") for split in view.splits),
        *[with_margin(last, "yearly_auc")] * has_years,
        with_margin(last, "average_precision"),
        percent(last["recall_top_1_percent"]) + ("" if margin is None else f" ± {100 * margin:.1f}"),
    ]


def class_counts(view: View) -> Table:
    """Each table's size at each count of positives, beside the paper's."""
    paper = view.published_tables
    rows = []
    for name, positives in view.cells["table", "positives"].unique(maintain_order=True).rows():
        table, theirs = view.tables[name], paper.get(name)
        negatives = table.rows - table.positives
        own = [table.providers if table.is_grouped else None, len(table.numbers) + len(table.categories)]
        row = [title_of(name), *map(count, [*own, positives, negatives])]
        row.append(percent(positives / (positives + negatives), 3))
        published = theirs and (theirs.positives if positives == table.positives else positives)
        row += [count(published), count(theirs and theirs.rows - theirs.positives)] * bool(paper)
        rows.append(row)
    head = ["Table", "Providers", "Columns", "Positive rows", "Negative rows", "Positive share"]
    return Table(head + ["Paper's positives", "Paper's negatives"] * bool(paper), rows)
