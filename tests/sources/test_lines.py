from datetime import date

import polars as pl
import pytest

from claimsift.core.errors import InputError
from claimsift.core.tables import CLAIM_LINES
from claimsift.sources.claims import merge
from tests.sources.samples import PART_B, extracts, kaggle_claims, mapped

VISIT = "provider_id,patient_id,start_date,claim_id"
DAY = date(2020, 1, 15)


def rows(dataset, table, *columns):
    return sorted(dataset.scan(table).select(columns).collect().rows(), key=str)


def test_a_line_keeps_every_column(read):
    header = (
        f"{VISIT},end_date,line_number,paid_date,code,modifiers,units,paid,allowed,physician,"
        "referring_physician,place_of_service,revenue_code"
    )
    dataset = read(mapped(header, "P,B,2020-01-15,C,2020-01-16,04,2020-02-01,20610,LT 59,2,80,90,D,R,2,510"))
    assert dataset.scan("claim_lines").collect().rows() == [
        ("C", "P", "B", 4, DAY, date(2020, 1, 16), date(2020, 2, 1), "20610", ["LT", "59"], 2, 80, 90,
         "D", "R", "02", "0510", "claims.csv", 2)
    ]  # fmt: skip
    assert dataset.columns("claim_lines") == CLAIM_LINES.keys()


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [("7,3", [7, 3]), ("1,1", [1, 2]), (",", [1, 2]), ("A,B", [1, 2]), (",5", [2, 1])],
)
def test_lines_are_counted_unless_their_own_numbers_tell_them_apart(read, numbers, expected):
    first, second = numbers.split(",")
    dataset = read(extracts("id,n,cpt,usd", f"C,{first},11111,5 C,{second},22222,6"))
    assert [number for _, number in rows(dataset, "claim_lines", "code", "line_number")] == expected


def test_codes_side_by_side_are_numbered_in_their_order(read):
    dataset = read(mapped(f"{VISIT},paid,codes", "P,B,2020-01-15,C,5,99213") | {
        "wide.csv": "DESYNPUF_ID,CLM_ID,SEGMENT,CLM_FROM_DT,PRVDR_NUM,CLM_PMT_AMT,HCPCS_CD_1,HCPCS_CD_2\n"
        "B,W,2,,H,1,11111,\nB,W,1,20200115,H,9,33333,22222\n"
    })  # fmt: skip
    assert rows(dataset, "claim_lines", "claim_id", "line_number", "code") == [
        ("C", 1, "99213"), ("W", 1, "33333"), ("W", 2, "22222"), ("W", 3, "11111"),
    ]  # fmt: skip


@pytest.mark.parametrize("netted_at_once", [4, 1000])
def test_patients_who_share_a_claim_id_get_lines_of_different_numbers(read, monkeypatch, netted_at_once):
    monkeypatch.setattr(merge, "NETTING_ROWS", netted_at_once)
    lines = (f"P,B{number},2020-01-15,C,1,99213,5" for number in range(10))
    dataset = read(mapped(f"{VISIT},line_number,code,paid", *lines)).window(DAY, DAY)
    assert rows(dataset, "claim_lines", "patient_id", "line_number") == [(f"B{n}", n + 1) for n in range(10)]


def test_a_partial_refund_lowers_its_line(read):
    dataset = read(extracts("id,n,cpt,on,usd", "C,2,11111,2020-02-01,50 C,9,11111,2020-03-01,-20"))
    assert rows(dataset, "claim_lines", "line_number", "paid", "source_line") == [(2, 30, 2)]


def test_a_partial_refund_changes_neither_units_nor_a_second_line_of_that_code(read):
    lines = (f"P,B,2020-01-15,C,99213,{rest}" for rest in ("1,1,50", "2,1,50", "2,1,-20"))
    dataset = read(mapped(f"{VISIT},code,line_number,units,paid", *lines))
    assert rows(dataset, "claim_lines", "line_number", "units", "paid") == [(1, 1, 50), (2, 1, 30)]


