"""Score uploaded files with the folder's model, one upload at a time, and leave nothing behind."""

import logging
import os
import re
import secrets
import shutil
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, Literal

from filelock import FileLock, Timeout

from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.core.settings import Options, Settings
from claimsift.web.state import libraries
from claimsift.web.state.run import Run
lazy from claimsift.jobs.score import score

MOST_BYTES, MOST_FILES = 4 * 10**9, 200
_FOLDER = ".uploads"
_LONGEST_NAME = 200
_DEVICE = re.compile(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))")

State = Literal["waiting", "running", "done", "failed"]


@dataclass
class Upload:
    """Some files, and how far their scoring has come."""

    id: str
    folder: Path
    names: list[str]
    received: datetime = field(default_factory=lambda: datetime.now(UTC))
    state: State = "waiting"
    stage: str = "Waiting to start"
    #: How much of the stage is done, from 0 to 1, where that is known.
    progress: float | None = None
    error: str | None = None
    run: Run | None = None
    is_dropped: bool = False

    def listen(self, stage: str, done: float, total: float | None) -> None:
        """Take a report of progress, which is also the moment to stop."""
        if self.is_dropped:
            raise CancelledError
        self.stage, self.progress = stage, done / total if total else None


class Uploads:
    """They live in the results folder, where claims are kept already, until deleted or the app stops."""

    def __init__(self, folder: Path) -> None:
        self._model, self._root = folder / "model", folder / _FOLDER
        self._home = self._root / secrets.token_hex(8)
        self._lock = FileLock(self._home.with_suffix(".lock"), thread_local=False)
        self._worker = ThreadPoolExecutor(1)
        self.by_id: dict[str, Upload] = {}
        self._sweep()

    def add(self, files: Sequence[tuple[str, BinaryIO]], options: Options) -> Upload:
        """Keep the files and queue them. A TOML file among them is the mapping."""
        if not 1 <= len(files) <= MOST_FILES:
            raise InputError(f"Choose from 1 to {MOST_FILES} files. A zip archive counts as one.")
        Settings.of(**options)
        self._root.mkdir(mode=0o700, exist_ok=True)
        self._lock.acquire()
        name = secrets.token_hex(8)
        upload = Upload(name, self._home / name, [plain_name(given) for given, _ in files])
        try:
            paths = [_keep(upload, plain, file) for plain, (_, file) in zip(upload.names, files, strict=True)]
            if mappings := [path for path in paths if _is_mapping(path.name)]:
                if len(mappings) > 1:
                    raise InputError("Only one mapping can be used. Leave the other TOML files out.")
                options = options | {"mapping": mappings[0]}
            if options.get("mapping"):
                # A query would run with the user's own access, and add rows that nobody uploaded.
                options = options | {"run_queries": False}
        except BaseException:
            shutil.rmtree(upload.folder, ignore_errors=True)
            raise
        self.by_id[name] = upload
        self._worker.submit(self._score, upload, options)
        return upload

    def drop(self, upload: Upload) -> None:
        """Stop its scoring, and delete its files and results."""
        self.by_id.pop(upload.id, None)
        upload.is_dropped = True
        if upload.state in ("done", "failed"):
            shutil.rmtree(upload.folder, ignore_errors=True)

    def close(self) -> None:
        """Drop every upload."""
        for upload in list(self.by_id.values()):
            self.drop(upload)
        self._worker.shutdown()
        self._lock.release(force=True)
        shutil.rmtree(self._home, ignore_errors=True)
        self._sweep()

    def _score(self, upload: Upload, options: Options) -> None:
        given = upload.folder / "given"
        upload.state = "running"
        try:
            with progress.listening(upload.listen):
                progress.report("Loading the model")
                libraries.load()
                score(given, self._model, upload.folder / "results", **options)
            upload.run = Run(upload.folder / "results")
        except (InputError, OSError) as error:
            upload.error = _without_folder(str(error), given)
        except CancelledError:
            upload.error = "Stopped."
        except Exception:
            logging.getLogger(__name__).exception("Scoring an upload failed")
            upload.error = "Scoring stopped on a fault in claimsift. The app's terminal has the details."
        shutil.rmtree(given if upload.run else upload.folder, ignore_errors=True)
        upload.state = "done" if upload.run else "failed"
        if upload.is_dropped:
            self.drop(upload)

    def _sweep(self) -> None:
        """Delete what an app that was killed left. One that still runs holds its lock."""
        for home in {path.with_suffix("") for path in self._root.glob("*")}:
            with suppress(Timeout, OSError):
                with FileLock(lock := home.with_suffix(".lock"), timeout=0):
                    shutil.rmtree(home, ignore_errors=True)
                lock.unlink(missing_ok=True)
        with suppress(OSError):
            self._root.rmdir()


def plain_name(given: str) -> str:
    """A name that no system reads as a path. The rest is kept, since it may state the file's year."""
    last = re.sub(r"[^\w .,()+&-]", "_", re.split(r"[/\\]", given)[-1])
    short = last.encode()[-_LONGEST_NAME:].decode(errors="ignore").rstrip(". ")
    return _DEVICE.sub("_", short) or "file"


def _is_mapping(name: str) -> bool:
    return name.lower().endswith(".toml")


def _keep(upload: Upload, name: str, file: BinaryIO) -> Path:
    path = upload.folder / "given" / name
    while path.exists():
        path = path.parent / "again" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as kept:
        shutil.copyfileobj(file, kept)
    return path


def _without_folder(message: str, given: Path) -> str:
    """The message that the command line gives, with files called as the user knows them."""
    for folder in (given.absolute(), given.resolve(), given):
        message = message.replace(f"{folder}{os.sep}", "").replace(str(folder), "The upload")
    return message
