"""What every learner must do."""

import inspect
import re
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from claimsift import learn
from claimsift.core.errors import InputError
from claimsift.evaluate.metrics import auc

LEARNERS = [
    learn.NeuralNetClassifier(epochs=15, batch_size=32, learning_rate=0.01, dropout=0.1, random_state=0),
    learn.LogisticClassifier(random_state=0),
    learn.TreeClassifier(random_state=0),
    learn.ForestClassifier(10, n_jobs=1, random_state=0),
    learn.BoostedTreesClassifier(10, learning_rate=0.3, n_jobs=1, random_state=0),
    learn.XGBoostClassifier(10, learning_rate=0.3, n_jobs=1, random_state=0),
]


@pytest.fixture(params=LEARNERS, ids=lambda learner: type(learner).__name__)
def learner(request):
    return clone(request.param)


def scores(learner, X):
    return learner.predict_proba(X)[:, 1]


@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_checks(learner):
    # scikit-learn excuses its own forests and boosted trees from this one check too.
    reason = {
        learn.NeuralNetClassifier: "repeated rows fall in different batches",
        learn.ForestClassifier: "repeated rows are bagged apart",
        learn.BoostedTreesClassifier: "bins are placed by rows, not by weight",
    }.get(type(learner))
    if isinstance(learner, learn.TreeClassifier):
        learner.set_params(min_leaf_weight=1)  # the default counts positive rows, which repeats would change
    excused = {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse") if reason
    }
    results = check_estimator(learner, expected_failed_checks=excused, on_fail=None)
    assert len(results) > 50
    assert {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    } == {}


@pytest.mark.parametrize("sampling", [None, "rus 90:10"])
def test_learns_at_three_positives_in_ten_thousand(learner, rare, sampling):
    (X, y), (unseen, truth) = rare
    default = type(learner)(sampling=sampling, random_state=0)
    if sampling is None:  # fewer rounds than the default, for time
        quick = {"epochs": 6, "n_estimators": 20, "n_jobs": 1}
        default.set_params(**{name: value for name, value in quick.items() if name in default.get_params()})
    assert y.mean() < 0.0004
    assert auc(truth, scores(default.fit(X, y), unseen)) > 0.78


def test_every_kind_of_table_gives_the_same_scores(learner, gappy):
    X, y = gappy
    expected = scores(learner.fit(X, y), X)
    pandas = X.to_pandas()
    categorical = X.cast({"kind": pl.Categorical}), pandas.astype({"kind": "category", "side": object})
    for table in (pandas, *categorical, X.to_numpy(), learn.Table.of(X)):
        assert np.array_equal(scores(clone(learner).fit(table, y), table), expected)


def test_a_row_scores_the_same_alone_and_with_a_new_level(learner, gappy):
    X, y = gappy
    expected = scores(learner.fit(X, y), X)
    assert scores(learner, X[0]) == pytest.approx(expected[:1])
    assert scores(learner, learn.Table.of(X[1:3])) == pytest.approx(expected[1:3])
    assert auc(y, scores(learner, X.with_columns(side=pl.lit("new")))) > 0.75


@pytest.mark.parametrize("column", ["a", "kind"])
def test_learns_from_one_column(learner, common, column):
    X, y = common
    assert auc(y, scores(learner.fit(X.select(column), y), X.select(column))) > 0.55


def test_saves_and_loads(learner, gappy, tmp_path):
    X, y = gappy
    names = np.array(["clear", "flagged"], dtype=object)[y]
    learner.set_params(sampling=learn.ROSRUS("80:20", 0.5), class_weight={"flagged": 2}, correct_prior=True)
    learn.save(learner.fit(X, names), tmp_path / "model")
    loaded = learn.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(X), learner.predict_proba(X))
    assert np.array_equal(loaded.predict(X), learner.predict(X))
    assert repr(loaded) == repr(learner)
    assert all(array.dtype != object for array in learn.to_arrays(learner).values())


def test_a_damaged_file_is_refused(common, tmp_path):
    path = tmp_path / "model"
    learn.save(learn.TreeClassifier().fit(*common), path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot be read as a saved learner"):
        learn.load(path)


@pytest.mark.parametrize("kind", ["TreeClassifier", "LogisticClassifier"])
def test_arrays_of_another_model_are_refused(common, kind):
    X, y = common
    wide, narrow = (learn.to_arrays(getattr(learn, kind)().fit(table, y)) for table in (X, X.select("a")))
    with pytest.raises(InputError, match="do not fit its columns"):
        learn.from_arrays(wide | {"index": narrow["index"]})


def test_sharing_a_table_between_fits_and_threads_changes_nothing(learner, common):
    X, y = common
    shared = learn.Table.of(X).take(np.arange(500, 3000))
    cells = [clone(learner).set_params(sampling=name) for name in ("ros 65:35", None, "rus", None)]
    alone = [scores(clone(cell).fit(X[500:], y[500:]), X) for cell in cells]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda cell: scores(cell.fit(shared, y[500:]), X), cells))
    assert np.array_equal(together, alone)
    assert not np.array_equal(alone[0], alone[1])


