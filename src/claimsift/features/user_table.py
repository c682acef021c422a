"""The roles of the columns in a user's own table: its label, its provider, its year and its inputs."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from pydantic import BaseModel

from claimsift.core.errors import InputError
from claimsift.core.hashing import remix, stable_hash
from claimsift.sources.values.numbers import read_numbers

#: Text with more distinct values than this, or than half the rows, names things and is no category.
_MOST_LEVELS = 1000
#: The last word of an identifier's name, unless another word shows that the column counts them.
_IDENTIFIERS = {"id", "npi", "tin", "ein", "ccn", "upin"}
_COUNTING = {"n", "num", "count", "counts", "nunique", "unique", "distinct", "sum", "mean", "per", "by", "a"}
_PROVIDER_NAMES = {"providerid", "provider", "npi", "providernpi", "rndrngnpi", "prscrbrnpi", "rfrgnpi"}
_YES, _NO = ("1", "1.0", "true", "yes", "y"), ("0", "0.0", "false", "no", "n")


class Roles(BaseModel):
    """What each column of a table is for."""

    target: str
    group: str | None
    period: str = "period"
    #: Whether ids stored as floats lose their ".0". A model finds its folds by the ids as it first read them.
    has_whole_ids: bool = False
    numbers: list[str]
    categories: list[str]


def assign_roles(
    rows: pl.DataFrame, target: str, group: str | None, ignore: Sequence[str]
) -> tuple[Roles, list[str]]:
    """Decide what to learn from, with a note on each choice. An identifier or the year is never an input."""
    require(rows, [target, *filter(None, [group]), *ignore])
    if group == target:
        raise InputError(f"{target} cannot be both the target and the group. Name another group.")
    numbers, categories, notes = [], [], []
    unnamed = rows.drop(target, *ignore, strict=False).columns
    if not group and (group := _named(unnamed, "provider_id", _PROVIDER_NAMES)) not in (None, "provider_id"):
        notes.append(f"{group} is taken as the provider.")
    period = (
        _named([name for name in unnamed if _holds_years(rows[name])], "period", {"period", "year"})
        or "period"
    )
    if period != "period":
        notes.append(f"{period} is taken as the year.")
    for column in rows.drop(target, group or target, "provider_id", "period", period, *ignore, strict=False):
        if what := _not_an_input(column):
            notes.append(f"{column.name} is left out: it holds {what}.")
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
            numbers.append(column.name)
        elif column.dtype != pl.String:
            notes.append(f"{column.name} is left out: it holds {column.dtype}, not numbers or text.")
        elif column.n_unique() <= min(_MOST_LEVELS, len(rows) // 2):
            categories.append(column.name)
        elif not group and column.n_unique() == column.count() == len(rows):
            _refuse_spoilt_numbers(column)
            group = column.name
            notes.append(f"{column.name} is taken as each row's identifier.")
        else:
            _refuse_spoilt_numbers(column)
            notes.append(f"{column.name} is left out: it has too many values for a category.")
    if not numbers and not categories:
        raise InputError(f"The table has no column to learn from beside {target}. Add some.")
    if not group:
        notes.append(
            "No column names the provider, so rows cannot be held apart by it. Name one with --group."
        )
    are_whole = (
        bool(group)
        and rows[group or target].dtype.is_float()
        and _are_whole(rows[group or target].fill_nan(None))
    )
    return Roles(
        has_whole_ids=are_whole,
        target=target,
        group=group,
        period=period,
        numbers=numbers,
        categories=categories,
    ), notes


def require(rows: pl.DataFrame, columns: Sequence[str]) -> None:
    """Raise InputError if the table lacks any of these columns."""
    if missing := [name for name in columns if name not in rows.columns]:
        some = ", ".join(rows.columns[:12]) + ", ..." * (rows.width > 12)
        raise InputError(f"The table has no column {', '.join(missing)}. Its columns are {some}.")


def inputs_of(rows: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """The columns to learn from."""
    require(rows, [*roles.numbers, *roles.categories])
    kinds = dict.fromkeys(roles.numbers, pl.Float32()) | dict.fromkeys(roles.categories, pl.String())
    inputs = pl.DataFrame([rows[name].cast(kind, strict=False) for name, kind in kinds.items()])
    for name in roles.numbers:
        if len(odd := rows[name].filter(inputs[name].is_null()).drop_nulls()):
            raise InputError(f"{name} must hold numbers, but holds {odd[0]!r}. Correct it.")
    return inputs.fill_nan(None)


def keys_of(rows: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """provider_id, period and label. With no group, a row's identifier is a hash of its inputs."""
    if roles.group:
        require(rows, [roles.group])
        ids = rows[roles.group]
        ids = (
            ids.fill_nan(None).cast(pl.Int64) if ids.dtype.is_float() and roles.has_whole_ids else ids
        ).cast(pl.String)
        if ids.has_nulls():
            raise InputError(
                f"{roles.group} is empty in {ids.null_count():,} rows. Fill it in, or drop them."
            )
    else:
        ids = _content_hashes(inputs_of(rows, roles))
    absent = pl.repeat(None, len(rows), eager=True)
    periods = rows.get_column(roles.period, default=absent)
    if (years := periods.cast(pl.Int16, strict=False)).null_count() > periods.null_count():
        raise InputError(f"The column {roles.period} must hold years. Correct it, or give it another name.")
    labels = _labels(rows.get_column(roles.target, default=absent))
    return pl.DataFrame({"provider_id": ids, "period": years, "label": labels})


