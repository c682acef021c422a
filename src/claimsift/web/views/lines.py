"""Lists of a provider's lines: those behind a finding, or all that it has in one role."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from claimsift.core.tables import CLAIM_LINES, CLAIMS, COVERAGE, PATIENTS
from claimsift.report.evidence import LineTable, first_lines, page_numbers, totals_of, with_context
from claimsift.web.state.directory import rows_where
from claimsift.web.state.lines import (
    CLAIM_ROLES,
    FILL_ROLES,
    LINE_COLUMNS,
    NAMED_ON_A_LINE,
    batches_of,
    claim_lines,
    fills,
)
from claimsift.web.state.run import Run

PAGE = 200
_FIRST = 8
_OF_ANY_CLAIM = ("setting", "diagnoses")


@dataclass(frozen=True)
class LineList:
    """Lines in the order in which to show them. Further columns are looked up only for those shown."""

    #: Where further columns are looked up. Evidence that a case holds has them already.
    run: Run | None
    rows: pl.DataFrame
    proof: Sequence[str] = ()
    #: Whether the rows tell lines in question from context.
    is_evidence: bool = False

    def narrowed(self, patient: str = "", naming: str = "") -> Self:
        """Only this patient's lines, and those on which `naming` has a role."""
        rows = self.rows.filter(patient_id=patient) if patient else self.rows
        is_named = pl.any_horizontal(pl.col(NAMED_ON_A_LINE) == naming)
        return replace(self, rows=rows.filter(is_named) if naming else rows)

    def only_new(self) -> Self:
        """The lines that were not in question in the run before, with their context."""
        if "is_new" not in self.rows.columns:
            return replace(self, rows=self.rows.clear())
        return replace(self, rows=with_context(self.rows, self.rows["is_new"]))

    @property
    def new(self) -> int:
        """How many of its lines were not in question in the run before."""
        return int(self.rows["is_new"].sum()) if "is_new" in self.rows.columns else 0

    @property
    def pages(self) -> int:
        """How many pages it fills."""
        return self._page_numbers.n_unique() or 1

    @property
    def _page_numbers(self) -> pl.Series:
        if self.is_evidence:
            return page_numbers(self.rows, PAGE)
        return pl.int_range(len(self.rows), eager=True) // PAGE + 1

    def first(self) -> LineTable:
        """The first few lines."""
        return self._table(first_lines(self.rows, _FIRST) if self.is_evidence else self.rows.head(_FIRST))

    def page(self, number: int) -> LineTable:
        """One page of lines."""
        return self._table(self.records(number))

    def proved(self) -> pl.DataFrame:
        """Every line, with the columns that prove it."""
        return self._proved(self.rows)

    def whole(self) -> pl.DataFrame:
        """Every line, to download."""
        rows = self.proved().with_columns(pl.col("modifiers").list.join(" "))
        return rows if self.is_evidence else rows.drop("amount", "note")

    def records(self, number: int) -> pl.DataFrame:
        """One page of lines, with just the columns that all lines have."""
        return self.rows.filter(self._page_numbers == number)

    def _table(self, rows: pl.DataFrame) -> LineTable:
        totals = self.rows.select(totals_of(is_evidence=self.is_evidence)).row(0, named=True)
        return LineTable.of(self._proved(rows).to_dicts(), totals, self.proof)

    def _proved(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add the `proof` columns of each line, its claim or its patient, and a whole claim's `end_date`."""
        if rows.is_empty() or self.run is None or self.run.rows_lost:
            return rows
        dataset, wanted = self.run.dataset, [name for name in self.proof if name not in rows.columns]
        of_lines = [name for name in wanted if name in CLAIM_LINES]
        of_claims = [name for name in dict.fromkeys([*wanted, "end_date"]) if name in CLAIMS]
        # A line of context may be another provider's.
        providers = pl.concat([rows["provider_id"], rows["biller_id"]]).drop_nulls().unique()
        batches = list(batches_of(dataset, providers))
        is_cited = pl.col("claim_id").is_in(rows["claim_id"].unique().implode())
        claim = ["claim_id", "patient_id"]
        for table, keys, names in (
            ("claims", claim, of_claims),
            ("claim_lines", [*claim, "line_number"], of_lines),
        ):
            if names and batches:
                found = pl.concat(batch.scan(table) for batch in batches).filter(is_cited)
                rows = _joined(rows, found, keys, names)
        is_theirs = pl.col("patient_id").is_in(rows["patient_id"].unique().implode())
        if of_patients := [name for name in wanted if name in PATIENTS]:
            rows = _joined(rows, dataset.scan("patients").filter(is_theirs), ["patient_id"], of_patients)
        if of_cover := [name for name in wanted if name in COVERAGE]:
            keys, day = ["patient_id", "service_date"], pl.col("service_date")
            spans = (
                rows.lazy()
                .select(keys)
                .unique()
                .join(dataset.scan("coverage").filter(is_theirs), on="patient_id")
            )
            # Of a patient's several spans, the nearest to the day shows by how much it was missed.
            gap = pl.max_horizontal(pl.col("covered_from") - day, day - pl.col("covered_until"))
            rows = _joined(rows, spans.sort(gap, "covered_from"), keys, of_cover)
        if "end_date" in self.proof or "end_date" not in rows.columns:
            return rows
        return rows.with_columns(pl.when(pl.col("line_number").is_null()).then("end_date"))


def behind(run: Run, provider_id: str, kind: str) -> LineList:
    """The evidence of a finding. A folder from before there was any has the lines of the finding's claims."""
    proof = run.rules[kind].proof if kind in run.rules else ()
    if run.evidence is not None:
        rows = run.evidence.filter(provider_id=provider_id, kind=kind).collect()
        return LineList(run, rows, proof, is_evidence=True)
    if run.rows_lost:
        return LineList(run, pl.DataFrame(schema=LINE_COLUMNS))
    ids = run.findings.filter(provider_id=provider_id, kind=kind)["claim_ids"].explode().drop_nulls()
    return LineList(run, billed(run, provider_id).rows.filter(pl.col("claim_id").is_in(ids.implode())), proof)


def billed(run: Run, provider_id: str, role: str = "") -> LineList:
    """All the lines or fills on which it has this role or, without one, all those of its own claims."""
    if role in FILL_ROLES:
        found = [fills(run.dataset).filter(pl.col(FILL_ROLES[role]) == provider_id).collect()]
    else:
        holders = (
            rows_where(run.directory.holders, id=provider_id, role=role)["provider_id"]
            if role
            else [provider_id]
        )
        is_own = pl.col(CLAIM_ROLES.get(role, "provider_id")) == provider_id
        found = [
            claim_lines(batch).filter(is_own).drop("tax_id") for batch in batches_of(run.dataset, holders)
        ]
    rows = pl.concat([pl.DataFrame(schema=LINE_COLUMNS), *found])
    rows = rows.sort("service_date", "claim_id", "line_number", "code", "biller_id", nulls_last=True)
    if role in FILL_ROLES:
        return LineList(run, rows.with_columns(provider_id=pl.lit(provider_id)))
    return LineList(run, rows, _OF_ANY_CLAIM)


def _joined(rows: pl.DataFrame, found: pl.LazyFrame, keys: list[str], names: list[str]) -> pl.DataFrame:
    values = found.select(*keys, *names).unique(keys, keep="first", maintain_order=True).collect()
    return rows.join(values, on=keys, how="left", nulls_equal=True, maintain_order="left")
