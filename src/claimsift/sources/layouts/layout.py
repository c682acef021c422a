"""A layout: which headers hold which fields of a canonical table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from typing import NamedTuple

import polars as pl

from claimsift.sources.values.kind import Kind


@cache
def normalise(header: str) -> str:
    """Strip a header of the case, spaces and punctuation that vary between copies of a file."""
    return re.sub(r"[\W_]+", "", header.casefold())


@dataclass(frozen=True)
class Field:
    """One value of a row. Where a file has several of its headers, the first with a value gives it."""

    kind: Kind
    headers: tuple[str, ...]
    needs_column: bool = False
    needs_value: bool = False


def optional(kind: Kind, *headers: str) -> Field:
    """A field that a file may lack. Headers are separated by spaces."""
    return Field(kind, tuple(" ".join(headers).split()))


def required(kind: Kind, *headers: str, needs_value: bool = True) -> Field:
    """A field that a file must have."""
    return replace(optional(kind, *headers), needs_column=True, needs_value=needs_value)


def numbered(name: str, kind: Kind, header: str, count: int) -> dict[str, Field]:
    """The fields `name.1`, `name.2`, ..., which are gathered into the list `name`."""
    return {f"{name}.{slot}": optional(kind, header.format(slot)) for slot in range(1, count + 1)}


class Ignored(NamedTuple):
    """The rows of a publisher's file that are counted, with any dollars, and not kept."""

    condition: pl.Expr
    description: str  # completes "has rows ..."


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of one kind of file, across all its releases."""

    title: str
    table: str | None  # null for a publisher's file that claimsift has no use for
    fields: Mapping[str, Field]
    shape: Callable[[pl.DataFrame], pl.DataFrame] | None = None  # derives columns from the fields read
    not_data: str | None = None  # a pattern for the publisher's own rows that hold no data
    is_month_first: bool = False  # the publisher's order, for files whose dates do not show it
    allows_short_rows: bool = False
    is_mapped: bool = False
    ignored: Ignored | None = None
    #: Gives the columns that only a file's names, the innermost first, or its notice state.
    from_title: Callable[[Sequence[str], str], dict[str, str | date]] | None = None

    @cached_property
    def headers(self) -> frozenset[str]:
        """Every header that it reads, normalised."""
        return frozenset(normalise(header) for field in self.fields.values() for header in field.headers)

    @property
    def listed_id(self) -> str | None:
        """The id field, if this is a list of people in which a row needs nothing else."""
        return {"labels": "provider_id", "patients": "patient_id"}.get(self.table or "")

    def positions(self, names: Sequence[str]) -> dict[str, list[int]]:
        """Return the column positions of each field that this header has."""
        places = {normalise(name): place for place, name in reversed(list(enumerate(names)))}
        exact = {name.strip(): place for place, name in enumerate(names)}
        found = {
            name: [
                exact.get(one, places[normalise(one)]) for one in field.headers if normalise(one) in places
            ]
            for name, field in self.fields.items()
        }
        return {name: list(dict.fromkeys(places)) for name, places in found.items() if places}

    def header_of(self, column: str) -> str | None:
        """The usual header of a canonical column, or of its first slot."""
        slots = (field for name, field in self.fields.items() if re.fullmatch(rf"{column}(s?\.1| 1)?", name))
        return next((field.headers[0] for field in slots), None)

    def missing(self, names: Sequence[str]) -> list[str]:
        """Return the usual header of each required field that is absent."""
        found = self.positions(names)
        absent = [field for name, field in self.fields.items() if name not in found]
        return [field.headers[0] for field in absent if field.needs_column]


def text_of(rows: pl.DataFrame, *names: str) -> pl.Expr:
    """The same as `first_of`, as text."""
    return first_of(rows, *names).cast(pl.String)


def first_of(rows: pl.DataFrame, *names: str) -> pl.Expr:
    """Coalesce those of the columns that exist, or give null if none does."""
    present = [name for name in names if name in rows.columns]
    return pl.coalesce(present) if present else pl.lit(None)
