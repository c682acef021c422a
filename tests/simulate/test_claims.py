import polars as pl
import pytest

from claimsift import simulate
from claimsift.simulate.payer import files

PROVIDERS = 600


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("claims")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK", PROVIDERS // 2)
        simulate.claims(out, providers=PROVIDERS)
    return out


def read(path):
    table = pl.read_csv(path, null_values="NA", infer_schema=False)
    return table.with_columns(pl.col("^(.*Dt|DOD)$").str.to_date(), pl.col("^.*(Amt|Reimbursed)$").cast(int))


@pytest.fixture(scope="module")
def claims(folder):
    rows = pl.concat([read(path) for path in folder.glob("*patientdata.csv")], how="diagonal")
    return rows.join(read(folder / "Train_Beneficiarydata.csv"), on="BeneID", validate="m:1", how="left")


def test_headers_are_those_of_the_real_files(folder, outside, tmp_path):
    def header(path):
        return pl.read_csv(path, n_rows=0, infer_schema=False).columns

    for part in ("Inpatientdata", "Outpatientdata", "Beneficiarydata"):
        [real] = (outside / "kaggle" / "test").glob(f"*{part}*")
        assert header(folder / f"Train_{part}.csv") == header(real)
    simulate.claims(tmp_path, providers=5, layout="tuva")
    for name in ("medical_claim.csv", "eligibility.csv"):
        assert header(tmp_path / name) == header(outside / "tuva" / name)


def test_claims_are_whole_and_reconcile_with_their_patients(claims):
    assert len(claims) / PROVIDERS == pytest.approx(105, rel=0.05)
    assert claims["ClaimID"].is_unique().all()
    assert (claims["ClaimEndDt"] >= claims["ClaimStartDt"]).all()
    yearly = pl.col("IPAnnualReimbursementAmt") + pl.col("OPAnnualReimbursementAmt")
    assert claims.select((pl.col("InscClaimAmtReimbursed").sum().over("BeneID") == yearly).all()).item()


def test_most_patients_come_from_the_providers_own_county(claims):
    places = claims.group_by("Provider", "State", "County").len()
    assert 0.8 < places.group_by("Provider").agg(pl.col("len").max())["len"].sum() / len(claims) < 0.95


def during_a_stay(claims):
    stays = claims.drop_nulls("AdmissionDt").select("BeneID", enters="AdmissionDt", leaves="DischargeDt")
    inside = pl.col("ClaimStartDt").is_between("enters", "leaves", closed="none")
    return pl.col("ClaimID").is_in(claims.join(stays, on="BeneID").filter(inside)["ClaimID"].to_list())


def test_each_scheme_shows_in_the_files(folder, claims):
    truth = pl.read_parquet(folder / ".truth.parquet")
    paid, is_stay = pl.col("InscClaimAmtReimbursed"), pl.col("AdmissionDt").is_not_null()
    visit = pl.struct("BeneID", "ClaimStartDt")
    signs = {
        "after_death": (pl.col("ClaimStartDt") > pl.col("DOD").dt.month_end()).sum(),
        "overlapping_stays": (during_a_stay(claims) & is_stay).mean(),
        "outpatient_during_stay": (during_a_stay(claims) & ~is_stay).mean(),
        "billed_beyond_stay": (pl.col("ClaimEndDt") > pl.col("DischargeDt")).sum(),
        "impossible_day": pl.struct("AttendingPhysician", "ClaimStartDt").unique_counts().max(),
        "duplicate_claim": pl.struct("BeneID", "ClaimStartDt", paid).is_duplicated().mean(),
        "upcoding": paid.filter(~is_stay).log().mean(),
        "unbundling": (visit.unique_counts() >= 3).mean(),
        "padding": pl.col("ClmDiagnosisCode_6").filter(~is_stay).is_not_null().mean(),
        "excessive_services": pl.len() / pl.col("BeneID").n_unique(),
        "billing_spike": pl.col("ClaimStartDt").dt.month().unique_counts().max() / pl.len(),
        "shared_patients": 1 - pl.struct("State", "County").unique_counts().max() / pl.len(),
    }
    assert set(signs) == set(truth["scheme"])
    table = claims.group_by("Provider").agg(pl.len(), **signs).filter(pl.col("len") >= 25)
    table = table.join(truth, left_on="Provider", right_on="provider_id", how="left")
    honest = table.filter(pl.col("scheme").is_null())
    for scheme in signs:
        assert table.filter(pl.col("scheme") == scheme)[scheme].median() > honest[scheme].quantile(0.9), (
            scheme
        )
    assert honest["duplicate_claim"].max() > 0
    assert honest["outpatient_during_stay"].max() > 0


def test_labels_name_every_provider_and_are_imperfect(folder):
    labels = read(folder / "Train.csv")
    assert labels["Provider"].n_unique() == PROVIDERS
    yes = set(labels.filter(pl.col("PotentialFraud") == "Yes")["Provider"])
    planted = set(pl.read_parquet(folder / ".truth.parquet")["provider_id"])
    assert 0.7 < len(yes & planted) / len(planted) < 1
    assert yes - planted


def test_the_tuva_layout_has_lines_and_billing_after_exclusion(tmp_path):
    paths = simulate.claims(tmp_path, providers=300, layout="tuva", labels=False)
    assert "labels.csv" not in [path.name for path in paths]
    lines = pl.scan_csv(tmp_path / "medical_claim.csv", infer_schema=False).collect()
    assert not lines.select("claim_id", "claim_line_number").is_duplicated().any()
    assert lines.filter(pl.col("claim_type") == "professional")["hcpcs_code"].null_count() == 0
    listed = pl.read_csv(tmp_path / "UPDATED.csv", infer_schema=False)
    late = lines.join(listed, left_on="billing_npi", right_on="NPI").filter(
        pl.col("claim_start_date").str.replace_all("-", "") > pl.col("EXCLDATE")
    )
    truth = pl.read_parquet(tmp_path / ".truth.parquet").filter(pl.col("scheme") == "billed_after_exclusion")
    assert len(truth) > 0
    assert set(late["billing_npi"]) == set(truth["provider_id"])
