"""The queue: which providers a view shows, in what order, and where their cases stand."""

from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlencode

import polars as pl
from fastapi import HTTPException
from pydantic import BaseModel, Field, field_validator, model_validator

from claimsift.cases import Status
from claimsift.report.evidence import Role
from claimsift.web.state.directory import rows_where
from claimsift.web.state.run import COLUMNS, WHO, Run, among
from claimsift.web.state.search import WORDS, matches
from claimsift.web.views.case_list import CaseList

PAGE = 50
#: To be on fewer of a finding's lines, as any busy referrer is, does not tie one lead to another.
_LEAST_SHARE = 0.3


class Filters(BaseModel):
    """A view of the queue. These are the parameters of its address."""

    view: Literal["leads", "all", "cases"] = Field("leads", description="With `q`, the default is all.")
    q: str = Field("", max_length=200, description="Words that the id or a name, past or present, must hold.")
    specialty: str = ""
    state: str = ""
    role: Role | Literal[""] = Field("", description="Outside the leads, anyone who has this role.")
    finding: str = Field("", description="A kind of finding that must stand out, or `any`.")
    status: Status | Literal[""] = ""
    owner: str = ""
    new: bool = Field(
        False,
        description="Only the leads and cases that are newly listed, or have lines new since the run before.",
    )
    top: int | None = Field(None, ge=1, le=10**9, description="Only the latest period's best scores.")
    sort: Literal["rank", "risk", "expected", "paid"] = Field(
        "rank",
        description="Only leads have a rank, so others go by risk. Expected is score times exposure.",
    )
    page: int = Field(1, ge=1, le=10**6, description=f"A page holds {PAGE} providers.")

    @model_validator(mode="before")
    @classmethod
    def _search_everyone(cls, given: Any) -> Any:
        return given | {"view": given.get("view") or ("all" if given.get("q") else "leads")}

    @field_validator("q")
    @classmethod
    def _trim(cls, words: str) -> str:
        return words.strip()

    def parameters(self, **changes: object) -> dict[str, object]:
        """The parameters of the first page of a view that differs from this one by `changes`."""
        chosen = self.model_dump() | {"page": 1} | changes
        fields = type(self).model_fields
        needed = {name: value for name, value in chosen.items() if name not in fields}
        needed |= {name: chosen[name] for name, field in fields.items() if chosen[name] != field.default}
        return needed | ({"view": chosen["view"]} if chosen["q"] else {})

    @property
    def query(self) -> str:
        """The view as text, by which a provider's address says where it was opened from."""
        return urlencode(self.parameters())

    @property
    def title(self) -> str:
        """The view's heading."""
        leads = "New this run" if self.new else "Leads"
        return {"leads": leads, "all": "All providers", "cases": "Cases"}[self.view]

    @property
    def narrows(self) -> bool:
        """Whether any filter is set."""
        return bool(self.parameters().keys() - {"view", "sort"})


@dataclass(frozen=True)
class Selection:
    """The rows of `table` that a view shows. Only row numbers are filtered and sorted, which is quick."""

    table: pl.DataFrame
    matches: pl.DataFrame

    def __len__(self) -> int:
        return len(self.matches)

    def page(self, number: int) -> pl.DataFrame:
        """One page of rows."""
        return self.rows((number - 1) * PAGE, PAGE)

    def rows(self, first: int = 0, count: int | None = None) -> pl.DataFrame:
        """Rows in order, by default all."""
        return self.table[self._order().slice(first, count).collect()["row"]].select(COLUMNS).drop("words")

    def ids(self) -> pl.Series:
        """Every provider's id, in order."""
        return self.table["provider_id"].gather(self._order().collect()["row"])

    def _order(self) -> pl.LazyFrame:
        order = self.matches.lazy()
        if "key" in self.matches.columns:
            order = order.sort("key", "row", descending=[True, False], nulls_last=True)
        return order.select("row")


def select(run: Run, case_list: CaseList, filters: Filters, keeping: str | None = None) -> Selection:
    """The providers in a view, and the one to be `keeping` even if it no longer passes the filters."""
    if filters.finding not in ("", "any", *run.rules) and keeping is None:
        raise HTTPException(
            422, f"finding: This run has no such kind. Give any, or one of {', '.join(sorted(run.rules))}."
        )
    table = run.leads if filters.view == "leads" else run.everyone
    if filters.view == "cases":
        has_case = among(list(case_list.cases))
        table = table if len(table.filter(has_case)) == len(case_list.cases) else run.anyone
        table = _with_cases(table.filter(has_case), case_list)
    elif filters.view == "all" and (filters.q or filters.role):
        table = _with_cases(run.anyone if filters.role else run.anyone_for(filters.q), case_list)
    elif filters.view == "leads" and filters.new:
        others = run.everyone.filter(among(list(case_list.cases)), ~among(table["provider_id"]))
        table = pl.concat([table.select(COLUMNS), others], how="vertical_relaxed")
    rows = table.lazy().with_row_index("row")
    if filters.top:
        best = run.everyone.head(filters.top).filter(pl.col("period").eq_missing(run.period))
        rows = rows.filter(among(best["provider_id"]))
    for test in _tests(run, case_list, filters):
        rows = rows.filter(test if keeping is None else test | among([keeping]))
    # Other views than the leads are in order of score already.
    is_in_order = filters.sort == "rank" or (filters.sort == "risk" and filters.view != "leads")
    key = {} if is_in_order else {"key": "score" if filters.sort == "risk" else filters.sort}
    return Selection(table, rows.select("row", "role", "paid", "exposure", **key).collect())


