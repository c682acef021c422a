"""Convert one input file or query, deciding for each table whether to read it, pass it over or stop."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import polars as pl

from claimsift.core import integrity, workers
from claimsift.core.errors import InputError
from claimsift.core.object_storage import local_copy
from claimsift.sources.cache.entries import ConvertedTable, Entry, Workspace, cached
from claimsift.sources.conversion import years
from claimsift.sources.conversion.header import check_header, how_to_name_verdict, needs_mapping
from claimsift.sources.conversion.output import Output
from claimsift.sources.conversion.recognition import RecognisedTable, recognise_query, recognise_tables
from claimsift.sources.conversion.rows import RowReader
from claimsift.sources.database.extracts import Extract
from claimsift.sources.discovery import InputFile
from claimsift.sources.layouts import patients_beside
from claimsift.sources.layouts.labels import VERDICT, possible_verdicts
from claimsift.sources.layouts.layout import Layout
from claimsift.sources.mapping.document import Mapping
from claimsift.sources.readers.files import reporting_damage, tables_in
from claimsift.sources.readers.table import LINE, Block, Header, Request, TableReader
from claimsift.sources.records import ReadOptions, SourceFile, passed_over
from claimsift.sources.values.conventions import Conventions, has_grouping_points
from claimsift.sources.values.kind import Convention


@dataclass(frozen=True)
class Converter:
    """Converts files, here or on a Spark worker. It holds no layouts, since they cannot be pickled."""

    cache: Path
    options: ReadOptions
    mapping: Mapping
    is_inspecting: bool = False  # describe a file that cannot be used, rather than stopping at it

    def __call__(self, given: InputFile) -> Entry:
        """Return the file's cache entry, converting the file if necessary."""
        key = (given, self.options.year, self.options.day_first, self.mapping, self.is_inspecting)
        # Windows has no ctime that reliably shows a change, so there the content is hashed.
        content = _sha256(given.path) if os.name == "nt" else None
        return self._checked(cached(self.cache, [given.path], (key, content), partial(self._convert, given)))

    def convert_extract(self, extract: Extract) -> Entry:
        """Return the cache entry of a query's rows, converting them unless the same rows came before."""
        # A database's numbers arrive with a decimal point, whatever its text columns look like.
        own = replace(self, mapping=replace(self.mapping.of_query(extract.query), decimal_comma=False))
        key = (extract.file, self.options.day_first, own.mapping, self.is_inspecting)
        return self._checked(cached(self.cache, [extract.receipt], key, partial(own._convert_rows, extract)))

    def _checked(self, entry: Entry) -> Entry:
        for member in entry.members:
            self._stop_at(member.first_bad_row)
        return entry

    def _stop_at(self, bad_row: str | None) -> None:
        if bad_row and not (self.options.skip_bad_rows or self.is_inspecting):
            raise InputError(f"{bad_row}, or give --skip-bad-rows to go on without such rows.")

    def _convert(self, given: InputFile, workspace: Workspace) -> Entry:
        with local_copy(given.path, workspace.folder) as copy, ThreadPoolExecutor(1) as pool:
            digest = pool.submit(_sha256, copy)
            members = list(self._members(given, copy, workspace))
            size = copy.stat().st_size if digest.result() else 0
        for member in members:
            member.file = replace(member.file, size=size, sha256=digest.result(), folder=given.folder)
        return Entry(members=members)

    def _members(self, given: InputFile, copy: Path, workspace: Workspace) -> Iterator[ConvertedTable]:
        path, mapped = given.path, self.mapping.layouts()
        try:
            with reporting_damage(path):
                tables, others = tables_in(copy)
                found = recognise_tables(given, tables, mapped, self._reader)
        except InputError as error:
            yield self._refused(SourceFile(path, "unknown"), error)
            return
        yield from (ConvertedTable(file=passed_over(path, reason, name)) for name, reason in others.items())
        for number, one in enumerate(found):
            if one.passed_over:
                yield ConvertedTable(file=passed_over(path, one.passed_over, one.table.member))
                continue
            file = SourceFile(path, "unknown", member=one.table.member, folder=given.folder)
            yield self._member(file, one, workspace, str(number), is_cases=given.is_cases)

    def _convert_rows(self, extract: Extract, workspace: Workspace) -> Entry:
        found = recognise_query(extract.rows, extract.query.table, self.mapping.layouts())
        if extract.query.columns or found.is_known:
            return Entry(members=[self._member(extract.file, found, workspace, "0")])
        problem = (
            f"{extract.file.name} gives no layout of {extract.query.table} that claimsift knows. Name its "
            f"columns beside it, or draft them with `claimsift inspect --mapping {self.mapping.name} "
            "--draft FILE.toml`."
        )
        return Entry(members=[self._refused(replace(extract.file, needs_mapping=True), InputError(problem))])

    def _member(
        self,
        file: SourceFile,
        found: RecognisedTable,
        workspace: Workspace,
        label: str,
        *,
        is_cases: bool = False,
    ) -> ConvertedTable:
        mapped = self.mapping.layouts()
        file = replace(file, needs_mapping=needs_mapping(found.header, found.layout))
        if found.is_continued:
            file = replace(file, notes=("has no header, and was read under that of an earlier sheet.",))
        if found.layout and found.layout.table:
            file = replace(file, kind=found.layout.table, layout=found.layout.title)
        try:
            header, layout = check_header(file.name, found.header, found.layout, mapped)
            if is_cases:
                self._check_cases(file, found.table, header, layout)
            member = self._read(file, found.table, header, layout, workspace, label)
            for other in patients_beside(layout, header.names, mapped)[:1]:
                member.absorb(self._read(file, found.table, header, other, workspace, f"{label}-patients"))
        except InputError as error:
            return self._refused(file, error)
        member.is_cases = is_cases
        return member

    def _refused(self, file: SourceFile, error: InputError) -> ConvertedTable:
        if not self.is_inspecting:
            raise error
        return ConvertedTable(file=replace(file, problems=(str(error),)))

    def _reader(self, header: Header, layout: Layout) -> RowReader:
        return RowReader(header, layout, self._conventions(header, layout))

    def _check_cases(self, file: SourceFile, table: TableReader, header: Header, layout: Layout) -> None:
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
        self,
        file: SourceFile,
        table: TableReader,
        header: Header,
        layout: Layout,
        workspace: Workspace,
        label: str,
    ) -> ConvertedTable:
        year = named_year = None if file.query else years.year_of(file.path, file.member)
        needs_year = "period" in layout.fields and "period" not in layout.positions(header.names)
        if needs_year and not (year := self.options.year or named_year):
            problem = (
                f"{file.name} does not say which year it covers. Put the year in its name or its "
                "folder's name, add a year column, or give --year."
            )
            file = self._refused(file, InputError(problem)).file
        conventions, member = self._conventions(header, layout), None
        while member is None:  # Start over if the order of dates or the decimal mark was guessed wrong.
            output = Output(file, layout, header.notice, year, workspace, label)
            member = self._read_rows(file, table, RowReader(header, layout, conventions), output)
        member.named_year, member.takes_stated_year = named_year, needs_year and bool(self.options.year)
        return member

    def _read_rows(
        self, file: SourceFile, table: TableReader, reader: RowReader, output: Output
    ) -> ConvertedTable | None:
        """Convert the table, or return None if its date order or decimal mark was guessed wrong."""
        assumed = reader.conventions.in_force
        # Each step mostly uses one core, so three blocks are decoded, checked and written at the same time.
        # The checking step stops at a changed convention, so the outcome does not depend on thread timing.
        with (
            workers.prefetched(_blocks(file.path, table, reader.header, reader.request)) as blocks,
            workers.prefetched(
                takewhile(lambda _: reader.conventions.in_force == assumed, map(reader.read, blocks))
            ) as checked_blocks,
        ):
            for checked in checked_blocks:
                if fatal := [bad for bad in checked.bad_rows if not bad.can_be_skipped]:
                    raise InputError(f"{fatal[0].message(file.name)}.")
                if checked.bad_rows:
                    self._stop_at(checked.bad_rows[0].message(file.name))
                output.add(checked)
        if reader.conventions.in_force != assumed:
            reader.conventions.start_again()
            return None
        reader.conventions.check(file.name)
        member = output.finish(reader.empty_columns())
        member.paid_header = reader.header_of("paid")
        return member

    def _conventions(self, header: Header, layout: Layout) -> Conventions:
        # A mapping's options apply to the files that it maps, or to all files if it maps none.
        mapping = self.mapping if layout.is_mapped or not self.mapping.sections else Mapping()
        day_first = self.options.day_first if mapping.day_first is None else mapping.day_first
        stated: dict[Convention, bool | None] = {
            "day_first": None if layout.is_month_first else day_first,
            "decimal_comma": mapping.decimal_comma,
        }
        places = layout.positions(header.names)
        numeric = (name for name in places if layout.fields[name].kind.convention == "decimal_comma")
        numbers = [
            [row[at] for row in header.below if at < len(row)] for name in numeric for at in places[name]
        ]
        return Conventions(
            {convention: value for convention, value in stated.items() if value is not None},
            is_european=header.separator == ";" or any(map(has_grouping_points, numbers)),
            is_month_first=layout.is_month_first,
        )


def _sha256(path: Path) -> str:
    try:
        return integrity.sha256(path)
    except OSError:  # reading the same file fails too, and says why
        return ""


def _blocks(path: Path, table: TableReader, header: Header, request: Request) -> Iterator[Block]:
    with reporting_damage(path):
        yield from table.blocks(header, request)
