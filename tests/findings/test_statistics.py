import numpy as np
import polars as pl
import pytest
from scipy import stats

from claimsift.core.norms import Norms
from claimsift.findings.statistics.averages import average_strengths
from claimsift.findings.statistics.counts import count_strengths


def counts(size, count, **options):
    rows = pl.DataFrame({"size": size, "count": count}).with_columns(group=pl.lit("a")).with_row_index()
    return count_strengths(rows, Norms(), "test", **options).sort("index")


@pytest.fixture
def overdispersed():
    random = np.random.default_rng(0)
    size = random.lognormal(5, 1.2, 4000).astype(int) + 1
    return size, random.poisson(size * 0.03 * random.gamma(2, 0.5, len(size)))


def test_honest_counts_are_rarely_strong_where_a_poisson_test_fails(overdispersed):
    size, count = overdispersed
    judged = counts(size, count)
    assert (stats.poisson.sf(count - 1, size * 0.03) < 1e-3).mean() > 0.02
    assert (judged["strength"] > 3).mean() < 0.002
    assert judged["rate"][0] == pytest.approx(0.03, rel=0.1)
    assert judged["spread"][0] == pytest.approx(0.5, rel=0.25)


def test_strength_is_the_negative_binomial_tail(overdispersed):
    row = counts(*overdispersed).sort("strength").row(-1, named=True)
    mean = row["expected"]
    variance = row["clumping"] * mean + row["spread"] * mean**2
    tail = stats.nbinom.sf(row["count"] - 1, mean**2 / (variance - mean), mean / variance)
    assert row["strength"] == pytest.approx(-np.log10(tail))


def test_offenders_do_not_hide_each_other():
    count = np.random.default_rng(0).poisson(0.2, 1000)
    count[:40] = 12
    judged = counts(np.full(1000, 100), count)
    assert judged["strength"][:40].min() > 6
    assert judged["strength"][40:].max() < 4


@pytest.mark.parametrize("size", [12, 1000, 1_000_000])
@pytest.mark.parametrize("peers", [0, 3, 500])
def test_a_dozen_decisive_events_are_strong_at_any_size(size, peers):
    assert counts([size] + [100] * peers, [12] + [0] * peers, decisive=True)["strength"][0] > 10


def test_a_dozen_is_ordinary_where_peers_of_that_size_have_as_many():
    count = np.random.default_rng(0).poisson(1, 300)
    assert counts([1200] + [100] * 300, [12, *count], decisive=True)["strength"][0] == 0


def test_averages_are_shrunk_by_volume_and_robust_to_offenders():
    random = np.random.default_rng(0)
    noise = 1 / random.integers(5, 500, 3000)
    value = random.normal(0, np.sqrt(0.04 + noise))
    value[:60], noise[:30], noise[30:60] = 1.5, 0.005, 0.5
    rows = pl.DataFrame({"value": value, "noise": noise}).with_columns(group=pl.lit("a")).with_row_index()
    judged = average_strengths(rows, Norms(), "test", least_spread=0.01).sort("index")
    assert judged["variance"][0] == pytest.approx(0.04, rel=0.25)
    assert judged["strength"][:30].min() > 4
    assert judged["strength"][30:60].max() < 2
    assert (judged["strength"][60:] > 2.5).mean() < 0.003
