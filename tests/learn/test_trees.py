import numpy as np
import pytest

from claimsift import learn
from claimsift.evaluate.metrics import auc


def test_two_bins_split_a_positive_column_at_its_median():
    x = np.arange(1.0, 1001)[:, None]
    scores = learn.like_spark("forest", n_jobs=1, random_state=0).fit(x, x[:, 0] > 800).predict_proba(x)[:, 1]
    assert scores == pytest.approx(np.repeat([0, 0.4], 500), abs=0.02)


def test_two_bins_keep_a_flag_and_its_gaps_apart():
    x = np.tile([1, 1, 1, 0, np.nan], 100)[:, None]
    for y in (x[:, 0] == 0, np.isnan(x[:, 0])):
        forest = learn.like_spark("forest", n_estimators=5, n_jobs=1, random_state=0).fit(x, y)
        assert forest.predict_proba(x)[:, 1] == pytest.approx(y.astype(float), abs=1e-6)


@pytest.mark.parametrize("name", ["logistic", "forest", "boosted"])
def test_the_rarity_studys_learners_learn(rare, name):
    (X, y), (unseen, truth) = rare
    fitted = learn.like_spark(name, sampling="rus 90:10", random_state=0).fit(X, y)
    assert auc(truth, fitted.predict_proba(unseen)[:, 1]) > 0.75


@pytest.mark.parametrize(
    "kind", ["TreeClassifier", "ForestClassifier", "BoostedTreesClassifier", "XGBoostClassifier"]
)
def test_importances_follow_the_tables_own_columns(common, kind):
    X, _ = common
    fitted = getattr(learn, kind)(3, random_state=0).fit(X, (X["kind"] == "x").to_numpy())
    assert X.columns[fitted.feature_importances_.argmax()] == "kind"
    assert fitted.feature_importances_.sum() == pytest.approx(1)


def test_fits_on_one_table_bin_it_once(common, monkeypatch):
    X, y = common
    table, copies, matrix = learn.Table.of(X), [], learn.Table.matrix
    monkeypatch.setattr(learn.Table, "matrix", lambda self: copies.append(self) or matrix(self))
    for sampling in (None, "ros 75:25", "ros 50:50"):
        learn.BoostedTreesClassifier(2, sampling=sampling, n_jobs=1).fit(table, y)
    assert copies == [table]
