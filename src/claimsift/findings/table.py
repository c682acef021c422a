"""The results of the rules' tests, and how they are merged into findings and their evidence."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from claimsift.core.tables import Columns

type Row = dict[str, Any]
#: What a test says of a provider. A provider may have several rows, such as one for each code.
STATEMENTS: Columns = {
    "provider_id": pl.String,
    "role": pl.String,  # biller, referrer, prescriber or pharmacy
    "strength": pl.Float64,
    "detail": pl.String,
}
#: A line or a drug fill that proves a finding on `provider_id`. A fill's biller is its pharmacy, its
#: physician the prescriber, and its units the quantity.
EVIDENCE: Columns = {
    **dict.fromkeys(("provider_id", "claim_id"), pl.String),
    "line_number": pl.Int64,
    **dict.fromkeys(("biller_id", "patient_id"), pl.String),
    "service_date": pl.Date,
    **dict.fromkeys(("code", "drug_name"), pl.String),
    "modifiers": pl.List(pl.String),
    **dict.fromkeys(("units", "days_supply"), pl.Float64),
    **dict.fromkeys(("physician", "referring_physician", "place_of_service"), pl.String),
    "paid": pl.Float64,
    "amount": pl.Float64,  # The part of `paid` that is in question. It is null for a line shown as context.
    "note": pl.String,  # Why the line is here, in a few words.
    "together": pl.String,  # Lines that share this are shown side by side, as a duplicate and its original.
    "source_file": pl.String,
    "source_line": pl.Int64,
}
STRONGEST = 30.0
#: A pattern is listed from this strength, which about one honest provider in 200 reaches.
LISTED = 2.3
#: From this strength, a finding puts its provider ahead of all that have none.
STRONG = 4.0
#: The most for a finding whose innocent explanation looks just the same in the data.
NEARLY_STRONG = 3.9
_LONGEST_DETAIL = 330
_LINES_AT_ONCE = 400_000
_FINDING = ["provider_id", "period", "kind"]
_PAYMENT = ["biller_id", "claim_id", "line_number"]
_AMOUNT = pl.col("amount")


class Results(NamedTuple):
    """What a test returns."""

    statements: pl.DataFrame
    evidence: pl.DataFrame


NO_RESULTS = Results(pl.DataFrame(schema=STATEMENTS), pl.DataFrame(schema=EVIDENCE))


@dataclass(frozen=True)
class Findings:
    """What the rules found."""

    #: provider_id, period, kind, claim_ids, amount, detail, strength, role. One row a provider and kind.
    table: pl.DataFrame
    #: `kind` and `EVIDENCE`, in the order in which to show them. Public files have none.
    evidence: pl.DataFrame
    #: provider_id, period, amount: the dollars of findings with some strength, each counted once.
    dollars: pl.DataFrame
    #: The rules that could not run, and why.
    off: dict[str, str]


def cite(
    lines: pl.DataFrame,
    amount: pl.Expr | None,
    note: pl.Expr | str | None = None,
    together: pl.Expr | None = None,
    keep: Iterable[str] = (),
) -> pl.DataFrame:
    """Make `EVIDENCE` of some lines, with any columns to `keep`. With no `amount` they are only context."""
    lines = lines.with_columns(
        amount=None if amount is None else amount.fill_nan(0).fill_null(0).clip(lower_bound=0),
        note=pl.lit(note) if isinstance(note, str) else note,
        together=together,
    )
    absent = {name: None for name in EVIDENCE if name not in lines.columns}
    return lines.with_columns(**absent).select(*EVIDENCE, *keep).cast(pl.Schema(EVIDENCE))


def with_details(
    rows: pl.DataFrame, describe: Callable[[Row], str], evidence: pl.DataFrame, role: str = "biller"
) -> Results:
    """Word rows of provider_id and strength, and keep their providers' evidence.

    A sentence gives no total: the finding's amount is added up from its evidence, and stated once.
    """
    details = pl.Series([describe(row) for row in rows.iter_rows(named=True)], dtype=pl.String)
    strength = pl.col("strength").cast(pl.Float64).clip(0, STRONGEST).round(2)
    statements = rows.select("provider_id", strength).with_columns(role=pl.lit(role), detail=details)
    return Results(
        statements[list(STATEMENTS)], evidence.join(rows, on="provider_id", how="semi")[list(EVIDENCE)]
    )


def combined(*results: Results) -> Results:
    """Several results as one."""
    return Results(*(pl.concat(tables) for tables in zip(NO_RESULTS, *results, strict=True)))


def whole_program(rows: pl.DataFrame, program: str | pl.Expr, amount: pl.Expr) -> pl.DataFrame:
    """The evidence of a finding in a public file. It has no claims, so a program stands for one."""
    return cite(rows.with_columns(claim_id=pl.lit(program) if isinstance(program, str) else program), amount)


def counted(number: float, noun: str) -> str:
    """A number with its noun, such as "1 claim" or "1,200 claims"."""
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def merge_results(results: Iterable[tuple[int | None, str, Results]], off: dict[str, str]) -> Findings:
    """Merge the tests of each period and kind. A line counts once, at its largest amount."""
    labelled = [
        Results(*(table.with_columns(period=pl.lit(period, pl.Int16), kind=pl.lit(kind)) for table in own))
        for period, kind, own in [(None, "", NO_RESULTS), *results]
    ]
    statements, evidence = (pl.concat(tables) for tables in zip(*labelled, strict=True))
    strengths = statements.group_by(_FINDING).agg(pl.max("strength"))
    standing_out = strengths.filter(pl.col("strength") > 0)
    merged = [_merge_lines(evidence.filter(own), standing_out) for own in provider_ranges(evidence)]
    lines, totals, dollars = map(pl.concat, zip(*merged, strict=True))
    table = (
        _sentences(statements)
        .join(totals, on=_FINDING, how="left", nulls_equal=True)
        .with_columns(_AMOUNT.fill_null(0))
    )
    in_question = pl.Series(
        [f" ${amount:,.2f} in question." * (amount > 0) for amount in table["amount"]], dtype=pl.String
    )
    table = table.select(*_FINDING, "claim_ids", "amount", pl.col("detail") + in_question, "strength", "role")
    table = table.sort("strength", "amount", *_FINDING, descending=[True, True, False, False, False])
    return Findings(table, lines, dollars, off)


def provider_ranges(evidence: pl.DataFrame) -> list[pl.Expr]:
    """Filters that divide evidence by ranges of providers, in order, so that few lines are copied at once."""
    provider = pl.col("provider_id")
    sizes = evidence.group_by(provider).len().sort(provider)
    ranges = sizes.group_by(piece=pl.col("len").cum_sum() // _LINES_AT_ONCE, maintain_order=True)
    ends = ranges.agg(first=provider.first(), last=provider.last()).drop("piece").rows()
    return [provider.is_between(pl.lit(first), pl.lit(last)) for first, last in ends] or [pl.lit(True)]


def _merge_lines(
    evidence: pl.DataFrame, standing_out: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Some providers' lines in order, each finding's claims and amount, and their `Findings.dollars`."""
    evidence = (
        evidence.rechunk()
        .with_columns(_AMOUNT.round(2))
        .sort("amount", "note", "together", nulls_last=True, descending=True)
        .unique([*_FINDING, *_PAYMENT], keep="first")
    )
    totals = (
        evidence.drop_nulls("amount")
        .group_by(_FINDING)
        .agg(
            claim_ids=pl.col("claim_id").filter(pl.col("period").is_null()).unique().sort(),
            amount=_AMOUNT.sum().round(2),
        )
    )
    who = ["provider_id", "period"]
    # Rules cut a public program's dollars in different ways, so only its largest finding counts.
    once = (
        evidence.select(*_FINDING, *_PAYMENT, "amount")
        .join(standing_out, on=_FINDING, how="semi", nulls_equal=True)
        .with_columns(pl.when(pl.col("period").is_null()).then("line_number"))
        .group_by(*_FINDING, *_PAYMENT)
        .agg(_AMOUNT.sum())
        .group_by(*who, *_PAYMENT)
        .agg(_AMOUNT.max())
    )
    dollars = once.group_by(who).agg(_AMOUNT.sum().round(2)).sort(who)
    return _in_order(evidence.filter(pl.col("period").is_null())), totals, dollars


def _sentences(statements: pl.DataFrame) -> pl.DataFrame:
    """Each finding's strength and role, and as many of its sentences as fit, the strongest first."""
    detail = pl.col("detail")
    fits = ((detail.str.len_chars() + 1).cum_sum() <= _LONGEST_DETAIL) | (pl.int_range(pl.len()) == 0)
    return (
        statements.sort("strength", "detail", descending=True)
        .group_by(_FINDING)
        .agg(pl.first("strength", "role"), detail.filter(fits).str.join(" "), more=(~fits).sum())
        .with_columns(
            detail
            + pl.when(pl.col("more") > 0)
            .then(pl.format(" And {} more like it.", "more"))
            .otherwise(pl.lit(""))
        )
    )


def _in_order(evidence: pl.DataFrame) -> pl.DataFrame:
    """By date, but with lines that belong together side by side, and their context first."""
    finding, together = ["provider_id", "kind"], pl.coalesce("together", "claim_id")
    first_day = pl.col("service_date").min().over(*finding, together)
    order = [*finding, first_day, together, _AMOUNT.is_not_null(), "service_date", *_PAYMENT]
    return evidence.sort(order).select(*finding, pl.exclude(*finding, "period", "together"))
