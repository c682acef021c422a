"""Audits, referrals and the caseload, through the API and through forms without a script."""

import csv
import html
import re
import shutil
import subprocess
import sys
from io import BytesIO, StringIO
from zipfile import ZipFile

import polars as pl
import pytest
from typer.testing import CliRunner

from claimsift import cli
from tests.web.conftest import MARKUP


@pytest.fixture
def provider(app):
    return app.results.findings.sort("strength", "provider_id")["provider_id"][-1]


@pytest.fixture
def audit(app, provider):
    reply = app.post("/api/audits", json={"provider": provider, "size": 4, "seed": 7})
    assert reply.status_code == 201
    return reply.json()


def review(claim, correct_paid, reason=""):
    row = {name: claim[name] for name in ("stratum", "item", "revision")}
    return row | {"correct_paid": correct_paid, "reason": reason}


def amounts(app, audit):
    return [each["correct_paid"] for each in app.get(f"/api/audits/{audit['id']}/reviews").json()["claims"]]


def test_the_api_draws_reviews_appraises_and_refers(app, provider, audit):
    base, claims, whose = f"/api/audits/{audit['id']}", audit["claims"], {"provider_id": provider}
    proposal = app.post("/api/audits/proposal", json={"provider": provider, "size": 4}).json()
    assert proposal["design"] == audit["plan"]["design"]
    assert len(app.post(f"{base}/appraisal").json()["faults"]) == 4

    app.patch(f"{base}/reviews", json={"reviews": [review(each, 0) for each in claims]}).raise_for_status()
    stale = app.patch(f"{base}/reviews", json={"reviews": [review(claims[1], 5)]})
    assert (stale.status_code, stale.json()["faults"][0]["item"]) == (409, claims[1]["item"])
    appraisal = app.post(f"{base}/appraisal").json()
    mean = sum(each["paid"] for each in claims) / 4
    (entry,) = app.get("/api/audits", params=whose).json()
    assert appraisal["estimate"] == pytest.approx(mean * proposal["design"]["strata"][0]["claims"], abs=0.01)
    assert (entry["reviewed"], entry["demand"]) == (4, appraisal["demand"])

    read = app.get("/api/referral", params=whose).json()
    replies = [
        app.put("/api/referral", params=whose, json=read | {"statement": {"to": to}}).status_code
        for to in ("First", "Second")
    ]
    assert replies == [200, 409]
    sent = app.get("/api/referral.zip", params=whose)
    assert f'filename="referral-{provider}.zip"' in sent.headers["content-disposition"]
    with ZipFile(BytesIO(sent.content)) as files:
        assert f"${appraisal['demand']:,.2f}" in files.read("referral.html").decode()
        assert "Simulated data" in files.read("referral.html").decode()
        assert f"audit-{audit['id']}/appraisal.html" in files.namelist()


