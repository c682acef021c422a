"""Apply reversals, voids and replacements: group each claim's rows, and pass them to `history.replay`."""

from collections.abc import Iterator
from itertools import groupby, islice

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.hashing import stable_hash
from claimsift.sources.claims import history, unlinked
from claimsift.sources.claims.columns import IS_ADJUSTMENT, IS_DENIED, VISIT, ClaimRules, key_of
from claimsift.sources.claims.ledger import Ledger, because
from claimsift.sources.claims.versions import AmbiguousHistoryError, Row
from claimsift.sources.records import LeftOutReason

#: Matching is quadratic in the rows of a history, and a real claim has at most 450 lines.
MAX_HISTORY_ROWS = 10_000

_KEY, _TAKES_BACK = pl.col("key"), pl.col("takes_back")


def net(rows: pl.DataFrame, rules: ClaimRules, ledger: Ledger) -> pl.DataFrame:
    """Return the rows that remain after adjustments, each under the id of its original claim."""
    rows = _name_claims(rows)
    parents = _named_parents(rows)
    try:
        parents |= _unnamed_parents(rows, parents, rules)
    except AmbiguousHistoryError as error:
        raise InputError(f"{_error_message(error, rows, ledger)}.") from None
    roots = _roots(rows, parents, ledger)
    changed = pl.concat([roots["key"], roots["root"], rows.select(_KEY.filter(IS_ADJUSTMENT)).to_series()])
    adjusted = _with_entries(rows.filter(_KEY.is_in(changed.implode())))
    adjusted = adjusted.join(roots.drop("root_id"), on="key", how="left")
    adjusted = adjusted.with_columns(pl.col("root").fill_null(_KEY), pl.col("depth").fill_null(0))
    left_out: dict[int, LeftOutReason] = {}
    for own in _grouped(adjusted, "root"):
        try:
            left_out |= history.replay(own)
        except AmbiguousHistoryError as error:
            if not rules.skips_bad_rows:
                remedy = "or give --skip-bad-rows to go on without such claims"
                raise InputError(f"{_error_message(error, rows, ledger)}, {remedy}.") from None
            left_out |= dict.fromkeys((row.number for row in own), "unresolved")
    reasons = adjusted["entry"].replace_strict(left_out, default=None, return_dtype=pl.String)
    ledger.unordered.append(
        adjusted.filter(reasons == "unresolved").select("file", "source_line", "claim_id")
    )
    reason = pl.col("number").replace_strict(
        adjusted["number"], reasons, default=None, return_dtype=pl.String
    )
    rows = ledger.leave_out(rows, pl.coalesce(reason, because("denied", IS_DENIED)))
    if roots.is_empty():
        return rows
    return rows.with_columns(
        claim_id=_KEY.replace_strict(roots["key"], roots["root_id"], default=pl.col("claim_id"))
    )


def _error_message(error: AmbiguousHistoryError, rows: pl.DataFrame, ledger: Ledger) -> str:
    first, second = (rows.row(by_predicate=pl.col("number") == row.number, named=True) for row in error.rows)
    return ledger.conflict(first, second, error.problem)


def _name_claims(rows: pl.DataFrame) -> pl.DataFrame:
    """Invent an id for each row without one, from its content, so that row order does not matter."""
    if not rows["claim_id"].has_nulls():
        return rows
    unnamed = rows.filter(pl.col("claim_id").is_null())
    pair = unnamed["provider_id"] + "\n" + unnamed["patient_id"]
    unnamed = unnamed.with_columns(pair=pl.Series(stable_hash(pair) % 10**10))
    unnamed = unnamed.sort("cents", "row_hash", "file", "source_line", descending=[True, False, False, False])
    turn = pl.int_range(1, pl.len() + 1).over("pair", "start_date")
    named = unnamed.with_columns(
        claim_id=pl.format("{}-{}-{}", pl.col("start_date").dt.to_string("%Y%m%d"), "pair", turn)
    )
    named = named.with_columns(key=key_of("claim_id"), row_hash=pl.col("number").cast(pl.UInt64))
    return pl.concat([rows.drop_nulls("claim_id"), named.drop("pair")])


def _named_parents(rows: pl.DataFrame) -> dict[int, int]:
    """Map each claim's key to the key of the claim in its `original_claim_id`."""
    links = rows.drop_nulls("parent")
    # An id that no row has, and that claims for different days name, is a placeholder for "none".
    absent = links.join(rows, left_on="parent", right_on="key", how="anti")
    links = links.join(
        absent.filter(pl.col("start_date").n_unique().over("parent") > 1), on="parent", how="anti"
    )
    return dict(links.group_by("key").agg(pl.col("parent").min()).iter_rows())


