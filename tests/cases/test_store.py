import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from claimsift import InputError
from claimsift.cases import Case, Change, ConflictError, Snapshot, Store, reviewed
from claimsift.cases.snapshot import Summary
from claimsift.web.security.pseudonyms import Pseudonyms


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def events(store, provider="A"):
    return [(event.field, event.value) for event in store.history(provider)]


def snapshot(run, name=None):
    return Snapshot(Summary(run=run, name=name), pl.DataFrame({"claim_id": [f"C{run}"], "amount": [0.1]}))


def execute(store, statement):
    with closing(sqlite3.connect(store.path)) as database, database:
        database.execute(statement)


def test_reading_leaves_no_file(store):
    assert (store.cases(), store.case("A"), store.history("A")) == ({}, Case(), [])
    assert not list(store.folder.iterdir())


def test_a_case_is_the_sum_of_its_events(store):
    note = "'); DROP TABLE events; -- é\n<b>"
    store.record("A", status=Change("new", "reviewing"), owner=Change("", "Team A"), note=note)
    store.record("A", status=Change("reviewing", "referred"), note="  ")
    case = store.case("A")
    assert (case.status, case.owner, case.notes) == ("referred", "Team A", 1)
    assert events(store) == [
        ("status", "reviewing"),
        ("owner", "Team A"),
        ("note", note),
        ("status", "referred"),
    ]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM events",
        "UPDATE events SET value = ''",
        "DELETE FROM snapshots",
        "UPDATE snapshots SET lines = 1",
    ],
)
def test_history_cannot_be_rewritten(store, statement):
    store.record("A", note="kept", snapshot=snapshot(1))
    with pytest.raises(sqlite3.IntegrityError, match="cannot be changed"):
        execute(store, statement)


def test_each_decision_holds_its_actor_and_its_own_evidence(store):
    store.record("A", actor="first", status=Change("new", "referred"), snapshot=snapshot(1, "Old name"))
    store.record("A", actor="second", note="same run", snapshot=snapshot(1, "Old name"))
    store.record("A", note="a later run, which names nobody", snapshot=snapshot(2))
    assert store.snapshot(store.case("A").decided_on).lines.rows() == [("C1", 0.1)]
    store.record("A", actor="second", status=Change("referred", "confirmed"))
    history = store.history("A")
    assert [event.actor for event in history] == ["first", "second", None, "second"]
    assert [store.snapshot(event.snapshot).summary.run for event in history] == [1, 1, 2, 2]
    assert len({event.snapshot for event in history}) == 2
    assert store.case("A").name == "Old name"
    assert (store.revision(), store.cases(revision=3)["A"].status) == (4, "referred")


def test_dollars_are_kept_to_the_cent_and_can_be_taken_back(store):
    store.record(
        "A",
        identified=Change("", "1234.5"),
        recovered=Change(None, "0"),
        referred_to=Change("", "State unit"),
    )
    case = store.case("A")
    assert (case.identified, case.recovered, case.referred_to) == (Decimal("1234.50"), 0, "State unit")
    with pytest.raises(ConflictError, match="amount recovered"):
        store.record("A", recovered=Change("", "5"))
    for text in ("-1", "1,234", "0.001", "NaN"):
        with pytest.raises(InputError, match="Write the dollars"):
            store.record("A", recovered=Change(None, text))
    store.record("A", identified=Change("1234.5", ""))
    assert store.case("A").identified is None


def test_a_change_from_a_stale_view_saves_nothing(store):
    store.record("A", status=Change("new", "referred"))
    with pytest.raises(ConflictError, match="referred"):
        store.record("A", status=Change("new", "reviewing"), note="lost?")
    assert events(store) == [("status", "referred")]


def test_of_simultaneous_writers_every_note_is_kept_and_one_owner_wins(store):
    def write(number):
        store.record("A", note=str(number))
        try:
            store.record("A", owner=Change("", str(number)))
        except ConflictError:
            return None
        return str(number)

    with ThreadPoolExecutor(8) as threads:
        winners = [each for each in threads.map(write, range(24)) if each]
    assert (store.case("A").notes, [store.case("A").owner]) == (24, winners)


KILLED_MID_WRITE = """
import sqlite3, sys
from pathlib import Path
from claimsift.cases import Change, Store

class Stalling(sqlite3.Connection):
    def execute(self, statement, *values):
        if statement == "COMMIT":
            print("about to commit", flush=True)
            sys.stdin.read()
        return super().execute(statement, *values)

connect = sqlite3.connect
sqlite3.connect = lambda *given, **named: connect(*given, **named, factory=Stalling)
Store(Path(sys.argv[1])).record("A", status=Change("new", "referred"), note="x" * 8_000_000)
"""


def test_a_kill_in_the_middle_of_a_write_loses_only_that_write(store):
    store.record("A", note="before")
    command = [sys.executable, "-c", KILLED_MID_WRITE, store.folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline().startswith(b"about to commit")
        writer.kill()
    assert store.path.stat().st_size > 1_000_000  # the note outgrew SQLite's cache, so it reached the file
    store.record("A", note="after")
    assert events(store) == [("note", "before"), ("note", "after")]


@pytest.mark.parametrize("is_written", [False, True])
def test_the_store_of_the_first_release_still_opens(store, is_written):
    """Never regenerate this file. Add one for each later format."""
    sample = Path(__file__).with_name("format-1.sqlite")
    shutil.copy(sample, store.path)
    if is_written:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda note: store.record("9000000002", note=note), "abcd"))
    assert events(store, "9000000001") == [
        ("status", "reviewing"),
        ("owner", "Team A"),
        ("note", "Records requested.\nDue in 30 days."),
        ("status", "confirmed"),
    ]
    assert {(event.actor, str(event.at)) for event in store.history("9000000001")} == {
        (None, "2027-01-04 12:34:17+00:00")
    }
    cleared = store.case("9000000002")
    assert store.snapshot(cleared.decided_on).questioned.rows() == [
        ("duplicate_claim", "C1"),
        ("duplicate_claim", "C2"),
    ]
    assert cleared.notes == 4 * is_written
    assert reviewed(store.folder)["is_fraud"].to_list() == [True, False]
    assert (store.path.read_bytes() == sample.read_bytes()) is not is_written
    assert Pseudonyms(store.key("pseudonyms")).of("9000000001") == "P-75A4-C63B-B067"
    with pytest.raises(sqlite3.IntegrityError, match="cannot be changed"):
        execute(store, "DELETE FROM events")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda store: execute(store, "PRAGMA user_version = 99"), "Upgrade claimsift"),
        (lambda store: execute(store, "PRAGMA user_version = 0"), "not a claimsift case store"),
        (lambda store: store.path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda store: store.path.write_bytes(store.path.read_bytes()[:5000]), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_left_alone(store, spoil, message):
    store.record("A", note="precious")
    spoil(store)
    before = store.path.read_bytes()
    for use in (store.cases, lambda: store.record("A", note="more")):
        with pytest.raises(InputError, match=message):
            use()
    assert store.path.read_bytes() == before
