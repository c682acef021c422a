"""A study's results, arranged for the page."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from claimsift.core.programs import PROGRAMS
from claimsift.report.formats import ABSENT, decimal
from claimsift.study.data.samples import BY_PROVIDER, BY_ROW
from claimsift.study.data.tables import StudyTable
from claimsift.study.results import StudyResults
from claimsift.study.spec.cells import Counts, Study

SPLITS = {BY_ROW: "Split by row", BY_PROVIDER: "Providers apart"}
_TITLES = {name: program.title for name, program in PROGRAMS.items()} | {"table": "The table"}


@dataclass(frozen=True)
class View:
    """Each table of results has a column `factors` of its cell's factor names, and `by_<name>` for each."""

    study: Study
    tables: dict[str, StudyTable]
    fits: pl.DataFrame
    tuning: pl.DataFrame
    cells: pl.DataFrame
    saved: str

    @classmethod
    def of(cls, results: StudyResults) -> View:
        """Read the stored results."""
        study = Study.model_validate(results.index["study"])
        rows = (
            {"cell": cell.name, "factors": list(cell.factors)}
            | {f"by_{factor}": level for factor, level in cell.factors.items() if not cell.is_reference}
            for cell in study.cells
        )
        levels = pl.DataFrame(
            rows, infer_schema_length=None, schema_overrides={"factors": pl.List(pl.String)}
        )
        fits, tuning, cells = (
            each.join(levels, on="cell", maintain_order="left")
            for each in (results.fits, results.tuning, results.cells)
        )
        tables = {table["name"]: StudyTable(**table) for table in results.index["tables"]}
        return cls(study, tables, fits, tuning, cells, results.index["saved"]["cell"])

    @property
    def splits(self) -> dict[str, str]:
        """The splits that were run, with their titles. The last is the one to believe."""
        return {split: title for split, title in SPLITS.items() if split in self.fits["split"]}

    @property
    def published_tables(self) -> dict[str, Counts]:
        """The sizes of the paper's tables."""
        tables = self.study.paper.tables if self.study.paper else {}
        return {str(name): counts for name, counts in tables.items()}

    def published(self, cell: str, figure: str = "auc") -> float | None:
        """The paper's figure for a cell."""
        return self.study.paper.results.get(cell, {}).get(figure) if self.study.paper else None

    def having(self, rows: pl.DataFrame, *factors: str) -> pl.DataFrame:
        """The rows of cells that vary all these factors."""
        names = [f"by_{factor}" for factor in factors]
        return rows.drop_nulls(names) if set(names) <= set(rows.columns) else rows.clear()


def title_of(table: str) -> str:
    """A table's name in prose."""
    return _TITLES.get(table, table.capitalize())


def with_margin(row: dict[str, Any] | None, measure: str) -> str:
    """0.812 ± 0.014"""
    if not row or row[measure] is None:
        return ABSENT
    margin = row[f"{measure}_margin"]
    return decimal(row[measure]) + ("" if margin is None else f" ± {margin:.3f}")
