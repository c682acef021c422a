# ruff: noqa: F811
"""Pages and downloads say what the files say, and no more."""

import re
from codecs import BOM_UTF8
from pathlib import Path
from threading import Event

import polars as pl
import pytest
from playwright.sync_api import expect

import claimsift
from claimsift.core import progress
from claimsift.web.state import libraries
from claimsift.web.views.advice import for_the_form
from tests.browser import browser, download, page  # noqa: F401

MAPPING = """
[claims]
claim_id = "claim"
line_number = "line"
provider_id = "biller"
patient_id = "member"
start_date = "day"
paid = "paid"
code = "code"
setting = "setting"
"""


def visit(page, app, path):
    page.goto(app.address)
    assert page.goto(str(app.base_url.join(path))).ok


def tile(page, title):
    return page.locator(".tiles > div").filter(has=page.get_by_text(title, exact=True)).locator("dd")


def upload(page, app, files):
    visit(page, app, "/score")
    page.locator("[type=file]").set_input_files(files)
    page.get_by_role("button", name="Upload and score").click()
    page.wait_for_url("**/score/*")


def wait_until_scored(page):
    page.locator("#progress").wait_for(state="detached", timeout=120_000)
    expect(page.locator("h1")).to_have_text("Scored")


def write_claims(path, setting):
    """Twelve billers that are all alike. Each claim has $10 on a code and $70 on none."""
    rows = [
        f"{setting[0]}{n},{line},{setting[0]}{n % 12},m{n},2023-{1 + n // 12:02}-15,{rest},{setting}"
        for n in range(120)
        for line, rest in enumerate(["10,99213", "70,"], start=1)
    ]
    path.write_text("\n".join(["claim,line,biller,member,day,paid,code,setting", *rows, ""]))
    return path


