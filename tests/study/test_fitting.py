"""The parts of a fit, each against an independent computation."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from claimsift import learn
from claimsift.evaluate.metrics import Ranked
from claimsift.study.data import samples, tables
from claimsift.study.data.components import Components
from claimsift.study.data.samples import BY_PROVIDER, BY_ROW, Sample
from claimsift.study.execution import outcomes
from claimsift.study.results import COLUMNS
from claimsift.study.summary import summarise
from tests.study import made

ROWS = made.providers()


@pytest.fixture
def sample(tmp_path):
    keys = ROWS.select(provider_id="npi", period="period", label="fraud")
    table = tables.store(tmp_path, "made", keys, ROWS.drop("npi", "period", "fraud"))
    return Sample(table.digest, BY_PROVIDER, 0, 3, 0, 0, 0, 0)


def ids(side):
    return set(ROWS["npi"].gather(side.rows))


def test_only_a_split_by_row_puts_a_provider_on_both_sides(tmp_path, sample):
    train, test = samples.sides(tmp_path, sample)
    assert not ids(train) & ids(test)
    train, test = samples.sides(tmp_path, replace(sample, split=BY_ROW))
    assert ids(train) & ids(test)


def test_validation_stays_within_the_training_rows_and_holds_providers_apart(tmp_path, sample):
    known = set(samples.sides(tmp_path, sample)[0].rows)
    first, second = (
        samples.sides(tmp_path, replace(sample, validation_share=0.25, validation=n)) for n in (0, 1)
    )
    assert {*first[0].rows, *first[1].rows} == known
    assert not ids(first[0]) & ids(first[1])
    assert ids(first[1]) != ids(second[1])


def test_thinning_keeps_every_negative_and_draws_afresh_in_each_repeat(tmp_path, sample):
    drawn = []
    for repeat in (0, 1):
        tests = [
            samples.sides(tmp_path, replace(sample, positives=20, repeat=repeat, fold=n))[1] for n in range(3)
        ]
        rows, labels = (
            np.concatenate([getattr(side, name) for side in tests]) for name in ("rows", "labels")
        )
        assert len(set(rows)) == len(rows) == (ROWS["fraud"] == 0).sum() + 20
        drawn.append(set(rows[labels == 1]))
    assert drawn[0] != drawn[1]


def test_fits_of_one_sample_share_its_table_and_so_its_bins(tmp_path, sample):
    assert samples.sides(tmp_path, sample)[0].table is samples.sides(tmp_path, replace(sample))[0].table


def test_measures_agree_with_scikit_learn_within_each_year():
    random = np.random.default_rng(0)
    periods = random.integers(3, size=3000)
    labels = (random.random(3000) < 0.05 * periods).astype(np.uint8)  # the first year has no positive
    scores = (labels + periods + random.normal(size=3000)).round(1)
    found = outcomes.of_ranking(Ranked(labels, scores), labels, scores, periods)

    def yearly(measure):
        years = [periods == 1, periods == 2]
        return np.average(
            [measure(labels[y], scores[y]) for y in years], weights=[labels[y].sum() for y in years]
        )

    assert found["auc"] == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert found["yearly_auc"] == pytest.approx(yearly(metrics.roc_auc_score))
    assert found["average_precision"] == pytest.approx(yearly(metrics.average_precision_score))


def test_top_recall_counts_the_cases_in_the_top_hundredth():
    labels, scores = np.zeros(500, np.uint8), np.arange(500.0)
    labels[[499, 496, 494, 3]] = 1
    found = outcomes.of_ranking(Ranked(labels, scores), labels, scores, np.zeros(500))
    assert found["recall_top_1_percent"] == 0.5


def test_selection_takes_each_components_strongest_column_not_yet_taken():
    random = np.random.default_rng(1)
    numbers = random.normal(size=(400, 4)) @ random.normal(size=(4, 12)) + 0.3 * random.normal(size=(400, 12))
    expected = []
    for axis in PCA(8).fit(StandardScaler().fit_transform(numbers)).components_:
        expected.append(next(column for column in np.argsort(-np.abs(axis)) if column not in expected))
    table = learn.Table.of(pl.DataFrame(numbers).with_columns(constant=1.0, kind=pl.lit("a")))
    kept = Components.fit(table).select(table, 8)
    assert kept.schema.names == [*(f"column_{column}" for column in expected), "kind"]
    assert kept.numbers == pytest.approx(numbers[:, expected], rel=1e-6)
    three = PCA(3).fit(scaled := StandardScaler().fit_transform(numbers))
    projected = Components.fit(table).project(table, 3).numbers[:, :12]
    assert projected == pytest.approx(three.inverse_transform(three.transform(scaled)), abs=1e-4)


@pytest.mark.parametrize(
    ("varied", "design", "shared"),
    [("fold", "5-fold", 1 / 4), ("repeat", "70:30", 3 / 7), ("run", "70:30", 0)],
)
def test_margins_allow_for_shared_rows_only_between_splits(varied, design, shared):
    values = [0.7, 0.72, 0.75, 0.81, 0.77]
    same = {"cell": "a", "split": "rows", "design": design, "repeat": 0, "fold": 0, "run": 0}
    fits = pl.DataFrame([same | {varied: n, "auc": value} for n, value in enumerate(values)], schema=COLUMNS)
    expected = stats.t.ppf(0.975, 4) * np.sqrt((1 / 5 + shared) * np.var(values, ddof=1))
    assert summarise(fits)["auc", "auc_margin", "fits"].row(0) == pytest.approx((0.75, expected, 5))
