"""The arrays that hold fitted trees, against the predictions of the libraries that grew them."""

import subprocess
import sys

import lightgbm
import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

from claimsift import learn
from claimsift.learn.trees import nodes

LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda matrix: np.asfortranarray(matrix.repeat(2, 0))[::2],
]


@pytest.fixture(scope="module")
def tables(gappy):
    """A table with a category of 70 levels, and the same with gaps and levels that it never had."""
    X, y = gappy
    row = pl.int_range(pl.len())
    X = X.with_columns(pl.col("c") - 50, wide=((row // 3 * 2 + pl.Series(y) * (row % 3)) % 70).cast(str))
    odd = X.with_columns(pl.when(row % 3 > 0).then(pl.col("b", "c")), pl.col("wide").replace("14", "new"))
    table = learn.Table.of(X)
    return table, learn.Table.of(odd, like=table.schema), y


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("leaves", [2, 33, 34, 200])
def test_categories_and_gaps_score_as_in_lightgbm(tables, leaves, layout):
    table, odd, y = tables
    settings = {"max_cat_to_onehot": 99, "min_data_in_leaf": 2, "verbosity": -1, "num_threads": 1}
    data = lightgbm.Dataset(table.matrix(), y, categorical_feature=[6, 7, 8])
    booster = lightgbm.train(settings | {"num_leaves": leaves}, data, 20)
    trees = nodes.from_lightgbm(booster.model_to_string())
    assert nodes.are_sound(trees, 9)
    assert leaves == 2 or trees["bounds"][trees["links"][:, 0] == 8].max() > 32
    for matrix in (table.matrix(), odd.matrix()):
        assert nodes.leaf_sums(trees, layout(matrix)) == pytest.approx(booster.predict(matrix, num_threads=1))


@pytest.mark.parametrize(("rows", "randomised"), [(3000, False), (3000, True), (40, False), (10, False)])
def test_values_on_either_side_of_a_threshold_score_as_in_lightgbm(rows, randomised):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(6, rows)).round(1).astype(np.float32)
    labels = numbers[0] * numbers[1] + numbers[2] > random.normal(size=rows)
    settings = {
        "objective": "binary",
        "num_leaves": 16,
        "use_missing": False,
        "verbosity": -1,
        "num_threads": 1,
    }
    booster = lightgbm.train(settings | {"extra_trees": randomised}, lightgbm.Dataset(numbers.T, labels))
    trees = nodes.from_lightgbm(booster.model_to_string())
    thresholds = trees["bounds"][:, 1]
    # LightGBM reads anything within 1e-35 of zero as zero.
    edges = random.choice([*thresholds[abs(thresholds) > 1e-30], np.float32(1)], size=(6, 700))
    matrix = np.hstack([numbers, edges, np.nextafter(edges, np.float32(9))]).T
    expected = booster.predict(matrix, raw_score=True, num_threads=1)
    np.testing.assert_allclose(nodes.leaf_sums(trees, matrix), expected, atol=1e-12)


def test_a_tree_scores_as_in_scikit_learn(tables):
    table, odd, y = tables
    model = DecisionTreeClassifier(min_samples_leaf=3, random_state=0).fit(table.one_hot(), y)
    tree = nodes.from_scikit_learn(model.tree_, 6, table.schema.input_columns)
    for given in (table, odd):
        assert nodes.leaf_sums(tree, given.matrix()) == pytest.approx(
            model.predict_proba(given.one_hot())[:, 1]
        )


def test_joining_renumbers_copies_of_the_trees():
    stump = np.array([[1, ~0, ~1]]), np.array([[-np.inf, 0.5]]), np.float32([1, 2])
    leaf = np.empty((0, 3), int), np.empty((0, 2)), np.float32([10])
    trees = nodes.join([stump, leaf, stump])
    assert nodes.leaf_sums(trees, np.float32([[9, 0], [0, 1], [0, np.nan]])).tolist() == [12, 14, 12]
    assert stump[0].tolist() == [[1, ~0, ~1]]
    assert nodes.are_sound(trees, 2)
    assert not nodes.are_sound(trees, 1)


def test_scoring_trees_needs_none_of_the_libraries_that_grow_them():
    code = "import sys, claimsift.learn.trees.nodes; print({'sklearn', 'lightgbm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
