"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import IO

import polars as pl

#: What a spreadsheet would run as a formula. Negative numbers, which some claim ids are, do no harm.
_FORMULA = r"^[\t\r]|^\s*[=+@-]"
_NUMBERS = r"^-?\d+(;-?\d+)*$"


def write_csv(
    table: pl.DataFrame | pl.LazyFrame, target: Path | IO[bytes], decimals: int | None = None
) -> None:
    """Write `table`, with an apostrophe before any text that a spreadsheet would run."""
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBERS)
    safe = table.lazy().with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))
    safe.sink_csv(target, float_precision=decimals)


def as_typed(cell: str) -> str:
    """A cell without the apostrophe that `write_csv` may have put before it."""
    return cell[1:] if cell.startswith("'") and re.match(_FORMULA, cell[1:]) else cell
