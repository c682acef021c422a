"""The case store's SQLite file: its tables, its migrations, and one transaction on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from claimsift.core import privacy
from claimsift.core.errors import InputError

_WAIT_SECONDS = 30


def _append_only(table: str) -> list[str]:
    return [
        f"CREATE TRIGGER no_{verb}_of_{table} BEFORE {verb} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the history of a case cannot be changed'); END"
        for verb in ("update", "delete")
    ]


#: The statements that lead from each format to the next. A new store goes through them all. Add a step
#: whenever the tables or their meaning change, and never edit one that has been released.
_MIGRATIONS = (
    (
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, provider_id TEXT, at TEXT, field TEXT, value TEXT, known TEXT
        )""",
        "CREATE TABLE keys (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    ),
    (
        "ALTER TABLE events RENAME TO format_1",
        # `summary` is JSON, and `lines` is Parquet. `who` repeats the few fields that a list of cases shows.
        "CREATE TABLE snapshots (id TEXT PRIMARY KEY, who TEXT, summary TEXT NOT NULL, lines BLOB)",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            provider_id TEXT NOT NULL,
            at TEXT NOT NULL,
            actor TEXT,
            field TEXT NOT NULL,
            value TEXT NOT NULL,
            snapshot TEXT REFERENCES snapshots
        )""",
        "INSERT INTO snapshots SELECT 'event-' || id, NULL, known, NULL FROM format_1 WHERE known NOT NULL",
        """INSERT INTO events
            SELECT id, provider_id, at, NULL, field, value, CASE WHEN known NOT NULL THEN 'event-' || id END
            FROM format_1""",
        "DROP TABLE format_1",
        "CREATE INDEX events_by_provider ON events (provider_id, field)",
        *_append_only("events"),
        *_append_only("snapshots"),
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)


@contextmanager
def transaction(path: Path, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the store in today's format. Only a transaction that `writes` creates or migrates the file."""
    try:
        with ExitStack() as stack:
            database = stack.enter_context(_connect(path if writes or path.exists() else ":memory:"))
            version = _version(database, path)
            if writes and not version:
                privacy.match_folder(path, path.parent)
            if not writes and version < FORMAT_VERSION:
                database.backup(copy := stack.enter_context(_connect(":memory:")))
                database = copy
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            # Another writer may have migrated it while this one waited.
            for reached in range(_version(database, path) + 1, FORMAT_VERSION + 1):
                for statement in (*_MIGRATIONS[reached - 1], f"PRAGMA user_version = {reached}"):
                    database.execute(statement)
            yield database
            database.execute("COMMIT")
    except (sqlite3.DatabaseError, ValidationError, pl.exceptions.PolarsError) as error:
        raise _unusable(path, error) from error


def _connect(place: Path | str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(place, timeout=_WAIT_SECONDS, isolation_level=None))


def _version(database: sqlite3.Connection, path: Path) -> int:
    query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    version, tables = database.execute(query).fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this claimsift reads format {FORMAT_VERSION}. "
            "Upgrade claimsift."
        )
    if not version and tables:
        raise InputError(f"{path} is not a claimsift case store. Move it out of the folder.")
    return int(version)


def _unusable(path: Path, error: Exception) -> InputError:
    causes = ("BUSY", "LOCKED", "READONLY", "FULL", "CANTOPEN", "IOERR", "PERM")
    if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(causes):
        return InputError(
            f"Cannot use {path}: {error}. Close any other program that has it open, and check the "
            "folder's permissions and free space."
        )
    return InputError(
        f"The case store {path} is damaged ({str(error).splitlines()[0]}). Restore it from a "
        "backup, or move it out of the folder to start without cases."
    )
