import pytest

from tests.sources.samples import KAGGLE_HEADER

TUVA = "person_id,enrollment_start_date,enrollment_end_date\n"
MONTHS = ",".join(f"MDCR_ENTLMT_BUYIN_IND_{month:02}" for month in range(1, 13))


def claims(*years):
    return {"claims.csv": KAGGLE_HEADER + "".join(f"B,C{year},{year}-06-01,,P,10\n" for year in years)}


def spans(dataset, patient="B"):
    own = dataset.scan("coverage").filter(patient_id=patient).sort("covered_from").collect()
    return [f"{start or ''}..{end or ''}" for _, start, end in own.rows()]


def test_spans_that_touch_become_one_across_files(read):
    files = {
        "a.csv": TUVA + "B,2020-01-01,2020-03-31\nB,2020-02-01,2020-02-10\nB,2020-09-01,9999-12-31\n",
        "b.csv": TUVA + "b,2020-04-01,2020-05-31\nb,2020-08-01,2020-07-01\n",
    }
    dataset = read(files | claims(2020))
    assert spans(dataset) == ["2020-01-01..2020-05-31", "2020-09-01.."]
    assert "end before they begin, left out: 1" in dataset.notes[0]


def test_a_year_that_no_span_reaches_is_no_gap(read):
    members = TUVA + "B,2020-03-01,2020-06-30\nA,2020-01-01,2021-12-31\n"
    dataset = read({"members.csv": members} | claims(2019, 2020, 2021))
    assert spans(dataset) == ["2019-01-01..2019-12-31", "2020-03-01..2020-06-30"]
    assert "not checked: 2019" in dataset.notes[0]


@pytest.mark.parametrize(
    ("flags", "months", "expected"),
    [
        ("333000CCCCCC", 9, ["2019-01-01..2020-03-31", "2020-07-01..2020-12-31"]),
        ("000000000000", 0, ["2019-01-01..2019-12-31"]),
        ("33333       ", 5, ["2019-01-01..2020-12-31"]),
        ("000000000000", 12, ["2019-01-01..2020-12-31"]),
    ],
)
def test_only_months_that_are_marked_as_not_entitled_are_gaps(read, flags, months, expected):
    header = f"BENE_ID,BENE_BIRTH_DT,RFRNC_YR,A_MO_CNT,{MONTHS}\n"
    files = {"members.csv": f"{header}B,19400101,2020,{months},{','.join(flags)}\n"}
    assert spans(read(files | claims(2019, 2020))) == expected


def test_a_count_of_months_gives_no_spans(read):
    members = "DESYNPUF_ID,BENE_BIRTH_DT,BENE_HI_CVRAGE_TOT_MONS\nB,19400101,5\n"
    assert not read({"members_2020.csv": members} | claims(2020)).has("coverage")
