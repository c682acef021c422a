"""Parse dates in their many formats, and years."""

from collections.abc import Sequence
from datetime import date
from functools import partial

import polars as pl

from claimsift.sources.values.digits import as_digits
from claimsift.sources.values.kind import MISSING, Kind

#: Day and month in an order that only the file's other dates can tell. It applies to a `tidy` date.
NUMERIC_DATE = r"^(\d\d?)-(\d\d?)-(?:\d{4}|\d\d)$"

#: The last four are how spreadsheets number 1 January 1900 and 31 December 9999.
_NO_DATE = MISSING | {"0", "0.0", "00000000", "0000-00-00", "00/00/0000", "99999999", "*"}
_NO_DATE |= {"1", "2", "2958465", "2958465.0"}
_TIME = (
    r"(?i)((T|,?\s+|:)\d\d?:\d\d(:\d\d([.,:]\d+)?)?|[\s-]\d\d?\.\d\d\.\d\d([.,]\d+)?)\s*([AP]M)?"
    r"\s*([+-]\d\d?(:?\d\d)?|[A-Z][A-Z/_]*)?(?<year>\s\d{4})?$"
)
_SPREADSHEET_EPOCH = pl.date(1899, 12, 30)
#: A day number below this is 1975 or earlier in a spreadsheet, and could be a recent day in SAS or Stata.
_FIRST_CLEAR_DAY_NUMBER = 27_760
#: A day number below this could be a year.
_FIRST_DAY_NUMBER = 2_100
#: Systems write "no date" as the first or last day that they can hold.
_EARLY_PLACEHOLDERS_END, _LATE_PLACEHOLDERS_START = date(1900, 1, 2), date(2078, 1, 1)


def tidy(text: pl.Series) -> pl.Series:
    """Strip a date of its time, join its parts with hyphens and cut a month's name to three letters."""
    cell = (
        pl.first()
        .str.replace(_TIME, "${year}")
        .str.replace(r"^(\d+)\.\d+$|^(\d{8})T?\d{6}Z?$", "${1}${2}")
        # No month is 19 or 20, so these are not written year first. A first zero may have been lost.
        .str.replace(r"^(\d\d?)(\d\d)((?:19|20)\d\d)$", "${1}-${2}-${3}")
        .str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+", "")
        .str.replace(r"(?i)(\d)(st|nd|rd|th)\b", "${1}")
        .str.replace(r"([A-Za-z]{3})[A-Za-z]*", "-${1}-")
        .str.replace_all(r"[-/.,\s]+", "-")
        .str.strip_chars("-")
    )
    return as_digits(text).to_frame().select(cell).to_series()


def _read(text: pl.Series, day_first: bool, *, is_birth: bool = False) -> pl.Series:
    for shape, spelling in ((r"^\d{4}-\d\d-\d\d$", "%Y-%m-%d"), (r"^\d{4}(0\d|1[0-2])\d\d$", "%Y%m%d")):
        if text.str.contains(shape).all():
            return text.str.to_date(spelling, strict=False)
    order = "%d-%m" if day_first else "%m-%d"
    spellings = {r"\d{8}": "%Y%m%d", r"\d{4}-\d\d?-\d\d?": "%Y-%m-%d", r"\d{4}-\D{3}-\d\d?": "%Y-%b-%d"}
    for digits, year in {4: "%Y"}.items() if is_birth else {4: "%Y", 2: "%y"}.items():
        spellings[rf"\d\d?-\d\d?-\d{{{digits}}}"] = f"{order}-{year}"
        spellings[rf"\d\d?-\D{{3}}-\d{{{digits}}}"] = f"%d-%b-{year}"
        spellings[rf"\D{{3}}-\d\d?-\d{{{digits}}}"] = f"%b-%d-{year}"
    cell = pl.first()
    readings = [
        pl.when(cell.str.contains(f"^{shape}$")).then(cell).str.to_date(spelling, strict=False)
        for shape, spelling in spellings.items()
    ]
    number = pl.when(cell.str.contains(r"^\d{4,5}$")).then(cell).cast(pl.Int32, strict=False)
    days = pl.when(number >= (_FIRST_DAY_NUMBER if is_birth else _FIRST_CLEAR_DAY_NUMBER)).then(number)
    by_number = _SPREADSHEET_EPOCH + pl.duration(days=days)
    return tidy(text).to_frame().select(pl.coalesce(*readings, by_number)).to_series()


def _is_placeholder(dates: pl.Series, until: date = _EARLY_PLACEHOLDERS_END) -> pl.Series:
    """Mark the dates that systems write for "no date", such as 1900-01-01 and 9999-12-31."""
    is_year_end = dates.dt.to_string("%m-%d").is_in(["01-01", "12-30", "12-31"])
    is_known = dates.is_in([date(1858, 11, 17), date(2079, 6, 6)])  # day zero of VMS; SQL Server's last
    return is_known | (is_year_end & ((dates < until) | (dates >= _LATE_PLACEHOLDERS_START)))


def _advice(cells: Sequence[str]) -> str | None:
    if cells[0].strip().isdigit() and len(cells[0].strip()) == 5:
        return "Spreadsheets count days from 1900 and SAS from 1960, so export the dates as 2024-01-31"
    return None


def _date(
    expected: str, *, is_birth: bool = False, placeholders_until: date = _EARLY_PLACEHOLDERS_END
) -> Kind:
    def read(text: pl.Series, day_first: bool) -> pl.Series:
        dates = _read(text, day_first, is_birth=is_birth)
        is_real = dates.is_between(date(1880, 1, 1), _LATE_PLACEHOLDERS_START)
        return dates.set(~(is_real | _is_placeholder(dates, placeholders_until)).fill_null(False), None)

    is_placeholder = partial(_is_placeholder, until=placeholders_until)
    return Kind(
        expected, read, _NO_DATE, convention="day_first", is_placeholder=is_placeholder, advice=_advice
    )


DATE = _date("a date")
#: A two-digit year would not say whether a patient is 3 or 103.
BIRTH_DATE = _date("a date with a four-digit year", is_birth=True)
#: These placeholders include day zero of SAS and Unix, and 1900 and 9999 cut to two digits (2000 and 1999).
DEATH_DATE = _date("a date", placeholders_until=date(2000, 1, 2))
#: A year and a day of that year, as in 2024091.
ORDINAL_DATE = Kind(
    "a date written as YYYYDDD",
    lambda text, _: as_digits(text).str.extract(r"^((19|20)\d{5})$").str.to_date("%Y%j", strict=False),
    _NO_DATE - {"1", "2"} | {"0000000"},
)
YEAR = Kind("a year", lambda text, _: as_digits(text).str.extract(r"^(?i:CY ?)?(20\d\d)$").cast(pl.Int16))


def _first_days(text: pl.Series, day_first: bool) -> pl.Series:
    days = text.str.replace(r"^(20\d\d)[-/.]?(\d\d?)$", "${1}-${2}-01").str.replace(r"-(\d)-01$", "-0${1}-01")
    months = _read(days, day_first)
    # A month is written as its first day. Another day shows that the day and the month were mixed up.
    return months.set(
        ~((months.dt.day() == 1) & months.dt.year().is_between(2000, 2099)).fill_null(False), None
    )


MONTH = Kind("a month, such as 2023-01", _first_days)
