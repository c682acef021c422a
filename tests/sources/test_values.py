from datetime import date

import polars as pl
import pytest

from claimsift.core.errors import InputError
from claimsift.sources.values.dates import BIRTH_DATE, DATE, DEATH_DATE
from claimsift.sources.values.numbers import AMOUNT, PAYMENT
from claimsift.sources.values.specialties import current_name
from claimsift.sources.values.words import HCPCS, ICD, IDENTIFIER, OPTIONAL_ID, PARTY_ID, PROCEDURE, ZIP_CODE
from tests.sources.samples import KAGGLE_HEADER

SPELLINGS = (
    "2015-05-30|20150530|20150530.0|"
    "5/30/2015|05/30/15|30-May-2015|30MAY2015|May 30, 2015|30 May 15|2015/5/30|"
    "Saturday, May 30th, 2015|2015-05-30T00:00:00Z|5/30/2015 12:00:00 AM|42154|"
    "05302015|5302015|20150530120000|30-MAY-15 12.00.00.000000 AM|2015-05-30-12.00.00.000000|"
    "May 30 2015 12:00:00:000AM|30MAY2015:00:00:00|2015-05-30 00:00:00.0000000 +00:00|2015-05-30 10:00:00-05|"
    "30-MAY-15 01.02.03 PM AMERICA/NEW_YORK|Sat May 30 00:00:00 EST 2015"
)
PLACEHOLDERS = "1000-01-01 1753-01-01 1899-12-30 1/1/1900 9999-12-31 99991231 0001-01-01 2999-12-31 2958465"


@pytest.mark.parametrize(
    ("kind", "readings", "unreadable"),
    [
        (
            DATE,
            dict.fromkeys(SPELLINGS.split("|"), date(2015, 5, 30)) | {"00000000": None},
            ["2015-02-30", "5", "23015", "0215-05-30", "3015-05-30"],
        ),
        (DATE, dict.fromkeys(PLACEHOLDERS.split()), []),
        (DEATH_DATE, dict.fromkeys(["1/1/00", "12/31/99", "1970-01-01"]) | {"1/1/15": date(2015, 1, 1)}, []),
        (
            PARTY_ID,
            dict.fromkeys(["9999999999", "0000000000", "UNKNOWN", "-1"]) | {"0": "0", "999": "999"},
            [],
        ),
        (PARTY_ID, {"9000000009": "9000000009", "0": None, "9,999,999,999": None}, []),
        (OPTIONAL_ID, {"0": None, "000": None, "10": "10"}, []),
        (PAYMENT, {"9999999.99": None, "NULL": None, "2500000": 2_500_000}, ["7000000000000", "*", "#N/A"]),
        (PROCEDURE, dict.fromkeys(["9904", "9,904", "9.904", "9 904", "9904.0"], "9904"), []),
        *(
            (kind, dict.fromkeys(["25.000", "25,000", "25,000.00"], "25000"), [])
            for kind in (PROCEDURE, HCPCS, ICD)
        ),
        (BIRTH_DATE, {"1/13/1925": date(1925, 1, 13)}, ["1/13/25"]),
        (
            AMOUNT,
            {"$1,234.50": 1234.5, "(12.00)": -12, "-$3": -3, "4-": -4, " $ - ": 0, "NA": None},
            ["1,23", "1e99"],
        ),
        (
            IDENTIFIER,
            {
                "007": "007",
                "12.0": "12",
                '="01"': "01",
                "1.23E+2": "123",
                "1.24E2": "124",
                "1E5": "1E5",
                " a ": "a",
            },
            ["1.2E+9", "#REF!", "MU\ufffdOZ"],
        ),
        (ICD, {"038.9": "0389", "250.0": "2500", "4019.0": "4019", "e11.9; i10": "E119|I10"}, []),
        (ZIP_CODE, {"21150001": "02115", "90210-1234": "90210", "501": "00501", "2,115": "02115"}, []),
    ],
)
def test_cells_are_read_or_named_as_unreadable(kind, readings, unreadable):
    parsed = kind.parse(pl.Series([*readings, *unreadable]))
    assert parsed.values.to_list() == [*readings.values(), *[None] * len(unreadable)]
    assert sorted([] if parsed.unreadable is None else parsed.unreadable) == sorted(unreadable)


