"""Check that stored files are whole, and of a format that this release reads."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from claimsift.core.errors import InputError


def sha256(path: Path) -> str:
    """The file's digest."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests(folder: Path) -> dict[str, str]:
    """Each file's digest, by its path within `folder`."""
    return {path.relative_to(folder).as_posix(): sha256(path) for path in sorted(folder.rglob("*.*"))}


def check_digests(folder: Path, expected: Mapping[str, str]) -> None:
    """Raise ValueError for the first file that is not as `digests` found it."""
    for name, digest in expected.items():
        if sha256(folder / name) != digest:
            raise ValueError(f"{name} has changed")


def refuse_newer(what: str, version: int, latest: int) -> None:
    """Raise InputError for a format that a later release wrote. `what` starts the message."""
    if version > latest:
        raise InputError(
            f"{what} has format version {version}, and this claimsift reads up to {latest}. "
            "Upgrade claimsift."
        )
