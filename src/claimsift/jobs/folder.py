"""A results folder, whose results are replaced all at once or not at all."""

import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from claimsift.core import privacy
from claimsift.core.errors import InputError
from claimsift.core.files import flush
from claimsift.sources.loader import prune_cache

MARKER = ".claimsift"
MANIFEST = "manifest.json"
STUDY = "study.json"
#: Holds a folder for each run, named by its number. A draft adds to it, where it replaces all else.
RUNS = "runs"
_DRAFT, _OLD = ".draft", ".old"
#: An empty file that marks a draft as finished.
_FINISHED = f"{_DRAFT}/.finished"
#: Files that only some runs write. An empty one in a draft removes the one that an earlier run left.
_OPTIONAL = ("rejected.csv",)
#: What file managers leave in a folder that is otherwise empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep"}


@dataclass(frozen=True)
class Draft:
    """Where a job writes its results, until they move into `folder`."""

    folder: Path

    @property
    def path(self) -> Path:
        """The draft itself."""
        return self.folder / _DRAFT

    @property
    def cache(self) -> Path:
        """Where converted input is kept from one job to the next."""
        return self.folder / "cache"


@contextmanager
def replacing(folder: Path) -> Iterator[Draft]:
    """Hold `folder`, and move what is written to the draft into it once the block has succeeded."""
    _claim(folder)
    try:
        lock = _lock(folder).acquire(timeout=1)
    except Timeout:
        raise InputError(
            f"Another claimsift job is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    with lock, privacy.exiting_on_stop_signals():
        _move_in(folder)
        draft = Draft(folder)
        shutil.rmtree(draft.path, ignore_errors=True)
        draft.path.mkdir()
        draft.cache.mkdir(stat.S_IMODE(folder.stat().st_mode), exist_ok=True)
        try:
            yield draft
            privacy.match_folder(draft.path, folder)
            flush(draft.path)
        except BaseException:
            shutil.rmtree(draft.path, ignore_errors=True)
            raise
        # The one step that commits. Whoever next opens the folder finishes a move that is cut short.
        (folder / _FINISHED).touch()
        _move_in(folder)
        # The results that were replaced kept the rows of their files in the cache until now.
        prune_cache(draft.cache)


def refuse_study(folder: Path) -> None:
    """Raise InputError if the folder holds a study, whose report and model a ranking would replace."""
    if (folder / STUDY).exists():
        raise InputError(f"{folder} holds a study. Choose another folder.")


def finish_move(folder: Path) -> None:
    """Finish a replacement that a crash cut short, so that the folder holds one run's results."""
    if (folder / _FINISHED).exists():
        with _lock(folder):
            _move_in(folder)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


def _claim(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the results.")
    folder.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
    if not (folder / MARKER).exists():
        if any(path.name not in _LITTER | {MARKER} for path in folder.iterdir()):
            raise InputError(f"{folder} holds files that are not claimsift's. Choose a new or empty folder.")
        (folder / MARKER).write_text("This folder holds claimsift's results, cache and cases.\n")
    # A folder that its owner has opened to a group, and to no one else, stays so.
    if folder.stat().st_mode & stat.S_IRWXO:
        privacy.make_private(folder)


def _move_in(folder: Path) -> None:
    draft, finished = folder / _DRAFT, folder / _FINISHED
    if not finished.exists():
        return
    paths = {*draft.iterdir(), *(draft / RUNS).glob("*")} - {finished, draft / RUNS}
    for path in sorted(paths, key=lambda path: (path.name == MANIFEST, path)):
        target = folder / path.relative_to(draft)
        try:
            _replace(target, path, folder / _OLD)
        except PermissionError:
            raise InputError(
                f"{target} is open in another program. Close it: the next claimsift command on {folder} "
                "will put the new results in place."
            ) from None
    for leftover in (draft, folder / _OLD):
        shutil.rmtree(leftover, ignore_errors=True)


# A virus scanner or an indexer holds a new file for a moment, and Windows refuses to move it meanwhile.
@retry(
    retry=retry_if_exception_type(PermissionError),
    wait=wait_exponential(0.05),
    stop=stop_after_attempt(6),
    reraise=True,
)
def _replace(target: Path, path: Path, old: Path) -> None:
    if path.name in _OPTIONAL and not path.stat().st_size:
        target.unlink(missing_ok=True)
        path.unlink()
        return
    if target.is_dir():
        old.mkdir(exist_ok=True)
        target.rename(old / secrets.token_hex(8))
    if not target.parent.exists():
        target.parent.mkdir()
        shutil.copymode(path.parent, target.parent)
    path.replace(target)
