import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from claimsift.evaluate.flags import flag_rates
from claimsift.evaluate.ranking import assess


def scored(size=2000, period=None, rate=0.1, seed=0, decimals=9):
    random = np.random.default_rng(seed)
    label = random.random(size) < rate
    score = (random.normal(size=size) + 1.5 * label).round(decimals)
    return pl.DataFrame(
        {
            "provider_id": [f"P{number}" for number in range(size)],
            "period": pl.Series([period] * size, dtype=pl.Int16),
            "score": score,
            "paid": (random.normal(size=size) + 0.5 * label).round(decimals),
            "flagged": score >= np.sort(score)[-50],
            "label": label.astype(np.int8),
        }
    )


def width(measure):
    return measure["high"] - measure["low"]


@pytest.mark.parametrize("decimals", [0, 9])
def test_measures_are_scikit_learns_within_each_year_weighted_by_positives(decimals):
    years = [scored(1500, 2020, 0.2, 1, decimals), scored(900, 2021, 0.03, 2, decimals)]
    quality = assess(pl.concat(years))
    weights = [year["label"].sum() for year in years]
    for name, measure in [
        ("auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ]:
        ours, paid = ([measure(year["label"], year[by]) for year in years] for by in ("score", "paid"))
        assert [year[name]["value"] for year in quality["periods"]] == pytest.approx(ours)
        assert quality[name]["value"] == pytest.approx(np.average(ours, weights=weights))
        assert quality[name]["baseline"]["value"] == pytest.approx(np.average(paid, weights=weights))


def test_the_top_of_the_list_is_counted():
    rows = scored()
    quality = assess(rows)
    labels = rows.sort("score", descending=True)["label"]
    assert quality["recall_top_1_percent"]["value"] == pytest.approx(labels[:20].sum() / labels.sum())
    assert quality["recall_top_10_percent"]["value"] == pytest.approx(labels[:200].sum() / labels.sum())
    assert quality["precision_at_list"]["value"] == pytest.approx(labels[:50].mean())


def test_confusion_matrix_and_its_baseline():
    rows = scored()
    confusion = assess(rows)["confusion"]
    passed, false_alarms, missed, caught = metrics.confusion_matrix(rows["label"], rows["flagged"]).ravel()
    assert (confusion["true_positive"], confusion["true_negative"]) == (caught, passed)
    assert confusion["false_positive_rate"]["value"] == pytest.approx(
        false_alarms / (false_alarms + passed), 1e-5
    )
    assert confusion["false_negative_rate"]["value"] == pytest.approx(missed / (missed + caught))
    assert confusion["f1"]["value"] == pytest.approx(metrics.f1_score(rows["label"], rows["flagged"]))
    best_paid = rows["paid"].rank(descending=True) <= 50
    assert confusion["f1"]["baseline"]["value"] == pytest.approx(metrics.f1_score(rows["label"], best_paid))


def test_curves_follow_scikit_learns():
    rows = scored()
    curves = assess(rows)["curves"]
    false_alarms, recalls, _ = metrics.roc_curve(rows["label"], rows["score"])
    expected = [recalls[false_alarms <= rate].max() for rate in curves["roc"]["false_positive_rate"]]
    assert curves["roc"]["value"] == pytest.approx(expected, abs=1e-6)
    precisions, recalls, _ = metrics.precision_recall_curve(rows["label"], rows["score"])
    expected = [precisions[recalls >= recall][-1] for recall in curves["precision_recall"]["recall"]]
    assert curves["precision_recall"]["value"] == pytest.approx(expected, abs=1e-6)


def test_a_constant_score_is_chance_whatever_the_order():
    rows = scored().sort("label", descending=True).with_columns(score=0.5, paid=None)
    quality = assess(rows)
    assert quality["auc"]["value"] == quality["auc"]["baseline"]["value"] == 0.5
    assert quality["recall_top_10_percent"]["value"] == pytest.approx(0.1)
    assert quality["curves"]["gain"]["value"] == pytest.approx(quality["curves"]["gain"]["share_reviewed"])
    assert quality["confusion"]["baseline"]["true_positive"] == pytest.approx(
        50 * rows["label"].mean(), abs=0.01
    )


def test_the_interval_is_as_wide_as_delongs():
    rows = scored(4000)
    cases, others = (rows.filter(label=label)["score"].to_numpy() for label in (1, 0))
    wins = cases[:, None] > others
    error = np.sqrt(wins.mean(axis=1).var() / len(cases) + wins.mean(axis=0).var() / len(others))
    assert width(assess(rows)["auc"]) == pytest.approx(2 * 1.96 * error, rel=0.12)


def test_repeating_a_providers_year_adds_no_certainty():
    year = scored(period=2019)
    repeated = pl.concat(year.with_columns(pl.col("period") + later) for later in range(4))
    assert width(assess(repeated)["auc"]) == pytest.approx(width(assess(year)["auc"]))


def test_the_difference_is_paired():
    quality = assess(scored().with_columns(paid=pl.col("score").exp()))
    assert width(quality["auc"]) > 0.02
    assert quality["auc"]["difference"] == {"value": 0, "low": 0, "high": 0}


def test_row_order_and_unlabelled_rows_change_nothing():
    rows = scored()
    unlabelled = scored(300, seed=5).with_columns(label=pl.lit(None, pl.Int8))
    assert assess(pl.concat([rows, unlabelled]).sample(fraction=1, shuffle=True, seed=1)) == assess(rows)


def test_both_classes_are_needed_in_some_period():
    assert assess(scored(rate=0)) is None
    assert assess(scored().clear()) is None
    assert assess(pl.concat([scored(period=2020, rate=0), scored(period=2021, rate=1)])) is None
    quality = assess(pl.concat([scored(period=2020, rate=0), scored(period=2021)]))
    assert [year["period"] for year in quality["periods"]] == [2021]
    assert quality["list_length"] == 100


def test_one_case_and_an_empty_list_give_plain_json():
    rows = scored(60).with_columns(label=(pl.col("provider_id") == "P7").cast(pl.Int8), flagged=False)
    assert json.loads(json.dumps(assess(rows), allow_nan=False))["positives"] == 1


def test_flag_rates_keep_the_order_of_bands_and_give_wilson_intervals():
    size = pl.Series(["Large"] * 10 + ["Small"] * 30 + [None] * 2, dtype=pl.Enum(["Small", "Large"]))
    rows = pl.DataFrame({"size": size, "flagged": [True] * 4 + [False] * 38}).with_columns(state=None)
    rates = flag_rates(rows, ["size", "state"])
    assert list(rates) == ["size"]
    assert [(group["group"], group["rate"]) for group in rates["size"]] == [
        ("Small", 0),
        ("Large", 0.4),
        ("Unknown", 0),
    ]
    large = rates["size"][1]
    assert (large["low"], large["high"]) == pytest.approx(binomtest(4, 10).proportion_ci(method="wilson"))
