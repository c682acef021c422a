import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from claimsift.core.errors import InputError
from claimsift.evaluate.significance import anova, letters, tukey


@pytest.fixture(scope="module")
def results():
    """An unbalanced experiment with three factors."""
    random = np.random.default_rng(0)
    method, depth, table = (random.integers(levels, size=300) for levels in (4, 2, 3))
    auc = (
        0.8 + np.array([0, 0.004, 0.008, 0.03])[method] + 0.005 * depth * table + random.normal(0, 0.012, 300)
    )
    return pl.DataFrame(
        {"auc": auc, "method": np.array(list("wxyz"))[method], "depth": depth, "table": table}
    )


def samples(results, levels):
    return [results.filter(method=level)["auc"].to_numpy() for level in levels]


def test_one_way_anova_matches_scipy(results):
    expected = stats.f_oneway(*samples(results, "wxyz"))
    assert anova(results, "auc", "method").select("f", "p").row(0) == pytest.approx(
        tuple(expected), rel=1e-6, abs=0
    )


@pytest.mark.parametrize("order", [1, 2, 3])
def test_factorial_anova_matches_the_type_2_table_of_all_rows(results, order):
    model = ols(f"auc ~ (C(method) + C(depth) + C(table)) ** {order}", results.to_pandas()).fit()
    found = anova(results, "auc", ["method", "depth", "table"], order=order)
    np.testing.assert_allclose(
        found.select("sum_squares", "degrees", "f", "p"), anova_lm(model, typ=2), rtol=1e-6
    )


def test_two_way_anova_gives_the_sums_of_squares_worked_by_hand():
    # The cells' means are 2, 4, 6 and 12, and each result is 1 away from its cell's mean.
    results = pl.DataFrame({"a": list("xxxxyyyy"), "b": list("uuvvuuvv"), "y": [1, 3, 3, 5, 5, 7, 11, 13]})
    found = anova(results, "y", ["a", "b"], order=2)
    assert found["term", "degrees"].rows() == [("a", 1), ("b", 1), ("a:b", 1), ("residual", 4)]
    assert found["sum_squares"].to_list() == pytest.approx([72, 32, 8, 8])
    assert found["f"][:3].to_list() == pytest.approx([36, 16, 4])


@pytest.mark.filterwarnings("error")
def test_an_absent_combination_costs_the_interaction_one_degree(results):
    found = anova(results.remove(method="w", table=0), "auc", ["method", "table"], order=2)
    assert found["degrees"][:3].to_list() == [3, 2, 5]


def test_equal_results_have_no_f_ratio(results):
    assert anova(results.with_columns(auc=0.5), "auc", "method")["f"].to_list() == [None, None]


def test_tukey_matches_scipy(results):
    found = tukey(results, "auc", "method")
    assert found.groups["level"].to_list() == list("zyxw")
    expected, upper = stats.tukey_hsd(*samples(results, "zyxw")), np.triu_indices(4, 1)
    columns = [expected.statistic, *expected.confidence_interval(), expected.pvalue]
    pairs, marks = found.pairs(), dict(found.groups.select("level", "letters").rows())
    np.testing.assert_allclose(
        pairs.drop("first", "second"), np.transpose([c[upper] for c in columns]), atol=1e-9
    )
    assert marks["z"] == "a"
    for first, second, p in pairs.select("first", "second", "p").rows():
        assert set(marks[first]).isdisjoint(marks[second]) == (p < 0.05)


def test_letters_are_shared_by_exactly_the_pairs_that_do_not_differ():
    assert letters(3, [(0, 2)]) == ["a", "ab", "b"]
    pairs, random = list(itertools.combinations(range(7), 2)), np.random.default_rng(0)
    for _ in range(50):
        differing = [pair for pair in pairs if random.random() < 0.5]
        marks = letters(7, differing)
        assert all(marks)
        assert [(a, b) for a, b in pairs if set(marks[a]).isdisjoint(marks[b])] == differing


def test_designs_that_cannot_be_tested_are_explained(results):
    with pytest.raises(InputError, match="at least twice"):
        tukey(results.unique("method"), "auc", "method")
    with pytest.raises(InputError, match="fewer than two levels"):
        anova(results.filter(depth=0), "auc", "depth")
    with pytest.raises(InputError, match="cannot be told from"):
        anova(results.with_columns(twin="depth"), "auc", ["depth", "twin"])