def describe(rows: pl.DataFrame, run: Run, case_list: CaseList) -> pl.DataFrame:
    """Add each provider's place among the leads, the kinds of its findings, its new lines and its case."""
    cases = case_list.table.drop(WHO[1:])
    kinds = (
        run.standing_out.filter(among(rows["provider_id"]))
        .group_by("provider_id")
        .agg(findings=pl.col("kind").unique(maintain_order=True))
    )
    leads = run.leads.select("provider_id", "rank", "reasons", "note", "is_new", listed_as="role")
    for other in (leads, kinds, cases, run.new_lines):
        rows = rows.join(other, on="provider_id", how="left", maintain_order="left")
    return rows.with_columns(
        pl.col("status").fill_null("new"),
        pl.col("is_new").fill_null(False),
        pl.col("findings").fill_null([]),
        pl.col("new_lines").fill_null(0),
        pl.col("unfamiliar").fill_null(False),
        role=pl.coalesce("listed_as", "role"),
        is_known_case=among(run.known_cases),
    ).drop("listed_as")


def named_leads(rows: pl.DataFrame, run: Run) -> dict[str, list[dict[str, Any]]]:
    """The leads that each provider's findings name, by `id`, `name` and `rank`. They may be one case."""
    named = (
        run.mentions.filter(among(rows["provider_id"]), pl.col("share") >= _LEAST_SHARE)
        .join(run.standing_out, on=["provider_id", "kind"], how="semi")
        .join(run.leads.select("name", "rank", id="provider_id"), on="id")
    )
    others = pl.struct("rank", "id", "name").unique().sort()
    return dict(named.group_by("provider_id").agg(others).rows())


def other_names(run: Run, case_list: CaseList, query: str) -> dict[str, str]:
    """The providers that a search finds by an earlier year's name or by their case's, with that name."""
    if not query:
        return {}
    held = case_list.table.select("provider_id", "name", words=WORDS).drop_nulls("name")
    return dict(pl.concat([run.former_names, held]).filter(matches(query)).drop("words").rows())


def _with_cases(table: pl.DataFrame, case_list: CaseList) -> pl.DataFrame:
    """Add the cases whose provider the table lacks, and the names that only a case still knows."""
    held = case_list.table.select(WHO)
    listed = table.filter(among(held["provider_id"]))
    names = held.drop_nulls("name").filter(among(listed.filter(pl.col("name").is_null())["provider_id"]))
    if len(names):
        table = table.update(names.select("provider_id", "name", words=WORDS), on="provider_id")
    # Its role would say that this run's files name it.
    absent = held.filter(~among(listed["provider_id"])).drop("role").with_columns(words=WORDS)
    return pl.concat([table, absent], how="diagonal") if len(absent) else table


def _with_news(run: Run, case_list: CaseList) -> pl.Series:
    """The leads that the run before did not list, and the leads and cases that have new lines."""
    is_followed = among(run.leads["provider_id"]) | among(list(case_list.cases))
    return pl.concat(
        [run.leads.filter("is_new")["provider_id"], run.new_lines.filter(is_followed)["provider_id"]]
    )


def _tests(run: Run, case_list: CaseList, filters: Filters) -> list[pl.Expr]:
    tests = [pl.col(name) == value for name in ("specialty", "state") if (value := getattr(filters, name))]
    if filters.q:
        tests.append(matches(filters.q) | among(list(other_names(run, case_list, filters.q))))
    if filters.role:
        has_role = pl.col("role") == filters.role
        if filters.view != "leads":
            has_role |= among(rows_where(run.directory.roles, role=filters.role)["id"])
        tests.append(has_role)
    if filters.finding:
        found = run.standing_out
        found = found if filters.finding == "any" else found.filter(kind=filters.finding)
        tests.append(among(found["provider_id"]))
    if filters.status == "new":
        tests.append(~among([each for each, case in case_list.cases.items() if case.status != "new"]))
    elif filters.status:
        tests.append(among(case_list.whose("status", filters.status)))
    elif filters.view == "leads" and not filters.new:
        tests.append(~among(case_list.still_cleared))
    if filters.owner:
        tests.append(among(case_list.whose("owner", filters.owner)))
    if filters.new:
        tests.append(among(_with_news(run, case_list)))
    return tests
