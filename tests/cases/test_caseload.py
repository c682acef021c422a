"""The manager's figures, against cases that are counted by hand."""

import random
from datetime import date, datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest

from claimsift.cases import Change, Snapshot, Store
from claimsift.cases.caseload import caseload_of
from claimsift.cases.snapshot import Finding, Summary
from claimsift.cases.store import STATUSES
from claimsift.report.caseload import panels, tiles

DAY = date(2025, 4, 30)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture
def record(store, monkeypatch):
    def on(day, provider, found=None, **values):
        clock = SimpleNamespace(now=datetime.fromisoformat(f"{day}T12:00").astimezone)
        with monkeypatch.context() as patch:
            clock.fromisoformat = datetime.fromisoformat
            patch.setattr("claimsift.cases.store.datetime", clock)
            changes = {name: Change(None, value) for name, value in values.items()}
            store.record(provider, snapshot=found and evidence(**found), **changes)

    return on


def evidence(**strengths):
    findings = [
        Finding(kind=kind, title=kind.title(), strength=strength, period=None, amount=1, claim_ids=[])
        for kind, strength in strengths.items()
    ]
    return Snapshot(Summary(findings=findings))


def test_four_cases_counted_by_hand(store, record):
    record("2025-01-10", "A", {"upcoding": 3, "padding": 2}, status="reviewing")
    record("2025-01-20", "B", {"upcoding": 3, "padding": 0}, status="cleared")
    record("2025-01-30", "C", {"padding": 1}, status="cleared")
    record("2025-03-01", "A", status="confirmed", identified="1000.10", referred_to="State")
    record("2025-03-05", "C", status="referred", referred_to="State", identified="50")
    record("2025-04-01", "A", {"after_death": 9}, identified="900.10", recovered="300")
    record("2025-04-20", "D", owner="Team")
    load = caseload_of(store, DAY)

    assert load.cases.select("provider_id", "closed", "days", "findings").rows() == [
        ("A", date(2025, 3, 1), 50, ["padding", "upcoding"]),
        ("B", date(2025, 1, 20), 0, ["upcoding"]),
        ("C", None, 90, ["padding"]),
        ("D", None, 10, []),
    ]
    assert load.months.rows() == [
        ("2025-01", 3, 0, 0, 2, 0, 0, 1),
        ("2025-02", 0, 0, 0, 0, 0, 0, 1),
        ("2025-03", 0, 1, 1, 0, Decimal("1050.10"), 0, 1),
        ("2025-04", 1, 0, 0, 0, -100, 300, 2),
    ]
    assert load.findings.drop("title").rows() == [
        ("padding", 2, 1, 1, 0, Decimal("950.10"), 300, 1),
        ("upcoding", 2, 0, 1, 1, Decimal("900.10"), 300, 0.5),
        ("none", 1, 1, 0, 0, 0, 0, None),
    ]
    assert [(tile.value, tile.note) for tile in tiles(load)] == [
        ("2", "1 referred; median age 50 days"),
        ("2", "1 confirmed, 1 cleared; median time 25 days"),
        ("$950", "in 2 cases"),
        ("$300", "32% of those identified"),
    ]
    ages = [(band, waiting.text, closed) for band, waiting, closed in panels(load)["ages"].body.rows]
    assert ages[:3] == [("0 to 30", "1", "1"), ("31 to 90", "1", "1"), ("91 to 180", "0", "0")]
    assert panels(load)["referrals"].body.rows == [["State", "2", "$950.10", "$300.00"]]


def test_each_month_ends_as_a_replay_of_random_changes_does(store, record):
    chance, statuses, cents, expected = random.Random(1), {}, {}, []
    for month in range(1, 5):
        for day in range(1, 16):
            provider = chance.choice("ABCDEFGHIJKL")
            statuses[provider], cents[provider] = chance.choice(STATUSES), chance.randrange(10**7)
            dollars = str(Decimal(cents[provider]) / 100)
            record(date(2025, month, day), provider, status=statuses[provider], recovered=dollars)
        waiting = sum(each not in ("confirmed", "cleared") for each in statuses.values())
        expected.append((waiting, Decimal(sum(cents.values())) / 100))
    months = caseload_of(store, DAY).months
    assert list(zip(months["open_at_end"], months["recovered"].cum_sum(), strict=True)) == expected


def test_a_folder_without_cases_has_empty_tables(store):
    load = caseload_of(store, DAY)
    assert [len(table) for table in load.tables.values()] == [0, 0, 0]
    assert [tile.value for tile in tiles(load)] == ["0", "0", "$0", "$0"]
