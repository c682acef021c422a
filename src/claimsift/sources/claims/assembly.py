"""Turn the rows that were finally paid into the canonical claims and claim lines."""

import polars as pl

from claimsift.core.tables import CLAIMS
from claimsift.sources.claims.columns import as_list, is_repeated
from claimsift.sources.claims.lines import lines_of
from claimsift.sources.values.words import JOINER

_CLAIM = ("claim_id", "provider_id", "patient_id")
_LISTS = ("diagnoses", "procedures")


def assemble(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the claims, with one row per claim and provider, and the lines, with one per billed service."""
    rows = rows.with_columns(claim=rows.select(_CLAIM).hash_rows())
    claims = _claims(rows)
    return _finished(claims), lines_of(rows, claims)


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
    return pl.concat([single, merged], rechunk=True)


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
        *(as_list(name) for name in _LISTS if name in claims),
        pl.col("end_date").fill_null(pl.col("start_date")),
        provider_npi=pl.coalesce(
            pl.when(pl.col(name).str.contains("^[1-9][0-9]{9}$")).then(name) for name in candidates
        ),
    )
