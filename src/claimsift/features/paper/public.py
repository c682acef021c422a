"""The Part B, Part D, DMEPOS and Combined tables of the `neural` and `rarity` papers."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.errors import InputError
from claimsift.features.paper.recipes import Recipe, recipe_for
from claimsift.features.paper.table import KEYS, PaperTable
from claimsift.sources import Dataset, Part

COMBINED = "combined"
#: The papers define that table on these programs, whatever others there are.
_COMBINES = ("part_b", "part_d", "dmepos")


def public_tables(dataset: Dataset, *, summaries: bool = False) -> dict[str, PaperTable]:
    """Build the papers' table of each public program in the dataset, and then their Combined table.

    Parameters
    ----------
    dataset
        As `claimsift.sources.load` returns it.
    summaries
        Build every table from the by-provider summary, as is done for a program without line files.

    Examples
    --------
    >>> from pathlib import Path
    >>> from claimsift import simulate, sources
    >>> list(public_tables(sources.load(simulate.public("data", providers=100), Path("cache"))))
    ['part_b', 'part_d', 'dmepos', 'combined']
    """
    possible = (
        recipe_for(dataset, program, summaries=summaries)
        for program in dataset.programs()
        if program.paper_numbers
    )
    if not (recipes := [recipe for recipe in possible if recipe]):
        files = "by-provider summaries" if summaries else "files"
        raise InputError(f"These tables need {files} of a Medicare program, such as Part B. Add some.")
    tables = {
        recipe.program.name: PaperTable(
            recipe.program.name,
            recipe.numbers,
            recipe.categories,
            recipe.notes,
            _in_parts(dataset, partial(recipe.rows, dataset), recipe.periods, recipe.program.title),
            recipe.from_lines,
        )
        for recipe in recipes
    }
    recipes = [recipe for recipe in recipes if recipe.program.name in _COMBINES]
    shared = [year for year in dataset.periods if all(year in recipe.periods for recipe in recipes)]
    if len(recipes) == len(_COMBINES) and shared:
        tables[COMBINED] = PaperTable(
            COMBINED,
            tuple(f"{recipe.program.name}_{name}" for recipe in recipes for name in recipe.numbers),
            recipes[0].categories,
            tuple(note for recipe in recipes for note in recipe.notes),
            _in_parts(dataset, partial(_combined, dataset, recipes), shared, "Combined"),
            recipes[0].from_lines,
        )
    return tables


def _in_parts(
    dataset: Dataset, rows: Callable[[Part], pl.DataFrame], periods: Iterable[int | None], title: str
) -> Callable[[], Iterator[pl.DataFrame]]:
    parts = [part for period in periods for part in dataset.parts(period)]
    return partial(workers.map_parts, rows, parts, f"Building the {title} table")


def _combined(dataset: Dataset, recipes: list[Recipe], part: Part) -> pl.DataFrame:
    """Providers in every program, under the specialty and gender that Part B gives them."""
    first, *others = (
        recipe.rows(dataset, part).select(
            *KEYS,
            *(recipe.categories if recipe is recipes[0] else ()),
            pl.col(recipe.numbers).name.prefix(f"{recipe.program.name}_"),
        )
        for recipe in recipes
    )
    for other in others:
        first = first.join(other, on=KEYS, maintain_order="left_right")
    return first
