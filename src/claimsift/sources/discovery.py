"""Find the input files among the given files, folders and addresses in S3, and list what is passed over."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from claimsift.core import object_storage
from claimsift.core.addresses import as_text, is_in_s3, readable_path, resolved
from claimsift.core.errors import InputError
from claimsift.sources.readers.names import why_passed_over
from claimsift.sources.records import SourceFile, passed_over

RESULTS_MARKER = ".claimsift"
SIMULATED_MARKER = "SIMULATED.md"
TRUTH_FILE = ".truth.parquet"
#: What `simulate` and `fetch` keep beside the files that they write.
_BOOKKEEPING = (SIMULATED_MARKER, TRUTH_FILE, ".fetched.json", ".fetch.lock")
_HIDING = (".", "__")
_RESULTS, _HIDDEN = "a folder of claimsift's results", "a hidden folder"


@dataclass(frozen=True)
class InputFile:
    """A file to read."""

    path: Path
    is_named: bool = False  # whether the user named it, rather than its folder
    is_cases: bool = False
    folder: str = ""  # as in SourceFile
    etag: str = ""  # of an object in S3, which tells the cache when it has changed


def find_files(
    paths: Sequence[Path], cases: Sequence[Path] = (), unlisted: Iterable[Path | None] = ()
) -> tuple[list[InputFile], list[SourceFile]]:
    """Return the files to read, each once and sorted by name, and records of those passed over.

    What is `unlisted`, such as the mapping and the cache, is neither read nor reported.
    """
    own = {resolved(Path(path)) for path in unlisted if path}
    given = [(readable_path(one, "Input"), False) for one in paths]
    given += [(readable_path(one, "--cases"), True) for one in cases]
    found: dict[Path, InputFile] = {}
    others: dict[Path, SourceFile] = {}
    for path, is_cases in given:
        etags: dict[Path, str] = {}
        if is_in_s3(path):
            etags = _objects_at(path)
            met = list(_walk_objects(path, list(etags), own)) if path not in etags else [(path, None)]
        else:
            path = _existing(path)
            met = list(_walk(path, own)) if path.is_dir() else [(path, None)]
        if all(reason for _, reason in met):
            raise InputError(f"{as_text(path)} holds no data files. claimsift reads CSV, Parquet and xlsx.")
        others |= {resolved(file): passed_over(file, reason) for file, reason in met if reason}
        for file in (file for file, reason in met if not reason):
            known = found.get(resolved(file), InputFile(file))
            is_named = known.is_named or file == path
            found[resolved(file)] = InputFile(
                min(file, known.path), is_named, is_cases, etag=etags.get(file, "")
            )
    files = sorted(found.values(), key=lambda file: (file.path.name, file.path))
    return _with_folders(files), [record for real, record in sorted(others.items()) if real not in found]


def is_simulated(files: Iterable[Path]) -> bool:
    """Whether any of these files lies in a folder that the simulator wrote."""
    return any(
        object_storage.is_file(folder / SIMULATED_MARKER) for folder in {file.parent for file in files}
    )


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{path} is not an ordinary file. Save its content to a file and give that.")
    return Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its name)


def _walk(folder: Path, own: set[Path], above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str | None]]:
    """Yield each file under the folder, with the reason if it or a whole subfolder is passed over."""
    real = folder.resolve()
    if (folder / RESULTS_MARKER).exists():
        yield folder, _RESULTS
        return
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder} cannot be opened: {error.strerror}. Check its permissions.") from error
    for child in children:
        if child.name in _BOOKKEEPING or child.resolve() in (*own, real, *above):
            continue
        if not child.is_dir():
            is_file = child.is_file() or not child.exists()  # a broken link is refused when it is read
            yield child, why_passed_over(child.name) if is_file else "not an ordinary file"
        elif child.name.startswith(_HIDING):
            yield child, _HIDDEN
        else:
            yield from _walk(child, own, (*above, real))


def _objects_at(address: Path) -> dict[Path, str]:
    """The ETag of the object at an address, or of each object under it."""
    is_bucket = len(address.parts) == 2
    try:
        found = object_storage.objects_under(address)
    except object_storage.AccessError:
        # Credentials can allow reading an object, and not listing the bucket.
        if not object_storage.is_file(address):
            raise
        found = []
    if not found and not is_bucket:
        found = [object_storage.describe(address)]
    elif object_storage.is_file(address) and object_storage.describe(address).size:
        raise InputError(f"{as_text(address)} is both an object and a prefix of others. Rename one of them.")
    return {one.path: one.etag for one in found}


def _walk_objects(folder: Path, objects: list[Path], own: set[Path]) -> Iterator[tuple[Path, str | None]]:
    """Like `_walk`, for the objects under a prefix."""
    if folder / RESULTS_MARKER in objects:
        yield folder, _RESULTS
        return
    children = defaultdict(list)
    for path in objects:
        children[folder / path.parts[len(folder.parts)]].append(path)
    for child, inside in sorted(children.items()):
        if child.name in _BOOKKEEPING or child in own:
            continue
        if child in inside:
            yield child, why_passed_over(child.name)
            inside.remove(child)
        if inside and child.name.startswith(_HIDING):
            yield child, _HIDDEN
        else:
            yield from _walk_objects(child, inside, own)


def _with_folders(files: Sequence[InputFile]) -> list[InputFile]:
    """Give files that share a name as much of their path as tells them apart."""
    by_name = defaultdict(list)
    for file in files:
        by_name[file.path.name].append(file.path.parent)
    named = []
    for file in files:
        folders = by_name[file.path.name]
        shared = list(
            takewhile(lambda parts: len(set(parts)) == 1, zip(*(one.parts for one in folders), strict=False))
        )
        named.append(replace(file, folder="/".join(file.path.parent.parts[len(shared) :])))
    return named
