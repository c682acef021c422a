import re
import shutil
from html import unescape

import numpy as np
import polars as pl
import pytest

import claimsift
from claimsift.features.catalog import MEASURES
from claimsift.features.peers import Comparison
from claimsift.web.state.run import Run
from claimsift.web.views import figures
from claimsift.web.views.provider import ProviderView


@pytest.fixture(scope="module")
def billed(claim_files):
    """The simulated file itself, with the line that each row is on."""
    rows = pl.read_csv(claim_files / "medical_claim.csv", infer_schema=False).with_row_index("line", 2)
    return rows.rename({"billing_npi": "provider_id", "person_id": "patient_id"})


def strongest(app):
    return app.results.findings.sort("strength").row(-1, named=True)


@pytest.mark.parametrize("name", ["claims", "public"])
def test_reasons_on_demand_are_those_of_the_run(request, name):
    app = request.getfixturevalue(name)
    for lead in app.results.leads.head(4).iter_rows(named=True):
        found = app.get(f"/api/providers/{lead['provider_id']}").json()
        assert (found["rank"], found["score"], found["reasons"]) == (
            lead["rank"],
            lead["score"],
            lead["reasons"],
        )
    assert app.get("/api/providers/nobody").status_code == app.get("/provider?id=nobody").status_code == 404


def test_a_finding_opens_to_its_claims_and_their_lines_in_the_file(claims, billed):
    finding = strongest(claims)
    where = {"id": finding["provider_id"], "finding": finding["kind"]}
    rows = pl.read_csv(claims.get("/claims", params=where | {"download": True}).content)
    assert sorted(set(rows.drop_nulls("amount")["claim_id"])) == finding["claim_ids"]
    assert set(rows.select("claim_id", "source_line").rows()) <= set(billed.select("claim_id", "line").rows())
    assert f"medical_claim.csv, line&nbsp;{rows['source_line'][0]}<" in claims.html("/provider", **where)


def test_shared_patients_and_months_agree_with_the_file(claims, billed):
    provider_id = claims.ids()[0]
    view = ProviderView(Run(claims.folder), provider_id)
    patients = {each: set(ids) for each, ids in billed.group_by("provider_id").agg("patient_id").rows()}
    own = patients.pop(provider_id)
    counts = sorted((len(own & theirs) for theirs in patients.values()), reverse=True)
    assert [each["shared"] for each in view.partners] == [count for count in counts[:8] if count] != []
    assert sum(paid for _, paid in view.months) == pytest.approx(view.scored["paid"])


def test_top_codes_are_set_against_the_other_providers_of_the_specialty(public):
    lines = pl.read_csv(public.files[-1], schema_overrides={"Rndrng_NPI": pl.String, "HCPCS_Cd": pl.String})
    lines = lines.with_columns(paid=pl.col("Tot_Srvcs") * pl.col("Avg_Mdcr_Pymt_Amt"))
    specialty = lines["Rndrng_Prvdr_Type"].mode().min()
    group = lines.filter(Rndrng_Prvdr_Type=specialty)
    is_own = pl.col("Rndrng_NPI") == (provider_id := group.sort("paid")["Rndrng_NPI"][-1])
    (panel,) = ProviderView(Run(public.folder), provider_id).codes
    code, _, _, *bars = panel.body.rows[0]
    for bar, rows in zip(bars, (group.filter(is_own), group.filter(~is_own)), strict=True):
        share = rows.filter(HCPCS_Cd=code.split()[0])["paid"].sum() / rows["paid"].sum()
        assert float(bar.text.rstrip("%")) == pytest.approx(100 * share, abs=0.06)


def test_a_leads_measures_are_drawn_among_its_peers(public):
    assert any('class="spread"' in public.html("/provider", id=each) for each in public.ids()[:5])


def test_an_earlier_year_has_its_own_page(public):
    year = public.results.scores.filter(period=2022).row(0, named=True)
    assert f"${year['paid']:,.0f}" in public.html("/provider", id=year["provider_id"], period=2022)
    assert public.get("/provider", params={"id": year["provider_id"], "period": 99999}).status_code == 404