def test_denied_lines_leave_out_pended_rows_copies_and_voids_of_denials(read):
    lines = "A,11111,1,DENIED,0 A,11111,1,DENIED,0 A,11111,8,DENIED,0 B,22222,1,PENDED,0 C,33333,1,PAID,5"
    dataset = read(
        extracts("id,cpt,status,outcome,usd", f"{lines} D,44444,1,HOLD,9", values='pended = ["HOLD"]')
    )
    assert dataset.scan("denied_lines").collect().rows() == [("P", "B", "11111", DAY)]
    assert rows(dataset, "claims", "paid") == [(5,)]
    assert dataset.window(until=date(2020, 1, 1)).scan("denied_lines").collect().is_empty()


CCW = {
    "claims.csv": "BENE_ID,CLM_ID,NCH_CLM_TYPE_CD,CLM_FROM_DT,CLM_PMT_AMT,CARR_CLM_BLG_NPI_NUM,"
    "CARR_CLM_PMT_DNL_CD,ICD_DGNS_CD1,NCH_CARR_CLM_SBMTD_CHRG_AMT\n"
    "B,C,71,20200115,100,9000000001,1,E119,300\nB,X,71,20200115,0,9000000001,0,E119,50\n",
    "lines.csv": "BENE_ID,CLM_ID,LINE_NUM,HCPCS_CD,LINE_NCH_PMT_AMT,PRF_PHYSN_NPI,LINE_PRCSG_IND_CD\n"
    "B,C,1,11111,60,9000000002,A\nB,C,2,22222,30,9000000003,A\nB,C,3,22222,0,9000000003,M\n"
    "B,X,1,33333,0,9000000002,A\n",
}


def test_denials_are_found_where_claims_and_lines_come_apart(read):
    assert rows(read(CCW), "denied_lines", "provider_id", "code") == [
        ("9000000001", "22222"), ("9000000001", "33333"),
    ]  # fmt: skip


def test_a_claim_total_is_divided_among_its_clinicians_by_their_lines(read):
    found = rows(
        read(CCW, by="rendering"), "claims", "provider_npi", "paid", "charged", "setting", "diagnoses"
    )
    assert found == [
        ("9000000002", 70, 300, "professional", ["E119"]), ("9000000003", 30, None, "professional", ["E119"]),
    ]  # fmt: skip


GROUP = mapped(
    f"{VISIT},code,paid,physician,attending_physician,tax_id,provider_name,status",
    "9000000001,B,2020-01-15,C,11111,50,9000000002,,T,Group,1",
    "9000000001,B,2020-01-15,C,22222,30,D,,T,Group,1",
    "9000000001,B,2020-01-15,C,22222,-10,,,T,Group,1",
    "9000000001,B,2020-01-15,C,33333,0,D,,T,Group,denied",
    "9000000001,B,2020-01-16,E,11111,7,,A,,Group,1",
    "9000000001,B,2020-01-17,F,11111,3,,,,Group,1",
)


def test_claims_and_lines_are_keyed_by_clinician(read):
    read(GROUP)
    dataset = read({}, by="rendering")
    assert rows(dataset, "claims", "claim_id", "provider_id", "paid", "provider_npi", "provider_name") == [
        ("C", "9000000002", 50, "9000000002", None),
        ("C", "D", 20, None, None),
        ("E", "A", 7, None, None),
        ("F", "9000000001", 3, "9000000001", "Group"),
    ]
    assert set(rows(dataset, "claims", "biller_id")) == {("9000000001",)}
    assert dataset.rows_of("claim_lines", "D", ["code", "paid"]).rows() == [("22222", 20)]
    assert rows(dataset, "denied_lines", "provider_id") == [("D",)]
    assert "ranked under their biller: 1." in dataset.files[0].notes[-1]


def test_claims_are_keyed_by_tax_id(read):
    claims = read(GROUP, by="tax-id").scan("claims").collect()
    assert dict(claims.group_by("provider_id").agg(pl.sum("paid")).rows()) == {"T": 70, "9000000001": 10}
    assert {*claims["provider_npi"], *claims["biller_id"]} == {"9000000001"}


@pytest.mark.parametrize(("by", "key"), [("rendering", "physician"), ("tax-id", "tax_id"), ("npi", "biller")])
@pytest.mark.parametrize("files", [{"claims.csv": kaggle_claims([1])}, {"b_2019.csv": PART_B}])
def test_a_role_that_the_files_lack_is_refused(read, files, by, key):
    with pytest.raises(InputError, match=f"--by .*{key}"):
        read(files, by=by)
