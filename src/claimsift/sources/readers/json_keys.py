"""Show the keys of a JSON file as a header, so that billing saved as JSON is refused and not overlooked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from claimsift.core.errors import InputError
from claimsift.sources.readers.delimited import Opener
from claimsift.sources.readers.table import MAX_COLUMNS, Block, Header, Request

SUFFIXES = (".json", ".jsonl", ".ndjson")

_HEAD_BYTES = 2**16


@dataclass(frozen=True)
class JsonKeys:
    """A JSON file of any shape."""

    name: str
    open: Opener
    member: str | None = None

    def headers(self) -> Iterator[Header]:
        """The keys near the start of the file, and the names in a list called "columns"."""
        with self.open() as stream:
            head = stream.read(_HEAD_BYTES).decode(errors="replace")
        listed = "".join(re.findall(r'"columns"\s*:\s*\[([^\]{]*)', head))
        keys = re.findall(r'"([^"\\]{1,100})"\s*:', head) + re.findall(r'"([^"]+)"', listed)
        yield Header(list(dict.fromkeys(keys))[:MAX_COLUMNS])

    def blocks(self, header: Header, request: Request) -> Iterator[Block]:
        """Refuse the file."""
        raise InputError(f"{self.name} is JSON, which claimsift does not read. Save it as CSV or Parquet.")
