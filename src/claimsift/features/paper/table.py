"""A paper's table, made a part at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

KEYS = ("provider_id", "period")


@dataclass(frozen=True)
class PaperTable:
    """Rows of provider_id, period, `categories` and `numbers`. No row is computed until it is asked for."""

    name: str
    numbers: tuple[str, ...]
    categories: tuple[str, ...]
    #: Sentences on where the table departs from the paper's, and why.
    notes: tuple[str, ...]
    #: Yields the rows in parts of bounded size.
    parts: Callable[[], Iterator[pl.DataFrame]]
    #: Whether it is made from detailed rows, as the paper's was, and not from summaries.
    is_as_published: bool = True

    def collect(self) -> pl.DataFrame:
        """The whole table, by period and provider."""
        return pl.concat(self.parts()).sort("period", "provider_id", *self.categories)


def one_hot[Frame: (pl.DataFrame, pl.LazyFrame)](rows: Frame, levels: Mapping[str, Sequence[str]]) -> Frame:
    """Replace each category by a 0/1 column for each of its `levels`, named like `specialty=Urology`."""
    indicators = [
        pl.col(category).eq_missing(level).cast(pl.UInt8).alias(f"{category}={level}")
        for category, names in levels.items()
        for level in names
    ]
    return rows.with_columns(indicators).drop(list(levels))
