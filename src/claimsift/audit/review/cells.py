"""Read the cells of a sheet that a spreadsheet may have rewritten."""

import re
from decimal import Decimal

import polars as pl

from claimsift.core.spreadsheets import as_typed
from claimsift.sources.values.digits import WRAPPED
from claimsift.sources.values.numbers import read_numbers

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d{1,3})?")
#: Excel keeps 15 digits of a number. It shows one of 12 digits or more with 6, or in its Scientific style 3.
_KEPT, _LONG, _SHOWN, _FEWEST_SHOWN = 15, 12, 6, 3
_LARGEST = 5e7


def is_same_claim(claim_id: str, cell: str) -> bool:
    """Whether a cell is this claim id, or what a spreadsheet makes of it by taking it for a number.

    This only confirms a row that was found by its item number. No claim is ever looked up by a damaged id.
    """
    claim_id, cell = claim_id.strip(), re.sub(WRAPPED, r"\1\2", as_typed(cell)).strip()
    if cell.casefold() == claim_id.casefold():
        return True
    is_scientific = "E" in cell.upper()
    cell = cell.replace(",", ".") if is_scientific else re.sub(r",00?$|[,. ](?=\d{3}\b)", "", cell)
    if not (_NUMBER.fullmatch(claim_id) and _NUMBER.fullmatch(cell)):
        return False
    true, shown = Decimal(claim_id), Decimal(cell)
    length, digits = true.adjusted() + 1, len(shown.normalize().as_tuple().digits)
    # A workbook stores the digits that were kept as the nearest double, whose last digits are noise.
    is_cut = digits < length or (shown > 2**53 and Decimal(float(shown)) == shown)
    if length > _KEPT and is_cut and abs(true - shown) < Decimal("1.2") * Decimal(10) ** (length - _KEPT):
        return True
    if is_scientific or (length >= _LONG and digits <= _SHOWN):
        digits = max(digits, _FEWEST_SHOWN if is_scientific else _SHOWN)
        return 2 * abs(true - shown) <= Decimal(10) ** (length - digits)
    return true == shown


def readings(cells: pl.Series) -> list[dict[bool, float]]:
    """Each cell's amount with a decimal comma (True) and with a point (False), where it can be read so."""
    text = cells.fill_null("").str.normalize("NFKC").str.strip_chars()
    both = zip(read_numbers(text, decimal_comma=False), read_numbers(text, decimal_comma=True), strict=True)
    return [
        {comma: number for comma, number in zip((False, True), pair, strict=True) if number is not None}
        for pair in both
    ]


def correct_amount(cell: str, read: dict[bool, float], decimal_comma: bool | None) -> float | None:
    """A correct amount in whole cents, or None for a blank. Raise ValueError with what is wrong with it."""
    if not cell.strip():
        return None
    amounts = set(read.values())
    if len(amounts) > 1:
        if decimal_comma is None:
            raise ValueError(f"{cell!r} could have decimals or thousands; write it with two decimals")
        amounts = {read[decimal_comma]}
    if not amounts or not 0 <= min(amounts) < _LARGEST:
        raise ValueError(f"{cell!r} is not an amount; give what should have been paid, or 0 for nothing")
    return abs(round(amounts.pop(), 2))
