"""Decide from a file's own cells whether it writes the day first, and decimals with a comma."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from claimsift.core.errors import InputError
from claimsift.sources.values import dates
from claimsift.sources.values.kind import Convention, Kind
from claimsift.sources.values.numbers import read_numbers

#: This many distinct cells that can be read only one way cannot be typing errors, and settle the file.
_ENOUGH_PROOF = 10
#: With fewer, each settles this many ambiguous cells. Few dates show their order, so they count for more.
_SETTLED_BY_ONE: dict[Convention, float] = {"day_first": 10, "decimal_comma": 0.99}
_DOUBTS: dict[Convention, str] = {
    "day_first": "could have the day or the month first",
    "decimal_comma": "could have decimals or thousands",
}
_REMEDIES: dict[Convention, str] = {
    "day_first": "Give --day-first or --month-first, or save the dates as 2024-01-31",
    "decimal_comma": "Put decimal_comma = true or decimal_comma = false at the top of a mapping, "
    "or save the numbers without a thousands separator",
}


@dataclass
class Column:
    """One column of a block of rows."""

    header: str
    kind: Kind
    cells: pl.Series
    distinct: pl.Series | None = None  # each cell once, if weighing them has already found that


class _Evidence(NamedTuple):
    """A column's distinct cells that can be read only with a convention, only without it, and both ways."""

    only_with: pl.Series
    only_without: pl.Series
    either: pl.Series


@dataclass
class _Cells:
    """Some cells of a file: how many, where the first stands, and a few of their distinct values."""

    values: set[object] = field(default_factory=set)
    first: str = ""
    count: int = 0

    def add(self, column: Column, cells: pl.Series, lines: pl.Series) -> None:
        if cells.is_empty():
            return
        rows = column.cells.is_in(cells.implode()).arg_true()
        self.first = (
            self.first or f"line {lines[rows[0]]}, column {column.header}: {str(column.cells[rows[0]])!r}"
        )
        self.values.update(cells.head(_ENOUGH_PROOF))
        self.count += len(rows)


def _no_cells() -> dict[Convention, _Cells]:
    return {convention: _Cells() for convention in _DOUBTS}


@dataclass
class Conventions:
    """A file's date order and decimal mark. American ones are assumed until its cells show otherwise."""

    stated: dict[Convention, bool] = field(default_factory=dict)
    #: Whether the file looks as those with decimal commas do, so that a point needs proof too.
    is_european: bool = False
    #: Whether the publisher writes the month first, so that this needs no proof.
    is_month_first: bool = False
    _found: dict[Convention, bool] = field(default_factory=dict)
    _proof: dict[Convention, _Cells] = field(default_factory=_no_cells)
    _doubts: dict[Convention, _Cells] = field(default_factory=_no_cells)

    def has(self, convention: Convention | None) -> bool:
        """Whether cells are now read with this convention."""
        return convention is not None and (self._found | self.stated).get(convention, False)

    @property
    def in_force(self) -> set[Convention]:
        """The conventions now in use. If they change, earlier blocks were misread."""
        return {convention for convention in _DOUBTS if self.has(convention)}

    @property
    def has_plain_numbers(self) -> bool:
        """Whether 1.234 may be parsed as it stands, rather than kept as text until its meaning is known."""
        return not self.has("decimal_comma") and (not self.is_european or "decimal_comma" in self.stated)

    def start_again(self) -> None:
        """Forget the cells that were counted, since the file is about to be read from its top."""
        self._proof, self._doubts = _no_cells(), _no_cells()

    def observe(self, columns: Sequence[Column], lines: pl.Series) -> None:
        """Count a block's evidence. The majority wins, so that a typing error is blamed and not the rest."""
        for convention, weigh in _WEIGHING.items():
            if convention in self.stated or len(self._proof[convention].values) >= _ENOUGH_PROOF:
                continue
            weighed = [(column, weigh(column)) for column in columns if column.kind.convention == convention]
            only_with = sum(len(evidence.only_with) for _, evidence in weighed)
            only_without = sum(len(evidence.only_without) for _, evidence in weighed)
            if convention not in self._found and (only_with or only_without):
                self._found[convention] = only_with > only_without
                self._doubts[convention] = _Cells()
            for column, evidence in weighed:
                proof = evidence.only_with if self.has(convention) else evidence.only_without
                self._proof[convention].add(column, proof, lines)
                self._doubts[convention].add(column, self._doubtful(convention, evidence.either), lines)

    def check(self, name: str) -> None:
        """Raise InputError if too few cells in the file show how the ambiguous ones are meant."""
        for convention, doubts in self._doubts.items():
            proof = self._proof[convention]
            if len(proof.values) >= _ENOUGH_PROOF:
                continue
            has_lone_proof = proof.count == 1 and not self.is_european
            if doubts.count > proof.count * _SETTLED_BY_ONE[convention]:
                why = "nothing in the file settles it"
                if proof.count:
                    why = f"only {proof.first}{' and a few more' * (proof.count > 1)} would settle it"
                problem = f"{doubts.first} {_DOUBTS[convention]}, and {why}"
            elif convention == "decimal_comma" and self.has(convention) and has_lone_proof:
                problem = f"{proof.first} is the only number with a decimal comma"
            else:
                continue
            raise InputError(f"{name}, {problem}. {_REMEDIES[convention]}.")

    def _doubtful(self, convention: Convention, either: pl.Series) -> pl.Series:
        """Return the ambiguous cells that need proof, since their reading is unusual for such a file."""
        is_found, is_foreign = convention in self._found, self.has(convention)
        if convention == "day_first":
            return either if is_foreign or not (is_found or self.is_month_first) else either.clear()
        if not self.is_european:
            return either if is_foreign else either.clear()
        # Three decimals are rare in billing, and thousands are not.
        decimal_mark = "," if is_foreign else "."
        return either.filter(either.str.contains(decimal_mark, literal=True)) if is_found else either


