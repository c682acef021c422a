"""Show the keys of a JSON file as a header, so that billing saved as JSON is refused and not overlooked."""

import re
from collections.abc import Iterator

from claimsift.core.errors import InputError
from claimsift.sources.readers.delimited import Delimited
from claimsift.sources.readers.table import MAX_COLUMNS, Block, Header, Request

SUFFIXES = (".json", ".jsonl", ".ndjson")


class JsonKeys(Delimited):
    """A JSON file of any shape."""

    def headers(self) -> Iterator[Header]:
        """The keys near the start of the file, and the names in a first row or a list called "columns"."""
        listed = "".join(re.findall(r'(?:"columns"\s*:|\A\s*\[)\s*\[([^\]{]*)', self._head))
        keys = re.findall(r'"([^"\\]{1,100})"\s*:', self._head) + re.findall(r'"([^"]+)"', listed)
        yield Header(list(dict.fromkeys(keys))[:MAX_COLUMNS])

    def blocks(self, header: Header, request: Request) -> Iterator[Block]:
        """Refuse the file."""
        raise InputError(f"{self.name} is JSON, which claimsift does not read. Save it as CSV or Parquet.")
