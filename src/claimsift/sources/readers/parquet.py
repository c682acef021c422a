"""Read Parquet files in batches. A row's number serves as its line number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from claimsift.core.errors import InputError
from claimsift.sources.readers.table import LINE, Block, Header, Request
from claimsift.sources.values.words import JOINER

_BATCH_ROWS = 200_000


@dataclass(frozen=True)
class Parquet:
    """A Parquet file of any layout."""

    path: Path
    member: str | None = None

    def headers(self) -> Iterator[Header]:
        """The column names."""
        yield Header(self.scan().collect_schema().names())

    def blocks(self, header: Header, request: Request) -> Iterator[Block]:
        """The rows, with all but numbers as text, so that they are checked like those of any other file."""
        types = self.scan().collect_schema().dtypes()
        columns = [self._column(at, types[at], request).alias(str(at)) for at in request.positions]
        rows = self.scan().select(columns).with_row_index(LINE, 1).cast({LINE: pl.Int64})
        for cells in rows.collect_batches(chunk_size=_BATCH_ROWS):
            yield Block(cells, partial(_text_at, cells)).without_long_fields()

    def count_rows(self) -> int:
        """How many rows the file's footer states."""
        return int(self.scan().select(pl.len()).collect().item())

    def scan(self) -> pl.LazyFrame:
        """The rows with the types that they were saved with."""
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)

    def _column(self, position: int, dtype: pl.DataType, request: Request) -> pl.Expr:
        column = pl.nth(position)
        if position in request.numbers and dtype.is_numeric():
            return column.cast(pl.Float64)
        if dtype == pl.List:
            return column.cast(pl.List(pl.String)).list.join(JOINER)
        if isinstance(dtype, pl.Struct):
            return column.struct.json_encode()
        if dtype.is_nested():
            raise InputError(f"{self.path.name} has a column of {dtype}. Save it without that column.")
        return (column.dt.date() if dtype == pl.Datetime else column).cast(pl.String)


def _text_at(cells: pl.DataFrame, line: int) -> str:
    _, *values = cells.row(line - cells[LINE][0])
    return ",".join("" if value is None else str(value) for value in values)
