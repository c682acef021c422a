import re
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

from claimsift.web.views.capacity import Capacity, Outcome


def matrix(html):
    cells = re.findall(r'id="(\w+_(?:posi|nega)tive)".*?figure">([\d,]+)', html)
    return {name: int(count.replace(",", "")) for name, count in cells}


def test_at_the_runs_capacity_the_matrix_is_the_reports(claims):
    confusion = claims.results.metrics["quality"]["confusion"]
    shown = matrix(claims.html("/model"))
    assert len(shown) == 4
    assert shown == {name: confusion[name] for name in shown}
    assert matrix(claims.html("/model", reviews=10**6))["false_negative"] == 0
    assert matrix(claims.html("/model", review_cost=1000, miss_cost=1))["true_positive"] == 0
    assert matrix(claims.html("/model", review_cost=1, miss_cost=10**6))["false_negative"] == 0
    assert "Give both" in claims.get("/model?miss_cost=5").text
    assert claims.get("/model?miss_cost=nan&review_cost=inf").status_code == 422


def test_the_catch_and_the_cheapest_review_agree_with_counting():
    random = np.random.default_rng(0)
    labels = [int(random.random() < 0.8 ** (place % 60)) for place in range(120)]
    scores = pl.DataFrame({"period": [1] * 60 + [2] * 60, "label": labels, "paid": random.random(120)})
    scores = scores.with_columns(provider_id=pl.int_range(120) % 60, exposure=1.0)
    capacity = Capacity(scores, 2, {"quality": {"fair_sample": True}})

    def counted(reviews):
        pairs = [(place % 60 < reviews, label) for place, label in enumerate(labels)]
        return Outcome(*(pairs.count((seen, label)) for seen in (True, False) for label in (1, 0)))

    assert [asdict(capacity.outcome(n)) for n in range(61)] == [asdict(counted(n)) for n in range(61)]
    for miss in (1, 3, 10, 100):
        costs = [2 * n + miss * counted(n).false_negative / 2 for n in range(61)]
        assert [capacity.cost(n, 2, miss) for n in range(61)] == pytest.approx(costs)
        assert capacity.cheapest(2, miss) == np.argmin(costs)


def test_a_sample_of_labels_never_promises_more_cases_than_reviews():
    random = np.random.default_rng(1)
    truth = (random.random(2000) < 0.95 * 0.997 ** np.arange(2000)).astype(int)
    # Labels happen to be dense at the top, which scaling up by their overall share would mistake for cases.
    is_labelled = random.random(2000) < np.where(np.arange(2000) < 50, 0.5, 0.2)
    label = pl.when(pl.Series(is_labelled)).then(pl.Series(truth))
    scores = pl.select(provider_id=pl.int_range(2000), period=1, label=label, paid=1.0, exposure=1.0)
    capacity = Capacity(scores, 1, {"quality": {"fair_sample": True}})
    for reviews in (1, 50, 300):
        low, high = capacity.catch_interval(reviews)
        assert 0 <= low <= capacity.catch(reviews) <= high <= reviews
        assert low <= truth[:reviews].sum() <= high
    assert capacity.cheapest(review=101, miss=100) == 0


def test_the_interval_is_jeffreys():
    scores = pl.DataFrame({"provider_id": range(20), "label": 1, "period": 1, "paid": 1.0, "exposure": 1.0})
    interval = Capacity(scores, 1, {"quality": None}).interval(Outcome(5, 0, 15, 0))
    assert interval == pytest.approx((0.102, 0.464), abs=0.001)


def test_without_labels_no_catch_is_claimed(public):
    html = public.html("/model", reviews=5, review_cost=1, miss_cost=2)
    assert "was not measured" in html
    assert not matrix(html)
    assert "Open these 5 providers" in html
