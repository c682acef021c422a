# ruff: noqa: F811
"""The lines behind findings, and the pages of those who are not billers, on a small plan."""

import re
import shutil
from datetime import date, timedelta
from html import unescape

import polars as pl
import pytest
from playwright.sync_api import expect

import claimsift
from claimsift.findings.table import cite
from claimsift.report.evidence import first_lines, page_numbers
from claimsift.web.state import directory
from claimsift.web.state.run import Run
from claimsift.web.views import lines, provider
from tests.browser import PHONE, browser, overflow, page  # noqa: F401
from tests.web.conftest import MARKUP

TWICE = {"id": "BILL0", "finding": "duplicate_claim"}
MAPPING = """
[patients]
patient_id = "member"
birth_date = "born"
covered_from = "first"
covered_until = "last"

[claims]
claim_id = "claim"
line_number = "line"
provider_id = "biller"
patient_id = "member"
start_date = "day"
paid = "paid"
code = "code"
modifiers = ["modifier"]
units = "units"
specialty = "specialty"
physician = "clinician"
referring_physician = "referrer"
tax_id = "tin"

[prescriptions]
claim_id = "rx"
patient_id = "member"
pharmacy_id = "pharmacy"
prescriber_id = "prescriber"
fill_date = "filled"
drug_code = "ndc"
drug_name = "drug"
quantity = "quantity"
days_supply = "supply"
paid = "cost"
"""
RULES = f"""
[[rule]]
kind = "ours"
title = '{MARKUP}'
where = "tax_id = 'TIN6'"
innocent = "Ask the coder."
"""


def day(number):
    return date(2024, 1, 1) + timedelta(number * 7 % 360)


@pytest.fixture(scope="module")
def billed():
    """Twelve like practices, of which BILL0 bills 20 claims twice, and a laboratory that is like no other."""
    rows = [
        {
            "claim": f"CLM{biller}-{visit}",
            "line": 1,
            "biller": f"BILL{biller}",
            "member": f"MEM{biller}-{visit % 25}",
            "day": day(visit),
            "paid": 80.37,
            "code": "87086" if biller == 12 else "20610",
            "modifier": "RT",
            "units": 1,
            "specialty": "Laboratory" if biller == 12 else "Orthopedics",
            "clinician": "DOCSHARED" if biller < 2 else f"DOC{biller}",
            "referrer": "REFERS" if visit % 2 else "BILL3" if biller == 12 else None,
            "tin": f"TIN{biller // 2}",
        }
        for biller in range(13)
        for visit in range(40)
    ]
    return pl.DataFrame(rows + [row | {"claim": f"{row['claim']}{MARKUP}"} for row in rows[:20]])


@pytest.fixture(scope="module")
def plan(billed, serving, tmp_path_factory):
    files = tmp_path_factory.mktemp("plan")
    billed.write_csv(files / "medical.csv")
    fill = {"pharmacy": "PHARM", "prescriber": "WRITES", "ndc": "00093", "drug": "Lisinopril 10 mg"}
    fill |= {"quantity": 30, "supply": 30, "cost": 4.25}
    fills = [fill | {"rx": f"RX{each}", "member": f"MEM0-{each}", "filled": day(each)} for each in range(9)]
    pl.DataFrame(fills).write_csv(files / "fills.csv")
    spans = [(date(2020, 1, 1), date(2020, 12, 31)), (date(2023, 1, 1), date(2023, 11, 30))]
    members = [("MEM5-0", date(1960, 1, 1), *span) for span in spans]
    members += [
        (f"MEM6-{each}", date(1960, 1, 1), date(2024, 1, 1), date(2024, 12, 31)) for each in range(25)
    ]
    pl.DataFrame(members, ["member", "born", "first", "last"], orient="row").write_csv(files / "members.csv")
    (files / "mapping.toml").write_text(MAPPING)
    (files / "rules.toml").write_text(RULES)
    given = {name: files / f"{name}.toml" for name in ("mapping", "rules")}
    results = claimsift.run(sorted(files.glob("*.csv")), files / "out", **given)
    with serving(results.folder) as app:
        yield app


