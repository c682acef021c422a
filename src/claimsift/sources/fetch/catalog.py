"""Find files in CMS's catalog.

In DCAT-US 1.1 an entry is a family of files, and each distribution states its own period as "start/end". In
DCAT-US 3 an entry is one release, titled "family : date", and states the period as a list of objects.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from claimsift.core.errors import InputError
from claimsift.core.programs import PROGRAMS, CatalogEntry

FAMILIES = {
    (program.name, grain): entry
    for program in PROGRAMS.values()
    for grain, entry in (("summary", program.summary_in_catalog), ("lines", program.lines_in_catalog))
    if entry
}
REVOCATIONS = CatalogEntry("Revoked Medicare Providers and Suppliers", "a6496a7d-4e19-479a-a9ad-d4c0a49e07c3")


@dataclass(frozen=True)
class RemoteFile:
    """A file to download. Its local name is chosen by claimsift, never by the server."""

    name: str
    url: str
    modified: str | None = None
    keeps_editions: bool = False  # Entries vanish from some lists, so their older editions are kept.


@dataclass(frozen=True, order=True)
class _Release:
    start: str
    modified: str
    url: str
    end: str


class Catalog:
    """The releases that CMS's catalog lists for each program and for the revocations."""

    def __init__(self, text: bytes, url: str) -> None:
        self._url = url
        try:
            entries = json.loads(text)["dataset"]
            self._releases = {
                family: sorted(self._find(entries, family)) for family in (*FAMILIES.values(), REVOCATIONS)
            }
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{url} is not a catalog in a layout that claimsift knows. "
                "Check the address, or download the files by hand."
            ) from error

    def yearly(
        self, programs: Sequence[str], grains: Sequence[str], years: Sequence[int]
    ) -> list[RemoteFile]:
        """Return the newest release of each year, or raise one InputError that names all that are missing."""
        wanted, gaps = [], []
        for program in programs:
            for grain in grains:
                releases = sorted(self._releases[FAMILIES[program, grain]], key=lambda found: found.modified)
                newest = {
                    int(found.start[:4]): found for found in releases if found.start[:4] == found.end[:4]
                }
                if missing := [year for year in years if year not in newest]:
                    gaps.append(
                        f"{PROGRAMS[program].title} {grain} for {_spans(missing)} (it has {_spans(newest)})"
                    )
                    continue
                wanted += [
                    RemoteFile(f"{program}_{grain}_{year}.csv", newest[year].url, newest[year].modified)
                    for year in years
                ]
        if gaps:
            raise InputError(f"The CMS catalog has no {'; no '.join(gaps)}. Choose other years or programs.")
        return wanted

    def revocations(self) -> RemoteFile:
        if not (releases := self._releases[REVOCATIONS]):
            raise InputError("The CMS catalog has no list of revoked providers. Fetch without revocations.")
        return RemoteFile(
            "revocations/revoked.csv", releases[-1].url, releases[-1].modified, keeps_editions=True
        )

    def _find(self, entries: list[dict[str, Any]], family: CatalogEntry) -> Iterator[_Release]:
        for entry in entries:
            # The whole title must match, as "by Provider" is the start of "by Provider and Service".
            has_title = str(entry.get("title")).partition(" : ")[0].strip() == family.title
            if not has_title and family.identifier not in str(
                (entry.get("identifier"), entry.get("inSeries"))
            ):
                continue
            for offer in entry.get("distribution") or ():
                period = offer.get("temporal") or entry.get("temporal")
                if offer.get("mediaType") != "text/csv" or not offer.get("downloadURL") or not period:
                    continue
                if isinstance(period, str):
                    start, _, end = period.partition("/")
                else:
                    start, end = period[0].get("startDate") or "", period[0].get("endDate") or ""
                if start[:4].isdecimal():
                    modified = str(offer.get("modified") or entry.get("modified") or "")
                    yield _Release(start, modified, self._secure(offer["downloadURL"]), end)

    def _secure(self, link: str) -> str:
        """Some copies of the catalog give http:// links to a site that serves https://."""
        link = urljoin(self._url, link)
        if self._url.startswith("https://") and link.startswith("http://"):
            return "https://" + link.removeprefix("http://")
        return link


def _spans(years: Collection[int]) -> str:
    """Years as people write them: 2013-2015, 2018."""
    starts = sorted(year for year in years if year - 1 not in years)
    ends = sorted(year for year in years if year + 1 not in years)
    spans = (f"{start}-{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True))
    return ", ".join(spans) or "none"
