"""The results of a study, as they lie in its folder."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from claimsift.core import integrity
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.jobs.folder import STUDY, finish_move
from claimsift.study.execution.outcomes import OUTCOME
lazy from claimsift.study.summary import summarise

#: Raise this, and migrate older results, whenever a column or key changes its meaning.
FORMAT_VERSION = 1
INDEX, FITS, TUNING = STUDY, "results.parquet", "tuning.parquet"

COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("cell", "table", "learner", "design", "split", "step"), pl.String),
    "is_reference": pl.Boolean,
    **dict.fromkeys(("positives", "repeat", "fold", "run", "seed", "components"), pl.Int64),
    "settings": pl.String,
    "validation_auc": pl.Float64,
    **OUTCOME,
}


@dataclass(frozen=True)
class StudyResults:
    """The fits, cells and model in a study's folder. Each table is read when first asked for."""

    folder: Path

    @classmethod
    def open(cls, folder: str | Path) -> StudyResults:
        """The results that an earlier study left in `folder`."""
        results = cls(local_path(folder, "The study's folder"))
        finish_move(results.folder)
        try:
            version = results.index["format_version"]
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{folder} holds no finished study ({error}). Run the study again.") from None
        integrity.refuse_newer(f"The study in {folder}", version, FORMAT_VERSION)
        return results

    @cached_property
    def index(self) -> dict[str, Any]:
        """The study's cells, its tables, what was left out, and the inputs, settings and versions."""
        return dict(json.loads((self.folder / INDEX).read_bytes()))

    @cached_property
    def fits(self) -> pl.DataFrame:
        """One row for each fit that was measured on test rows."""
        return pl.read_parquet(self.folder / FITS, glob=False)

    @cached_property
    def tuning(self) -> pl.DataFrame:
        """One row for each fit that chose columns, settings or a threshold within the training rows."""
        return pl.read_parquet(self.folder / TUNING, glob=False)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """One row for each cell and split, with its mean figures and their margins."""
        return summarise(self.fits)

    @property
    def report(self) -> Path:
        """The self-contained page."""
        return self.folder / "report.html"

    @property
    def model(self) -> Path:
        """The folder that `score` takes."""
        return self.folder / "model"
