"""Turn a database's typed values into the cells that an export of them would have."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from claimsift.sources.values.words import JOINER

#: PostgreSQL's infinite dates and times arrive as numbers beyond these. They mean "no date".
_MOST_DAYS, _MOST_TICKS = 90 * 10**6, 8 * 10**18


def from_arrow(field: pa.Field, column: pa.Array, time_zone: str | None) -> pl.Series:
    """Return a column as integers, doubles or text. A time with a zone becomes that of `time_zone`."""
    if isinstance(column.type, pa.OpaqueType | pa.JsonType):  # NUMERIC arrives so, as text
        column = column.storage
    kind = column.type
    if (field.metadata or {}).get(b"POSTGRESQL:type") == b"money":
        return pl.Series(column) / 100
    if pa.types.is_integer(kind) or pa.types.is_float64(kind) or kind in (pa.string(), pa.large_string()):
        return pl.Series(column)
    if pa.types.is_date32(kind) or pa.types.is_timestamp(kind):
        return _dates(pl.Series(column), time_zone)
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal128(kind):
        return pl.Series(column).cast(pl.String)  # As a double, a single's 12.3 would be 12.30000019.
    return from_python(column.to_pylist())


def from_python(values: Sequence[Any]) -> pl.Series:
    """Return values of any types as text. In SQLite, each cell of a column may have a type of its own."""
    cells = [value if value is None or type(value) is str else _text(value) for value in values]
    return pl.Series(cells, dtype=pl.String)


def _dates(column: pl.Series, time_zone: str | None) -> pl.Series:
    most = _MOST_DAYS if column.dtype == pl.Date else _MOST_TICKS
    column = column.set(~column.to_physical().is_between(-most, most).fill_null(True), None)
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        column = column.dt.convert_time_zone(time_zone or column.dtype.time_zone).dt.replace_time_zone(None)
    return column.cast(pl.String)


def _text(value: object) -> str:
    if isinstance(value, bytes):  # Bytes are text that was stored as such, or a hashed key.
        return value.decode() if value.isascii() and value.decode().isprintable() else value.hex()
    if isinstance(value, list):
        return JOINER.join(_text(each) for each in value if each is not None)
    return str(value)
