# ruff: noqa: F811
"""Back, Next, reload and two tabs, in a browser. The tests share one app, and each has leads of its own."""

import shutil

import pytest
from playwright.sync_api import expect

from claimsift.cases import Store
from tests.browser import browser, page  # noqa: F401


@pytest.fixture(scope="module")
def app(unlabelled_run, serving, tmp_path_factory):
    with serving(shutil.copytree(unlabelled_run, tmp_path_factory.mktemp("work") / "results")) as app:
        app.leads = app.ids()
        yield app


def open_lead(page, app, place):
    page.goto(app.address)
    page.get_by_role("link", name=app.leads[place]).click()
    page.wait_for_url(f"**id={app.leads[place]}")
    return app.leads[place]


def save(page, status=None, note=None):
    if status:
        page.get_by_label("Status").select_option(status)
    if note:
        page.get_by_label("Add a note").fill(note)
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()


def history(app, provider_id):
    return [event.value for event in Store(app.folder).history(provider_id)]


def test_back_shows_the_case_as_it_is_now(page, app):
    provider_id = open_lead(page, app, 0)
    save(page, "reviewing", "first")
    save(page, "confirmed", "second")
    app.save(provider_id, status="referred")
    for _ in range(2):
        page.go_back()
    expect(page.get_by_label("Status")).to_have_value("referred")
    expect(page.get_by_label("Add a note")).to_have_value("")
    save(page, note="third")
    assert history(app, provider_id) == ["reviewing", "first", "confirmed", "second", "referred", "third"]


def test_back_leaves_menus_that_match_the_rows_and_the_keyboard_where_it_was(page, app):
    page.goto(app.address)
    rows, sort = page.locator("[data-row]"), page.get_by_label("Sort by")
    sort.focus()
    with page.expect_navigation():
        sort.select_option("paid")
    expect(sort).to_be_focused()
    page.go_back()
    expect(sort).to_have_value("rank")
    expect(rows).to_have_text(app.ids())
    page.keyboard.press("Escape")
    with page.expect_navigation():
        page.keyboard.type("jjj\n")
    page.go_back()
    expect(rows.nth(2)).to_be_focused()
    with page.expect_navigation():
        page.keyboard.type("/nobody\n")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_next_follows_the_view_also_after_a_save_takes_the_lead_out_of_it(page, app):
    view = app.ids(view="all", status="new", sort="paid", page=2)
    place = next(n for n, each in enumerate(view) if n and each not in app.leads)
    page.goto(f"{app.address}&view=all&status=new&sort=paid&page=2")
    page.locator("[data-row]").nth(place).click()
    page.get_by_role("link", name="Case brief").click()
    page.get_by_role("link", name="Back", exact=True).click()
    save(page, "reviewing")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text(view[place + 1])
    page.get_by_role("link", name="Previous").click()
    expect(page.locator("h1")).to_have_text(view[place - 1])
    page.get_by_role("link", name=f"All providers, {50 + place} of").click()
    expect(page.get_by_label("Sort by")).to_have_value("paid")
    expect(page.locator("[data-row]").nth(place - 1)).to_be_focused()


def test_a_refusal_shows_beside_the_form_and_a_second_save_undoes_nothing(page, app):
    page.set_viewport_size({"width": 900, "height": 600})
    provider_id = open_lead(page, app, 2)
    app.save(provider_id, status="referred")
    page.get_by_label("Owner").fill("Team B")
    save(page, "cleared", "mine")
    expect(page.get_by_role("alert")).to_contain_text("not your “cleared”")
    for part in (page.get_by_role("alert"), page.get_by_label("Status")):
        expect(part).to_be_in_viewport(ratio=1)
    save(page)
    assert history(app, provider_id) == ["referred", "Team B", "mine"]


def test_reload_and_back_after_a_refusal_send_nothing_again(page, app):
    provider_id = open_lead(page, app, 8)
    app.save(provider_id, status="referred")
    save(page, "cleared", "mine")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Runs").click()
    for move in (page.go_back, page.reload):
        assert move().request.method == "GET"
        expect(page.get_by_label("Status")).to_have_value("referred")
        expect(page.get_by_label("Add a note")).to_have_value("mine")
    assert history(app, provider_id) == ["referred"]


def test_a_long_note_is_saved_whole_or_stays_whole_in_the_form(page, app):
    provider_id = open_lead(page, app, 4)
    for length in (22_000, 50_001):
        page.get_by_label("Add a note").focus()
        page.keyboard.insert_text("語" * length)
        save(page)
    assert history(app, provider_id) == ["語" * 22_000]
    expect(page.get_by_role("alert")).to_contain_text("this has 50,001")
    assert page.get_by_label("Add a note").input_value() == "語" * 50_001


def test_next_saves_a_changed_case_and_other_ways_out_ask_first(page, app):
    provider_id = open_lead(page, app, 6)
    page.get_by_label("Status").select_option("cleared")
    with page.expect_navigation():
        page.get_by_role("link", name="Save and next").click()
    expect(page.locator("h1")).to_have_text(app.leads[7])
    assert history(app, provider_id) == ["cleared"]

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    for field in map(page.get_by_label, ("Owner", "Referred to")):
        field.fill("Team C")
        page.get_by_role("link", name="Runs").click()
        expect(field).to_have_value("Team C")
        field.clear()
    assert asked == ["beforeunload"] * 2


def test_a_report_leads_back_to_its_own_queue(page, app):
    page.goto(app.address)
    page.get_by_role("link", name="Report").click()
    page.get_by_role("link", name="Back to the queue").click()
    expect(page.locator("h1")).to_have_text("Leads")
    assert 'href="/runs/1/">← Back' in app.html("/runs/1/report")
    assert "Back to the queue" not in app.results.report.read_text()
