"""Finished fits on disk: a line of JSON each, written at once by whoever did the work."""

import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import get_ident
from uuid import uuid4

from claimsift.study.execution.fit import FITS, Outcome


def record(folder: Path, key: str, outcome: Outcome) -> None:
    """Append to this thread's own file, since appends to a shared one can mix on network storage."""
    with (folder / FITS / f"{_writer(os.getpid(), get_ident())}.jsonl").open("a", encoding="utf-8") as file:
        # The newline goes first, so that a line that a full disk cut short cannot spoil the next.
        file.write("\n" + json.dumps([key, outcome]))


def read(folder: Path) -> dict[str, Outcome]:
    """Every outcome by its fit's key. A line that was cut short is a fit to do again."""
    outcomes = {}
    for path in (folder / FITS).glob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                key, outcome = json.loads(line)
                outcomes[key] = outcome
    return outcomes


@cache
def _writer(process: int, thread: int) -> str:
    """A name that a thread on another machine cannot have."""
    return uuid4().hex
