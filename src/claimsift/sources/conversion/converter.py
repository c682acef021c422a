"""Convert one input file, deciding for each of its tables whether to read it, pass it over or stop."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from claimsift.core import stored, workers
from claimsift.core.errors import InputError
from claimsift.sources.cache.entries import Entry, Member, Workspace, cached
from claimsift.sources.conversion import years
from claimsift.sources.conversion.header import check_header, find_header, how_to_name_verdict, needs_mapping
from claimsift.sources.conversion.output import Output
from claimsift.sources.conversion.rows import BadRow, RowReader
from claimsift.sources.discovery import InputFile
from claimsift.sources.layouts import patients_beside
from claimsift.sources.layouts.labels import VERDICT, possible_verdicts
from claimsift.sources.layouts.layout import Layout
from claimsift.sources.mapping.document import Mapping
from claimsift.sources.mapping.guesses import looks_like_claims
from claimsift.sources.readers.files import reporting_damage, tables_in
from claimsift.sources.readers.names import may_be_document
from claimsift.sources.readers.table import LINE, Block, Header, Request, Table
from claimsift.sources.readers.workbooks import Sheet
from claimsift.sources.records import ReadOptions, SourceFile, passed_over
from claimsift.sources.values.conventions import Conventions
from claimsift.sources.values.kind import Convention

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.-]\w{1,3}[/.-]\d\d")
#: A claim needs a provider, a patient, a date and an amount.
_FEWEST_CLAIM_COLUMNS = 4


@dataclass(frozen=True)
class _Found:
    """A table, and what its top rows show it to be."""

    table: Table
    header: Header | None
    layout: Layout | None
    note: str | None = None

    @property
    def is_known(self) -> bool:
        return bool(self.header and self.layout and not self.layout.missing(self.header.names))


@dataclass(frozen=True)
class Converter:
    """Converts files, here or on a worker. It holds no layouts, whose functions could not be sent to one."""

    cache: Path
    options: ReadOptions
    mapping: Mapping
    is_inspecting: bool = False  # describe a file that cannot be used, rather than stopping at it

    def __call__(self, given: InputFile) -> Entry:
        """The file's entry in the cache."""
        key = (given, self.options.year, self.options.day_first, self.mapping, self.is_inspecting)
        # Windows keeps no time of change that a program cannot set, so there the content stands in for it.
        content = _sha256(given.path) if os.name == "nt" else None
        entry = cached(self.cache, [given.path], (key, content), partial(self._convert, given))
        for member in entry.members:
            self._stop_at(member.first_bad_row)
        return entry

    def _stop_at(self, bad_row: str | None) -> None:
        if bad_row and not (self.options.skip_bad_rows or self.is_inspecting):
            raise InputError(f"{bad_row}, or give --skip-bad-rows to go on without such rows.")

    def _convert(self, given: InputFile, workspace: Workspace) -> Entry:
        with ThreadPoolExecutor(1) as pool:
            digest = pool.submit(_sha256, given.path)
            members = list(self._members(given, workspace))
        size = given.path.stat().st_size if digest.result() else 0
        for member in members:
            member.file = replace(member.file, size=size, sha256=digest.result(), folder=given.folder)
        return Entry(members=members)

    def _members(self, given: InputFile, workspace: Workspace) -> Iterator[Member]:
        path, mapped = given.path, self.mapping.layouts()
        try:
            with reporting_damage(path):
                tables, others = tables_in(path)
                found: list[_Found] = []
                for table in tables:
                    one = _Found(table, *find_header(table, mapped, is_cases=given.is_cases))
                    found.append((found and self._continuation(one, found[-1])) or one)
        except InputError as error:
            yield self._refused(SourceFile(path, "unknown"), error)
            return
        yield from (Member(file=passed_over(path, reason, name)) for name, reason in others.items())
        has_data = any(one.layout for one in found)
        for number, one in enumerate(found):
            if reason := _why_passed_over(given, one, has_data):
                yield Member(file=passed_over(path, reason, one.table.member))
                continue
            file = SourceFile(path, "unknown", member=one.table.member, folder=given.folder)
            file = replace(
                file,
                needs_mapping=needs_mapping(one.header, one.layout),
                notes=(one.note,) if one.note else (),
            )
            if one.layout and one.layout.table:
                file = replace(file, kind=one.layout.table, layout=one.layout.title)
            try:
                header, layout = check_header(file.name, one.header, one.layout, mapped)
                if given.is_cases:
                    self._check_cases(file, one.table, header, layout)
                member = self._read(file, one.table, header, layout, workspace, str(number))
                for other in patients_beside(layout, header.names, mapped)[:1]:
                    member.absorb(self._read(file, one.table, header, other, workspace, f"{number}-patients"))
                member.is_cases = given.is_cases
                yield member
            except InputError as error:
                yield self._refused(file, error)

    def _refused(self, file: SourceFile, error: InputError) -> Member:
        if not self.is_inspecting:
            raise error
        return Member(file=replace(file, problems=(str(error),)))

    def _continuation(self, sheet: _Found, before: _Found) -> _Found | None:
        """The sheet under the header of the one before it, if it has none and its rows fit that one."""
        is_unknown_sheet = isinstance(sheet.table, Sheet) and sheet.header and not sheet.layout
        if not (is_unknown_sheet and before.is_known and before.header and before.layout):
            return None
        first = next(sheet.table.headers())
        # A sheet ends at its last filled column, so it may be narrower than the header.
        header = replace(before.header, line=0, below=())
        layout = replace(before.layout, allows_short_rows=True)
        reader = RowReader(header, layout, self._conventions(header, layout))
        if 2 * len(first.names) <= len(header.names) or layout.table in (None, "labels"):
            return None
        checked = reader.read(next(sheet.table.blocks(header, reader.request)))
        # A header of its own would be a bad first row.
        if len(checked.rows) <= len(checked.bad_rows) or any(
            bad.line <= first.line for bad in checked.bad_rows
        ):
            return None
        return _Found(
            sheet.table, header, layout, "has no header, and was read under that of the sheet before it."
        )

    def _check_cases(self, file: SourceFile, table: Table, header: Header, layout: Layout) -> None:
        """Raise InputError unless everyone in a file that was given as --cases can be taken for a case."""
        if layout.table != "labels":
            raise InputError(
                f"{file.name} was given as --cases, but holds {layout.title}. Give it among the inputs."
            )
        names = [name.strip() for name in header.names]
        for column in possible_verdicts(names) if "is_fraud" not in layout.positions(names) else ():
            at = names.index(column)
            for block in _blocks(file.path, table, header, Request([at], allows_short_rows=True)):
                cells = block.cells.with_columns(verdict=VERDICT.parse(block.cells[str(at)]).values)
                for line, cell in cells.filter(~pl.col("verdict")).select(LINE, str(at)).head(1).iter_rows():
                    remedy = how_to_name_verdict(names, column, self.mapping.layouts())
                    raise InputError(
                        f"{file.name} was given as --cases, but line {line} says {cell!r} in column "
                        f"{column}. {remedy} Otherwise remove the column."
                    )

    def _read(
        self, file: SourceFile, table: Table, header: Header, layout: Layout, workspace: Workspace, label: str
    ) -> Member:
        year = named_year = years.year_of(file.path, file.member)
        needs_year = "period" in layout.fields and "period" not in layout.positions(header.names)
        if needs_year and not (year := self.options.year or named_year):
            problem = (
                f"{file.name} does not say which year it covers. Put the year in its name or its "
                "folder's name, add a year column, or give --year."
            )
            file = self._refused(file, InputError(problem)).file
        conventions, member = self._conventions(header, layout), None
        while member is None:  # each of the two conventions can change once
            output = Output(file, layout, year, workspace, label)
            member = self._read_rows(file, table, RowReader(header, layout, conventions), output)
        member.named_year, member.takes_stated_year = named_year, needs_year and bool(self.options.year)
        return member

    def _read_rows(self, file: SourceFile, table: Table, reader: RowReader, output: Output) -> Member | None:
        """The converted table, or None if its dates or numbers turn out not to be written as was assumed."""
        assumed = reader.conventions.in_force
        with workers.ahead(_blocks(file.path, table, reader.header, reader.request)) as blocks:
            for checked in map(reader.read, blocks):
                if reader.conventions.in_force != assumed:
                    return None
                self._check_rows(file, checked.bad_rows)
                output.add(checked)
        reader.conventions.check(file.name)
        member = output.finish(reader.empty_columns())
        member.paid_header = reader.header_of("paid")
        return member

    def _check_rows(self, file: SourceFile, bad_rows: list[BadRow]) -> None:
        for bad in bad_rows:
            if not bad.can_be_skipped:
                raise InputError(f"{bad.message(file.name)}.")
        self._stop_at(bad_rows[0].message(file.name) if bad_rows else None)

    def _conventions(self, header: Header, layout: Layout) -> Conventions:
        # A mapping speaks for the files that it maps, or for all if it maps none.
        mapping = self.mapping if layout.is_mapped or not self.mapping.sections else Mapping()
        day_first = self.options.day_first if mapping.day_first is None else mapping.day_first
        stated: dict[Convention, bool | None] = {
            "day_first": None if layout.is_month_first else day_first,
            "decimal_comma": mapping.decimal_comma,
        }
        return Conventions(
            {convention: value for convention, value in stated.items() if value is not None},
            is_european=header.separator == ";",
            is_month_first=layout.is_month_first,
        )


def _why_passed_over(given: InputFile, found: _Found, has_data: bool) -> str | None:
    """Why a table can be left unread without losing billing, if it can."""
    header, layout, member = found.header, found.layout, found.table.member
    if layout and layout.table is None and found.is_known:
        return layout.title
    if header and looks_like_claims(header.names):
        return None
    if isinstance(found.table, Sheet) and has_data and not layout:
        if header is None:
            return "an empty sheet"
        is_headless = len(header.names) >= _FEWEST_CLAIM_COLUMNS and any(map(_DATE.match, header.names))
        return None if is_headless or given.is_cases else "a sheet that is no table that claimsift knows"
    is_table = found.is_known and layout is not None and layout.table != "labels"
    if may_be_document(member or given.path.name) and (member or not given.is_named) and not is_table:
        return "a document"
    return None


def _sha256(path: Path) -> str:
    try:
        return stored.sha256(path)
    except OSError:  # reading the same file fails too, and says why
        return ""


def _blocks(path: Path, table: Table, header: Header, request: Request) -> Iterator[Block]:
    with reporting_damage(path):
        yield from table.blocks(header, request)
