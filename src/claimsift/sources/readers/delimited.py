"""Read delimited text in blocks of whole lines, whatever its encoding and separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import IO, cast

import chardet

from claimsift.core.errors import InputError
from claimsift.sources.readers.parser import MAX_ROW_CHARACTERS, Parser
from claimsift.sources.readers.table import Block, Header, Request
from claimsift.sources.readers.truncation import check_last_row

BLOCK_CHARACTERS = 12 * 2**20
#: The header is looked for in this many lines.
TOP_LINES = 60

_HEAD_SIZE = 2**17
#: Pieces that fit the processor's cache decode five times as fast as a whole block.
_PIECE_CHARACTERS = 2**20
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SEPARATORS = ",\t;|~^"
_ROW = re.compile(r'(?:"[^"]*"|.)+')
_SNIFFED_CHARACTERS = 8000

type Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass
class Delimited:
    """A delimited text table, in a plain file, an archive or memory."""

    name: str
    open: Opener
    member: str | None = None
    watch: Callable[[int], None] = lambda _: None  # told how many bytes have been read

    @cached_property
    def _encoding(self) -> str:
        with self.open() as stream:
            head = stream.read(_HEAD_SIZE)
        found = chardet.detect(head, include_encodings=_ENCODINGS)["encoding"]
        return found if found and found != "ascii" else "utf-8"  # a start in ASCII says nothing of the rest

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        with self.open() as stream:
            yield io.TextIOWrapper(stream, self._encoding, errors="replace")

    @cached_property
    def _head(self) -> str:
        with self._text() as text:
            return text.read(_HEAD_SIZE)

    @cached_property
    def top(self) -> list[str]:
        """The first lines."""
        return list(islice(io.StringIO(self._head), TOP_LINES))

    def headers(self) -> Iterator[Header]:
        """Yield each top row as a possible header. Each gets its own separator, since a title may differ."""
        widest = 0
        is_whole = len(self.top) < TOP_LINES and self._head.endswith("\n")
        for start, first_line in enumerate(self.top):
            separator = self._separator_of("".join(self.top[start:])[:_SNIFFED_CHARACTERS])
            reader = csv.reader(self.top[start:], delimiter=separator, skipinitialspace=True)
            rows: list[tuple[int, list[str]]] = []
            with suppress(csv.Error):
                rows.extend((start + reader.line_num, row) for row in reader if any(map(str.strip, row)))
            if rows and first_line.strip(f'{separator}" \n'):
                (line, names), *below = rows
                filled = sum(map(bool, names))
                # Unless the whole file has been seen, the last row may be cut short.
                whole_rows = [row for _, row in (below if is_whole else below[:-1] or below)]
                follows_table = widest > max(2, filled - 1)
                yield Header(names, line, separator, whole_rows, follows_table, "".join(self.top[:start]))
                widest = max(widest, filled)

    def _separator_of(self, text: str) -> str:
        """The separator that the text's first two rows share, or else that of its first."""
        sniffer = csv.Sniffer()
        sniffer.preferred = []  # so that the commonest wins, rather than the comma
        rows = [row[0].replace("\n", " ") for row in islice(_ROW.finditer(text), 2)]
        for sample in (rows, rows[:1]):
            with suppress(csv.Error):
                return sniffer.sniff("\n".join(sample), _SEPARATORS).delimiter
        return ","  # a row of one field has none, and any will do

    def blocks(self, header: Header, request: Request) -> Iterator[Block]:
        """The rows below the header."""
        parser = Parser(header.separator, _width(header), request)
        # Some programs put spaces before each opening quote, which would make the quote part of the text.
        is_spaced = any(parser.spaced_quote.search(line.encode()) for line in self.top)
        line, rest = header.line + 1, b""
        for data, is_last in self.whole_lines(header.line):
            is_open = not data.endswith(b"\n")
            whole = rest + (parser.spaced_quote.sub(rb'\1"', data) if is_spaced else data) + b"\n" * is_open
            block, count, rest = parser.parse(whole, line, is_last)
            broken = [one - line for one in block.broken]
            if broken and (mended := parser.mended(whole, broken)) != whole:
                block = replace(parser.parse(mended, line, is_last)[0], text_of=block.text_of)
            line += count
            yield check_last_row(block, line - 1, data, header.separator) if is_open else block

    def whole_lines(self, skipped: int) -> Iterator[tuple[bytes, bool]]:
        """Blocks of UTF-8 that end at a line's end, and whether each is the last."""
        with self._text() as text:
            for _ in range(skipped):
                text.readline(MAX_ROW_CHARACTERS)

            def read() -> bytes:
                size = min(BLOCK_CHARACTERS, _PIECE_CHARACTERS)
                pieces = [text.read(size).encode() for _ in range(BLOCK_CHARACTERS // size)]
                if len(end := text.readline(MAX_ROW_CHARACTERS)) == MAX_ROW_CHARACTERS:
                    raise InputError(
                        f"{self.name} has a line of over {MAX_ROW_CHARACTERS:,} characters, which is more "
                        "than a row can hold. Check that it is a table with one row on each line."
                    )
                self.watch(cast(IO[bytes], text.buffer).tell())
                return b"".join([*pieces, end.encode()])

            following = read()
            while block := following:
                following = read()
                yield block, not following


def _width(header: Header) -> int:
    """Return how many fields a row should have, allowing for a trailing separator on the header or rows."""
    named = len(header.names)
    widths = Counter(len(row) for row in header.below if len(row) > 1 or named == 1)
    if len(widths) != 1:
        return named
    (width,) = widths
    extra = [*header.names[width:], *(cell for row in header.below for cell in row[named:])]
    return named if any(map(str.strip, extra)) else width
