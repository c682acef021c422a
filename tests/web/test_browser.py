# ruff: noqa: F811
import re
import shutil

import polars as pl
import pytest
from playwright.sync_api import expect

import claimsift
from tests.browser import PHONE, browser, download, overflow, page  # noqa: F401

NOTE = "Asked for <b>records</b> & receipts"


def test_from_the_queue_to_a_note_a_new_run_an_upload_and_an_export(page, app, unlabelled_files):
    page.goto(app.address)
    rows = page.locator("[data-row]")
    expect(rows).to_have_count(20)
    assert "token" not in page.url

    page.get_by_label("Finding").select_option("any")
    page.wait_for_url("**/?finding=any*")
    with_findings = app.ids(finding="any")
    expect(rows).to_have_text(with_findings)
    rows.first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(with_findings[0])
    expect(page.locator(".drivers li").first).to_be_visible()
    expect(page.locator(".network")).to_be_visible()
    expect(page.locator("#findings .source").first).to_contain_text("medical_claim.csv, line")

    page.get_by_label("Status").select_option("reviewing")
    page.get_by_label("Add a note").fill(NOTE)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".history .note")).to_have_text(NOTE)

    claimsift.run(unlabelled_files, app.folder, top=25)
    page.get_by_role("link", name="Queue").click()
    expect(rows).to_have_count(25)
    page.get_by_role("link", name="New this run").click()
    expect(rows).to_have_count(5)
    page.get_by_role("link", name="Cases", exact=True).click()
    page.get_by_role("link", name=with_findings[0]).click()
    expect(page.locator(".history .note")).to_have_text(NOTE)
    page.get_by_role("link", name="Case brief").click()
    expect(page.locator(".history .note")).to_have_text(NOTE)
    page.get_by_role("link", name="Pseudonymise").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("P-")

    page.get_by_role("link", name="Score files").click()
    page.locator("[type=file]").set_input_files(unlabelled_files)
    page.get_by_role("button", name="Upload and score").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Scored", timeout=120_000)
    scores = pl.read_csv(download(page, page.get_by_role("link", name="Download CSV")))
    assert len(scores) == len(app.results.scores)
    page.get_by_role("link", name="Browse the scores").click()
    rows.first.click()
    expect(page.locator(".drivers li").first).to_be_visible()
    assert "/results/provider" in page.url

    page.get_by_role("link", name="Queue").click()
    page.wait_for_url(str(app.base_url.join("/")))  # loaded, so its script hears the filter change
    page.get_by_label("Status").select_option("reviewing")
    expect(rows).to_have_count(1)
    page.get_by_text("Export").click()
    sheet = pl.read_excel(download(page, page.get_by_role("button", name="Excel")))
    assert sheet.select("provider_id", "status").rows() == [(with_findings[0], "reviewing")]


def test_by_keyboard_alone(page, app):
    leads = app.ids()
    page.goto(app.address)
    for key in ("j", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url(f"**id={leads[1]}")
    page.keyboard.press("n")
    page.wait_for_url(f"**id={leads[2]}")
    page.keyboard.press("c")
    page.keyboard.type("no problem / just checking")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".history .note")).to_have_text("no problem / just checking")
    page.wait_for_load_state()
    last = app.ids(view="all", page=2)[-1]
    page.keyboard.type(f"/{last}\n")
    expect(page.locator("[data-row]")).to_have_text([last])
    expect(page.locator(".reasons")).to_be_visible(timeout=30_000)  # of a provider that is no lead


@pytest.mark.parametrize("name", ["claims", "public"])
def test_every_page_fits_a_phone_and_keeps_to_the_policy(page, request, name):
    app, complaints = request.getfixturevalue(name), []
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size(PHONE)
    page.goto(app.address)
    provider = f"?id={app.ids(view='all', finding='any')[0]}"
    paths = ["/", "/?view=cases", "/model", "/score", "/docs", "/backtest", "/report"]
    for path in (*paths, *(each + provider for each in ("/provider", "/brief", "/claims"))):
        assert page.goto(str(app.base_url.join(path))).ok
        assert overflow(page) == 0, path
    assert not complaints


def test_a_note_that_the_app_refused_waits_in_its_tab(page, app):
    page.goto(app.address)
    page.route("**/app.js", lambda _: None)  # the note is typed before the script has loaded
    with page.expect_request("**/app.js"):
        page.locator("[data-row]").first.click()
    page.get_by_label("Add a note").fill(NOTE)
    address = page.url
    page.unroute("**/app.js")
    page.wait_for_load_state()
    page.context.clear_cookies()  # as after a restart, which changes the token
    page.get_by_role("button", name="Save").click()
    expect(page.locator("body")).to_contain_text("needs its token")

    page.goto(app.address)
    page.goto(address)
    expect(page.get_by_label("Add a note")).to_have_value(NOTE)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".history .note")).to_have_text(NOTE)
    expect(page.get_by_label("Add a note")).to_have_value("")


def test_the_profile_counts_this_runs_cases_and_a_backtest_is_of_its_billing(page, app, public):
    def follow(link):
        page.goto(app.address)
        page.get_by_role("link", name=link).click()
        return expect(page.locator("body"))

    (app.folder / "profile.html").write_text("of other data")
    for provider_id, counted in zip(app.ids(), (r"1 known case\b", "2 known cases"), strict=False):
        app.save(provider_id, status="confirmed")
        follow("Data profile").to_contain_text(re.compile(counted))
    assert page.locator("svg").count() > 3

    follow("Backtest").to_contain_text("claimsift backtest PATH... --out")
    (app.folder / "backtest.html").write_text("saved backtest")
    for run, said in ((app, "saved backtest"), (public, "was made from other billing")):
        # A backtest's figures describe its inputs as a manifest does.
        shutil.copy(run.folder / "manifest.json", app.folder / "backtest.json")
        follow("Backtest").to_contain_text(said)
