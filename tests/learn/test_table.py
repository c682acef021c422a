from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from claimsift.core.errors import InputError
from claimsift.learn import LogisticClassifier, Table

X = pl.DataFrame({"kind": ["b", None, "a"], "paid": [1.5, None, 3.0], "new": [True, False, None]})


def test_columns_become_numbers_and_codes():
    table = Table.of(X)
    assert table.schema.input_names() == ["paid", "new", "kind=None", "kind=a", "kind=b"]
    np.testing.assert_equal(table.one_hot(), [[1.5, 1, 0, 0, 1], [np.nan, 0, 1, 0, 0], [3, np.nan, 0, 1, 0]])


def test_pandas_nullable_and_numbered_categories():
    frame = pd.DataFrame({"count": pd.array([1, None], "Int64"), "code": pd.Categorical([10, 2])})
    table = Table.of(frame)
    assert table.schema.levels == [None, ["10", "2"]]
    np.testing.assert_equal(table.matrix(), [[1, 0], [np.nan, 1]])


def test_float32_input_and_folds_are_not_copied():
    numbers = np.ones((10, 3), np.float32)
    fold = Table.of(numbers).take([7, 2, 4]).take([True, False, True])
    assert np.shares_memory(fold.numbers, numbers)
    assert fold.rows.tolist() == [7, 4]


def test_later_tables_use_the_fitted_levels():
    later = X.with_columns(kind=pl.Series(["c", "b", "b"]), paid=None)
    for given in (later, Table.of(later)):
        assert Table.of(given, like=Table.of(X).schema).codes.ravel().tolist() == [-1, 2, 2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (X.rename({"paid": "cost"}), "differ from those fitted in cost, paid"),
        (X.select("new", "paid", "kind"), "another order"),
        (X.cast({"paid": str}), "Column paid held numbers"),
        (X.with_columns(kind=1), "Column kind held categories"),
        (X.with_columns(paid=1e300), "Column paid holds infinity"),
        (X.with_columns(paid=date(2020, 1, 1)), "Column paid is Date"),
        (sparse.csr_array([[0, 1e300, 0]]), "Column x1 holds infinity"),
        (sparse.eye_array(3), "Column kind held categories"),
        (X.clear(), "at least one row"),
    ],
)
def test_unusable_columns_are_named(given, message):
    with pytest.raises(InputError, match=message):
        Table.of(given, like=Table.of(X).schema)


def test_whole_levels_are_the_same_after_a_gap_turns_them_into_floats():
    fitted = Table.of(pd.DataFrame({"kind": pd.Series([1, 2, 3], dtype="category")}))
    later = pd.DataFrame({"kind": pd.Series([3, None, 1]).astype(float).astype("category")})
    assert Table.of(later, like=fitted.schema).codes.ravel().tolist() == [2, -1, 0]


def test_sampling_refuses_words_that_make_the_common_class_positive():
    with pytest.raises(InputError, match="'ok'"):
        LogisticClassifier(sampling="rus 50:50").fit(np.arange(9.0)[:, None], ["fraud"] + ["ok"] * 8)