def _unnamed_parents(rows: pl.DataFrame, named: dict[int, int], rules: ClaimRules) -> dict[int, int]:
    """Map each adjustment that has a new id and no link to the claim that it probably changes."""
    changes = rows.filter(IS_ADJUSTMENT, pl.col("parent").is_null())
    if changes.is_empty():
        return {}
    free = rows.join(changes, on=VISIT, how="semi")
    free = free.filter(~_KEY.is_in(pl.Series([*named, *named.values()], dtype=pl.UInt64).implode()))
    # A reversal under the id of a denied claim is about that claim.
    was_denied = IS_DENIED.any().over("key") & (_TAKES_BACK | IS_DENIED).all().over("key")
    free = free.filter(~IS_DENIED, ~was_denied)
    free = free.with_columns(
        visit=pl.struct(*VISIT, "setting").hash(), is_loose=IS_ADJUSTMENT.all().over("key")
    )
    free = free.filter(pl.col("is_loose").any().over("visit"))
    free = _with_entries(free).with_columns(depth=0)
    keys = {
        entry: (key, is_unnamed)
        for entry, key, is_unnamed in free.select("entry", "key", pl.col("written_id").is_null()).iter_rows()
    }

    def claims(visit: list[Row]) -> list[unlinked.Claim]:
        by_id = groupby(sorted(visit, key=lambda row: row.claim), lambda row: keys[row.number])
        return [unlinked.Claim(key, list(own), is_unnamed) for (key, is_unnamed), own in by_id]

    return unlinked.find_links((claims(visit) for visit in _grouped(free, "visit")), rules.feed)


def _roots(rows: pl.DataFrame, parents: dict[int, int], ledger: Ledger) -> pl.DataFrame:
    """Follow each claim's links to the first claim, and return that one's key, id and distance."""
    found: dict[int, tuple[int, int]] = {}
    for start in parents:
        chain, key = dict[int, None](), start
        while key in parents and key not in found:
            if key in chain:
                first, second = (
                    rows.filter(key=pl.lit(one, pl.UInt64)).row(0, named=True) for one in (key, parents[key])
                )
                problem = "each is said to come after the other. Correct original_claim_id."
                raise InputError(ledger.conflict(first, second, problem))
            chain[key], key = None, parents[key]
        root, depth = found.get(key, (key, 0))
        found |= {one: (root, depth + steps) for steps, one in enumerate(reversed(chain), 1)}
    schema = {"key": pl.UInt64, "root": pl.UInt64, "depth": pl.Int64}
    roots = pl.DataFrame([(key, *place) for key, place in found.items()], schema, orient="row")
    # The first claim may be from before these files, and then only a link has its id.
    named = rows.select(root="parent", root_id="original_claim_id").drop_nulls("root")
    own = rows.select(root="key", root_id="claim_id").filter(pl.col("root").is_in(roots["root"].implode()))
    return roots.join(pl.concat([named, own]).unique("root"), on="root")


def _with_entries(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the entries of a history. Lines that share one total are one entry, numbered by the first."""
    if not rows["is_total"].any():
        return rows.with_columns(entry="number")
    is_total = pl.col("is_total")
    statement = pl.struct("key", "paid_date", "status", "cents").hash()
    line = pl.when(pl.col("line_number").is_null()).then("row_hash").otherwise(pl.col("line_number").hash())
    rows = rows.with_columns(statement=statement, line=line)
    rows = rows.with_columns(turn=pl.int_range(pl.len()).over("statement", "line"))
    return rows.with_columns(
        pl.when(~is_total).then(pl.col("line_number", "code")),
        entry=pl.when(is_total)
        .then(pl.col("number").min().over("statement", "turn", "is_total"))
        .otherwise("number"),
        row_hash=pl.when(is_total).then("statement").otherwise("row_hash"),
    )


def _grouped(rows: pl.DataFrame, by: str) -> Iterator[list[Row]]:
    """Yield the entries of each group, in an order that does not depend on that of the files."""
    entries = rows.filter(pl.col("entry") == pl.col("number")).sort(by, "row_hash", "rank")
    sizes = entries[by].rle().struct.unnest()
    if len(largest := sizes.filter(pl.col("len") > MAX_HISTORY_ROWS)):
        claim = entries.filter(pl.col(by) == largest["value"].first())["claim_id"][0]
        raise InputError(
            f"Claim {claim} has over {MAX_HISTORY_ROWS:,} rows with its adjustments, which no real claim "
            "has. Check the columns that give claim_id and original_claim_id."
        )
    columns = entries.select(
        "number", "claim_id", "depth", pl.col("paid_date").cast(pl.Int32), "status", "takes_back", "cents",
        "line_number", "code", "service", "row_hash",
    )  # fmt: skip
    stream = map(Row._make, columns.iter_rows())
    for size in sizes["len"]:
        yield list(islice(stream, size))
