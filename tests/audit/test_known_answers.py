"""OIG's published answers, and the same arithmetic done another way."""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import polars as pl
import pytest

from claimsift.audit.statistics.error_rate import error_rate, exact_limits
from claimsift.audit.statistics.estimates import Sampled, project
from claimsift.audit.statistics.random_numbers import inner_seeds, random_numbers, stratum_seeds
from claimsift.audit.statistics.sizes import Spread, sizes_for


def printed(projection):
    lower = [round(projection.limits(level)[0]) for level in (0.8, 0.9, 0.95)]
    return [round(projection.estimate), round(projection.standard_error), *lower]


def sample_with(mean, deviation, size):
    values = np.arange(size) - (size - 1) / 2
    return mean + deviation * values / values.std(ddof=1)


def test_the_generator_gives_the_numbers_of_rat_stats():
    assert inner_seeds(48863.78) == [22684, 11141, 1666]
    drawn = random_numbers(48863.78, 14, 1000)
    assert drawn == [718, 643, 247, 236, 821, 650, 257, 141, 301, 22, 980, 507, 440, 557]
    assert random_numbers(1357, 10, 90) == [67, 46, 76, 2, 28, 56, 5, 70, 7, 23]
    drawn = random_numbers(12345, 14, 1000)
    assert sorted(drawn[:10]) == [9, 236, 337, 340, 346, 497, 556, 641, 658, 884]
    assert drawn[10:] == [404, 624, 927, 947]


def test_repeats_are_skipped():
    assert sorted(random_numbers(7, 50, 50)) == list(range(1, 51))


def test_no_two_strata_share_a_stream():
    assert stratum_seeds(48863.78, 3) == [48863.78, 48864.78, 48865.78]
    assert inner_seeds(20240101) == inner_seeds(20240102)
    assert len({tuple(inner_seeds(seed)) for seed in stratum_seeds(20240101, 5)}) == 5


def test_the_simple_example(outside):
    rows = pl.read_csv(outside / "ratstats" / "DATASRS.csv")
    sample = Sampled(10_000, (rows["examined"] - rows["audited"]).to_numpy())
    assert printed(project([sample])) == [706_000, 68_068, 617_575, 591_881, 569_213]


def test_the_stratified_example(outside):
    strata = pl.read_csv(outside / "ratstats" / "DATASTRAT.csv").partition_by("stratum")
    samples = [
        Sampled(size, rows["difference"].to_numpy()) for size, rows in zip((5200, 3500), strata, strict=True)
    ]
    assert printed(project(samples)) == [1_605_948, 38_870, 1_556_134, 1_542_012, 1_529_764]


def test_a_simple_sample_uses_t_and_a_stratified_one_z():
    simple = project([Sampled(10_000, sample_with(70.6, 48.25189, 50))])
    assert printed(simple) == [706_000, 68_068, 617_575, 591_881, 569_213]
    assert simple.multiplier() == pytest.approx(1.299068784748)
    stratified = project([Sampled(100, np.array([0.0, 10])), Sampled(10, np.array([5.0, 7]))])
    assert stratified.limits()[0] == pytest.approx(560 - 1.281551565545 * (100 * 98 * 25 + 10 * 8) ** 0.5)


def test_over_every_possible_sample_the_estimate_and_its_variance_are_unbiased():
    low, high = [0, 3, 3, 8, -2], [0, 40, 55, 90]
    every = [
        project([Sampled(5, np.array(one)), Sampled(4, np.array(other)), Sampled(1, np.array([700]))])
        for one in combinations(low, 3)
        for other in combinations(high, 2)
    ]
    estimates = [each.estimate for each in every]
    assert np.mean(estimates) == pytest.approx(sum(low) + sum(high) + 700)
    assert np.mean([each.standard_error**2 for each in every]) == pytest.approx(np.var(estimates))


def test_the_error_rate_of_the_example():
    assert exact_limits(82, 400, 10_000, 0.9) == (1729, 2403)
    assert exact_limits(82, 400, 10_000, 0.95) == (1673, 2470)
    assert error_rate([Sampled(10_000, np.repeat([5.0, 0, -5], [82, 300, 18]))]) == (0.205, 0.1729, 0.2403)


@pytest.mark.parametrize("errors", [0, 1, 7, 12])
def test_exact_limits_agree_with_counting(errors):
    def chance(total, found):
        return Fraction(sum(comb(total, n) * comb(61 - total, 12 - n) for n in found), comb(61, 12))

    tails = range(errors + 1), range(errors, 13)
    fitting = [total for total in range(62) if min(chance(total, tail) for tail in tails) > Fraction(1, 20)]
    assert exact_limits(errors, 12, 61, 0.9) == (fitting[0], fitting[-1])


def test_a_stratified_error_rate_is_weighted_and_has_width_when_all_are_wrong():
    assert error_rate([Sampled(900, np.zeros(10)), Sampled(100, np.ones(10))]).rate == pytest.approx(0.1)
    assert error_rate([Sampled(500, np.ones(20))] * 2) == pytest.approx((1, 0.05 ** (1 / 40), 1))
    assert error_rate([Sampled(4, np.array([1.0, 0, 0, 0]))]) == (0.25, 0.25, 0.25)


def test_the_sizes_of_the_examples():
    margin = 0.02 * 400 * 100_000
    sizes = [sizes_for([Spread(100_000, 50)], margin, level) for level in (0.8, 0.9, 0.95, 0.99)]
    assert sizes == [[64], [106], [150], [259]]
    margin = 0.1 * (100_000 * 10_000 + 500_000 * 5000)
    assert sizes_for([Spread(100_000, 5000), Spread(500_000, 4000)], margin, 0.95) == [40, 157]
