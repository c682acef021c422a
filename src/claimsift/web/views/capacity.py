"""What reviewing the top of the list would catch, judged by the known cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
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
    #: How many providers each labelled one stands for. A review costs the same with a label or without.
    scale: float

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
        self._distinct_cases = scores.filter(label=1)["provider_id"].n_unique()
        if not metrics["quality"]:
            return
        rows = scores.select("period", "label", "paid")
        if not metrics["quality"]["fair_sample"]:  # only cases were labelled, so the rest is background
            rows = rows.with_columns(pl.col("label").fill_null(0))
        for period in rows.partition_by("period"):
            label = period["label"]
            by_paid = period.drop_nulls("label").sort("paid", descending=True, nulls_last=True)["label"]
            if len(by_paid):
                tests = (label.is_not_null(), label == 1, by_paid == 1)
                labelled, cases, by_pay = (test.arg_true().to_numpy() for test in tests)
                self._periods.append(_Period(labelled, cases, by_pay, len(label) / len(labelled)))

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
        """The cases that this many reviews would find in a period, were every provider labelled."""
        found = (each.scale * each.found(reviews, by_paid=by_paid) for each in self._periods)
        return sum(found) / self.periods

    def cost(self, reviews: int, review: float, miss: float) -> float:
        """What the reviews and the missed cases cost together in a period."""
        cases = sum(each.scale * len(each.cases) for each in self._periods) / self.periods
        return review * reviews + miss * (cases - self.catch(reviews))

    def interval(self, outcome: Outcome) -> tuple[float, float]:
        """Jeffreys' 95% interval for the share of cases found. A provider's several years count as one."""
        share, cases = outcome.true_positive / outcome.cases, self._distinct_cases
        low, high = betaincinv(share * cases + 0.5, (1 - share) * cases + 0.5, [0.025, 0.975]).tolist()
        return min(low, share), max(high, share)

    def cheapest(self, review: float, miss: float) -> int:
        """The number of reviews a period that costs least. It is none, or ends on a case."""
        lengths = np.unique(np.concatenate([[0], *(period.cases + 1 for period in self._periods)]))
        costs = sum(
            review * lengths - miss * period.scale * period.cases.searchsorted(lengths)
            for period in self._periods
        )
        return int(lengths[np.argmin(costs)])
