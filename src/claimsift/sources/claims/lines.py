"""Turn the rows that were finally paid into claim lines, each with a number of its own."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from claimsift.core.tables import CLAIM_LINES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import Workspace
from claimsift.sources.cache.store import Stored
from claimsift.sources.claims.columns import as_list, is_repeated, with_blank
from claimsift.sources.dataset import PART_ROWS

#: A line's number is unique among the lines that share these.
NUMBERED_WITHIN = ("provider_id", "claim_id")

_SERVICE = ("claim", "service_date", "code", "modifiers")
_OF_LISTED_CODES = (
    "claim", "file", "source_line", *NUMBERED_WITHIN, "patient_id", "service_date", "service_end_date",
    "paid_date", "physician", "referring_physician", "place_of_service",
)  # fmt: skip
#: Lines are counted in this order, so that their numbers do not change when an export is sorted anew.
_ORDER = ("patient_id", "line_number", "service_date", "code", "paid", "modifiers", "units", "physician")
_HALF_A_CENT = 0.005
_NUMBER = pl.col("line_number")


def lines_of(rows: pl.DataFrame, claims: pl.DataFrame) -> pl.DataFrame:
    """Return each billed service, with its `file` and its claim's start date."""
    if "code" not in rows and "codes" not in rows:
        return pl.DataFrame()
    rows = with_blank(rows, "service_date", "service_end_date", "line_number")
    # A row's end date is its line's only if its start date is too.
    end = pl.when(pl.col("service_date").is_null()).then("end_date")
    rows = rows.with_columns(
        _NUMBER.cast(pl.Int64, strict=False),
        service_date=pl.coalesce("service_date", "start_date"),
        service_end_date=pl.coalesce("service_end_date", end),
    )
    found = []
    if "code" in rows:
        given = [name for name in CLAIM_LINES if name in rows]
        found.append(_less_credits(rows.drop_nulls("code").select("claim", "file", "takes_back", *given)))
    if "codes" in rows:
        listed = rows.filter(pl.col("codes") != "").sort(_NUMBER, "codes")
        shared = (name for name in _OF_LISTED_CODES if name in rows)
        listed = listed.select(*shared, code=as_list("codes")).explode("code")
        found.append(listed.with_columns(line_number=pl.int_range(1, pl.len() + 1).over("claim")))
    lines = pl.concat(found, how="diagonal").join(
        claims.select("claim", "start_date"), on="claim", maintain_order="left"
    )
    lines = _numbered(lines)
    return lines.select(
        *(as_list(name) if name == "modifiers" else name for name in CLAIM_LINES if name in lines),
        "file",
        "start_date",
    )


def renumbered(stored: Stored, claims: Sequence[pl.Series], workspace: Workspace) -> Stored:
    """Number the lines again if patients who were netted apart share a provider and a claim id.

    `claims` has, for each part of the patients, the distinct hashes of `NUMBERED_WITHIN`.
    """
    if len(claims) < 2 or not is_repeated(pl.concat(claims)).any():
        return stored
    writer = workspace.writer("renumbered_lines", ["provider_id", "patient_id"])
    for part in store.divide(None, stored.rows, PART_ROWS, "provider_id"):
        writer.add(_numbered(workspace.scan([stored], CLAIM_LINES | {"start_date": pl.Date}, part).collect()))
    workspace.remove(stored)
    return replace(stored, chunks=writer.finish())


def _numbered(lines: pl.DataFrame) -> pl.DataFrame:
    """Keep a claim's own line numbers if they tell its lines apart, and otherwise count its lines."""
    claim = lines.select(NUMBERED_WITHIN).hash_rows()
    is_unclear = lines["line_number"].is_null() | is_repeated(claim ^ lines["line_number"].hash())
    if not is_unclear.any():
        return lines
    order = [name for name in _ORDER if name in lines]
    places = (
        lines.select(*order, claim=claim, row=pl.int_range(pl.len(), dtype=pl.UInt32))
        .filter(claim.is_in(claim.filter(is_unclear).implode()))
        .with_columns(pl.col("patient_id").rank("dense"))
        .sort("claim", *order, nulls_last=True, maintain_order=True)
        .with_columns(place=pl.int_range(pl.len()))
    )
    first = pl.when(pl.col("claim").ne_missing(pl.col("claim").shift())).then("place").forward_fill()
    numbers = places.select(pl.col("place") - first + 1).to_series()
    return lines.with_columns(lines["line_number"].scatter(places["row"], numbers))


def _less_credits(lines: pl.DataFrame) -> pl.DataFrame:
    """Subtract each partial refund from the service that it refunds, which keeps its number and place."""
    if not lines["takes_back"].any():
        return lines
    amounts = [name for name in ("paid", "allowed", "units") if name in lines]
    same = [name for name in _SERVICE if name in lines]
    service = lines.select(same).hash_rows()
    is_credited = service.is_in(service.filter(lines["takes_back"]).implode())
    credited = lines.filter(is_credited)
    is_credit = pl.col("takes_back")
    # Of several such lines, the refund is for the one with its clinician and number, or else the largest.
    likeness = [
        ~pl.col(name).eq_missing(pl.col(name).filter(is_credit).min().over(same))
        for name in ("physician", "line_number")
        if name in lines
    ]
    summed = (
        credited.sort(is_credit, *likeness, -pl.col("paid"), "line_number", nulls_last=True)
        .with_columns(
            # A refund may repeat its line's units and allowed amount, which must not be added again.
            pl.when(is_credit).then(pl.col(amounts).clip(upper_bound=0)).otherwise(pl.col(amounts)),
            turn=pl.when(~is_credit).then(pl.int_range(pl.len()).over(same)).otherwise(0),
        )
        .group_by(*same, "turn", maintain_order=True)
        .agg(
            *(pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in amounts),
            pl.exclude(*amounts, *same, "turn").first(),
        )
    )
    is_paid = (pl.col("paid").abs() >= _HALF_A_CENT).fill_null(True) | (pl.col("turn") > 0)
    return pl.concat([lines.filter(~is_credited), summed.filter(is_paid)], how="diagonal")
