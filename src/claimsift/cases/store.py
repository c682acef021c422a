"""The case store: events and evidence that are only ever added. A case is the sum of its events."""

import getpass
import hashlib
import json
import re
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Literal, get_args

import polars as pl

from claimsift.cases.audit_step import AuditStep
from claimsift.cases.database import transaction
from claimsift.cases.snapshot import Snapshot, Summary
from claimsift.core.errors import InputError

Status = Literal["new", "reviewing", "referred", "confirmed", "cleared"]
STATUSES: tuple[Status, ...] = get_args(Status)
#: What an event sets or adds. An `evidence` event only keeps a run's evidence with a case that had none.
#: The value of an `audit` event is an `AuditStep`, and that of a `statement` a referral's, both as JSON.
Field = Literal[
    "status", "owner", "identified", "recovered", "referred_to", "note", "evidence", "audit", "statement"
]

FILE = "cases.sqlite"
_DOLLARS = ("identified", "recovered")
_TITLES = {
    "identified": "amount identified",
    "recovered": "amount recovered",
    "referred_to": "referral",
    "statement": "referral's text",
}
_WHO = {"name", "specialty", "state", "role"}


class ConflictError(InputError):
    """A change was made from an out-of-date view of the case."""


@dataclass(frozen=True)
class Event:
    """One line of a case's history."""

    at: datetime
    #: Who acted. None where that is not known, as in a store of format 1.
    actor: str | None
    field: Field
    value: str
    #: The id of the snapshot that was before the actor, and whether it is whole enough to be shown.
    snapshot: str | None
    has_evidence: bool

    @property
    def audit(self) -> AuditStep:
        """What an `audit` event records."""
        return AuditStep.model_validate_json(self.value)


@dataclass
class Case:
    """Where a provider's case stands. One that nobody has touched is new."""

    status: str = "new"
    owner: str = ""
    #: The dollars found to be overpaid, and those paid back so far.
    identified: Decimal | None = None
    recovered: Decimal | None = None
    referred_to: str = ""
    #: What the investigator says in the referral, as JSON.
    statement: str = ""
    notes: int = 0
    #: When the status was last set, and when anything last changed.
    decided: datetime | None = None
    updated: datetime | None = None
    #: The ids of the snapshot on which the status was set, and of the latest that can be shown.
    decided_on: str | None = None
    snapshot: str | None = None
    #: Who the provider was, in the latest snapshot that says.
    name: str | None = None
    specialty: str | None = None
    state: str | None = None
    role: str | None = None

    def text(self, field: str) -> str:
        """A field's value as events and changes hold it."""
        value = getattr(self, field)
        return "" if value is None else str(value)


@dataclass(frozen=True)
class Change:
    """A new value, and the value that the person saw when choosing it. With None, any value is replaced."""

    seen: str | None
    wanted: str


def login_name() -> str | None:
    """The name of the account that runs this program, if it has one."""
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return None


