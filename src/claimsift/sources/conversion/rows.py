"""Turn a table's cells into checked rows, and give the reason for each row that cannot be read."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import polars as pl

from claimsift.sources.claims.columns import VISIT
from claimsift.sources.conversion import not_data, plausibility
from claimsift.sources.layouts.layout import Layout, first_of, normalise
from claimsift.sources.readers.table import LINE, Block, Header, Request
from claimsift.sources.readers.truncation import CUT_SHORT
from claimsift.sources.values.conventions import Column, Conventions
from claimsift.sources.values.words import JOINER

_SHOWN_CHARACTERS = 1000
_INDEX_COLUMN = re.compile(r"(unnamed\d+|index|indexlevel\d|row|rownumber|rowid)?")
_REFERENCE_LISTS = ("exclusions", "revocations", "registry", "code_pairs", "add_on_codes")
#: Netting leaves out a row that lacks one of these.
_PLACING: dict[str | None, tuple[str, ...]] = {"claims": VISIT, "prescriptions": ("patient_id", "fill_date")}
_SLOT = re.compile(r"[. ]\d+$")


class Fault(NamedTuple):
    """What is wrong with a row."""

    problem: str
    column: Column | None = None
    cell: str | None = None  # the cell, if it could not be read


class BadRow(NamedTuple):
    """A row that cannot be read, and why."""

    line: int
    column: str | None
    problem: str
    text: str
    remedy: str
    can_be_skipped: bool

    def message(self, name: str) -> str:
        """Write the error message for this row of the file called `name`."""
        place = f", column {self.column}:" if self.column else ""
        return f"{name}, line {self.line}{place} {self.problem}. {self.remedy}"


@dataclass
class CheckedBlock:
    """One block of a table, split into good rows and bad ones."""

    rows: pl.DataFrame
    bad_rows: list[BadRow]
    #: The dollars on bad rows, as far as their amounts could be read.
    bad_paid: float
    #: The lines on which something was passed over or read as blank, by what it was.
    remarks: dict[str, pl.Series]
    open_line: int | None  # as in Block


@dataclass
class RowReader:
    """Reads the blocks of one table."""

    header: Header
    layout: Layout
    conventions: Conventions
    _filled: set[int] = field(default_factory=set)

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        """The column positions of each field."""
        found = self.layout.positions(self.header.names)
        # In a label file, only the first matching column is read. A blank is not filled from a second.
        most = 1 if self.layout.table == "labels" else None
        return {name: places[:most] for name, places in found.items()}

    @cached_property
    def _unread(self) -> list[int]:
        """The other columns of a mapped file, which may be all that tells two of its lines apart."""
        if not (self.layout.is_mapped and self.layout.table == "claims" and "claim_id" in self.positions):
            return []
        read = {at for places in self.positions.values() for at in places}
        names = enumerate(map(normalise, self.header.names))
        return [at for at, name in names if at not in read and not _INDEX_COLUMN.fullmatch(name)]

    @cached_property
    def request(self) -> Request:
        """Which columns to read from the table, and as what."""
        numbers: set[int] = set()
        text = set(self._unread)
        for name, places in self.positions.items():
            (numbers if self.layout.fields[name].kind.convention == "decimal_comma" else text).update(places)
        return Request(
            sorted(numbers | text),
            frozenset(numbers - text if self.conventions.has_plain_numbers else ()),
            ("NA",) if self.layout.table in ("claims", "patients") else (),
            self.layout.allows_short_rows,
        )

    def header_of(self, name: str) -> str:
        """Return this file's header for a field, or an empty string if it has none."""
        return next((self.header.names[at].strip() for at in self.positions.get(name, ())), "")

    def empty_columns(self) -> list[str]:
        """The columns that have had no value so far. Numbered slots are named only if all are empty."""
        slots = defaultdict(list)
        for name, places in self.positions.items():
            # Publishers leave most columns of their reference lists empty, as a matter of course.
            if self.layout.table not in _REFERENCE_LISTS or self.layout.fields[name].needs_column:
                for choice, at in enumerate(places):
                    slots[_SLOT.sub("", name), choice].append(at)
        ends = {(places[0], places[-1]) for places in slots.values() if self._filled.isdisjoint(places)}
        return [
            " to ".join(dict.fromkeys(self.header.names[at].strip() for at in pair)) for pair in sorted(ends)
        ]

    def read(self, block: Block) -> CheckedBlock:
        """Parse and check one block."""
        lines = block.cells[LINE]
        columns = {
            name: [
                Column(self.header.names[at].strip(), self.layout.fields[name].kind, block.cells[str(at)])
                for at in places
            ]
            for name, places in self.positions.items()
        }
        self.conventions.observe([column for group in columns.values() for column in group], lines)
        faults = {line: Fault(problem) for line, problem in block.broken.items()}
        remarks: dict[str, pl.Series] = {}
        fields = {
            name: self._read_field(name, group, lines, faults, remarks) for name, group in columns.items()
        }
        rows = pl.DataFrame({LINE: lines, **fields})
        if self._unread:
            rows = rows.with_columns(
                unread=block.cells.select(pl.col(map(str, self._unread)).fill_null("")).hash_rows()
            )
        tests = plausibility.faults(rows) if self.layout.table == "claims" else {}
        for (name, problem), is_wrong in tests.items():
            for line, day in rows.filter(is_wrong).select(LINE, name).iter_rows():
                faults.setdefault(line, Fault(f"{day} {problem}", columns[name][0]))
        if (line := block.open_line) and self._is_cut_before_payment(block.text_of(line)):
            faults[line] = Fault(CUT_SHORT)
        ignored = [line for line in faults if not self._is_data(block.text_of(line))]
        if who := self.layout.listed_id:
            # Such a row needs only an identifier, so a header or a total would pass for a person.
            ignored += lines.filter(
                (fields[who] == columns[who][0].header) | fields[who].str.contains(not_data.FOOTER)
            ).to_list()
        elif (label := block.cells[str(self.request.positions[0])]).dtype == pl.String:
            # A row of sums may have a count or a date under every other header, and so be readable.
            ignored += lines.filter(label.str.contains(not_data.TOTAL)).to_list()
        rows = rows.filter(~pl.col(LINE).is_in(ignored)) if ignored else rows
        for line in ignored:
            faults.pop(line, None)
        bad_paid = 0.0
        if faults:
            is_bad = pl.col(LINE).is_in(list(faults))
            bad = self._shaped(rows.filter(is_bad))
            bad_paid = bad.select(first_of(bad, "paid", "claim_paid").cast(pl.Float64).sum()).item()
            rows = rows.filter(~is_bad)
        rows = self._without_implausible_dates(self._shaped(rows), remarks)
        if ignored or faults:
            remarks = {
                what: found.filter(~found.is_in([*ignored, *faults])) for what, found in remarks.items()
            }
        passed = pl.Series(
            sorted({line for line in ignored if not not_data.is_blank(block.text_of(line))}), dtype=pl.Int64
        )
        remarks["that are totals, footers or repeated headers, passed over"] = passed
        if unused := self.layout.ignored:
            remarks[f"{unused.description}, not used"] = rows.filter(unused.condition)[LINE]
        return CheckedBlock(rows, _bad_rows(faults, block), bad_paid, remarks, block.open_line)

    def _read_field(
        self,
        name: str,
        group: list[Column],
        lines: pl.Series,
        faults: dict[int, Fault],
        remarks: dict[str, pl.Series],
    ) -> pl.Series:
        values = is_placeholder = None
        for at, column in zip(self.positions[name], group, strict=True):
            cells = column.cells
            parsed = column.kind.parse(cells, self.conventions.has(column.kind.convention), column.distinct)
            if parsed.unreadable is not None:
                is_bad = _is_among(cells, parsed.unreadable)
                unreadable = cells.filter(is_bad).cast(pl.String)
                for line, cell in zip(lines.filter(is_bad), unreadable, strict=True):
                    problem = f"{cell[:60]!r} is not {column.kind.expected}"
                    faults.setdefault(line, Fault(problem, column, cell))
            if parsed.placeholders is not None:
                found = _is_among(cells, parsed.placeholders)
                is_placeholder = found if is_placeholder is None else is_placeholder | found
            if parsed.values.count():
                self._filled.add(at)
            values = parsed.values if values is None else values.fill_null(parsed.values)
        assert values is not None
        if not values.has_nulls():
            return values
        is_missing, header = values.is_null(), group[0].header
        if is_placeholder is not None and name in _PLACING.get(self.layout.table, ()):
            # A placeholder means "unknown", so the row is not bad. Netting leaves it out and counts it.
            example = group[0].cells.filter(is_placeholder)[0] or "0000000000"
            remark = f"with a placeholder such as {example} in {header}, read as blank"
            remarks[remark] = lines.filter(is_placeholder)
            is_missing &= ~is_placeholder
        if self.layout.fields[name].needs_value:
            if self.layout.table in ("claims", "prescriptions") and name in ("paid", "claim_paid"):
                remarks[f"with nothing in {header}, counted as $0"] = lines.filter(is_missing)
                return values.fill_null(0)
            for line in lines.filter(is_missing):
                faults.setdefault(line, Fault("a value is needed, and there is none", group[0]))
        return values

    def _shaped(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = _gather_lists(rows)
        return self.layout.shape(rows) if self.layout.shape else rows

    def _without_implausible_dates(self, rows: pl.DataFrame, remarks: dict[str, pl.Series]) -> pl.DataFrame:
        implausible_dates = plausibility.implausible_dates(rows) if self.layout.table == "claims" else {}
        for is_implausible in rows.select(**implausible_dates).fill_null(False):
            if is_implausible.any():
                header = self.header_of(is_implausible.name)
                what = f"with a date in {header} that cannot fit the claim, read as blank"
                remarks[what] = rows[LINE].filter(is_implausible).unique(maintain_order=True)
                rows = rows.with_columns(rows[is_implausible.name].set(is_implausible, None))
        return rows

    def _is_cut_before_payment(self, text: str) -> bool:
        """Whether the row stops just where its payment should be, which would pass for an unpaid claim."""
        payments = [at for name in ("paid", "claim_paid") for at in self.positions.get(name, ())]
        is_last = len(self.header.names) - 1 in payments
        return is_last and text.endswith(self.header.separator) and not not_data.is_blank(text)

    def _is_data(self, text: str) -> bool:
        """Whether a row that could not be read was meant as data at all."""
        if not_data.is_not_data(text) or (self.layout.not_data and re.search(self.layout.not_data, text)):
            return False
        return normalise.__wrapped__(text) != normalise("".join(self.header.names))  # files joined end to end


def _is_among(cells: pl.Series, some: pl.Series) -> pl.Series:
    return cells.cast(pl.String).is_in(some.implode()).fill_null(False)


def _bad_rows(faults: dict[int, Fault], block: Block) -> list[BadRow]:
    """List the faults in line order, each with a remedy, which may name all of a column's unknown values."""
    unknown: dict[str, dict[str, None]] = defaultdict(dict)
    for _, (_, column, cell) in sorted(faults.items()):
        if column and cell:
            unknown[column.header][cell] = None
    found, remedies = [], dict[str, str | None]()
    for line, (problem, column, cell) in sorted(faults.items()):
        remedy = "Download or save the file again" if problem == CUT_SHORT else "Correct the row"
        if column and cell and column.kind.advice:
            if column.header not in remedies:
                remedies[column.header] = column.kind.advice(list(unknown[column.header]))
            remedy = remedies[column.header] or remedy
        can_be_skipped = not (column and cell and column.kind.is_all_or_nothing)
        text = block.text_of(line)[:_SHOWN_CHARACTERS]
        found.append(BadRow(line, column.header if column else None, problem, text, remedy, can_be_skipped))
    return found


def _gather_lists(rows: pl.DataFrame) -> pl.DataFrame:
    """Join the fields `name.1`, `name.2`, ... into `name`."""
    slots = defaultdict(list)
    for column in rows.columns:
        if "." in column:
            slots[column.partition(".")[0]].append(column)
    if not slots:
        return rows
    joined = {
        name: pl.concat_str(parts, separator=JOINER, ignore_nulls=True) for name, parts in slots.items()
    }
    return rows.select(pl.exclude(r"^.*\..*$"), **joined)
