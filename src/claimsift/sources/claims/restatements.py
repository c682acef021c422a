"""Handle claims that differ between extracts. Files are numbered in the order of their names."""

import polars as pl

from claimsift.core.errors import InputError
from claimsift.sources.claims.columns import IS_DENIED, IS_REPLACEMENT, VISIT, is_repeated
from claimsift.sources.claims.ledger import Ledger, because

_REMEDY = (
    'no status explains the difference. Add feed = "snapshot" at the top of the mapping if the file whose '
    'name sorts later restates the claim, or feed = "ledger" if the rows add up.'
)
_MOST = 0.9
_FILE, _ROW_HASH, _LINE = pl.col("file"), pl.col("row_hash"), pl.col("line_number")
#: Without a claim id, one service on one visit is the nearest thing to a claim.
_CLAIM = pl.coalesce("key", pl.struct(*VISIT, "code", "paid_date").hash()).alias("claim")


def restated(rows: pl.DataFrame) -> pl.Expr:
    """Give the reason to leave out each row that a later extract restates, by paid date or else by name."""
    shared = _in_several_files(rows.with_columns(_CLAIM))
    # A file that only takes money back changes the claim, and does not restate it.
    shared = shared.filter(~pl.col("takes_back").all().over("claim", "file"))
    paid_on = pl.col("paid_date").max().over("claim", "file").fill_null(pl.date(9999, 1, 1))
    is_dated = pl.col("paid_date").is_not_null().any().over("claim", "file").all().over("claim")
    shared = shared.with_columns(day=pl.when(is_dated).then(paid_on))
    shared = shared.with_columns(is_latest=_FILE.sort_by("day", "file").last().over("claim") == _FILE)
    earlier, latest = shared.filter(~pl.col("is_latest")), shared.filter("is_latest")
    is_earlier = pl.col("number").is_in(earlier["number"].implode())
    # Extracts may also have been joined into one file, where a line is restated with a later paid date.
    last_paid = pl.col("paid_date").filter(~IS_DENIED).max().over("key", "file", pl.coalesce(_LINE, "code"))
    is_restated = (pl.col("paid_date") < last_paid).fill_null(False) & ~IS_DENIED
    is_restated &= pl.col("key").is_not_null() & ~pl.col("takes_back").any().over("key")
    is_copy = is_earlier & _ROW_HASH.is_in(latest["row_hash"].implode())
    return pl.coalesce(because("copy", is_copy), because("replaced", is_earlier | is_restated))


