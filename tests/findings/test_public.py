from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift.findings.public.implausible_hours import minutes


@pytest.mark.parametrize(
    ("code", "description", "expected"),
    [
        ("99214", "Established patient office or other outpatient, visit typically 25 minutes", 25),
        ("99214", "Established patient office or other outpatient visit, 30-39 minutes", 30),
        ("99213", "Office visit with low level of decision making, if using time, 20 minutes or more", 20),
        ("99232", "Subsequent hospital care, if using time, at least 35 minutes", 35),
        ("90806", "Psytx off 45-50 min", 45),
        ("90837", "Psychotherapy, 1 hour", 60),
        ("99291", "Critical care first hour", 60),
        ("99355", "Prolonged office service each 30 minutes beyond first hour", 30),
        ("99406", "Counseling, greater than 3 minutes up to 10 minutes", 3),
        ("G0396", "Structured assessment and brief intervention 15 to 30 minutes", 15),
        ("97110", "Therapeutic exercise, each 15 minutes", 15),
        ("99213", "Office/outpatient visit est", None),
        ("99238", "Hospital discharge day management, 30 minutes or less", None),
        ("99490", "Chronic care management services at least 20 minutes per calendar month", None),
        ("96138", "Test administration and scoring by technician, first 30 minutes", None),
        ("96413", "Chemo iv infusion 1 hr", None),
        ("93224", "Ecg monit/reprt up to 48 hrs", None),
    ],
)
def test_minutes_come_from_descriptions(code, description, expected):
    assert pl.select(minutes(pl.lit(code), pl.lit(description))).item() == expected


def line(provider, code, services, paid, description=""):
    return {
        "provider_id": provider,
        "period": 2021,
        "specialty": "Cardiology",
        "state": "OH",
        "code": code,
        "description": description,
        "services": float(services),
        "paid": float(paid),
        "is_organization": provider == "clinic",
    }


@pytest.fixture(scope="module")
def lines():
    random = np.random.default_rng(0)
    rows = []
    for number in range(300):
        visits, high = random.integers(200, 900), random.beta(4, 4)
        rows += [
            line(
                f"P{number}", "99213", visits * (1 - high), visits * (1 - high) * 70, "Visit, 20-29 minutes"
            ),
            line(f"P{number}", "99214", visits * high, visits * high * 100, "Visit, 30-39 minutes"),
        ]
    rows += [line("high", "99215", 1000, 140_000), line("high but tiny", "99215", 20, 2800)]
    rows += [
        line(name, "99213", 30_000, 2_100_000, "Visit, 20-29 minutes") for name in ("tireless", "clinic")
    ]
    rows += [line("odd", "Q4205", 900, 2_000_000), line("odd but small", "Q4206", 20, 9000)]
    return pl.DataFrame(rows)


def test_each_pattern_is_found_with_its_figures(found, lines):
    table = found(part_b_lines=lines).table
    details = {(row["provider_id"], row["kind"]): row["detail"] for row in table.iter_rows(named=True)}
    assert details.keys() == {("high", "visit_mix"), ("tireless", "implausible_hours"), ("odd", "rare_codes")}
    assert "100% of 1,000 published office visits billed as 99215" in details["high", "visit_mix"]
    assert "10,000 hours" in details["tireless", "implausible_hours"]
    assert "Q4205 ($2,000,000), billed by 1 of 306" in details["odd", "rare_codes"]
    assert table.filter(kind="implausible_hours")["amount"].item() == pytest.approx(2_100_000 * 0.7)
    assert table["claim_ids"].list.len().max() == 0


def test_a_later_year_and_smaller_parts_change_nothing(found, lines, monkeypatch):
    alone = found(part_b_lines=lines).table
    later = lines.with_columns(pl.col("code").replace("99214", "Q4205"), pl.col("period") + 1)
    monkeypatch.setattr("claimsift.sources.dataset.PART_ROWS", 200)
    assert_frame_equal(found(part_b_lines=pl.concat([later, lines])).table.filter(period=2021), alone)


def test_only_years_wholly_inside_an_exclusion_are_findings(found):
    start = date(2019, 6, 20)
    exclusions = pl.DataFrame(
        [
            ("9000000001", start, None, None, None),
            ("9000000002", start, date(2021, 12, 1), None, None),
            ("9000000003", start, None, date(2019, 7, 1), "OH"),
            ("9000000004", start, None, date(2019, 7, 1), "TX"),
            ("9000000005", start, None, date(2021, 7, 1), "OH"),
        ],
        schema=["provider_id", "exclusion_date", "reinstatement_date", "waiver_date", "waiver_state"],
        orient="row",
    ).with_columns(rule=pl.lit("1128b4"))
    totals = exclusions.select("provider_id", state=pl.lit("OH"), paid=1000.0).join(
        pl.DataFrame({"period": [2019, 2020, 2021]}), how="cross"
    )
    findings = found(
        exclusions=exclusions,
        part_b_totals=totals,
        part_b_lines=totals.with_columns(paid=800.0, code=pl.lit("99213")),
        part_d_lines=totals.with_columns(paid=50.0, code=pl.lit("Aspirin")),
    )
    years = [(provider[-1], year) for provider, year in findings.table.select("provider_id", "period").rows()]
    assert sorted(years) == [
        *(("1", 2020), ("1", 2021), ("2", 2020)),
        *(("4", 2020), ("4", 2021), ("5", 2020)),
    ]
    assert set(findings.dollars["amount"]) == {1050}


def test_summaries_alone_switch_the_line_rules_off(found):
    findings = found(part_b_totals={"provider_id": ["A"], "period": [2021], "paid": [1.0]})
    assert findings.table.is_empty()
    of_lines = {
        "visit_mix",
        "implausible_hours",
        "rare_codes",
        "upcoding",
        "excess_units",
        "excessive_services",
    }
    assert findings.off.keys() == {
        *of_lines,
        "billed_after_exclusion",
        "billing_spike",
        "clinician_at_many_billers",
    }
