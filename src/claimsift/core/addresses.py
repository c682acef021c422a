"""Tell the address of an object in S3 from a path on this machine, and refuse every other address.

An address travels as a `Path`, so that names and folders are read from it as from any file. `Path` drops one
slash of `s3://`, which `as_text` puts back.
"""

import re
from os import PathLike
from pathlib import Path

from claimsift.core.errors import InputError

#: A scheme has two letters or more, unlike a Windows drive, and can be compound, as jdbc:postgresql is.
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+(?::[a-z][a-z0-9]*)*):(?:/|$)", re.IGNORECASE)
#: Hadoop and Spark write s3a and s3n for the same storage.
_S3 = ("s3", "s3a", "s3n")
_BUCKET = re.compile(r"[\w.-]+", re.ASCII)


def is_in_s3(path: Path) -> bool:
    """Whether this is the address of an object or a prefix in S3."""
    return _scheme(path) in _S3


def local_path(given: str | PathLike[str], role: str) -> Path:
    """Return a path on this machine, or raise InputError for an address. `role` starts the message."""
    path = Path(given)
    # Messages name only the scheme, since the rest of an address can hold a password.
    if scheme := _scheme(path):
        raise InputError(
            f"{role} cannot be at an address that starts with {scheme}://. Give a path on this machine or "
            "on a mounted disk, and copy files to or from there."
        )
    return path


def readable_path(given: str | PathLike[str], role: str) -> Path:
    """Return a path on this machine or an address in S3, or raise InputError for any other address."""
    path = Path(given)
    if is_in_s3(path):
        return s3_address(path, role)
    if scheme := _scheme(path):
        raise InputError(
            f"{role} cannot be read from an address that starts with {scheme}://. Give a path on this "
            "machine or on a mounted disk, or an s3:// address."
        )
    return path


def s3_address(given: str | PathLike[str], role: str) -> Path:
    """Return an address in S3 in its one spelling, or raise InputError for anything else."""
    path = Path(given)
    if not is_in_s3(path):
        found = f"an address that starts with {scheme}://" if (scheme := _scheme(path)) else "a local path"
        raise InputError(f"{role} cannot be {found}. Give s3://bucket/prefix.")
    if len(path.parts) < 2 or not _BUCKET.fullmatch(path.parts[1]) or "?" in str(path):
        raise InputError(
            f"{role} must be written as s3://bucket/name, with no key, host or query in it. Credentials and "
            "the endpoint come from the AWS environment variables or files."
        )
    return Path("s3:", *path.parts[1:])


def as_text(path: Path) -> str:
    """The path or address as a user writes it."""
    return "s3://" + "/".join(path.parts[1:]) if is_in_s3(path) else str(path)


def resolved(path: Path) -> Path:
    """The one name that a file has, whatever links lead to it."""
    return path if is_in_s3(path) else path.resolve()


def _scheme(path: Path) -> str | None:
    found = _SCHEME.match(path.as_posix())
    return found[1].lower() if found else None
