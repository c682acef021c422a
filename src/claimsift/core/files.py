"""Write a file or folder so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from claimsift.core.errors import InputError
from claimsift.core.privacy import make_private, match_folder, scratch_folder


@contextmanager
def atomic_write(target: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `target` once the block has succeeded.

    The path lies in a scratch folder beside `target`, so the rename stays on one disk. The block may keep
    other temporary files in that folder. With `private`, only its owner can read the result.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(target.parent) as scratch:
        yield (draft := scratch / target.name)
        (make_private(draft) if private else draft).replace(target)


@contextmanager
def new_folder(out: Path, what: str) -> Iterator[Path]:
    """Yield a private draft that becomes `out`. Refuse an `out` that is not empty, as no place for `what`."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not empty, and {what} is never overwritten. Choose a new folder.")
    with atomic_write(out.resolve(), private=True) as draft:
        draft.mkdir(mode=0o700)
        yield draft
        match_folder(draft, draft)
        flush(draft)
        if os.name == "nt" and out.exists():  # Elsewhere a rename replaces an empty folder.
            out.rmdir()


def flush(folder: Path) -> None:
    """Wait until every file in `folder` is on the disk."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
