from datetime import date

import numpy as np
import polars as pl
import pytest

from claimsift.core.errors import InputError
from claimsift.evaluate.flags import flag_rates
from claimsift.evaluate.ranking import assess
from claimsift.findings import RULES
from claimsift.findings.descriptions import describe_rules
from claimsift.findings.table import cite
from claimsift.leads.reasons.records import FindingReason, MeasureReason
from claimsift.report import charts, write_report
from claimsift.report.page import environment
from claimsift.report.verdict import verdict_on
from tests.browser import PHONE, browser, overflow, page  # noqa: F401
from tests.evaluate.test_ranking import scored

MARKUP = '<img src=x onerror="alert(1)">Zoë & Sons'


def results(size=40, *, labelled=True, simulated=False, text="Cardiology"):
    rows = pl.concat([scored(600, 2021), scored(600, 2022, seed=1)]).with_columns(
        specialty=pl.when(pl.col("paid") > 0).then(pl.lit(text))
    )
    leads = pl.DataFrame({"rank": np.arange(1, size + 1)}).with_columns(
        provider_id=pl.format("P{}", "rank"),
        name=pl.when(pl.col("rank") == 1).then(pl.lit(text)),
        specialty=None,
        state=None,
        period=None,
        score=1 / pl.col("rank"),
        percentile=99.5,
        paid=1000.0,
        exposure=250.0,
        note=None,
        role=pl.lit("prescriber"),
    )
    lines = pl.DataFrame({"claim_id": [text, *(f"C{number}" for number in range(9))]}).with_columns(
        provider_id=pl.lit("P1"),
        patient_id=pl.lit("SECRET-PATIENT"),
        service_date=date(2022, 5, 6),
        code=pl.lit("20610"),
        modifiers=["25", "RT"],
        physician=pl.lit("D7"),
        paid=120.0,
    )
    findings = pl.DataFrame(
        {
            "provider_id": ["P1", "P2", "P9999"],
            "period": [2022] * 3,
            "kind": ["after_death", "duplicate_claim", "after_death"],
            "claim_ids": [[text, *(f"C{number}" for number in range(9))], [], ["C77"]],
            "amount": [1200.0, 30.0, 500.0],
            "detail": [text, "Two claims repeat.", "Not on the list."],
            "strength": [8.0, 0.0, 3.0],
        }
    )
    file = {
        "path": "in/claims.csv",
        "kind": "claims",
        "year": None,
        "rows": 9,
        "bad_rows": 0,
        "providers": None,
    }
    return {
        "leads": leads,
        "reasons": dict.fromkeys(
            leads["provider_id"],
            (
                FindingReason("after_death", text),
                MeasureReason("part_b_services_per_patient", 4.1, 2.0, 99, 40, text),
            ),
        ),
        "findings": findings,
        "evidence": cite(lines, pl.col("paid"), text).with_columns(kind=pl.lit("after_death")),
        "rules": describe_rules(),
        "metrics": {
            "method": "labels" if labelled else "peers",
            "summary": "Ranked for a test.",
            "providers": 600,
            "rows": 1200,
            "flagged": 100,
            "labels": {"positive": 120 * labelled, "negative": 1080 * labelled, "unlabelled": 0},
            "quality": assess(rows) if labelled else None,
            "features": [{"name": "paid", "title": text, "share": 0.4}],
            "flag_rates": flag_rates(rows, ["specialty"]),
            "rules_off": {"unbundling": "needs service codes"},
            "features_off": {"Patient age": "needs a patient file"},
            "notes": [text],
        },
        "manifest": {
            "command": "run",
            "created": "2025-03-01T10:00:00",
            "simulated": simulated,
            "passed_over": [],
            "inputs": [file | {"paid": None, "problems": [text], "size": 1200, "sha256": "ab"}],
            "settings": {"mapping": text},
            "versions": {"claimsift": "1"},
        },
    }


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    def opened(**options):
        write_report(tmp_path / "report.html", **results(**options))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return opened


def test_a_lead_opens_to_its_evidence(show):
    tab = show()
    row, found = tab.locator(".leads tr:has(.rank)").first, tab.locator(".its-findings").first
    for expected in ("Prescriber", RULES["after_death"].title, "4.1 Part B services a patient"):
        assert expected in row.inner_text()
    assert RULES["after_death"].innocent not in found.inner_text()
    found.locator("summary").click()
    assert RULES["after_death"].innocent in found.inner_text()
    cells = found.locator(".in-question").nth(1).locator("tr").first.locator("td").all_inner_texts()
    assert cells == ["C0", "2022-05-06", "20610", "25 RT", "D7", "$120.00", "$120.00"]
    assert found.locator(".in-question").count() == 3
    assert found.locator("tfoot .amount").inner_text() == "$1,200.00"
    assert "SECRET-PATIENT" not in tab.content()
    tab.get_by_text("Show the other 30 leads").click()
    assert tab.locator("#leads .rank:visible").count() == 40
    summary = tab.locator("#findings tbody tr").first.locator(".number").all_inner_texts()
    assert summary == ["2", "2", "1", "$1,700"]
    assert tab.locator("#quality .chart svg").count() == 3
    for expected in ("not an accusation", "Needs service codes", "Needs a patient file", "$10.0K"):
        assert expected in tab.inner_text("body")
    assert not tab.locator(".banner").count()


def test_text_stays_text_nothing_is_loaded_and_a_phone_needs_no_sideways_scroll(show, page):  # noqa: F811
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    tab = show(text=MARKUP + "W" * 90, simulated=True)
    assert MARKUP in tab.inner_text("#leads")
    assert not tab.locator("img, script").count()
    assert requests == [tab.url]
    assert "Simulated data" in tab.inner_text(".banner")
    tab.set_viewport_size(PHONE)
    tab.locator(".its-findings summary").first.click()
    assert overflow(tab) == 0


def test_no_labels_and_no_leads(show):
    tab = show(size=0, labelled=False)
    assert "There are no leads" in tab.inner_text("#leads")
    assert "not measured" in tab.inner_text("#verdict")
    assert not tab.locator("#quality").count()


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_report(tmp_path, **results(labelled=False))


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        (scored(), "Better than ranking by dollars paid"),
        (scored().with_columns(score="paid", paid="score"), "Worse than"),
        (scored().with_columns(paid="score"), "Better than chance, but not clearly better"),
        (scored().with_columns(score=0.5), "Not clearly better than chance"),
        (scored(rate=0.002), "Too few known cases"),
    ],
)
def test_the_verdict_claims_only_what_the_intervals_allow(rows, headline):
    assert verdict_on({"quality": assess(rows)}).headline.startswith(headline)


def test_the_stylesheet_and_the_charts_share_their_colours():
    stylesheet = environment().get_template("style.css").render()
    for tone, colour in enumerate(charts.COLOURS):
        assert f".tone-{tone} {{ --tone: {colour}; }}" in stylesheet
