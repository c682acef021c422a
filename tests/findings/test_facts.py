"""Exclusions, deaths, cover and stays, line by line."""

from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.findings.lines import day, findings_of, line, peers, questioned, strength

NPI, OTHER_NPI = "9000000001", "9000000002"
EXCLUDED = {"provider_id": [NPI], "rule": ["1128b14"], "exclusion_date": [day(10)]}


def fills(*rows):
    usual = {"patient_id": "P", "pharmacy_id": "R", "prescriber_id": "D", "drug_name": "METFORMIN", "paid": 9}
    return [usual | {"claim_id": claim, "fill_date": day(on)} | more for claim, on, more in rows]


def cover(*spans):
    """Spans of patient and days, beside one patient who is always covered."""
    dates = [(who, *(None if n is None else day(n) for n in days)) for who, *days in spans]
    schema = ["patient_id", "covered_from", "covered_until"]
    return pl.DataFrame([("always", day(-900), day(900)), *dates], schema=schema, orient="row")


@pytest.fixture
def excluded(tmp_path):
    return partial(findings_of, "billed_after_exclusion", tmp_path, exclusions=EXCLUDED)


@pytest.fixture
def uncovered(tmp_path):
    return partial(findings_of, "outside_coverage", tmp_path)


def test_an_excluded_clinicians_lines_go_to_each_biller(excluded):
    rows = [
        line("mixed", on=9, physician=NPI),
        line("mixed", "97110", on=10, physician=NPI),
        line("mixed", on=11),
        line("elsewhere", on=20, physician=NPI, provider_id="B"),
    ]
    table = excluded(rows).table.sort("provider_id")
    assert table.select("provider_id", "role", "amount").rows() == [("A", "biller", 50), ("B", "biller", 50)]
    assert table["detail"][0].startswith(
        f"1 claim (97110) dated 2023-01-11, for the work of clinician {NPI}, excluded since 2023-01-11 "
        "(default on a health education loan, OIG rule 1128b14)."
    )


@pytest.mark.parametrize(("column", "role"), [("prescriber_id", "prescriber"), ("pharmacy_id", "pharmacy")])
def test_an_excluded_prescriber_or_pharmacy_gets_the_finding(excluded, column, role):
    findings = excluded(
        [line("a")], prescriptions=fills(("before", 9, {column: NPI}), ("x", 10, {column: NPI}))
    )
    assert findings.table.select("provider_id", "role", "amount").rows() == [(NPI, role, 9)]
    assert "1 fill (METFORMIN)" in findings.table["detail"][0]


def test_an_excluded_referrer_gets_the_finding_and_the_laboratory_does_not(excluded):
    findings = excluded([line("test", "80053", on=30, referring_physician=NPI)])
    assert findings.table.select("provider_id", "role").rows() == [(NPI, "referrer")]
    assert findings.evidence["biller_id"].to_list() == ["A"]


def test_a_tax_id_answers_only_for_its_excluded_npi_and_for_each_line_once(excluded):
    rows = [line(npi, on=30, provider_npi=npi, physician=npi) for npi in (NPI, OTHER_NPI)]
    findings = excluded(rows)
    assert questioned(findings) == [NPI]
    assert "clinician" not in findings.table["detail"][0]


def test_a_stay_that_began_before_an_exclusion_may_be_finished(excluded):
    rows = [line("stay", on=on, provider_npi=NPI, setting="inpatient") for on in (9, 12)]
    assert excluded(rows).table.is_empty()


def test_a_list_cannot_be_checked_against_claims_without_npis(excluded):
    assert "NPIs" in excluded([line("a")]).off["billed_after_exclusion"]


def test_only_the_lines_and_fills_after_a_death_are_in_question(tmp_path):
    rows = [
        line("a", on=10),
        line("a", "99214", on=11),
        line("b", "88020", on=11),
        line("c", "G0299", "PM", 11),
    ]
    findings = findings_of(
        "after_death",
        tmp_path,
        rows,
        patients={"patient_id": ["P"], "death_date": [day(10)]},
        prescriptions=fills(("on the day", 10, {}), ("refill", 40, {})),
    )
    assert findings.evidence.select("provider_id", "claim_id", "amount").rows() == [
        ("A", "a", 50),
        ("R", "refill", 9),
    ]
    assert findings.table.filter(provider_id="R")["role"].item() == "pharmacy"


@pytest.mark.parametrize("others", [0, 2, 40])
@pytest.mark.parametrize("size", [0, 5000])
@pytest.mark.parametrize("kind", ["after_death", "outside_coverage"])
def test_a_dozen_facts_are_strong_and_three_are_slips(tmp_path, kind, size, others):
    patients = [f"P{n}" for n in range(12)]
    ended = {"coverage": cover(*((patient, 0, 10) for patient in patients))}
    died = {"patients": {"patient_id": patients, "death_date": [day(10)] * 12}}
    honest = peers(others) + peers(1, size, provider_id="A", service_date=day(0))
    late = [line(patient, on=30, patient_id=patient) for patient in patients]
    tables = died if kind == "after_death" else ended
    assert strength(findings_of(kind, tmp_path, honest + late, **tables)) >= 4
    assert strength(findings_of(kind, tmp_path, honest + late[:3], **tables)) < 2.3


