"""Carry the driver's files to workers that share neither its disk nor its user.

Files are packed into pieces of a bounded size, so thousands of small files take few transfers and a large one
never has to fit in memory. A carrier holds each piece where a worker can get it.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Lock
from typing import NamedTuple
from uuid import uuid4

from claimsift.core import object_storage
from claimsift.core.addresses import as_text

PIECE_BYTES = 32 * 2**20

#: Takes bytes on the driver, and returns a function that can be pickled and gives them back on a worker.
type Carrier = Callable[[bytes], Callable[[], bytes]]


class Span(NamedTuple):
    """A stretch of one of the driver's files."""

    path: Path
    start: int
    size: int


class Piece(NamedTuple):
    """Some spans, and the means to get their bytes, end to end."""

    spans: list[Span]
    fetch: Callable[[], bytes]


def pack(paths: Sequence[Path], carry: Carrier) -> list[Piece]:
    """Hand these files to a carrier."""
    pieces, spans, content = [], [], bytearray()
    for path in paths:
        with path.open("rb") as file:
            while read := file.read(PIECE_BYTES - len(content)):
                spans.append(Span(path, file.tell() - len(read), len(read)))
                content += read
                if len(content) == PIECE_BYTES:
                    pieces.append(Piece(spans, carry(bytes(content))))
                    spans, content = [], bytearray()
    return [*pieces, Piece(spans, carry(bytes(content)))] if spans else pieces


class Unpacker:
    """Makes copies of the driver's files in a worker's folder, fetching only the pieces that are needed."""

    def __init__(self, pieces: Sequence[Piece], folder: Path) -> None:
        self._waiting, self._lock = dict(enumerate(pieces)), Lock()
        self._holders: dict[Path, list[int]] = {}
        for number, piece in enumerate(pieces):
            for span in piece.spans:
                self._holders.setdefault(span.path, []).append(number)
        self._copies = {path: folder / str(number) for number, path in enumerate(self._holders)}

    def copy_of(self, path: Path) -> Path:
        """The copy of a file that was packed."""
        with self._lock:
            for number in self._holders[path]:
                if piece := self._waiting.pop(number, None):
                    self._unpack(piece)
        return self._copies[path]

    def _unpack(self, piece: Piece) -> None:
        content = memoryview(piece.fetch())
        for path, start, size in piece.spans:
            copy = self._copies[path]
            copy.touch(0o600)
            with copy.open("r+b") as file:
                file.seek(start)
                file.write(content[:size])
            content = content[size:]


@contextmanager
def through_bucket(prefix: Path) -> Iterator[Carrier]:
    """Carry pieces as objects under a prefix in S3, and delete them however the block ends."""
    name, versions = f".claimsift-{uuid4().hex}", dict[Path, str | None]()

    def carry(content: bytes) -> Callable[[], bytes]:
        path = prefix / f"{name}-{len(versions)}"
        versions[path] = None  # A write that is interrupted may still have arrived.
        versions[path] = object_storage.put(path, content)
        return partial(object_storage.read_bytes, path)

    # No patient's row goes where it could not be deleted again.
    object_storage.delete(prefix / name, object_storage.put(prefix / name, b""))
    try:
        yield carry
    finally:
        try:
            for path, version in versions.items():
                object_storage.delete(path, version)
        except object_storage.StorageError as error:
            # Raising would discard finished results, or hide the fault that ended the job.
            logging.getLogger(__name__).warning(
                "Patient data is left in the bucket: delete %s-*. %s", as_text(prefix / name), error
            )
