"""How numbers are written on every page. Each function is also a template filter of the same name."""

import math
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

lazy import polars as pl

ABSENT = "\N{EN DASH}"
FILTERS: dict[str, Callable[..., str]] = {}


def _number_format(write: Callable[..., str]) -> Callable[..., str]:
    """Register a format, and let it show an unknown number as a dash and a negative one with a true minus."""

    @wraps(write)
    def formatted(number: float | None, *arguments: Any) -> str:
        if number is None or not math.isfinite(number):
            return ABSENT
        text = write(abs(number), *arguments)
        return f"\N{MINUS SIGN}{text}" if number < 0 and text != write(0, *arguments) else text

    FILTERS[write.__name__] = formatted
    return formatted


def _scaled(number: float, units: tuple[str, ...]) -> str:
    """Three significant digits in the largest unit that fits, where each unit is 1,000 of the last."""
    rounded = float(f"{number:.3g}")
    step = min(int(math.log10(max(rounded, 1))) // 3, len(units) - 1)
    value = rounded / 1000**step
    return f"{value:,.{(value < 10) + (value < 100) if step else 0}f}{units[step]}"


@_number_format
def count(number: float) -> str:
    """12,345"""
    return f"{number:,.0f}"


@_number_format
def money(number: float) -> str:
    """$5,580,870"""
    return f"${number:,.0f}"


@_number_format
def exact_money(number: float) -> str:
    """$5,580,870.25"""
    return f"${number:,.2f}"


@_number_format
def short_money(number: float) -> str:
    """$5.58M"""
    return "$" + _scaled(number, ("", "K", "M", "B", "T"))


@_number_format
def round_money(number: float) -> str:
    """$5K, for the edge of a band"""
    return re.sub(r"\.0+(?=\D)", "", short_money(number))


@_number_format
def file_size(number: float) -> str:
    """8.58 MB"""
    return _scaled(number, (" B", " kB", " MB", " GB", " TB"))


@_number_format
def decimal(number: float, digits: int = 3) -> str:
    """0.908. A rare event gets up to three more digits, so that it does not read as zero."""
    if digits and 10 ** -(digits + 2) <= number < 10**-digits:
        return f"{float(f'{number:.2g}'):.{digits + 3}f}".rstrip("0")
    return f"{number:,.{digits}f}"


@_number_format
def percent(share: float, digits: int = 1) -> str:
    """4.3% for 0.043"""
    return f"{decimal(100 * share, digits)}%" if share else "0%"


@_number_format
def times(ratio: float) -> str:
    """12.5 and a multiplication sign"""
    return f"{ratio:,.1f}\N{MULTIPLICATION SIGN}"


def known_sum(amounts: pl.Series) -> float | None:
    """A sum that is unknown, and not zero, when every amount is."""
    return None if amounts.has_nulls() and not amounts.count() else float(amounts.sum())


def total_exposure(providers: pl.DataFrame) -> float | None:
    """The providers' exposure. A referrer's is left out, since those dollars are its billers' too."""
    return known_sum(providers.filter(providers["role"].ne_missing("referrer"))["exposure"])


def top(percentile: float, providers: int) -> str:
    """A provider's place: top 2.0% for the best of 50."""
    share = max(1 - percentile / 100 + 1 / providers, 0.001)
    return f"top {percent(share)}" if share <= 0.5 else "lower half"


def plural(number: int, noun: str) -> str:
    """1 claim, 1,200 claims"""
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"


def words(name: str) -> str:
    """A column's name as a heading: Patient sickness for patient_sickness."""
    text = re.sub(r"\bpart_([abd])(?![a-z])", lambda found: f"Part {found[1].upper()}", name).replace(
        "_", " "
    )
    return text[:1].upper() + text[1:]


FILTERS.update(top=top, plural=plural, words=words)
