# ruff: noqa: F811
"""A case's dollars and recipient, from the command line and from Python."""

from decimal import Decimal

import pytest
from typer.testing import CliRunner

import claimsift
from claimsift import InputError
from claimsift.cases import Change, Store
from claimsift.cli import app
from tests.audit.conftest import folder, results, run_plan  # noqa: F401


def test_the_command_records_totals_and_a_recipient_with_the_evidence(folder):
    def record(*options):
        return CliRunner().invoke(app, ["record", str(folder), "--provider", "SMALL", *options]).output

    assert "Identified: not recorded" in record()
    assert Store(folder).cases() == {}
    record("--identified", "$1,200.5", "--recovered", "100", "--referred-to", " The state ")
    assert record("--recovered", "250").splitlines()[1:] == [
        "Identified: $1,200.50",
        "Recovered: $250.00",
        "Referred to: The state",
    ]
    load = claimsift.caseload(folder)
    assert load.cases["status", "recovered"].rows() == [("referred", Decimal("250.00"))]
    assert load.findings["kind"].to_list() == ["after_death"]


def test_a_verdict_stands_and_empty_text_removes_a_value(folder):
    Store(folder).record("SMALL", status=Change("new", "confirmed"))
    claimsift.record(folder, "SMALL", identified=0.1 + 0.2, recovered=0, referred_to="The board")
    case = claimsift.record(folder, "SMALL", referred_to="", actor="manager")
    assert (case.status, case.referred_to) == ("confirmed", "")
    assert (case.identified, case.recovered) == (Decimal("0.30"), 0)
    assert Store(folder).history("SMALL")[-1].actor == "manager"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"provider": "NOBODY"}, "no case, score or finding"),
        ({"recovered": "1.200,50"}, "like 1234.50, not '1.200,50'"),
        ({"recovered": -5}, "like 1234.50"),
        ({"recovered": float("nan")}, "like 1234.50"),
        ({"referred_to": "x" * 201}, "at most 200"),
    ],
)
def test_a_refusal_records_nothing(folder, given, message):
    with pytest.raises(InputError, match=message):
        claimsift.record(folder, **{"provider": "SMALL", "identified": 900} | given)
    assert Store(folder).cases() == {}
