"""The evidence lines as they may leave the unit: what proves the finding, and by default no patient's id."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from claimsift.referral.case_file import CaseFile
from claimsift.referral.document import Block, Paragraph, Row, Table
from claimsift.report.evidence import LineTable, first_lines, totals_of
from claimsift.report.formats import exact_money, plural

#: Diagnoses, the patient's other traits and the names of the unit's files are not among these.
_SENT = (
    *("provider_id", "kind", "claim_id", "line_number", "patient_id", "service_date", "code", "drug_name"),
    *(
        "modifiers",
        "units",
        "days_supply",
        "physician",
        "referring_physician",
        "biller_id",
        "paid",
        "amount",
        "note",
    ),
)
_STAY = ("admission_date", "discharge_date")
#: A column that is the same on every line is stated once, above the table.
_STATED_ONCE = ("drug_name", "units", "days_supply", "physician", "referring_physician", "biller_id")
_SHOWN = 15


def lines_to_send(file: CaseFile) -> pl.DataFrame | None:
    """Every line of the findings that are referred. A patient has the same number in all of them."""
    found = [lines for lines in map(file.lines_of, file.findings) if lines is not None]
    if not found:
        return None
    lines = pl.concat(found).select(*_SENT, pl.selectors.by_name(_STAY, require_all=False))
    if file.statement.patient_ids:
        return lines
    ids = lines["patient_id"].drop_nulls().unique(maintain_order=True)
    numbers = {each: f"Patient {number}" for number, each in enumerate(ids, 1)}
    return lines.with_columns(pl.col("patient_id").replace(numbers))


def shown(lines: pl.DataFrame) -> Iterator[Block]:
    """The first of one finding's lines, with the totals of all."""
    rows = first_lines(lines, _SHOWN).to_dicts()
    table = LineTable.of(rows, lines.select(totals_of()).row(0, named=True), _STAY)
    once = [name for name in _STATED_ONCE if name in table.columns and lines[name].n_unique() == 1]
    once += ["modifiers"] if "modifiers" in table.columns and not lines["modifiers"].list.len().sum() else []
    columns = {name: title for name, title in table.columns.items() if name not in once}
    caption = [f"The first {len(rows)} of {plural(table.lines, 'line')}; evidence.csv has them all."] * (
        len(rows) < table.lines
    )
    if once:
        same = "; ".join(f"{table.columns[name].lower()} {_cell(rows[0][name]) or 'none'}" for name in once)
        caption.append(f"On every line: {same}.")
    if lines["note"].n_unique() == 1 and (note := rows[0]["note"]):
        caption.append(f"Each is marked “{note}”.")
        rows = [row | {"note": None} for row in rows]
    if any(row["amount"] is None for row in rows):
        caption.append("A line in italics is context, and is not in question.")
    if caption:
        yield Paragraph(" ".join(caption), style="caption")
    total = [
        f"All {table.questioned:,} in question",
        *[""] * len(columns),
        exact_money(table.paid),
        exact_money(table.amount),
    ]
    head = [
        "Claim · line" if lines["line_number"].count() else "Claim",
        *columns.values(),
        "Paid",
        "In question",
    ]
    yield Table(head, [*(_row(each, columns) for each in rows), Row(total, "sum")], numbers=2)


def _row(line: dict[str, Any], columns: dict[str, str]) -> Row:
    claim = " · ".join(_cell(line[name]) for name in ("claim_id", "line_number") if line[name] is not None)
    is_context = line["amount"] is None
    amount = "context" if is_context else exact_money(line["amount"])
    cells = [claim, *(_cell(line[name]) for name in columns), exact_money(line["paid"]), amount]
    return Row(cells, "context" if is_context else "body", line["note"] or "")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}".rstrip("0").rstrip(".")
    return " ".join(value) if isinstance(value, list) else "" if value is None else str(value)