@dataclass(frozen=True)
class Store:
    """The cases of a results folder. Each call is one transaction, so any thread or process may call."""

    folder: Path

    @property
    def path(self) -> Path:
        """The file, which the first write creates."""
        return self.folder / FILE

    def revision(self) -> int:
        """A number that grows with every event."""
        with transaction(self.path) as database:
            return int(database.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])

    def cases(self, revision: int | None = None) -> dict[str, Case]:
        """Every case that has a history, by provider: now, or as it stood at a `revision`."""
        with transaction(self.path) as database:
            return _cases(database, "? IS NULL OR events.id <= ?", revision, revision)

    def case(self, provider_id: str) -> Case:
        """One provider's case."""
        with transaction(self.path) as database:
            return _case(database, provider_id)

    def history(self, provider_id: str) -> list[Event]:
        """The case's events, oldest first."""
        with transaction(self.path) as database:
            return _histories(database, "provider_id = ?", provider_id).get(provider_id, [])

    def histories(self) -> dict[str, tuple[Case, list[Event]]]:
        """Every case with its events, all read at one moment."""
        with transaction(self.path) as database:
            cases = _cases(database, "TRUE")
            return {each: (cases[each], events) for each, events in _histories(database, "TRUE").items()}

    def summaries(self, names: Iterable[str]) -> Iterator[tuple[str, Summary]]:
        """These snapshots, without their lines."""
        with transaction(self.path) as database:
            for name in names:
                (summary,) = database.execute("SELECT summary FROM snapshots WHERE id = ?", [name]).fetchone()
                yield name, Summary.model_validate_json(summary)

    def snapshot(self, name: str) -> Snapshot:
        """The evidence that an event or a case refers to."""
        with transaction(self.path) as database:
            query = "SELECT summary, lines FROM snapshots WHERE id = ?"
            summary, lines = database.execute(query, [name]).fetchone()
            return Snapshot(Summary.model_validate_json(summary), lines and pl.read_parquet(lines))

    def record(
        self,
        provider_id: str,
        *,
        actor: str | None = None,
        snapshot: Snapshot | None = None,
        note: str = "",
        status: Change | None = None,
        owner: Change | None = None,
        identified: Change | None = None,
        recovered: Change | None = None,
        referred_to: Change | None = None,
        statement: Change | None = None,
    ) -> None:
        """Add all of these to the history, or none if a field has changed since it was seen.

        Parameters
        ----------
        provider_id
            Whose case it is.
        actor
            Who acts.
        snapshot
            The evidence that the actor had. By default it is the latest that the case holds.
        note
            Text to add.
        status
            Setting the status that a case has already records that it still holds on this evidence.
        owner, identified, recovered, referred_to
            Dollars are written like 1234.50. An empty value clears a field.
        statement
            The investigator's part of the referral, which `claimsift.refer` records.

        Examples
        --------
        >>> store = Store(Path())
        >>> store.record("A", actor="audit", status=Change("new", "referred"), identified=Change("", "900"))
        >>> store.case("A").identified
        Decimal('900.00')
        """
        given = {
            "status": status,
            "owner": owner,
            "identified": identified,
            "recovered": recovered,
            "referred_to": referred_to,
            "statement": statement,
        }
        changes = {field: _checked(field, change) for field, change in given.items() if change}
        with transaction(self.path, writes=True) as database:
            case, events = _case(database, provider_id), []
            for field, change in changes.items():
                now = case.text(field)
                if change.seen is not None and now not in (change.seen, change.wanted):
                    to = "" if field == "statement" else f" to “{now}”"
                    raise ConflictError(
                        f"The {_TITLES.get(field, field)} was changed{to} while this page was open, "
                        "so nothing was saved. Read the history, then save again."
                    )
                if now != change.wanted or (field == "status" and change.seen == now):
                    events.append((field, change.wanted))
            if note.strip():
                events.append(("note", note.strip()))
            if events:
                _add_events(database, provider_id, actor, events, _held(database, case, snapshot))

    def record_audit(
        self, provider_id: str, step: AuditStep, actor: str | None, snapshot: Snapshot | None = None
    ) -> None:
        """Add a step of an audit to the history. `actor` and `snapshot` are as for `record`."""
        with transaction(self.path, writes=True) as database:
            held = _held(database, _case(database, provider_id), snapshot)
            _add_events(database, provider_id, actor, [("audit", step.model_dump_json())], held)

    def keep(self, provider_id: str, snapshot: Snapshot, actor: str | None = None) -> str:
        """Give a case this evidence to hold, with no decision, and return the evidence's id."""
        with transaction(self.path, writes=True) as database:
            name = _add_snapshot(database, snapshot)
            _add_events(database, provider_id, actor, [("evidence", "")], name)
            return name

    def key(self, name: str) -> bytes:
        """A secret that is made on first use and then stays with the cases."""
        with transaction(self.path, writes=True) as database:
            database.execute("INSERT OR IGNORE INTO keys VALUES (?, ?)", [name, secrets.token_bytes(32)])
            return bytes(database.execute("SELECT value FROM keys WHERE name = ?", [name]).fetchone()[0])


