"""Parse amounts and counts in their many formats."""

import math
from collections.abc import Sequence
from typing import cast

import polars as pl

from claimsift.sources.values.kind import MISSING, Kind

#: CMS blanks a small count, and some exports put its flag in the blank.
_SUPPRESSED = frozenset({"*", "#", "<11", "< 11"})
_LARGEST = 1e15
#: The largest believable amounts for a provider's year and for one claim.
_LARGEST_TOTAL, _LARGEST_CLAIM = 1e11, 5e7
#: A field that is full of nines holds no amount.
_NINES = tuple(float(f"{10**digits - 1}.{cents}") for digits in range(7, 14) for cents in (0, 99))
_DECORATION = r"(?i)US\$|USD|[$\s'\u2019]"


def _pattern(thousands: str, decimal: str) -> str:
    whole = rf"([1-9]\d{{0,2}}([{thousands}]\d{{3}})+|\d+)"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def read_numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Parse `$1,234.50`, `(12.00)`, `12.00-` and the like, giving null for text that is not a number."""
    thousands, decimal = (".", ",") if decimal_comma else (",", ".")
    signed = (
        pl.first()
        .str.replace(r"^\$\s*-$", "0")  # the accounting format's zero
        .str.replace_all(_DECORATION, "")
        .str.replace("\u2212", "-", literal=True)
        .str.replace(r"^\((.+)\)$|^(.+)(?:-|CR)$", "-${1}${2}")
    )
    digits = pl.first().str.replace_all(thousands, "", literal=True).str.replace(decimal, ".", literal=True)
    number = digits.cast(pl.Float64, strict=False)
    is_number = pl.first().str.contains(_pattern(thousands, decimal)) & (number.abs() < _LARGEST)
    return text.to_frame().select(signed).select(pl.when(is_number).then(number)).to_series()


def _number(
    expected: str, lowest: float, highest: float, missing: frozenset[str], fillers: Sequence[float] = ()
) -> Kind:
    def read(text: pl.Series, decimal_comma: bool) -> pl.Series:
        numbers = read_numbers(text, decimal_comma)
        is_possible = numbers.is_between(lowest, highest) | numbers.is_in(fillers)
        return numbers.set(~is_possible.fill_null(False), None)

    def quick(cells: pl.Series) -> pl.Series | None:
        if cells.dtype != pl.Float64:
            return None
        # A NaN or an infinity spoils the sum, but is passed over by the least and the greatest.
        least, greatest = cast(float, cells.min() or 0), cast(float, cells.max() or 0)
        is_tidy = lowest <= least <= greatest < min([highest, *fillers]) and math.isfinite(cells.sum())
        return cells if is_tidy else None

    return Kind(
        expected, read, missing, quick, "decimal_comma", is_placeholder=lambda read: read.is_in(fillers)
    )


AMOUNT = _number("a number under 100 billion", -_LARGEST_TOTAL, _LARGEST_TOTAL, MISSING | _SUPPRESSED)
#: For a file whose absurd amounts are set aside and counted, and are no bad rows.
ANY_AMOUNT = _number("a number", -1e18, 1e18, MISSING | _SUPPRESSED)
COUNT = _number("a number from zero to 100 billion", 0, _LARGEST_TOTAL, MISSING | _SUPPRESSED)
_ON_A_CLAIM = ("a number under 50 million", -_LARGEST_CLAIM, _LARGEST_CLAIM)
CLAIM_AMOUNT = _number(*_ON_A_CLAIM, MISSING | _SUPPRESSED, _NINES)
UNITS = _number(*_ON_A_CLAIM, MISSING | _SUPPRESSED, (99_999.0, 999_999.0, *_NINES))
#: A blank payment means that nothing was paid, so a mark that hides an amount must not pass for one.
PAYMENT = _number(*_ON_A_CLAIM, MISSING - {"#N/A"}, _NINES)
