import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from claimsift.learn import ROS, LogisticClassifier, Table
from claimsift.learn.linear import logistic


def reference(X, y, weights=None, **settings):
    """scikit-learn's scores on the one-hot table."""
    inputs = Table.of(X).one_hot().astype(float)
    inputs[:, :6] = np.nan_to_num(StandardScaler().fit_transform(inputs[:, :6], sample_weight=weights))
    model = LogisticRegression(**{"solver": "newton-cholesky", "tol": 1e-10} | settings)
    return model.fit(inputs, y, weights).predict_proba(inputs)


@pytest.mark.parametrize("C", [0.01, 1, 1e4])
def test_matches_scikit_learn(gappy, C):
    X, y = gappy
    assert LogisticClassifier(C).fit(X, y).predict_proba(X) == pytest.approx(reference(X, y, C=C), abs=1e-6)


@pytest.mark.parametrize("balanced", [False, True])
def test_the_subsampled_solver_reaches_the_same_optimum(rare, balanced):
    X, y = rare[0]
    weights = ROS().weights(y, 0) if balanced else None
    scores = LogisticClassifier(random_state=0).fit(X, y, weights).predict_proba(X)
    assert np.allclose(scores, reference(X, y, weights), rtol=0.03, atol=0)


def test_a_wide_table_gets_the_same_fit(gappy, monkeypatch):
    X, y = gappy
    monkeypatch.setattr(logistic, "_MAX_NEWTON_INPUTS", 5)
    assert LogisticClassifier().fit(X, y).predict_proba(X) == pytest.approx(reference(X, y), abs=0.01)


def test_a_wide_sparse_table_gets_the_same_fit(gappy, monkeypatch):
    X, y = Table.of(gappy[0]).one_hot(), gappy[1]
    expected = LogisticClassifier().fit(X, y).predict_proba(X)
    monkeypatch.setattr(logistic, "_MAX_NEWTON_INPUTS", 5)
    assert LogisticClassifier().fit(sparse.csr_array(X), y).predict_proba(X) == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_l1_keeps_the_columns_that_matter(common, l1_ratio):
    fitted = LogisticClassifier(0.01, l1_ratio=l1_ratio, random_state=0).fit(*common)
    assert np.array(fitted.schema_.input_names())[fitted.coef_[0] != 0].tolist() == ["a", "b"]


def test_separable_and_repeated_columns_converge():
    x = np.linspace(-1, 1, 50)
    X = np.column_stack([x, x, np.ones(50)])
    assert np.array_equal(LogisticClassifier(1e8).fit(X, x > 0).predict(X), x > 0)


def test_stopping_short_warns(common):
    with pytest.warns(ConvergenceWarning):
        LogisticClassifier(max_iter=1).fit(*common)
