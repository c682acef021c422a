"""The Parquet cache. Each entry is a folder with the result of one step, and appears whole or not at all."""

import hashlib
import re
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import polars as pl
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from claimsift.core import addresses, privacy
from claimsift.core.tables import Columns
from claimsift.sources.cache.store import By, Part, Stored, Writer, reporting_write_faults, scan
from claimsift.sources.records import LeftOut, SourceFile

#: Raise this whenever the same input would be stored differently.
FORMAT_VERSION = 7
UNUSED_SECONDS = 7 * 24 * 3600

_INDEX = "entry.json"
_ENTRY_NAME = re.compile(r"[0-9a-f]{24}(\.\w+)?")  # A suffix marks an entry that is still being built.

type Stamp = tuple[int, int, int]


class ConvertedTable(BaseModel):
    """One input file, sheet or archive member, after conversion to Parquet."""

    file: SourceFile
    stored: list[Stored] = []
    first_bad_row: str | None = None
    release: tuple[int, ...] = ()  # later releases compare as greater
    named_year: int | None = None  # the year in the file's name
    from_title: dict[str, str] = {}  # the columns that its name or notice gave
    takes_stated_year: bool = False  # whether its year came from --year
    paid_header: str = ""  # what the file calls its column of payments
    is_cases: bool = False  # whether it was given as a list of confirmed cases

    def absorb(self, other: ConvertedTable) -> None:
        """Add another table that was read from the same rows, such as the patients in a claims file."""
        self.stored += other.stored
        self.first_bad_row = self.first_bad_row or other.first_bad_row
        both = {
            name: tuple(dict.fromkeys(getattr(self.file, name) + getattr(other.file, name)))
            for name in ("problems", "notes", "empty_columns")
        }
        self.file = replace(self.file, bad_rows=self.file.bad_rows + other.file.bad_rows, **both)  # type: ignore[arg-type]


class SourceRows(NamedTuple):
    """The rows that one input file contributes to a merged table."""

    member: ConvertedTable
    stored: Stored

    @property
    def file(self) -> SourceFile:
        """The file that the rows came from."""
        return self.member.file


class Account(BaseModel):
    """What a merge step reports about one of its files: rows left out, notes and counts."""

    left_out: list[LeftOut] = []
    notes: list[str] = []
    claims_analysed: int | None = None
    claims_without_patient: int | None = None
    stored: Stored | None = None  # the file's rows, if the step changed them

    def added_to(self, file: SourceFile) -> SourceFile:
        """Return the file's record with this account added."""
        counts = self.model_dump(include={"claims_analysed", "claims_without_patient"}, exclude_none=True)
        return replace(
            file, left_out=(*file.left_out, *self.left_out), notes=(*file.notes, *self.notes), **counts
        )


class Entry(BaseModel):
    """The cached result of converting one file, or of merging several."""

    members: list[ConvertedTable] = []
    stored: list[Stored] = []
    accounts: dict[int, Account] = {}  # keyed by the file's position among the step's inputs
    notes: list[str] = []
    name: str = ""
    inputs: dict[Path, Stamp | None] = {}
    checksums: dict[str, int] = {}


class _Index(BaseModel):
    """An entry as it is saved, with a checksum, since damage could change its dollar amounts."""

    checksum: int
    entry: str


@dataclass(frozen=True)
class Workspace:
    """The temporary folder in which an entry is being built."""

    cache: Path
    folder: Path
    name: str

    def writer(self, label: str, by: Sequence[By] = (), may_split: bool = True) -> Writer:
        """Return a writer that records the paths that its files will have once the entry is in the cache."""
        return Writer(self.folder, f"{self.name}/{label}", by, may_split)

    def scan(self, stored: Sequence[Stored], columns: Columns, part: Part | None = None) -> pl.LazyFrame:
        """Scan tables that were written here. They are not yet in the cache, so they go by bare names."""
        tables = [
            replace(table, chunks=tuple(replace(one, path=Path(one.path).name) for one in table.chunks))
            for table in stored
        ]
        return scan(self.folder, tables, columns, part)

    def remove(self, stored: Stored) -> None:
        """Delete a table that was written here."""
        for chunk in stored.chunks:
            (self.folder / Path(chunk.path).name).unlink()