def evidence_of(pattern):
    """Evidence from words such as `a` for a line of context on patient a, and `A` for one in question."""
    rows = pl.DataFrame({"claim_id": list(pattern)}).with_columns(
        provider_id=pl.lit("P"), patient_id=pl.col("claim_id").str.to_lowercase()
    )
    amount = pl.when(pl.col("claim_id") != pl.col("patient_id")).then(1.0)
    return cite(rows, None).with_columns(kind=pl.lit("any"), amount=amount)


@pytest.mark.parametrize(
    ("whole", "short"),
    [
        ("ABCDEF", "ABCD"),
        ("AAAAAA", "AAAA"),
        ("AbBcCdD", "AbBcC"),
        ("aAbBBBcC", "aAbBBB"),
        ("aaaaaaaaAAAA", "aaAA"),
        ("aAAAAAAAA", "aAAA"),
        ("", ""),
    ],
)
def test_a_short_list_keeps_lines_beside_their_context(whole, short):
    rows = evidence_of(whole or "A").head(len(whole))
    assert "".join(first_lines(rows, 4)["claim_id"]) == short


def test_pages_keep_lines_beside_their_context_and_stay_short():
    assert page_numbers(evidence_of("AbBcCdDE"), 4).to_list() == [1, 1, 1, 1, 1, 2, 2, 2]
    assert page_numbers(evidence_of("a" + "A" * 9), 4).to_list() == [1] * 4 + [2] * 4 + [3] * 2


def test_the_page_the_brief_and_the_list_show_a_duplicate_beside_its_original(page, plan):
    (amount,) = plan.results.findings.filter(provider_id="BILL0", kind="duplicate_claim")["amount"]
    assert amount == 1607.40
    page.goto(plan.address)
    for path, pairs in (("/brief", 4), ("/claims", 20), ("/provider", 4)):
        page.goto(str(plan.base_url.join(f"{path}?id=BILL0&finding=duplicate_claim")))
        table = page.locator(".lines").first
        kinds = table.locator("tbody").evaluate_all("all => all.map(each => each.className)")
        assert kinds == ["as-context", "in-question"] * pairs
        for shown in (MARKUP, "MEM0-0", "2024-01-01", "20610", "RT", "DOCSHARED", "medical.csv, line"):
            expect(table.locator(".in-question").first).to_contain_text(shown)
        expect(table.locator("tfoot .amount")).to_have_text("$1,607.40")
        assert not {"Biller", "Drug", "Place"} & set(table.locator("th").all_inner_texts())
        assert not page.locator("img").count()

    page.locator(".lines").get_by_role("link", name="DOCSHARED").first.click()
    expect(page.locator("#standing")).to_contain_text("no score")
    expect(page.locator("#mentions")).to_contain_text("$1,607.40")
    page.set_viewport_size(PHONE)
    assert overflow(page) == 0
    page.locator("#roles").get_by_role("link", name="BILL1").click()
    expect(page.locator("#roles").get_by_role("link", name="REFERS")).to_be_visible()


def test_the_download_and_the_api_give_the_runs_evidence(plan, monkeypatch):
    monkeypatch.setattr(lines, "PAGE", 15)
    own = plan.results.evidence.filter(provider_id="BILL0", kind="duplicate_claim")
    columns = ["claim_id", "code", "physician", "amount", "source_line"]
    content = plan.get("/claims", params=TWICE | {"download": True}).content
    assert pl.read_csv(content, schema_overrides={"code": pl.String})[columns].equals(own[columns])
    asked = {"provider_id": "BILL0", "kind": "duplicate_claim"}
    pages = [plan.get("/api/evidence", params=asked | {"page": each}).json() for each in (1, 2, 3)]
    assert [len(each["lines"]) for each in pages] == [16, 14, 10]
    assert pl.DataFrame([line for each in pages for line in each["lines"]])[columns].equals(own[columns])
    assert plan.get("/api/evidence", params=asked | {"kind": "none"}).status_code == 404


