"""Any table in the one form that the learners read: float32 numbers and coded categories."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from claimsift.core.errors import InputError
from claimsift.evaluate.metrics import Array as Array

type Levels = list[str | None]
_STACKED_ROWS = 8192  # This many rows can be transposed in the cache.
_DENSE_CELLS = 2**22  # A sparse table is made dense 16 MB at a time.
_TEXT = (pl.String, pl.Categorical, pl.Enum)


class Schema(NamedTuple):
    """A table's columns: their names, if it has any, and each category's levels (None for a number)."""

    names: list[str] | None
    levels: list[Levels | None]

    @property
    def level_counts(self) -> list[int]:
        """How many levels each category has."""
        return [len(levels) for levels in self.levels if levels is not None]

    @property
    def input_columns(self) -> Array:
        """For each one-hot input, the column of `Table.matrix` that it comes from."""
        widths = [1] * self.levels.count(None) + self.level_counts
        return np.repeat(np.arange(len(widths)), widths)

    def name(self, position: int) -> str:
        """A column's name, or scikit-learn's stand-in for one."""
        return self.names[position] if self.names else f"x{position}"

    def input_names(self) -> list[str]:
        """The one-hot inputs in the learners' order: the numbers, then `column=level` for each category."""
        columns = [(self.name(position), levels) for position, levels in enumerate(self.levels)]
        numbers = [name for name, levels in columns if levels is None]
        return numbers + [f"{name}={level}" for name, levels in columns for level in levels or ()]

    def shares(self, amounts: Array) -> Array:
        """Amounts for the columns of `Table.matrix`, as shares of their sum in this schema's own order."""
        places = np.argsort([levels is not None for levels in self.levels], kind="stable")
        return np.asarray(amounts[np.argsort(places)] / (amounts.sum() or 1), np.float64)


