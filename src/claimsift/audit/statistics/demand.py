"""The amount to demand: a lower limit that keeps its 90% where the usual one does not.

The usual limit fails when nearly every claim is wrong. A sample then often misses the few that are right,
shows almost no spread, and projects more than was overpaid, or even more than was paid.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from claimsift.audit.statistics.estimates import Amounts, Sampled, project

Basis = Literal["lower_limit", "guarded_limit", "ceiling", "found"]

#: From this size of sample, one added claim would leave the cover as low as 89.4%, so there are two.
TWO_FROM = 25


class Reviewed(NamedTuple):
    """One stratum: its claims and their dollars, and what each sampled claim was paid and overpaid."""

    claims: int
    total_paid: float
    paid: Amounts
    overpaid: Amounts

    @property
    def sampled(self) -> Sampled:
        """What RAT-STATS is given of it."""
        return Sampled(self.claims, self.overpaid)


class Demand(NamedTuple):
    """The least of three limits, unless the reviewed claims alone were overpaid by more."""

    amount: float
    #: Which of the four figures below it is.
    basis: Basis
    #: RAT-STATS's one-sided 90% limit.
    lower_limit: float
    #: The same, after adding one or two correctly paid claims to the sample of each stratum.
    guarded_limit: float
    #: What was found, and the unreviewed dollars at a little under the share that was wrong in the sample.
    ceiling: float
    #: The net overpayment of the reviewed claims.
    found: float


def demand(strata: Sequence[Reviewed], refunded: float = 0) -> Demand:
    """What can safely be demanded. `refunded` is money that came back on no claim of the frame."""
    found = sum(float(stratum.overpaid.sum()) for stratum in strata)
    net_paid = sum(stratum.total_paid for stratum in strata) - refunded
    limits: dict[Basis, float] = {
        "lower_limit": project([stratum.sampled for stratum in strata]).limits()[0],
        "guarded_limit": project([_with_correct_claims(stratum) for stratum in strata]).limits()[0],
        "ceiling": min(found + sum(map(_unreviewed_share, strata)), net_paid),
    }
    basis = min(limits, key=limits.__getitem__)
    amount = limits[basis]
    if round(amount, 2) <= round(found, 2):
        amount, basis = (found, "found") if found <= net_paid + 0.005 else (net_paid, "ceiling")
    return Demand(
        max(amount, 0), basis, limits["lower_limit"], limits["guarded_limit"], limits["ceiling"], found
    )


def _with_correct_claims(stratum: Reviewed) -> Sampled:
    """With all of n equal claims wrong, one takes off 2.3 / n of the dollars, as the exact limit does."""
    size = len(stratum.overpaid)
    added = min(1 if size < TWO_FROM else 2, stratum.claims - size)
    return Sampled(stratum.claims, np.append(stratum.overpaid, np.zeros(added)))


def _unreviewed_share(stratum: Reviewed) -> float:
    size, paid = len(stratum.paid), float(stratum.paid.sum())
    return (stratum.total_paid - paid) * float(stratum.overpaid.sum()) / paid * size / (size + 1)
