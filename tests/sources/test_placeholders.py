"""Placeholders and absurd values never become a death, a stay, a provider or the end of the period."""

from datetime import date, timedelta

import pytest

from claimsift.core.errors import InputError
from claimsift.labels import resolve
from claimsift.sources import reconcile
from tests.sources.samples import mapped

PLAIN = "claim_id,provider_id,patient_id,start_date,paid"


def test_a_placeholder_or_a_day_before_birth_is_no_death(read):
    deaths = ["1900-01-01", "1753-01-01", "9999-12-31", "1949-06-01", "2020-06-02"]
    rows = "".join(f"M{n},1950-02-03,{day},2020-01-01\n" for n, day in enumerate(deaths))
    dataset = read({"eligibility.csv": "person_id,birth_date,death_date,enrollment_start_date\n" + rows})
    known = dataset.scan("patients").select("death_date", "alive_until").collect()
    assert known.rows() == [(None, None)] * 4 + [(date(2020, 6, 2),) * 2]
    assert dataset.notes == ("Dates of death before the date of birth, read as blank: 1.",)


JAN_5, JAN_9 = date(2023, 1, 5), date(2023, 1, 9)


@pytest.mark.parametrize(
    ("dates", "stay", "is_noted"),
    [
        ("2023-01-09,2023-01-05,2023-01-09", (JAN_9, JAN_5, JAN_9), False),
        ("9999-12-31,1900-01-01,9999-12-31", (JAN_5, None, None), False),
        ("2023-01-09,2023-01-05,2032-01-09", (JAN_9, JAN_5, None), True),
        ("2023-01-09,2023-01-05,2023-01-01", (JAN_9, JAN_5, None), True),
        ("2023-01-09,2013-01-05,2023-01-09", (JAN_9, None, JAN_9), True),
        ("2032-01-09,2023-01-05,2023-01-09", (JAN_5, JAN_5, JAN_9), True),
    ],
)
def test_a_date_that_cannot_fit_its_claim_makes_no_stay(read, dates, stay, is_noted):
    dataset = read(mapped(f"{PLAIN},end_date,admission_date,discharge_date", f"A,P,M,2023-01-05,9,{dates}"))
    assert (
        dataset.scan("claims").select("end_date", "admission_date", "discharge_date").collect().row(0) == stay
    )
    assert bool(dataset.files[0].notes) == is_noted


def test_a_row_with_a_filler_for_who_or_when_is_set_aside_and_counted(read):
    rows = [
        "A,9999999999,M,2023-01-05,1",
        "B,P,UNKNOWN,2023-01-05,2",
        "C,P,M,1900-01-01,4",
        "D,P,M,2023-01-05,8",
    ]
    dataset = read(mapped(PLAIN, *rows))
    account = reconcile(dataset.files)
    assert dataset.scan("claims").collect()["claim_id"].to_list() == ["D"]
    assert account.balances[0].less == (("No provider, patient or date", 3, 7),)
    assert "such as 9999999999 in provider_id, read as blank: 1, the first on line 2" in account.notes[0]


def test_a_filler_for_the_biller_gives_way_to_the_clinician(read):
    header = "claim_id,claim_line_number,person_id,claim_start_date,billing_npi,rendering_npi,paid_amount\n"
    dataset = read({"a.csv": header + "A,1,M,2023-01-05,9999999999,9000000002,5\n"})
    assert dataset.scan("claims").collect()["provider_id"].item() == "9000000002"


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (f"A,P,M,{date.today() + timedelta(400)},5", r"start_date: \S+ is in the future"),
        ("A,P,M,1923-01-05,5", "start_date: 1923-01-05 is too long ago"),
        ("A,P,M,23015,5", "start_date: '23015' is not a date. Spreadsheets count days from 1900 and SAS"),
        ("A,P,M,2023-01-05,7000000000000", "paid: '7000000000000.*' is not a number under 50 million"),
    ],
)
def test_an_absurd_day_or_amount_is_a_bad_row(read, row, fault):
    with pytest.raises(InputError, match=f"line 2, column {fault}"):
        read(mapped(PLAIN, row))


def test_a_stray_late_claim_does_not_end_the_period(read):
    rows = [f"C{n},900000000{n % 3},M,{date(2021, 1, 1) + timedelta(5 * n)},1" for n in range(60)]
    exclusion = "NPI,EXCLTYPE,EXCLDATE\n9000000001,1128a1,20230120\n"
    dataset = read(mapped(PLAIN, *rows, "X,9000000002,M,2025-03-01,1") | {"leie.csv": exclusion})
    assert dataset.last_day() == date(2021, 10, 23)
    assert resolve(dataset).outcomes.drop_nulls("last_positive")["provider_id"].to_list() == ["9000000001"]
    assert "start long after all others: 1, the first on line 62" in dataset.files[0].notes[0]
    assert reconcile(dataset.files).balances[0].analysed == 61
