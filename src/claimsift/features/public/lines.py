"""Add up a public line file by provider. It counts visits, since units of drugs and miles would mislead.

Repeats are compared within the code, and prices also within its place of service, brand or rental.
"""

from functools import cache, partial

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
#: Threads add dollars in any order. Rounding the sums keeps their last digits from deciding a tie.
_ROUNDED_PAID = _paid.round(4)
_COUNTED_VISITS = pl.when(pl.col("patients").is_not_null()).then(_visits)
#: What a price is for: a unit of service, or 30 days of a drug.
_UNITS = pl.coalesce("services", "fills", "claims")


def line_facts(dataset: Dataset, program: Program, period: int | None, norms: Norms) -> pl.DataFrame:
    """One row for each provider with lines in this program and year. Column names start with `line_`."""
    table = program.lines
    if not dataset.has(table, period):
        rows = dataset.scan(table, period=period).clear()
        tally = _tally(rows)
        return _facts(
            rows, program, _prices(tally), *_code_norms(tally), embedding.learn_vectors(_by_specialty(tally))
        )
    parts = dataset.parts(period)

    @cache
    def whole_tally() -> pl.DataFrame:
        tallies = workers.map_parts(
            partial(_tally_part, dataset, table), parts, f"Comparing codes, {period}", dataset.files_of
        )
        return pl.concat(tallies)

    def fit_codes() -> pl.DataFrame:
        codes = whole_tally().drop("variant", "units").group_by("specialty", "code")
        return codes.sum().cast({pl.Float64: pl.Float32})

    tally = norms.get(f"{program.name}_codes", period, fit_codes).cast({pl.Float32: pl.Float64})
    prices = norms.get(f"{program.name}_prices", period, lambda: _prices(whole_tally()))
    # Learned once, from the first year, so that a direction means the same in every year.
    vectors = norms.get(
        f"{program.name}_vectors", None, lambda: embedding.learn_vectors(_by_specialty(tally))
    )
    measure = partial(_facts_of_part, dataset, program, prices, *_code_norms(tally), vectors)
    return pl.concat(workers.map_parts(measure, parts, f"Measuring lines, {period}", dataset.files_of))


def _tally(rows: pl.LazyFrame) -> pl.DataFrame:
    return (
        rows.with_columns(pl.col("variant").fill_null(""))
        .group_by("specialty", "code", "variant")
        .agg(
            _paid.sum(),
            pl.col("patients").sum(),
            visits=_visits.sum(),
            counted_visits=_COUNTED_VISITS.sum(),
            units=_UNITS.sum(),
        )
        .collect()
    )


def _tally_part(dataset: Dataset, table: str, part: Part) -> pl.DataFrame:
    return _tally(dataset.scan(table, part))


def _by_specialty(tally: pl.DataFrame) -> pl.DataFrame:
    return tally.select("code", biller="specialty", count="visits")


def _prices(tally: pl.DataFrame) -> pl.DataFrame:
    price = (_paid.sum() / pl.sum("units")).fill_nan(None).cast(pl.Float32)
    return tally.group_by("code", "variant").agg(usual_price=price)


def _code_norms(tally: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each code's usual visits a patient, and its share of each specialty's visits."""
    repeats = (pl.sum("counted_visits") / pl.sum("patients")).fill_nan(None)
    share = pl.col("visits") / pl.sum("visits").over("specialty")
    return tally.group_by("code").agg(usual_repeats=repeats), tally.select(
        "specialty", "code", usual_share=share
    )


def _facts_of_part(
    dataset: Dataset,
    program: Program,
    prices: pl.DataFrame,
    repeats: pl.DataFrame,
    mix: pl.DataFrame,
    vectors: pl.DataFrame,
    part: Part,
) -> pl.DataFrame:
    return _facts(dataset.scan(program.lines, part), program, prices, repeats, mix, vectors)


def _facts(
    rows: pl.LazyFrame,
    program: Program,
    prices: pl.DataFrame,
    repeats: pl.DataFrame,
    mix: pl.DataFrame,
    vectors: pl.DataFrame,
) -> pl.DataFrame:
    kinds = {f"{kind}_visits": _visits * pl.sql_expr(test) for kind, test in program.kinds_of_visit.items()}
    expected_visits, expected_paid = (
        pl.col("patients") * pl.col("usual_repeats"),
        _UNITS * pl.col("usual_price"),
    )
    amounts = {
        "visits": _visits,
        "repeats": pl.when(expected_visits.is_not_null()).then(_visits),
        "expected_repeats": pl.when(_visits.is_not_null()).then(expected_visits),
        "price": pl.when(expected_paid.is_not_null()).then(_paid),
        "expected_price": expected_paid,
        "charged": pl.col("average_charged") * pl.col("services"),
        "drug_paid": _paid * pl.col("is_drug"),
        **kinds,
    }
    codes = (
        rows.with_columns(pl.col("variant").fill_null(""))
        .join(prices.lazy(), on=["code", "variant"], how="left")
        .join(repeats.lazy(), on="code", how="left")
        .select("provider_id", "specialty", "code", "paid", "patients", **amounts)
        .group_by("provider_id", "specialty", "code")
        .agg(_known_sum(name) for name in ("paid", "patients", *amounts))
        .with_columns(_ROUNDED_PAID)
        .join(vectors.lazy(), on="code", how="left")
        .join(mix.lazy(), on=["specialty", "code"], how="left")
        .with_columns(share=pl.col("visits") / pl.col("visits").sum().over("provider_id"))
    )
    share, above = pl.col("share"), pl.col("repeats") - pl.col("expected_repeats")
    facts = codes.group_by("provider_id").agg(
        *(_known_sum(name) for name in ("paid", "visits", "charged", "drug_paid", *kinds)),
        *embedding.position(share),
        *(pl.sum(name) / pl.sum(f"expected_{name}") for name in ("repeats", "price")),
        repeats_code=pl.col("code").filter(above == above.max()).min(),
        codes=pl.len(),
        main_code=pl.col("code").filter(_paid.max() == _paid).min(),
        top_code_paid=_paid.max(),
        top_code_patients=pl.col("patients").max(),
        specialty_fit=pl.when(pl.col("usual_share").is_not_null())
        .then(pl.min_horizontal(share, "usual_share"))
        .sum(),
    )
    unprefixed = ("provider_id", *embedding.DIMENSIONS)
    facts = facts.with_columns(_ROUNDED_PAID)
    return facts.select(*unprefixed, pl.exclude(unprefixed).name.prefix("line_")).collect()


def _known_sum(name: str) -> pl.Expr:
    """A sum that stays null when every value is unknown."""
    return pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()).alias(name)
