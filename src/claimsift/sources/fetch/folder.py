"""Bring a folder up to date with the published files."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout
from rich.filesize import decimal

from claimsift.core import progress
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.core.files import atomic_write
from claimsift.core.integrity import sha256
from claimsift.core.programs import MEDICARE
from claimsift.sources.discovery import SIMULATED_MARKER
from claimsift.sources.fetch import oig
from claimsift.sources.fetch.catalog import Catalog, RemoteFile, yearly_name
from claimsift.sources.fetch.ledger import Ledger, Receipt, Version
from claimsift.sources.fetch.transfer import NotOfferedError, Transfers, length, new_client, without_login

CATALOG_URL = "https://data.cms.gov/data.json"
OIG_URL = "https://oig.hhs.gov/exclusions/downloadables"

_SPARE_BYTES = 50_000_000
#: About a hundred addresses are tried, so a server that fails at each must not be waited for long.
_SUPPLEMENT_ATTEMPTS = 2


@dataclass(frozen=True)
class _Offer:
    wanted: RemoteFile
    version: Version
    is_optional: bool = False


def fetch(
    out: Path | str,
    *,
    years: Iterable[int],
    programs: Iterable[str] = tuple(MEDICARE),
    lines: bool = False,
    revocations: bool = False,
    catalog_url: str | None = None,
    oig_url: str | None = None,
    announce: Callable[[str], object] = lambda sentence: None,
    pause: float = 1,
) -> list[Path]:
    """Download CMS's public files and OIG's exclusion lists into a folder.

    Files that are up to date are left alone, and an interrupted download resumes.

    Parameters
    ----------
    out : Path or str
        The folder, which is created if necessary.
    years : iterable of int
        The data years. If CMS's catalog lacks any that the folder lacks too, nothing is downloaded.
    programs : iterable of str, default all
        Any of "part_b", "part_d" and "dmepos".
    lines : bool, default False
        Also download the line files, which take up to 4 GB per program and year.
    revocations : bool, default False
        Also download CMS's list of revoked providers.
    catalog_url, oig_url : str, optional
        The addresses of a mirror.
    announce : callable, optional
        Called with a sentence on the total size before any download, and with one on each re-release,
        withdrawn year or supplement that was left out.
    pause : float, default 1
        The seconds to wait before the first retry.

    Returns
    -------
    list of Path
        The files, including those that were already up to date.

    Examples
    --------
    >>> from claimsift.sources.fetch import fetch
    >>> paths = fetch("data", years=range(2019, 2024), programs=["part_b"])  # doctest: +SKIP
    """
    out, years, programs = local_path(out, "--out"), sorted(set(years)), sorted(set(programs))
    if not years:
        raise InputError("Give one or more years to fetch, such as 2019-2023.")
    if not programs or not set(programs) <= set(MEDICARE):
        raise InputError(f"Cannot fetch the programs {programs}. Choose from {', '.join(MEDICARE)}.")
    if (out / SIMULATED_MARKER).exists():
        raise InputError(f"{out} holds simulated data. Choose another folder for the real files.")

    mirrors = catalog_url or CATALOG_URL, oig_url or OIG_URL
    catalog_url, oig_url = map(without_login, mirrors)
    grains = ("summary", "lines") if lines else ("summary",)
    held = [name for name in Ledger.load(out).files if (out / name).is_file()]
    with new_client(*mirrors) as client:
        transfers = Transfers(client, pause)
        progress.report("Reading the CMS catalog")
        catalog = Catalog(transfers.read(catalog_url), catalog_url)
        if withdrawn := catalog.withdrawn(held):
            announce(
                f"The CMS catalog no longer lists {', '.join(withdrawn)}. What is here is kept, and "
                "`run` still reads it. Find out whether CMS withdrew it for a fault."
            )
        required = catalog.yearly(programs, grains, years, held)
        required += [oig.full_list(oig_url), *([catalog.revocations()] if revocations else [])]
        progress.report("Looking up sizes")
        offers = [_Offer(wanted, transfers.probe(wanted.url, wanted.modified)) for wanted in required]
        offers += _supplements(Transfers(client, pause, _SUPPLEMENT_ATTEMPTS), oig_url, announce)
        try:
            out.mkdir(parents=True, exist_ok=True)
            with FileLock(out / ".fetch.lock", timeout=0):
                _Folder(out, transfers, announce).update(offers)
        except Timeout as error:
            raise InputError(f"Another fetch is writing to {out}. Wait for it to end.") from error
        except OSError as error:
            raise InputError(
                f"Cannot write to {out}: {error}. Choose another folder or free space."
            ) from error
    asked_for = {yearly_name(*each) for each in product(programs, grains, years)}
    names = [*filter(asked_for.__contains__, withdrawn), *(offer.wanted.name for offer in offers)]
    return [out / name for name in names if (out / name).exists()]


def _supplements(transfers: Transfers, oig_url: str, announce: Callable[[str], object]) -> list[_Offer]:
    """Find the supplements that OIG serves. They are optional, so a failure is only announced."""
    offers, failures = [], {}
    supplements = list(oig.supplements(oig_url, date.today()))
    for done, spellings in enumerate(supplements):
        progress.report("Looking for OIG's supplements", done, len(supplements))
        for wanted in spellings:
            try:
                offers.append(_Offer(wanted, transfers.probe(wanted.url, None), is_optional=True))
            except NotOfferedError:
                continue
            except InputError as error:
                failures[wanted.name] = error
            else:
                failures.pop(wanted.name, None)
                break
    if failures:
        which = "a supplement" if len(failures) == 1 else f"{len(failures)} supplements. The latest"
        announce(f"Left out {which}: {[*failures.values()][-1]}")
    return offers


class _Folder:
    def __init__(self, out: Path, transfers: Transfers, announce: Callable[[str], object]) -> None:
        self._out = out
        self._transfers = transfers
        self._announce = announce
        self._ledger = Ledger.load(out)

    def update(self, offers: list[_Offer]) -> None:
        due = [offer for offer in offers if not self._is_current(offer)]
        self._state_size(due, current=len(offers) - len(due))
        if not any(offer.is_optional for offer in offers):
            self._announce("OIG offered no monthly supplements, so recent reinstatements will be missing.")
        for number, offer in enumerate(due, start=1):
            try:
                self._download(offer, f"Downloading {offer.wanted.name} ({number} of {len(due)})")
            except InputError as error:
                if not offer.is_optional:
                    raise
                self._announce(f"Left out a supplement: {error}")

    def _is_current(self, offer: _Offer) -> bool:
        path, receipt = self._out / offer.wanted.name, self._ledger.files.get(offer.wanted.name)
        if receipt is None:
            if path.exists():
                raise InputError(f"{path} was not downloaded by fetch and would be replaced. Move it away.")
            return False
        is_dated = bool(offer.version.validator or offer.version.modified)
        return is_dated and receipt.source == offer.version and receipt.describes(path)

    def _state_size(self, due: list[_Offer], current: int) -> None:
        if not due:
            self._announce(f"All {current} files are up to date.")
            return
        needed = sum(self._remaining(offer) for offer in due)
        unknown = sum(offer.version.size is None for offer in due)
        free = shutil.disk_usage(self._out).free
        self._announce(
            f"{len(due)} {'file' if len(due) == 1 else 'files'} to download: {decimal(needed)}"
            + (f", not counting {unknown} of unstated size" if unknown else "")
            + f". The disk has {decimal(free)} free."
            + (f" Already up to date: {current}." if current else "")
        )
        if needed + _SPARE_BYTES > free:
            raise InputError(
                f"The download needs {decimal(needed + _SPARE_BYTES)}, and {self._out} has "
                f"{decimal(free)} free. Free some space, choose another disk, or ask for fewer files."
            )

    def _remaining(self, offer: _Offer) -> int:
        resumes = offer.version.validator and self._ledger.unfinished.get(offer.wanted.name) == offer.version
        return max(0, (offer.version.size or 0) - (length(self._part(offer.wanted)) if resumes else 0))

    def _part(self, wanted: RemoteFile) -> Path:
        return self._out / f"{wanted.name}.part"

    def _download(self, offer: _Offer, stage: str) -> None:
        name, part = offer.wanted.name, self._part(offer.wanted)
        part.parent.mkdir(exist_ok=True)

        def on_start(version: Version) -> None:
            self._ledger.unfinished[name] = version
            self._ledger.save(self._out)

        source = self._transfers.download(
            offer.version,
            part,
            self._ledger.unfinished.get(name),
            on_start,
            lambda size: progress.report(stage, size, offer.version.size),
        )
        status = part.stat()
        receipt = Receipt(
            source=source,
            sha256=sha256(part),
            size=status.st_size,
            modified_ns=status.st_mtime_ns,
            fetched=datetime.now(UTC).replace(microsecond=0),
        )
        if earlier := self._ledger.files.get(name):
            self._retire(offer.wanted, earlier, is_new=earlier.sha256 != receipt.sha256)
        # The receipt comes first: if the rename never happens, the next run finds the file out of date.
        self._ledger.files[name] = receipt
        self._ledger.save(self._out)
        part.replace(self._out / name)
        del self._ledger.unfinished[name]
        self._ledger.save(self._out)

    def _retire(self, wanted: RemoteFile, earlier: Receipt, *, is_new: bool) -> None:
        """Set an earlier download aside if it was edited here, or if its editions are kept."""
        path = self._out / wanted.name
        if path.exists() and not earlier.describes(path):
            aside = path.replace(path.with_name(f".{path.name}.{sha256(path)[:8]}"))
            self._announce(f"{wanted.name} had been changed here. That copy is now {aside.name}.")
        if not is_new:
            return
        if wanted.keeps_editions and path.exists():
            kept = path.with_stem(f"{path.stem}_{earlier.fetched:%Y-%m-%d}_{earlier.sha256[:8]}")
            with atomic_write(kept) as draft:
                shutil.copy2(path, draft)
            self._ledger.files[kept.relative_to(self._out).as_posix()] = earlier
            self._announce(f"{wanted.name} has a new edition. The older one is kept as {kept.name}.")
        else:
            self._ledger.replaced.setdefault(wanted.name, []).append(earlier)
            self._announce(f"{wanted.name} was re-released, and the new file replaces the old.")