def test_a_death_that_many_providers_care_past_is_one_doubtful_record(tmp_path):
    rows = [line(f"{who}{n}", on=20 + n, provider_id=who) for who in "ABC" for n in range(20)]
    patients = {"patient_id": ["P"], "death_date": [day(10)]}
    findings = findings_of("after_death", tmp_path, rows + peers(), patients=patients)
    assert len(questioned(findings)) == 60
    assert strength(findings) < 2.3


def test_outside_cover_is_outside_every_span(uncovered):
    days = {"early": -1, "first": 0, "nested": 40, "last": 50, "gap": 51, "renewed": 100, "open": 800}
    rows = [line(name, on=on) for name, on in days.items()] + [line("not in the file", patient_id="Q")]
    rows += [
        line("straddles", on=50),
        line("straddles", on=60),
        line("rental", on=90, service_end_date=day(120)),
    ]
    findings = uncovered(
        rows,
        coverage=cover(("P", 0, 50), ("P", 10, 20), ("P", 100, None)),
        prescriptions=fills(("covered fill", 50, {}), ("fill", 70, {})),
    )
    assert questioned(findings) == ["early", "fill", "gap", "straddles"]
    assert set(findings.evidence["note"]) == {"cover began 2023-01-01", "cover ended 2023-02-20"}


def test_a_stay_that_began_under_cover_is_covered_with_its_doctors(uncovered):
    stay = [line("stay", on=on, setting="inpatient", provider_id="B") for on in (8, 15)]
    rows = [*stay, line("rounds", on=13), line("afterwards", on=16)]
    assert questioned(uncovered(rows, coverage=cover(("P", 0, 10)))) == ["afterwards"]


def test_care_after_a_death_is_not_also_outside_cover(uncovered):
    patients = {"patient_id": ["P"], "death_date": [day(10)]}
    assert uncovered([line("a", on=20)], coverage=cover(("P", 0, 10)), patients=patients).table.is_empty()


def test_dates_that_the_file_does_not_describe_are_spared(uncovered):
    assert uncovered([line("a", on=-901), line("b", on=901)], coverage=cover(("P", 0, 9))).table.is_empty()
    rows = peers()
    latest_only = cover(*((row["patient_id"], 31, None) for row in rows), ("P", 0, 35))
    assert questioned(uncovered([*rows, line("late", on=40)], coverage=latest_only)) == ["late"]


def test_a_course_of_care_after_a_backdated_end_is_one_lapse(uncovered):
    rows = [line(f"dialysis {n}", "90999", on=11 + 2 * n) for n in range(25)]
    findings = uncovered(rows + peers(), coverage=cover(("P", 0, 10)))
    assert len(questioned(findings)) == 25
    assert strength(findings) < 2.3


def test_an_outpatient_line_is_judged_by_its_own_date_and_shown_beside_the_stay(tmp_path):
    stay = line("stay", on=10, end_date=day(20), setting="inpatient", provider_id="B")
    month = [line("month", "97110", on=on, setting="outpatient") for on in (5, 15, 25)]
    evidence = findings_of("outpatient_during_stay", tmp_path, [stay, *month]).evidence
    assert evidence.select("provider_id", "biller_id", "service_date", "amount").rows() == [
        ("A", "B", day(10), None),
        ("A", "A", day(15), 50),
    ]


@pytest.mark.parametrize("kind", ["outside_coverage", "duplicate_claim", "impossible_day", "unbundling"])
def test_parts_and_row_order_change_no_fact(tmp_path, monkeypatch, kind):
    rows = peers() + [
        line(f"{who}{n}-{copy}", code, on=20 + n, provider_id=who, patient_id=f"P{n % 5}", units=20)
        for who in "AB"
        for n in range(12)
        for copy, code in enumerate(["97110", "97110", "97140"])
    ]
    tables = {
        "coverage": cover(*((f"P{n}", 0, 10) for n in range(5))),
        "code_pairs": {"code": ["97110"], "component_code": ["97140"]},
    }
    whole = findings_of(kind, tmp_path, rows, **tables)
    monkeypatch.setattr("claimsift.sources.dataset.PART_CLAIMS", 100)
    parted = findings_of(kind, tmp_path, rows[::-1], **tables)
    assert whole.table.height == 2
    assert_frame_equal(parted.table, whole.table)
    assert_frame_equal(parted.evidence, whole.evidence)
