import json
import random
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import claimsift
from claimsift import InputError
from claimsift.cases import Change, Snapshot, Store
from claimsift.cases.snapshot import Summary
from claimsift.jobs.snapshots import snapshot_of


@pytest.fixture(scope="module")
def results(public_files, tmp_path_factory):
    return claimsift.run(public_files, tmp_path_factory.mktemp("results"))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.relative_to(folder).parts[0] != "cache"}


def summary(files, year=2021):
    return next(files.glob(f"*D{year % 100}_Prov.csv"))


def test_writes_the_documented_files_and_columns(results):
    leads = pl.read_csv(results.folder / "leads.csv", schema_overrides={"provider_id": pl.String})
    assert ",".join(leads.columns).startswith(
        "rank,provider_id,name,specialty,state,period,score,percentile,paid,exposure,reasons"
    )
    assert leads["rank"].to_list() == list(range(1, 51))
    by_score = leads.join(results.findings, on="provider_id", how="anti", maintain_order="left")
    assert by_score["score"].is_sorted(descending=True)
    assert set(leads["period"]) == {2021}
    assert (leads["exposure"] <= leads["paid"]).all()
    assert results.scores.columns[:5] == ["provider_id", "period", "score", "flagged", "label"]
    findings = pl.read_csv(results.folder / "findings.csv")
    assert findings.columns[:5] == ["provider_id", "kind", "claim_ids", "amount", "detail"]
    assert results.metrics["method"] == "labels"
    assert results.manifest["simulated"]
    assert leads["provider_id"][0] in results.report.read_text(encoding="utf-8")


def test_rows_and_dollars_reconcile_and_the_excluded_are_leads_only_for_billing_since(results, public_files):
    given = pl.read_csv(summary(public_files), infer_schema=False)
    latest = results.scores.filter(period=2021)
    assert set(latest["provider_id"]) == set(given["Rndrng_NPI"])
    assert latest["paid"].sum() == pytest.approx(given["Tot_Mdcr_Pymt_Amt"].cast(pl.Float64).sum())
    excluded = set(pl.read_csv(public_files / "UPDATED.csv", infer_schema=False)["NPI"])
    assert excluded & set(latest["provider_id"][:50])
    still_billing = set(results.findings.filter(kind="billed_after_exclusion")["provider_id"])
    assert excluded & set(results.leads["provider_id"]) == still_billing
    assert set(results.leads["provider_id"][: len(still_billing)]) == still_billing


def test_the_order_of_files_and_rows_changes_nothing(results, public_files, tmp_path):
    files = shutil.copytree(public_files, tmp_path / "files")
    for path in files.glob("*.csv"):
        header, *rows = path.read_bytes().splitlines(keepends=True)
        random.Random(0).shuffle(rows)
        path.write_bytes(b"".join([header, *rows]))
    again = claimsift.run(sorted(files.glob("*.csv"), reverse=True), tmp_path / "out")
    assert_frame_equal(again.scores, results.scores, check_exact=True)
    assert_frame_equal(again.leads, results.leads)


def test_score_gives_the_scores_of_run_and_refits_nothing(results, public_files, tmp_path):
    scored = claimsift.score(public_files, results.model, tmp_path / "all")
    assert_frame_equal(scored.scores, results.scores)

    last = results.leads.tail(5)
    few = last["provider_id"].to_list()
    for path in public_files.glob("MUP_*.csv"):
        rows = pl.read_csv(path, infer_schema=False).filter(pl.col("Rndrng_NPI").is_in(few))
        rows.write_csv(tmp_path / path.name)
    alone = claimsift.score(list(tmp_path.glob("*.csv")), results.model, tmp_path / "few")
    assert alone.leads["provider_id"].to_list() == few
    assert alone.leads["score"].to_list() == pytest.approx(last["score"].to_list(), rel=1e-4)


def test_score_names_what_the_files_lack(results, public_files, claim_files, tmp_path):
    with pytest.raises(InputError, match="Part B line file"):
        claimsift.score(summary(public_files), results.model, tmp_path / "out")
    with pytest.raises(InputError, match="Part B by-provider file"):
        claimsift.score(claim_files, results.model, tmp_path / "out")
    files = shutil.copytree(public_files, tmp_path / "files")
    pl.read_csv(summary(files), infer_schema=False).drop("Bene_Avg_Age").write_csv(summary(files))
    with pytest.raises(InputError, match="Bene_Avg_Age"):
        claimsift.score(files, results.model, tmp_path / "out")


