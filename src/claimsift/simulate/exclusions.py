"""Write a simulated OIG exclusion list and its monthly lists of reinstatements."""

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from claimsift.simulate import identities, layouts
from claimsift.simulate.output import MOST_PROVIDERS, Output

CONVICTIONS = ("1128a1",) * 7 + ("1128a3", "1128a4", "1128b7")
LICENCE_ACTION = "1128b4"


def effective_dates(years: NDArray[np.float64]) -> pl.Series:
    """Turn fractional years into dates on the 20th of the month, when exclusions take effect."""
    months = pl.lit(pl.Series(np.floor(years * 12))).fill_nan(None).cast(pl.Int32)
    return pl.select(pl.date(months // 12, months % 12 + 1, 20)).to_series()


def write(output: Output, excluded: pl.DataFrame, last_year: int, random: Generator) -> None:
    """Write the `excluded` providers, mixed with people who never billed, as in the real list."""
    entries = pl.concat(
        [excluded, _non_billers(random, 20 + 4 * len(excluded), last_year)], how="diagonal_relaxed"
    ).sort("last_name", "first_name", "exclusion_date", maintain_order=True)
    name = pl.col("last_name").str.to_uppercase()
    entries = entries.with_columns(
        pl.col("first_name", "initial", "street", "city", "specialty").str.to_uppercase(),
        pl.col("^.*_date$").dt.strftime("%Y%m%d").fill_null("00000000"),
        pl.col("listed_npi").fill_null("0000000000"),
        last_name=pl.when(pl.col("first_name").is_not_null()).then(name.str.head(20)),
        business_name=pl.when(pl.col("first_name").is_null()).then(name.str.head(30)),
        file=pl.col("reinstatement_date").dt.strftime("%y%mrein.csv").fill_null("UPDATED.csv"),
    )
    for (file,), rows in entries.group_by("file", maintain_order=True):
        output.append(str(file), rows.select(**layouts.EXCLUSIONS), quote_style="non_numeric")


def _non_billers(random: Generator, count: int, last_year: int) -> pl.DataFrame:
    npis = identities.invalid_npis(9 * MOST_PROVIDERS + np.arange(count))
    people = identities.people(random, count).hstack(identities.addresses(random, count))
    return people.with_columns(
        listed_npi=npis.set(pl.Series(random.random(count) > 0.1), None),
        specialty=identities.pick(random, ("Nurse/Nurses Aide", "Owner/Operator", "Pharmacist"), count),
        rule=identities.pick(random, (*CONVICTIONS, "1128a2", *[LICENCE_ACTION] * 8), count),
        exclusion_date=effective_dates(random.uniform(last_year - 20, last_year + 2, count)),
        reinstatement_date=pl.lit(None, pl.Date),
    )
