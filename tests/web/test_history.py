# ruff: noqa: F811
"""Cases and kept runs, over a few hand-written claims."""

import re
import shutil
from html import unescape
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import claimsift
from claimsift import InputError
from claimsift.cases import Store
from claimsift.cli import app as command_line
from tests.browser import browser, page  # noqa: F401

MAPPING = """
[claims]
claim_id = "Claim"
provider_id = "Biller"
provider_name = "Name"
patient_id = "Member"
start_date = "Day"
paid = "Sum"
[patients]
patient_id = "Member"
death_date = "Died"
"""
OIG = (
    "LASTNAME,FIRSTNAME,MIDNAME,BUSNAME,GENERAL,SPECIALTY,UPIN,NPI,DOB,ADDRESS,CITY,STATE,ZIP,EXCLTYPE,EXCLDATE,"
    "REINDATE,WAIVERDATE,WVRSTATE\nX,,,,,,,9000000003,,,,,,1128a1,20230920,00000000,00000000,\n"
)
GHOST, LATE, EXCLUDED = "9000000001", "9000000002", "9000000003"
NAMES = {GHOST: "Simulated Ghost Clinic", LATE: "Simulated Late Clinic", EXCLUDED: "Simulated Barred Clinic"}


def claims(biller, member, days, tag="CLM"):
    return [(f"{tag}-{biller[-1]}-{day}", biller, NAMES[biller], member, day, 700) for day in days]


JUNE = [f"2023-06-{day}" for day in range(11, 17)]
HONEST = [each for biller in NAMES for each in claims(biller, f"ALIVE{biller[-1]}", JUNE, "OK")]
#: Enough ordinary billers for claims after death to stand out.
PEERS = [(f"P{n}-{day}", f"PEER{n}", f"Peer {n}", f"M{n}-{day}", day, 700) for n in range(60) for day in JUNE]
FIRST = [*PEERS, *HONEST, *claims(GHOST, "DEAD1", JUNE), *claims(LATE, "DEAD2", JUNE[:3])]
#: The first clinic has left the extract, and the second was paid late for two days in March.
SECOND = [each for each in FIRST if each[1] != GHOST] + claims(LATE, "DEAD2", ["2023-03-07", "2023-03-08"])


def run(rows, out):
    (files := out.with_name("files")).mkdir(exist_ok=True)
    columns = ["Claim", "Biller", "Name", "Member", "Day", "Sum"]
    pl.DataFrame(rows, columns, orient="row").write_csv(files / "extract.csv")
    (files / "members.csv").write_text("Member,Died\nDEAD1,2023-01-15\nDEAD2,2023-01-15\n")
    (files / "UPDATED.csv").write_text(OIG)
    (mapping := out.with_name("mapping.toml")).write_text(MAPPING)
    return claimsift.run(files, out, mapping=mapping)