def test_specialties_merge_across_renamings_and_case():
    assert current_name("HEMATOLOGY/ONCOLOGY") == current_name("Hematology-Oncology") == "Hematology-Oncology"
    assert current_name("hospice AND palliative care") == "Hospice and Palliative Care"


def claims_on(*days):
    return KAGGLE_HEADER + "".join(f"B,C{n},{day},{day},P,1\n" for n, day in enumerate(days))


@pytest.mark.parametrize(
    ("other", "options", "month"),
    [
        ("13/02/2020", {}, 2),
        ("13022020", {}, 2),
        ("02/13/2020", {}, 1),
        ("03/03/2020", {"day_first": True}, 2),
    ],
)
def test_the_rest_of_the_file_says_whether_the_day_is_first(read, monkeypatch, other, options, month):
    monkeypatch.setattr("claimsift.sources.readers.delimited.BLOCK_CHARACTERS", 10)
    claims = read({"a.csv": claims_on("01/02/2020", other)}, **options).scan("claims").collect()
    assert claims.sort("claim_id")["start_date"][0].month == month


def test_what_a_file_never_settles_is_refused(read):
    with pytest.raises(InputError, match="line 2, column ClaimStartDt: '01/02/2020' could have the day or"):
        read({"a.csv": claims_on("01/02/2020")})
    with pytest.raises(InputError, match=r"'1\.234' could have decimals or thousands"):
        read({"a.csv": claims_on("2020-01-02").replace(",1\n", ",1.234\n").replace(",", ";")})


def paying(amounts, separator):
    rows = (
        ["B", f"C{n}", "2020-01-15", "2020-01-15", "P", f'"{one}"'] for n, one in enumerate(amounts.split())
    )
    return KAGGLE_HEADER.replace(",", separator) + "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("amounts", "separator", "odd"),
    [
        ("1,300 2,300 3,300 7,25", ",", "7,25"),
        ("1.300 2.300 3.300 7,25", ",", "7,25"),
        ("1.300 2.300 3.300 7.25", ";", "7.25"),
        ("1.25 2.50 3,300 7,25", ",", "7,25"),
        ("100 200 300 7,25", ",", "7,25"),
    ],
)
def test_one_cell_does_not_decide_how_the_others_are_read(read, amounts, separator, odd):
    with pytest.raises(InputError, match=f"line 5, column InscClaimAmtReimbursed: '{odd}'"):
        read({"a.csv": paying(amounts, separator)})


@pytest.mark.parametrize(
    ("amounts", "separator", "mapping", "total"),
    [
        ("1,300 2,300 7.25", ",", None, 3607.25),
        ("1.300 2.300 7,25", ";", None, 3607.25),
        ("1,25 2,50 1.300", ",", None, 1303.75),
        ("1,300 2,300 7,25", ",", "decimal_comma = true", 10.85),
    ],
)
def test_enough_cells_or_the_mapping_decide(read, amounts, separator, mapping, total):
    files = {"a.csv": paying(amounts, separator)} | ({"mapping.toml": mapping} if mapping else {})
    assert read(files).files[0].paid == total


@pytest.mark.parametrize(
    ("amounts", "separator"), [("1,200 " * 50 + "12,50 13,50", ","), ("1.200 2.500 50", "\t")]
)
def test_many_rows_or_whole_numbers_leave_the_thousands_in_doubt(read, amounts, separator):
    with pytest.raises(InputError, match=r"line 2, .*200' could have decimals or thousands"):
        read({"a.csv": paying(amounts, separator)})


def test_one_date_does_not_turn_many_round(read):
    days = [f"{month:02}/{day:02}/2020" for month in range(1, 5) for day in range(5, 10)]
    with pytest.raises(InputError, match="only line 22, column ClaimStartDt: '13/01/2020'"):
        read({"a.csv": claims_on(*days, "13/01/2020")})
