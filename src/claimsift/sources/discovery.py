"""Find the input files among the given files and folders, and list what is passed over."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from claimsift.core.errors import InputError
from claimsift.sources.readers.names import why_passed_over
from claimsift.sources.records import SourceFile, passed_over

RESULTS_MARKER = ".claimsift"
SIMULATED_MARKER = "SIMULATED.md"
TRUTH_FILE = ".truth.parquet"
#: What `simulate` and `fetch` keep beside the files that they write.
_BOOKKEEPING = (SIMULATED_MARKER, TRUTH_FILE, ".fetched.json", ".fetch.lock")


@dataclass(frozen=True)
class InputFile:
    """A file to read."""

    path: Path
    is_named: bool = False  # whether the user named it, rather than its folder
    is_cases: bool = False
    folder: str = ""  # as in SourceFile


def find_files(
    paths: Sequence[Path], cases: Sequence[Path] = (), unlisted: Iterable[Path | None] = ()
) -> tuple[list[InputFile], list[SourceFile]]:
    """Return the files to read, each once and sorted by name, and records of those passed over.

    What is `unlisted`, such as the mapping and the cache, is neither read nor reported.
    """
    own = {Path(path).resolve() for path in unlisted if path}
    found: dict[Path, InputFile] = {}
    others: dict[Path, SourceFile] = {}
    for path, is_cases in [*((Path(one), False) for one in paths), *((Path(one), True) for one in cases)]:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"{path} is not an ordinary file. Save its content to a file and give that.")
        path = Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its name)
        met = list(_walk(path, own)) if path.is_dir() else [(path, None)]
        if all(reason for _, reason in met):
            raise InputError(f"{path} holds no data files. claimsift reads CSV, Parquet and xlsx.")
        others |= {file.resolve(): passed_over(file, reason) for file, reason in met if reason}
        for file in (file for file, reason in met if not reason):
            known = found.get(file.resolve(), InputFile(file))
            found[file.resolve()] = InputFile(min(file, known.path), known.is_named or file == path, is_cases)
    files = sorted(found.values(), key=lambda file: (file.path.name, file.path))
    return _with_folders(files), [record for real, record in sorted(others.items()) if real not in found]


def is_simulated(files: Iterable[Path]) -> bool:
    """Whether any of these files lies in a folder that the simulator wrote."""
    return any((folder / SIMULATED_MARKER).is_file() for folder in {file.parent for file in files})


def _walk(folder: Path, own: set[Path], above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str | None]]:
    """Yield each file under the folder, with the reason if it or a whole subfolder is passed over."""
    real = folder.resolve()
    if (folder / RESULTS_MARKER).exists():
        yield folder, "a folder of claimsift's results"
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
        elif child.name.startswith((".", "__")):
            yield child, "a hidden folder"
        else:
            yield from _walk(child, own, (*above, real))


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
