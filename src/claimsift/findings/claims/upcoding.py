"""Claims paid or coded higher than peers' claims for like patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.case_averages import (
    average_against_peers,
    claims_valued_by,
)


@dataclass(frozen=True)
class Upcoding(Rule):
    """A high average payment, or a high mix of office-visit levels."""

    kind = "upcoding"
    title = "Paid or coded above peers"
    is_fact = False
    innocent = (
        "Higher contracted rates, or a referral centre whose patients are sicker than their codes show."
    )
    proof = ("setting", "diagnoses", "procedures")

    #: The smallest ratios to peers that are worth an investigator's time.
    least_payment_ratio: float = 1.3
    least_level_ratio: float = 1.15

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_payments, ["diagnoses"])

    def _search_payments(self, scope: Scope) -> Search:
        return average_against_peers(
            scope,
            "paid_a_claim",
            partial(claims_valued_by, "paid"),
            "Paid ${average:,.0f} a claim on {cases}, against ${usual:,.0f} for like diagnoses and patients",
            least_ratio=self.least_payment_ratio,
        )
