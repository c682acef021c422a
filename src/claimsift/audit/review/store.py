"""Saved reviews: one SQLite table to which rows are only ever added. A claim's latest row is its review."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from claimsift.audit.review.reviews import Answer, Key, Saved
from claimsift.core.errors import InputError
from claimsift.core.privacy import match_folder

FILE = "reviews.sqlite"

_SCHEMA = """CREATE TABLE IF NOT EXISTS reviews (
    id INTEGER PRIMARY KEY,
    plan TEXT NOT NULL,
    stratum INTEGER NOT NULL,
    item INTEGER NOT NULL,
    correct_paid REAL,
    reason TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    at TEXT NOT NULL,
    supersedes TEXT NOT NULL
)"""
_HISTORY = pl.Schema(
    {"stratum": pl.Int64, "item": pl.Int64, "correct_paid": pl.Float64}
    | dict.fromkeys(("reason", "reviewer", "at"), pl.String)
)
_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Store:
    """The reviews of the plan with this fingerprint, within one transaction."""

    connection: sqlite3.Connection
    plan: str

    def latest(self) -> dict[Key, Saved]:
        """The last answer that was saved for each claim."""
        query = "SELECT stratum, item, correct_paid, reason, supersedes FROM reviews ORDER BY id"
        return {
            Key(stratum, item): Saved(Answer(amount, reason), frozenset(supersedes.split()))
            for stratum, item, amount, reason, supersedes in self.connection.execute(query)
        }

    def history(self) -> pl.DataFrame:
        """Every answer that was saved, the oldest first."""
        rows = self.connection.execute(f"SELECT {', '.join(_HISTORY)} FROM reviews ORDER BY id").fetchall()
        return pl.DataFrame(rows, _HISTORY, orient="row").with_columns(pl.col("at").str.to_datetime("%+"))

    def add(self, answers: Iterable[tuple[Key, Saved]], reviewer: str) -> None:
        """Save these answers."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self.connection.executemany(
            "INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(self.plan, *key, *answer, reviewer, now, " ".join(old)) for key, (answer, old) in answers],
        )


@contextmanager
def opened(folder: Path, plan: str, *, to_write: bool = False) -> Iterator[Store]:
    """The folder's store. Writers take turns, and a block that fails saves nothing. Reading makes no file."""
    path = folder / FILE
    if to_write and not path.exists():
        path.touch(0o600)
        match_folder(path, folder)
    try:
        place = path if path.exists() else ":memory:"
        with (
            closing(sqlite3.connect(place, timeout=_WAIT_SECONDS, isolation_level=None)) as connection,
            connection,
        ):
            connection.execute(_SCHEMA)
            connection.execute("BEGIN IMMEDIATE" if to_write else "BEGIN")
            if connection.execute("SELECT 1 FROM reviews WHERE plan != ?", [plan]).fetchone():
                raise InputError(f"{path} holds the reviews of another sample. Move it out of the folder.")
            yield Store(connection, plan)
    except sqlite3.Error as error:
        raise InputError(f"{path} cannot be used ({error}), and nothing in it was changed.") from error
