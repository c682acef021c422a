"""Read a table of any columns, such as a study's own, with the same readers and checks as billing files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from claimsift.core import integrity
from claimsift.core.addresses import as_text
from claimsift.core.errors import InputError
from claimsift.core.object_storage import local_copy
from claimsift.sources.conversion.not_data import is_not_data
from claimsift.sources.dataset import Dataset
from claimsift.sources.discovery import find_files, is_simulated
from claimsift.sources.readers.files import reporting_damage, tables_in
from claimsift.sources.readers.names import may_be_document
from claimsift.sources.readers.parquet import Parquet
from claimsift.sources.readers.table import LINE, Request, TableReader
from claimsift.sources.records import SourceFile, passed_over
from claimsift.sources.values.conventions import Column, Conventions
from claimsift.sources.values.kind import MISSING
from claimsift.sources.values.numbers import AMOUNT, read_numbers

_TRUTHS = {"true": True, "false": False}
#: These are categories in a study, where "None" may be a real answer.
_MISSING = MISSING - {"NONE", "-", "."}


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
        with local_copy(path, cache) as copy:
            digest = integrity.sha256(copy)
            frames[digest] = rows = read_table(copy, text)
            files.append(SourceFile(path, "table", rows=len(rows), size=copy.stat().st_size, sha256=digest))
        first = next(iter(frames.values())).columns
        if odd := sorted(set(first) ^ set(rows.columns)):
            raise InputError(
                f"{as_text(path)} and {as_text(files[0].path)} differ in {', '.join(odd)}. "
                "Give files of one table."
            )
    rows = pl.concat(frames.values(), how="diagonal_relaxed")
    if rows.is_empty():
        raise InputError(f"{as_text(files[0].path)} has no rows. Give a table with some.")
    dataset = Dataset(
        cache,
        (),
        tuple(files),
        is_simulated=is_simulated(file.path for file in files),
        passed_over=tuple(others),
    )
    rows = rows.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    return rows.sort(name for name, dtype in rows.schema.items() if not dtype.is_nested()), dataset


def read_table(path: Path, text: Sequence[str] = ()) -> pl.DataFrame:
    """Every row of a file. A column that is not in `text` becomes numbers, truths or dates if it can."""
    with reporting_damage(path):
        frames = [_read(table, path.name, text) for table in tables_in(path).tables]
    frames = [frame for frame in frames if frame.width]
    if not frames:
        raise InputError(f"{path.name} is empty. Give a table with a header and some rows.")
    if len({frozenset(frame.columns) for frame in frames}) > 1:
        raise InputError(f"{path.name} holds tables with different columns. Save the one to study by itself.")
    return pl.concat(frames, how="diagonal_relaxed")


def _read(table: TableReader, name: str, text: Sequence[str]) -> pl.DataFrame:
    if isinstance(table, Parquet):
        return table.scan().collect()
    rows = list(table.headers())
    if not rows:
        return pl.DataFrame()
    # The header is the first row that is as wide as the table and mostly filled, which a title is not.
    width = max(sum(map(bool, row.names)) for row in rows)
    header = next(row for row in rows if len(row.names) >= width and 2 * sum(map(bool, row.names)) > width)
    names = [column.strip() for column in header.names]
    if twice := [column for column in names if column and names.count(column) > 1]:
        raise InputError(f"{name} has two columns called {twice[0]}. Remove or rename one of them.")
    # A column without a name is a row index, or comes of a separator at the end of each line.
    columns = {str(at): column for at, column in enumerate(names) if column}
    blocks = [pl.DataFrame(schema={**dict.fromkeys(columns, pl.String), LINE: pl.Int64})]
    for block in table.blocks(header, Request(list(map(int, columns)))):
        for line, problem in sorted(block.broken.items()):
            if not is_not_data(block.text_of(line)):
                raise InputError(f"{name}, line {line} {problem}. Correct the row.")
        blocks.append(block.cells)
    trimmed = pl.col(list(columns)).str.strip_chars()
    cells = pl.concat(blocks).with_columns(pl.when(~trimmed.str.to_uppercase().is_in(_MISSING)).then(trimmed))
    cells = cells.filter(pl.any_horizontal(pl.col(list(columns)).str.contains("[^-]").fill_null(False)))
    conventions = Conventions(is_european=header.separator == ";")
    if conventions.is_european:
        amounts = [Column(own, AMOUNT, cells[at]) for at, own in columns.items() if own not in text]
        conventions.observe(amounts, cells[LINE])
        conventions.check(name)
    return pl.DataFrame(
        [
            (cells[at] if own in text else _typed(cells[at], conventions.has("decimal_comma"))).alias(own)
            for at, own in columns.items()
        ]
    )


def _typed(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    readings: tuple[Callable[[], pl.Series], ...] = (
        lambda: cells.cast(pl.Int64, strict=False),
        lambda: cells.clear() if decimal_comma else cells.cast(pl.Float64, strict=False),
        lambda: read_numbers(cells, decimal_comma),
        lambda: cells.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean),
        lambda: cells.str.replace(r"[T ]\d\d:\d\d.*", "").str.to_date("%Y-%m-%d", strict=False),
    )
    return next((values for read in readings if (values := read()).count() == cells.count()), cells)
