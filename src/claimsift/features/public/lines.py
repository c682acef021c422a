"""Add up a public line file by provider. It counts visits, since units of drugs and miles would mislead."""

from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.norms import Norms
from claimsift.core.programs import Program
from claimsift.features import embedding
from claimsift.sources import Dataset, Part

READS = ("code", "patients", "patient_days", "claims", "average_charged", "is_drug", "variant", "paid")

# A visit is a patient's day where the file counts those, and otherwise a claim.
_visits = pl.coalesce("patient_days", "claims")
_paid = pl.col("paid")


def line_facts(dataset: Dataset, program: Program, period: int | None, norms: Norms) -> pl.DataFrame:
    """One row for each provider with lines in this program and year. Column names start with `line_`."""
    table = program.lines
    if not dataset.has(table, period):
        codes = _code_norms(_tally(dataset.scan(table, period=period).clear()))
        rows = dataset.scan(table, period=period).clear()
        return _facts(rows, program, *codes, embedding.learn_vectors(_by_specialty(_tally(rows))))
    parts = dataset.parts(period)

    def fit_tally() -> pl.DataFrame:
        tallies = workers.map_parts(partial(_tally_part, dataset, table), parts, f"Comparing codes, {period}")
        return pl.concat(tallies).group_by("specialty", "code").sum().cast({pl.Float64: pl.Float32})

    tally = norms.get(f"{program.name}_codes", period, fit_tally).cast({pl.Float32: pl.Float64})
    # Learned once, from the first year, so that a direction means the same in every year.
    vectors = norms.get(
        f"{program.name}_vectors", None, lambda: embedding.learn_vectors(_by_specialty(tally))
    )
    measure = partial(_facts_of_part, dataset, program, *_code_norms(tally), vectors)
    return pl.concat(workers.map_parts(measure, parts, f"Measuring lines, {period}"))


def _tally(rows: pl.LazyFrame) -> pl.DataFrame:
    return (
        rows.group_by("specialty", "code")
        .agg(
            _paid.sum(),
            pl.col("patients").sum(),
            visits=_visits.sum(),
            counted_visits=pl.when(pl.col("patients").is_not_null()).then(_visits).sum(),
        )
        .collect()
    )


def _tally_part(dataset: Dataset, table: str, part: Part) -> pl.DataFrame:
    return _tally(dataset.scan(table, part))


def _by_specialty(tally: pl.DataFrame) -> pl.DataFrame:
    return tally.select("code", biller="specialty", count="visits")


def _code_norms(tally: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What is usual for each code, and each code's share of each specialty's visits."""
    visits = pl.col("visits")
    by_code = tally.group_by("code").agg(
        usual_repeats=(pl.col("counted_visits").sum() / pl.col("patients").sum()).fill_nan(None),
        usual_price=(_paid.sum() / visits.sum()).fill_nan(None),
    )
    return by_code, tally.select("specialty", "code", usual_share=visits / visits.sum().over("specialty"))


def _facts_of_part(
    dataset: Dataset,
    program: Program,
    by_code: pl.DataFrame,
    mix: pl.DataFrame,
    vectors: pl.DataFrame,
    part: Part,
) -> pl.DataFrame:
    return _facts(dataset.scan(program.lines, part), program, by_code, mix, vectors)


def _facts(
    rows: pl.LazyFrame, program: Program, by_code: pl.DataFrame, mix: pl.DataFrame, vectors: pl.DataFrame
) -> pl.DataFrame:
    kinds = {f"{kind}_visits": _visits * pl.sql_expr(test) for kind, test in program.kinds_of_visit.items()}
    amounts = {
        "visits": _visits,
        "counted_visits": pl.when(pl.col("patients").is_not_null()).then(_visits),
        "charged": pl.col("average_charged") * pl.col("services"),
        "drug_paid": _paid * pl.col("is_drug"),
        **kinds,
    }
    codes = (
        rows.select("provider_id", "specialty", "code", "paid", "patients", **amounts)
        .group_by("provider_id", "specialty", "code")
        .agg(_known_sum(name) for name in ("paid", "patients", *amounts))
        .join(by_code.join(vectors, on="code", how="left").lazy(), on="code", how="left")
        .join(mix.lazy(), on=["specialty", "code"], how="left")
        .with_columns(share=pl.col("visits") / pl.col("visits").sum().over("provider_id"))
    )
    share, price, repeats = pl.col("share"), pl.col("usual_price"), pl.col("usual_repeats")
    facts = codes.group_by("provider_id").agg(
        *(_known_sum(name) for name in ("paid", "visits", "charged", "drug_paid", *kinds)),
        *embedding.position(share),
        codes=pl.len(),
        top_code_paid=_paid.max(),
        top_code_patients=pl.col("patients").max(),
        repeats=pl.when(repeats.is_not_null()).then("counted_visits").sum()
        / (pl.col("patients") * repeats).sum(),
        price=pl.when(price.is_not_null()).then(_paid).sum() / (pl.col("visits") * price).sum(),
        specialty_fit=pl.when(pl.col("usual_share").is_not_null())
        .then(pl.min_horizontal(share, "usual_share"))
        .sum(),
    )
    unprefixed = ("provider_id", *embedding.DIMENSIONS)
    return facts.select(*unprefixed, pl.exclude(unprefixed).name.prefix("line_")).collect()


def _known_sum(name: str) -> pl.Expr:
    """A sum that stays null when every value is unknown."""
    return pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()).alias(name)
