import gzip
import hashlib
import pickle
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from claimsift.core import workers
from claimsift.core.errors import InputError
from claimsift.core.tables import TABLES
from claimsift.sources import load
from claimsift.sources.cache import store
from claimsift.sources.conversion.years import year_of
from tests.sources.samples import (
    KAGGLE_HEADER,
    PART_B,
    PART_B_HEADER,
    PART_B_PAID,
    PART_B_ROWS,
    kaggle_claims,
    paid,
)


def test_years_come_from_names_and_are_never_guessed():
    years = {
        "MUP_PHY_R25_P05_V20_D23_Prov_Svc.csv": 2023,
        "2020/mup_dme_ry26_p05_v10_dy24_rfrr.csv": 2024,
        "Medicare_Provider_Util_Payment_PUF_CY2012.txt": 2012,
        "PartD_Prescriber_PUF_NPI_DRUG_13.zip": 2013,
        "2018/part_b/export_2025-03-01.csv": 2018,
        "b_2019-2023.csv": None,
        "b_RY2025.csv": None,
    }
    assert {name: year_of(Path(name)) for name in years} == years


def test_a_stated_year_outranks_a_name_but_joins_no_two_years(read):
    assert read({"audit-2026/b.csv": PART_B}, year=2021).periods == [2021]
    with pytest.raises(InputError, match=r"--year 2021 would put .*2026.* in one year"):
        read({"b_2020.csv": PART_B.replace("90000", "91000")}, year=2021)


def test_a_year_column_outranks_the_name(read):
    with pytest.raises(InputError, match="does not say which year"):
        read({"b.csv": PART_B})
    rows = "".join(f"{year},{row}" for year in (2017, 2018) for row in PART_B_ROWS)
    dataset = read({"b.csv": f"Year,{PART_B_HEADER}{rows}"}, year=2020)
    assert dataset.periods == [2017, 2018]
    assert paid(dataset.only([2018])) == PART_B_PAID


@pytest.mark.parametrize(
    "files",
    [
        {"a_2019.csv": PART_B, "b_2019.csv": PART_B, "a_2019.csv.gz": gzip.compress(PART_B.encode())},
        {f"{n}_2019.csv": PART_B_HEADER + row for n, row in enumerate(PART_B_ROWS)},
        {f"{n}_2019.csv": PART_B_HEADER + "".join(PART_B_ROWS[n : n + 2]) for n in (0, 1)},
        {"R21_P04_V10_D19.csv": PART_B.replace("99213", "99214"), "R25_P04_V10_D19.csv": PART_B},
    ],
    ids=["copies", "split", "overlapping", "releases"],
)
def test_a_year_counts_once(read, files):
    assert paid(read(files)) == PART_B_PAID


def test_files_that_disagree_are_refused(read):
    with pytest.raises(InputError, match=r"a_2019.csv, line 2 and b_2019.csv, line 2 give different figures"):
        read({"a_2019.csv": PART_B, "b_2019.csv": PART_B.replace("50.25", "60")})


def test_folders(read, write, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load([tmp_path / "absent"], tmp_path)
    with pytest.raises(InputError, match="holds no data files"):
        read(
            {
                "README": "x",
                "SIMULATED.md": "x",
                ".x": "x",
                "b.csv.part": "x",
                "out/.claimsift": "",
                "out/a.csv": "",
            }
        )
    dataset = read({"b_2019.csv": PART_B})
    assert dataset.is_simulated
    assert [file.sha256 for file in dataset.files] == [hashlib.sha256(PART_B.encode()).hexdigest()]
    assert all(dataset.scan(name).collect().schema == pl.Schema(columns) for name, columns in TABLES.items())
    with pytest.raises(InputError, match="cannot be ranked together"):
        read({"claims.csv": kaggle_claims([1])})


def test_workers_that_share_the_disk_convert_the_files(read):
    cached = []

    def elsewhere(function, items, _):
        outcomes = list(enumerate(map(pickle.loads(pickle.dumps(function)), items)))
        cached.append({path.name for path in function.args[0].cache.glob("*/*.parquet")})
        return outcomes

    with workers.scheduled_by(elsewhere):
        assert paid(read({"b_2019.csv": PART_B})) == PART_B_PAID
    assert len(cached) == 1
    assert cached[0]


@pytest.mark.parametrize("by", ["provider_id", "patient_id"])
def test_parts_are_disjoint_whole_and_read_alone(read, monkeypatch, by):
    monkeypatch.setattr(store, "SPLIT_ROWS", 1)
    monkeypatch.setattr(store, "BUCKETS", 4)
    monkeypatch.setattr("claimsift.sources.dataset.PART_CLAIMS", 30)
    monkeypatch.setattr("claimsift.sources.claims.merge.PART_CLAIMS", 30)
    rows = "".join(f"B{n % 41},C{n},2009-01-20,2009-01-21,P{n % 37},10\n" for n in range(200))
    dataset = read({"a.csv": KAGGLE_HEADER + rows})
    parts = dataset.parts(None, by)
    found = [dataset.scan("claims", part).collect() for part in parts]
    assert (len(parts), sum(map(len, found))) == (8, 200)
    assert sum(one[by].n_unique() for one in found) == {"provider_id": 37, "patient_id": 41}[by]
    assert dataset.rows_of("claims", "P0").height == 6
    for chunk in dataset.stored[0].chunks:
        if dict(chunk.buckets)[by] != 0:
            (dataset.cache / chunk.path).unlink()
    assert dataset.scan("claims", parts[0]).collect().equals(found[0])


def test_a_window_is_inclusive(read):
    rows = "".join(f"B,C{day},2009-01-0{day},2009-01-09,P,{day}\n" for day in range(1, 5))
    dataset = read({"a.csv": KAGGLE_HEADER + rows}, since=date(2009, 1, 2), until=date(2009, 1, 3))
    assert (paid(dataset, "claims"), paid(dataset.history, "claims")) == (5, 6)
    with pytest.raises(InputError, match="run from 2009-01-01 to 2009-01-04"):
        read({}, since=date(2010, 1, 1))
