"""Simulate HHS's Medicaid provider spending file, with its faults and some planted schemes."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.random import Generator

from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.simulate import exclusions, identities
from claimsift.simulate.output import MOST_PROVIDERS, blocks, check_request, output_folder

_BLOCK = 4000
#: Each kind of practice's codes: patients a month for one clinician, claims a patient, and the price.
_SERVICES = pl.DataFrame(
    [
        ("office", "99213", 45, 1.15, 52), ("office", "99214", 28, 1.1, 78), ("office", "90686", 9, 1.0, 19),
        ("dental", "D0120", 50, 1.0, 27), ("dental", "D1120", 42, 1.0, 36), ("dental", "D2392", 15, 1.5, 88),
        ("home care", "T1019", 40, 17.0, 92), ("home care", "S5125", 12, 12.0, 70),
        ("behavior", "H2019", 24, 5.0, 84), ("behavior", "90837", 20, 2.4, 96),
        ("laboratory", "80053", 120, 1.05, 9), ("laboratory", "80307", 45, 1.6, 48),
        ("transport", "T2003", 55, 6.0, 21),
    ],
    ["practice", "code", "patients", "repeats", "price"],
    orient="row",
)  # fmt: skip
_PRACTICES = ("office",) * 4 + ("dental", "dental", "home care", "behavior", "laboratory", "transport")
#: The kind of finding that names each. One biller in 40 has one, or is the honest `intermediary`.
_SCHEMES = {
    "repeats": "excessive_services",
    "payments": "upcoding",
    "burst": "billing_spike",
    "excluded_biller": "billed_after_exclusion",
    "excluded_clinician": "billed_after_exclusion",
    "intermediary": None,
}
_SHARED_BY = 14
_HEADERS = {1: ("TOTAL_UNIQUE_BENEFICIARIES", "TOTAL_CLAIMS"), 2: ("TOTAL_PATIENTS", "TOTAL_CLAIM_LINES")}
_SCHEME, _MONTH = pl.col("scheme"), pl.col("month")


def medicaid(
    out: Path | str,
    providers: int = 2000,
    years: Iterable[int] = (2023, 2024),
    release: Literal[1, 2] = 2,
    file_format: Literal["parquet", "csv"] = "parquet",
    seed: int = 0,
) -> list[Path]:
    """Write a simulated Medicaid provider spending file, and an exclusion list.

    Parameters
    ----------
    out
        A folder that is new, empty, or holds an earlier simulation, which is replaced.
    providers
        How many billers to simulate, at about 50 rows a year each.
    years
        The years of billing.
    release
        The first has other headers, and lacks the second's rows without a biller and with absurd sums.
    file_format
        HHS publishes both.
    seed
        The same arguments and seed give the same files.

    Examples
    --------
    >>> from claimsift import simulate
    >>> [path.name for path in simulate.medicaid("medicaid", providers=50)]
    ['UPDATED.csv', 'medicaid-provider-spending.parquet']
    """
    check_request(providers, seed)
    out, years = local_path(out, "--out"), sorted(set(years))
    if not years or release not in _HEADERS or file_format not in ("parquet", "csv"):
        raise InputError("Give at least one year, release 1 or 2, and the format parquet or csv.")
    months = pl.Series("month", [date(year, month, 1) for year in years for month in range(1, 13)])
    excluded = []
    with output_folder(out) as output:
        for number, block in enumerate(blocks(providers, _BLOCK, "Simulating Medicaid")):
            random = np.random.default_rng([seed, 7, number])
            billers = _billers(random, block, years[-1])
            rows = _with_faults(random, _rows(random, billers, months), release)
            output.append(f"medicaid-provider-spending.{file_format}", _as_published(rows, release))
            planted = billers.filter(_SCHEME.is_not_null())
            kinds = _SCHEMES | {"shared_clinician": "clinician_at_many_billers"}
            output.truth.append(planted.select("provider_id", "scheme", kind=_SCHEME.replace_strict(kinds)))
            excluded.append(_exclusions(planted, years[-1]))
        random, listed = np.random.default_rng([seed, 8]), pl.concat(excluded)
        listed = listed.hstack(identities.people(random, len(listed))).hstack(
            identities.addresses(random, len(listed))
        )
        exclusions.write(output, listed, years[-1], random)
    return [out / name for name in sorted(output.names)]


def _billers(random: Generator, block: range, last_year: int) -> pl.DataFrame:
    numbers, count = np.array(block), len(block)
    billers = pl.DataFrame(
        {
            "provider_id": identities.invalid_npis(numbers),
            "number": numbers,
            "practice": identities.pick(random, _PRACTICES, count),
            "staff": random.integers(1, 4, count),
            "size": random.lognormal(0, 0.45, count),
            "habit": random.lognormal(0, 0.15, count),
            "rate": random.lognormal(0, 0.2, count),
            "scheme": identities.pick(random, list(_SCHEMES), count).set(
                pl.Series(random.random(count) > 1 / 40), None
            ),
            "since": exclusions.effective_dates(last_year + random.uniform(0.3, 0.7, count)),
        }
    )
    is_host = (pl.col("practice") == "behavior") & _SCHEME.is_null()
    is_shared = is_host & (is_host.cum_sum() <= _SHARED_BY) & (is_host.sum() >= 10 * _SHARED_BY)
    return billers.with_columns(
        scheme=pl.when(is_shared).then(pl.lit("shared_clinician")).otherwise(_SCHEME),
        practice=pl.when(_SCHEME == "intermediary").then(pl.lit("home care")).otherwise("practice"),
    )


def _clinicians(billers: pl.DataFrame) -> pl.DataFrame:
    """One row for each biller and servicing id. A biller's first may be a number that others use too."""
    staff = billers.with_columns(place=pl.int_ranges("staff")).explode("place")
    is_shared = (_SCHEME == "shared_clinician") & (pl.col("place") == 0)
    number = pl.when(is_shared).then(pl.col("number").filter(is_shared).min()).otherwise("number")
    numbers = staff.select(MOST_PROVIDERS + 3 * number + pl.col("place")).to_series().to_numpy()
    is_odd = _SCHEME.is_null() & (pl.col("place") == 0)
    return staff.with_columns(
        clinician=pl.when(is_odd & (pl.col("number") % 7 == 0))
        .then(None)
        .when(is_odd & (pl.col("number") % 23 == 0))
        .then(pl.format("A{}", pl.col("number") + 100_000_000))
        .otherwise(identities.invalid_npis(numbers))
    )


