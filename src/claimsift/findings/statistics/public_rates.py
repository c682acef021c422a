"""Compare the rows of a public line file with their specialty's rows for the same code and place."""

from collections.abc import Callable
from functools import partial

import polars as pl

from claimsift.core.programs import Program
from claimsift.findings.batch import Batch
from claimsift.findings.rule import Scan, Scope, Search
from claimsift.findings.statistics.rates import as_averages, fit_cells, histogram, with_strengths
from claimsift.findings.table import LISTED, Results, Row, whole_program, with_details

#: The units of other codes are doses, miles, minutes of anesthesia, or days of care after eye surgery. No
#: public file can show those to be wrong.
IS_COUNT_OF_SERVICES = ~pl.col("is_drug").fill_null(False) & ~pl.col("code").str.contains(
    r"^([JQ]|A04(25|3[56])|A9|P9603|0\d{4}|66\d{3})"
)
#: A row's code and its place, brand or rental.
CODE_AND_VARIANT = pl.concat_str("code", "variant", separator=" ", ignore_nulls=True)
_RATE, _USUAL = pl.col("rate"), pl.col("usual")
#: Four comparisons look at the same rows, so each must be this much stronger: log10 of 4.
_FOR_FOUR_TRIES = 0.6
_MONTHS_A_PATIENT = 6
type Rows = Callable[[Batch], pl.DataFrame]


def public_pattern(
    scope: Scope,
    program: Program,
    name: str,
    rows: Rows,
    describe: Callable[[Row], str],
    *,
    usual_spread: float,
    is_far: pl.Expr,
) -> Search:
    """Find the rows that stand out. Only histograms and listed rows leave a batch, so memory stays flat.

    `rows` gives provider_id, peer_group, key, the columns of `as_shares` or `as_averages`, and `paid`: the
    dollars that are in step with the rate. `is_far` says which gaps are worth an investigator's time.
    """
    (histograms,) = yield Scan([partial(_histogram, rows)])
    fit = partial(fit_cells, histograms, usual_spread)
    cells = scope.norms.get(f"findings_{program.name}_{name}", scope.period, fit)
    (listed,) = yield Scan([partial(_listed, rows, cells, is_far)])
    return with_dollars(listed, program, pl.col("paid") * (1 - _USUAL / _RATE), describe)


def with_dollars(
    rows: pl.DataFrame, program: Program, amount: pl.Expr, describe: Callable[[Row], str]
) -> Results:
    """Word rows of provider_id, key and strength. A few thousand dollars never make a strong finding."""
    rows = rows.with_columns(
        strength=pl.min_horizontal("strength", amount.clip(1).log10()),
        line_number=pl.col("key").hash().reinterpret(signed=True),
    ).filter(pl.col("strength") >= LISTED)
    return with_details(rows, describe, whole_program(rows, program.name, amount))


def a_patient_a_month(program: Program, amount: str, batch: Batch) -> pl.DataFrame:
    """Rows of a monthly file for `public_pattern`. Under a dollar a claim is a managed-care encounter."""
    is_priced = pl.col("paid") >= pl.col("claims")
    rows = batch.public_lines(program).filter(pl.col("patients") > 0, pl.col("claims") > 0, is_priced)
    # The same patients come back month after month, so a year's rows say less than their sum.
    rows = as_averages(rows.with_columns(key="code", count="patients", total=amount))
    return rows.with_columns(pl.col("noise") * _MONTHS_A_PATIENT)


def place_of(row: Row) -> str:
    """Words for where a row's services were given, to follow its code. An ambulance has no such place."""
    places = {"F": " in facilities", "O": " outside facilities"}
    return "" if row["code"].startswith("A0") else places.get(row["variant"], "")


def _histogram(rows: Rows, batch: Batch) -> pl.DataFrame:
    return histogram(rows(batch))


def _listed(rows: Rows, cells: pl.DataFrame, is_far: pl.Expr, batch: Batch) -> pl.DataFrame:
    compared = with_strengths(rows(batch).join(cells, on=["peer_group", "key"]))
    return compared.with_columns(pl.col("strength") - _FOR_FOUR_TRIES).filter(
        is_far, pl.col("strength") >= LISTED
    )