def _named(columns: Sequence[str], exact: str, spellings: set[str]) -> str | None:
    """The column called `exact`, or else the only one with such a name in any case or punctuation."""
    found = [name for name in columns if "".join(_words(name)) in spellings]
    return exact if exact in columns else found[0] if len(found) == 1 else None


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def _holds_years(column: pl.Series) -> bool:
    if not {"year", "yr", "period"} & set(_words(column.name)):
        return False
    years = column.drop_nulls().cast(pl.Float64, strict=False)
    return not years.is_empty() and bool(years.is_in([*map(float, range(1990, 2101))]).fill_null(False).all())


def _are_whole(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and bool(column.eq_missing(column.cast(pl.Int64, strict=False)).all())


def _not_an_input(column: pl.Series) -> str | None:
    """What a column holds, if it says who or when and nothing of conduct. Either could give a label away."""
    if _holds_years(column):
        return "years"
    words, values = _words(column.name), column.drop_nulls()
    values = values.drop_nans() if values.dtype.is_float() else values
    is_named = bool(words) and words[-1] in _IDENTIFIERS and not _COUNTING & set(words)
    if column.dtype == pl.String and is_named and column.n_unique() < len(column):
        return "identifiers"  # Text that differs in every row may yet be taken as the group.
    if not _are_whole(values):
        return None
    # An NPI is ten digits that start with 1 or 2, whatever its column is called.
    are_npis = not values.is_empty() and values.cast(pl.Float64).is_between(1e9, 3e9, closed="left").all()
    return "identifiers" if is_named or are_npis else None


def _labels(column: pl.Series) -> pl.Series:
    column = column.fill_nan(None) if column.dtype.is_float() else column
    words = column.cast(pl.String).str.strip_chars().str.to_lowercase()
    known = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)
    labels = words.replace_strict(known, default=None, return_dtype=pl.Int8)
    if len(odd := column.filter(labels.is_null() & column.is_not_null())):
        raise InputError(f"{column.name} holds {odd[0]!r}. A label must be 1 or 0, yes or no, or empty.")
    return labels


def _refuse_spoilt_numbers(column: pl.Series) -> None:
    odd = column.filter(read_numbers(column, False).is_null()).drop_nulls()
    if 0 < len(odd) < column.count() / 10:
        raise InputError(
            f"{column.name} holds numbers, but also {odd[0]!r}. Correct it, or --ignore the column."
        )


def _content_hashes(inputs: pl.DataFrame) -> pl.Series:
    hashes = np.zeros(len(inputs), np.uint64)
    for column in inputs:
        if column.dtype == pl.String:
            hashes = remix(hashes ^ stable_hash(column), 0)
        else:
            hashes = remix(hashes ^ column.fill_nan(None).fill_null(np.inf).to_numpy().view(np.uint32), 0)
    return pl.Series(hashes).cast(pl.String)
