"""The groups by which a list can be checked for merely picking on the large, the rural or the sick."""

import polars as pl

from claimsift.leads.providers import Evidence

GROUPS = ("specialty", "state", "rurality", "size", "patient sickness")


def _bands(value: pl.Expr, upper_bounds: dict[str, float]) -> pl.Expr:
    band = pl.coalesce(pl.when(value <= bound).then(pl.lit(name)) for name, bound in upper_bounds.items())
    return band.cast(pl.Enum(list(upper_bounds)))


def _fifths(value: pl.Expr, lowest: str, highest: str) -> pl.Expr:
    names = [f"{lowest} fifth", "Second fifth", "Middle fifth", "Fourth fifth", f"{highest} fifth"]
    return _bands(value.rank("min") / value.count(), {name: n / 5 for n, name in enumerate(names, start=1)})


def groups(evidence: Evidence) -> pl.DataFrame:
    """`provider_id` and each of `GROUPS`, for the latest period."""
    table = evidence.scan(evidence.periods[-1])
    unknown = pl.repeat(None, pl.len(), dtype=pl.Float32)
    rurality = pl.coalesce(pl.col("^provider_rurality$"), unknown)
    sickness = pl.coalesce(pl.col("^.*_patient_sickness$"), unknown)
    places = {"Metropolitan": 3.99, "Micropolitan": 6.99, "Small town": 9.99, "Rural": 10.99}
    return table.select(
        "provider_id",
        "specialty",
        "state",
        _bands(rurality, places).alias("rurality"),
        _fifths(pl.col("paid"), "Smallest", "Largest").alias("size"),
        _fifths(sickness, "Healthiest", "Sickest").alias("patient sickness"),
    ).collect()
