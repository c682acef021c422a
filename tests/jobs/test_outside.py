"""The ranker on real labels. The baselines are those published with the samples."""

import polars as pl
import pytest

import claimsift
from claimsift.evaluate.ranking import assess


def test_claims_beat_dollars_paid(outside, tmp_path):
    results = claimsift.run(outside / "kaggle/train", tmp_path)
    auc = results.metrics["quality"]["auc"]
    assert auc["baseline"]["value"] == pytest.approx(0.864, abs=0.001)
    assert auc["value"] > 0.91
    assert results.metrics["labels"] == {"positive": 440, "negative": 1652, "unlabelled": 0}
    assert any("3,318" in note for note in results.metrics["notes"])


def test_part_b_beats_dollars_paid(outside, tmp_path):
    metrics = claimsift.run([outside / "partb_providers", outside / "leie"], tmp_path).metrics
    assert metrics["quality"]["auc"]["baseline"]["value"] == pytest.approx(0.533, abs=0.001)
    assert metrics["quality"]["auc"]["value"] > 0.78
    assert (metrics["labels"]["positive"], metrics["labels"]["unlabelled"]) == (538, 34)


def test_labels_shuffled_among_providers_leave_nothing_to_learn(outside, tmp_path):
    files = sorted((outside / "kaggle/train").iterdir())
    billing = [path for path in files if "data" in path.name.lower()]
    (labels,) = set(files) - set(billing)
    pl.read_csv(labels).with_columns(pl.col("PotentialFraud").shuffle(seed=1)).write_csv(
        tmp_path / "Train.csv"
    )
    results = claimsift.run([*billing, tmp_path / "Train.csv"], tmp_path / "out")
    assert results.metrics["quality"]["auc"]["value"] == pytest.approx(0.5, abs=0.06)


def test_part_b_is_ranked_well_without_labels(outside, tmp_path):
    (table,) = claimsift.prepare([outside / "partb_providers", outside / "leie"], tmp_path / "table.parquet")
    results = claimsift.run(outside / "partb_providers", tmp_path / "out")
    scores = results.scores.drop("label").join(
        pl.read_parquet(table, columns=range(3)), on=["provider_id", "period"]
    )
    assert assess(scores)["auc"]["value"] > 0.75
    assert not any(
        "years old" in reason or "services" in reason for reason in results.leads["reasons"].explode()
    )


def test_the_surgeons_with_the_most_stages_a_case_are_leads(outside, tmp_path):
    folder = outside / "partb_lines/mohs"
    rows = pl.read_csv(next(folder.glob("*2021.csv")), infer_schema=False).cast({"Tot_Srvcs": float})
    first, further = (pl.col("Tot_Srvcs").filter(HCPCS_Cd=code).sum() for code in ("17311", "17312"))
    surgeons = (
        rows.group_by("Rndrng_NPI")
        .agg(cases=first, stages=1 + further / first)
        .filter(pl.col("cases") >= 100)
    )
    reasons = dict(claimsift.run(folder, tmp_path).leads.head(20)["provider_id", "reasons"].rows())
    for npi, _, stages in surgeons.top_k(5, by="stages").rows():
        assert any(f"17312 billed {stages - 1:.2f} times for each 17311" in each for each in reasons[npi])
