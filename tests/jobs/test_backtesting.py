from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import claimsift
from claimsift import InputError
from claimsift.leads.backtest.list_dates import month_end
from tests.made_up import claims, part_b

HEADERS = {
    "provider_id": "Rndrng_NPI",
    "specialty": "Rndrng_Prvdr_Type",
    "state": "Rndrng_Prvdr_State_Abrvtn",
    "patients": "Tot_Benes",
    "services": "Tot_Srvcs",
    "paid": "Tot_Mdcr_Pymt_Amt",
    "charged": "Tot_Sbmtd_Chrg",
}
IDS, PLANTED = part_b(600, planted=0.1)[0]["provider_id"], part_b(600, planted=0.1)[1]
#: The list for 2018 is made on 2020-05-31, and its horizon ends on 2022-05-31.
FIRST_LIST = date(2020, 5, 31)
KNOWN, WITHIN, BEYOND = PLANTED[:25], PLANTED[25:45], PLANTED[45:]
EXCLUDED = {"20200531": KNOWN, "20210531": WITHIN, "20220601": BEYOND}


def write_public(folder, exclusions, later_seed=0, reinstated="00000000"):
    folder.mkdir()
    for year, seed in ((2018, 0), (2019, later_seed)):
        rows, _ = part_b(600, year, seed, planted=0.1)
        rows.drop("period").rename(HEADERS).write_csv(folder / f"part_b_{year}.csv")
    entries = [
        {"LASTNAME": "SIMULATED", "NPI": npi, "EXCLTYPE": "1128a1", "EXCLDATE": day, "REINDATE": reinstated}
        for day, npis in exclusions.items()
        for npi in npis
    ]
    pl.DataFrame(entries).write_csv(folder / "UPDATED.csv")
    return folder


def lists(folder, day):
    return pl.read_parquet(folder / "backtest.parquet").filter(scored_on=day)


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backtest")
    return claimsift.backtest(write_public(folder / "files", EXCLUDED), folder / "out"), folder / "out"


def test_counts_the_cases_inside_the_horizon_among_those_not_yet_known(replayed):
    figures, folder = replayed
    first, second = figures["moments"]
    assert (first["scored_on"], first["horizon_ends"]) == ("2020-05-31", "2022-05-31")
    assert (first["trained_on"], first["already_known"], first["cases"]) == (25, 25, 20)
    assert (first["horizon_has_run_out"], second["horizon_has_run_out"]) == (True, False)
    assert figures["overall"]["cases"] == 20

    rows = lists(folder, FIRST_LIST)
    assert set(rows["provider_id"]) == set(IDS) - set(KNOWN)
    for ranking in ("score", "paid"):
        caught = rows.top_k(100, by=ranking).filter(pl.col("provider_id").is_in(WITHIN.implode()))
        result = first["results"][ranking]["top_100"]
        assert result["caught"] == len(caught) > 0
        assert result["recall"]["low"] < result["recall"]["value"] == len(caught) / 20
        assert result["lift"]["value"] == pytest.approx((len(caught) / 100) / (20 / 575))
        assert result["dollars"]["value"] == pytest.approx(caught["paid"].sum())
        assert result["months_of_warning"]["value"] == pytest.approx(12, abs=0.05)
    assert set(first["results"]) == {"score", "paid", "neural", "rarity"}
    assert "not run out" in (folder / "backtest.html").read_text(encoding="utf-8")


def test_nothing_after_a_scoring_date_changes_its_scores(replayed, tmp_path):
    """Later billing, later exclusions and later reinstatements all differ."""
    others = IDS.filter(~IDS.is_in(KNOWN.implode()))
    exclusions = {"20200531": KNOWN, "20200601": others[:60]}
    files = write_public(tmp_path / "files", exclusions, later_seed=5, reinstated="20210101")
    claimsift.backtest(files, tmp_path / "out")
    before, after = (lists(folder, FIRST_LIST) for folder in (replayed[1], tmp_path / "out"))
    assert_frame_equal(before.drop("outcome_date"), after.drop("outcome_date"), check_exact=True)
    assert not before["outcome_date"].equals(after["outcome_date"])


def test_nothing_after_a_scoring_date_changes_its_scores_on_claims(tmp_path):
    day, rows = date(2020, 3, 31), claims(120).filter(pl.col("start_date") < date(2020, 7, 1))
    providers = rows["provider_id"].unique().sort()

    def replay(name, rows, later_cases, died):
        (files := tmp_path / name).mkdir()
        rows.select(
            BeneID="patient_id",
            ClaimID="claim_id",
            ClaimStartDt="start_date",
            ClaimEndDt="start_date",
            Provider="provider_id",
            InscClaimAmtReimbursed="paid",
        ).write_csv(files / "Outpatient.csv")
        patients = rows.select(BeneID=pl.col("patient_id").unique().sort(), DOB=date(1940, 1, 1), DOD=died)
        patients.with_columns(
            OPAnnualReimbursementAmt=rows["paid"].sum() + np.arange(len(patients))
        ).write_csv(files / "Beneficiary.csv")
        known = [day] * 30 + [date(2020, 9, 1)] * len(later_cases)
        cases = pl.DataFrame({"Provider": pl.concat([providers[:30], later_cases]), "Date": known})
        cases.write_csv(files / "cases.csv")
        figures = claimsift.backtest(files, tmp_path / f"{name}-out", horizon=6, cases=files / "cases.csv")
        assert figures["moments"][0]["method"] == "confirmed_cases"
        return lists(tmp_path / f"{name}-out", day).drop("outcome_date")

    inflated = rows.with_columns(pl.col("paid") * pl.when(pl.col("start_date") > day).then(9).otherwise(1))
    one = replay("one", rows, providers[30:40], pl.lit(None, pl.Date))
    other = replay("other", inflated, providers[60:90], date(2020, 5, 1))
    assert_frame_equal(one, other, check_exact=True)


def test_labels_without_dates_are_refused(claim_files, tmp_path):
    with pytest.raises(InputError, match="outcomes with dates"):
        claimsift.backtest(claim_files, tmp_path)


def test_month_ends():
    assert month_end(date(2018, 12, 31), 17) == date(2020, 5, 31)
    assert month_end(date(2019, 11, 2), 3) == date(2020, 2, 29)
