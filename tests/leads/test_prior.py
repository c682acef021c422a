import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import claimsift
from claimsift.leads.model.prior import Prior
from claimsift.leads.training.prior import fit_prior
from claimsift.leads.training.ranker import train
from tests.made_up import Ranking, part_b

ROWS, PLANTED = part_b()


def fitted(folder, excluded):
    ranking = Ranking(folder, part_b_totals=ROWS)
    stated = ROWS.select("provider_id", pl.col("period").cast(pl.Int16))
    stated = stated.with_columns(label=pl.col("provider_id").is_in(excluded.implode()).cast(pl.Int8))
    labels = replace(ranking.labels, stated=stated, exclusions=pl.DataFrame({"start": [date(2022, 1, 1)]}))
    prior = fit_prior(ranking.providers, labels)
    table = ranking.providers.scan(2020).collect()
    return dict(zip(table["provider_id"], prior.log_odds(table, ranking.providers.peers(2020)), strict=True))


def test_it_learns_the_signal_and_never_from_the_providers_own_label(tmp_path):
    whole, without = fitted(tmp_path, PLANTED), fitted(tmp_path, PLANTED[1:])
    assert np.median([whole[provider] for provider in PLANTED]) > np.quantile(list(whole.values()), 0.9)
    assert whole[PLANTED[0]] == without[PLANTED[0]]
    assert sum(whole[provider] != without[provider] for provider in whole) > len(whole) / 2


def test_a_list_from_before_its_exclusions_were_known_does_not_use_it(tmp_path):
    ranking, day = Ranking(tmp_path, part_b_totals=ROWS), Prior.shipped().known_by
    used = [
        train(ranking.providers, ranking.labels, {}, 0, known_by=on).card.vocabulary.prior
        for on in (day - timedelta(1), day, None)
    ]
    assert used == [None, Prior.shipped(), Prior.shipped()]


def test_a_saved_model_keeps_the_prior_that_it_was_made_with(tmp_path, monkeypatch):
    files = claimsift.simulate.public(tmp_path / "files", providers=150, years=[2021], programs=["part_b"])
    files = [path for path in files if path.stem.endswith("_Prov")]
    first = claimsift.run(files, tmp_path / "first")
    monkeypatch.delattr(Prior, "shipped")
    assert "prior" in first.metrics["summary"]
    assert claimsift.score(files, first.model, tmp_path / "again").scores.equals(first.scores)


def test_the_script_gives_the_shipped_prior(outside):
    script = Path(__file__).parents[2] / "scripts" / "fit_prior.py"
    written = subprocess.check_output([sys.executable, script, outside / "partb_providers", outside / "leie"])
    for own, shipped in zip(Prior.model_validate_json(written).folds, Prior.shipped().folds, strict=True):
        assert own.gaps == pytest.approx(shipped.gaps, abs=0.002)


def test_extreme_prescribing_lifts_a_provider_whom_the_prior_finds_ordinary(tmp_path):
    alone = Ranking(tmp_path / "alone", part_b_totals=ROWS).scores
    ordinary, random = alone["provider_id"][len(alone) // 2], np.random.default_rng(1)
    times = pl.when(pl.col("provider_id") == ordinary).then(8).otherwise(1)
    claims = (pl.col("patients") * pl.Series(random.lognormal(1.5, 0.25, len(ROWS)))).round()
    drugs = ROWS.select(
        "provider_id", "period", "specialty", "state", "patients", claims=claims
    ).with_columns(
        paid=pl.col("claims") * pl.Series(random.lognormal(4, 0.25, len(ROWS))) * times,
        brand_claims=(pl.col("claims") * pl.Series(random.beta(10, 100, len(ROWS))) * times).round(),
    )
    both = Ranking(tmp_path / "both", part_b_totals=ROWS, part_d_totals=drugs)
    assert both.row(ordinary)["percentile"] > 99
    # Everyday differences in prescribing leave the prior's order nearly as it was.
    assert alone.join(both.scores, on="provider_id").select(pl.corr("score", "score_right")).item() > 0.9
