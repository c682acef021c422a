import re
from html import unescape
from io import BytesIO
from zipfile import ZipFile

import polars as pl
import pytest

from claimsift.report.formats import total_exposure
from claimsift.web.views import exports


def exported(app, **view):
    content = app.get("/export", params=view).raise_for_status().content
    return pl.read_csv(content, schema_overrides={"provider_id": pl.String})


def test_the_queue_is_the_runs_leads_with_their_reasons(public):
    leads, html = public.results.leads, unescape(public.html("/"))
    assert re.findall(r'href="/provider\?id=(\d+)"', html) == leads["provider_id"].to_list()
    assert all(reason in html for reason in leads["reasons"].explode())


def test_filters_and_sorting_agree_with_the_results(public):
    leads, findings = public.results.leads, public.results.findings.filter(pl.col("strength") > 0)
    specialty, state = leads.select("specialty", "state").row(0)
    alike = leads.filter(specialty=specialty, state=state)
    assert public.ids(specialty=specialty, state=state) == alike["provider_id"].to_list()
    dearest = leads.sort((pl.col("score") * pl.col("exposure")).round(2), "rank", descending=[True, False])
    assert public.ids(sort="expected") == dearest["provider_id"].to_list() != public.ids()
    kind = findings["kind"][0]
    assert set(public.ids(view="all", finding=kind)) == set(findings.filter(kind=kind)["provider_id"])
    assert (
        public.ids(view="all", top=7)
        == public.results.scores.filter(period=2023)["provider_id"][:7].to_list()
    )


def test_the_leads_keep_their_rank_unless_sorted_by_score(claims):
    leads = claims.results.leads
    assert claims.ids() == leads["provider_id"].to_list()
    by_score = leads.sort("score", "rank", descending=[True, False])["provider_id"].to_list()
    assert claims.ids(sort="risk") == by_score != claims.ids()
    assert '<option value="rank" selected>Rank<' in claims.html("/")


def test_pages_hold_every_provider_once_even_those_who_stopped_billing(public):
    scores = public.results.scores
    listed = [each for page in range(1, 8) for each in public.ids(view="all", sort="paid", page=page)]
    assert sorted(listed) == sorted(set(scores["provider_id"]))
    former = min(set(listed) - set(scores.filter(period=2023)["provider_id"]))
    assert "Last billed in 2022" in public.html("/", q=former)


def test_search_takes_words_in_any_order_and_no_patterns(public):
    provider_id, name = (
        public.results.leads.filter(pl.col("name").str.contains(r"^\w+, \w+$"))[0]
        .select("provider_id", "name")
        .row(0)
    )
    assert provider_id in public.ids(q=" ".join(name.upper().split(", ")[::-1]))
    assert public.ids(q=f" {provider_id} ") == [provider_id]
    assert public.ids(q=".*") == public.ids(q="%") == public.ids(q="' OR 1=1 --") == []


def test_others_get_the_reasons_that_they_would_have_as_leads(public):
    html = public.html("/", view="all", page=2)
    ids, run = re.findall(r'data-reasons-of="(\d+)"', html), re.search(r'/reasons\?run=(.*?)"', html)[1]
    lead = public.results.leads.row(0, named=True)
    filled = unescape(public.html("/reasons", run=run, id=[*ids[:5], lead["provider_id"]]))
    assert filled.count("data-reasons-of") == 6
    assert all(reason in filled for reason in lead["reasons"])
    assert public.get("/reasons", params={"run": "earlier", "id": ids[0]}).status_code == 409


@pytest.mark.parametrize(
    "query", ["sort=name", "page=0", "status=guilty", "top=x", "view=some", "finding=odd"]
)
def test_a_bad_address_names_its_parameter(public, query):
    reply = public.get(f"/?{query}")
    assert reply.status_code == 422
    assert f"{query.partition('=')[0]}: " in reply.text


def test_names_stay_text_in_pages_and_spreadsheets(public):
    (provider_id,) = public.ids(q="onerror")
    for html in (
        public.html("/", q="<img"),
        *(public.html(each, id=provider_id) for each in ("/provider", "/brief")),
    ):
        assert "&lt;img" in html
        assert "<img" not in html
    assert exported(public, q="onerror")["name"][0].startswith("'=HYPERLINK")
    workbook = public.get("/export", params={"q": "onerror", "format": "xlsx"}).content
    assert pl.read_excel(workbook)["name"][0].startswith("=HYPERLINK")
    assert b"<f>" not in ZipFile(BytesIO(workbook)).read("xl/worksheets/sheet1.xml")


def test_an_export_is_the_whole_view_in_both_formats(public, monkeypatch):
    view = {"view": "all", "sort": "paid"}
    table = exported(public, **view)
    assert table["provider_id"][:50].to_list() == public.ids(**view)
    assert len(table) == public.results.scores["provider_id"].n_unique()
    sheet = pl.read_excel(public.get("/export", params=view | {"format": "xlsx"}).content)
    assert sheet.select("provider_id", "paid", "flagged").equals(
        table.select("provider_id", "paid", "flagged")
    )
    assert exported(public, q="nobody at all").is_empty()
    monkeypatch.setattr(exports, "MOST_XLSX_ROWS", 10)
    assert "at most 10" in public.get("/export?format=xlsx").text


def test_a_referrers_exposure_is_not_added_to_its_billers():
    leads = pl.DataFrame({"role": ["biller", "referrer", "prescriber", None], "exposure": [100, 100, 20, 3]})
    assert total_exposure(leads) == 123