@dataclass(frozen=True, eq=False)
class Table:
    """A table encoded once, which every learner accepts in place of `X`.

    Make one with `Table.of`. `take` gives a fold without copying, and fits on the same `Table` object share
    its binned data.

    Parameters
    ----------
    schema : Schema
        The columns' names and the categories' levels.
    numbers : float32 array or CSR matrix of shape (rows, numeric columns)
        NaN is a missing number. A sparse table has no categories.
    codes : int32 array of shape (rows, categories)
        Each value's place among its levels, or -1 for a level that the schema does not have.
    rows : int32 array
        The rows of `numbers` and `codes` that belong to this table.

    Examples
    --------
    >>> table = Table.of(pl.DataFrame({"paid": [10.0, 20.0, 30.0], "state": ["FL", "TX", "FL"]}))
    >>> table.schema.input_names()
    ['paid', 'state=FL', 'state=TX']
    >>> table.take([0, 2]).shape
    (2, 2)
    """

    schema: Schema
    numbers: Array | sparse.csr_matrix
    codes: Array
    rows: Array
    _cache: dict[Hashable, list[Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, X: Any, like: Schema | None = None) -> Table:
        """Encode a NumPy, SciPy, pandas or Polars table. Text and categorical columns become categories.

        With `like`, the columns must be that schema's, and its levels are used.
        """
        if isinstance(X, Table):
            return X if like is None or like == X.schema else X._recoded(like)
        if sparse.issparse(X):
            return cls.of(cls._of_sparse(X), like)
        if not hasattr(X, "columns"):
            text = np.asarray(X).dtype.kind in "OU"
            X = check_array(X, dtype=None if text else "numeric", ensure_all_finite=False)
        if 0 in X.shape:
            raise InputError(f"The table has shape {X.shape}. Give at least one row and one column.")
        named = hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)
        schema = Schema(list(X.columns) if named else None, [None] * X.shape[1])
        if like is not None:
            _check_columns(schema, like)
        if isinstance(X, np.ndarray) and X.dtype.kind not in "OU" and not (like and like.level_counts):
            with np.errstate(over="ignore"):
                numbers = np.require(X, np.float32, ["C", "A"])
            codes = np.empty((len(X), 0), np.int32)
        else:
            numbers, codes = _encode(X, schema, like)
        _check_finite(numbers, schema)
        return cls.of_arrays(like or schema, numbers, codes)

    @classmethod
    def of_arrays(cls, schema: Schema, numbers: Array | sparse.csr_matrix, codes: Array) -> Table:
        """Make a table of every row of arrays that are already encoded."""
        return cls(schema, numbers, codes, np.arange(len(codes), dtype=np.int32))

    @classmethod
    def _of_sparse(cls, X: Any) -> Table:
        with np.errstate(over="ignore"):
            checked = check_array(X, "csr", dtype=np.float32, ensure_all_finite=False, copy=True)
        numbers, schema = sparse.csr_matrix(checked), Schema(None, [None] * X.shape[1])
        numbers.sum_duplicates()
        if len(infinite := numbers.indices[np.isinf(numbers.data)]):
            raise _not_finite(schema, infinite[0])
        return cls.of_arrays(schema, numbers, np.empty((X.shape[0], 0), np.int32))

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.numbers))

    @property
    def dense_rows(self) -> int:
        """How many rows of a sparse table to make dense at a time."""
        return max(1, _DENSE_CELLS // self.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.schema.levels)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Table:
        """Rows, as scikit-learn's cross-validation asks for them."""
        return self.take(rows[0] if isinstance(rows, tuple) else rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another process leaves the binned data behind."""
        return Table, (self.schema, self.numbers, self.codes, self.rows)

    def take(self, rows: ArrayLike | slice) -> Table:
        """The rows at these positions, or under this mask, sharing this table's memory."""
        chosen = self.rows[rows if isinstance(rows, slice) else np.asarray(rows)]
        return Table(self.schema, self.numbers, self.codes, np.ascontiguousarray(chosen))

    def dense(self) -> Table:
        """Return this table, or a dense copy of its rows if it is sparse."""
        if not self.is_sparse:
            return self
        numbers: sparse.csr_matrix = self.matrix()
        return Table.of_arrays(self.schema, numbers.toarray(), self.codes[self.rows])

    def dense_batches(self) -> Iterator[tuple[slice, Table]]:
        """Yield positions with a dense table of those rows: a dense table whole, a sparse one in parts."""
        if not self.is_sparse:
            yield slice(None), self
            return
        for start in range(0, len(self), self.dense_rows):
            rows = slice(start, start + self.dense_rows)
            yield rows, self.take(rows).dense()

    def matrix(self) -> Any:
        """Copy the numbers, then each category's code (NaN if unknown), as float32. Sparse stays sparse."""
        if self.is_sparse:
            return self.numbers[self.rows]
        codes = self.codes.take(self.rows, axis=0).astype(np.float32)
        codes[codes < 0] = np.nan
        return np.hstack([self.numbers.take(self.rows, axis=0), codes])

    def one_hot(self) -> Any:
        """Copy the columns of `Schema.input_names` as float32. Sparse stays sparse."""
        if self.is_sparse:
            return self.matrix()
        codes = self.codes[self.rows].T
        levels = [
            code[:, None] == np.arange(n) for code, n in zip(codes, self.schema.level_counts, strict=True)
        ]
        return np.hstack([self.numbers[self.rows], *levels], dtype=np.float32)

    def pieces(self, size: int = 65_536) -> Iterator[Table]:
        """Split into tables of consecutive rows, for work whose copies should stay small."""
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    @contextmanager
    def cached(self, key: Hashable, build: Callable[[], Any]) -> Iterator[Any]:
        """Build something from these rows and keep it for later fits. Each thread gets a copy of its own."""
        unused = self._cache.setdefault(key, [])
        try:
            built = unused.pop()
        except IndexError:
            built = build()
        yield built
        unused.append(built)

    def _recoded(self, like: Schema) -> Table:
        _check_columns(self.schema, like)
        codes, category = self.codes[self.rows], 0
        for position, (own, wanted) in enumerate(zip(self.schema.levels, like.levels, strict=True)):
            if (own is None) != (wanted is None):
                raise _changed_kind(like, position)
            if own is not None and wanted is not None:
                places = {level: code for code, level in enumerate(wanted)}
                new_codes = np.array([*(places.get(level, -1) for level in own), -1])
                codes[:, category] = new_codes[codes[:, category]]
                category += 1
        return Table.of_arrays(like, self.numbers[self.rows], codes)


def _check_columns(given: Schema, fitted: Schema) -> None:
    if given.names and fitted.names and given.names != fitted.names:
        odd = sorted(set(given.names) ^ set(fitted.names))
        differ = f"differ from those fitted in {', '.join(odd)}"
        cause = differ if odd else "are in another order than when fitted"
        raise InputError(f"The columns {cause}. Select the learner's feature_names_in_.")
    if len(given.levels) != len(fitted.levels):
        raise InputError(
            f"X has {len(given.levels)} features, but it is expecting {len(fitted.levels)} features as "
            "input. Give the columns that the learner was fitted on."
        )


def _changed_kind(like: Schema, position: int) -> InputError:
    kind = "numbers" if like.levels[position] is None else "categories"
    return InputError(f"Column {like.name(position)} held {kind} when fitted. Give it the same type now.")


def _not_finite(schema: Schema, position: int) -> InputError:
    name = schema.name(position)
    return InputError(f"Column {name} holds infinity or a number too large for float32. Make it missing.")


def _check_finite(numbers: Array, schema: Schema) -> None:
    extremes = [extreme.reduce(numbers, axis=None, initial=0) for extreme in (np.fmin, np.fmax)]
    if np.isinf(extremes).any():
        positions = [position for position, levels in enumerate(schema.levels) if levels is None]
        raise _not_finite(schema, positions[np.isinf(numbers).any(axis=0).argmax()])


def _column(X: Any, position: int) -> pl.Series:
    if isinstance(X, pl.DataFrame):
        return X.to_series(position)
    values = X[:, position] if isinstance(X, np.ndarray) else X.iloc[:, position]
    if values.dtype.kind in "biuf":
        return pl.Series(values)
    if not isinstance(values, np.ndarray):
        if values.dtype != object:
            return _levels(values) if values.dtype == "category" else pl.Series(values)
        values = values.to_numpy(na_value=None)
    if any(isinstance(value, str) for value in values):
        return pl.Series([None if value is None or value != value else str(value) for value in values])
    return pl.Series(values.astype(np.float64), nan_to_null=True)


def _levels(values: Any) -> pl.Series:
    """A pandas category as text. One missing value turns the level 1 into 1.0, so undo that."""
    text = pl.Series(values.astype("string"))
    return text.str.strip_suffix(".0") if values.cat.categories.dtype.kind == "f" else text


def _encode(X: Any, schema: Schema, like: Schema | None) -> tuple[Array, Array]:
    """Return the numbers and the codes, and write each category's levels into `schema`."""
    numbers: list[pl.Series] = []
    codes: list[pl.Series] = []
    for position in range(X.shape[1]):
        column = _column(X, position).alias(str(position))
        is_category = isinstance(column.dtype, _TEXT)
        if like is not None and is_category != (like.levels[position] is not None):
            if column.null_count() < len(column):
                raise _changed_kind(like, position)
            is_category = not is_category
        if is_category:
            column = column.cast(pl.String)
            levels = (like and like.levels[position]) or column.unique().sort().to_list()
            schema.levels[position] = levels
            codes.append(_code(column, levels))
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean or column.null_count() == len(column):
            numbers.append(column.cast(pl.Float32))
        else:
            raise InputError(f"Column {schema.name(position)} is {column.dtype}. Make it a number or text.")
    return _stack(numbers, len(X), np.float32), _stack(codes, len(X), np.int32)


def _code(column: pl.Series, levels: Levels) -> pl.Series:
    """Each value's place among the levels, of which None, being sorted first, is place 0."""
    has_null = levels[0] is None
    known = pl.Enum([level for level in levels if level is not None])
    codes = (column.cast(known, strict=False).to_physical().cast(pl.Int32) + int(has_null)).fill_null(-1)
    return codes.set(column.is_null(), 0) if has_null else codes


def _stack(columns: list[pl.Series], rows: int, dtype: Any) -> Array:
    # NumPy's own memory comes in huge pages where the system has them, which speeds up shuffled reads.
    stacked, frame = np.empty((rows, len(columns)), dtype), pl.DataFrame(columns)
    for start in range(0, len(frame), _STACKED_ROWS):
        stacked[start : start + _STACKED_ROWS] = frame.slice(start, _STACKED_ROWS).to_numpy()
    return stacked
