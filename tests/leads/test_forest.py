import lightgbm
import numpy as np
import pytest

from claimsift.leads.model.blend import TREES
from claimsift.leads.model.forest import Forest


@pytest.mark.parametrize(("rows", "randomised"), [(3000, False), (3000, True), (40, False), (10, False)])
def test_agrees_with_lightgbm_even_on_the_thresholds(rows, randomised):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(6, rows)).round(1).astype(np.float32)
    labels = numbers[0] * numbers[1] + numbers[2] > random.normal(size=rows)
    booster = lightgbm.train(TREES | {"extra_trees": randomised}, lightgbm.Dataset(numbers.T, labels))
    forest = Forest.of(booster)
    # LightGBM reads anything within 1e-35 of zero as zero.
    edges = random.choice([*forest.thresholds[abs(forest.thresholds) > 1e-30], np.float32(1)], size=(6, 700))
    new = np.hstack([numbers, edges, np.nextafter(edges, np.float32(9))])
    np.testing.assert_allclose(forest.log_odds(new), booster.predict(new.T, raw_score=True), atol=2e-5)