def test_a_faulty_sheet_is_refused_whole_with_each_row_named(app, audit):
    def upload(rows):
        writer = csv.DictWriter(sheet := StringIO(), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return app.post(f"/audits/{audit['id']}/sheet", files={"sheet": ("mine.csv", sheet.getvalue())})

    sheet = app.get(f"/audits/{audit['id']}/sample.csv").content.decode("utf-8-sig")
    rows = [row | {"correct_paid": "1.50"} for row in csv.DictReader(StringIO(sheet))]
    foreign = rows[3] | {"item": "99999", "claim_id": "FOREIGN"}
    refused = upload([rows[1] | {"paid": "0.07"}, rows[2] | {"correct_paid": MARKUP}, rows[3], foreign])
    faults = re.search('class="prose faults">(.*?)</ul>', refused.text, re.DOTALL)[1]
    assert refused.status_code == 400
    assert [row["claim_id"] in faults for row in (*rows, foreign)] == [True, True, True, False, True]
    assert "<img" not in refused.text
    assert ".claimsift-" not in refused.text
    assert amounts(app, audit) == [None] * 4
    assert upload(rows).headers["location"].endswith("?taken=4")
    assert upload([rows[0] | {"correct_paid": "2"}, *rows[1:]]).status_code == 409
    assert amounts(app, audit) == [1.5] * 4


def test_the_form_saves_its_sound_rows_and_gives_the_others_back(app, audit):
    address = f"/audits/{audit['id']}"
    seen = [html.unescape(each) for each in re.findall('name="seen" value="(.*?)"', app.html(address))]
    app.patch(f"/api{address}/reviews", json={"reviews": [review(each, 3) for each in audit["claims"][2:]]})
    reply = app.post(
        address, data={"seen": seen, "correct_paid": ["$1", "ten", "9.99", ""], "reason": [""] * 4}
    )
    assert reply.status_code == 400
    assert re.findall('name="correct_paid"[^>]* value="(.*?)"', reply.text) == ["1.00", "ten", "9.99", "3.00"]
    assert amounts(app, audit) == [1, None, 3, 3]


def test_nothing_is_drawn_on_a_design_from_another_run(app, provider):
    reply = app.post("/audits/new", data={"id": provider, "finding": "", "size": "17", "seen_run": "0-old"})
    assert reply.status_code == 409
    assert "All paid claims, dated" in reply.text
    assert "Draw 17 claims" in reply.text
    assert app.get("/api/audits", params={"provider_id": provider}).json() == []


def test_dollars_are_read_as_typed_and_an_old_tab_undoes_none(app, provider):
    def record(**form):
        return app.post("/outcome", params={"id": provider}, data=form)

    record(identified="$1,200.5", referred_to="State")
    record(recovered="200")
    for typed, status in (("900", 409), ("1.200,50", 400)):
        refused = record(identified=typed)
        assert (refused.status_code, f'value="{typed}"' in refused.text) == (status, True)
    (case,) = app.get("/api/caseload").json()["cases"]
    assert (case["status"], case["identified"], case["recovered"]) == ("referred", "1200.50", "200.00")


def test_a_refused_statement_opens_no_case(app, provider):
    statement = {"findings": ["no_such_kind"]}
    refused = app.put("/api/referral", params={"provider_id": provider}, json={"statement": statement})
    assert refused.status_code == 400
    assert app.get("/api/caseload").json()["cases"] == []


def test_a_new_case_takes_the_latest_evidence_for_its_referral(app, provider):
    assert "Use the latest run" in app.html("/referral", id=provider)
    app.post("/referral/evidence", params={"id": provider})
    assert "Download with enclosures" in app.html("/referral", id=provider)


def test_a_pseudonymised_brief_holds_nothing_of_the_audit_or_the_referral(app, provider, audit):
    app.put("/api/referral", params={"provider_id": provider}, json={"statement": {"summary": provider}})
    app.post("/outcome", params={"id": provider}, data={"referred_to": f"Board of {provider}"})
    assert provider not in app.html("/brief", id=provider, pseudonymise=True)


def test_the_caseload_keeps_text_as_text_in_the_app_and_in_its_files(app, provider, tmp_path):
    assert "no cases yet" in app.html("/caseload")
    app.patch(f"/api/cases/{provider}", json={"owner": MARKUP, "referred_to": MARKUP, "identified": "10.25"})
    done = CliRunner().invoke(cli.app, ["caseload", str(app.folder), "--out", str(out := tmp_path / "out")])
    assert "Open cases: 1" in done.output
    for page in (app.html("/caseload"), (out / "caseload.html").read_text()):
        assert "<img src=x" not in page
        assert html.unescape(page).count(MARKUP) == 2
    for sheet in (app.get("/caseload/cases.csv").content, out / "cases.csv"):
        row = pl.read_csv(sheet).select("owner", "identified", "simulated").row(0)
        assert row == (f"'{MARKUP}", 10.25, True)


def test_a_referral_from_public_files_has_no_lines_and_no_audit(public, serving, tmp_path):
    with serving(shutil.copytree(public.folder, tmp_path / "results")) as app:
        finding = app.results.findings.sort("strength").row(-1, named=True)
        whose = {"provider_id": finding["provider_id"]}
        app.put("/api/referral", params=whose, json={"statement": {}}).raise_for_status()
        with ZipFile(BytesIO(app.get("/api/referral.zip", params=whose).content)) as files:
            assert files.namelist() == ["referral.docx", "referral.html"]
            page = html.unescape(files.read("referral.html").decode())
        assert "public files of totals" in page
        assert finding["detail"] in page
        assert app.post("/api/audits", json={"provider": finding["provider_id"]}).status_code == 400


def test_the_app_starts_without_the_libraries_of_referrals_and_databases():
    code = "import sys, claimsift.web.app; print({'docx', 'pandas', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