def _weigh_dates(column: Column) -> _Evidence:
    cells = column.distinct = column.cells.cast(pl.String).unique()
    cells = cells.filter(cells.str.contains(r"^\W*(\d\d?\W\d\d?\W\d\d|[\d,. ]+$)"))
    if cells.is_empty():
        return _Evidence(cells, cells, cells)
    parts = dates.tidy(cells.str.strip_chars()).str.extract_groups(dates.NUMERIC_DATE)
    first, second = parts.struct.unnest().cast(pl.Int8).get_columns()
    if column.kind.month_only and (first == 1).all() != (second == 1).all():
        shown = cells.filter(first.is_not_null())
        none = cells.clear()
        return _Evidence(shown, none, none) if (first == 1).all() else _Evidence(none, shown, none)
    return _Evidence(
        cells.filter((first > 12) & (second <= 12)),
        cells.filter((second > 12) & (first <= 12)),
        cells.filter((first != second) & (first <= 12) & (second <= 12)),
    )


def _weigh_numbers(column: Column) -> _Evidence:
    cells = column.cells
    if cells.dtype == pl.Float64:
        return _Evidence(cells.clear(), cells.filter(cells != cells.floor()).unique(), cells.clear())
    cells = column.distinct = cells.unique()
    with_comma, with_point = (read_numbers(cells.str.strip_chars(), comma) for comma in (True, False))
    return _Evidence(
        cells.filter(with_comma.is_not_null() & with_point.is_null()),
        cells.filter(with_point.is_not_null() & with_comma.is_null()),
        cells.filter(with_comma != with_point),
    )


_WEIGHING: dict[Convention, Callable[[Column], _Evidence]] = {
    "day_first": _weigh_dates,
    "decimal_comma": _weigh_numbers,
}


def has_grouping_points(numbers: Sequence[str]) -> bool:
    """Whether a column's first cells are whole numbers but for some such as 1.200, which may be whole too."""
    pointed = [cell.strip() for cell in numbers if "." in cell]
    is_grouped = all(re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+", cell) for cell in pointed)
    return bool(pointed) and is_grouped and any(cell.strip().isdigit() for cell in numbers)
