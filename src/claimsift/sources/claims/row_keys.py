"""Reduce claim rows to the few columns that netting compares."""

from collections.abc import Sequence

import polars as pl

from claimsift.sources.claims.columns import (
    IS_DENIED,
    IS_REVERSAL_OR_VOID,
    VISIT,
    ClaimRules,
    is_repeated,
    key_of,
    with_blank,
)

#: Rows that agree on these are the same row, even in files with different other columns.
_IDENTITY = (
    *VISIT, "key", "parent", "line_number", "code", "service", "paid_date", "status", "takes_back", "cents",
    "line_cents",
)  # fmt: skip
_OPTIONAL = (
    "line_number", "code", "service_date", "modifiers", "paid_date", "status", "original_claim_id", "units",
    "claim_paid", "setting",
)  # fmt: skip
_STATUS, _CENTS = pl.col("status"), pl.col("cents")


def summarise(rows: pl.DataFrame, ranks: Sequence[int], rules: ClaimRules) -> pl.DataFrame:
    """Return one narrow row for each of `rows`, with some of its columns and these:

    - `number`: its position in `rows`;
    - `key` and `parent`: its claim, and the claim that it says that it changes;
    - `amount` and `cents`: the claim's total if `is_total`, else the line's amount, as written;
    - `takes_back`: whether it is a reversal, a void or a credit;
    - `row_hash`: a number that is equal for identical rows;
    - `rank`: what `ranks` gives for its file.
    """
    link = pl.col("original_claim_id")
    amount = pl.coalesce("claim_paid", "paid", 0.0)
    is_negative = (_CENTS < 0) | ((_CENTS == 0) & (pl.col("units") < 0).fill_null(False))
    is_linked = pl.col("parent").is_not_null()
    unmarked = {None: "linked", "ledger": "original", "snapshot": "replacement"}[rules.feed]
    summary = (
        with_blank(rows, *_OPTIONAL)
        .lazy()
        .select(
            *("file", "source_line", "dollars", "claim_id", "original_claim_id", "status", "units"),
            *(*VISIT, "code", "service_date", "paid_date", "setting"),
            number=pl.int_range(pl.len(), dtype=pl.UInt32),
            rank=pl.lit(pl.Series(ranks, dtype=pl.Int32)).gather("file"),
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
        .rechunk()  # Otherwise a column that is added later has the whole table copied at every use.
    )
    summary = _without_marks_on_payments(summary)
    summary = summary.with_columns(takes_back=(IS_REVERSAL_OR_VOID | is_negative) & ~IS_DENIED)
    return summary.with_columns(row_hash=_row_hashes(summary, rows))


def _without_marks_on_payments(rows: pl.DataFrame) -> pl.DataFrame:
    """Mark a payment as original if a system gave it the status of the row that reverses it."""
    marked = rows.filter(IS_REVERSAL_OR_VOID).select(
        "number", "cents", payment=pl.struct(*VISIT, "code", _CENTS.abs()).hash()
    )
    payments = marked.filter(
        _CENTS > 0, pl.col("payment").is_in(marked.filter(_CENTS < 0)["payment"].implode())
    )
    if payments.is_empty():
        return rows
    is_payment = pl.col("number").is_in(payments["number"].implode())
    return rows.with_columns(status=pl.when(is_payment).then(pl.lit("original")).otherwise("status"))


def _row_hashes(summary: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """Hash rows so that identical ones are equal. Within one file, every column must agree."""
    identity = summary.select(name for name in _IDENTITY if summary[name].count()).hash_rows()
    alike = summary.select("number", "file", identity=identity).filter(is_repeated(identity))
    if alike.is_empty():
        return identity
    alike = alike.filter(pl.struct("identity", "file").is_duplicated())
    alike = alike.with_columns(
        content=rows[alike["number"]].drop("file", "source_line", "dollars").hash_rows()
    )
    variants = alike.select(
        "number", row_hash=pl.col("identity") ^ (pl.col("content").rank("dense").over("identity", "file") - 1)
    )
    return identity.scatter(variants["number"], variants["row_hash"])
