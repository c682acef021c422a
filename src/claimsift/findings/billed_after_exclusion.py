"""Billing during an exclusion from the federal programs, in claims and in the public files."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from claimsift.findings.batch import Batch
from claimsift.findings.rule import NotApplicableError, Rule, Scan, Scope, Search, Test
from claimsift.findings.table import STRONGEST, Row, cite, counted, whole_program, with_details

#: One claim during an exclusion is already a lead, and each further one adds to it.
_BASE_STRENGTH = 10


@dataclass(frozen=True)
class BilledAfterExclusion(Rule):
    """Claims that start during an exclusion, and public years that lie wholly inside one."""

    kind = "billed_after_exclusion"
    title = "Billed while excluded"
    is_fact = True
    innocent = "A reinstatement or waiver is missing from the lists given, or someone else used the NPI."
    proof = ("provider_npi", "provider_state", "paid")

    def tests(self) -> Iterator[Test]:
        yield Test(_search_claims)
        yield Test(_search_year, table=None)


def _search_claims(scope: Scope) -> Search:
    (claims,) = yield Scan([partial(_excluded_claims, _exclusions(scope))], by="patient_id")
    rows = (
        claims.sort("first_day", "item")
        .group_by("provider_id")
        .agg(
            pl.col("start", "end", "rule", "first_day").first(),
            pl.col("last_day").last(),
            claims=pl.len(),
            strength=_BASE_STRENGTH + pl.len(),
        )
    )
    return with_details(rows, _describe_claims, cite(claims.rename({"item": "claim_id"}), pl.col("paid")))


def _search_year(scope: Scope) -> Search:
    (billing,) = yield Scan([partial(_excluded_programs, _exclusions(scope))])
    rows = (
        billing.sort("item")
        .group_by("provider_id")
        .agg(
            pl.col("start", "end", "rule", "first_day").first(),
            pl.col("title").str.join(", "),
        )
    )
    return with_details(
        rows.with_columns(strength=STRONGEST),
        _describe_year,
        whole_program(billing, pl.col("item"), pl.col("paid")),
    )


def _exclusions(scope: Scope) -> pl.DataFrame:
    if scope.exclusions.is_empty():
        raise NotApplicableError("needs an OIG exclusion list with some of these providers' NPIs")
    return scope.exclusions


def _excluded_claims(exclusions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    # Care that began before the exclusion may be finished and paid, so the first day decides.
    days = dict.fromkeys(("first_day", "last_day"), "start_date")
    claims = batch.claims.select("provider_id", "paid", item="claim_id", state="provider_state", **days)
    return _while_excluded(claims, exclusions)


def _excluded_programs(exclusions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    year = batch.part.period
    assert year
    # Totals come first, since they include the dollars of lines that CMS hides.
    billing = pl.concat(
        batch.scan(table)
        .filter(pl.col("provider_id").is_in(exclusions["provider_id"].implode()))
        .group_by("provider_id")
        .agg(pl.col("state").min(), pl.col("paid").sum())
        .with_columns(item=pl.lit(program.name), title=pl.lit(program.title))
        for program in batch.dataset.programs(year)
        for table in (program.totals, program.lines)
    ).unique(["provider_id", "item"], keep="first")
    days = {"first_day": date(year, 1, 1), "last_day": date(year, 12, 31)}
    return _while_excluded(billing.with_columns(**days).collect(), exclusions)


def _while_excluded(billing: pl.DataFrame, exclusions: pl.DataFrame) -> pl.DataFrame:
    """The billing whose days from `first_day` to `last_day` all lie in one exclusion, with its earliest span.

    `billing` has one row for each provider_id and `item`, and a `state`. A waiver covers the state that it
    names, and the benefit of the doubt goes to a provider whose state is unknown.
    """
    waiver_state, waiver_date = pl.col("waiver_state"), pl.col("waiver_date")
    state = pl.col("state").str.to_uppercase().str.extract("^([A-Z]{2})$")  # some layouts number the states
    is_waived = (
        (waiver_state.is_not_null() | waiver_date.is_not_null())
        & (waiver_state == state).fill_null(True)
        & (waiver_date <= pl.col("last_day")).fill_null(True)
    )
    is_inside = (pl.col("start") <= pl.col("first_day")) & (pl.col("end") > pl.col("last_day")).fill_null(
        True
    )
    return (
        billing.join(exclusions, on="provider_id")
        .filter(is_inside & ~is_waived)
        .sort("start", "rule", "end")
        .unique(["provider_id", "item"], keep="first")
    )


def _describe_claims(row: Row) -> str:
    first, last = row["first_day"], row["last_day"]
    days = first if first == last else f"{first} to {last}"
    return f"{counted(row['claims'], 'claim')} dated {days}, while {_span(row)}."


def _describe_year(row: Row) -> str:
    return f"Paid in {row['first_day'].year} ({row['title']}), while {_span(row)}."


def _span(row: Row) -> str:
    span = f"from {row['start']} to {row['end']}" if row["end"] else f"since {row['start']}"
    return f"excluded {span}" + (f" (OIG rule {row['rule']})" if row["rule"] else "")