@pytest.mark.parametrize("name", ["model.json", "members.npz", "norms"])
def test_a_damaged_model_is_refused(results, public_files, tmp_path, name):
    path = shutil.copytree(results.model, tmp_path / "model") / name
    path = next(path.iterdir()) if path.is_dir() else path
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="is damaged"):
        claimsift.score(public_files, tmp_path / "model", tmp_path / "out")


def test_a_newer_model_is_refused_by_name(results, public_files, tmp_path):
    index = shutil.copytree(results.model, tmp_path / "model") / "model.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        claimsift.score(public_files, index.parent, tmp_path / "out")


HEADER = "Rndrng_NPI,Rndrng_Prvdr_Type,Tot_Benes,Tot_Srvcs,Tot_Mdcr_Pymt_Amt\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no (data )?files"),
        ("colour,shape\nred,round\n", "part_b_2021.csv"),
        ("Rndrng_NPI,Rndrng_Prvdr_Type,Tot_Benes,Tot_Srvcs\n9000000001,Urology,20,40\n", "Tot_Mdcr_Pymt_Amt"),
        (HEADER + "9000000001,Urology,20,40,900\n9000000002,Urology,20,lots,900\n", "line 3.*Tot_Srvcs"),
    ],
)
def test_bad_input_is_named_and_leaves_earlier_results(results, tmp_path, text, message):
    if text:
        (tmp_path / "part_b_2021.csv").write_text(text)
    before = contents(results.folder)
    with pytest.raises(InputError, match=message):
        claimsift.run(tmp_path, results.folder)
    assert contents(results.folder) == before


def test_skipped_rows_are_listed_until_a_run_skips_none(tmp_path):
    path, good = tmp_path / "part_b_2021.csv", HEADER + "9000000001,Urology,20,40,900\n"
    path.write_text(good + "9000000002,Urology,20,lots,900\n")
    assert len(claimsift.run(path, tmp_path / "out", skip_bad_rows=True).scores) == 1
    assert pl.read_csv(tmp_path / "out" / "rejected.csv")["line"].to_list() == [3]
    path.write_text(good)
    claimsift.run(path, tmp_path / "out")
    assert not (tmp_path / "out" / "rejected.csv").exists()


def test_reviewed_providers_leave_the_list_until_there_is_new_evidence(claim_files, tmp_path):
    first = claimsift.run(claim_files, tmp_path)
    strong = first.findings.filter(pl.col("strength") > 3)["provider_id"].implode()
    confirmed, cleared, reopened = first.leads.filter(pl.col("provider_id").is_in(strong))["provider_id"][:3]
    store = Store(tmp_path)
    store.record(confirmed, status=Change("new", "confirmed"))
    for provider, seen in ((cleared, snapshot_of(first, cleared)), (reopened, Snapshot(Summary()))):
        store.record(provider, status=Change("new", "cleared"), snapshot=seen)

    second = claimsift.run(claim_files, tmp_path)
    assert set(second.leads["provider_id"]) & {confirmed, cleared, reopened} == {reopened}
    labelled = second.scores.drop_nulls("label")
    assert dict(labelled["provider_id", "label"].rows()) == {confirmed: 1, cleared: 0, reopened: 0}


def test_reviewed_cases_never_enter_a_measure_of_quality(results, public_files, claim_files, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "public")
    for provider in results.leads["provider_id"][-15:]:
        Store(folder).record(provider, status=Change("new", "confirmed"))
    again = claimsift.run(public_files, folder)
    assert again.metrics["labels"]["positive"] > results.metrics["labels"]["positive"]
    assert_frame_equal(
        *(each.scores["provider_id", "period", "outcome"] for each in (again, results)), check_row_order=False
    )
    assert again.metrics["quality"]["positives"] == results.metrics["quality"]["positives"]

    for provider in claimsift.run(claim_files, tmp_path / "claims").leads["provider_id"][:15]:
        Store(tmp_path / "claims").record(provider, status=Change("new", "confirmed"))
    assert claimsift.run(claim_files, tmp_path / "claims").metrics["quality"] is None


