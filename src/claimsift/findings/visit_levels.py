"""Office-visit codes and their levels."""

import polars as pl

#: Visits by new and by established patients, each with its level.
LEVELS = {f"992{family}{level}": level for family in (0, 1) for level in range(1, 6)}
#: Roughly what Medicare pays for each level, relative to level 3.
PRICES = {1: 0.3, 2: 0.6, 3: 1.0, 4: 1.45, 5: 2.0}

_CODE = pl.col("code")
IS_VISIT = _CODE.is_in(list(LEVELS))
LEVEL = _CODE.replace_strict(LEVELS, default=None, return_dtype=pl.Int8)
PRICE = LEVEL.replace_strict(PRICES, default=None, return_dtype=pl.Float64)
