"""What the papers take from each public program, and how one part of it is computed."""

from dataclasses import dataclass

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.programs import Program
from claimsift.core.tables import IDENTITY, TOTALS
from claimsift.features.paper import statistics
from claimsift.features.paper.table import KEYS
from claimsift.sources import Dataset, Part

_SUMMARY_COLUMNS = tuple(column for column in TOTALS if column not in IDENTITY)

# CMS blanks counts from 1 to 10, and the papers put the midpoint in their place.
_SUPPRESSED = 5.0


@dataclass(frozen=True)
class Recipe:
    """How one program's table is made from the files at hand."""

    program: Program
    from_lines: bool
    periods: tuple[int | None, ...]
    columns: tuple[str, ...]
    categories: tuple[str, ...]
    #: For each year that has no drug flag, the codes that other years flag.
    drug_codes: dict[int | None, list[str]]
    notes: tuple[str, ...]

    @property
    def numbers(self) -> tuple[str, ...]:
        """The table's numeric columns."""
        return statistics.names(self.columns) if self.from_lines else self.columns

    def rows(self, dataset: Dataset, part: Part) -> pl.DataFrame:
        """The table's rows for one share of one year's providers."""
        source = dataset.scan(self.program.lines if self.from_lines else self.program.totals, part)
        source = source.drop_nulls("provider_id")
        if not self.from_lines:
            filled = [pl.col(name).fill_null(_SUPPRESSED if _is_count(name) else 0) for name in self.columns]
            return source.select(*KEYS, *self.categories, *filled).sort(KEYS).collect()
        keys = ["provider_id", *self.categories]
        source = source.drop_nulls("code").with_columns(pl.col("patients").fill_null(_SUPPRESSED))
        if part.period in self.drug_codes:
            source = source.filter(~pl.col("code").is_in(self.drug_codes[part.period]))
        elif self.program.is_own_services:
            source = source.filter(pl.col("is_drug").ne_missing(True))
        table = statistics.summarise(source.select(*keys, *self.columns).collect(), keys, self.columns)
        return table.insert_column(1, pl.lit(part.period, IDENTITY["period"]).alias("period"))


def recipe_for(dataset: Dataset, program: Program, *, summaries: bool) -> Recipe | None:
    """The recipe on line files or, failing those or on request, on summaries. None without either."""
    from_lines = not summaries and dataset.has(program.lines)
    table, title = program.lines if from_lines else program.totals, program.title
    given = {year: dataset.columns(table, year) for year in dataset.periods if dataset.has(table, year)}
    if not given:
        return None
    # Like the papers, leave out a column that some year lacks.
    wanted = program.paper_numbers if from_lines else _SUMMARY_COLUMNS
    columns = tuple(name for name in wanted if all(name in present for present in given.values()))
    if not columns:
        raise InputError(
            f"The {title} files share none of the papers' numeric columns. Give them as CMS publishes them."
        )
    named = program.paper_categories
    categories = tuple(name for name in named if any(name in present for present in given.values()))

    notes = []
    if not from_lines:
        notes.append(f"{title}: the papers' method on the by-provider summary's columns, not on their table.")
    elif absent := [name for name in (*named, *wanted) if name not in (*categories, *columns)]:
        notes.append(f"{title}: left out because the files lack them: {', '.join(absent)}.")
    summary_years = [year for year in dataset.periods if dataset.has(program.totals, year)]
    if unused := [str(year) for year in summary_years if year not in given]:
        notes.append(f"{title}: left out because they have no line file: {', '.join(unused)}.")

    drug_codes: dict[int | None, list[str]] = {}
    if from_lines and program.is_own_services:
        flagged = [year for year, present in given.items() if "is_drug" in present]
        drug_codes = {
            year: _drug_codes(dataset, table, year, flagged) for year in given if year not in flagged
        }
        remedy = (
            "so each code took its flag from the nearest year that has the code."
            if flagged
            else "and no other year gives one, so its drug rows were kept."
        )
        notes += [f"{title} of {year} has no drug flag, {remedy}" for year in drug_codes]
    return Recipe(program, from_lines, tuple(given), columns, categories, drug_codes, tuple(notes))


def _is_count(column: str) -> bool:
    return bool({"patients", "claims", "services"} & set(column.split("_")))


def _drug_codes(dataset: Dataset, table: str, year: int | None, flagged: list[int | None]) -> list[str]:
    flags: dict[str, bool] = {}
    for other in sorted(flagged, key=lambda other: abs((other or 0) - (year or 0))):
        lines = dataset.scan(table, period=other).drop_nulls(["code", "is_drug"])
        found = lines.group_by("code").agg(pl.col("is_drug").any()).collect(engine="streaming")
        flags = dict(found.iter_rows()) | flags
    return sorted(code for code, is_drug in flags.items() if is_drug)
