"""Merge the files of drug fills. They are netted as claims are, with the pharmacy as the provider."""

from collections.abc import Sequence

import polars as pl

from claimsift.core import progress
from claimsift.core.hashing import stable_hash
from claimsift.core.tables import PRESCRIPTIONS
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Entry, SourceRows, Workspace, scan_sources
from claimsift.sources.cache.store import Stored
from claimsift.sources.claims import identifiers
from claimsift.sources.claims.columns import CLAIM, STAGED_FILLS, ClaimRules, is_repeated, with_blank
from claimsift.sources.claims.ledger import Ledger
from claimsift.sources.claims.net_payments import NETTING_ROWS, Netting
from claimsift.sources.records import REJECTED

_ALWAYS = (*CLAIM, "fill_date", "pharmacy_id", "drug_code", "quantity", "paid", "status", "source_line")
_DAY = pl.col("fill_date").dt.to_string("%Y%m%d")


def merge_fills(sources: Sequence[SourceRows], rules: ClaimRules, workspace: Workspace) -> Entry:
    """Merge files, sorted by `in_order`, into the fills that were finally paid."""
    given = {column for source in sources for column in source.stored.columns}
    columns = {name: dtype for name, dtype in STAGED_FILLS.items() if name in given or name in _ALWAYS}
    ledger = Ledger([source.file.name for source in sources])
    netting = Netting(rules, ledger, ranks=range(len(sources)), claim_files=(), line_files=(), repeated=())
    writer = workspace.writer("prescriptions", ["patient_id"])
    taken = pl.Series(dtype=pl.UInt64)
    parts = store.divide(None, sum(source.stored.rows for source in sources), NETTING_ROWS, "patient_id")
    for done, part in enumerate(parts):
        progress.report("Netting drug fills", done, len(parts))
        rows = scan_sources(workspace.cache, sources, columns, part).collect().rechunk()
        rows = _as_claims(identifiers.unify_claim_ids(rows, rules, ledger.names))
        fills = _with_own_ids(_less_credits(netting.net(rows).paid, ledger), taken)
        taken.append(fills["claim_id"].hash())
        writer.add(ledger.with_file_names(fills).select(*(PRESCRIPTIONS.keys() & columns), "source_file"))
    progress.report("Netting drug fills", len(parts), len(parts))
    rejected = workspace.writer("rejected")
    rejected.add(ledger.rejected())
    stored = [
        Stored("prescriptions", None, tuple(sorted({*given, "claim_id", "source_file"})), writer.finish()),
        Stored("rejected", None, tuple(REJECTED), rejected.finish()),
    ]
    return Entry(stored=[table for table in stored if table.rows], accounts=ledger.accounts())


def _as_claims(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the columns that netting compares."""
    rows = rows.with_columns(
        provider_id=pl.col("pharmacy_id").fill_null(""),  # A fill counts even if it names no pharmacy.
        start_date="fill_date",
        service_date="fill_date",
        code="drug_code",
        units="quantity",
    )
    claim = rows.select(CLAIM).hash_rows()
    has_several = is_repeated(claim) & rows["claim_id"].is_not_null()
    if not has_several.any():
        return rows
    # Refills share their prescription's number, and a void of one of them must not cancel the others.
    is_payment = (pl.col("status").fill_null("original") == "original") & (pl.col("paid").fill_null(0) >= 0)
    payments = rows.with_columns(claim=claim).filter(has_several, is_payment)
    refilled = payments.filter(pl.col("fill_date").n_unique().over("claim") > 1)["claim"]
    is_refilled = claim.is_in(refilled.implode()) & pl.col("fill_date").is_not_null()
    return rows.with_columns(
        claim_id=pl.when(is_refilled).then(pl.format("{}-{}", "claim_id", _DAY)).otherwise("claim_id")
    )


def _less_credits(rows: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """Subtract each partial refund from its fill. A refund of a fill from before these files is no fill."""
    rows = rows.with_columns(paid="counted")
    if not rows["takes_back"].any():
        return rows
    fills, credits = rows.filter(~pl.col("takes_back")), rows.filter("takes_back")
    stray = credits.join(fills, on=CLAIM, how="anti")
    ledger.record(stray.with_columns(dollars="paid", reason=pl.lit("reversal")))
    refunds = credits.group_by(CLAIM).agg(refund=pl.sum("paid"))
    fills = fills.join(refunds, on=CLAIM, how="left", maintain_order="left")
    is_largest = pl.col("paid").rank("ordinal", descending=True).over(CLAIM) == 1
    return fills.with_columns(pl.col("paid") + pl.col("refund").fill_null(0) * is_largest)


def _with_own_ids(fills: pl.DataFrame, taken: pl.Series) -> pl.DataFrame:
    """Lengthen each id that several fills share, here or with the hashes in `taken`."""
    has_siblings = is_repeated(fills.select(CLAIM).hash_rows())
    if has_siblings.any():
        order = ("fill_date", pl.col("line_number").cast(pl.Int64, strict=False), "drug_code", "paid")
        siblings = with_blank(fills.filter(has_siblings), "line_number").sort(*order)
        turn = pl.int_range(1, pl.len() + 1).over(CLAIM)
        siblings = siblings.with_columns(claim_id=pl.format("{}/{}", "claim_id", turn))
        fills = pl.concat([fills.filter(~has_siblings), siblings.select(fills.columns)])
    ids = fills["claim_id"].hash()
    is_shared = is_repeated(ids) | ids.is_in(taken.implode())
    if not is_shared.any():
        return fills
    # The patient's id stays out of the fill's, since reports get passed on.
    patient = pl.Series(stable_hash(fills["patient_id"]) % 10**10)
    longer = pl.format("{}-{}", "claim_id", patient)
    return fills.with_columns(claim_id=pl.when(is_shared).then(longer).otherwise("claim_id"))
