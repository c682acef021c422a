"""The record that a download folder keeps of where each file came from."""

from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from claimsift.core.errors import InputError
from claimsift.core.files import atomic_write
from claimsift.core.integrity import sha256

LEDGER_NAME = ".fetched.json"


class Version(BaseModel, frozen=True):
    """What tells one release of a remote file from the next."""

    url: str
    modified: str | None = None  # as the catalog states it
    validator: str | None = None  # the server's strong ETag, or else its Last-Modified
    size: int | None = None


class Receipt(BaseModel):
    """One finished download."""

    source: Version
    sha256: str
    size: int
    modified_ns: int
    fetched: datetime

    def describes(self, path: Path) -> bool:
        """Whether the file is still what was downloaded. It is read only if its time has changed."""
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        return path.stat().st_mtime_ns == self.modified_ns or sha256(path) == self.sha256


class Ledger(BaseModel):
    """The downloads in one folder, keyed by their paths within it."""

    files: dict[str, Receipt] = {}
    unfinished: dict[str, Version] = {}
    replaced: dict[str, list[Receipt]] = {}

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / LEDGER_NAME
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError as error:
            raise InputError(f"{path} is damaged. Restore it, or fetch into a new folder.") from error

    def save(self, folder: Path) -> None:
        with atomic_write(folder / LEDGER_NAME) as draft:
            draft.write_text(self.model_dump_json(indent=2), encoding="utf-8")
