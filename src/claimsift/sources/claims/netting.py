"""From the rows of one share of the patients to those that were finally paid."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from claimsift.sources.claims import adjustments, overlaps, totals
from claimsift.sources.claims.columns import CLAIM, STAGED, VISIT, ClaimRules, is_repeated, key_of
from claimsift.sources.claims.ledger import Ledger, because

#: Rows that agree on these are the same row, even in files with different other columns.
_IDENTITY = (
    *VISIT,
    "key",
    "parent",
    "line_number",
    "code",
    "service",
    "paid_date",
    "status",
    "takes_back",
    "cents",
    "line_cents",
)
_COMPARED = (
    "line_number",
    "code",
    "service_date",
    "modifiers",
    "paid_date",
    "status",
    "original_claim_id",
    "units",
    "claim_paid",
)
_SIGNED = ("paid", "claim_paid", "charged", "allowed", "deductible", "units")
_STATUS, _CENTS = pl.col("status"), pl.col("cents")
_IS_MARKED = _STATUS.is_in(["reversal", "void"])


@dataclass(frozen=True)
class Netting:
    """What netting needs to know of the files. Each sequence is by a row's `file`."""

    rules: ClaimRules
    ledger: Ledger
    #: Of a row that two files have, the one from the file of lower rank is kept.
    ranks: Sequence[int]
    #: The files with a total for each claim and no lines, and those with lines and no totals.
    claim_files: Sequence[int]
    line_files: Sequence[int]
    #: What `totals.find_repeated` found.
    repeated: Sequence[tuple[int, bool]]

    def final_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that stand, under their first claim's id. `counted` is what each adds to its claim."""
        rows = _placed(totals.as_totals(rows.with_columns(dollars=totals.dollars(rows)), self.repeated))
        summary = self._summary(rows)
        is_unplaced = pl.any_horizontal(pl.col(VISIT).is_null())
        reason = pl.coalesce(because("replaced", _STATUS == "superseded"), because("unplaced", is_unplaced))
        summary = self.ledger.leave_out(summary, reason)

        # Where claims and their lines come in separate files, the claims give the dollars.
        claims = summary.filter(pl.col("file").is_in(self.claim_files))["key"].implode()
        is_detail = pl.col("file").is_in(self.line_files) & pl.col("key").is_in(claims).fill_null(False)
        details = summary.filter(is_detail)
        final = self._counted(
            self._settled(summary.filter(~is_detail) if len(details) else summary, self.ledger)
        )
        if len(details):
            self.ledger.record(details.with_columns(reason=pl.lit("repeated_total")), are_kept=True)
            ids = final.select("key", "claim_id").unique("key")
            lines = self._settled(details, Ledger(self.ledger.names)).drop("claim_id").join(ids, on="key")
            final = pl.concat([final, lines.with_columns(counted=0.0, is_total=True)], how="diagonal")

        is_whole = len(final) == len(rows) and final["number"].is_sorted()
        kept = (rows if is_whole else rows[final["number"]]).with_columns(
            final["claim_id"], final["counted"], final["is_total"], final["takes_back"]
        )
        if final["takes_back"].any():
            amounts = pl.col(name for name in _SIGNED if name in kept)
            kept = kept.with_columns(
                pl.when(final.select(_IS_MARKED).to_series()).then(-amounts.abs()).otherwise(amounts)
            )
        return kept

    def _settled(self, summary: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
        return adjustments.net(overlaps.count_once(summary, self.rules, ledger), self.rules, ledger)

    def _summary(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The few columns that decide what stands. `number` leads back to the whole row."""
        whole = rows.with_columns(
            pl.lit(None, STAGED[name]).alias(name) for name in _COMPARED if name not in rows
        )
        link = pl.col("original_claim_id")
        amount = pl.coalesce("claim_paid", "paid", 0.0)
        is_negative = (_CENTS < 0) | ((_CENTS == 0) & (pl.col("units") < 0).fill_null(False))
        is_linked = pl.col("parent").is_not_null()
        unmarked = {None: "linked", "ledger": "original", "snapshot": "replacement"}[self.rules.feed]
        summary = (
            whole.lazy()
            .select(
                *("file", "source_line", "dollars", "claim_id", "original_claim_id", "status", "units"),
                *(*VISIT, "code", "service_date", "paid_date"),
                number=pl.int_range(pl.len(), dtype=pl.UInt32),
                rank=pl.lit(pl.Series(self.ranks, dtype=pl.Int32)).gather("file"),
                written_id="claim_id",
                line_number=pl.when(pl.col("line_number") != "0").then("line_number"),
                key=key_of("claim_id"),
                parent=pl.when(link != pl.col("claim_id")).then(key_of("original_claim_id")),
                service=pl.col("service_date").hash() ^ pl.col("modifiers").hash(),
                amount=amount,
                cents=(amount * 100).round().cast(pl.Int64),
                line_cents=(pl.col("paid") * 100).round().cast(pl.Int64),
                is_total=pl.col("claim_paid").is_not_null(),
            )
            .with_columns(
                _STATUS.fill_null(pl.when(is_linked).then(pl.lit(unmarked)).otherwise(pl.lit("original")))
            )
            .collect()
        )
        summary = _without_marks_on_payments(summary)
        summary = summary.with_columns(takes_back=(_IS_MARKED | is_negative) & (_STATUS != "denied"))
        return summary.with_columns(twin=_twins(summary, rows))

    def _counted(self, final: pl.DataFrame) -> pl.DataFrame:
        """Add what each row gives its claim, and account for any difference from what it gave its file."""
        counted = pl.when(_IS_MARKED).then(-pl.col("amount").abs()).otherwise("amount")
        is_total = pl.col("is_total")
        if final["is_total"].any():
            final = final.sort(pl.col("dollars") == 0, maintain_order=True)
            counted *= ~is_total | pl.struct(*CLAIM, counted, "is_total").is_first_distinct()
        final = final.with_columns(counted=counted)
        changed = final.filter(pl.col("dollars") != pl.col("counted")).with_columns(
            dollars=pl.col("dollars") - pl.col("counted"),
            reason=pl.when(_IS_MARKED).then(pl.lit("reversal")).otherwise(pl.lit("repeated_total")),
        )
        self.ledger.record(changed, are_kept=True)
        return final


def _placed(rows: pl.DataFrame) -> pl.DataFrame:
    """A line or later segment without a provider or dates takes those of its claim."""
    has_id, is_dated = pl.col("claim_id").is_not_null(), pl.col("start_date").is_not_null()
    provider = pl.col("provider_id")
    if "claim_paid" in rows:  # a total must not be paid to each of the providers on its lines
        biller = provider.filter(pl.col("claim_paid").is_not_null()).min()
        is_own = pl.col("claim_paid").is_null() & is_dated  # a whole claim from a file without totals
        rows = rows.with_columns(
            provider_id=pl.when(is_own).then(provider).otherwise(pl.coalesce(biller.over(CLAIM), provider))
        )
    if rows["provider_id"].has_nulls():
        rows = rows.with_columns(provider.fill_null(pl.when(has_id).then(provider.min().over(CLAIM))))
    if rows["start_date"].has_nulls():
        shared = pl.col(name for name in ("start_date", "end_date", "setting") if name in rows)
        first = pl.when(is_dated & has_id).then(shared).min().over(CLAIM)
        rows = rows.with_columns(pl.when(is_dated).then(shared).otherwise(first))
    return rows


def _without_marks_on_payments(rows: pl.DataFrame) -> pl.DataFrame:
    """Some systems mark a payment as reversed, as well as the negative row that reverses it."""
    marked = rows.filter(_IS_MARKED).select(
        "number", "cents", payment=pl.struct(*VISIT, "code", _CENTS.abs()).hash()
    )
    payments = marked.filter(
        _CENTS > 0, pl.col("payment").is_in(marked.filter(_CENTS < 0)["payment"].implode())
    )
    if payments.is_empty():
        return rows
    is_payment = pl.col("number").is_in(payments["number"].implode())
    return rows.with_columns(status=pl.when(is_payment).then(pl.lit("original")).otherwise("status"))


def _twins(summary: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """A number that is equal for identical rows. Within one file, every column must agree."""
    identity = summary.select(name for name in _IDENTITY if summary[name].count()).hash_rows()
    alike = summary.select("number", "file", identity=identity).filter(is_repeated(identity))
    if alike.is_empty():
        return identity
    alike = alike.filter(pl.struct("identity", "file").is_duplicated())
    alike = alike.with_columns(
        content=rows[alike["number"]].drop("file", "source_line", "dollars").hash_rows()
    )
    variants = alike.select(
        "number", twin=pl.col("identity") ^ (pl.col("content").rank("dense").over("identity", "file") - 1)
    )
    return identity.scatter(variants["number"], variants["twin"])
