"""Find dates on a claim that are valid but implausible."""

from datetime import date, timedelta

import polars as pl

from claimsift.sources.layouts.layout import first_of, text_of

_FIRST_CLAIM = date(1966, 1, 1)  # Medicare's first year
#: Equipment may be billed a month ahead.
_AHEAD = timedelta(days=31)
_YEAR = pl.duration(days=366)
_START = pl.col("start_date")


def faults(rows: pl.DataFrame) -> dict[tuple[str, str], pl.Expr]:
    """Return tests for dates that make a row bad, keyed by the field and the problem."""
    if "start_date" not in rows:
        return {}
    found = {
        ("start_date", "is in the future"): date.today() + _AHEAD < _START,
        ("start_date", "is too long ago for a claim"): _START < _FIRST_CLAIM,
    }
    if "end_date" in rows:
        found["end_date", "is before the claim starts"] = pl.col("end_date") < _START
    return found


def implausible_dates(rows: pl.DataFrame) -> dict[str, pl.Expr]:
    """Return, for each optional date, a test for values so far off that they are read as blank."""
    if "start_date" not in rows:
        return {}
    end, admission, discharge = (
        first_of(rows, f"{name}_date").cast(pl.Date) for name in ("end", "admission", "discharge")
    )
    is_endless = end > _START + _YEAR
    last = pl.when(~is_endless).then(end).otherwise(_START)
    # Nursing homes, hospices and home health bill by the month, for years after an admission.
    is_hospital = text_of(rows, "setting").fill_null("inpatient") == "inpatient"
    is_wrong_admission = ((admission < _START - _YEAR) & is_hospital) | (admission > last + _AHEAD)
    first = pl.when(~is_wrong_admission).then(admission).otherwise(_START - _YEAR)
    found = {
        "end_date": is_endless,
        "admission_date": is_wrong_admission,
        "discharge_date": (discharge < first) | (discharge > last + _YEAR),
        "service_date": ~pl.col("service_date").is_between(_START - _YEAR, last + _YEAR),
        "service_end_date": ~pl.col("service_end_date").is_between(
            first_of(rows, "service_date", "start_date"), last + _YEAR
        ),
    }
    return {name: is_implausible for name, is_implausible in found.items() if name in rows}