def test_a_window_takes_only_its_claims(claim_files, tmp_path):
    claims = pl.concat(
        pl.read_csv(path, columns=["ClaimStartDt", "InscClaimAmtReimbursed"], try_parse_dates=True)
        for path in claim_files.glob("*patientdata.csv")
    )
    in_june = claims.filter(pl.col("ClaimStartDt").dt.strftime("%Y-%m") == "2009-06")
    june = claimsift.run(claim_files, tmp_path, since="2009-06-01", until="2009-06-30")
    assert june.scores["paid"].sum() == pytest.approx(in_june["InscClaimAmtReimbursed"].sum())
    with pytest.raises(InputError, match="The claims run from 200"):
        claimsift.run(claim_files, tmp_path, since="2020-01-01")


def test_a_years_model_scores_a_quarter_on_the_same_scale(claim_files, tmp_path):
    year = claimsift.run(claim_files, tmp_path)
    model, usual = contents(year.model), year.scores["score"].median()
    quarter = claimsift.score(claim_files, year.model, tmp_path, since="2009-06-01", until="2009-08-31")
    assert contents(year.model) == model
    assert usual / 2 < quarter.scores["score"].median() < usual * 2


def test_a_half_years_model_does_not_inflate_a_years_scores(claim_files, tmp_path):
    half = claimsift.run(claim_files, tmp_path / "half", since="2009-01-01", until="2009-06-30")
    year, usual = (
        claimsift.score(claim_files, half.model, tmp_path / "year"),
        half.scores["score"].median(),
    )
    assert usual / 2 < year.scores["score"].median() < usual * 2


def test_a_year_with_other_files_than_the_model_learned_from_is_ranked_against_peers(public_files, tmp_path):
    later = claimsift.simulate.public(tmp_path / "later", providers=300, years=[2030], programs=["part_b"])
    lines = next(path for path in later if path.stem.endswith("_Svc"))
    results = claimsift.run(
        [summary(public_files, 2020), public_files / "UPDATED.csv", lines], tmp_path / "out"
    )
    assert results.metrics["method"] == "labels"
    assert (results.scores["unfamiliar"] == (results.scores["period"] == 2030)).all()


def test_a_program_that_ends_before_the_latest_year_is_named(public_files, tmp_path):
    later = claimsift.simulate.public(tmp_path / "later", providers=100, years=[2022], programs=["part_d"])
    files = [summary(public_files), *(path for path in later if path.name.startswith("MUP"))]
    assert "the Part B files end in 2021" in claimsift.run(files, tmp_path / "out").metrics["notes"][0]


def test_a_label_file_may_name_its_columns_in_the_mapping_and_have_ids_without_their_zeros(tmp_path):
    (files := tmp_path / "files").mkdir()
    (files / "claims.csv").write_text("Biller,Member,Day,Amount\n007,A,2023-01-05,10\n008,B,2023-01-06,20\n")
    (files / "cases.csv").write_text("Biller,Status\n7,confirmed\n008,cleared\n")
    (mapping := tmp_path / "mapping.toml").write_text(
        '[claims]\nprovider_id="Biller"\npatient_id="Member"\nstart_date="Day"\npaid="Amount"\n'
        '[labels]\nprovider_id="Biller"\nis_fraud="Status"'
    )
    scores = claimsift.run(files, tmp_path / "out", mapping=mapping).scores
    assert dict(scores["provider_id", "label"].rows()) == {"007": 1, "008": 0}


def test_prepare_writes_the_labelled_table(results, public_files, tmp_path):
    (path,) = claimsift.prepare(public_files, tmp_path / "table.parquet")
    table, keys = pl.read_parquet(path), ["provider_id", "period", "label"]
    assert table.columns[:3] == keys
    assert {"part_b_services_per_patient", "part_b_services_per_patient_gap"} < set(table.columns)
    assert_frame_equal(table[keys], results.scores[keys], check_row_order=False)
    assert [each.name for each in tmp_path.iterdir()] == ["table.parquet"]