def _rows(random: Generator, billers: pl.DataFrame, months: pl.Series) -> pl.DataFrame:
    rows = _clinicians(billers).join(_SERVICES, on="practice", maintain_order="left_right")
    rows = rows.join(months.to_frame(), how="cross", maintain_order="left_right")

    def times(factor: float | pl.Expr, condition: pl.Expr) -> pl.Expr:
        return pl.when(condition).then(factor).otherwise(1)

    is_autumn = _MONTH.dt.month().is_between(9, 11)
    expected = (
        pl.col("patients")
        * pl.col("size")
        * times(pl.when(is_autumn).then(12).otherwise(0), pl.col("code") == "90686")
        * times(pl.when(pl.col("since") < _MONTH).then(40).otherwise(0), _SCHEME == "burst")
        * times(600, _SCHEME == "intermediary")
    )
    patients = pl.Series(random.poisson(rows.select(expected).to_series().to_numpy()))
    noise = pl.Series(random.lognormal(0, 0.08, len(rows)))
    repeats = (1 + (pl.col("repeats") - 1) * pl.col("habit") * noise) * times(4, _SCHEME == "repeats")
    claims = (repeats * patients).round().cast(pl.Int64)
    paid = claims * pl.col("price") * pl.col("rate") * times(8, _SCHEME == "payments")
    rows = rows.select(
        "provider_id", "clinician", "code", "month", patients=patients, claims=claims, paid=paid.round(2)
    )
    return rows.filter(pl.col("patients") >= 12)


def _with_faults(random: Generator, rows: pl.DataFrame, release: int) -> pl.DataFrame:
    """Rows that paid nothing or less and, in the second release, rows with no biller or an absurd sum."""
    luck = pl.lit(pl.Series(random.random(len(rows))))
    rows = rows.with_columns(
        pl.col("paid") * pl.when(luck < 0.001).then(-0.1).otherwise(luck > 0.04)
    ).with_columns(pl.col("paid").round(2))
    if release == 2:
        nobody = rows.filter(luck > 0.97).with_columns(provider_id=None)
        absurd = rows.head(1).with_columns(code=pl.lit("20"), paid=6e11)
        rows = pl.concat(
            [rows, nobody, absurd, rows.head(1).with_columns(provider_id=pl.lit("0"))], how="vertical_relaxed"
        )
    return rows[random.permutation(len(rows))]


def _as_published(rows: pl.DataFrame, release: int) -> pl.DataFrame:
    patients, claims = _HEADERS[release]
    months = rows["month"].unique()
    return rows.select(
        BILLING_PROVIDER_NPI_NUM="provider_id",
        SERVICING_PROVIDER_NPI_NUM="clinician",
        HCPCS_CODE="code",
        CLAIM_FROM_MONTH=_MONTH.replace_strict(
            months, months.dt.strftime("%Y-%m" if release == 1 else "%F"), return_dtype=pl.String
        ),
        **{patients: "patients", claims: "claims"},
        TOTAL_PAID="paid",
    )


def _exclusions(planted: pl.DataFrame, last_year: int) -> pl.DataFrame:
    """Those excluded while they went on billing, and half of the other offenders a year later."""
    first = _clinicians(planted).filter(place=0)
    is_caught = _SCHEME.is_in(["repeats", "payments", "burst"]) & (pl.col("number") % 2 == 0)
    return first.filter(is_caught | _SCHEME.str.starts_with("excluded")).select(
        listed_npi=pl.when(_SCHEME == "excluded_clinician").then("clinician").otherwise("provider_id"),
        exclusion_date=pl.when(is_caught).then(date(last_year + 1, 6, 20)).otherwise("since"),
        rule=pl.lit(exclusions.CONVICTIONS[0]),
    )
