"""Turn the rows that were finally paid into the canonical claims and claim lines."""

import polars as pl

from claimsift.core.tables import CLAIM_LINES, CLAIMS
from claimsift.sources.claims.columns import is_repeated
from claimsift.sources.values.words import JOINER

_CLAIM = ("claim_id", "provider_id", "patient_id")
_LISTS = ("diagnoses", "procedures")
_HALF_A_CENT = 0.005


def assemble(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the claims, with one row per claim and provider, and the lines, with one per billed service."""
    rows = rows.with_columns(claim=rows.select(_CLAIM).hash_rows())
    claims = _claims(rows)
    return _finished(claims), _lines(rows, claims)


def _claims(rows: pl.DataFrame) -> pl.DataFrame:
    """Combine each claim's rows into one. Claims with a single row skip the costly grouping."""
    kept = [name for name in (*CLAIMS, "file") if name in rows]
    has_several = is_repeated(rows["claim"])
    single = rows.filter(~has_several).with_columns(paid="counted").select("claim", *kept)
    if not has_several.any():
        return single
    several = rows.filter(has_several)
    order = [pl.col("takes_back")]
    if "claim_paid" in rows:
        order.append(pl.col("claim_paid").is_null())
    if "line_number" in rows:
        order.append(pl.col("line_number").cast(pl.Int64, strict=False))
    content = several.drop("file", "source_line", "dollars", "counted").hash_rows()
    several = several[several.select(pl.arg_sort_by(*order, content)).to_series()]
    merged = several.group_by("claim").agg(_merged(name, several) for name in kept)
    lists = pl.col(name for name in _LISTS if name in rows)
    merged = merged.with_columns(lists.str.split(JOINER).list.unique(maintain_order=True).list.join(JOINER))
    return pl.concat([single, merged])


def _merged(name: str, rows: pl.DataFrame) -> pl.Expr:
    column = pl.col(name)
    if name == "paid":
        return pl.col("counted").sum().alias(name)
    if name in ("charged", "deductible"):  # these repeat on each line wherever the payment does
        total = column.sum()
        if rows["is_total"].any():
            total = pl.when(pl.col("is_total").any()).then(column.unique().sum()).otherwise(total)
        return pl.when(column.count() > 0).then(total)
    if name in _LISTS:
        return column.filter(column != "").unique(maintain_order=True).str.join(JOINER)
    if name in ("start_date", "admission_date"):
        return column.min()
    if name == "end_date":
        return pl.max_horizontal(column.max(), pl.col("start_date").max())
    return column.max() if name == "discharge_date" else column.first(ignore_nulls=rows[name].has_nulls())


def _finished(claims: pl.DataFrame) -> pl.DataFrame:
    """Put the claims' lists, end dates and NPIs in canonical form."""
    candidates = [name for name in ("provider_npi", "provider_id") if name in claims]
    return claims.with_columns(
        *(_split(name) for name in _LISTS if name in claims),
        pl.col("end_date").fill_null(pl.col("start_date")),
        provider_npi=pl.coalesce(
            pl.when(pl.col(name).str.contains("^[1-9][0-9]{9}$")).then(name) for name in candidates
        ),
    )


def _split(name: str) -> pl.Expr:
    codes = pl.when(pl.col(name) != "").then(name).str.split(JOINER)
    return codes.fill_null(pl.lit([], pl.List(pl.String)))


def _lines(rows: pl.DataFrame, claims: pl.DataFrame) -> pl.DataFrame:
    """Return each billed service, with its claim's start date."""
    if "code" not in rows and "codes" not in rows:
        return pl.DataFrame()
    rows = rows.with_columns(
        service_date=pl.coalesce(name for name in ("service_date", "start_date") if name in rows)
    )
    found = []
    if "code" in rows:
        given = [name for name in CLAIM_LINES if name in rows]
        found.append(_less_credits(rows.drop_nulls("code").select("claim", "takes_back", *given)))
    if "codes" in rows:
        listed = rows.filter(pl.col("codes") != "").select(
            "claim", *_CLAIM, "service_date", code=_split("codes")
        )
        found.append(listed.explode("code"))
    lines = pl.concat(found, how="diagonal").join(
        claims.select("claim", "start_date"), on="claim", maintain_order="left"
    )
    return lines.select(
        *(_split(name) if name == "modifiers" else name for name in CLAIM_LINES if name in lines),
        "start_date",
    )


def _less_credits(lines: pl.DataFrame) -> pl.DataFrame:
    """Subtract each partial refund from the service that it refunds."""
    if not lines["takes_back"].any():
        return lines
    amounts = [name for name in ("paid", "allowed", "units") if name in lines]
    same = [name for name in lines.columns if name not in (*amounts, "takes_back")]
    service = lines.select(same).hash_rows()
    is_credited = service.is_in(service.filter(lines["takes_back"]).implode())
    summed = (
        lines.filter(is_credited)
        .group_by(same)
        .agg(pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in amounts)
    )
    is_paid = (pl.col("paid").abs() >= _HALF_A_CENT).fill_null(True)
    return pl.concat([lines.filter(~is_credited), summed.filter(is_paid)], how="diagonal")
