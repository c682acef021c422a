"""Samplers as steps of imbalanced-learn's pipelines."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import Pipeline, make_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

from claimsift import learn
from claimsift.core.errors import InputError

SAMPLERS = [learn.RUS(), learn.ROS(), learn.ROSRUS(), learn.ThinPositives(40), learn.SMOTE()]
CONTAINERS = {
    "polars": lambda X: X,
    "pandas": lambda X: X.to_pandas().set_axis(np.arange(len(X))[::-1]),
    "numpy": lambda X: X.to_numpy(),
    "list": lambda X: X.rows(),
    "csr_matrix": lambda X: sparse.csr_matrix(X.to_numpy()),
    "coo_array": lambda X: sparse.coo_array(X.to_numpy()),
}


@pytest.fixture(params=SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def sampler(request):
    return clone(request.param).set_params(random_state=0)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_pipeline_cross_validates_reproducibly(sampler, common, container):
    X, y = CONTAINERS[container](common[0].select("a", "b")), common[1]
    pipeline = make_pipeline(sampler, LogisticRegression())
    first, again = (
        cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc", error_score="raise") for _ in "12"
    )
    assert first.tolist() == again.tolist()
    assert first.min() > 0.8


def test_a_pipeline_is_searched_and_keeps_its_categories(sampler, gappy):
    X, y = gappy[0].to_pandas().astype({"side": "category"})[:1500], gappy[1][:1500]
    pipeline = Pipeline([("sample", sampler), ("learn", learn.LogisticClassifier())])
    search = GridSearchCV(pipeline, {"sample__random_state": [1, 2]}, cv=2, scoring="roc_auc").fit(X, y)
    first, second = search.cv_results_["mean_test_score"]
    assert 0.75 < first != second > 0.75
    assert search.best_estimator_[-1].schema_ == learn.Table.of(X).schema


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_sample_comes_in_the_containers_given(sampler, gappy, library):
    X, y = (
        gappy[0].cast({"side": pl.Categorical}),
        pl.Series("label", np.array(["clear", "flagged"])[gappy[1]]),
    )
    if library == "pandas":
        X, y = X.to_pandas(), y.to_pandas()
    rows, labels = make_pipeline(sampler).fit_resample(X, y)
    assert (type(rows), type(labels), labels.name) == (type(X), type(y), "label")
    assert (list(rows.columns), rows["side"].dtype) == (list(X.columns), X["side"].dtype)
    assert len(rows) == len(labels)
    assert (labels == "flagged").sum() == (40 if hasattr(sampler, "count") else len(rows) / 2)


def test_rows_stay_with_their_labels():
    X = pd.DataFrame({"row": range(100)}, index=range(100, 0, -1))
    rows, labels = learn.ROSRUS(random_state=np.random.RandomState(0)).fit_resample(X, X["row"] >= 90)
    assert labels.equals(rows["row"] >= 90)
    assert rows.index.is_unique


def test_smote_keeps_a_sparse_matrix_sparse():
    X, y = sparse.random_array((400, 300), density=0.01, rng=0, format="csr"), np.arange(400) < 40
    rows, _ = learn.SMOTE(random_state=0).fit_resample(X, y)
    assert isinstance(rows, sparse.csr_array)
    assert rows.nnz < 4 * X.nnz
    assert rows.toarray() == pytest.approx(
        learn.SMOTE(random_state=0).fit_resample(X.toarray(), y)[0], abs=1e-6
    )


def test_a_samplers_own_seed_outranks_the_learners(common):
    def fitted(sampler_seed, seed):
        sampler = learn.RUS(random_state=sampler_seed)
        return learn.LogisticClassifier(sampling=sampler, random_state=seed).fit(*common).coef_.tolist()

    assert fitted(0, 1) == fitted(0, 2)
    assert fitted(None, 1) != fitted(None, 2)


@pytest.mark.parametrize(
    ("y", "message"), [([0, 1], "3 rows but 2"), ([0, 1, 2], "binary"), (["fraud", "ok", "ok"], "'ok'")]
)
def test_unusable_labels_are_refused(sampler, y, message):
    with pytest.raises(InputError, match=message):
        sampler.fit_resample([[0], [1], [2]], y)