@pytest.mark.parametrize(
    ("role", "column", "someone"),
    [("rendering", "clinician", "DOCSHARED"), ("referrer", "referrer", "REFERS"), ("tax-id", "tin", "TIN3")],
)
def test_anyone_in_a_role_is_found_with_its_lines(plan, billed, role, column, someone):
    own = billed.filter(pl.col(column) == someone)
    assert plan.ids(q=someone.lower()) == [someone]
    assert set(plan.ids(view="all", role=role)) == set(billed[column].drop_nulls())
    found = plan.get(f"/api/providers/{someone}").json()
    sums = {"lines": len(own), "patients": own["member"].n_unique(), "paid": round(own["paid"].sum(), 2)}
    assert (found["role"], found["roles"]) == (role, [{"role": role, **sums}])
    assert re.search(r'href="/provider\?id=BILL\d', plan.html("/provider", id=someone))
    listed = pl.read_csv(plan.get("/claims", params={"id": someone, "download": True}).content)
    assert sorted(listed["claim_id"]) == sorted(own["claim"])


def test_care_outside_cover_shows_the_nearest_span(plan):
    asked = {"id": "BILL5", "finding": "outside_coverage", "download": True}
    rows = pl.read_csv(plan.get("/claims", params=asked).content)
    assert rows["covered_from", "covered_until"].rows() == [("2023-01-01", "2023-11-30")] * 2


def test_a_prescriber_has_its_drugs_its_pharmacy_and_a_case(plan):
    html = plan.html("/provider", id="WRITES")
    assert all(each in html for each in ("Lisinopril 10 mg", "/provider?id=PHARM"))
    assert all(each in unescape(plan.html("/claims", id="WRITES")) for each in ("Days' supply", "$38.25"))
    assert plan.save("WRITES", status="reviewing").status_code == 303
    assert pl.read_csv(plan.get("/export?view=cases").content)["provider_id", "role"].rows() == [
        ("WRITES", "prescriber")
    ]


def test_the_directory_is_the_same_in_any_number_of_parts(plan, monkeypatch):
    whole = Run(plan.folder).directory
    monkeypatch.setattr(directory, "_PART_ROWS", 100)
    parts = Run(plan.folder).directory
    assert all(getattr(parts, name).equals(getattr(whole, name)) for name in ("roles", "links", "codes"))


def test_a_page_does_not_wait_for_the_directory(plan, monkeypatch):
    monkeypatch.setattr(directory, "_PART_ROWS", 100)
    view = provider.ProviderView(Run(plan.folder), "BILL0")
    assert not view.uncounted  # Nothing counts in the background for an upload, so its page must.
    view.run.is_warming_up = True
    assert view.uncounted == {"codes", "sharing", "roles"}
    assert view.codes
    assert view.uncounted == {"sharing", "roles"}
    assert [each["role"] for each in view.roles] == ["biller"]
    assert not view.uncounted


def test_a_page_says_what_is_still_being_counted_and_a_brief_waits_for_it(plan, monkeypatch):
    monkeypatch.setattr(provider.ProviderView, "uncounted", {"codes", "sharing", "roles"})
    early, brief = (plan.html(path, id="BILL0") for path in ("/provider", "/brief"))
    assert (early.count("still being counted"), brief.count("still being counted")) == (3, 0)
    assert "Top services" in brief
    assert not [each for each in ("Top services", "No other provider", "give no codes") if each in early]


