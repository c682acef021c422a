"""A table of any kind: one row an example, with a column that holds its label."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from claimsift.core import integrity
from claimsift.core.errors import InputError
from claimsift.core.hashing import remix, stable_hash
from claimsift.core.settings import Settings
from claimsift.sources import Dataset
from claimsift.sources.discovery import find_files, is_simulated
from claimsift.sources.readers.names import may_be_document
from claimsift.sources.records import SourceFile, passed_over
from claimsift.sources.user_table import read_table
from claimsift.sources.values.numbers import read_numbers

#: Text with more distinct values than this, or than half the rows, names things and is no category.
_MOST_LEVELS = 1000
_YES, _NO = ("1", "1.0", "true", "yes", "y"), ("0", "0.0", "false", "no", "n")


class Roles(BaseModel):
    """What each column of a table is for."""

    target: str
    group: str | None
    numbers: list[str]
    categories: list[str]


def refuse_options(settings: Settings) -> None:
    """The options for billing files would do nothing here, which must not pass unnoticed."""
    if given := settings.model_dump(exclude_defaults=True, exclude={"top", "seed", "labels"}):
        raise InputError(f"{', '.join(given)} is for billing files, not a finished table. Leave it out.")


def read_files(paths: Sequence[Path], text: Sequence[str], cache: Path) -> tuple[pl.DataFrame, Dataset]:
    """All the files' rows, in an order of their own, and a dataset that describes the files.

    Columns in `text` keep their leading zeros.
    """
    frames: dict[str, pl.DataFrame] = {}
    files = []
    given, others = find_files(paths)
    tables = [
        one
        for one in given
        if one.is_named or one.path.suffix == ".csv" or not may_be_document(one.path.name)
    ] or given
    others += [passed_over(one.path, "a document") for one in given if one not in tables]
    for path in (file.path for file in tables):
        digest = integrity.sha256(path)
        frames[digest] = rows = read_table(path, text)
        files.append(SourceFile(path, "table", rows=len(rows), size=path.stat().st_size, sha256=digest))
        first = next(iter(frames.values())).columns
        if odd := sorted(set(first) ^ set(rows.columns)):
            raise InputError(
                f"{path} and {files[0].path} differ in {', '.join(odd)}. Give files of one table."
            )
    rows = pl.concat(frames.values(), how="diagonal_relaxed")
    if rows.is_empty():
        raise InputError(f"{files[0].path} has no rows. Give a table with some.")
    dataset = Dataset(
        cache,
        (),
        tuple(files),
        is_simulated=is_simulated(file.path for file in files),
        passed_over=tuple(others),
    )
    rows = rows.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    return rows.sort(name for name, dtype in rows.schema.items() if not dtype.is_nested()), dataset


def assign_roles(
    rows: pl.DataFrame, target: str, group: str | None, ignore: Sequence[str]
) -> tuple[Roles, list[str]]:
    """Decide what to learn from, with a note on each choice. An identifier or the year is never an input."""
    require(rows, [target, *filter(None, [group]), *ignore])
    if group == target:
        raise InputError(f"{target} cannot be both the target and the group. Name another group.")
    group = group or ("provider_id" if "provider_id" in rows.columns else None)
    numbers, categories, notes = [], [], []
    for column in rows.drop(target, group or target, "provider_id", "period", *ignore, strict=False):
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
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
    return Roles(target=target, group=group, numbers=numbers, categories=categories), notes


def require(rows: pl.DataFrame, columns: Sequence[str]) -> None:
    """Refuse a table that lacks any of these."""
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
    return inputs


def keys_of(rows: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """provider_id, period and label. With no group, a row's identifier is a hash of its inputs."""
    if roles.group:
        require(rows, [roles.group])
        ids = rows[roles.group].cast(pl.String)
        if ids.has_nulls():
            raise InputError(
                f"{roles.group} is empty in {ids.null_count():,} rows. Fill it in, or drop them."
            )
    else:
        ids = _content_hashes(inputs_of(rows, roles))
    absent = pl.repeat(None, len(rows), eager=True)
    periods = rows.get_column("period", default=absent)
    if (years := periods.cast(pl.Int16, strict=False)).null_count() > periods.null_count():
        raise InputError("The column period must hold years. Correct it, or give it another name.")
    labels = _labels(rows.get_column(roles.target, default=absent))
    return pl.DataFrame({"provider_id": ids, "period": years, "label": labels})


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
