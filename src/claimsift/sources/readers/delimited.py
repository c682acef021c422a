"""Read delimited text in blocks of whole lines, whatever its encoding and separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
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
_FIRST_ROW = re.compile(r'("[^"]*"|.)*')
_SNIFFED_CHARACTERS = 2000

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass
class Delimited:
    """A text file, wherever its bytes come from."""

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
    def _top(self) -> list[str]:
        with self._text() as text:
            return io.StringIO(text.read(_HEAD_SIZE)).readlines()[:TOP_LINES]

    def headers(self) -> Iterator[Header]:
        """Each of the top rows, split by its own separator, since a title need not share the table's."""
        widest = 0
        for start, first_line in enumerate(self._top):
            separator = _separator_of("".join(self._top[start:])[:_SNIFFED_CHARACTERS])
            reader = csv.reader(self._top[start:], delimiter=separator, skipinitialspace=True)
            rows: list[tuple[int, list[str]]] = []
            with suppress(csv.Error):
                rows.extend((start + reader.line_num, row) for row in reader if any(map(str.strip, row)))
            if rows and first_line.strip(f'{separator}" \n'):
                (line, names), *below = rows
                filled = sum(map(bool, names))
                whole_rows = [row for _, row in below[:-1] or below]  # the last may be cut short
                yield Header(names, line, separator, whole_rows, follows_table=widest > max(2, filled - 1))
                widest = max(widest, filled)

    def blocks(self, header: Header, request: Request) -> Iterator[Block]:
        """The rows below the header."""
        parser = Parser(header.separator, _width(header), request)
        # Some programs put a space before each opening quote, which would make the quote part of the text.
        spaced = f'{header.separator} "'
        is_spaced = any(spaced in line for line in self._top[: header.line + 10])
        line, rest = header.line + 1, b""
        for data, is_last in self._whole_lines(header.line):
            if is_spaced:
                data = data.replace(spaced.encode(), f'{header.separator}"'.encode())
            is_open = not data.endswith(b"\n")
            block, count, rest = parser.parse(rest + data + b"\n" * is_open, line, is_last)
            line += count
            yield check_last_row(block, line - 1, data, header.separator) if is_open else block

    def _whole_lines(self, skipped: int) -> Iterator[tuple[bytes, bool]]:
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


def _separator_of(text: str) -> str:
    """The separator of the text's first row. A row of one field has none, and any will do."""
    sniffer = csv.Sniffer()
    sniffer.preferred = []  # so that the commonest wins, rather than the comma
    row = _FIRST_ROW.match(text)
    try:
        return sniffer.sniff(row[0].replace("\n", " ") if row else "", _SEPARATORS).delimiter
    except csv.Error:
        return ","


def _width(header: Header) -> int:
    """The fields in a row. A separator at the end of every row, or only of the header, is no fault."""
    named = len(header.names)
    widths = Counter(len(row) for row in header.below if len(row) > 1 or named == 1)
    if len(widths) != 1:
        return named
    (width,) = widths
    extra = [*header.names[width:], *(cell for row in header.below for cell in row[named:])]
    return named if any(map(str.strip, extra)) else width
