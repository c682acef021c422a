"""Decide what each table in a file is: a known layout, the rest of the sheet before it, or no input."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from claimsift.sources.conversion.header import find_header
from claimsift.sources.conversion.rows import RowReader
from claimsift.sources.discovery import InputFile
from claimsift.sources.layouts import recognise
from claimsift.sources.layouts.layout import Layout
from claimsift.sources.mapping.guesses import looks_like_claims
from claimsift.sources.readers.names import may_be_document
from claimsift.sources.readers.table import Header, TableReader
from claimsift.sources.readers.workbooks import Sheet

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.-]?[A-Za-z]{3}[/.-]?\d\d|\d\d?/\d\d?/\d\d|20\d\d[01]\d[0-3]\d$")
_AMOUNT = re.compile(r"\W*[\d,. ]+\W*")
#: A claim needs a provider, a patient, a date and an amount.
_FEWEST_CLAIM_COLUMNS = 4


@dataclass(frozen=True)
class RecognisedTable:
    """A table, and what its top rows show it to be."""

    table: TableReader
    header: Header | None
    layout: Layout | None
    is_continued: bool = False  # whether the header is that of an earlier sheet
    passed_over: str | None = None  # why it can be left unread without losing billing

    @property
    def is_known(self) -> bool:
        """Whether a layout can read it."""
        return bool(self.header and self.layout and not self.layout.missing(self.header.names))


def recognise_tables(
    given: InputFile,
    tables: Sequence[TableReader],
    mapped: Sequence[Layout],
    reader: Callable[[Header, Layout], RowReader],
) -> list[RecognisedTable]:
    """Find each table's header and layout, and mark the tables that can be passed over."""
    found = [RecognisedTable(table, *find_header(table, mapped, is_cases=given.is_cases)) for table in tables]
    has_data, known = any(one.layout for one in found), None
    for place, one in enumerate(found):
        if isinstance(one.table, Sheet) and has_data and not one.layout:
            found[place] = _unknown_sheet(one, known, reader)
        elif one.layout and one.layout.table is None and one.is_known:
            found[place] = replace(one, passed_over=one.layout.title)
        elif _is_document(given, one):
            found[place] = replace(one, passed_over="a document")
        elif one.is_known:
            known = one
    return found


def recognise_query(rows: TableReader, table: str, mapped: Sequence[Layout]) -> RecognisedTable:
    """Give a query its section's layout or, if that names no columns, a built-in layout of its table."""
    header = next(rows.headers())
    layout = mapped[0] if mapped else recognise(header.names)
    return RecognisedTable(rows, header, layout if layout and layout.table == table else None)


def _is_document(given: InputFile, found: RecognisedTable) -> bool:
    header, layout, member = found.header, found.layout, found.table.member
    if not may_be_document(member or given.path.name) or (given.is_named and not member):
        return False
    if header and layout and found.is_known:
        return layout.table == "labels" and "is_fraud" not in layout.positions(header.names)
    return not (header and looks_like_claims(header.names))


def _unknown_sheet(
    sheet: RecognisedTable, known: RecognisedTable | None, reader: Callable[[Header, Layout], RowReader]
) -> RecognisedTable:
    """Read a sheet under the last known header if its rows fit, or pass it over if it has no billing."""
    if sheet.header is None:
        return replace(sheet, passed_over="an empty sheet")
    first = next(sheet.table.headers())
    rows = [first.names, *first.below]
    if known and known.header and known.layout and _may_continue(rows, known.header, known.layout):
        # A sheet ends at its last filled column, so it may be narrower than the header.
        header = replace(known.header, line=0, below=())
        layout = replace(known.layout, allows_short_rows=True)
        own = reader(header, layout)
        checked = own.read(next(sheet.table.blocks(header, own.request)))
        if len(checked.rows) >= max(1, len(checked.bad_rows)):
            # A bad first row may be a header of its own, with the columns in another order.
            has_header = any(bad.line <= first.line for bad in checked.bad_rows)
            return sheet if has_header else RecognisedTable(sheet.table, header, layout, is_continued=True)
    dated = [row for row in rows if _may_be_claim(row)]
    if looks_like_claims(sheet.header.names) or len(dated) >= max(len(rows) / 2, min(2, len(rows))):
        return sheet
    return replace(sheet, passed_over="a sheet that is no table that claimsift knows")


def _may_be_claim(row: Sequence[str]) -> bool:
    has_amount = any(map(_AMOUNT.fullmatch, row))
    return len(row) >= _FEWEST_CLAIM_COLUMNS and has_amount and any(map(_DATE.match, row))


def _may_continue(rows: Sequence[Sequence[str]], header: Header, layout: Layout) -> bool:
    """Whether the rows could continue this table. A list of people needs an id on each row, unlike prose."""
    who = layout.listed_id
    if who is None:
        return True
    at = layout.positions(header.names)[who][0]
    return all(at < len(row) and re.fullmatch(r"\S*\d\S*", row[at]) for row in rows[1:] or rows)
