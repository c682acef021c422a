"""One clinician's timed work in a day."""

from datetime import date
from functools import partial

import pytest

from tests.findings.lines import day, findings_of, line, peers, strength


@pytest.fixture
def hours(tmp_path):
    return partial(findings_of, "impossible_day", tmp_path)


def work(code, patients, days=12, **more):
    who = more.get("provider_id", "A")
    return [
        line(f"{who}{code}-{on}-{n}", code, on=on, patient_id=f"{who}{n}", **more)
        for on in range(days)
        for n in range(patients)
    ]


@pytest.mark.parametrize("others", [0, 40])
@pytest.mark.parametrize(
    ("code", "units", "most"),
    [("90837", 1, 15), ("90834", 1, 22), ("97153", 12, 4), ("H0036", 4, 15), ("T1019", 16, 4)],
)
def test_a_dozen_days_just_over_the_limit_are_strong(hours, code, units, most, others):
    honest = peers(others, code=code)
    assert strength(hours(honest + work(code, most + 1, units=units))) >= 4
    assert hours(honest + work(code, most, units=units)).table.is_empty()


def test_one_day_is_a_slip_however_long(hours):
    assert 0 < strength(hours(peers(40, code="97110") + work("97110", 1, days=1, units=400))) < 2.3


def test_therapy_is_counted_over_the_patients_day(hours):
    rows = [row for code in ("97110", "97140", "97530") for row in work(code, 24)]
    assert "at least 15.2 hours for 24 patients" in hours(rows).table["detail"][0]  # 38 minutes each


def test_each_biller_answers_for_its_part_of_a_clinicians_day(hours):
    findings = hours(work("90837", 6) + work("90837", 10, provider_id="B") + peers(code="90837"))
    assert findings.table.sort("provider_id")["amount"].to_list() == [72 * 50, 120 * 50]
    own = findings.evidence.filter(provider_id="A", service_date=day(0))
    assert own.select("biller_id", "amount").rows() == [("B", None)] * 10 + [("A", 50)] * 6
    assert findings.table.filter(provider_id="A")["detail"][0].startswith(
        "Clinician D has over 14 hours of timed work (90837) on 12 days. The worst is 2023-01-12: at least "
        "14.1 hours for 16 patients at 2 billers, 5.3 of the hours here. The median of 9 clinicians"
    )


@pytest.mark.parametrize(
    "change",
    [
        *({"modifiers": modifier} for modifier in ("GP CQ", "CO", "HM", "HQ", "UN")),
        {"paid": 0.0},
        {"setting": "outpatient"},
        {"service_end_date": day(40)},
    ],
    ids=str,
)
def test_work_that_may_not_be_one_persons_day_is_spared(hours, change):
    assert hours(work("97110", 30, units=4, **change)).table.is_empty()


def test_a_line_paid_by_the_deductible_is_still_work(hours):
    assert strength(hours(work("90837", 20, paid=0.0, allowed=90.0))) >= 4


@pytest.mark.parametrize("code", ["90853", "97150", "97154", "H2012"])
def test_groups_share_their_hours(hours, code):
    assert hours(work(code, 60, units=8)).table.is_empty()


@pytest.mark.parametrize(("code", "last_year"), [("99215", 2020), ("99233", 2022)])
def test_visits_are_timed_only_while_they_had_typical_times(hours, code, last_year):
    for on, is_found in ((date(last_year, 12, 31), True), (date(last_year + 1, 1, 1), False)):
        assert hours(work(code, 50, days=1, service_date=on)).table.height == is_found


def test_a_carer_may_live_in_but_not_for_more_than_a_day(hours):
    assert hours(work("T1019", 1, units=96)).table.is_empty()
    assert strength(hours(work("T1019", 1, units=110))) >= 4


@pytest.mark.parametrize("named", ["A", None])
def test_a_billers_own_number_is_a_person_until_the_data_shows_a_staff(hours, named):
    rows = [*work("97153", 8, units=12, physician=named), line("own", physician="A")]
    employee, second_job = line("employee"), line("second job", provider_id="B", physician="A")
    assert strength(hours(rows)) >= 4
    assert hours([*rows, employee]).table.is_empty()
    assert strength(hours([*rows, employee, second_job])) >= 4
    assert hours(rows, registry={"provider_id": ["A"], "business_name": ["CLINIC"]}).table.is_empty()


def test_a_code_that_agencies_all_bill_under_their_own_number_is_spared(hours):
    agencies = [row for who in "BCEF" for row in work("H2019", 8, units=12, provider_id=who, physician=who)]
    assert hours(agencies + work("H2019", 8, units=12)).table["provider_id"].to_list() == ["A"]


def test_an_id_that_works_everywhere_is_a_placeholder(hours):
    assert hours([row for n in range(25) for row in work("90837", 1, provider_id=f"B{n}")]).table.is_empty()


def test_hours_do_not_stand_out_in_files_that_name_no_clinicians(hours):
    rows = [{name: row[name] for name in row if name != "physician"} for row in work("90837", 30)]
    findings = hours(rows)
    assert 0 < strength(findings) < 2.3
    assert "the files name no clinicians" in findings.table["detail"][0]


def test_shifts_under_a_billers_own_number_are_strong_only_for_a_known_person(hours):
    rows = work("T1019", 8, units=16, physician="A")
    findings = hours(rows)
    assert 2.3 <= strength(findings) < 4
    assert "may stand for a staff" in findings.table["detail"][0]
    assert strength(hours(rows, registry={"provider_id": ["A"], "last_name": ["ROE"]})) >= 4
    assert strength(hours([row | {"biller_id": "AGENCY", "provider_npi": "A"} for row in rows])) >= 4
