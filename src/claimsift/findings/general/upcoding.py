"""Services coded at higher levels than peers code them, or claims paid more for like patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.core.programs import MONTHLY, PROGRAMS, Program
from claimsift.features.group_names import describe_peers
from claimsift.findings.batch import Batch
from claimsift.findings.coding.levels import FAMILIES, FAMILY, HIDDEN_SERVICES
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.case_averages import (
    average_against_peers,
    claims_valued_by,
)
from claimsift.findings.statistics.line_patterns import PATIENTS, add_up, strongest, with_lines
from claimsift.findings.statistics.public_rates import a_patient_a_month, public_pattern
from claimsift.findings.statistics.rates import as_shares, compare_shares, peers_median
from claimsift.findings.statistics.sampled_rows import require_whole_file
from claimsift.findings.table import LISTED, Row, cite

#: For each family and each level but its lowest: the codes at or above that level, and the price just below.
_THRESHOLDS = pl.DataFrame(
    {"family": family, "level": codes[at], "code": code, "saving": 1 - prices[codes[at - 1]] / prices[code]}
    for family, prices in FAMILIES.items()
    for codes in [list(prices)]
    for at in range(1, len(codes))
    for code in codes[at:]
)
#: Medicaid's rates differ between states and contracts, so a payment counts only from this multiple.
_FOR_CONTRACTS = 3
_RATE, _USUAL = pl.col("rate"), pl.col("usual")


@dataclass(frozen=True)
class Upcoding(Rule):
    """A high mix in any family of levels or, for claims without coded lines, a high average payment."""

    kind = "upcoding"
    title = "Coded or paid above peers"
    is_fact = False
    allegation = (
        "Services were billed at higher levels, or paid more for like patients, than at similar providers."
    )
    standard = "The level that is billed must be the one that the medical record supports."
    innocent = (
        "A referral practice whose patients are sicker than their codes show, or higher contracted rates."
    )
    proof = ("code", "diagnoses")

    fewest_services: int = 20
    #: How far the share of services at the higher levels must lie above the peers'.
    least_gap: float = 0.15
    #: The smallest ratio to peers' payments that is worth an investigator's time.
    least_payment_ratio: float = 1.3

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_levels, ["claim_lines.code"])
        yield Test(self._search_payments, ["diagnoses"])
        for program in PROGRAMS.values():
            if program.is_own_services:
                needs = ["code", "services", "patients", "specialty"]
                yield Test(partial(self._search_public, program), needs, program.lines)
        for program in MONTHLY:
            yield Test(partial(self._search_monthly, program), table=program.lines)

    def _search_monthly(self, program: Program, scope: Scope) -> Search:
        rows, is_far = partial(a_patient_a_month, program, "paid"), _FOR_CONTRACTS * _USUAL <= _RATE
        return public_pattern(
            scope, program, "payments", rows, _describe_monthly, usual_spread=0.6, is_far=is_far
        )

    def _search_public(self, program: Program, scope: Scope) -> Search:
        require_whole_file(scope, program.lines)
        # Hidden rows make most peers' shares look like none, so the spread between them is taken to be wide.
        rows, is_far = partial(_public_levels, program), self.least_gap <= _RATE - _USUAL
        return public_pattern(
            scope, program, "levels", rows, _describe_public, usual_spread=0.9, is_far=is_far
        )

    def _search_levels(self, scope: Scope) -> Search:
        (tallies,) = yield Scan([Summed(_tally_levels, ("trials", "patients", "hits"))], by="patient_id")
        rows = add_up(scope, tallies, "family", "level").filter(pl.col("trials") >= self.fewest_services)
        rows = compare_shares(scope, "levels", rows, usual_spread=0.3)
        listed = rows.filter(pl.col("strength") >= LISTED, self.least_gap <= _RATE - _USUAL)
        return (yield from with_lines(strongest(listed, "family"), _high_lines, _describe))

    def _search_payments(self, scope: Scope) -> Search:
        return average_against_peers(
            scope,
            "paid_a_claim",
            partial(claims_valued_by, "paid"),
            "Paid ${average:,.0f} a claim on {cases}, against ${usual:,.0f} for like diagnoses and patients",
            least_ratio=self.least_payment_ratio,
        )


def _tally_levels(batch: Batch) -> pl.DataFrame:
    family = ["provider_id", "in_facility", "family"]
    lines = batch.accepted.select(*family[:2], "patient_id", "code", family=FAMILY).drop_nulls("family")
    high = lines.group_by(*family, "code").len().join(_THRESHOLDS, on=["family", "code"])
    return (
        lines.group_by(family)
        .agg(trials=pl.len(), patients=PATIENTS)
        .join(_THRESHOLDS.select("family", "level").unique(), on="family")
        .join(high.group_by(*family, "level").agg(hits=pl.sum("len")), on=[*family, "level"], how="left")
        .with_columns(pl.col("hits").fill_null(0))
    )


def _high_lines(listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The lines at the higher levels. Peers bill some of those too, so only the excess is in question."""
    levels = listed.join(_THRESHOLDS, on=["family", "level"])
    levels = levels.select(
        "provider_id", "in_facility", "code", share=pl.col("saving") * (1 - _USUAL / _RATE)
    )
    lines = batch.accepted.join(levels, on=["provider_id", "in_facility", "code"])
    return cite(lines, pl.col("paid") * pl.col("share"))


def _describe(row: Row) -> str:
    codes = list(FAMILIES[row["family"]])
    high = " or ".join(codes[codes.index(row["level"]) :])
    peers = peers_median(row, f"{row['usual']:.0%}")
    return f"{high} on {row['rate']:.0%} of {row['trials']:,} {row['family']}; {peers}."


def _public_levels(program: Program, batch: Batch) -> pl.DataFrame:
    """The share of each family's top level. Office visits are `visit_mix`'s."""
    tops = _THRESHOLDS.group_by("family").last().filter(pl.col("family") != "office visits")
    lines = batch.public_lines(program).with_columns(family=FAMILY).join(tops.drop("code"), on="family")
    is_top = pl.col("code") == pl.col("level")
    families = lines.group_by("provider_id", "peer_group", "level", key="family").agg(
        patients=pl.max("patients"),
        hits=(pl.col("services") * is_top).sum(),
        trials=pl.sum("services") + HIDDEN_SERVICES,
        paid=(pl.col("paid") * pl.col("saving") * is_top).sum(),
    )
    return as_shares(families.filter(pl.col("patients") > 0))


def _describe_public(row: Row) -> str:
    own = f"{row['level']} billed {row['hits']:,.0f} times, or {row['rate']:.0%} of its {row['key']}"
    peers = peers_median(row, f"{row['usual']:.0%}")
    if not row["usual"]:
        group = describe_peers(row["peers"], row["peer_group"])
        peers = f"most of {group} billed it for under 11 patients, if any"
    return f"{own}, allowing for the rows that CMS hides; {peers}."


def _describe_monthly(row: Row) -> str:
    own = f"${row['rate']:,.0f} a patient a month for {row['code']}, over {row['claims']:,.0f} claims"
    return f"{own}; " + peers_median(row, f"${row['usual']:,.0f}.")
