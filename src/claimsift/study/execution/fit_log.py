"""Finished fits on disk: a line of JSON each, written as soon as the fit is known to have ended."""

import json
from contextlib import suppress
from pathlib import Path

from claimsift.study.execution.fit import FITS, Outcome


def record(folder: Path, key: str, outcome: Outcome) -> None:
    """Append an outcome to the log."""
    with (folder / FITS / "log.jsonl").open("a", encoding="utf-8") as file:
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
