"""More services or codes on each claim than peers put on like claims."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from claimsift.findings.rule import Rule, Scope, Search, Test
from claimsift.findings.statistics.case_averages import (
    average_against_peers,
    claims_valued_by,
)
from claimsift.findings.table import NEARLY_STRONG


@dataclass(frozen=True)
class Padding(Rule):
    """A high average number of lines, or of diagnoses and procedures."""

    kind = "padding"
    title = "More on each claim than peers"
    is_fact = False
    allegation = "Claims carry more services or codes than like claims at similar providers."
    standard = "Each service and diagnosis on a claim must be supported by the medical record."
    innocent = "Thorough coding, or an in-house laboratory for work that peers send out."
    proof = ("setting", "diagnoses", "procedures")

    #: The smallest ratio to peers that is worth an investigator's time.
    least_ratio: float = 1.3

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_lines, ["claim_lines.code"])
        yield Test(self._search_codes, ["diagnoses or procedures"])

    def _search_lines(self, scope: Scope) -> Search:
        return average_against_peers(
            scope,
            "lines_a_claim",
            partial(claims_valued_by, "line_count"),
            "{average:.1f} services a claim on {cases}, against {usual:.1f} for like diagnoses and patients",
            least_ratio=self.least_ratio,
            # An in-house laboratory looks just the same. `excessive_services` names a code that is overused.
            strongest=NEARLY_STRONG,
        )

    def _search_codes(self, scope: Scope) -> Search:
        return average_against_peers(
            scope,
            "codes_a_claim",
            partial(claims_valued_by, "code_count"),
            "{average:.1f} diagnoses and procedures a claim on {cases}, "
            "against {usual:.1f} for like patients",
            least_ratio=self.least_ratio,
        )
