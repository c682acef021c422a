"""report.html: a study on one self-contained page."""

from pathlib import Path

from claimsift.learn.sampling import Sampler, as_sampler
from claimsift.learn.spark_defaults import SUBSTITUTIONS
from claimsift.report.blocks import Section
from claimsift.report.formats import plural, words
from claimsift.report.page import write_page
from claimsift.study.data.samples import BY_ROW
from claimsift.study.report import claims, neural, overview, rarity, significance, tuning
from claimsift.study.report.view import View
from claimsift.study.results import StudyResults
from claimsift.study.spec.learners import BEST_COLUMN


def write_report(results: StudyResults, stored: Path | None = None) -> None:
    """Draw the page from the results alone. With the folder of `stored` tables it can also map their rows."""
    view, index = View.of(results), results.index
    write_page(
        results.report,
        "study.html",
        "claimsift.study",
        study=view.study,
        index=index,
        simulated=index["simulated"],
        differences=overview.differences(view, index["simulated"]),
        tiles=overview.tiles(view),
        leakage=overview.leakage(view),
        cell_tables=overview.cell_tables(view),
        sections=[
            *_figures(view, stored),
            *significance.significance(view),
            *tuning.tuning(view),
            *tuning.features(view),
        ],
        class_counts=overview.class_counts(view),
        notes=[*index["notes"], *_notes(view)],
    )


def _figures(view: View, stored: Path | None) -> list[Section]:
    match view.study.paper and view.study.paper.figures:
        case "neural":
            return neural.sections(view)
        case "rarity":
            return rarity.sections(view)
        case "claims":
            return claims.sections(view, stored)
    return []


def _notes(view: View) -> list[str]:
    notes = list(dict.fromkeys(note for table in view.tables.values() for note in table.notes))
    if len(view.splits) == 1 and all(table.is_grouped for table in view.tables.values()):
        notes.append("Each provider has one row, so splitting by row already holds providers apart.")
    if idle := _sampled_in_vain(view):
        notes.append(
            f"In {plural(idle, 'cell')} the data already has the share of positives that the sampling asks "
            "for, so it changes nothing."
        )
    if len(columns := view.fits.filter(learner=BEST_COLUMN)["features"].list.first()):
        notes.append(
            f"With no column called paid, the baseline is the best single column on each split's training "
            f"rows: most often {columns.mode().sort()[0]}."
        )
    used = {cell.learner for cell in view.study.cells}
    return notes + [
        f"{words(name)} learner, unlike Spark's: {' '.join(changes)}"
        for name, changes in SUBSTITUTIONS.items()
        if f"spark_{name}" in used
    ]


def _sampled_in_vain(view: View) -> int:
    samplers = {cell.name: as_sampler(cell.settings.get("sampling")) for cell in view.study.cells}
    idle = 0
    for cell, name, positives in view.cells.filter(split=BY_ROW)["cell", "table", "positives"].rows():
        sizes = view.tables[name].rows - view.tables[name].positives, positives
        idle += isinstance(sampler := samplers[cell], Sampler) and sampler.sizes(*sizes) == sizes
    return idle
