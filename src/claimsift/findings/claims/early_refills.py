"""Pharmacies that refill drugs long before the last supply runs out, far more often than others."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from claimsift.findings.batch import Batch
from claimsift.findings.rule import NotApplicableError, Rule, Scan, Scope, Search, Test
from claimsift.findings.statistics.drugs import commonest_drugs
from claimsift.findings.statistics.rates import compare_shares
from claimsift.findings.table import LISTED, NO_RESULTS, Row, cite, counted, with_details

#: Mail order sends long supplies well ahead, so those are compared only with each other.
_LONG_SUPPLY = 60
_LONG, _SHORT = f"{_LONG_SUPPLY} days or more", f"under {_LONG_SUPPLY} days"
#: Daily quantities that differ by more than this share are another dose.
_SAME_DOSE = 0.1
_NEEDS = ("pharmacy_id", "days_supply", "drug_name or prescriptions.drug_code")
_WHO = ["provider_id", "key"]
_IS_EARLY, _GAP, _SUPPLIED = pl.col("is_early"), pl.col("gap"), pl.col("supplied")


@dataclass(frozen=True)
class EarlyRefills(Rule):
    """A pharmacy's share of refills that come far ahead of the days supplied."""

    kind = "early_refills"
    title = "Early refills"
    is_fact = False
    allegation = (
        "Prescriptions were refilled well before the last supply should have run out, more often than at "
        "other pharmacies."
    )
    standard = (
        "A refill is due when most of the last supply is used, unless a reason for an early one is recorded."
    )
    innocent = (
        "Supplies for travel or to replace lost drugs, refills brought into line with each other, or days' "
        "supply that was entered wrongly."
    )
    proof = ("drug_name", "drug_code", "quantity", "days_supply")

    #: A refill is early if less than this share of the last supply has passed, and this many days are left.
    used_share: float = 0.7
    least_days_early: int = 7
    #: A pharmacy needs this many patients with early refills, and this multiple of the others' share.
    fewest_patients: int = 5
    least_ratio: float = 2

    def tests(self) -> Iterator[Test]:
        yield Test(self._search, [f"prescriptions.{column}" for column in _NEEDS])

    def _search(self, scope: Scope) -> Search:
        (tallies,) = yield Scan([self._tally], by="patient_id")
        if tallies.is_empty():
            raise NotApplicableError("needs refills that give their pharmacy and days' supply")
        pharmacies = tallies.group_by(_WHO).sum().with_columns(peer_group=pl.lit("pharmacies"))
        rows = compare_shares(scope, "early_refills", pharmacies, usual_spread=0.2).filter(
            pl.col("strength") >= LISTED,
            pl.col("early_patients") >= self.fewest_patients,
            pl.col("rate") >= self.least_ratio * pl.col("usual"),
        )
        if rows.is_empty():
            return NO_RESULTS
        fetch = partial(self._early_fills, rows.select(_WHO))
        (fills,) = yield Scan([fetch], by="patient_id", providers=rows["provider_id"].to_list())
        early, before = fills.filter(_IS_EARLY), fills.filter(~_IS_EARLY)
        # Only the days that were still on hand are in question.
        overlap = ((_SUPPLIED - _GAP) / pl.col("days_supply")).clip(upper_bound=1)
        note = pl.format("Refilled after {} of {} days", _GAP, _SUPPLIED.cast(pl.Int64))
        evidence = [
            cite(early, pl.col("paid") * overlap, note, pl.col("run")),
            cite(before, None, "The fill before", pl.col("run")),
        ]
        named = rows.join(commonest_drugs(early), on="provider_id")
        return with_details(named, _describe, pl.concat(evidence), role="pharmacy")

    def _refills(self, batch: Batch) -> pl.DataFrame:
        """The fills that follow one of the same drug and dose, with the `gap` and the days `supplied` then.

        A `run` of early refills is named for the fill that it started from.
        """
        name, day = pl.col("drug_name").str.to_uppercase(), pl.col("service_date")
        # A name with a strength follows a drug from one maker to another. Without one, only the code
        # tells strengths apart.
        drug = pl.coalesce(pl.when(name.str.contains(r"\d")).then(name), "code", name)
        course, daily = ["patient_id", "drug"], pl.col("units") / pl.col("days_supply")
        is_refill = (
            pl.all_horizontal(pl.col(course) == pl.col(course).shift())
            & ((daily / daily.shift() - 1).abs() <= _SAME_DOSE).fill_null(True)
            # A pharmacy's first fill is a transfer, and one on the same day is the rest of a split fill.
            & ~pl.struct(*course, "biller_id").is_first_distinct()
            & (_GAP > 0)
        )
        is_early = (self.used_share * _SUPPLIED > _GAP) & (self.least_days_early <= _SUPPLIED - _GAP)
        return (
            batch.fills.with_columns(drug=drug)
            .drop_nulls([*course, "service_date"])
            .filter(pl.col("days_supply") > 0)
            .sort(*course, "service_date", "days_supply", "claim_id")
            .with_columns(
                gap=day.diff().dt.total_days(),
                supplied=pl.col("days_supply").shift(),
                before=pl.col("claim_id").shift(),
            )
            .with_columns(is_refill=is_refill.fill_null(False))
            .with_columns(is_early=pl.col("is_refill") & is_early)
            .with_columns(
                provider_id="biller_id",
                key=pl.when(_SUPPLIED >= _LONG_SUPPLY).then(pl.lit(_LONG)).otherwise(pl.lit(_SHORT)),
                run=pl.when(~_IS_EARLY).then("claim_id").forward_fill(),
            )
            .filter("is_refill", pl.col("provider_id").is_not_null())
        )

    def _tally(self, batch: Batch) -> pl.DataFrame:
        """Sums for each pharmacy and length of supply, which add up across batches."""
        return (
            self._refills(batch)
            .group_by(_WHO)
            .agg(
                trials=pl.len(),
                hits=_IS_EARLY.sum(),
                patients=pl.n_unique("patient_id"),
                early_patients=pl.col("patient_id").filter(_IS_EARLY).n_unique(),
                gaps=_GAP.filter(_IS_EARLY).sum(),
                supplies=_SUPPLIED.filter(_IS_EARLY).sum(),
            )
        )

    def _early_fills(self, listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        """The early refills of the listed pharmacies, and the fills before them, which are not `is_early`."""
        early = self._refills(batch).filter(_IS_EARLY).join(listed, on=_WHO, how="semi")
        before = early.select("provider_id", "run", claim_id="before", is_early=False)
        return pl.concat([early, before.join(batch.fills, on="claim_id")], how="diagonal")


def _describe(row: Row) -> str:
    return (
        f"{row['rate']:.0%} of {counted(row['trials'], 'refill')} of {row['key']} came far ahead of time "
        f"({row['drugs']}), for {counted(row['early_patients'], 'patient')}, on average after "
        f"{row['gaps'] / row['hits']:,.0f} of the {row['supplies'] / row['hits']:,.0f} days supplied; "
        f"the median of {row['peers']:,} pharmacies is {row['usual']:.0%}."
    )
