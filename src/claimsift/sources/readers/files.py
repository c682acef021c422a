"""Find the tables in a file, telling formats apart by their first bytes."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, cast

import polars as pl

from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.sources.readers import json_keys
from claimsift.sources.readers.delimited import Delimited, Opener
from claimsift.sources.readers.fixed_width import FixedWidth, has_fixed_width
from claimsift.sources.readers.names import why_passed_over
from claimsift.sources.readers.parquet import Parquet
from claimsift.sources.readers.table import TableReader
from claimsift.sources.readers.workbooks import sheets_in

#: CMS's files unpack to about ten times their size.
MAX_UNPACKING_RATIO = 100
ALWAYS_UNPACKED_BYTES = 200 * 10**6

_LEAST_ROW_BYTES = 20
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF": "a PDF",
    b"BZh9": "a bzip2 archive",
    b"\xfd7zX": "an xz archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
}


class Contents(NamedTuple):
    """The tables in a file, and the reason for passing over each other member of an archive."""

    tables: list[TableReader]
    passed_over: dict[str, str]


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn the errors that a damaged or truncated file causes into one InputError."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pl.exceptions.ComputeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{path.name} is cut off or damaged ({reason}). Download or save it again."
        ) from error


def tables_in(path: Path) -> Contents:
    """The file's table, or one for each member of an archive or sheet of a workbook."""
    try:
        with path.open("rb") as stream:
            start = stream.read(4)
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check its permissions.") from error
    if start in _OTHER_FORMATS:
        raise InputError(
            f"{path.name} is {_OTHER_FORMATS[start]}. Save it as CSV, gzip, zip, Parquet or xlsx."
        )
    if start in (b"PK\x03\x04", b"PK\x05\x06"):
        return _members(path)
    if start == b"PAR1":
        table = Parquet(path)
        _check_unpacked(path, table.count_rows() * _LEAST_ROW_BYTES)
        return Contents([table], {})
    if start.startswith(b"\x1f\x8b"):
        _check_unpacked(path, _unpacked_start(path))
        return Contents([_text_table(path, None, lambda: cast(IO[bytes], gzip.open(path)), None)], {})
    return Contents([_text_table(path, None, lambda: path.open("rb"), path.stat().st_size)], {})


def _text_table(path: Path, member: str | None, opener: Opener, size: int | None) -> TableReader:
    name = f"{path.name} ({member})" if member else path.name
    if (member or path.name).lower().removesuffix(".gz").endswith(json_keys.SUFFIXES):
        return json_keys.JsonKeys(name, opener, member)
    text = Delimited(name, opener, member, _watcher(path, size))
    return FixedWidth(text) if has_fixed_width(text) else text


def _watcher(path: Path, total: int | None) -> Callable[[int], None]:
    def watch(size: int) -> None:
        _check_unpacked(path, size)
        if size != total:
            progress.report(f"Reading {path.name}", size, total)

    return watch


def _check_unpacked(path: Path, size: int) -> None:
    if size > max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO * path.stat().st_size):
        raise InputError(
            f"{path.name} unpacks to over {MAX_UNPACKING_RATIO} times its size, which billing files do not. "
            "If you trust it, unpack it yourself and give the result."
        )


def _unpacked_start(path: Path) -> int:
    """Return a lower bound on a gzip file's unpacked size, by unpacking its first megabytes."""
    with path.open("rb") as stream:
        start = io.BytesIO(stream.read(ALWAYS_UNPACKED_BYTES // MAX_UNPACKING_RATIO))
    size = 0
    with gzip.open(start) as unpacked, suppress(EOFError):
        while piece := unpacked.read(2**20):
            size += len(piece)
    return size


def _members(path: Path) -> Contents:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    _check_unpacked(path, sum(member.file_size for member in members))
    if any(member.filename == "xl/workbook.xml" for member in members):
        return Contents([*sheets_in(path, path, None)], {})
    found = Contents([], {})
    for member in sorted(members, key=lambda member: member.filename):
        name = member.filename
        opener = partial(_open_member, path, name)
        if reason := next(filter(None, map(why_passed_over, PurePosixPath(name).parts)), None):
            found.passed_over[name] = reason
        elif name.lower().endswith(".xlsx"):
            with opener() as stream:
                found.tables.extend(sheets_in(path, stream.read(), name))
        else:
            found.tables.append(_text_table(path, name, opener, member.file_size))
    if not found.tables:
        raise InputError(f"{path.name} holds no table. Give a CSV, Parquet or xlsx file.")
    return found


@contextmanager
def _open_member(path: Path, name: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        try:
            stream = archive.open(name)
        except RuntimeError as error:  # a password, or Deflate64
            raise InputError(
                f"{path.name} is encrypted or packed in a way that Python cannot unpack. "
                "Unzip it yourself and give the files in it."
            ) from error
        with stream:
            yield stream