def _checked(field: str, change: Change) -> Change:
    """The change with its dollars to the cent. Raise InputError for a value that the field cannot have."""
    if field == "status" and change.wanted not in STATUSES:
        raise InputError(f"There is no status {change.wanted!r}. Choose one of {', '.join(STATUSES)}.")
    if field not in _DOLLARS:
        return change

    def to_the_cent(text: str) -> str:
        if text and not re.fullmatch(r"[0-9]{1,15}(\.[0-9]{1,2})?", text):
            raise InputError(f"Write the dollars {field} like 1234.50, not {text!r}.")
        return text and f"{Decimal(text):.2f}"

    return Change(change.seen and to_the_cent(change.seen), to_the_cent(change.wanted))


def _held(database: sqlite3.Connection, case: Case, snapshot: Snapshot | None) -> str | None:
    """The id of the evidence that an event holds: the `snapshot`, or else the case's latest."""
    return _add_snapshot(database, snapshot) if snapshot else case.snapshot or case.decided_on


def _add_snapshot(database: sqlite3.Connection, snapshot: Snapshot) -> str:
    """Store it under a hash of its content, so that any number of events share one copy."""
    summary, lines = snapshot.summary.model_dump_json(), BytesIO()
    if snapshot.lines is not None:
        snapshot.lines.write_parquet(lines)
    name = hashlib.sha256(summary.encode() + lines.getvalue()).hexdigest()[:24]
    who = snapshot.summary.model_dump_json(include=_WHO, exclude_none=True)
    row = [name, who, summary, lines.getvalue() or None]
    database.execute("INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?, ?)", row)
    return name


def _add_events(
    database: sqlite3.Connection,
    provider_id: str,
    actor: str | None,
    events: list[tuple[str, str]],
    snapshot: str | None,
) -> None:
    at = datetime.now(UTC).isoformat(timespec="seconds")
    database.executemany(
        "INSERT INTO events (provider_id, at, actor, field, value, snapshot) VALUES (?, ?, ?, ?, ?, ?)",
        [(provider_id, at, actor, field, value, snapshot) for field, value in events],
    )


def _histories(database: sqlite3.Connection, condition: str, *values: object) -> dict[str, list[Event]]:
    rows = database.execute(
        "SELECT provider_id, at, actor, field, value, snapshot, who FROM events "
        f"LEFT JOIN snapshots ON snapshots.id = snapshot WHERE {condition} ORDER BY events.id",
        values,
    )
    histories: dict[str, list[Event]] = {}
    for provider, at, actor, field, value, snapshot, who in rows:
        event = Event(datetime.fromisoformat(at), actor, field, value, snapshot, who is not None)
        histories.setdefault(provider, []).append(event)
    return histories


def _case(database: sqlite3.Connection, provider_id: str) -> Case:
    return _cases(database, "provider_id = ?", provider_id).get(provider_id, Case())


def _cases(database: sqlite3.Connection, condition: str, *values: object) -> dict[str, Case]:
    rows = database.execute(
        "SELECT provider_id, at, field, CASE WHEN field != 'note' THEN value END, snapshot, who FROM events "
        f"LEFT JOIN snapshots ON snapshots.id = snapshot WHERE {condition} ORDER BY events.id",
        values,
    )
    cases: dict[str, Case] = {}
    for provider, at, field, value, snapshot, who in rows:
        case = cases.setdefault(provider, Case())
        case.updated = datetime.fromisoformat(at)
        if who and snapshot != case.snapshot:
            vars(case).update(json.loads(who), snapshot=snapshot)
        if field == "status":
            case.status, case.decided, case.decided_on = value, case.updated, snapshot
        elif field == "note":
            case.notes += 1
        elif field in _DOLLARS:
            setattr(case, field, Decimal(value) if value else None)
        elif field not in ("evidence", "audit"):
            setattr(case, field, value)
        # Where a decision of format 1 recorded no evidence, the first that the case gets stands in for it.
        if case.decided and case.status != "cleared":
            case.decided_on = case.decided_on or snapshot
    return cases
