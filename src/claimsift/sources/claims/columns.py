"""The columns of claim rows before netting, and the mapping options that control netting."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from claimsift.core.tables import CLAIM_LINES, CLAIMS, PRESCRIPTIONS, Columns
from claimsift.sources.values.words import JOINER

#: One row of a claim file: a whole claim, a line of one, or a change to one. Lists are joined text.
STAGED: Columns = {
    **{name: pl.String if dtype == pl.List else dtype for name, dtype in (CLAIMS | CLAIM_LINES).items()},
    "claim_paid": pl.Float64,  # the claim's total, where it is repeated on each line; `paid` is the row's own
    "line_number": pl.String,
    "codes": pl.String,  # the services of a claim-level row, which have no amounts of their own
    "status": pl.String,  # original, replacement, reversal, void, denied or superseded
    "original_claim_id": pl.String,
    "is_denial": pl.Boolean,  # false for a row that is paid nothing for now, such as a pended one
    "unread": pl.UInt64,  # a hash of the file's other columns, which tells a repeated row from a similar one
}
#: One row of a file of drug fills: a fill, or a change to one.
STAGED_FILLS: Columns = PRESCRIPTIONS | {
    name: STAGED[name] for name in ("line_number", "status", "original_claim_id", "paid_date")
}

#: Claim ids need only be unique for a patient, so each part of the patients can be netted separately.
CLAIM = ("patient_id", "claim_id")
VISIT = ("provider_id", "patient_id", "start_date")

#: Tests on the rows that `row_keys.summarise` returns.
IS_DENIED = pl.col("status") == "denied"
IS_REPLACEMENT = pl.col("status") == "replacement"
IS_REVERSAL_OR_VOID = pl.col("status").is_in(["reversal", "void"])
IS_ADJUSTMENT = pl.col("takes_back") | IS_REPLACEMENT

RULE_CHOICES = {
    "feed": ("ledger", "snapshot"),
    "paid_per": ("line", "claim"),
    "identifiers": ("loose", "exact"),
}


@dataclass(frozen=True)
class ClaimRules:
    """The user's options for ambiguous claim files. If one is None, the data decides or the run stops."""

    #: Whether rows add up, or a later extract restates a claim.
    feed: Literal["ledger", "snapshot"] | None = None
    #: Whether the amount on a line is its own, or its claim's total.
    paid_per: Literal["line", "claim"] | None = None
    #: Whether ids that differ only in letter case or leading zeros are the same.
    identifiers: Literal["loose", "exact"] | None = None
    #: Whether a history that cannot be put in order is listed and left out, rather than refused.
    skips_bad_rows: bool = False


def key_of(claim_id: str) -> pl.Expr:
    """Hash the patient and a column of claim ids into one number, which is faster to join on."""
    return pl.when(pl.col(claim_id).is_not_null()).then(
        pl.col(claim_id).hash(1) ^ pl.col("patient_id").hash(2)
    )


def is_repeated(hashes: pl.Series) -> pl.Series:
    """Mark the hashes that occur more than once. Few do, so sorting is faster than a hash table."""
    ordered = np.sort(hashes.to_numpy())
    return hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())


def as_list(name: str) -> pl.Expr:
    """Split a column of joined codes into lists."""
    codes = pl.when(pl.col(name) != "").then(name).str.split(JOINER)
    return codes.fill_null(pl.lit([], pl.List(pl.String)))


def with_blank(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Add each of these columns as nulls, unless the rows already have it."""
    return rows.with_columns(pl.lit(None, STAGED[name]).alias(name) for name in names if name not in rows)
