"""Tables as files to download. A spreadsheet runs none of their text."""

from codecs import BOM_UTF8
from io import BytesIO
from typing import Literal

import polars as pl
from fastapi import Response
lazy from xlsxwriter import Workbook

from claimsift.core.errors import InputError
from claimsift.core.spreadsheets import write_csv

Format = Literal["csv", "xlsx"]
MOST_XLSX_ROWS = 100_000
QUEUE_COLUMNS = (
    *("rank", "provider_id", "name", "specialty", "state", "period", "score", "percentile", "flagged"),
    *("label", "paid", "exposure", "expected", "reasons", "findings", "is_new", "status", "owner"),
    *("role", "new_lines", "new_amount", "unfamiliar"),
)

_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "json": "application/json",
    "zip": "application/zip",
}
_NUMBER_FORMATS = {"score": "0.0000"} | dict.fromkeys(
    ("paid", "exposure", "expected", "new_amount"), "$#,##0"
)
_WIDTHS = {"name": 30, "specialty": 26, "reasons": 90, "findings": 30, "provider_id": 18}


def check_size(rows: int, form: Format) -> None:
    """Refuse a workbook that would take minutes to write and to open."""
    if form == "xlsx" and rows > MOST_XLSX_ROWS:
        raise InputError(
            f"This view has {rows:,} rows, and an xlsx export holds at most {MOST_XLSX_ROWS:,}. "
            "Narrow it with a filter, or export it as CSV."
        )


def download(table: pl.DataFrame, name: str, form: Format, *, simulated: bool = False) -> Response:
    """The table as an attachment. `name` must be the app's own word, never a user's."""
    flat = table.with_columns(pl.col(pl.List(pl.String)).list.join(" | "))
    if simulated:  # The mark is on each row, since rows get pasted elsewhere.
        flat, name = flat.with_columns(simulated=True), f"{name}-simulated"
    file = BytesIO()
    if form == "csv":
        file.write(BOM_UTF8)  # Without it, Excel garbles accents.
    (write_csv if form == "csv" else _write_xlsx)(flat, file)
    return attachment(file.getvalue(), f"{name}.{form}")


def attachment(content: bytes, name: str) -> Response:
    """A file to save. `name` must be the app's own, never a user's."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=_TYPES[name.rpartition(".")[2]], headers=headers)


def _write_xlsx(table: pl.DataFrame, file: BytesIO) -> None:
    with Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet, bold = book.add_worksheet("Providers"), book.add_format({"bold": True, "bottom": 1})
        for place, column in enumerate(table):
            style = book.add_format({"num_format": _NUMBER_FORMATS.get(column.name, "General")})
            sheet.set_column(place, place, _WIDTHS.get(column.name, 13), style)
            sheet.write_string(0, place, column.name, bold)
            # The general `write` would turn some text into formulas and links.
            write = sheet.write_string if column.dtype == pl.String else sheet.write
            for row, value in enumerate(column, start=1):
                if value is not None:
                    write(row, place, value)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), table.width - 1)