def test_the_marks_lie_where_the_values_do_among_peers():
    level = next(each for each in MEASURES.values() if each.unit.name == "LEVEL")
    even = figures.spread(level, Comparison(None, 500, np.arange(101.0).tolist(), 74.5))
    assert (even.median, even.own) == pytest.approx((0.5, 0.5 + 0.25 / 1.06))
    assert min(even.heights[2:-2]) > 0.95
    alike = figures.spread(level, Comparison(None, 500, [3.0] * 101, 3.0))
    assert (alike.own, sum(alike.heights)) == (0.5, 1)


def test_pseudonymised_exports_and_briefs_name_nobody(app, billed):
    secrets = {"Team Secret", "secret note", "medical_claim"}
    for column in ("provider_id", "claim_id", "patient_id", "rendering_npi"):
        secrets |= set(billed[column].drop_nulls())
    ids = app.results.findings.sort("strength").unique("kind", keep="last")["provider_id"].to_list()
    app.save(ids[0], owner="Team Secret", note="secret note")

    def leaks(**asked):
        views = [{"view": "all", "format": "csv"} | asked, {"format": "xlsx"} | asked]
        table, workbook = (app.get("/export", params=view) for view in views)
        briefs = [app.get("/brief", params={"id": each} | asked, follow_redirects=True) for each in ids]
        texts = [table.text, pl.read_excel(workbook.content).write_csv()]
        texts += [f"{each.raise_for_status().url} {each.text}" for each in briefs]
        return [{each for each in secrets if each in text} for text in texts]

    assert all(leaks())
    assert not any(leaks(pseudonymise=True))


def test_pseudonyms_hide_public_names_and_can_be_traced_only_here(public, app):
    lead = public.results.leads.row(0, named=True)
    table = pl.read_csv(public.get("/export?pseudonymise=true").content)
    pseudonym = table["provider_id"][0]
    assert table["provider_id"].n_unique() == len(public.results.leads)
    city = ProviderView(Run(public.folder), lead["provider_id"]).who["city"]
    text = unescape(table.write_csv() + public.html("/brief", pseudonym=pseudonym))
    assert not [each for each in (lead["name"], lead["provider_id"], city) if each in text]
    assert public.get("/", params={"q": pseudonym}).headers["location"].endswith(lead["provider_id"])
    assert app.get("/brief", params={"pseudonym": pseudonym}).status_code == 404


def test_any_text_can_be_a_providers_id(billed, serving, tmp_path):
    odd = '../a/b?c=1&d#é %20 "<b>'
    few = billed.drop("line").head(400).rename({"patient_id": "person_id", "provider_id": "billing_npi"})
    few.with_columns(pl.col("billing_npi").replace(few["billing_npi"][0], odd)).write_csv(
        tmp_path / "claims.csv"
    )
    with serving(claimsift.run(tmp_path / "claims.csv", tmp_path / "results").folder) as app:
        (link,) = re.findall(r'href="(/provider.*?)"', app.html("/", q="a/b?c"))
        assert f"<h1>{odd}</h1>" in unescape(app.get(unescape(link)).text)
        assert app.save(odd, status="referred").status_code == 303
        assert app.ids(status="referred") == [odd]


def test_a_lost_cache_is_named_and_leaves_the_rest_working(unlabelled_run, serving, tmp_path):
    folder = shutil.copytree(unlabelled_run, tmp_path / "results", ignore=shutil.ignore_patterns("cache"))
    with serving(folder) as app:
        html = app.html("/provider", id=strongest(app)["provider_id"])
        assert "no longer holds the billing rows" in html
        assert strongest(app)["detail"] in unescape(html)


def test_a_cache_that_goes_while_the_app_runs_is_named_on_each_page_that_needs_it(app):
    provider_id = app.ids()[0]
    app.html("/brief", id=provider_id)
    shutil.rmtree(app.folder / "cache")
    assert "no longer holds" in app.html("/provider", id=app.ids()[1])
    for path in ("/profile", f"/claims?id={provider_id}", f"/claims?id={provider_id}&download=true"):
        reply = app.get(path)
        assert reply.status_code == 404
        assert "no longer holds the billing rows" in reply.text
    assert app.get("/claims", params={"id": provider_id, "finding": "odd"}).status_code == 404