def refuse_disagreement(rows: pl.DataFrame, overlapping: pl.Series, ledger: Ledger) -> None:
    """Raise InputError for a claim that two files give differently, with no adjustment to explain it.

    Rows without a claim id are compared only between the `overlapping` files.
    """
    is_compared = pl.col("key").is_not_null() | _FILE.is_in(overlapping.implode())
    shared = _in_several_files(
        (rows.filter(is_compared) if rows["key"].has_nulls() else rows).with_columns(_CLAIM)
    )
    if shared.is_empty():
        return
    shared = _unexplained(shared, rows.filter("takes_back").with_columns(_CLAIM), rows["parent"])
    shared = _in_several_files(shared)
    statements = (
        shared.unique(["claim", "file", "row_hash"]).group_by("claim", "file").agg((_ROW_HASH // 2**20).sum())
    )
    claims = statements.group_by("claim").agg(agrees=_ROW_HASH.min() == _ROW_HASH.max())
    differing = shared.join(claims.filter(~pl.col("agrees")), on="claim", how="semi")
    if differing.is_empty():
        return
    # Only a denial that comes last could undo a payment.
    is_last = _FILE.max().over("claim") == _FILE
    last_paid = pl.col("paid_date").filter(~IS_DENIED).max().over("claim")
    may_undo = is_last & (pl.col("paid_date") >= last_paid).fill_null(True)
    differing = differing.with_columns(is_last=is_last).filter(~IS_DENIED | may_undo)
    disputed = _lines_in_dispute(differing, pl.struct("code", "service"))
    # Where most shared claims are given whole in each file, the files are snapshots and not pieces.
    if disputed.is_empty() and 2 * claims["agrees"].sum() >= len(claims):
        disputed = _lines_dropped(differing.filter(pl.col("key").is_not_null(), ~pl.col("is_adjusted")))
    if not disputed.is_empty():
        raise InputError(_conflict(disputed, differing, ledger))
    recoded = _lines_in_dispute(differing, pl.struct(pl.col("code").str.head(4), "service_date"))
    ledger.split_claims += differing["claim"].n_unique()
    ledger.recoded_claims += recoded["claim"].n_unique()
    if not (ledger.recoded_example or recoded.is_empty()):
        ledger.recoded_example = _conflict(recoded, differing, ledger)


def refuse_recoding(ledger: Ledger) -> None:
    """Raise InputError if nearly all split claims differ by similar codes, such as 99213 and 99214.

    Files that hold pieces of claims mostly have unrelated codes, so similar ones suggest corrections.
    """
    if ledger.recoded_claims > _MOST * ledger.split_claims:
        raise InputError(ledger.recoded_example)


def _conflict(disputed: pl.DataFrame, differing: pl.DataFrame, ledger: Ledger) -> str:
    """Write the message about the first disputed row and the most similar row of another file."""
    one = disputed.sort("file", "source_line").row(0, named=True)
    rivals = differing.filter(one["file"] != _FILE, claim=one["claim"])
    other = rivals.sort(
        _ROW_HASH.is_in(differing.filter(file=one["file"])["row_hash"].implode()),
        _LINE.ne_missing(one["line_number"]),
        "file",
        "source_line",
    )
    return ledger.conflict(one, other.row(0, named=True), _REMEDY)


def _unexplained(shared: pl.DataFrame, reversals: pl.DataFrame, parents: pl.Series) -> pl.DataFrame:
    """Drop the rows whose difference is explained by an adjustment, or by two claims having one id."""
    amount = pl.struct("claim", pl.col("cents").abs()).hash()
    paid = shared.filter(~pl.col("takes_back"))
    unmirrored = reversals.filter(
        ~amount.is_in(paid.select(amount).to_series().implode()) | (pl.col("cents") == 0)
    )
    is_reused = ((pl.col("provider_id").n_unique() > 1) & (pl.col("start_date").n_unique() > 1)).over("claim")
    is_replaced = IS_REPLACEMENT.any().over("claim")
    has_versions = is_replaced | pl.col("claim").is_in(parents.drop_nulls().implode())
    is_adjusted = has_versions | pl.col("claim").is_in(reversals["claim"].implode())
    return paid.with_columns(has_versions=has_versions, is_adjusted=is_adjusted).filter(
        ~pl.col("claim").is_in(unmirrored["claim"].implode()),
        ~amount.is_in(reversals.select(amount).to_series().implode()),
        ~(pl.col("is_adjusted") & IS_DENIED),
        IS_REPLACEMENT | ~is_replaced,
        ~is_reused,
    )


def _in_several_files(rows: pl.DataFrame) -> pl.DataFrame:
    held = rows.select("claim", "file").filter(is_repeated(rows["claim"]))
    files = held.group_by("claim").agg(is_shared=_FILE.min() != _FILE.max())
    return rows.filter(pl.col("claim").is_in(files.filter("is_shared")["claim"].implode()))


def _lines_in_dispute(rows: pl.DataFrame, service: pl.Expr) -> pl.DataFrame:
    """Return the rows of lines on which files disagree: no file has all of the line's versions."""
    has_numbers = _LINE.is_not_null().all().over("claim")
    has_codes = pl.col("code").is_not_null().any().over("claim", "file").all().over("claim")
    line: pl.Expr = pl.when(has_numbers).then(_LINE.hash()).when(has_codes).then(service.hash())
    # Once a claim has been changed, rows with different paid dates are its versions.
    line = pl.struct(line, version=pl.when("has_versions").then(pl.col("paid_date").hash())).hash()
    rows = rows.with_columns(line=line).with_columns(held=_ROW_HASH.n_unique().over("claim", "line", "file"))
    is_disputed = (pl.col("held").max() < _ROW_HASH.n_unique()).over("claim", "line")
    return rows.filter(
        is_disputed, _FILE.n_unique().over("row_hash") < _FILE.n_unique().over("claim", "line")
    )


def _lines_dropped(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that the last file lacks, unless it merely starts in the middle of their claim."""
    is_last = pl.col("is_last")
    place = pl.coalesce(_LINE.cast(pl.Int32, strict=False), pl.col("service_date").cast(pl.Int32))
    is_before = (place < place.filter(is_last).min().over("claim")).fill_null(False)
    return rows.filter(~is_last.any().over("row_hash"), is_last.any().over("claim"), ~is_before)
