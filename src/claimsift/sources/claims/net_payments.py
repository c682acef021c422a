"""Net one part of the patients: reduce its claim rows to those that were finally paid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from claimsift.sources.claims import adjustments, overlaps, totals
from claimsift.sources.claims.columns import (
    CLAIM,
    IS_ADJUSTMENT,
    IS_DENIED,
    IS_REVERSAL_OR_VOID,
    VISIT,
    ClaimRules,
)
from claimsift.sources.claims.ledger import Ledger, because
from claimsift.sources.claims.row_keys import summarise

NETTING_ROWS = 700_000

_SIGNED = ("paid", "claim_paid", "charged", "allowed", "deductible", "units")


class Netted(NamedTuple):
    """The rows that were finally paid, and those that were denied."""

    paid: pl.DataFrame  # Each is under its first claim's id, and `counted` is what it adds to that claim.
    denied: pl.DataFrame


@dataclass(frozen=True)
class Netting:
    """Nets claim rows. Files are referred to by number, as in each row's `file`."""

    rules: ClaimRules
    ledger: Ledger
    #: Of a row that two files have, the one from the file of lower rank is kept.
    ranks: Sequence[int]
    #: The files with a total for each claim and no lines, and those with lines and no totals.
    claim_files: Sequence[int]
    line_files: Sequence[int]
    #: The files and settings in which each line repeats its claim's total.
    repeated: Sequence[totals.FileSetting]

    def net(self, rows: pl.DataFrame) -> Netted:
        """Apply the rows' adjustments, and record what is left out in the ledger."""
        rows = _filled_from_claim(
            totals.as_totals(rows.with_columns(dollars=totals.dollars(rows)), self.repeated)
        )
        summary = summarise(rows, self.ranks, self.rules)
        # A change that names its claim applies even if it lacks a provider or a date of its own.
        is_unplaced = pl.any_horizontal(pl.col(VISIT).is_null())
        is_change = IS_ADJUSTMENT & pl.col("key").is_not_null() & pl.col("patient_id").is_not_null()
        reason = pl.coalesce(
            because("replaced", pl.col("status") == "superseded"),
            because("unplaced", is_unplaced & ~is_change),
        )
        summary = self.ledger.leave_out(summary, reason)

        # Where claims and their lines come in separate files, the claims give the dollars.
        claims = summary.filter(pl.col("file").is_in(self.claim_files))["key"].implode()
        is_detail = pl.col("file").is_in(self.line_files) & pl.col("key").is_in(claims).fill_null(False)
        details = summary.filter(is_detail)
        final, denied = self._settled(summary.filter(~is_detail) if len(details) else summary, self.ledger)
        final = self._counted(self.ledger.leave_out(final, because("unplaced", is_unplaced)))
        if len(details):
            self.ledger.record(details.with_columns(reason=pl.lit("repeated_total")), are_kept=True)
            ids = final.select("key", "claim_id").unique("key")
            lines, denied_lines = self._settled(details, Ledger(self.ledger.names))
            # The lines of a denied claim are denied, whatever they say themselves.
            refused = denied["key"].implode()
            denied = pl.concat(
                [
                    denied.filter(~pl.col("key").is_in(details["key"].implode()).fill_null(False)),
                    denied_lines,
                    lines.filter(pl.col("key").is_in(refused)).select(denied.columns),
                ]
            )
            lines = lines.drop("claim_id").join(ids, on="key")
            final = pl.concat([final, lines.with_columns(counted=0.0, is_total=True)], how="diagonal")

        is_whole = len(final) == len(rows) and final["number"].is_sorted()
        kept = (rows if is_whole else rows[final["number"]]).with_columns(
            final["claim_id"], final["counted"], final["is_total"], final["takes_back"]
        )
        if final["takes_back"].any():
            amounts = pl.col(name for name in _SIGNED if name in kept)
            kept = kept.with_columns(
                pl.when(final.select(IS_REVERSAL_OR_VOID).to_series()).then(-amounts.abs()).otherwise(amounts)
            )
        if "claim_paid" in kept:  # a total must not be paid to each of the providers on its lines
            biller = pl.when(pl.col("claim_paid").is_not_null()).then("provider_id").min().over(CLAIM)
            kept = kept.with_columns(provider_id=pl.when("is_total").then(biller).otherwise("provider_id"))
        denials = rows[denied["number"]]
        return Netted(
            kept, denials.filter(pl.col("is_denial").fill_null(True)) if "is_denial" in rows else denials
        )

    def _settled(self, summary: pl.DataFrame, ledger: Ledger) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the rows that remain, and the `number` and `key` of each distinct denied row."""
        distinct = overlaps.count_once(summary, self.rules, ledger)
        # A denied row with a negative amount undoes a denial, and is not another one.
        denied = distinct.lazy().filter(IS_DENIED, pl.col("cents") >= 0).select("number", "key").collect()
        return adjustments.net(distinct, self.rules, ledger), denied

    def _counted(self, final: pl.DataFrame) -> pl.DataFrame:
        """Add `counted`, what each row adds to its claim, and record any difference from `dollars`."""
        counted = pl.when(IS_REVERSAL_OR_VOID).then(-pl.col("amount").abs()).otherwise("amount")
        is_total = pl.col("is_total")
        if final["is_total"].any():
            final = final.sort(pl.col("dollars") == 0, maintain_order=True)
            counted *= ~is_total | pl.struct(*CLAIM, counted, "is_total").is_first_distinct()
        final = final.with_columns(counted=counted)
        changed = final.filter(pl.col("dollars") != pl.col("counted")).with_columns(
            dollars=pl.col("dollars") - pl.col("counted"),
            reason=pl.when(IS_REVERSAL_OR_VOID).then(pl.lit("reversal")).otherwise(pl.lit("repeated_total")),
        )
        self.ledger.record(changed, are_kept=True)
        return final


def _filled_from_claim(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in a line's or later segment's missing provider and dates from the rest of its claim."""
    has_id, is_dated = pl.col("claim_id").is_not_null(), pl.col("start_date").is_not_null()
    provider = pl.col("provider_id")
    if rows["provider_id"].has_nulls():
        rows = rows.with_columns(provider.fill_null(pl.when(has_id).then(provider.min().over(CLAIM))))
    if rows["start_date"].has_nulls():
        shared = pl.col(name for name in ("start_date", "end_date", "setting") if name in rows)
        first = pl.when(is_dated & has_id).then(shared).min().over(CLAIM)
        rows = rows.with_columns(pl.when(is_dated).then(shared).otherwise(first))
    return rows
