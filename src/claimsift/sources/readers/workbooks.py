"""Read each sheet of an xlsx workbook as delimited text, whose lines are the sheet's rows."""

import io
import re
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl
lazy import fastexcel
lazy import pyarrow as pa
lazy from fastexcel import CellErrors

from claimsift.core.errors import InputError
from claimsift.sources.readers.delimited import Delimited

MAX_WORKBOOK_BYTES = 10**9
MAX_SHEET_CELLS = 50 * 10**6


class Sheet(Delimited):
    """One sheet. It may hold notes, or go on from the sheet before it without a header."""

    def _separator_of(self, text: str) -> str:
        return ","


def sheets_in(path: Path, workbook: Path | bytes, member: str | None) -> list[Sheet]:
    """The sheets in order. `member` is the workbook's name inside the archive at `path`, if it is in one."""
    _check_size(path, io.BytesIO(workbook) if isinstance(workbook, bytes) else workbook)
    sheets = []
    try:
        reader = fastexcel.read_excel(workbook)
        for name in reader.sheet_names:
            sheet = reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            cells = _with_errors(*sheet.to_arrow_with_errors())
            text = b"" if cells.is_empty() else cells.write_csv(include_header=False).encode()
            label = f"{member}: {name}" if member else name
            sheets.append(Sheet(f"{path.name} ({label})", partial(io.BytesIO, text), label))
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path.name} is a damaged workbook. Save it again, or as CSV.") from error
    return sheets


def _with_errors(rows: pa.RecordBatch, errors: CellErrors | None) -> pl.DataFrame:
    """The cells, with each error such as #DIV/0! as text. As a blank it would pass for an unpaid claim."""
    cells = pl.DataFrame(rows)
    for error in errors.errors if errors else ():
        cells[error.offset_position] = "#N/A" if "NA" in error.detail else "#VALUE!"
    return cells


def _check_size(path: Path, workbook: Path | IO[bytes]) -> None:
    """A sheet is read whole, as a grid up to its farthest cell, so its size is checked first."""
    with zipfile.ZipFile(workbook) as archive:
        is_too_large = sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES
        for name in archive.namelist():
            with archive.open(name) as stream:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', stream.read(4096))
            if extent:
                columns = sum(26**power * (letter - 64) for power, letter in enumerate(extent[1][::-1]))
                is_too_large |= columns * int(extent[2]) > MAX_SHEET_CELLS
    if is_too_large:
        raise InputError(f"{path.name} is too large to read as a workbook. Save its sheets as CSV.")
