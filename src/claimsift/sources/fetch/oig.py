"""The addresses of OIG's exclusion list and its monthly supplements, which no catalog lists."""

from collections.abc import Iterator
from datetime import date

from claimsift.sources.fetch.catalog import RemoteFile

_MONTHS = 24  # OIG promises twelve months of supplements, but keeps more.


def full_list(base: str) -> RemoteFile:
    return RemoteFile("oig/UPDATED.csv", f"{base.rstrip('/')}/UPDATED.csv", keeps_editions=True)


def supplements(base: str, today: date) -> Iterator[list[RemoteFile]]:
    """Yield the possible addresses of each supplement. OIG has used both letter cases."""
    now = today.year * 12 + today.month - 1
    for year, month in (divmod(months, 12) for months in range(now - _MONTHS, now + 1)):
        stem = f"{year % 100:02}{month + 1:02}"
        for kind in ("excl", "rein"):
            yield [
                RemoteFile(f"oig/{stem}{kind}.csv", f"{base.rstrip('/')}/{year}/{stem}{spelling}.csv")
                for spelling in (kind, kind.upper())
            ]
