"""ANOVA and Tukey's letters for whatever a grid varies."""

from collections.abc import Sequence

import polars as pl

from claimsift.core.errors import InputError
from claimsift.evaluate.significance import anova, tukey
from claimsift.report.blocks import Panel, Section, Table
from claimsift.report.formats import ABSENT, count, decimal, words
from claimsift.study.report.view import View

#: Letters for more levels than this cannot be read.
_MOST_LEVELS = 40
_CAUTION = (
    "Both tests are on each fit's AUC. Levels that share a letter do not differ at the 5% level, and a is "
    "the best. As in the papers, fits count as independent although they share rows, so the tests find "
    "differences too readily."
)


def significance(view: View) -> list[Section]:
    """For each grid, the main effects together and then each factor alone."""
    panels = []
    for fits in view.fits.filter(is_reference=False).partition_by("factors"):
        varied = [name for name in fits["factors"][0] if 1 < fits[f"by_{name}"].n_unique() <= _MOST_LEVELS]
        if varied:
            panels.append(Panel(f"ANOVA of {', '.join(varied)}", variance_table(view, fits, varied)))
            panels += [
                Panel(f"Tukey groups by {name}", letter_table(view, fits, f"by_{name}")) for name in varied
            ]
    return [Section("Significance", [_CAUTION], panels)] if panels else []


def letters(fits: pl.DataFrame, column: str) -> dict[str, tuple[float, str]]:
    """Each level's mean AUC and letters, the best first. Too few fits give no letters."""
    try:
        groups = tukey(fits, "auc", column).groups
    except InputError:
        means = fits.group_by(level=column, maintain_order=True).agg(mean=pl.mean("auc"))
        groups = means.sort("mean", descending=True).with_columns(letters=pl.lit(ABSENT))
    return {level: (mean, own) for level, mean, own in groups["level", "mean", "letters"].rows()}


def letter_table(view: View, fits: pl.DataFrame, column: str) -> Table:
    """Means and letters under each split, side by side."""
    by_split = [letters(fits.filter(split=split), column) for split in view.splits]
    rows = []
    for level in by_split[0]:
        figures = (each.get(level, (None, ABSENT)) for each in by_split)
        rows.append([level, *(text for mean, own in figures for text in (decimal(mean), own))])
    titles = view.splits.values() if len(view.splits) > 1 else ["AUC"]
    return Table(
        [words(column.removeprefix("by_")), *(t for title in titles for t in (title, "Group"))], rows
    )


def variance_table(view: View, fits: pl.DataFrame, factors: Sequence[str]) -> Table:
    """The factors' main effects under each split."""
    rows = []
    for split, title in view.splits.items():
        try:
            terms = anova(fits.filter(split=split), "auc", [f"by_{name}" for name in factors])
        except InputError as error:
            rows.append([title, str(error), *[ABSENT] * 4])
            continue
        for term, degrees, squares, _, ratio, chance in terms.rows():
            shown = "< 0.001" if chance is not None and chance < 0.001 else decimal(chance)
            rows.append(
                [title, term.removeprefix("by_"), count(degrees), decimal(squares), decimal(ratio, 1), shown]
            )
    return Table(["Protocol", "Term", "Degrees", "Sum of squares", "F", "p"], rows, text_columns=2)