def test_a_row_without_weight_teaches_nothing(learner, common):
    X, y = common
    kept = np.arange(len(y)) % 3 > 0
    weighted = clone(learner).fit(X, np.where(kept, y, 1 - y), sample_weight=kept)
    assert scores(weighted, X) == pytest.approx(scores(learner.fit(X.filter(kept), y[kept]), X))


@pytest.mark.parametrize(
    "setting", [{"sampling": "ros"}, {"sampling": "smote"}, {"class_weight": "balanced"}]
)
def test_scores_can_be_corrected_to_the_true_prior(learner, common, setting):
    X, y = common
    assert scores(learner.set_params(**setting).fit(X, y), X).mean() > 2 * y.mean()
    assert scores(learner.set_params(correct_prior=True), X).mean() == pytest.approx(y.mean(), rel=0.45)


def test_works_in_a_pipeline_under_grid_search(learner, common):
    X, y = common
    pipeline = make_pipeline(FunctionTransformer(), learner.set_params(sampling=learn.RUS()))
    grid = {f"{pipeline.steps[-1][0]}__sampling__ratio": ["50:50", "80:20"]}
    assert GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc").fit(X, y).best_score_ > 0.75


@pytest.mark.parametrize("sampling", [None, "rus", "smote 80:20"])
def test_takes_the_sparse_output_of_a_column_transformer(learner, common, sampling):
    X, y = common
    X = X.with_columns(clinic=(pl.int_range(pl.len()) % 40).cast(str))
    columns = make_column_transformer((StandardScaler(), ["a", "b"]), (OneHotEncoder(), ["kind", "clinic"]))
    pipeline = make_pipeline(columns, learner.set_params(sampling=sampling)).fit(X[:2000], y[:2000])
    assert sparse.issparse(columns.transform(X))
    assert auc(y[2000:], scores(pipeline, X[2000:])) > 0.7


@pytest.mark.parametrize("gaps", [False, True])
def test_sparse_and_dense_input_give_the_same_scores(learner, common, gappy, gaps, monkeypatch):
    monkeypatch.setattr("claimsift.learn.table._DENSE_CELLS", 5000)
    X, y = gappy if gaps else common
    dense = learn.Table.of(X).one_hot()
    expected = scores(clone(learner).fit(dense, y), dense)
    learner.fit(sparse.csr_array(dense), y)
    for given in (dense, sparse.csc_matrix(dense)):
        assert scores(learner, given) == pytest.approx(expected, abs=1e-6)


def test_a_wide_sparse_matrix_is_never_dense_all_at_once(learner):
    X, y = (
        sparse.random_array((10_000, 4000), density=0.001, rng=0, format="csr"),
        np.arange(10_000) % 10 == 0,
    )
    learner.set_params(**{"epochs": 1} if hasattr(learner, "epochs") else {})
    if isinstance(learner, learn.XGBoostClassifier):  # It makes its sample dense.
        learner.set_params(sampling="rus")
    tracemalloc.start()
    try:
        scores(learner.fit(X, y), X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.75 * 4 * np.prod(X.shape)


@pytest.mark.parametrize("name", [name for name in learn.__all__ if callable(getattr(learn, name))])
def test_every_parameter_is_documented_once(name):
    public = getattr(learn, name)
    section = re.search(r"Parameters\n-+\n(.*?)\n\nExamples", inspect.getdoc(public), re.DOTALL)[1]
    entries = re.findall(r"^\**(\w[\w, ]*?)(?: :|$)", section, re.MULTILINE)
    parameters = [name for name in inspect.signature(public).parameters if not name.startswith("_")]
    assert sorted(", ".join(entries).split(", ")) == sorted(parameters)


def test_random_search_refits_its_best(learner, common):
    X, y = common
    search = learn.random_search(learner, X[:800], y[:800], draws=2, folds=2, groups=np.arange(800) // 2)
    assert search.best_score_ == max(search.cv_results_["mean_test_score"])
    assert search.best_params_.items() <= search.best_estimator_.get_params().items()
    assert auc(y[800:], scores(search, X[800:])) > 0.65


@pytest.mark.parametrize(
    ("name", "positive", "negative"), [("ratio", 9, 1), ("share", 0.9, 0.1), ("balanced", 5, 5 / 9)]
)
def test_named_class_weights(common, name, positive, negative):
    X, y = common[0][:100], np.arange(100) % 10 == 0
    named = learn.LogisticClassifier(class_weight=name).fit(X, y)
    assert named.coef_ == pytest.approx(
        learn.LogisticClassifier().fit(X, y, np.where(y, positive, negative)).coef_
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": -1}, "'C' parameter"),
        ({"sampling": "up"}, "Unknown sampling"),
        ({"class_weight": {7: 1}}, "is {7"),
    ],
)
def test_bad_settings_are_named(common, settings, message):
    with pytest.raises(InputError, match=message):
        learn.LogisticClassifier(**settings).fit(*common)


def test_importing_the_package_loads_nothing_heavy():
    code = (
        "import sys, claimsift.learn; print({'numba', 'sklearn', 'lightgbm', 'xgboost'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
