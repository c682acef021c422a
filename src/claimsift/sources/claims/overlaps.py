"""Drop rows that were exported twice, but keep a second payment that only looks like the first."""

import polars as pl

from claimsift.core.errors import InputError
from claimsift.sources.claims import restatements
from claimsift.sources.claims.columns import VISIT, ClaimRules, is_repeated
from claimsift.sources.claims.ledger import Ledger, because

#: This many shared rows, if they are this share of the smaller file, are too many for duplicate billing.
_FEWEST_SHARED, _LEAST_SHARE = 5, 0.02

_FILE, _ROW_HASH, _KEY = pl.col("file"), pl.col("row_hash"), pl.col("key")
_HAS_ID = pl.col("claim_id").is_not_null()
_COPY_OR_REPAID = (
    'it was voided, so they may be copies or it may have been paid again. Add feed = "snapshot" at the top '
    'of the mapping if the files overlap, or feed = "ledger" if they do not.'
)
_KEPT_TWICE = (
    "has rows without a claim id that equal rows of another file, though the files do not overlap. "
    "They count as billed twice: {:,}."
)


def count_once(rows: pl.DataFrame, rules: ClaimRules, ledger: Ledger) -> pl.DataFrame:
    """Drop copies of rows, and claims that a later extract restates.

    Under one claim id, identical rows are one row, unless the claim also has rows that take money back: then
    it may have been paid, reversed and paid again. Without an id they may be duplicate billing, so they are
    copies only across files that are seen to overlap.
    """
    has_several_files = rows["file"].min() != rows["file"].max()
    if rules.feed == "snapshot":
        rows = ledger.leave_out(rows, restatements.restated(rows))
    identical = rows.filter(is_repeated(rows["row_hash"])).sort("rank", "source_line")
    sides = rows.select("key", "takes_back", "paid_date", "status").join(identical, on="key", how="semi")
    both = (
        sides.group_by("key")
        .agg(
            has_both=pl.col("takes_back").n_unique() > 1,
            is_dated=pl.col("paid_date").n_unique() > 1,
            is_voided=(pl.col("status") == "void").any(),
        )
        .filter("has_both")
    )
    is_plain = _HAS_ID & ~_KEY.is_in(both["key"].implode())
    plain = identical.filter(is_plain)
    # Each row is paired with the same occurrence of an identical row in the previous file.
    turn = pl.int_range(pl.len()).over("row_hash", "file")
    others = (
        identical.filter(~is_plain)
        .with_columns(turn=turn)
        .with_columns(before=_FILE.shift().over("row_hash", "turn"))
    )
    overlapping = (
        plain.filter(_FILE.first().over("row_hash") != _FILE.last().over("row_hash"))["file"]
        .unique()
        .implode()
    )
    is_copy = pl.col("is_dated") | (_FILE.is_in(overlapping) & pl.col("before").is_in(overlapping))
    repeats = others.drop_nulls("before").join(both, on="key").with_columns(is_copy=is_copy)
    if rules.feed is None:
        _refuse_doubtful_repeats(repeats, others, ledger)
    unnamed = _unnamed_copies(rows, others.filter(~_HAS_ID), rules, ledger)
    if rules.feed is None and has_several_files:
        restatements.refuse_disagreement(rows, pl.concat([unnamed["file"], unnamed["before"]]), ledger)
    copies = [plain.filter(~_ROW_HASH.is_first_distinct()), repeats.filter("is_copy"), unnamed]
    numbers = pl.concat(found["number"] for found in copies)
    return ledger.leave_out(rows, because("copy", pl.col("number").is_in(numbers.implode())))


def _refuse_doubtful_repeats(repeats: pl.DataFrame, identical: pl.DataFrame, ledger: Ledger) -> None:
    """Raise InputError for a voided claim's payment that may be a copy, or may have been made again."""
    doubtful = repeats.filter(~pl.col("is_copy"), "is_voided", ~pl.col("takes_back"))
    if doubtful.is_empty():
        return
    later = doubtful.row(0, named=True)
    earlier = identical.filter(row_hash=pl.lit(later["row_hash"], pl.UInt64), file=later["before"])
    raise InputError(ledger.conflict(earlier.row(0, named=True), later, _COPY_OR_REPAID))


def _unnamed_copies(
    rows: pl.DataFrame, identical: pl.DataFrame, rules: ClaimRules, ledger: Ledger
) -> pl.DataFrame:
    """Return the rows without a claim id that an overlapping file has too."""
    repeats = identical.drop_nulls("before")
    if repeats.is_empty():
        return repeats
    is_shared = pl.col("number").is_in(
        identical.filter(pl.len().over("row_hash", "turn") > 1)["number"].implode()
    )
    unnamed = rows.filter(~_HAS_ID).with_columns(
        is_shared=is_shared, day=pl.coalesce("paid_date", "start_date")
    )
    # A payment that one file alone reverses may have been made again, so it is no sign of overlap.
    repaid = unnamed.filter("takes_back", ~pl.col("is_shared"))
    signs = unnamed.join(repaid, on=VISIT, how="anti")
    is_mostly_shared = 2 * pl.col("is_shared").sum() >= pl.len()
    days = signs.group_by("file", "day").agg(on_day=is_mostly_shared)
    files = signs.group_by("file").agg(size=pl.len(), is_copy=2 * pl.col("is_shared").sum() > pl.len())
    sides = days.join(files, on="file")
    pairs = (
        repeats.join(repaid, on=VISIT, how="anti")
        .with_columns(day=pl.coalesce("paid_date", "start_date"))
        .join(sides, on=["file", "day"])
        .join(sides, left_on=["before", "day"], right_on=["file", "day"], suffix="_before")
        .group_by("before", "file")
        .agg(
            pl.col("source_line").min(),
            shared=pl.len(),
            smaller=pl.min_horizontal("size", "size_before").first(),
            overlaps=(pl.col("is_copy") | pl.col("is_copy_before")).any()
            | (2 * (pl.col("on_day") & pl.col("on_day_before")).sum() >= pl.len()),
        )
    )
    shared = pl.col("shared")
    doubtful = pairs.filter(
        ~pl.col("overlaps"), shared >= _FEWEST_SHARED, shared >= _LEAST_SHARE * pl.col("smaller")
    )
    if len(doubtful) and rules.feed is None:
        pair = doubtful.sort("file", "before").row(0, named=True)
        raise InputError(
            f"{ledger.names[pair['file']]} has many rows without a claim id that "
            f"{ledger.names[pair['before']]} has too, such as line {pair['source_line']}, but their dates "
            'do not show whether the files overlap. Add feed = "snapshot" at the top of the mapping if '
            'they do, or feed = "ledger" if such rows were billed twice.'
        )
    overlapping = pairs.filter("overlaps")
    ledger.note(repeats.join(overlapping, on=["before", "file"], how="anti")["file"], _KEPT_TWICE)
    return repeats.join(overlapping, on=["before", "file"], how="semi")
