"""A laboratory or supplier that is fed by a few referrers who never saw its patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.features.group_names import billers_of
from claimsift.findings.batch import Batch, hashed
from claimsift.findings.rule import NotApplicableError, Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.claim_counts import main_codes
from claimsift.findings.statistics.rates import compare_shares, peers_median
from claimsift.findings.table import (
    LISTED,
    NEARLY_STRONG,
    NO_RESULTS,
    Row,
    cite,
    combined,
    counted,
    with_details,
)

_REFERRER, _UNSEEN = pl.col("referring_physician"), pl.col("unseen")
_PAIR = ["provider_id", "referring_physician"]
#: Where fewer of all referred patients than this were seen by their referrer, the extract lacks the visits.
_LEAST_SEEN = 0.25
#: A referrer's number can be used without its knowledge, so its own finding is never strong.
_REFERRERS_MOST = NEARLY_STRONG


@dataclass(frozen=True)
class ReferralConcentration(Rule):
    """The share of a biller's referred patients who come unseen from its main referrers."""

    kind = "referral_concentration"
    title = "Orders from referrers with no visit on record"
    is_fact = False
    allegation = (
        "An unusual share of orders came from a few referrers for whom the claims show no visit with those "
        "patients."
    )
    standard = "A test or supply should be ordered by a clinician who is treating the patient."
    innocent = "Referrers whose visits another payer covers, a care home's standing orders, or a misused NPI."
    proof = ("code", "referring_physician")

    most_referrers: int = 3
    fewest_patients: int = 20
    #: How far the share of such patients must lie above the peers'.
    least_gap: float = 0.3

    def tests(self) -> Iterator[Test]:
        yield Test(
            self._search, ["claim_lines.code", "referring_physician or claim_lines.referring_physician"]
        )

    def _search(self, scope: Scope) -> Search:
        pairs, employers = yield Scan([_pairs, _employers], by="patient_id")
        pairs = pairs.group_by(*_PAIR, "business").sum()
        if pairs.select(_UNSEEN.sum() > (1 - _LEAST_SEEN) * pl.sum("patients")).item():
            raise NotApplicableError(
                "these claims hold too few of the referrers' own visits to tell whom they saw"
            )
        # A referrer who works for the same business orders from its own laboratory.
        employers = employers.unique().with_columns(is_in_house=True)
        pairs = pairs.join(employers, on=["referring_physician", "business"], how="left")
        pairs = pairs.group_by(_PAIR).agg(
            pl.sum("patients"), (_UNSEEN * pl.col("is_in_house").is_null()).sum()
        )
        main = pairs.sort("unseen", "referring_physician", descending=[True, False]).group_by("provider_id")
        main_pairs = main.head(self.most_referrers).filter(_UNSEEN > 0)
        rows = (
            main.agg(hits=_UNSEEN.head(self.most_referrers).sum(), trials=pl.sum("patients"))
            .filter(pl.col("trials") >= self.fewest_patients)
            .join(scope.groups, on="provider_id")
            .with_columns(key=pl.lit(""), patients="trials")
        )
        anyone = billers_of(pl.lit("referred services"))
        listed = compare_shares(scope, "unseen_referrals", rows, usual_spread=0.3, otherwise=anyone).filter(
            pl.col("strength") >= LISTED,
            pl.col("hits") >= self.fewest_patients,
            pl.col("rate") - pl.col("usual") >= self.least_gap,
        )
        if listed.is_empty():
            return NO_RESULTS
        # A referrer of a patient or two is no part of the pattern.
        referrers = (
            main_pairs.drop("patients").join(listed, on="provider_id").filter(pl.col("hits") <= 10 * _UNSEEN)
        )
        fetch = partial(_unseen_lines, referrers.select(_PAIR))
        (lines,) = yield Scan([fetch], by="patient_id", providers=listed["provider_id"].to_list())
        named = referrers.group_by("provider_id").agg(_UNSEEN.sum(), names=_REFERRER.sort())
        billers = listed.join(named, on="provider_id").join(main_codes(lines), on="provider_id")
        referrers = referrers.join(main_codes(lines), on="provider_id").with_columns(
            pl.col("strength").clip(upper_bound=_REFERRERS_MOST), provider_id=_REFERRER, biller="provider_id"
        )
        return combined(
            with_details(billers, _describe_biller, lines),
            with_details(
                referrers, _describe_referrer, lines.with_columns(provider_id=_REFERRER), "referrer"
            ),
        )


def _referred(batch: Batch, lines: pl.DataFrame) -> pl.DataFrame:
    """These lines, with whether each one's referrer never billed for seeing the patient."""
    if batch.providers is None and batch.dataset.since is None:
        claims, services = batch.claims, batch.lines
    else:  # The batch lacks other providers' visits, or those before the window, so they are read here.
        history, names = batch.dataset.history, ("patient_id", "attending_physician", "provider_npi")
        billed = history.scan("claims", batch.part)
        claims = billed.select(*names, pl.coalesce("biller_id", "provider_id")).collect()
        coded = history.scan("claim_lines", batch.part).drop_nulls("code")
        services = coded.select("patient_id", "physician").collect()
    seen = pl.concat(
        rows.select(hashed("patient_id", name)).to_series()
        for rows, name in (
            (services, "physician"),
            (claims, "attending_physician"),
            (claims, "biller_id"),
            (claims, "provider_npi"),
        )
    )
    pairs = lines.select(hashed("patient_id", _REFERRER)).to_series()
    return lines.with_columns(unseen=~pairs.is_in(seen.filter(seen.is_in(pairs.implode())).implode()))


def _pairs(batch: Batch) -> pl.DataFrame:
    patients = _referred(batch, batch.accepted.drop_nulls("referring_physician")).select(
        *_PAIR, "patient_id", "unseen", business=pl.coalesce("tax_id", "biller_id")
    )
    return patients.unique().group_by(*_PAIR, "business").agg(_UNSEEN.sum(), patients=pl.len())


def _employers(batch: Batch) -> pl.DataFrame:
    """The businesses through which each clinician bills, other than for what it ordered itself."""
    lines = batch.lines.lazy().filter(pl.col("physician").ne_missing(_REFERRER))
    business = pl.coalesce("tax_id", "biller_id")
    return (
        lines.select(referring_physician=pl.coalesce("physician", "biller_id"), business=business)
        .unique()
        .collect()
    )


def _unseen_lines(pairs: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    lines = _referred(batch, batch.accepted.join(pairs, on=_PAIR, how="semi")).filter(_UNSEEN)
    return cite(lines, pl.col("paid"), "no visit with the referrer")


def _describe_biller(row: Row) -> str:
    peers = peers_median(row, f"{row['usual']:.0%}")
    return (
        f"{row['unseen'] / row['trials']:.0%} of its {row['trials']:,} referrals ({row['codes']}) come from "
        f"{counted(len(row['names']), 'referrer')} with no visit for the patient "
        f"({', '.join(row['names'])}); {peers}."
    )


def _describe_referrer(row: Row) -> str:
    return (
        f"Named as the referrer of {row['unseen']:,} patients to {row['biller']} ({row['codes']}), with no "
        f"visit for any of them. That is {row['unseen'] / row['trials']:.0%} of that biller's referrals."
    )
