"""Tell whether a file without a final newline was cut short, or was only saved that way."""

import re
from dataclasses import replace

from claimsift.sources.readers.table import Block

CUT_SHORT = "is cut off in the middle: the file is incomplete"

_ROWS_THAT_SET_A_PATTERN = 20
_ROWS_COMPARED = 500


def check_last_row(block: Block, line: int, data: bytes, separator: str) -> Block:
    """Mark the last row of a file's last block as broken if it was cut off.

    A short row shows it, and so does a last field that no longer looks like those above it. Any other
    cut inside the last field cannot be seen, so the line is only recorded in `open_line`.
    """
    if line in block.broken:
        is_cut = "inside a value" not in block.broken[line]
    else:
        rows = data.rsplit(b"\n", _ROWS_COMPARED)[-_ROWS_COMPARED:]
        *above, last = (row.decode().rpartition(separator)[2] for row in rows)
        is_cut = separator in block.text_of(line) and _breaks_pattern(last, above)
    if is_cut:
        return block.rejecting([line], CUT_SHORT)
    return replace(block, open_line=line)


def _breaks_pattern(last: str, above: list[str]) -> bool:
    """Whether every field above has cents, or is a word or date of one length, and the last is shorter."""
    if len(above) < _ROWS_THAT_SET_A_PATTERN or last in ("NULL", "\\N"):
        return False
    has_cents = re.compile(r"\.\d\d$").search
    if all(map(has_cents, above)):
        return not has_cents(last)
    is_stub = len(set(map(len, above))) == 1 and 0 < len(last) < len(above[0])
    return is_stub and not above[0].replace(".", "").isdigit() and any(one.startswith(last) for one in above)
