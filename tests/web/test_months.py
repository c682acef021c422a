# ruff: noqa: F811
"""A plan's claims arrive month by month, by paid date, and are worked in a browser between the runs."""

import re
import shutil
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl
from playwright.sync_api import expect

import claimsift
from tests.browser import PHONE, browser, download, overflow, page  # noqa: F401

STATUSES = ["referred", "confirmed", "cleared"]
LINE = ["kind", "claim_id", "line_number", "service_date", "amount"]


def evidence_csv(folder):
    return pl.read_csv(folder / "evidence.csv", infer_schema=False).drop_nulls("amount")


def services(evidence):
    return Counter(evidence.select("provider_id", "kind", "patient_id", "service_date", "code").rows())


@dataclass
class Investigator:
    """Works the queue, and notes what was on the screen in order to check it later."""

    page: object
    app: object
    #: For each provider: its name, status, note, sentences and lines.
    decided: dict = field(default_factory=dict)

    def open(self, path):
        assert self.page.goto(str(self.app.base_url.join(path))).ok

    def export(self):
        self.page.get_by_text("Export").click()
        return pl.read_csv(
            download(self.page, self.page.get_by_role("button", name="CSV")), infer_schema=False
        )

    def decide(self, month):
        """Give each status to the best lead that is waiting with a finding."""
        page, evidence = self.page, evidence_csv(self.app.folder)
        for status in STATUSES:
            self.open("/?status=new&finding=any")
            if not page.locator("[data-row]").count():
                return
            page.locator("[data-row]").first.click()
            page.get_by_label("Status").select_option(status)
            provider, name = page.url.partition("id=")[2], page.locator("h1").inner_text()
            sentences = page.locator("#findings .found > p").all_inner_texts()
            page.get_by_label("Add a note").fill(note := f"{status} in {month}")
            page.get_by_role("button", name="Save").click()
            expect(page.locator(".history .note")).to_have_text(note)
            self.decided[provider] = name, status, note, sentences, evidence.filter(provider_id=provider)

    def check_news(self, before):
        """Return the lines that the queue calls new, having counted them afresh from evidence.csv."""
        results, now = self.app.results, evidence_csv(self.app.folder)
        marked = now.filter(is_new="true")
        assert services(marked) == services(now) - services(before)
        marked = marked.join(
            results.findings.filter(pl.col("strength") > 0), on=["provider_id", "kind"], how="semi"
        )
        marked = marked.filter(pl.col("provider_id").is_in([*results.leads["provider_id"], *self.decided]))
        expected = Counter(
            marked.unique(["provider_id", "biller_id", "claim_id", "line_number"])["provider_id"]
        )
        self.open("/")
        self.page.get_by_role("link", name="New this run").click()
        shown = self.export().select("provider_id", pl.col("new_lines").cast(int))
        assert dict(shown.filter(pl.col("new_lines") > 0).rows()) == expected
        confirmed = {each for each, case in self.decided.items() if case[1] == "confirmed"}
        assert not confirmed & set(results.leads["provider_id"])
        return marked

    def check_cases(self):
        """Every case still has its name, its note, and its sentences and lines as they were decided on."""
        page = self.page
        for provider, (name, _, note, sentences, lines) in self.decided.items():
            page.get_by_role("searchbox").fill(name)
            page.keyboard.press("Enter")
            page.wait_for_url("**/?q=*")
            page.locator(f"[data-row][href$='={provider}']").click()
            page.get_by_role("link", name="Case brief").click()
            expect(page.locator("h1")).to_have_text(name)
            expect(page.locator(".history .note")).to_have_text(note)
            expect(page.locator(".history .actor").first).to_contain_text("tester")
            assert sentences
            assert set(sentences) <= set(page.locator(".found > p").all_inner_texts())
            page.get_by_role("link", name="Evidence then").click()
            expect(page.locator("#findings .found > p")).to_have_text(sentences)
            links = page.locator("#findings details a").evaluate_all("links => links.map(each => each.href)")
            held = [self.app.get(link + "&download=true").content for link in links]
            held = pl.concat(pl.read_csv(each, infer_schema=False)[LINE] for each in held)
            assert Counter(held.drop_nulls("amount").rows()) == Counter(lines[LINE].rows())


@contextmanager
def work_through(page, serving, deliver, months):
    """`deliver(month)` runs all paid by then. Yield the investigator, and the late lines' count."""
    with serving(deliver(months[0]).folder) as app:
        page.goto(app.address)
        investigator, late = Investigator(page, app), 0
        reports = [(app.folder / "report.html").read_text()]
        for last, month in pairwise(months):
            investigator.decide(last)
            before = evidence_csv(app.folder)
            investigator.open("/")
            on_screen = page.locator("[data-row]").evaluate_all(
                "rows => rows.map(each => each.search.slice(4))"
            )
            reports.append(deliver(month).report.read_text())
            assert investigator.export()["provider_id"].to_list() == on_screen
            late += len(investigator.check_news(before).filter(pl.col("service_date").str.head(7) <= last))
        investigator.check_cases()
        kept = [app.html(f"/runs/{number}/report") for number in range(1, len(months) + 1)]
        assert [re.sub("<a [^>]*>← Back to the queue</a>", "", each) for each in kept] == reports
        yield investigator, late


def test_no_evidence_note_or_late_claim_is_lost(page, serving, tmp_path):
    claimsift.simulate.plan(plan := tmp_path / "plan", providers=20)
    days = {"professional_lines.csv": "PAID_DT", "pharmacy_fills.csv": "FILL_DT"}
    tables = {name: pl.read_csv(plan / name, infer_schema=False) for name in days}

    def deliver(month):
        for name, day in days.items():
            tables[name].filter(pl.col(day).str.head(7) <= month).write_csv(plan / name)
        return claimsift.run(plan, tmp_path / "results", mapping=plan / "mapping.toml")

    year = tables["pharmacy_fills.csv"]["FILL_DT"].min()[:4]
    with work_through(page, serving, deliver, [f"{year}-09", f"{year}-12"]) as (investigator, late):
        assert late > 0
        investigator.decide(f"{year}-12")
        # The next extract lacks the decided billers, and every earlier run and the cache are then deleted.
        lines = tables["professional_lines.csv"]
        gone = set(investigator.decided) & set(lines["BILLING_NPI"])
        named = pl.any_horizontal(pl.col("^.*_NPI$").is_in(gone).fill_null(False))
        tables.update({name: table.filter(~named) for name, table in tables.items()})
        results = deliver(f"{year}-12")
        assert gone
        assert not gone & set(results.scores["provider_id"])
        page.set_viewport_size(PHONE)
        for path in ("/runs", "/runs/1/", f"/runs/1/provider?id={next(iter(investigator.decided))}"):
            investigator.open(path)
            assert overflow(page) == 0, path
        investigator.open("/runs")
        for number in (2, 1):
            page.get_by_text("Delete", exact=True).first.click()
            page.get_by_role("button", name=f"Delete run {number}").click()
            expect(page.locator(".runs tbody tr")).to_have_count(number)
        shutil.rmtree(results.folder / "cache")
        investigator.check_cases()
