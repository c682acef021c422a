"""HHS's Medicaid provider spending file, from either release to its leads."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import claimsift
from claimsift import InputError, simulate, sources
from claimsift.sources import dataset

HEADER = "BILLING_PROVIDER_NPI_NUM,SERVICING_PROVIDER_NPI_NUM,HCPCS_CODE,CLAIM_FROM_MONTH,"
FIRST, SECOND = (
    "TOTAL_UNIQUE_BENEFICIARIES,TOTAL_CLAIMS,TOTAL_PAID",
    "TOTAL_PATIENTS,TOTAL_CLAIM_LINES,TOTAL_PAID",
)
ROWS = """
9000000001,9000000002,T1019,2023-12{day},20,300,1000.25
9000000001,,T1019,2024-01{day},20,300,0
9000000001,9000000002,T1019,2024-03{day},20,300,400
9000000001,9000000002,T1019,2024-04{day},20,300,500
9000000003,A579105700,99213,2024-03{day},12,14,-20.5
9000000003,9000000003,99213,2024-04{day},12,14,70
,9000000002,99213,2024-04{day},30,30,900
0,9000000002,99213,2024-04{day},30,30,100
9000000003,,20,2024-05{day},12,12,600000000000
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "spending.csv").write_text(HEADER + SECOND + ROWS.format(day="-01"))
    return folder


@pytest.mark.parametrize(("counts", "day"), [(FIRST, ""), (SECOND, "-01")])
def test_every_dollar_of_either_release_is_accounted_for(folder, tmp_path, counts, day):
    (folder / "spending.csv").write_text(HEADER + counts + ROWS.format(day=day))
    (file,) = claimsift.inspect(folder)
    assert (file.kind, file.rows, file.bad_rows) == ("medicaid_spending", 9, 0)
    (balance,) = sources.reconcile([file]).balances
    assert (balance.read, balance.less[0].rows, balance.analysed) == (600_000_002_949.75, 3, 1949.75)
    scores = claimsift.run(folder, tmp_path / "out").scores
    assert sorted(scores["period", "paid"].rows()) == [(2023, 1000.25), (2024, 49.5), (2024, 900)]


@pytest.mark.parametrize("biller", ["", "9000000003"])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_row_with_a_blank_payment_is_set_aside_and_counted(tmp_path, biller, form):
    rows = HEADER + SECOND + ROWS.format(day="") + f"{biller},9000000002,99214,2024-04,30,30,\n"
    (path := tmp_path / f"spending.{form}").write_text(rows)
    if form == "parquet":
        pl.read_csv(rows.encode()).write_parquet(path)
    (file,) = claimsift.inspect(path)
    (balance,) = sources.reconcile([file]).balances
    assert (file.rows, file.bad_rows, balance.less[0].rows, balance.analysed) == (10, 0, 4, 1949.75)
    assert claimsift.run(path, tmp_path / "out").scores["paid"].sum() == 1949.75


def test_a_day_that_is_no_first_of_a_month_is_named(folder, tmp_path):
    (folder / "spending.csv").write_text(HEADER + SECOND + ROWS.format(day="-07"))
    with pytest.raises(InputError, match="line 2, column CLAIM_FROM_MONTH"):
        claimsift.run(folder, tmp_path / "out")


def test_two_releases_that_disagree_are_not_added_up(folder, tmp_path):
    (folder / "first.csv").write_text(HEADER + FIRST + ROWS.format(day="").replace(",500", ",800"))
    with pytest.raises(InputError, match="different figures"):
        claimsift.run(folder, tmp_path / "out")


def test_payment_after_an_exclusion_counts_from_the_next_whole_month_and_never_matches_npi_zero(
    folder, tmp_path
):
    (folder / "UPDATED.csv").write_text(
        "NPI,EXCLTYPE,EXCLDATE\n9000000002,1128a1,20240320\n0000000000,1128a1,20100120\n"
    )
    (finding,) = claimsift.run(folder, tmp_path / "out").findings.iter_rows(named=True)
    assert (finding["provider_id"], finding["amount"]) == ("9000000001", 500)
    assert "for 2024-04 (T1019), for the work of clinician 9000000002" in finding["detail"]


def test_nppes_gives_names_and_states(folder, tmp_path):
    state = "Provider Business Practice Location Address State Name"
    (folder / "npidata.csv").write_text(
        f"NPI,Provider Last Name (Legal Name),{state}\n9000000001,Oskmere,OH\n"
    )
    table = pl.read_parquet(claimsift.prepare(folder, tmp_path / "table.parquet")[0])
    assert dict(table["provider_id", "state"].rows()) == {"9000000001": "OH", "9000000003": None}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return simulate.medicaid(tmp_path_factory.mktemp("files") / "medicaid", providers=1800)


@pytest.fixture(scope="module")
def results(simulated, tmp_path_factory):
    return claimsift.run(simulated, tmp_path_factory.mktemp("results"))


def test_planted_schemes_are_named_and_intermediaries_and_seasons_are_spared(simulated, results):
    truth = pl.read_parquet(simulated[0].with_name(".truth.parquet")).drop_nulls("kind")
    named = truth.join(results.findings, on=["provider_id", "kind"], how="semi")
    assert named["scheme"].n_unique() == 6
    assert len(named) >= 0.9 * len(truth)
    assert results.findings.join(truth, on="provider_id", how="anti").is_empty()


def test_the_number_of_parts_changes_no_finding(simulated, results, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "PART_ROWS", 30_000)
    assert_frame_equal(
        claimsift.run(simulated[1], tmp_path).findings,
        results.findings.filter(pl.col("kind") != "billed_after_exclusion"),
    )


def test_it_has_a_profile(simulated, tmp_path):
    assert "T1019" in claimsift.explore(simulated, tmp_path / "profile.html")[0].read_text("utf-8")
