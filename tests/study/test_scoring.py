import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import claimsift
from claimsift import InputError, study
from claimsift.cli import app
from claimsift.study.report import write_report
from tests.study import made

STORED = Path(__file__).parent / "stored"
TREES = "[[grid]]\nlearner = 'tree'\nmax_depth = 20\nmin_leaf_weight = 1\nfolds = 2\nrepeats = 1\n"


def scored(folder, rows, model):
    rows.write_parquet(folder / "new.parquet")
    return claimsift.score(folder / "new.parquet", model, folder / "scored")


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("group", ["npi", None])
def test_no_provider_is_scored_by_a_model_that_saw_its_label(tmp_path, group):
    """A deep tree learns labels of pure noise by heart, so any sight of them would show."""
    rows = made.providers(600, years=1).drop("signal", *["npi"] * (not group))
    results = study.run(*made.write(tmp_path, rows, TREES), tmp_path / "out", target="fraud", group=group)
    scores = scored(tmp_path, rows, results.model).scores
    assert len(scores) == 600
    assert 0.4 < roc_auc_score(scores["label"], scores["score"]) < 0.6


def test_a_score_depends_on_no_other_row_and_needs_no_label(small, tmp_path):
    rows = made.providers(seed=1)
    whole = scored(tmp_path, rows, small.model).scores.select("provider_id", "period", "score")
    few = scored(tmp_path, rows.filter(pl.col("signal") > 1).drop("fraud"), small.model).scores
    keys = ["provider_id", "period"]
    assert_frame_equal(few.select(whole.columns), whole.join(few, on=keys, how="semi"), check_row_order=False)


def test_the_command_lists_leads_with_true_reasons(small, tmp_path):
    rows = made.providers(seed=1).with_columns(kind=pl.lit("unseen"))
    rows.write_parquet(tmp_path / "new.parquet")
    command = [
        "score",
        tmp_path / "new.parquet",
        "--model",
        small.model,
        "--out",
        tmp_path / "out",
        "--top",
        "7",
    ]
    result = CliRunner().invoke(app, list(map(str, command)))
    assert "Top 7 of 7 leads" in result.stdout
    leads = pl.read_csv(tmp_path / "out" / "leads.csv", schema_overrides={"provider_id": pl.String})
    assert leads["period"].unique().to_list() == [2022]
    assert leads["score"].is_sorted(descending=True)
    assert leads["reasons"].str.starts_with("Signal is ").all()
    assert not set(leads["provider_id"]) & set(rows.filter(fraud=1)["npi"])


def test_a_missing_column_is_refused_by_name(small, tmp_path):
    with pytest.raises(InputError, match="no column quirk_2"):
        scored(tmp_path, made.providers().drop("quirk_2"), small.model)


def test_a_damaged_or_newer_model_is_refused(small, tmp_path):
    model = shutil.copytree(small.model, tmp_path / "model")
    shutil.copy(STORED / "model" / "member.0.0.npz", model / "members.npz")
    with pytest.raises(InputError, match=r"members\.npz has changed"):
        scored(tmp_path, made.providers(), model)
    (model / "model.json").write_text(json.dumps({"kind": "study", "format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        scored(tmp_path, made.providers(), model)


def test_a_model_of_format_1_scores_as_it_did(tmp_path):
    expected = pl.read_csv(STORED / "scored.csv")
    scores = scored(tmp_path, expected.drop("score"), STORED / "model").scores.sort("provider_id")
    assert scores["score"].to_list() == pytest.approx(expected["score"].to_list(), rel=1e-5)


def test_results_of_format_1_still_open_and_draw(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    results = study.StudyResults.open(folder)
    write_report(results)
    assert f"{results.fits.filter(is_reference=False)['auc'].mean():.3f}" in results.report.read_text("utf-8")
    (folder / "study.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        study.StudyResults.open(folder)


def test_a_model_of_claims_in_format_1_scores_as_it_did_also_once_saved_again(tmp_path):
    files, model = STORED.parents[1] / "leads/stored/claims-1/files", STORED / "claims-model"
    expected = pl.read_csv(STORED / "claims-scores.csv")
    for name in ("first", "second"):
        results = claimsift.score(files, model, tmp_path / name)
        assert_frame_equal(results.scores[expected.columns], expected, check_row_order=False, rel_tol=1e-5)
        model = results.model
    assert json.loads((model / "model.json").read_text())["format_version"] == 2


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(
    ("provider", "year"), [("npi", "year"), ("NPI", "Year"), ("ProviderID", "period"), ("Rndrng_NPI", "year")]
)
def test_identifiers_and_years_are_no_inputs_even_as_numbers(tmp_path, provider, year):
    rows = made.providers(100).with_columns(
        npi=pl.col("npi").cast(pl.Int64),
        referrer=1_000_000_000 + pl.col("npi").cast(pl.Int64),
        claim_id=pl.int_range(pl.len()),
        data_year=pl.col("period"),
        count_claim_id=3 + pl.col("fraud"),
        years_in_practice=7,
        provider_1=pl.col("fraud"),
        paid_to_provider=500,
        tin=pl.col("kind"),
    )
    rows = rows.rename({"npi": provider, "period": year})
    results = study.run(*made.write(tmp_path, rows, TREES), tmp_path / "out", target="fraud")
    (table,) = results.index["tables"]
    assert set(table["numbers"]) == {
        "signal",
        "count_claim_id",
        "years_in_practice",
        "provider_1",
        "paid_to_provider",
        *rows.select("^quirk.*$").columns,
    }
    assert table["categories"] == ["kind"]
    assert (table["providers"], table["periods"]) == (100, [2020, 2021, 2022])
    assert "referrer is left out: it holds identifiers." in results.index["notes"]
    assert len(scored(tmp_path, rows, results.model).scores) == 300


@pytest.mark.usefixtures("no_report")
def test_a_study_reads_past_leads_as_run_does_also_when_resumed(tmp_path):
    files = claimsift.simulate.claims(tmp_path / "data", providers=150, labels=False, layout="tuva")
    billing = [path for path in files if path.name in ("medical_claim.csv", "eligibility.csv")]
    leads = claimsift.run(billing, tmp_path / "first", top=30).leads
    leads.select("provider_id", is_fraud=pl.col("rank") % 2).write_csv(labels := tmp_path / "labels.csv")
    (tmp_path / "study.toml").write_text(TREES)
    for _ in range(2):
        results = study.run(tmp_path / "study.toml", [*billing, labels], tmp_path / "study")
        assert "past leads rather than a fair sample" in " ".join(results.index["notes"])
        assert results.index["tables"][0]["rows"] == 150


def test_a_providers_highest_row_gives_its_dollars_too(small, tmp_path):
    rows = made.providers(20, years=1).drop("fraud")
    both = pl.concat([rows.with_columns(signal=-3.0, paid=1.0), rows.with_columns(signal=3.0, paid=2.0)])
    assert set(scored(tmp_path, both, small.model).scores["paid"]) == {2}


@pytest.mark.parametrize("damage", [{"folds": 3}, {"repeats": 0}, {"files": []}])
@pytest.mark.parametrize("is_format_1", [True, False])
def test_an_index_that_misstates_the_members_is_refused(small, tmp_path, damage, is_format_1):
    model = shutil.copytree(STORED / "model" if is_format_1 else small.model, tmp_path / "model")
    (model / "model.json").write_text(json.dumps(json.loads((model / "model.json").read_text()) | damage))
    with pytest.raises(InputError, match="damaged"):
        scored(tmp_path, made.providers(), model)
