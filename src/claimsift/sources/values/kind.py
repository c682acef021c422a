"""`Kind`, which describes how to parse one kind of column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

#: How databases (Teradata writes ?), R, pandas, SAS and spreadsheets write a missing value.
MISSING = frozenset(
    {"", "NA", "N/A", "#N/A", "NULL", "\\N", "NAN", "NAT", "<NA>", "NONE", ".", "-", "?", "(NULL)"}
)

#: A way of writing that differs between countries, and holds for a whole file.
Convention = Literal["day_first", "decimal_comma"]


class Parsed(NamedTuple):
    """A column's values, and the distinct cells that could not be read. Those are null among the values."""

    values: pl.Series
    unreadable: pl.Series | None = None
    placeholders: pl.Series | None = None  # the distinct cells that stand for no value


@dataclass(frozen=True)
class Kind:
    """How to read one kind of column."""

    expected: str  # completes "... is not"
    read: Callable[[pl.Series, bool], pl.Series]  # trimmed text and the convention -> values, null if bad
    missing: frozenset[str] = MISSING
    quick: Callable[[pl.Series], pl.Series | None] | None = None  # the values, if the column is tidy
    convention: Convention | None = None
    tidy: str | None = None  # a pattern for cells that are their own value
    month_only: bool = False  # dates whose day is always the first
    #: Which of the values that were read stand for no value, as 9999-12-31 does.
    is_placeholder: Callable[[pl.Series], pl.Series] | None = None
    #: What to do about some unreadable cells, where there is more to say than "Correct the row".
    advice: Callable[[Sequence[str]], str | None] | None = None
    #: Whether one unknown cell puts the meaning of the others in doubt, so that its row cannot be skipped.
    is_all_or_nothing: bool = False

    def parse(self, cells: pl.Series, convention: bool = False, distinct: pl.Series | None = None) -> Parsed:
        """Parse a column. The slow, tolerant parsing runs once per distinct cell and not once per row."""
        if self.quick and (values := self.quick(cells)) is not None:
            return Parsed(values)
        cells = cells.cast(pl.String)
        distinct = cells.unique() if distinct is None else distinct
        if self.tidy and distinct.str.contains(self.tidy).all():
            return Parsed(cells)
        trimmed = pl.first().str.normalize("NFKC").str.strip_chars()
        is_given = ~trimmed.str.to_uppercase().is_in(self.missing)
        text = distinct.to_frame().select(pl.when(is_given).then(trimmed)).to_series()
        values = self.read(text, convention)
        unreadable = placeholders = None
        if values.null_count() > text.null_count():
            unreadable = distinct.filter(values.is_null() & text.is_not_null())
        if self.is_placeholder and (is_placeholder := self.is_placeholder(values).fill_null(False)).any():
            values, placeholders = values.set(is_placeholder, None), distinct.filter(is_placeholder)
        if cells.is_empty():
            return Parsed(values)
        if values.dtype == pl.String and values.equals(distinct):
            return Parsed(cells)
        # An Enum finds each cell's place among the distinct ones three times as fast as replace_strict.
        is_cell = distinct.is_not_null()
        places = cells.cast(pl.Enum(distinct.filter(is_cell))).to_physical()
        return Parsed(values.filter(is_cell).gather(places), unreadable, placeholders)


def by_expression(expression: pl.Expr) -> Callable[[pl.Series, bool], pl.Series]:
    """Make a Kind's `read` function from an expression on `pl.first()`."""
    return lambda text, _: text.to_frame().select(expression).to_series()
