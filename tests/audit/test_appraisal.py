# ruff: noqa: F811
import json
import statistics

import pytest
from typer.testing import CliRunner

from claimsift.audit import Audit, Review, ReviewError, draw
from claimsift.cli import app
from claimsift.report.page import environment
from tests.audit import sheets
from tests.browser import PHONE, browser, overflow, page  # noqa: F401

#: What the first ten claims of the `audit` fixture were paid.
PAID = [20.25 + item for item in (718, 643, 247, 236, 821, 650, 257, 141, 301, 22)]


def command(*words):
    return CliRunner().invoke(app, ["audit", *map(str, words)], catch_exceptions=False).output


def test_from_the_command_line_to_figures_that_can_be_worked_out_by_hand(results, tmp_path):
    command("draw", results.folder, "--provider", "BIG", "--size", 10, "--seed", 48863.78, "--out", tmp_path)
    correct = {"718": "738.25", "22": "52.25"}
    rows = sheets.filled(Audit.open(tmp_path), lambda row: correct.get(row["item"], "0"))
    sheets.write(tmp_path / "sample.csv", rows)
    printed, found = command("appraise", tmp_path), json.loads((tmp_path / "appraisal.json").read_text())

    def figures(overpaid, t):
        size, total = len(overpaid), 1000 * statistics.mean(overpaid)
        error = 1000 * statistics.stdev(overpaid) * ((1000 - size) / (size * 1000)) ** 0.5
        return pytest.approx([total, error, total - t * error], abs=0.1)

    overpaid = [0, *PAID[1:-1], -10]
    assert [found["estimate"], found["standard_error"], found["lower_limit"]] == figures(overpaid, 1.3830287)
    assert found["demand"] == pytest.approx(figures([*overpaid, 0], 1.3721836).expected[2], abs=0.1)
    assert (found["error_rate"], found["errors"], found["underpaid"]) == (0.8, 8, 1)
    assert f"${found['demand']:,.2f}" in printed


@pytest.mark.parametrize("precision", ["20%", "20", "0.2"])
def test_a_precision_is_a_percentage_or_a_share(results, tmp_path, precision):
    command(
        "draw",
        results.folder,
        "--provider=BIG",
        "--strata=1",
        "--until=2024-03-01",
        "--precision",
        precision,
        "--out",
        tmp_path,
    )
    assert Audit.open(tmp_path).plan.design.expected_precision == pytest.approx(0.2, abs=0.005)


def test_spares_replace_nothing_and_count_all_together_or_not_at_all(audit):
    first, *others, last = (Review(1, item, 0) for item in audit.drawn["item"])
    audit.save(others)
    with pytest.raises(ReviewError, match=r"B0718 .* is not reviewed"):
        audit.appraise()
    audit.save(first)
    planned = audit.appraise()
    assert (planned.size, planned.estimate) == (10, 100 * sum(PAID))
    audit.save(last)
    enlarged = audit.appraise()
    assert (enlarged.size, enlarged.demand_without_spares) == (14, planned.demand)


def test_an_appraisal_is_current_until_a_review_changes(audit):
    assert audit.current_appraisal() is None
    sheets.write(audit.folder / "sample.csv", sheets.filled(audit))
    assert audit.appraise() == audit.current_appraisal()
    sheets.write(audit.folder / "sample.csv", sheets.filled(audit, lambda row: "1"))
    assert audit.current_appraisal() is None


@pytest.mark.parametrize(
    ("provider", "correct", "words"),
    [
        ("BIG", lambda row: row["paid"], "It supports no demand"),
        ("BIG", lambda row: "0", "With 90% confidence, at least"),
        ("CHEMIST", lambda row: "10", "nothing is projected"),
    ],
)
def test_the_summary_stands_alone_and_claims_no_more_than_was_shown(
    results, tmp_path, provider, correct, words
):
    audit = draw(results, provider, tmp_path, seed=1)
    sheets.write(tmp_path / "sample.csv", sheets.filled(audit, correct))
    referral = environment("claimsift.audit").from_string('{% include "audit/summary.html" %}')
    assert words in referral.render(appraisal=audit.appraise())


def test_the_page_shows_users_text_as_text_and_needs_no_network(odd, page):
    reason = "<img src=x onerror=alert(1)>" + "x" * 200
    odd.save(Review(1, item, 0, reason) for item in range(1, 8))
    odd.appraise()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(odd.report.as_uri())
    text = page.inner_text("main")
    for shown in ("<i>ODD</i> & Co", "<b>7</b>", "000123", reason, "$8,424.50", odd.plan.frame_sha256):
        assert shown in text
    assert requests == [odd.report.as_uri()]
    page.set_viewport_size(PHONE)
    assert overflow(page) == 0
