"""Restore identifiers, codes and dates that a spreadsheet or a program formatted as numbers."""

import polars as pl

#: The two ways of telling a spreadsheet that digits are text: ="012" and '012.
WRAPPED = r"""^(?:="(.*)"|'(\d+))$"""
_GROUPED = r"^[1-9]\d{0,2}((,\d{3})+|([. ]\d{3}){2,})$"
_EXPONENT = r"^(\d(?:\.\d+)?)[eE]\+?(\d\d?)$"
_ERROR = r"^#[A-Z/0]+[!?]$"  # #REF! or #VALUE!


def as_digits(text: pl.Series) -> pl.Series:
    """Turn `12.0`, `1,200`, `1.23E+2` and `="012"` into digits, or null if any were lost. Keep other text."""
    if not text.str.contains(r"[.,' =#+]").any():
        return text
    text = text.str.replace(WRAPPED, "${1}${2}")
    text = text.str.replace(r"^(-?\d+)(?:\.0+|,00?)$|^([\d,]+)\.0+$", "${1}${2}")
    cell = pl.first()
    parts = pl.when(cell.str.contains("[.+]")).then(cell).str.extract_groups(_EXPONENT)  # 1E5 may be a code
    digits, length = parts.struct[0].str.replace(".", "", literal=True), parts.struct[1].cast(pl.Int32) + 1
    is_exact = (digits.str.len_bytes() >= length) & digits.str.slice(length).str.contains("^0*$")
    read = (
        pl.when(cell.str.contains(_GROUPED))
        .then(cell.str.replace_all(r"\D", ""))
        .when(is_exact)
        .then(digits.str.head(length))
        .when(digits.is_null() & ~cell.str.contains(_ERROR))
        .then(cell)
    )
    return text.to_frame().select(read).to_series()
