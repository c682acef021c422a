"""CSV files that are safe to open in a spreadsheet."""

from pathlib import Path
from typing import IO

import polars as pl

#: What a spreadsheet would run as a formula. Negative numbers, which some claim ids are, do no harm.
_FORMULA = r"^[\t\r]|^\s*[=+@-]"
_NUMBERS = r"^-?\d+(;-?\d+)*$"


def write_csv(table: pl.DataFrame, target: Path | IO[bytes]) -> None:
    """Write `table`, with an apostrophe before any text that a spreadsheet would run."""
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBERS)
    table.with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)).write_csv(target)
