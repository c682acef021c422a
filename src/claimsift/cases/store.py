"""The case store: one SQLite file of events that are only ever added. A case is the sum of its events."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from pydantic import ValidationError

from claimsift.cases.known import Known
from claimsift.core import privacy
from claimsift.core.errors import InputError

Status = Literal["new", "reviewing", "referred", "confirmed", "cleared"]
STATUSES: tuple[Status, ...] = get_args(Status)

FILE = "cases.sqlite"
#: Raise this, and migrate older stores, whenever the tables or their meaning change.
FORMAT_VERSION = 1

_SCHEMA = (
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        provider_id TEXT NOT NULL,
        at TEXT NOT NULL,
        field TEXT NOT NULL CHECK (field IN ('status', 'owner', 'note')),
        value TEXT NOT NULL,
        known TEXT
    )""",
    "CREATE INDEX events_by_provider ON events (provider_id, field)",
    *(
        f"CREATE TRIGGER no_{verb} BEFORE {verb} ON events "
        "BEGIN SELECT RAISE(ABORT, 'the history of a case cannot be changed'); END"
        for verb in ("update", "delete")
    ),
    "CREATE TABLE keys (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_WAIT_SECONDS = 30


class ConflictError(InputError):
    """A change was made from an out-of-date view of the case."""


@dataclass(frozen=True)
class Event:
    """One line of a case's history."""

    at: datetime
    field: Literal["status", "owner", "note"]
    value: str


@dataclass
class Case:
    """Where a provider's case stands. One that nobody has touched is new."""

    status: str = "new"
    owner: str = ""
    notes: int = 0
    #: When the status was last set, and when anything last changed.
    decided: datetime | None = None
    updated: datetime | None = None


@dataclass(frozen=True)
class Change:
    """A new value, and the value that the person saw when choosing it."""

    seen: str
    wanted: str


@dataclass(frozen=True)
class Store:
    """The cases of a results folder. Each call is one transaction, so any thread or process may call."""

    folder: Path

    @property
    def path(self) -> Path:
        """The file, which the first write creates."""
        return self.folder / FILE

    def cases(self) -> dict[str, Case]:
        """Every case that has a history, by provider."""
        with self._transaction() as database:
            return _cases(database)

    def case(self, provider_id: str) -> Case:
        """One provider's case."""
        with self._transaction() as database:
            return _cases(database, provider_id).get(provider_id, Case())

    def history(self, provider_id: str) -> list[Event]:
        """The case's events, oldest first."""
        query = "SELECT at, field, value FROM events WHERE provider_id = ? ORDER BY id"
        with self._transaction() as database:
            rows = database.execute(query, [provider_id])
            return [Event(datetime.fromisoformat(at), field, value) for at, field, value in rows]

    def cleared(self) -> dict[str, Known]:
        """The providers that stand cleared, each with what was known when it was."""
        query = """SELECT provider_id, known FROM events WHERE value = 'cleared'
            AND id IN (SELECT max(id) FROM events WHERE field = 'status' GROUP BY provider_id)"""
        with self._transaction() as database:
            return {provider: Known.model_validate_json(known) for provider, known in database.execute(query)}

    def record(
        self,
        provider_id: str,
        *,
        status: Change | None = None,
        owner: Change | None = None,
        note: str = "",
        known: Known | None = None,
    ) -> None:
        """Add all of these to the history, or none if a field has changed since it was seen.

        Clearing needs `known`. Clearing a cleared case again brings what is known up to date.
        """
        if status and status.wanted not in STATUSES:
            raise InputError(f"There is no status {status.wanted!r}. Choose one of {', '.join(STATUSES)}.")
        clears = status is not None and status.wanted == "cleared"
        if clears and known is None:
            raise InputError("To clear a provider, give what is known of it.")
        with self._transaction(writes=True) as database:
            case = _cases(database, provider_id).get(provider_id, Case())
            events: list[tuple[str, str, str | None]] = []
            for field, change, now in (("status", status, case.status), ("owner", owner, case.owner)):
                if change and now not in (change.seen, change.wanted):
                    raise ConflictError(
                        f"The {field} was changed to “{now}” while this page was open, so nothing was "
                        "saved. Read the history, then save again."
                    )
                if change and field == "status" and clears and known:
                    events.append((field, change.wanted, known.model_dump_json()))
                elif change and now != change.wanted:
                    events.append((field, change.wanted, None))
            if note.strip():
                events.append(("note", note.strip(), None))
            at = datetime.now(UTC).isoformat(timespec="seconds")
            database.executemany(
                "INSERT INTO events (provider_id, at, field, value, known) VALUES (?, ?, ?, ?, ?)",
                [(provider_id, at, *event) for event in events],
            )

    def key(self, name: str) -> bytes:
        """A secret that is made on first use and then stays with the cases."""
        with self._transaction(writes=True) as database:
            database.execute("INSERT OR IGNORE INTO keys VALUES (?, ?)", [name, secrets.token_bytes(32)])
            return bytes(database.execute("SELECT value FROM keys WHERE name = ?", [name]).fetchone()[0])

    @contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        # Reading a folder without cases must leave no file in it.
        place = self.path if writes or self.path.exists() else ":memory:"
        try:
            with closing(sqlite3.connect(place, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
                is_blank = self._is_blank(database)
                if is_blank and writes:
                    privacy.match_folder(self.path, self.path.parent)
                database.execute("BEGIN IMMEDIATE" if writes or is_blank else "BEGIN")
                if is_blank and self._is_blank(database):
                    for statement in _SCHEMA:
                        database.execute(statement)
                yield database
                database.execute("COMMIT")
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise self._unusable(error) from error

    def _is_blank(self, database: sqlite3.Connection) -> bool:
        query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        version, tables = database.execute(query).fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format {version}, and this claimsift reads format {FORMAT_VERSION}. "
                "Upgrade claimsift."
            )
        if not version and tables:
            raise InputError(f"{self.path} is not a claimsift case store. Move it out of the folder.")
        return not version

    def _unusable(self, error: Exception) -> InputError:
        causes = ("BUSY", "LOCKED", "READONLY", "FULL", "CANTOPEN", "IOERR", "PERM")
        if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(causes):
            return InputError(
                f"Cannot use {self.path}: {error}. Close any other program that has it open, and check the "
                "folder's permissions and free space."
            )
        return InputError(
            f"The case store {self.path} is damaged ({str(error).splitlines()[0]}). Restore it from a "
            "backup, or move it out of the folder to start without cases."
        )


def _cases(database: sqlite3.Connection, provider_id: str | None = None) -> dict[str, Case]:
    # With max(), SQLite takes the other columns from the row that holds the maximum.
    rows = database.execute(
        "SELECT provider_id, field, value, at, count(*), max(id) AS last FROM events "
        f"{'' if provider_id is None else 'WHERE provider_id = :provider'} "
        "GROUP BY provider_id, field ORDER BY last",
        {"provider": provider_id},
    )
    cases: dict[str, Case] = {}
    for provider, field, value, at, count, _ in rows:
        case = cases.setdefault(provider, Case())
        case.updated = datetime.fromisoformat(at)
        if field == "status":
            case.status, case.decided = value, case.updated
        elif field == "owner":
            case.owner = value
        else:
            case.notes = count
    return cases
