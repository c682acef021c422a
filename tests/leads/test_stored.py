"""Models that a release saved, each beside simulated files and the scores that it gave them.

Never make these again. A change that fails here needs a new format version and a migration.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import claimsift
from claimsift.features.public import lines

STORED = Path(__file__).with_name("stored")


def prices_by_visit(folder):
    """What a format 1 model took a Part B code's price to be: dollars a visit, in any place."""
    codes = pl.read_parquet(max((folder / "model" / "norms").glob("part_b_codes.*")))
    prices = codes.group_by("code").agg(usual_price=pl.sum("paid") / pl.sum("visits"))
    return prices.join(pl.DataFrame({"variant": ["F", "O"]}), how="cross")


@pytest.mark.parametrize("name", ["public-1", "claims-1"])
def test_a_stored_model_still_gives_its_scores(name, tmp_path, monkeypatch):
    # One formula has since been corrected. With its old inputs, everything else must give the old scores.
    if name == "public-1":
        monkeypatch.setattr(lines, "_prices", lambda _: prices_by_visit(STORED / name))
        monkeypatch.setattr(lines, "_UNITS", pl.coalesce("patient_days", "claims"))
    results = claimsift.score(STORED / name / "files", STORED / name / "model", tmp_path)
    expected = pl.read_csv(STORED / name / "scores.csv", schema_overrides={"provider_id": pl.String})
    assert results.metrics["method"] == "labels"
    assert_frame_equal(results.scores[expected.columns], expected, check_row_order=False, rel_tol=1e-3)
