import shutil
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from claimsift.cases import Change, Snapshot, Store, reopened, reviewed
from claimsift.cases.changes import are_new, changes_since
from claimsift.cases.snapshot import Finding, Summary

KIND, TODAY = "duplicate_claim", date(2027, 1, 1)


def line(claim, day, amount=2000.0, kind=KIND):
    who = {"provider_id": "A", "biller_id": "A", "patient_id": "M", "code": "99213", "line_number": 1}
    return who | {"kind": kind, "claim_id": claim, "service_date": date(2023, 6, day), "amount": amount}


SEEN = [line("C1", 10), line("C2", 11)]


def claims(lines, strength=5.0, last_claim=date(2023, 12, 28)):
    table = pl.DataFrame(lines)
    findings = [
        Finding(kind=kind, period=None, amount=amount, claim_ids=[], strength=strength)
        for kind, amount in table.group_by("kind").agg(pl.sum("amount")).rows()
    ]
    return Snapshot(Summary(findings=findings, last_claim=last_claim), table)


def public(period, **amounts):
    findings = [
        Finding(kind=kind, period=period, amount=amount, claim_ids=None, strength=3)
        for kind, amount in amounts.items()
    ]
    return Snapshot(Summary(period=period, findings=findings))


def test_only_the_latest_confirmed_and_cleared_statuses_are_labels(tmp_path):
    store = Store(tmp_path)
    store.record("B", status=Change("new", "referred"))
    assert reviewed(tmp_path) is None
    store.record("A", status=Change("new", "cleared"))
    for provider in "CD":
        store.record(provider, status=Change("new", "confirmed"))
    store.record("D", status=Change("confirmed", "reviewing"))
    assert reviewed(tmp_path).select("provider_id", "is_fraud").rows() == [("A", False), ("C", True)]


@pytest.mark.parametrize(
    ("now", "new"),
    [
        pytest.param([line("late", 1), *SEEN], ["late"], id="an older day of service"),
        pytest.param([line("C0", 10), *SEEN], ["C0"], id="a second line for one service"),
        pytest.param([line("X", 10), line("Y", 11)], [], id="renumbered"),
        pytest.param([line("C1", 10, 9.0)], [], id="repriced"),
        pytest.param([line("context", 1, None), *SEEN], [], id="context"),
        pytest.param([line("C1", 10, kind="after_death"), *SEEN], ["C1"], id="another rule"),
    ],
)
def test_which_lines_are_new(now, new):
    lines = pl.DataFrame(now)
    assert lines.filter(are_new(lines, pl.DataFrame(SEEN)))["claim_id"].to_list() == new


@pytest.mark.parametrize(
    ("now", "lines", "grounds"),
    [
        (claims(SEEN), 0, []),
        (claims([line("C1", 10, 9000.0), line("C2", 11, 9000.0)]), 0, []),
        (claims([*SEEN, line("C3", 1, 1999.0)]), 1, []),
        (claims([*SEEN, line("C3", 1)]), 1, ["a finding that has grown"]),
        (claims([line("C7", 1, 5.0), line("C8", 2, 5.0)]), 2, ["a finding that has grown"]),
        (claims([*SEEN, line("C3", 1, 5.0, "after_death")]), 1, ["a new finding"]),
        (claims([*SEEN, line("C3", 1, 5.0, "after_death")], strength=0), 0, []),
        (claims(SEEN, last_claim=date(2024, 1, 30)), 0, []),
        (claims(SEEN, last_claim=date(2024, 12, 2)), 0, ["another year of billing, up to December 2024"]),
    ],
)
def test_what_brings_back_a_provider_in_claims(now, lines, grounds):
    changes = changes_since(claims(SEEN), now, TODAY)
    assert (changes.lines, list(changes.grounds)) == (lines, grounds)


@pytest.mark.parametrize(
    ("now", "grounds"),
    [
        (public(2020, visit_mix=5000), []),
        (public(2020, visit_mix=6000), ["a finding that has grown"]),
        (public(2021), ["billing for 2021"]),
        (public(None), []),
    ],
)
def test_what_brings_back_a_provider_in_public_files(now, grounds):
    assert list(changes_since(public(2020, visit_mix=4000), now, TODAY).grounds) == grounds


def test_new_evidence_counts_until_it_is_cleared_too(tmp_path):
    def run(_):
        yield "A", public(2023)

    Store(tmp_path).record("A", status=Change("new", "cleared"), snapshot=public(2022))
    Store(tmp_path).record("A", note="A note is no decision.", snapshot=public(2023))
    assert reopened(tmp_path, run).to_list() == ["A"]
    Store(tmp_path).record("A", status=Change("cleared", "cleared"), snapshot=public(2023))
    assert reopened(tmp_path, run).is_empty()


@pytest.mark.parametrize(("lines", "returns"), [(SEEN, False), ([*SEEN, line("C3", 1)], True)])
def test_a_case_that_the_first_release_cleared_is_compared_by_its_claims(tmp_path, lines, returns):
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), Store(tmp_path).path)
    assert len(reopened(tmp_path, lambda ids: ((each, claims(lines)) for each in ids))) == returns
