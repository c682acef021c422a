"""The queue: which providers a view shows, in what order, and where their cases stand."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import polars as pl
from pydantic import BaseModel, Field, field_validator, model_validator

from claimsift.cases import Case, Status, Store
from claimsift.cases.feedback import new_evidence
from claimsift.report.evidence import Role
from claimsift.web.state.run import COLUMNS, Run, among, searchable

PAGE = 50
_MOST_WORDS = 8


class Filters(BaseModel):
    """A view of the queue. These are the parameters of its address."""

    view: Literal["leads", "all", "cases"] = Field("leads", description="With `q`, the default is all.")
    q: str = Field("", max_length=200, description="Words that the name or id must all contain.")
    specialty: str = ""
    state: str = ""
    role: Role | Literal[""] = Field("", description="Outside the leads, anyone who has this role.")
    finding: str = Field("", description="A kind of finding that must stand out, or `any`.")
    status: Status | Literal[""] = ""
    owner: str = ""
    new: bool = Field(False, description="Only leads that the run before did not list.")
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
    def narrows(self) -> bool:
        """Whether any filter is set."""
        return bool(self.parameters().keys() - {"view", "sort"})


@dataclass(frozen=True)
class CaseList:
    """The cases at one moment, and what is new on those that were cleared."""

    cases: Mapping[str, Case]
    news: Mapping[str, str]

    @classmethod
    def of(cls, store: Store | None, run: Run) -> Self:
        """Read the store. Scored uploads have none."""
        if store is None:
            return cls({}, {})
        cleared = store.cleared()
        return cls(store.cases(), new_evidence(cleared, run.period, run.findings) if cleared else {})

    @property
    def still_cleared(self) -> list[str]:
        """The providers that are cleared, with nothing new since."""
        return [each for each in self.whose("status", "cleared") if each not in self.news]

    def whose(self, field: str, value: str) -> list[str]:
        """The providers whose case has this status or owner."""
        return [provider for provider, case in self.cases.items() if getattr(case, field) == value]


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
        order = self.matches.lazy()
        if "key" in self.matches.columns:
            order = order.sort("key", "row", descending=[True, False], nulls_last=True)
        return self.table[order.slice(first, count).collect()["row"]].select(COLUMNS).drop("words")


def select(run: Run, case_list: CaseList, filters: Filters) -> Selection:
    """The providers in a view."""
    table = run.leads if filters.view == "leads" else run.everyone
    if filters.view == "cases":
        are_all_scored = len(table.filter(among(list(case_list.cases)))) == len(case_list.cases)
        table = _with_cases(table if are_all_scored else run.anyone, case_list)
    elif filters.view == "all" and (filters.q or filters.role):
        table = run.anyone
    rows = table.lazy().with_row_index("row")
    if filters.top:
        best = run.everyone.head(filters.top).filter(pl.col("period").eq_missing(run.period))
        rows = rows.filter(among(best["provider_id"]))
    for test in _tests(run, case_list, filters):
        rows = rows.filter(test)
    # Other views than the leads are in order of score already.
    is_in_order = filters.sort == "rank" or (filters.sort == "risk" and filters.view != "leads")
    key = {} if is_in_order else {"key": "score" if filters.sort == "risk" else filters.sort}
    return Selection(table, rows.select("row", "paid", "exposure", **key).collect())


def describe(rows: pl.DataFrame, run: Run, case_list: CaseList) -> pl.DataFrame:
    """Add each provider's place among the leads, the kinds of its findings that stand out, and its case."""
    cases = pl.DataFrame(
        [(each, case.status, case.owner, case.notes) for each, case in case_list.cases.items()],
        schema={"provider_id": pl.String, "status": pl.String, "owner": pl.String, "notes": pl.Int64},
        orient="row",
    ).with_columns(news=pl.Series([case_list.news.get(each) for each in case_list.cases], dtype=pl.String))
    kinds = (
        run.standing_out.filter(among(rows["provider_id"]))
        .group_by("provider_id")
        .agg(findings=pl.col("kind").unique(maintain_order=True))
    )
    leads = run.leads.select("provider_id", "rank", "reasons", "note", "is_new", listed_as="role")
    for other in (leads, kinds, cases):
        rows = rows.join(other, on="provider_id", how="left", maintain_order="left")
    return rows.with_columns(
        pl.col("status").fill_null("new"),
        pl.col("is_new").fill_null(False),
        pl.col("findings").fill_null([]),
        role=pl.coalesce("listed_as", "role"),
    ).drop("listed_as")


def _with_cases(everyone: pl.DataFrame, case_list: CaseList) -> pl.DataFrame:
    """The providers that have a case, also those that this run's files do not hold."""
    billed = everyone.filter(among(list(case_list.cases)))
    absent = pl.Series(sorted(case_list.cases.keys() - set(billed["provider_id"])), dtype=pl.String)
    rest = pl.DataFrame({"provider_id": absent, "words": absent.str.to_lowercase()})
    return pl.concat([billed, rest], how="diagonal")


def _tests(run: Run, case_list: CaseList, filters: Filters) -> list[pl.Expr]:
    tests = [pl.col(name) == value for name in ("specialty", "state") if (value := getattr(filters, name))]
    words = pl.select(searchable(pl.lit(filters.q))).item().replace(",", " ").split()[:_MOST_WORDS]
    tests += [pl.col("words").str.contains(word, literal=True) for word in words]
    if filters.role:
        has_role = pl.col("role") == filters.role
        if filters.view != "leads":
            has_role |= among(run.directory.roles.filter(role=filters.role)["id"])
        tests.append(has_role)
    if filters.finding:
        found = run.standing_out
        found = found if filters.finding == "any" else found.filter(kind=filters.finding)
        tests.append(among(found["provider_id"]))
    if filters.status == "new":
        tests.append(~among([each for each, case in case_list.cases.items() if case.status != "new"]))
    elif filters.status:
        tests.append(among(case_list.whose("status", filters.status)))
    elif filters.view == "leads":
        tests.append(~among(case_list.still_cleared))
    if filters.owner:
        tests.append(among(case_list.whose("owner", filters.owner)))
    if filters.new:
        tests.append(among(run.leads.filter("is_new")["provider_id"]))
    return tests
