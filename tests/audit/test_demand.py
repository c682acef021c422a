import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

from benchmarks.audit_coverage import simulate, summary
from claimsift.audit.statistics.demand import Reviewed, demand


def equal_claims(claims, size, errors):
    return Reviewed(claims, claims, np.ones(size), (np.arange(size) < errors).astype(float))


@pytest.mark.parametrize("size", [24, 25, 100])
def test_on_equal_payments_the_demand_covers_at_every_error_rate(size):
    """The cover is exact here, since the number of errors in a sample is hypergeometric."""
    found = [demand([equal_claims(1000, size, errors)]) for errors in range(size + 1)]
    wrong = np.arange(1001)[:, None]
    chances = hypergeom.pmf(np.arange(size + 1), 1000, wrong, size)

    def least_cover(limits):
        return (chances * (np.array(limits) <= wrong)).sum(axis=1).min()

    assert least_cover([each.lower_limit for each in found]) < 0.15
    assert least_cover([each.amount for each in found]) >= 0.9


@pytest.mark.parametrize(
    ("payments", "errors", "size", "strata", "usual_covers", "recovers"),
    [
        ("nearly equal", "98% wholly wrong", 30, 3, False, 0.8),
        ("nearly equal", "95% a third too high", 30, 1, False, 0.8),
        ("fee schedule", "50% wholly wrong", 100, 4, True, 0.8),
        ("lognormal", "60% partly wrong", None, None, True, 0.8),
        ("heavy tail", "rare and large", 100, 4, True, 0.4),
    ],
)
def test_on_skewed_payments_the_demand_covers_and_recovers(
    payments, errors, size, strata, usual_covers, recovers
):
    found = summary(simulate(payments, errors, size, strata, audits=300)).row(0, named=True)
    assert found["demand_covers"] >= 0.9
    assert found["demand_recovers"] > recovers
    assert (found["usual_covers"] > 0.86) == usual_covers


def test_a_limit_above_all_that_was_paid_is_not_demanded():
    found = demand([Reviewed(1000, 50_000, np.full(30, 100.0), np.full(30, 100.0))])
    assert found.lower_limit == 100_000
    assert (found.amount, found.basis) == (pytest.approx(3000 + 47_000 * 30 / 31), "ceiling")


def test_what_was_found_is_demanded_where_no_more_can_be_projected():
    assert demand([equal_claims(1000, 30, 1)])[:2] == (1, "found")
    assert demand([equal_claims(30, 30, 12)])[:2] == (12, "found")
    assert demand([Reviewed(100, 100, np.ones(3), np.array([0, -2.0, 1]))]).amount == 0


def test_money_that_came_back_is_not_demanded_again():
    assert demand([equal_claims(30, 30, 30)], refunded=4).amount == 26


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 10**6), st.sampled_from([1, 1, 0.5, 0, -1])), min_size=2), st.data())
def test_the_demand_never_reaches_what_was_found_correct(claims, data):
    paid, share = np.array(claims, float).T
    size = data.draw(st.integers(2, len(paid)))
    found = demand([Reviewed(len(paid), paid.sum(), paid[:size], (paid * share)[:size])])
    assert 0 <= found.amount <= max(found.found + paid[size:].sum(), 0) + 0.01
