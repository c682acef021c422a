# ruff: noqa: F811
"""A case from the queue to its referral in a real browser, and the work that must not be lost on the way."""

import json
import math
import statistics
from io import BytesIO
from zipfile import ZipFile

import polars as pl
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import claimsift
from claimsift import cli
from tests.audit import sheets
from tests.browser import PHONE, browser, download, overflow, page  # noqa: F401
from tests.web.conftest import MARKUP

#: Student's t at 90%, one-sided, with 9 degrees of freedom, from the tables.
T = 1.383029


def press(page, name):
    page.get_by_role("button", name=name).click()


def command(*words):
    done = CliRunner().invoke(cli.app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


def carry_to_a_referral(page, app, provider, kind, out):
    """Find eight of ten claims wholly wrong, in the browser and again on the command line."""
    page.goto(app.address)
    page.locator(f"[data-row][href*='id={provider}']").click()
    page.get_by_label("Add a note").fill("An informant called")
    press(page, "Save")
    expect(page.locator(".history .note")).to_be_visible()
    page.get_by_role("link", name="Draw a sample").click()
    expect(page.get_by_label("Finding")).to_have_value(kind)
    page.get_by_label("Or a size").fill("10")
    page.get_by_label("Seed").fill("48863.78")
    expect(page.locator("#proposal button")).to_be_disabled()
    press(page, "Update the proposal")
    press(page, "Draw 10 claims")

    press(page, "Appraise")
    expect(page.locator("[name=correct_paid]").first).to_be_focused()
    page.keyboard.type(f"0\n{MARKUP}\n" + '0\n"' * 7 + "==")
    press(page, "Appraise")
    page.locator("#appraisal").wait_for()
    (audit,) = app.get("/api/audits", params={"provider_id": provider}).json()
    shown = app.get(f"/api/audits/{audit['id']}").json()["appraisal"]

    options = ["--finding", kind, "--size", 10, "--seed", 48863.78]
    command("audit", "draw", app.folder, "--provider", provider, *options, "--out", out)
    rows = sheets.read(out / "sample.csv")
    rows = [row | {"correct_paid": "0" if n < 8 else row["paid"]} for n, row in enumerate(rows)]
    sheets.write(out / "sample.csv", rows)
    command("audit", "appraise", out)
    written = json.loads((out / "appraisal.json").read_text())
    for name in ("demand", "estimate", "standard_error", "lower_limit", "error_rate", "strata"):
        assert shown[name] == written[name]
    overpaid = [float(row["paid"]) - float(row["correct_paid"]) for row in rows]
    claims = len(sheets.read(out / "frame.csv"))
    error = statistics.stdev(overpaid) * math.sqrt(claims * (claims - 10) / 10)
    assert shown["lower_limit"] == pytest.approx(claims * statistics.mean(overpaid) - T * error, rel=1e-4)
    demand = f"${written['demand']:,.2f}"

    press(page, f"Identify {demand}")
    expect(page.get_by_label("Dollars identified")).to_be_in_viewport()
    page.get_by_role("link", name="Write the referral").click()
    page.get_by_label("To", exact=True).fill("The state")
    page.get_by_label("Which did you rule out").first.fill(MARKUP)
    press(page, "Save")
    expect(page.locator(".document .quote")).to_contain_text(MARKUP)
    with ZipFile(BytesIO(download(page, page.get_by_role("link", name="with enclosures")))) as files:
        sent = {name: files.read(name).decode(errors="replace") for name in files.namelist()}
    assert f"{demand} identified as overpaid" in sent["referral.html"]
    assert "img src=x" not in sent[f"audit-{audit['id']}/appraisal.html"]
    record = (app.folder / "audits" / audit["id"] / "appraisal.html").read_text(encoding="utf-8")
    assert record.count("&lt;img src=x") == 8
    patients = app.results.evidence.filter(provider_id=provider)["patient_id"]
    assert not any(word in each for word in {"informant", "<img src=x", *patients} for each in sent.values())

    press(page, "Record it as referred")
    page.wait_for_url("**#outcome")
    page.get_by_role("link", name="Caseload").click()
    expect(page.get_by_role("row", name="The state")).to_contain_text(demand)
    page.set_viewport_size(PHONE)
    for path in ("caseload", f"audits/{audit['id']}", f"audits/new?id={provider}", f"referral?id={provider}"):
        page.goto(str(app.base_url.join(path)))
        assert overflow(page) == 0, path
    return written


def strongest(app):
    found = app.results.findings.filter(pl.col("claim_ids").list.len() > 30).sort("strength", "provider_id")
    return found.select("provider_id", "kind").row(-1)


def test_a_simulated_scheme_goes_from_the_queue_to_a_referral(page, app, tmp_path):
    carry_to_a_referral(page, app, *strongest(app), tmp_path / "audit")


def test_the_health_plans_upcoding_goes_from_the_queue_to_a_referral(page, serving, outside, tmp_path):
    plan = outside / "health_plan"
    provider = pl.read_csv(plan / "truth.csv").filter(kinds="upcoding")["provider_ids"].item()
    results = claimsift.run(plan / "data", tmp_path / "results", mapping=plan / "mapping.toml")
    with serving(results.folder) as app:
        appraisal = carry_to_a_referral(page, app, provider, "upcoding", tmp_path / "audit")
    assert 0 < appraisal["demand"] <= appraisal["lower_limit"]


def test_a_review_outlasts_a_refusal_a_reload_back_a_lost_connection_and_a_second_tab(page, app):
    name = app.post("/api/audits", json={"provider": strongest(app)[0], "size": 4}).json()["id"]
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(app.address)
    page.goto(str(app.base_url.join(f"audits/{name}")))
    amounts, status = page.locator("[name=correct_paid]"), page.locator("#saving")
    amounts.first.click()
    page.keyboard.type("1\nFirst\nten\nSecond\n")
    expect(page.locator(".faulty .verdict")).to_contain_text("'ten' is not an amount")
    page.reload()
    page.get_by_role("link", name="Caseload").click()
    page.go_back()
    expect(amounts.first).to_have_value("1.00")
    expect(amounts.nth(1)).to_have_value("ten")

    page.context.set_offline(True)
    amounts.nth(1).fill("2")
    press(page, "Save")
    expect(page.locator(".faulty .verdict")).to_contain_text("It stays in this tab")
    page.context.set_offline(False)
    press(page, "Save")
    expect(status).to_have_text("All saved")

    amounts.nth(2).fill("3")
    claim = app.get(f"/api/audits/{name}/reviews").json()["claims"][2]
    app.patch(
        f"/api/audits/{name}/reviews", json={"reviews": [claim | {"correct_paid": 9}]}
    ).raise_for_status()
    press(page, "Save")
    expect(page.locator(".faulty .verdict")).to_contain_text("changed elsewhere to: $9.00")
    press(page, "Keep mine")
    expect(status).to_have_text("All saved")
    saved = app.get(f"/api/audits/{name}/reviews").json()["claims"]
    assert [(each["correct_paid"], each["reason"]) for each in saved] == [
        (1, "First"),
        (2, "Second"),
        (3, ""),
        (None, ""),
    ]


def test_typed_dollars_and_a_draft_referral_wait_in_their_tab(page, app):
    provider, _ = strongest(app)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(app.address)
    page.locator(f"[data-row][href*='id={provider}']").click()
    page.get_by_label("Recovered so far").fill("$1,250")
    page.get_by_label("Add a note").fill("Paid in part")
    press(page, "Save")
    expect(page.locator(".history .note")).to_be_visible()
    expect(page.locator("#outcome [role=status]")).to_have_text("Not recorded yet.")
    press(page, "Record")
    expect(page.get_by_label("Recovered so far")).to_have_value("1250.00")

    page.get_by_role("link", name="Write the referral").click()
    (account := page.get_by_label("Your account")).fill("Mine")
    app.put("/api/referral", params={"provider_id": provider}, json={"statement": {"summary": "Theirs"}})
    page.reload()
    expect(account).to_have_value("Mine")
    expect(page.locator("#downloads")).to_have_attribute("inert", "")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed by someone else")
    expect(page.locator(".document .quote")).to_contain_text("Theirs")
    expect(account).to_have_value("Mine")
    press(page, "Save")
    expect(page.locator(".document .quote")).to_contain_text("Mine")
    expect(page.locator("#statement [role=status]")).to_be_empty()
