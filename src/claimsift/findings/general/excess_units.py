"""More units of a code in a day than CMS's limit allows, or than its other billers give."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

import polars as pl

from claimsift.core.programs import PROGRAMS, Program
from claimsift.features.group_names import billers_of
from claimsift.findings.batch import PATIENT_DAY, Batch, first_of_each, has_modifier, hashed
from claimsift.findings.coding.modifiers import ANATOMIC, DISTINCT
from claimsift.findings.coding.payment import IS_PROFESSIONAL, IS_SUPPLY
from claimsift.findings.rule import Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.statistics.claim_counts import count_against_peers, hits
from claimsift.findings.statistics.line_patterns import PATIENTS, add_up, with_lines
from claimsift.findings.statistics.public_rates import (
    CODE_AND_VARIANT,
    IS_COUNT_OF_SERVICES,
    place_of,
    public_pattern,
)
from claimsift.findings.statistics.rates import as_averages, compare_averages, peers_median
from claimsift.findings.table import LISTED, Row, cite, counted

_CODE, _UNITS, _RATE, _USUAL = pl.col("code"), pl.col("units"), pl.col("rate"), pl.col("usual")
_CODE_DAY = [*PATIENT_DAY, "code"]
_DAY = pl.format("{} {} {}", "patient_id", "service_date", "code")


@dataclass(frozen=True)
class ExcessUnits(Rule):
    """Units above a medically unlikely edit (MUE), or a high average number of units a day."""

    kind = "excess_units"
    title = "More units than allowed or usual"
    is_fact = False
    allegation = (
        "More units a day were billed than a published limit allows, or than other providers bill for the "
        "same code."
    )
    standard = "The units on a claim must be those that were given and documented, in the code's own measure."
    innocent = (
        "Higher doses, longer trips or a longer supply, or units entered in another measure than the code's."
    )
    proof = ("code", "units", "modifiers")

    fewest_days: int = 5
    #: The smallest ratio to other billers' units that is worth an investigator's time.
    least_ratio: float = 1.5

    def tests(self) -> Iterator[Test]:
        yield Test(self._search_averages, ["claim_lines.code", "claim_lines.units"])
        yield Test(self._search_limits, ["claim_lines.code", "claim_lines.units", "unit_limits.code"])
        for program in PROGRAMS.values():
            if program.is_own_services:
                needs = ["code", "services", "patient_days", "specialty"]
                yield Test(partial(self._search_public, program), needs, program.lines)

    def _search_public(self, program: Program, scope: Scope) -> Search:
        rows = partial(_public_units, program)
        is_far = self.least_ratio * _USUAL <= _RATE
        return public_pattern(
            scope, program, "units", rows, _describe_public, usual_spread=0.3, is_far=is_far
        )

    def _search_averages(self, scope: Scope) -> Search:
        tally = Summed(_tally, ("paid", "days", "patients", "total", "squares"))
        (tallies,) = yield Scan([tally], by="patient_id")
        rows = add_up(scope, tallies, "code").filter(pl.col("days") >= self.fewest_days)
        # One patient's dose is much the same each day, so those days say less than as many patients would.
        weight = (pl.col("patients") / pl.col("days")).sqrt()
        rows = rows.with_columns(pl.col("total", "squares") * weight, count=pl.col("days") * weight)
        rows = compare_averages(scope, "units", rows, usual_spread=0.2, otherwise=billers_of(_CODE))
        listed = rows.filter(pl.col("strength") >= LISTED, self.least_ratio * _USUAL <= _RATE)
        listed = listed.with_columns(net=pl.col("paid") * (1 - _USUAL / _RATE))
        return (yield from with_lines(listed, _high_lines, _describe))

    def _search_limits(self, scope: Scope) -> Search:
        return count_against_peers(
            scope, "unit_limits", _over_limits, "over CMS's limit of units", is_decisive=True
        )


def _daily_units(lines: pl.DataFrame) -> pl.DataFrame:
    """Each code's units for a patient on a day, divided by the occasions that its lines show.

    Those are sides, marked repeats, or lines that differ in their modifiers or clinician: the two legs of a
    round trip, a surgeon and an assistant, or the two components of a test.
    """
    text = pl.col("modifier_text")
    # Both knees take twice the drug, though only the injections' lines name the sides.
    sides = (
        lines.filter(has_modifier(f"50|{ANATOMIC}"))
        .select("day_key", side=text.str.replace(r"\b50\b", "LT RT").str.extract_all(rf"\b(?:{ANATOMIC})\b"))
        .explode("side")
        .group_by("day_key")
        .agg(sides=pl.n_unique("side"))
    )
    lines = lines.select(
        *(*_CODE_DAY, "day_key", "in_facility", "paid"),
        _UNITS / pl.col("days"),
        repeats=has_modifier(DISTINCT).cast(pl.UInt32),
        lines=pl.lit(1, pl.UInt32),
        forms=hashed("modifier_text", "physician"),
        key=hashed("day_key", "code", "in_facility"),
    ).filter(_UNITS > 0)
    sums = {name: pl.sum(name) for name in ("paid", "units", "repeats", "lines")}
    marked = pl.when(pl.col("lines") > 1).then(pl.max_horizontal("forms", pl.col("repeats") + 1)).otherwise(1)
    occasions = pl.max_horizontal("sides", pl.min_horizontal("lines", marked))
    return (
        first_of_each(lines, **sums, forms=pl.n_unique("forms"))
        .drop("key")
        .join(sides, on="day_key", how="left")
        .with_columns((_UNITS / occasions).clip(lower_bound=_UNITS.clip(upper_bound=1)))
    )


def _tally(batch: Batch) -> pl.DataFrame:
    days = _daily_units(batch.accepted).group_by("provider_id", "in_facility", "code")
    return days.agg(
        pl.sum("paid"), days=pl.len(), patients=PATIENTS, total=_UNITS.sum(), squares=(_UNITS**2).sum()
    )


def _high_lines(listed: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    cell = ["provider_id", "in_facility", "code"]
    days = (
        _daily_units(batch.accepted)
        .join(listed.select(*cell, "key", "usual"), on=cell)
        .filter(_UNITS > _USUAL)
    )
    days = days.select(*_CODE_DAY, "in_facility", "key", share=1 - _USUAL / _UNITS)
    lines = batch.accepted.join(days, on=[*_CODE_DAY, "in_facility"])
    return cite(lines, pl.col("paid") * pl.col("share"), together=_DAY, keep=["key"])


def _over_limits(batch: Batch) -> pl.DataFrame:
    """Lines over their setting's limit: of the latest table in force that day, or else of the earliest."""
    # Supplies fall under the equipment limits even on a professional claim.
    table = (
        pl.when(setting="equipment")
        .then(pl.lit("equipment"))
        .when(IS_PROFESSIONAL)
        .then(pl.when(IS_SUPPLY).then(pl.lit("equipment")).otherwise(pl.lit("practitioner")))
        .when(pl.col("setting").is_in(["outpatient", "ancillary"]))
        .then(pl.lit("hospital"))
    )
    limits = (
        batch.dataset.scan("unit_limits").with_columns(pl.col("start_date").fill_null(date.min)).collect()
    )
    editions = limits.select("applies_to", "start_date").unique().sort("start_date")
    editions = editions.with_columns(
        since=pl.when(pl.col("applies_to").is_first_distinct()).then(date.min).otherwise("start_date")
    )
    lines = (
        batch.accepted.filter(_UNITS > 0, _CODE.is_in(limits["code"].implode()))
        .with_columns(applies_to=table, daily=_UNITS / pl.col("days"))
        .sort("service_date")
        .join_asof(
            editions.sort("since"),
            left_on="service_date",
            right_on="since",
            by="applies_to",
            check_sortedness=False,
        )
        .join(limits, on=["applies_to", "start_date", "code"])
        .with_columns(
            given=pl.when("is_per_day").then(pl.sum("daily").over(*_CODE_DAY, "physician")).otherwise("daily")
        )
        .filter(pl.col("given") > pl.col("most_units"))
    )
    given, most = (
        pl.col(name).round(1).cast(pl.String).str.strip_suffix(".0") for name in ("given", "most_units")
    )
    note = pl.format("{} units, limit {}", given, most)
    amount = pl.col("paid") * (1 - pl.col("most_units") / pl.col("given"))
    return hits(
        lines, pl.format("{} on {}, {}", _CODE, "claim_id", note), amount=amount, note=note, together=_DAY
    )


def _describe(row: Row) -> str:
    days = f"{counted(row['days'], 'day')} for {counted(row['patients'], 'patient')}"
    return f"{row['rate']:,.1f} units of {row['code']} a day, over {days}; " + peers_median(
        row, f"{row['usual']:,.1f}."
    )


def _public_units(program: Program, batch: Batch) -> pl.DataFrame:
    rows = batch.public_lines(program).filter(
        IS_COUNT_OF_SERVICES, pl.col("services") > 0, pl.col("patient_days") > 0
    )
    return as_averages(rows.with_columns(key=CODE_AND_VARIANT, count="patient_days", total="services"))


def _describe_public(row: Row) -> str:
    own = f"{row['rate']:,.1f} units of {row['code']} a patient a day{place_of(row)}"
    return f"{own}, over {counted(row['count'], 'day')}; " + peers_median(row, f"{row['usual']:,.1f}.")
