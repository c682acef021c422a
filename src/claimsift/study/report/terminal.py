"""The short table that the command prints."""

import polars as pl

from claimsift.report.formats import decimal
from claimsift.study.report.view import View, with_margin
from claimsift.study.results import StudyResults


def best_cells(results: StudyResults, shown: int) -> tuple[list[str], list[list[str]]]:
    """Headings and rows: the best cells on the saved cell's table and positives, then their references."""
    view = View.of(results)
    saved = view.cells.filter(cell=view.saved).row(0, named=True)
    cells = view.cells.filter(table=saved["table"], positives=saved["positives"])
    ranked = cells.filter(split=pl.last("split")).sort("auc", descending=True, maintain_order=True)
    references = ranked.filter(is_reference=True, design=saved["design"])
    rows = []
    for cell in pl.concat([ranked.filter(is_reference=False).head(shown), references]).to_dicts():
        by_split = {row["split"]: row for row in cells.filter(cell=cell["cell"]).to_dicts()}
        figures = [with_margin(by_split.get(split), "auc") for split in view.splits]
        name = cell["learner"] if cell["is_reference"] else cell["cell"]
        rows.append([name, *figures, *[decimal(view.published(name))] * bool(view.study.paper)])
    titles = (
        [f">AUC, {title.lower()}" for title in view.splits.values()] if len(view.splits) > 1 else [">AUC"]
    )
    return ["Cell", *titles, *[">Paper, on its data"] * bool(view.study.paper)], rows