def scan_sources(
    cache: Path, sources: Sequence[SourceRows], columns: Columns, part: Part | None = None
) -> pl.LazyFrame:
    """Scan several files' rows as one table, in which `file` is each row's position in `sources`."""
    return scan(cache, [source.stored for source in sources], columns, part, position_as="file")


def stamp(path: Path) -> Stamp | None:
    """Return a file's size, mtime and ctime. A program can restore the mtime, but not the ctime."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cached(cache: Path, inputs: Iterable[Path], key: object, build: Callable[[Workspace], Entry]) -> Entry:
    """Return the cache entry for these files and this key, calling `build` unless an intact one exists."""
    # An object in S3 has no stamp. Its ETag is in the key.
    stamps = {path: stamp(path) for path in sorted(set(map(addresses.resolved, inputs)))}
    return _cached(cache, stamps, key, build)


def cached_from(cache: Path, table: Stored, key: object, build: Callable[[Workspace], Entry]) -> Entry:
    """The same for an entry that is made from a table in the cache, and is deleted when that table is."""
    source = _read_entry((cache / table.chunks[0].path).parent)
    return _cached(cache, source.inputs if source else {}, key, build)


def _cached(
    cache: Path, stamps: dict[Path, Stamp | None], key: object, build: Callable[[Workspace], Entry]
) -> Entry:
    # Stored row hashes are Polars' own, which change between its versions.
    identity = repr((FORMAT_VERSION, pl.__version__, stamps, key))
    name = hashlib.sha256(identity.encode()).hexdigest()[:24]
    folder = cache / name
    if entry := _intact_entry(folder):
        (folder / _INDEX).touch()
        return entry
    with privacy.scratch_folder(cache, f"{name}.") as draft:
        entry = build(Workspace(cache, draft, name))
        entry.name, entry.inputs = name, stamps
        entry.checksums = {path.name: _checksum(path) for path in draft.iterdir()}
        text = entry.model_dump_json()
        index = _Index(checksum=zlib.crc32(text.encode()), entry=text)
        with reporting_write_faults(cache), FileLock(cache / ".lock"):
            # Another process may have put the same entry in place.
            if finished_meanwhile := _intact_entry(folder):
                return finished_meanwhile
            (draft / _INDEX).write_text(index.model_dump_json(), encoding="utf-8")
            privacy.match_folder(draft, cache)
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        return entry


def entries_named_in(description: Path) -> list[str]:
    """List the cache entries that a saved dataset refers to."""
    return re.findall(r'"([0-9a-f]{24})/', description.read_text(encoding="utf-8", errors="replace"))


def prune(cache: Path, in_use: Iterable[str]) -> None:
    """Delete the entries whose input has changed or gone, and those that have long been unused."""
    kept = set(in_use)
    for folder in cache.iterdir():
        if folder.name in kept or not _ENTRY_NAME.fullmatch(folder.name):
            continue
        entry = _read_entry(folder)
        changed = entry is not None and any(stamp(path) != was for path, was in entry.inputs.items())
        _, used, _ = stamp(folder / _INDEX) or stamp(folder) or (0, 0, 0)
        if changed or time.time() - used / 1e9 > UNUSED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _read_entry(folder: Path) -> Entry | None:
    try:
        index = _Index.model_validate_json((folder / _INDEX).read_bytes())
        entry = Entry.model_validate_json(index.entry)
    except OSError, ValidationError:
        return None
    return entry if zlib.crc32(index.entry.encode()) == index.checksum and entry.name == folder.name else None


def _intact_entry(folder: Path) -> Entry | None:
    entry = _read_entry(folder)
    try:
        is_sound = entry and all(_checksum(folder / name) == was for name, was in entry.checksums.items())
    except OSError:
        return None
    return entry if is_sound else None


def _checksum(path: Path) -> int:
    # Each file in the cache was written from rows in memory, so it fits there too.
    return zlib.crc32(path.read_bytes())