def test_a_search_waits_for_the_directory_only_if_it_finds_someone_without_a_score(plan, monkeypatch):
    monkeypatch.setattr(directory, "_PART_ROWS", 100)
    run = Run(plan.folder)
    assert "BILL12" in run.anyone_for("bill12")["provider_id"]
    assert not run.directory_builder.is_nearly_done
    assert "DOCSHARED" in run.anyone_for("docshared")["provider_id"]
    assert set(run.anyone["provider_id"]) == {*run.everyone["provider_id"], *directory.named_ids(run.dataset)}


def test_a_provider_without_peers_is_compared_with_nobody(plan):
    alone, among_peers = (plan.html("/provider", id=each) for each in ("BILL12", "BILL3"))
    assert "It has no peers" in alone
    assert not [each for each in ("Its peers", "Beside its peers", "peer norm") if each in alone]
    assert all(each in among_peers for each in ("12 Orthopedics providers", "Its peers"))


@pytest.mark.parametrize("someone", ["BILL0", "BILL12", "DOCSHARED", "WRITES"])
def test_a_pseudonymised_brief_has_no_id_day_note_or_file(plan, someone):
    html = unescape(plan.html("/brief", id=someone, pseudonymise=True))
    assert not re.search(r"CLM\d|BILL\d|MEM\d|DOCSH|REFERS|TIN\d|WRITES|PHARM|2024-\d\d-|\.csv", html)
    assert not [note for note in plan.results.evidence["note"].drop_nulls() if note in html]
    assert {"WRITES": "Lisinopril", "BILL12": "87086"}.get(someone, "20610") in html
    pseudonym = re.search(r"<h1>(.*?)</h1>", html)[1]
    assert plan.get("/", params={"q": pseudonym}).headers["location"].endswith(someone)


def test_a_users_own_rule_is_described_from_the_folder(plan):
    pages = [plan.html(path, id="BILL12", finding="ours") for path in ("/", "/provider", "/brief", "/claims")]
    assert all(MARKUP in unescape(html) and "<img" not in html for html in (*pages, plan.html("/report")))
    assert all(each in pages[1] for each in ("Ask the coder.", "<th>Tax id</th>"))
    reasons = pl.read_csv(plan.get("/export?pseudonymise=true&finding=ours").content)["reasons"]
    assert reasons[0].startswith("'=HYPERLINK")


def test_a_folder_without_evidence_or_roles_shows_the_findings_claims(plan, serving, tmp_path):
    details = shutil.copytree(plan.folder, tmp_path / "out") / "details"
    (details / "evidence.parquet").unlink()
    for name in ("findings", "leads", "providers.all"):
        path = details / f"{name}.parquet"
        pl.read_parquet(path.read_bytes()).drop("role").write_parquet(path)
    with serving(details.parent) as app:
        assert "BILL0" in app.html("/")
        for path in ("/provider", "/brief", "/claims"):
            html = app.html(path, **TWICE)
            assert "20610" in html
            assert "In question" not in html


def test_a_row_links_to_the_other_leads_that_its_evidence_names(page, plan):
    page.goto(f"{plan.address}&view=leads&q=BILL12")
    named = page.locator(".named-leads a")
    expect(named).to_have_text([f"lead {plan.ids().index('BILL3') + 1}"])
    named.click()
    expect(page.locator("h1")).to_have_text("BILL3")


def test_a_patient_with_most_claims_opens_to_its_lines(page, plan):
    page.goto(plan.address)
    page.get_by_role("link", name="BILL0").click()
    first = page.locator("#patients tbody tr").first
    expect(first.locator(".number")).to_have_text(["3", "$241"])
    first.get_by_role("link").click()
    expect(page.locator(".lines tbody")).to_have_count(3)


def test_providers_without_grounds_come_last_in_a_list_that_holds_everyone(plan):
    reasons = Run(plan.folder).reasons
    has_grounds = [bool(reasons[each]) for each in plan.ids()]
    assert has_grounds == sorted(has_grounds, reverse=True)
    assert set(has_grounds) == {True, False}
