"""Write one input table's checked rows to the cache, and count its rows, dollars and problems."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from claimsift.core.tables import TABLES
from claimsift.sources.cache import store
from claimsift.sources.cache.entries import ConvertedTable, Workspace
from claimsift.sources.cache.store import KEY, KEY_HASH, Stored, Writer
from claimsift.sources.claims import totals
from claimsift.sources.claims.columns import CLAIM, STAGED, STAGED_FILLS
from claimsift.sources.conversion import years
from claimsift.sources.conversion.rows import CheckedBlock
from claimsift.sources.layouts.layout import Layout
from claimsift.sources.records import REJECTED, LeftOut, SourceFile

_PROBLEMS_LISTED = 5
_COUNTED_ROWS = 2_000_000
_STAGED = {"claims": STAGED, "prescriptions": STAGED_FILLS}


class Output:
    """Writes one table's rows and keeps count of them."""

    def __init__(
        self, file: SourceFile, layout: Layout, notice: str, year: int | None, space: Workspace, label: str
    ) -> None:
        self._file, self._table, self._year = file, str(layout.table), year
        self._is_public = not {"period", "month"}.isdisjoint(layout.fields)
        self._ignored = layout.ignored
        names = [name for name in (file.member, file.path.name) if name]
        self._from_title = layout.from_title(names, notice) if layout.from_title else {}
        self._workspace, self._label = space, label
        self._writers: dict[int | None, Writer] = {}
        self._rejected = space.writer(f"{label}-rejected")
        self._messages: list[str] = []
        self._notes = list(file.notes)
        self._columns: tuple[str, ...] = ()
        self._providers = pl.Series(dtype=pl.String)
        self._providers_room = _COUNTED_ROWS
        self._rows = self._bad_rows = 0
        self._paid = self._bad_paid = 0.0
        self._set_aside = LeftOut("unattributed", 0, 0.0)
        self._remarks: Counter[str] = Counter()
        self._first_lines: dict[str, int] = {}

    def add(self, block: CheckedBlock) -> None:
        """Write and count one block's rows."""
        rows = block.rows
        if block.open_line and not any(bad.line == block.open_line for bad in block.bad_rows):
            self._notes.append(
                f"ends without a newline. Check that its last row, line {block.open_line}, is whole."
            )
        if block.bad_rows:
            self._bad_rows += len(block.bad_rows)
            self._bad_paid += block.bad_paid
            self._messages += [bad.message(self._file.name) for bad in block.bad_rows[:_PROBLEMS_LISTED]]
            listed = [
                (self._file.name, bad.line, bad.column, bad.problem, bad.text) for bad in block.bad_rows
            ]
            self._rejected.add(pl.DataFrame(listed, schema=REJECTED, orient="row"))
        for remark, lines in block.remarks.items():
            if len(lines):
                self._remarks[remark] += len(lines)
                self._first_lines.setdefault(remark, lines[0])
        self._rows += rows["source_line"].n_unique() if "line_number" in rows.columns else len(rows)
        for name in {"provider_id", "prescriber_id"}.intersection(rows.columns):
            self._providers.append(rows[name].unique())
        # A file that is not sorted by provider names most of them again in every block.
        if len(self._providers) > self._providers_room:
            self._providers = self._providers.unique()
            self._providers_room = _COUNTED_ROWS + 2 * len(self._providers)
        if self._ignored:
            rows = self._without_ignored(rows, self._ignored.condition)
        if "paid" in rows.columns:
            self._paid += float(rows["paid"].sum())
        rows = rows.with_columns(pl.lit(value).alias(name) for name, value in self._from_title.items())
        for period, group in self._by_period(rows).items():
            if period not in self._writers:
                by = store.identifiers(["patient_id"] if self._table == "claims" else TABLES[self._table])
                self._writers[period] = self._workspace.writer(f"{self._label}-{period}", by)
            self._columns = tuple(group.columns)
            self._writers[period].add(group)

    def _without_ignored(self, rows: pl.DataFrame, is_ignored: pl.Expr) -> pl.DataFrame:
        if "paid" in rows.columns:
            count, paid = rows.filter(is_ignored).select(pl.len(), pl.sum("paid")).row(0)
            aside = self._set_aside
            self._set_aside = replace(aside, rows=aside.rows + count, paid=round(aside.paid + paid, 2))
        return rows.filter(~is_ignored)

    def _by_period(self, rows: pl.DataFrame) -> dict[int | None, pl.DataFrame]:
        if staged := _STAGED.get(self._table):
            return {None: rows.select(column for column in staged if column in rows.columns)}
        if self._table == "patients":
            if "covered_from" in rows:
                rows = rows.with_columns(as_of="covered_from")
            if not {"year", "as_of"} & {*rows.columns}:
                rows = rows.with_columns(year=pl.lit(self._year, pl.Int16))
        if not self._is_public:
            return {None: rows}
        rows = rows.with_columns(
            rows.select(name for name in KEY if name in rows).hash_rows().alias(KEY_HASH)
        )
        if "period" not in rows.columns:
            return {self._year: rows.with_columns(period=pl.lit(self._year, pl.Int16))}
        return {period: group for (period,), group in rows.partition_by("period", as_dict=True).items()}

    def finish(self, empty_columns: Sequence[str]) -> ConvertedTable:
        """Write what is left, and describe the table."""
        stored = [
            Stored(self._table, period, self._columns, writer.finish())
            for period, writer in self._writers.items()
        ]
        messages = self._messages[:_PROBLEMS_LISTED]
        problems = [*self._file.problems, *(f"{message}." for message in messages)]
        if self._bad_rows > len(messages):
            problems.append(f"{self._bad_rows - len(messages):,} more rows cannot be read.")
        if not (self._rows or self._bad_rows):
            self._notes.append("has a header and no rows.")
        remarks = (
            f"has rows {remark}: {count:,}, the first on line {self._first_lines[remark]}."
            for remark, count in self._remarks.items()
        )
        file = replace(
            self._file,
            rows=self._rows,
            bad_rows=self._bad_rows,
            problems=tuple(problems),
            notes=(*self._notes, *remarks),
            empty_columns=tuple(empty_columns) if self._rows else (),
            left_out=tuple(
                each
                for each in (LeftOut("unreadable", self._bad_rows, self._bad_paid), self._set_aside)
                if each.rows
            ),
        )
        if not {"provider_id", "prescriber_id"}.isdisjoint(TABLES[self._table]):
            file = replace(file, providers=self._providers.drop_nulls().n_unique())
        paid = round(self._paid + self._set_aside.paid, 2)
        if self._is_public:
            periods = list(self._writers) or [self._year]
            file = replace(file, year=periods[0] if len(periods) == 1 else None, paid=paid)
        elif self._table == "claims":
            claims, paid = self._claim_totals(stored)
            file = replace(file, claims=claims, paid=round(paid, 2))
        elif self._table == "prescriptions":
            file = replace(file, paid=paid)
        return ConvertedTable(
            file=file,
            stored=[*stored, Stored("rejected", None, tuple(REJECTED), self._rejected.finish())],
            first_bad_row=messages[0] if messages else None,
            release=years.release_of(file.path, file.member),
            from_title={name: str(value) for name, value in self._from_title.items()},
        )

    def _claim_totals(self, stored: Sequence[Stored]) -> tuple[int, float]:
        """Count the file's claims and dollars. A total that is repeated on a claim's lines counts once."""
        if "claim_id" not in self._columns:
            return self._rows, self._paid
        has_totals = "claim_paid" in self._columns
        wanted = {*CLAIM, *("paid", "claim_paid", "paid_date", "status") * has_totals}
        columns = {name: STAGED[name] for name in self._columns if name in wanted}
        claims, paid = 0, 0.0
        for part in store.divide(None, self._rows, _COUNTED_ROWS, "patient_id"):
            rows = self._workspace.scan(stored, columns, part).collect()
            claims += rows.select(CLAIM).hash_rows().n_unique()
            paid += rows.select(totals.dollars(rows).sum()).item() if has_totals else 0
        return claims, paid if has_totals else self._paid