@pytest.fixture(scope="module")
def alike(serving, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alike")
    (mapping := folder / "mapping.toml").write_text(MAPPING)
    claims = write_claims(folder / "claims.csv", "professional")
    with serving(claimsift.run(claims, folder / "results", mapping=mapping, top=5).folder) as app:
        app.files = claims, mapping
        yield app


def test_a_codes_share_is_of_all_the_dollars(page, alike):
    visit(page, alike, "/provider?id=p0")
    expect(page.locator(".codes tbody td")).to_have_text(["99213", "10", "$100", "12.5%", "12.5%"])
    expect(page.locator(".codes")).to_contain_text(
        "of the $800 paid on its claims. No code accounts for $700"
    )


def test_lines_without_amounts_get_a_dash(page, serving, tmp_path):
    header = (
        "DESYNPUF_ID,CLM_ID,SEGMENT,CLM_FROM_DT,CLM_THRU_DT,PRVDR_NUM,CLM_PMT_AMT,NCH_BENE_PTB_DDCTBL_AMT"
    )
    rows = [f"M{n},{n + 1},1,20080115,20080115,05000{n % 6},80,0,36415,80048" for n in range(30)]
    (claims := tmp_path / "outpatient.csv").write_text(
        "\n".join([f"{header},HCPCS_CD_1,HCPCS_CD_2", *rows, ""])
    )
    with serving(claimsift.run(claims, tmp_path / "results").folder) as app:
        visit(page, app, f"/provider?id={app.ids(view='all', sort='paid')[0]}")
        services = page.locator(".codes").filter(has_text="Top services")
        expect(services).to_contain_text("do not say what was paid for each")
        assert set(services.locator("td:last-child").all_inner_texts()) == {"\N{EN DASH}"}


def test_an_empty_list_says_why_and_points_to_everyone(page, alike):
    visit(page, alike, "/report")
    expect(page.locator("#list-note")).to_contain_text("There are no leads")
    expect(tile(page, "Leads")).to_have_text(["0", "from 12 providers; room for 5"])
    page.get_by_role("link", name="Back to the queue").click()
    expect(page.locator(".empty")).to_contain_text("a high score alone is not enough")
    page.get_by_role("link", name="See all providers").click()
    page.locator("[data-row]").first.click()
    expect(page.locator("#no-grounds")).to_be_visible()


def test_a_list_with_room_for_everyone_says_that_it_is_no_ground(page, alike):
    scored = alike.score([(path.name, path.read_bytes()) for path in alike.files], top=12)
    for path in ("report", ""):
        visit(page, alike, f"/score/{scored['id']}/results/{path}")
        expect(page.locator("#list-note")).to_contain_text("includes 12 providers with no finding")
    page.locator("[data-row]").first.click()
    expect(page.locator("#no-grounds")).to_contain_text("only because the list has room for everyone")


@pytest.fixture
def with_outpatients(unlabelled_files, tmp_path):
    """A few of the run's billers, and twelve that bill in a setting which the run lacks."""
    rows, number = pl.read_csv(unlabelled_files[0], infer_schema=False), pl.int_range(pl.len())
    familiar = rows.filter(pl.col("billing_npi").rank("dense").over("claim_type") <= 5)
    others = rows.filter(claim_type="professional").head(120)
    others = others.with_columns(
        claim_id=pl.format("o{}", number),
        billing_npi=pl.format("i{}", number % 12),
        claim_type=pl.lit("institutional"),
        bill_type_code=pl.lit("131"),
    )
    pl.concat([familiar, others]).write_csv(tmp_path / "outpatient.csv")
    return [tmp_path / "outpatient.csv", unlabelled_files[1]]


def test_an_upload_is_marked_unfamiliar_everywhere_and_has_its_own_report(
    page, claims, with_outpatients, monkeypatch
):
    """It takes a model that learned from cases, since one that only compares peers knows no billing."""
    typed = Event()
    monkeypatch.setattr(libraries, "load", lambda: (progress.report("Held"), typed.wait(60)))
    upload(page, claims, with_outpatients)
    page.get_by_role("searchbox").fill("half a na")
    expect(page.locator("#progress")).to_have_text("Held")
    monkeypatch.undo()
    typed.set()
    wait_until_scored(page)
    expect(page.get_by_role("searchbox")).to_have_value("half a na")

    expect(tile(page, "Unfamiliar billing").first).to_have_text("12")
    assert (
        pl.read_csv(download(page, page.get_by_role("link", name="Download CSV")))["unfamiliar"].sum() == 12
    )
    listed = claims.get(f"/api/uploads/{page.url.rpartition('/')[2]}/providers?view=all").json()
    assert {each["provider_id"] for each in listed["providers"] if each["unfamiliar"]} == {
        f"i{n}" for n in range(12)
    }
    page.get_by_role("link", name="Browse the scores").click()
    expect(page.get_by_text("Unfamiliar billing")).to_have_count(12)
    page.get_by_role("link", name="i0").click()
    expect(page.locator("main")).to_contain_text("the model was not trained on")
    page.get_by_role("link", name="Report").click()
    expect(page.locator("#data")).to_contain_text("outpatient.csv")


def test_a_dropped_bad_file_gets_advice_that_names_the_forms_control(page, alike, tmp_path):
    bad = write_claims(tmp_path / "bad.csv", "professional")
    bad.write_text(bad.read_text().replace("p7,1,", "p7,1,,,"))
    visit(page, alike, "/score")
    corner, session = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    drag = {"data": {"items": [], "files": [str(bad)], "dragOperationsMask": 1}}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send(
            "Input.dispatchDragEvent", drag | {"type": step, "x": corner["x"] + 9, "y": corner["y"] + 9}
        )
    page.get_by_role("button", name="Upload and score").click()
    advice = page.get_by_role("alert").inner_text(timeout=120_000)
    assert "--" not in advice
    page.get_by_role("link", name="Back to the form").click()
    expect(page.get_by_label(re.search("tick “(.*)”", advice)[1])).to_be_visible()


def test_the_advice_that_is_reworded_is_still_given():
    """The messages are the readers'. If one changes its words, the form must follow."""
    source = "".join(
        path.read_text("utf-8") for path in Path(claimsift.__file__).parent.glob("[sl]*/**/*.py")
    )
    phrases = re.findall(
        r"(?:[Gg]ive|given as|leave)(?: it as| the file as)? --(?:skip|day|year|mapping)[^\".]*", source
    )
    assert len(phrases) >= 6
    assert [each for each in phrases if "--" in for_the_form(each)] == []


def test_the_tiles_of_an_upload_of_two_years_match_its_download(page, public):
    upload(page, public, public.files)
    wait_until_scored(page)
    rows = pl.read_csv(download(page, page.get_by_role("link", name="Download CSV")))
    latest = len(rows.filter(period=2023))
    assert latest < len(rows)
    expect(tile(page, "Providers scored")).to_have_text([f"{len(rows)}", f"{latest} billed in 2023"])
    expect(tile(page, "Flagged").first).to_have_text(str(rows["flagged"].sum()))


def test_a_download_opens_in_excel_and_says_what_it_is(page, claims):
    visit(page, claims, "/?finding=duplicate_claim")
    page.get_by_text("Export").click()
    leads = download(page, page.get_by_role("button", name="CSV"))
    visit(page, claims, f"/claims?id={claims.ids(finding='duplicate_claim')[0]}&finding=duplicate_claim")
    title = page.locator("h1").inner_text()
    lines = download(page, page.get_by_role("link", name="Download CSV"))
    for content, column in ((leads, "findings"), (lines, "finding")):
        assert content.startswith(BOM_UTF8)
        assert pl.read_csv(content)["simulated"].all()
        assert pl.read_csv(content)[column].str.contains(title).all()


def test_top_counts_only_leads_among_the_best_scores(claims):
    best, leads = claims.results.scores["provider_id"][:10], claims.results.leads["provider_id"]
    assert claims.ids(top=10) == [each for each in leads if each in best] != leads[:10].to_list()


def test_exposure_says_where_its_dollars_are(page, claims):
    found = claims.results.findings.filter(pl.col("strength") > 0)
    leads = claims.results.leads.filter(pl.col("exposure") > 0)
    in_findings = leads.join(found, left_on=["provider_id", "exposure"], right_on=["provider_id", "amount"])
    above = leads.join(found, on="provider_id", how="anti")
    for rows, caption in ((in_findings, "in its findings"), (above, "above the peer norm")):
        visit(page, claims, f"/brief?id={rows['provider_id'][0]}")
        expect(tile(page, "Exposure").last).to_have_text(f"{caption}; not a loss")


def test_size_is_shown_as_context_and_never_as_grounds(page, claims):
    drivers = {
        each: claims.get(f"/api/providers/{each}").json()["drivers"] for each in claims.ids(sort="paid")[:8]
    }
    provider_id = next(
        each
        for each, own in drivers.items()
        if any(one["title"] == "Size" and one["effect"] > 0 and one["sentence"] for one in own)
    )
    for path in ("/brief", "/provider"):
        visit(page, claims, f"{path}?id={provider_id}")
        expect(page.locator(".drivers.of-context strong", has_text="Size")).to_be_visible()
        assert "Size" not in page.locator(".of-grounds strong, #innocent dt").all_inner_texts()
    expect(page.locator("#peers .of-context .tag").first).to_have_text("Context")


def test_a_short_list_of_medicaid_leads_says_why_and_each_has_its_months(page, serving, tmp_path):
    claimsift.simulate.medicaid(tmp_path / "files", providers=100)
    with serving(claimsift.run(tmp_path / "files", tmp_path / "results", top=50).folder) as app:
        visit(page, app, "/")
        expect(page.locator("#list-note")).to_contain_text(f"only {len(app.results.leads)} provider")
        provider_id = app.ids()[0]
        visit(page, app, f"/brief?id={provider_id}")
        months = page.locator(".months rect title").all_text_contents()
        paid = sum(int(re.sub(r"\D", "", each.partition("$")[2])) for each in months if " 2024:" in each)
        assert paid == pytest.approx(app.results.leads["paid"][0], abs=6)


def test_search_finds_last_years_surname(page, public):
    (provider_id,) = public.ids(q="Dr. Wójcik-O'Dea, MD")
    visit(page, public, "/")
    page.keyboard.type("/odea\n")
    expect(page.locator(".queue tbody tr")).to_contain_text([provider_id])
    expect(page.locator(".queue tbody tr")).to_contain_text("Formerly Wójcik-O'Dea")


def test_expected_dollars_are_shown_only_if_the_score_is_a_probability_or_on_request(claims, public):
    heading = ">Expected</th>"
    assert heading in claims.html("/")
    assert heading not in public.html("/")
    assert heading in public.html("/", sort="expected")
