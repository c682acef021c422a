"""Pairs of providers, or of their physicians, who share far more patients than size and place explain."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from claimsift.findings.batch import Batch
from claimsift.findings.rule import Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.averages import average_strengths
from claimsift.findings.statistics.peer_groups import count_claims, peer_groups
from claimsift.findings.table import LISTED, NO_RESULTS, Row, cite, with_details

_FEWEST_TO_WEIGH = 5
#: A patient seen by more says nothing about any two of them, and would cost the square of their number.
_MOST_SEEN = 50
_PAIRS_AT_ONCE = 2_000_000
_LEAST_SPREAD = 0.12
_PARTY = ["provider_id", "physician"]
#: The physician of a party that is a whole provider.
_WHOLE = ""


@dataclass(frozen=True)
class SharedPatients(Rule):
    """A party whose closest partner is far closer than its peers' closest partners are.

    A party is a whole provider, or one physician at a provider.
    """

    kind = "shared_patients"
    title = "Patients shared with another provider"
    is_fact = False
    allegation = (
        "This provider has more patients in common with another than their sizes and places explain. The "
        "claims do not show why."
    )
    standard = (
        "Sharing patients breaks no rule. Each service must have been given, and needed by the patient."
    )
    innocent = "One owner or building, a care home that both serve, or an ordinary referral relationship."
    proof = ("attending_physician", "setting", "diagnoses")

    fewest_shared: int = 10
    #: The smallest ratio of shared patients to those that chance explains.
    least_ratio: float = 2

    def tests(self) -> Iterator[Test]:
        for name, physician in (("providers", pl.lit(_WHOLE)), ("physicians", pl.col("attending_physician"))):
            yield Test(partial(self._search, name, physician), ["patients.county or patients.state"])

    def _search(self, name: str, physician: pl.Expr, scope: Scope) -> Search:
        seen, billers, counts = yield Scan(
            [partial(_links, physician), _billers, count_claims], by="patient_id"
        )
        if seen.is_empty():
            return NO_RESULTS
        shared, expected = pl.col("shared"), pl.col("expected")
        # A few patients added to both sides keep small counts from making large ratios.
        rows = (
            _closest_partners(seen, billers, self.fewest_shared)
            .join(
                peer_groups(counts).join(scope.groups.drop_nulls(), on="provider_id", how="semi"),
                on="provider_id",
            )
            .with_columns(
                value=((shared + 2) / (expected + 2)).log().fill_null(0), noise=1 / (shared.fill_null(0) + 2)
            )
        )
        del seen  # It is large, and the other rules have passes still to make.
        listed = (
            average_strengths(rows, scope.norms, f"findings_shared_by_{name}", least_spread=_LEAST_SPREAD)
            .filter(
                pl.col("strength") >= LISTED,
                shared >= self.fewest_shared,
                shared >= self.least_ratio * expected,
            )
            .sort("strength", "physician")
            .unique("provider_id", keep="last")
        )
        if listed.is_empty():
            return NO_RESULTS
        providers = [*listed["provider_id"], *listed["partner_id"]]
        (lines,) = yield Scan([partial(_shared_claims, listed)], by="patient_id", providers=providers)
        # The dollars are those of the shared patients, less the share that chance explains.
        lines = lines.join(listed.select("provider_id", "expected", "shared"), on="provider_id")
        return with_details(listed, _describe, cite(lines, pl.col("paid") * (1 - expected / shared)))


def _links(physician: pl.Expr, batch: Batch) -> pl.DataFrame:
    """Who saw whom, kept small: a row for each party and place, listing its patients by number."""
    return (
        batch.claims.select("provider_id", "place", physician=physician, patient=pl.col("patient_id").hash())
        .drop_nulls("physician")
        .unique([*_PARTY, "patient"])
        .filter(pl.len().over("patient") <= _MOST_SEEN)
        .group_by(*_PARTY, "place")
        .agg("patient")
    )


def _billers(batch: Batch) -> pl.DataFrame:
    return batch.claims.select("provider_id", "biller_id").unique()


def _closest_partners(seen: pl.DataFrame, billers: pl.DataFrame, fewest_patients: int) -> pl.DataFrame:
    """For each party with enough patients, the party elsewhere with which it shares most beyond chance.

    Within a place, a party draws patients in proportion to how many other visits they make.
    """
    parties = (
        seen.group_by(_PARTY)
        .agg(patients=pl.col("patient").list.len().sum())
        .sort(_PARTY)
        .with_row_index("party")
    )
    edges = (
        seen.join(parties, on=_PARTY)
        .select("party", "patient", place=pl.col("place").rank("dense") - 1)
        .explode("patient")
        .with_columns(pl.col("patient").rank("dense") - 1)
    )
    party, patient, place = (
        edges[name].to_numpy().astype(np.int32) for name in ("party", "patient", "place")
    )
    ones = np.ones(len(party), dtype=np.int32)
    patients, places = csr_array((ones, (party, patient))), csr_array((ones, (party, place)))
    # The chance that two visits in a place, taken at random, are one patient's.
    others = np.bincount(patient)[patient] - 1
    visits = np.bincount(place).astype(float)
    meeting = np.bincount(place, others) / np.maximum(visits**2 - (places.astype(float) ** 2).sum(axis=0), 1)
    drawn = (places * meeting).tocsr()

    large = np.flatnonzero(parties["patients"].to_numpy() >= fewest_patients)
    work = np.cumsum(np.bincount(party, others)[large]) // _PAIRS_AT_ONCE
    seers = patients[large].T.tocsr()
    jobs = parties.join(billers.unique(), on="provider_id").select("party", pl.col("biller_id").rank("dense"))
    employers = csr_array((np.ones(len(jobs)), tuple(jobs.to_numpy().T)))
    physician = parties["physician"].rank("dense").to_numpy()
    is_whole = parties["physician"].to_numpy() == _WHOLE
    best = []
    for block in np.split(large, np.flatnonzero(np.diff(work)) + 1):
        shared = (patients[block] @ seers).tocoo()
        one, other = block[shared.row], large[shared.col]
        # One physician at two addresses shares patients as a matter of course, and so do colleagues.
        keep = (shared.data >= _FEWEST_TO_WEIGH) & (is_whole[one] | (physician[one] != physician[other]))
        keep[keep] = _row_products(employers, employers, one[keep], other[keep]) == 0
        one, other, count = one[keep], other[keep], shared.data[keep]
        expected = _row_products(drawn, places, one, other)
        pairs = pl.DataFrame({"party": one, "partner": other, "shared": count, "expected": expected})
        surprise = (pl.col("shared").sqrt() - pl.col("expected").sqrt()).round(6)
        best.append(pairs.sort(surprise, "partner").unique("party", keep="last"))
    partners = parties.select(partner="party", partner_id="provider_id", partner_physician="physician")
    closest = pl.concat(best).cast({"party": pl.UInt32, "partner": pl.UInt32}).join(partners, on="partner")
    return parties[large].join(closest, on="party", how="left")


def _row_products(
    left: Any, right: Any, one: NDArray[np.intp], other: NDArray[np.intp]
) -> NDArray[np.float64]:
    """The dot products of pairs of sparse rows, a bounded number of entries at a time."""
    entries = np.cumsum(np.diff(left.indptr)[one] + np.diff(right.indptr)[other]) // _PAIRS_AT_ONCE
    steps = np.split(np.arange(len(one)), np.flatnonzero(np.diff(entries)) + 1)
    return np.concatenate([(left[one[step]] * right[other[step]]).sum(axis=1) for step in steps])


def _shared_claims(listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The listed parties' lines for the patients whom their partner saw too."""
    claims = batch.claims.select(
        "provider_id", "claim_id", "patient_id", "paid", physician="attending_physician"
    )
    claims = pl.concat([claims, claims.with_columns(physician=pl.lit(_WHOLE))])
    partner = ["partner_id", "partner_physician"]
    return batch.lines_of(
        claims.join(listed.select(*_PARTY, *partner), on=_PARTY)
        .join(claims, left_on=[*partner, "patient_id"], right_on=[*_PARTY, "patient_id"], how="semi")
        .select("provider_id", "claim_id")
    )


def _describe(row: Row) -> str:
    who, partner = "Shares", row["partner_id"]
    if row["physician"] != _WHOLE:
        who, partner = f"Physician {row['physician']} shares", f"{row['partner_physician']} at {partner}"
    return (
        f"{who} {row['shared']:,} of {row['patients']:,} patients with {partner}; their sizes and "
        f"where patients live explain {row['expected']:,.1f}."
    )
