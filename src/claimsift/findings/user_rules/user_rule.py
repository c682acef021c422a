"""A rule made of a user's conditions: a fact about each matching line, or a rate against peers'."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core.errors import InputError
from claimsift.findings.batch import Batch
from claimsift.findings.rule import NotApplicableError, Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits, main_codes
from claimsift.findings.statistics.rates import compare_shares, peers_median
from claimsift.findings.table import LISTED, NO_RESULTS, Row, cite, counted, with_details
from claimsift.findings.user_rules.columns import NEEDS, lines_with
from claimsift.findings.user_rules.conditions import first_line, parse_condition

_MATCHES = pl.col("matches")
_LINE = pl.concat_str("claim_id", "line_number", separator=" line ", ignore_nulls=True)


@dataclass(frozen=True)
class UserRule(Rule):
    """One `[[rule]]` of a rules file. Its conditions stay SQL, which can be sent to another machine."""

    # What a built-in rule states for its class differs here from one rule to the next.
    kind: str  # type: ignore[misc]
    title: str  # type: ignore[misc]
    innocent: str  # type: ignore[misc]
    where: str
    eligible: str | None = None

    @property
    def is_fact(self) -> bool:  # type: ignore[override]
        return self.eligible is None

    @property
    def proof(self) -> tuple[str, ...]:  # type: ignore[override]
        """The columns that its conditions name."""
        conditions = map(parse_condition, filter(None, [self.where, self.eligible]))
        return tuple(dict.fromkeys(name for each in conditions for name in each.meta.root_names()))

    @property
    def variant(self) -> str:
        return repr((self.where, self.eligible))

    def tests(self) -> Iterator[Test]:
        needs = list(dict.fromkeys(filter(None, map(NEEDS.get, self.proof))))
        yield Test(self._search_facts if self.is_fact else self._search_rates, needs)
        yield Test(_refuse_public_files, table=None)

    def _search_facts(self, scope: Scope) -> Search:
        phrase = f'matching the rule "{self.title}"'
        return count_against_peers(scope, f"own_{self.kind}", self._pick, phrase, is_decisive=True)

    def _search_rates(self, scope: Scope) -> Search:
        (tallies,) = yield Scan([self._tally], by="patient_id")
        providers = tallies.group_by("provider_id", "peer_group").sum().with_columns(key=pl.lit(""))
        compared = compare_shares(scope, f"own_{self.kind}", providers, usual_spread=0.25)
        if compared.is_empty():
            raise NotApplicableError("too few like providers have eligible lines to compare")
        rows = compared.filter(pl.col("strength") >= LISTED)
        if rows.is_empty():
            return NO_RESULTS
        above = rows.select("provider_id", above=1 - pl.col("usual") / pl.col("rate"))
        fetch = partial(self._cite, above)
        (evidence,) = yield Scan([fetch], by="patient_id", providers=rows["provider_id"].to_list())
        rows = rows.join(main_codes(evidence), on="provider_id", how="left")
        return with_details(rows, self._describe, evidence)

    def _eligible_lines(self, batch: Batch) -> pl.DataFrame:
        """The lines that the rule looks at, each with whether it `matches`."""
        lines = lines_with(self.proof, batch)
        try:
            eligible = lines.filter(parse_condition(self.eligible)) if self.eligible else lines
            return eligible.with_columns(matches=parse_condition(self.where))
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"The rule {self.kind} fails on these claims ({first_line(error)}). Change its condition: "
                "TRY_CAST gives null where CAST fails."
            ) from None

    def _pick(self, batch: Batch) -> pl.DataFrame:
        return hits(self._eligible_lines(batch).filter(_MATCHES), _LINE)

    def _tally(self, batch: Batch) -> pl.DataFrame:
        return (
            self._eligible_lines(batch)
            .group_by("provider_id", "peer_group")
            .agg(trials=pl.len(), hits=_MATCHES.sum(), patients=pl.n_unique("patient_id"))
        )

    def _cite(self, above: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        lines = self._eligible_lines(batch).filter(_MATCHES).join(above, on="provider_id")
        return cite(lines, pl.col("paid") * pl.col("above"))

    def _describe(self, row: Row) -> str:
        codes = f" ({row['codes']})" if row["codes"] else ""
        usual = peers_median(row, f"{row['usual']:.0%}")
        return (
            f"{self.title}: {row['rate']:.0%} of {counted(row['trials'], 'eligible line')}{codes}; {usual}."
        )


def _refuse_public_files(scope: Scope) -> Search:
    raise NotApplicableError("needs claims")
