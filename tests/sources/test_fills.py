from datetime import date

import polars as pl
import pytest

from claimsift.sources import Part, reconcile
from claimsift.sources.claims import fills as netting
from tests.sources.samples import kaggle_claims

COLUMNS = "claim_id,patient_id,fill_date,drug_code,quantity,paid,status"


def files(*extracts):
    keys = "".join(f'{name} = "{name}"\n' for name in COLUMNS.split(","))
    texts = {f"{number}.csv": "\n".join([COLUMNS, *rows.split(), ""]) for number, rows in enumerate(extracts)}
    return {"mapping.toml": f"[prescriptions]\n{keys}", "claims.csv": kaggle_claims([1]), **texts}


def fills(dataset, *columns):
    found = dataset.scan("prescriptions").collect()
    assert found["claim_id"].is_unique().all()
    assert reconcile(dataset.files).balances[1].analysed == found["paid"].sum()
    return sorted(found.select(columns).rows())


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("R,B1,2009-01-05,1,30,10,", [(30, 10)]),
        ("R,B1,2009-01-05,1,-30,-10,", []),
        ("S,B1,2009-01-05,1,30,10,reversed", []),
        ("R,B1,2009-01-05,1,30,0,void", []),
        ("R,B1,2009-01-05,1,30,-4,", [(30, 6)]),
        ("R,B1,2009-01-05,1,60,15,corrected", [(60, 15)]),
        ("S,B1,2009-01-05,1,30,10,rejected", [(30, 10)]),
        ("S,B1,2009-01-05,1,30,10,", [(30, 10), (30, 10)]),
        ("S,B1,2008-12-01,1,-30,-8,", [(30, 10)]),
        ("S,UNKNOWN,2009-01-05,1,30,8,", [(30, 10)]),
    ],
)
def test_fills_are_net_of_reversals_and_repeats(read, later, expected):
    assert fills(read(files("R,B1,2009-01-05,1,30,10,", later)), "quantity", "paid") == expected


def test_a_void_cancels_one_refill_of_a_prescription(read):
    dataset = read(files("R,B1,2009-01-05,1,30,10, R,B1,2009-02-05,1,30,10, R,B1,2009-02-05,1,0,0,void"))
    assert fills(dataset, "fill_date") == [(date(2009, 1, 5),)]


def test_ids_are_unique_across_drugs_and_patients(read, monkeypatch):
    monkeypatch.setattr(netting, "NETTING_ROWS", 6)
    dataset = read(files(" ".join(f"R,B{n // 2},2009-01-05,{n},30,10," for n in range(20))))
    assert len(fills(dataset, "claim_id")) == 20
    parts = (dataset.scan("prescriptions", Part(None, index, 2, "patient_id")) for index in range(2))
    assert pl.concat(part.select("patient_id").unique() for part in parts).collect().height == 10


def test_a_window_cuts_fills_by_their_day(read):
    dataset = read(files("R,B1,2009-01-05,1,30,10, S,B1,2009-02-05,1,30,7,"), until=date(2009, 1, 31))
    assert fills(dataset, "claim_id") == [("R",)]


def test_drug_events_that_were_deleted_are_left_out(read):
    events = (
        "PDE_ID|BENE_ID|SRVC_DT|TOT_RX_CST_AMT|PRSCRBR_ID|FINAL_ACTION|ADJSTMT_DLTN_CD\n"
        "1|B1|05-Jan-2009|10|D|F| \n2|B1|06-Jan-2009|20|D|F|D\n3|B1|07-Jan-2009|30|D|N|A\n"
    )
    dataset = read({"claims.csv": kaggle_claims([1]), "pde.csv": events})
    assert fills(dataset, "prescriber_id", "paid") == [("D", 10)]


def test_fills_without_claims_are_no_billing(read):
    alone = {name: text for name, text in files("R,B1,2009-01-05,1,30,10,").items() if name != "claims.csv"}
    dataset = read(alone)
    assert (dataset.periods, reconcile(dataset.files).balances[0].analysed) == ([], 0)
