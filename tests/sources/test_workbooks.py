"""Workbooks whose sheets go on from each other, or hold notes and summaries."""

import csv
import io

import pytest
import xlsxwriter

from claimsift.core.errors import InputError
from tests.sources.samples import KAGGLE_HEADER, PART_B, PART_B_HEADER, PART_B_ROWS, kaggle_claims, paid


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(csv.reader(io.StringIO(text))):
                sheet.write_row(number, 0, row)
    return out.getvalue()


def test_a_sheet_without_a_header_goes_on_from_the_one_before(read):
    first, second, third = PART_B_ROWS
    book = workbook(One=PART_B_HEADER + first, Two=second, Three=third, Notes="Made by,us", Blank="")
    dataset = read({"b_2019.xlsx": book})
    assert [(file.member, file.paid) for file in dataset.files] == [
        ("One", 2010),
        ("Two", 2469),
        ("Three", 110),
    ]
    assert [file.member for file in dataset.passed_over] == ["Notes", "Blank"]


@pytest.mark.parametrize(
    "other", ["P1,M1,2023-01-05,100", "Provider,Member,Date of Service,Paid\nP1,M1,2023-01-05,100"]
)
def test_a_sheet_of_unknown_claims_is_not_passed_over(read, other):
    with pytest.raises(InputError, match=r"b_2019\.xlsx \(More\) is not a file"):
        read({"b_2019.xlsx": workbook(One=PART_B, More=other)})


def test_a_sheet_goes_on_past_an_empty_one_and_may_lack_the_last_columns(read):
    header = KAGGLE_HEADER.replace("\n", ",a,b,c,d,e,f,g\n")
    book = workbook(One=f"{header}B,C1,20090120,20090121,P,10", Blank="", Two="B,C2,20090122,20090123,P,7")
    assert paid(read({"a.xlsx": book}), "claims") == 17


def test_labels_go_on_over_sheets_and_a_note_is_no_provider(read):
    book = workbook(One="npi,is_fraud\nP0,0", Two="P1,1", Notes="Checked by us,yes")
    labels = read({"claims.csv": kaggle_claims(range(2)), "l.xlsx": book}).scan("labels").collect()
    assert labels.select("provider_id", "is_fraud").sort("provider_id").rows() == [
        ("P0", False),
        ("P1", True),
    ]


@pytest.mark.parametrize(
    "summary",
    ["Extract,Prepared by us,Period,2019-01-01", "Row Labels,2019-01-01,2019-02-01,Grand Total\nP1,1,2,3"],
)
def test_a_cover_or_a_pivot_table_is_passed_over(read, summary):
    dataset = read({"b_2019.xlsx": workbook(Summary=summary, Data=PART_B)})
    assert [file.member for file in dataset.passed_over] == ["Summary"]


def test_an_error_in_a_cell_is_no_blank(read):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(kaggle_claims(range(2)).splitlines()):
            sheet.write_row(number, 0, row.split(","))
        sheet.write_formula(2, 5, "=NA()", None, "#N/A")
    with pytest.raises(InputError, match="line 3, column InscClaimAmtReimbursed: '#N/A'"):
        read({"a.xlsx": out.getvalue()})
