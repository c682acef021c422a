"""The manager's report on all the cases."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from claimsift.jobs.caseload import caseload
from claimsift.report.caseload import context
from claimsift.web.routes import api
from claimsift.web.routes.context import Ctx
from claimsift.web.views import exports

router = APIRouter()
api_router = api.make_router()


class CaseloadTables(BaseModel):
    """The report's tables, with the columns of their CSV files. Dollars are text, to the cent."""

    cases: list[dict[str, Any]] = Field(description="Oldest first.")
    months: list[dict[str, Any]]
    findings: list[dict[str, Any]]


@router.get("/caseload")
def report(ctx: Ctx) -> Response:
    return ctx.page("caseload", **context(caseload(ctx.run.results)))


@router.get("/caseload/{table}.csv")
def export(ctx: Ctx, table: Literal["cases", "months", "findings"]) -> Response:
    load = caseload(ctx.run.results)
    return exports.download(load.tables[table], f"caseload-{table}", "csv", simulated=load.simulated)


@api_router.get("/caseload")
def report_on_the_cases(ctx: Ctx) -> CaseloadTables:
    """Each case's age and dollars, those opened and closed by month, and the verdicts by finding."""
    load = caseload(ctx.run.results)
    return CaseloadTables(
        cases=load.cases.to_dicts(), months=load.months.to_dicts(), findings=load.findings.to_dicts()
    )
