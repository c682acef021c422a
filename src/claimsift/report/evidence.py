"""Lay out the lines behind a finding as a table, for the report and the workbench."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from claimsift.report.formats import words

Role = Literal["biller", "rendering", "tax-id", "referrer", "prescriber", "pharmacy"]
ROLE_TITLES = {
    "biller": "Biller",
    "rendering": "Rendering clinician",
    "tax-id": "Tax id",
    "referrer": "Referrer",
    "prescriber": "Prescriber",
    "pharmacy": "Pharmacy",
}
#: The columns that hold the id of someone who has a page.
PROVIDER_COLUMNS = ("physician", "referring_physician", "biller_id", "tax_id")
FINDING = ("provider_id", "kind")

_HEADINGS = {
    "patient_id": "Patient",
    "service_date": "Date",
    "end_date": "Until",
    "code": "Code",
    "drug_name": "Drug",
    "modifiers": "Modifiers",
    "units": "Units",
    "days_supply": "Days' supply",
    "place_of_service": "Place",
    "physician": "Clinician",
    "referring_physician": "Referrer",
    "biller_id": "Biller",
}
_FILL_HEADINGS = {"units": "Quantity", "physician": "Prescriber", "biller_id": "Pharmacy"}
#: What every table shows in places of their own, or never.
_APART = ("provider_id", "claim_id", "line_number", "paid", "amount", "note", "source_file", "source_line")
#: Columns that say nothing where they repeat another.
_REPEATS = {"attending_physician": "physician", "provider_npi": "biller_id", "start_date": "service_date"}
_IS_CONTEXT = pl.col("amount").is_null()
_SET = pl.col("set")


@dataclass(frozen=True)
class LineTable:
    """Some of a list of lines, with the totals of the whole list."""

    rows: list[dict[str, Any]]
    #: The heading of each column that has something to say.
    columns: dict[str, str]
    lines: int
    #: How many lines are in question. It is None for lines that are no finding's evidence.
    questioned: int | None
    #: What was paid for the lines in question or, if they are no evidence, for all.
    paid: float | None
    amount: float | None

    @classmethod
    def of(cls, rows: list[dict[str, Any]], totals: dict[str, Any], proof: Sequence[str] = ()) -> LineTable:
        """Choose the columns for some rows. `totals` is a row of `totals_of`, and `proof` the rule's."""
        headings = _HEADINGS | (_FILL_HEADINGS if rows and all(map(_is_fill, rows)) else {})
        headings |= {name: words(name).replace("npi", "NPI") for name in proof if name not in headings}
        columns = {
            name: heading
            for name, heading in headings.items()
            if name not in _APART and _is_telling(name, rows, proof)
        }
        return cls(rows, columns, *(totals[name] for name in ("lines", "questioned", "paid", "amount")))


def totals_of(*, is_evidence: bool = True) -> list[pl.Expr]:
    """The aggregates of a list of lines that `LineTable` takes."""
    paid = pl.col("paid").filter(~_IS_CONTEXT) if is_evidence else pl.col("paid")
    return [
        pl.len().alias("lines"),
        (pl.col("amount").count() if is_evidence else pl.lit(None)).alias("questioned"),
        pl.when(paid.count() > 0).then(paid.sum().round(2)).alias("paid"),
        (pl.sum("amount").round(2) if is_evidence else pl.lit(None)).alias("amount"),
    ]


def first_lines(evidence: pl.DataFrame, about: int) -> pl.DataFrame:
    """About this many of each finding's first lines. The list never ends between a line and its context."""
    alike = pl.len().over(_SET, _IS_CONTEXT)
    # A long set gives half of the room to its context, and half to the lines in question.
    room = pl.max_horizontal(about // 2, about - (pl.len().over(_SET) - alike).cast(pl.Int64))
    kept = _with_sets(evidence).filter(pl.int_range(pl.len()).over(_SET, _IS_CONTEXT) < room)
    place = pl.int_range(pl.len()).over(FINDING)
    return kept.with_columns(place=place).filter(pl.min("place").over(_SET) < about).drop("set", "place")


def page_numbers(evidence: pl.DataFrame, size: int) -> pl.Series:
    """The page of each line, from 1. A page runs past `size` to keep a line beside its context."""
    rows = _with_sets(evidence).with_row_index("place")
    place, first = pl.col("place"), pl.min("place").over(_SET)
    start = first + (place - first) // size * size  # Only a set that is longer than a page is divided.
    return rows.select((start // size).rle_id() + 1).to_series()


def with_context(evidence: pl.DataFrame, chosen: pl.Series) -> pl.DataFrame:
    """The `chosen` lines in question, and the context that belongs to them."""
    is_chosen = pl.col("is_chosen")
    rows = _with_sets(evidence).with_columns(is_chosen=chosen)
    return rows.filter(is_chosen | (_IS_CONTEXT & is_chosen.any().over(_SET))).select(evidence.columns)


def _with_sets(evidence: pl.DataFrame) -> pl.DataFrame:
    """Number the sets: some context, then the lines in question that share a patient or day in turn."""

    def is_as_before(name: str) -> pl.Expr:
        return (pl.col(name) == pl.col(name).shift()).fill_null(False)

    follows_context = _IS_CONTEXT.shift(fill_value=False)
    is_related = is_as_before("patient_id") | is_as_before("service_date")
    goes_on = pl.all_horizontal(map(is_as_before, FINDING)) & (follows_context | (~_IS_CONTEXT & is_related))
    runs = evidence.with_columns(set=(~goes_on).cum_sum())
    # A run without context has nothing to stay beside.
    return runs.with_columns(
        set=((_SET.shift(fill_value=0) != _SET) | ~_IS_CONTEXT.any().over(_SET)).cum_sum()
    )


def _is_fill(row: dict[str, Any]) -> bool:
    return row["drug_name"] is not None or row["days_supply"] is not None


def _is_telling(name: str, rows: list[dict[str, Any]], proof: Sequence[str]) -> bool:
    values = [row.get(name) for row in rows]
    if name == "modifiers":  # That a service has none may be the very point.
        return any(row["code"] and not _is_fill(row) for row in rows)
    if name == "setting" or (name == "place_of_service" and name not in proof):
        return len(set(values)) > 1
    same = {"biller_id": "provider_id", "end_date": "service_date"} | _REPEATS
    others = [row.get(same.get(name, "")) for row in rows]
    return any(value not in (None, [], other) for value, other in zip(values, others, strict=True))
