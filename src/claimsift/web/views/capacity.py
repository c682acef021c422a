"""What reviewing the top of the list would catch, judged by the known cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import betaincinv

from claimsift.report.formats import known_sum


@dataclass(frozen=True)
class Outcome:
    """The confusion matrix of a review, summed over the periods."""

    true_positive: int
    false_positive: int
    false_negative: int
    true_negative: int

    @property
    def cases(self) -> int:
        """The known cases, found or not."""
        return self.true_positive + self.false_negative


@dataclass(frozen=True)
class _Period:
    """Ranks, counted from 0: of the labelled and the cases by score, and of the cases by dollars paid."""

    labelled: NDArray[np.uint32]
    cases: NDArray[np.uint32]
    cases_by_paid: NDArray[np.uint32]
    #: The cases to expect among each number of top scores, from none to all. It rises by at most 1 a review.
    expected: NDArray[np.float64]
    #: The same among the best paid.
    expected_by_paid: NDArray[np.float64]

    def found(self, reviews: int, *, by_paid: bool) -> int:
        """The cases among this many top scores, or among as many labelled providers by dollars paid."""
        if by_paid:
            return int(self.cases_by_paid.searchsorted(self.labelled.searchsorted(reviews)))
        return int(self.cases.searchsorted(reviews))


class Capacity:
    """Plans a review. As in the report, each period gets the same number of reviews."""

    def __init__(self, scores: pl.DataFrame, latest: int | None, metrics: dict[str, Any]) -> None:
        """`scores` has each period's best first."""
        self._latest = scores.filter(pl.col("period").eq_missing(latest)).select("paid", "exposure")
        self.providers = len(self._latest)
        self._periods: list[_Period] = []
        rows = scores.select(
            "provider_id", "period", "paid", label="outcome" if "outcome" in scores.columns else "label"
        )
        self._distinct_cases = rows.filter(label=1)["provider_id"].n_unique()
        if not metrics["quality"]:
            return
        for period in rows.partition_by("period"):
            label = period["label"]
            by_paid = period.sort("paid", descending=True, nulls_last=True)["label"]
            if label.count():
                tests = (label.is_not_null(), label == 1, by_paid.drop_nulls() == 1)
                labelled, cases, by_pay = (test.arg_true().to_numpy() for test in tests)
                self._periods.append(_Period(labelled, cases, by_pay, _expected(label), _expected(by_paid)))

    @property
    def periods(self) -> int:
        """How many periods have labels. With none, the catch cannot be estimated."""
        return len(self._periods)

    def dollars(self, reviews: int) -> dict[str, float | None]:
        """The `paid` and `exposure` of the latest period's top providers."""
        return {column.name: known_sum(column) for column in self._latest.head(reviews)}

    def outcome(self, reviews: int, *, by_paid: bool = False) -> Outcome:
        """The outcome of this many reviews a period, chosen by score or else by dollars paid."""
        counts = np.zeros(4, dtype=np.int64)
        for period in self._periods:
            seen, found = int(period.labelled.searchsorted(reviews)), period.found(reviews, by_paid=by_paid)
            missed = len(period.cases) - found
            counts += [found, seen - found, missed, len(period.labelled) - seen - missed]
        return Outcome(*counts.tolist())

    def catch(self, reviews: int, *, by_paid: bool = False) -> float:
        """The cases that this many reviews would find in a period."""
        curves = (each.expected_by_paid if by_paid else each.expected for each in self._periods)
        return float(np.mean([curve.take(reviews, mode="clip") for curve in curves]))

    def catch_interval(self, reviews: int) -> tuple[float, float]:
        """The catch's 95% interval, from the share of cases among the labelled providers in that review."""
        outcome, catch = self.outcome(reviews), self.catch(reviews)
        low, high = _jeffreys(outcome.true_positive, outcome.false_positive)
        return min(low * reviews, catch), max(high * reviews, catch)

    def cost(self, reviews: int, review: float, miss: float) -> float:
        """What the reviews and the missed cases cost together in a period."""
        cases = float(np.mean([each.expected[-1] for each in self._periods]))
        return review * reviews + miss * (cases - self.catch(reviews))

    def interval(self, outcome: Outcome) -> tuple[float, float]:
        """Jeffreys' 95% interval for the share of cases found. A provider's several years count as one."""
        share, cases = outcome.true_positive / outcome.cases, self._distinct_cases
        low, high = _jeffreys(share * cases, (1 - share) * cases)
        return min(low, share), max(high, share)

    def cheapest(self, review: float, miss: float) -> int:
        """The number of reviews a period that costs least."""
        lengths = np.arange(self.providers + 1)
        caught = np.mean([each.expected.take(lengths, mode="clip") for each in self._periods], axis=0)
        return int(np.argmin((review * lengths - miss * caught).round(6)))


def _expected(labels: pl.Series) -> NDArray[np.float64]:
    """The cases among each number of the first providers. One without a label counts as its neighbours do."""
    chances = labels.cast(pl.Float64).to_numpy(writable=True)
    is_known = ~np.isnan(chances)
    falling = isotonic_regression(chances[is_known], increasing=False).x
    chances[~is_known] = np.interp(np.flatnonzero(~is_known), np.flatnonzero(is_known), falling)
    return np.concatenate([[0], chances.cumsum()])


def _jeffreys(hits: float, misses: float) -> list[float]:
    return [float(end) for end in betaincinv(hits + 0.5, misses + 0.5, [0.025, 0.975])]
