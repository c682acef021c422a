"""Choose a sample's strata and their sizes from the payments alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from claimsift.audit.statistics.estimates import Amounts
from claimsift.audit.statistics.sizes import Spread, margin_of, sizes_for
from claimsift.audit.statistics.strata import boundaries, deviation, start_of_certainty
from claimsift.core.errors import InputError

PRECISION = 0.1
ERROR_RATE = 0.5
#: A proposed sample has at least this many claims, and a stratum's sample this many where the size allows.
_SMALLEST, _SMALLEST_IN_A_STRATUM = 30, 10
_MOST_PROPOSED_STRATA = 5
#: More strata are proposed only where they save more than this share of the reviews.
_WORTH_SAVING = 0.05


@dataclass(frozen=True)
class Stratum:
    """The claims that were paid from `lowest` to `highest`, and how many of them are drawn."""

    stratum: int
    lowest: float
    highest: float
    claims: int
    paid: float
    size: int

    @property
    def is_certain(self) -> bool:
        """Whether every claim in it is reviewed."""
        return self.size == self.claims


@dataclass(frozen=True)
class Design:
    """The strata, and the precision to expect if claims are wholly wrong at `assumed_error_rate`."""

    strata: tuple[Stratum, ...]
    assumed_error_rate: float
    #: How far the one-sided 90% limit should lie below the estimate, as a share of the estimate.
    expected_precision: float

    @property
    def claims(self) -> int:
        """The claims in the frame."""
        return sum(stratum.claims for stratum in self.strata)

    @property
    def paid(self) -> float:
        """The dollars in the frame."""
        return round(sum(stratum.paid for stratum in self.strata), 2)

    @property
    def size(self) -> int:
        """The claims to review, without spares."""
        return sum(stratum.size for stratum in self.strata)


def design(
    paid: Amounts,
    size: int | None = None,
    precision: float | None = None,
    strata: int | None = None,
    error_rate: float = ERROR_RATE,
) -> Design:
    """Design a sample of these payments. A `size` with no `strata` is a simple random sample."""
    paid = np.sort(paid)
    if size is not None:
        size = min(size, len(paid))
        groups = _groups(paid, strata or 1, size, error_rate)
        return _described(groups.paid, _shared_out(groups, size), groups.spreads, error_rate)
    counts = [strata] if strata else range(1, _MOST_PROPOSED_STRATA + 1)
    designs = [_for_precision(paid, precision or PRECISION, count, error_rate) for count in counts]
    fewest = min(each.size for each in designs)
    return next(each for each in designs if each.size * (1 - _WORTH_SAVING) <= fewest)


@dataclass(frozen=True)
class _Groups:
    """Strata that have no sample sizes yet."""

    paid: list[Amounts]
    spreads: list[Spread]
    ends_in_certainty: bool

    def least_sizes(self, smallest: int) -> list[int]:
        sizes = [min(smallest, len(group)) for group in self.paid]
        return [*sizes[:-1], len(self.paid[-1])] if self.ends_in_certainty else sizes


def _groups(paid: Amounts, strata: int, size: int, error_rate: float) -> _Groups:
    start = start_of_certainty(paid, size) if strata > 1 and size < len(paid) else len(paid)
    has_certainty = start < len(paid)
    cuts = boundaries(paid[:start], strata - has_certainty, error_rate) + [len(paid)] * has_certainty
    groups = [paid[low:high] for low, high in pairwise(cuts)]
    spreads = [
        Spread(len(each), float(deviation(each.mean(), (each**2).mean(), error_rate))) for each in groups
    ]
    return _Groups(groups, spreads, has_certainty)


def _shared_out(groups: _Groups, size: int) -> list[int]:
    """Sizes that add up to `size`."""
    if (needed := sum(groups.least_sizes(2))) > size:
        raise InputError(
            f"A sample of {size} is too small for {len(groups.paid)} strata, which need {needed} claims. "
            "Ask for a larger size or fewer strata."
        )
    choices = map(groups.least_sizes, range(_SMALLEST_IN_A_STRATUM, 1, -1))
    return _topped_up(next(sizes for sizes in choices if sum(sizes) <= size), groups.spreads, size)


def _topped_up(sizes: Sequence[int], spreads: Sequence[Spread], size: int) -> list[int]:
    """Add claims until there are `size`, each to the stratum where it lowers the variance most."""
    sizes = list(sizes)
    for _ in range(size - sum(sizes)):
        unfilled = (at for at, spread in enumerate(spreads) if sizes[at] < spread.claims)
        sizes[max(unfilled, key=lambda at: spreads[at].weight ** 2 / (sizes[at] * (sizes[at] + 1)))] += 1
    return sizes


def _for_precision(paid: Amounts, precision: float, strata: int, error_rate: float) -> Design:
    margin, smallest = precision * error_rate * float(paid.sum()), min(_SMALLEST, len(paid))
    # Which claims are certain depends on the size, so a first size comes from strata without any.
    first = sum(_sizes_within(_groups(paid, strata, len(paid), error_rate), margin))
    groups = _groups(paid, strata, max(first, smallest), error_rate)
    sizes = _topped_up(_sizes_within(groups, margin), groups.spreads, smallest)
    return _described(groups.paid, sizes, groups.spreads, error_rate)


def _sizes_within(groups: _Groups, margin: float) -> list[int]:
    """RAT-STATS's sizes. A stratum that would need all its claims is taken whole, and the rest sized anew."""
    sizes, spreads = groups.least_sizes(_SMALLEST_IN_A_STRATUM), groups.spreads
    while unfilled := [at for at, spread in enumerate(spreads) if sizes[at] < spread.claims]:
        wanted = dict(zip(unfilled, sizes_for([spreads[at] for at in unfilled], margin), strict=True))
        if not (whole := [at for at in unfilled if wanted[at] >= spreads[at].claims]):
            return [max(size, wanted.get(at, 0)) for at, size in enumerate(sizes)]
        sizes = [spreads[at].claims if at in whole else size for at, size in enumerate(sizes)]
    return sizes


def _described(groups: list[Amounts], sizes: list[int], spreads: list[Spread], error_rate: float) -> Design:
    strata = tuple(
        Stratum(number, float(paid[0]), float(paid[-1]), len(paid), round(float(paid.sum()), 2), size)
        for number, (paid, size) in enumerate(zip(groups, sizes, strict=True), 1)
    )
    expected = error_rate * sum(stratum.paid for stratum in strata)
    return Design(strata, error_rate, round(margin_of(spreads, sizes) / expected, 4))
