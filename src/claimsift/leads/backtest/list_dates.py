"""When each past list could have been made."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date

import polars as pl

from claimsift.sources import Dataset

#: CMS publishes a year's files about this many months after it ends. A payer has its own claims at once.
PUBLICATION_LAG = 17
_MONTHS_BETWEEN_CLAIM_LISTS = 3
_MOST_CLAIM_LISTS = 12


@dataclass(frozen=True)
class ListDate:
    """When a past list was made. It uses billing up to `billed_until`, and outcomes known by `scored_on`."""

    period: int | None
    billed_until: date
    scored_on: date
    horizon_ends: date


def month_end(day: date, months_later: int) -> date:
    """The last day of the month that lies this many months after `day`'s."""
    year, month = divmod(day.year * 12 + day.month - 1 + months_later, 12)
    return date(year, month + 1, monthrange(year, month + 1)[1])


def after_each_year(dataset: Dataset, lag: int | None, horizon: int) -> list[ListDate]:
    """A list for each year of the public files."""
    lag = PUBLICATION_LAG if lag is None else lag
    return [_list_date(year, date(year, 12, 31), lag, horizon) for year in dataset.periods if year]


def after_each_quarter(dataset: Dataset, lag: int | None, horizon: int) -> list[ListDate]:
    """A list for each of the latest calendar quarters of claims."""
    day = pl.col("start_date")
    # A mistyped year must not become the latest list.
    last_day = day.cast(pl.Int32).quantile(0.99).cast(pl.Int32).cast(pl.Date)
    first, last = dataset.scan("claims").select(first=day.min(), last=last_day).collect().row(0)
    ends = [month_end(first, -first.month % _MONTHS_BETWEEN_CLAIM_LISTS)]
    while ends[-1] < last:
        ends.append(month_end(ends[-1], _MONTHS_BETWEEN_CLAIM_LISTS))
    return [_list_date(None, end, lag or 0, horizon) for end in ends[-_MOST_CLAIM_LISTS:]]


def _list_date(period: int | None, end: date, lag: int, horizon: int) -> ListDate:
    return ListDate(period, end, month_end(end, lag), month_end(end, lag + horizon))