def text(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def section(html, start):
    return text(html.partition(start)[2].partition("</section>")[0])


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return run(FIRST, tmp_path_factory.mktemp("first") / "results").folder


@pytest.fixture
def app(first_run, serving, tmp_path):
    with serving(shutil.copytree(first_run, tmp_path / "results")) as app:
        yield app


@pytest.fixture(scope="module")
def later(first_run, serving, tmp_path_factory):
    """One clinic was referred and the other cleared, and then the second extract was run."""
    with serving(shutil.copytree(first_run, tmp_path_factory.mktemp("later") / "results")) as app:
        app.save(GHOST, status="referred", note="A private note")
        app.save(LATE, status="cleared")
        run(SECOND, app.folder)
        yield app


def test_a_case_outlives_its_provider(later):
    assert later.ids(q="ghost clinic") == later.ids(view="cases", q="ghost") == [GHOST]
    assert later.ids(status="referred", view="cases") == [GHOST]
    for path in ("/provider", "/brief"):
        html = later.html(path, id=GHOST)
        assert f"<h1>{NAMES[GHOST]}</h1>" in html
        held = section(html, '<section class="held">')
        assert all(each in held for each in ("when it was referred", "6 claims", "$4,200.00", "2023-01-15"))
        assert "A wrong date of death" in held
    reply = later.get("/api/held-evidence", params={"provider_id": GHOST, "event": 1, "kind": "after_death"})
    assert [line["service_date"] for line in reply.json()["lines"]] == JUNE
    for event in (0, 3):
        assert later.get("/brief", params={"id": GHOST, "event": event}).status_code == 404


def test_a_lead_that_came_back_shows_just_the_late_lines(later):
    assert LATE in later.ids()
    assert later.ids(new=True) == [LATE]
    assert "2 new lines" in later.html("/")
    html = later.html("/brief", id=LATE)
    assert "since it was cleared: a finding that has grown; 2 more lines in question, for $1,400.00" in text(
        html
    )
    assert re.findall(r"CLM-\S+", section(html, 'id="since"')) == ["CLM-2-2023-03-07", "CLM-2-2023-03-08"]
    for since in ("run", "decision"):
        assert "2 lines in question" in later.html("/claims", id=LATE, finding="after_death", since=since)


@pytest.mark.parametrize("chosen", [{"id": GHOST}, {"id": GHOST, "event": 1}, {"id": LATE}, {"id": EXCLUDED}])
def test_held_evidence_is_pseudonymised_too(later, chosen):
    html = later.html("/brief", **chosen, pseudonymise=True)
    assert ("In question" in html) is (chosen["id"] != EXCLUDED)
    assert not re.findall(
        r"900000000|Clinic\b|CLM-|DEAD|ALIVE|extract\.csv|private|tester|2023-\d\d-\d\d|1128", html
    )
    assert not re.findall(r"900000000|Clinic", later.html("/export", view="cases", pseudonymise=True))


@pytest.mark.parametrize(
    ("provider_id", "said"),
    [(EXCLUDED, r"excluded since 2023-09-20 \(.+, OIG rule 1128a1\)"), (LATE, "since it was cleared")],
)
def test_a_page_and_its_brief_begin_with_an_exclusion_or_new_evidence(page, later, provider_id, said):
    page.goto(f"{later.address}&q={provider_id}")
    for link in (NAMES[provider_id], "Case brief"):
        page.get_by_role("link", name=link).click()
        expect(page.locator(".callout").first).to_contain_text(re.compile(said))


def test_a_whole_new_year_of_claims_brings_a_cleared_provider_back(app):
    for provider_id in (GHOST, LATE):
        app.save(provider_id, status="cleared")
    next_year = claims(LATE, "ALIVE2", [day.replace("2023", "2024") for day in JUNE])
    assert run(FIRST + next_year, app.folder).leads["provider_id"].to_list() == [LATE]
    assert "another year of billing" in app.html("/provider", id=LATE)
    assert "another year of billing" not in app.html("/provider", id=GHOST)


def test_an_earlier_run_is_as_it_was(later, first_run):
    first, second = claimsift.runs(later.folder)
    assert (first.folder / "leads.csv").read_bytes() == (first_run / "leads.csv").read_bytes()
    assert first.evidence.equals(claimsift.Results.open(first_run).evidence)
    assert second.evidence.equals(later.results.evidence)
    assert re.findall(r'href="/runs/1/provider\?id=(\d+)', later.html("/runs/1/")) == [GHOST, LATE]
    assert "3 lines in question" in later.html("/runs/1/provider", id=LATE)
    assert "CLM-1-2023-06-16" in later.html("/runs/1/claims", id=GHOST, finding="after_death")
    assert {later.get(f"/runs/{each}/").status_code for each in ("3", "x", "9" * 300)} == {404}
    with pytest.raises(InputError, match="is a kept run"):
        claimsift.serve(first.folder, 0)


def test_a_page_from_before_a_run_exports_and_decides_on_what_it_showed(app):
    export = dict(re.findall(r'name="(run|revision|rows)" value="(.*?)"', app.html("/")))
    form, other_form = app.form(LATE), app.form(GHOST)
    app.save(GHOST, status="cleared")
    run(SECOND, app.folder)
    rows = pl.read_csv(app.get("/export", params=export).content, infer_schema=False)
    assert rows.select("provider_id", "status").rows() == [(GHOST, "new"), (LATE, "new")]

    assert app.save(LATE, form, status="confirmed").status_code == 303
    assert "New evidence since it was confirmed" in app.html("/provider", id=LATE)
    app.save(LATE, again=True)
    assert "New evidence" not in app.html("/provider", id=LATE)

    claimsift.delete_run(app.folder, 1)
    assert "has been deleted" in app.get("/export", params=export).text
    assert app.save(GHOST, other_form, note="Still kept").status_code == 303


def test_runs_are_listed_and_deleted_on_the_command_line(later, tmp_path):
    folder = shutil.copytree(later.folder, tmp_path / "results")

    def numbers(*more):
        done = CliRunner().invoke(command_line, ["runs", str(folder), *more], catch_exceptions=False)
        return re.findall(r"^ +(\d+) +\d{4}-", done.output, re.MULTILINE)

    assert numbers() == ["1", "2"]
    assert numbers("--delete", "1") == ["2"]
    for number, message in ((1, "keeps no run 1"), (2, "is the latest")):
        with pytest.raises(InputError, match=message):
            claimsift.delete_run(folder, number)
    (folder / "leads.csv").write_text("saved over from a spreadsheet")
    assert run(SECOND, folder).number == 3
    assert LATE in (folder / "runs/2/leads.csv").read_text()
    assert not pl.read_csv(folder / "evidence.csv")["is_new"].any()


def test_the_api_keeps_a_case_in_the_name_of_each_tokens_holder(app):
    path = f"/api/cases/{GHOST}"
    app.patch(
        path, json={"status": "referred", "referred_to": "State unit", "identified": 4200}
    ).raise_for_status()
    case = app.patch(path, json={"recovered": "0.10"}, headers={"Authorization": "Bearer other"}).json()
    assert case == app.get(path).json()
    assert [case[name] for name in ("name", "status", "referred_to", "identified", "recovered")] == [
        *(NAMES[GHOST], "referred", "State unit", "4200.00", "0.10")
    ]
    assert [event["actor"] for event in case["history"]] == ["tester"] * 3 + ["second tester"]
    assert "Dollars identified: $4,200.00" in app.html("/provider", id=GHOST)
    assert app.patch(path, json={"recovered": 5, "seen": {"recovered": None}}).status_code == 409
    for bad in ({"recovered": -1}, {"recovered": "0.001"}, {"status": None}, {"actor": "someone else"}):
        assert app.patch(path, json=bad).status_code == 422
    assert app.patch(path, json={"recovered": None}).json()["recovered"] is None
    assert app.patch("/api/cases/nobody", json={"note": "x"}).status_code == 404


def test_the_cases_and_run_of_the_first_release_are_kept_by_the_next_run(app):
    shutil.rmtree(app.folder / "runs")
    for name in ("evidence.parquet", "reasons.json", "last_claims.parquet", "listings.parquet"):
        (app.folder / "details" / name).unlink()
    shutil.copy(Path(__file__).parents[1] / "cases/format-1.sqlite", Store(app.folder).path)
    assert "New evidence" not in app.html("/provider", id=GHOST)
    run(SECOND, app.folder)
    brief = text(app.html("/brief", id=GHOST))
    assert all(each in brief for each in (NAMES[GHOST], "6 claims", "CLM-1-2023-06-16", "Records requested"))
    assert "CLM-" not in app.html("/brief", id=GHOST, pseudonymise=True)
    assert "2 new lines" in app.html("/", new=True)
    assert NAMES[GHOST] in app.html("/runs/1/")
