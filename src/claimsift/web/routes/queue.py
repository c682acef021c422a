"""The queue, its search and its exports."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from claimsift.report.formats import known_sum, total_exposure
from claimsift.web.routes.context import Ctx, OneRunRoute
from claimsift.web.security.pseudonyms import is_pseudonym
from claimsift.web.state.run import among, choices_in
from claimsift.web.views import exports
from claimsift.web.views.case_list import CaseList
from claimsift.web.views.queue import PAGE, Filters, describe, named_leads, other_names, select

router = APIRouter(route_class=OneRunRoute)
#: What a kept run cannot answer, having no model.
model_router = APIRouter(route_class=OneRunRoute)


class Export(Filters):
    """A view, and how to write it."""

    format: exports.Format = "csv"
    pseudonymise: bool = False
    #: The run and the revision of the cases that the page showed, and its number of rows.
    run: str = ""
    revision: int | None = Field(None, ge=0, le=10**15)
    rows: int | None = None


@router.get("/")
def queue(ctx: Ctx, filters: Annotated[Filters, Query()]) -> Response:
    run, case_list = ctx.run, ctx.case_list
    if is_pseudonym(filters.q.upper()) and (provider_id := ctx.trace(filters.q.upper())):
        return RedirectResponse(ctx.link("/provider", id=provider_id), 303)
    selection = select(run, case_list, filters)
    pages = max(-(-len(selection) // PAGE), 1)
    number = min(filters.page, pages)
    rows = selection.page(number)
    return ctx.page(
        "queue",
        filters=filters,
        rows=describe(rows, run, case_list).to_dicts(),
        named_leads=named_leads(rows, run),
        total=len(selection),
        other_names=other_names(run, case_list, filters.q),
        sums={"paid": known_sum(selection.matches["paid"]), "exposure": total_exposure(selection.matches)},
        number=number,
        pages=pages,
        choices=choices_in(run.leads) if filters.view == "leads" else run.choices,
        kinds=sorted((kind, run.rules[kind].title) for kind in run.standing_out["kind"].unique()),
        owners=sorted({case.owner for case in case_list.cases.values()} - {""}),
        fresh=len(select(run, case_list, Filters.model_validate({"new": True}))),
        open_leads=run.leads.filter(~among(case_list.still_cleared)),
    )


@model_router.get("/reasons")
def reasons_of_others(ctx: Ctx, run: str, id: Annotated[list[str], Query(max_length=PAGE)]) -> Response:
    """The reasons of providers who are not leads. They need the model, so the queue asks for them after."""
    if run != ctx.run.version:
        raise HTTPException(409, "A new run has arrived. Reload the queue.")
    rows = describe(ctx.run.everyone.filter(among(id)), ctx.run, ctx.case_list)
    return ctx.page("reasons", found=ctx.run.reasons_of(rows), rows=rows.to_dicts())


@router.get("/export")
def export(ctx: Ctx, wanted: Annotated[Export, Query()]) -> Response:
    run = ctx.run if wanted.run in ("", ctx.run.version) else ctx.workbench.run_seen(wanted.run)
    if run is None:
        raise HTTPException(409, "The run that this page showed has been deleted. Reload the queue.")
    store, revision = ctx.workbench.store, wanted.revision
    case_list = ctx.cases_at(revision) if run is ctx.run else CaseList.of(store, run, revision)
    selection = select(run, case_list, wanted)
    if wanted.rows not in (None, len(selection)):
        raise HTTPException(
            409,
            "A new run has arrived, and the one before it keeps only the providers that had a score, so "
            "these rows cannot be had again. Reload the queue.",
        )
    exports.check_size(len(selection), wanted.format)
    rows = describe(selection.rows(), run, case_list).select(exports.QUEUE_COLUMNS)
    titles = pl.element().replace({kind: rule.title for kind, rule in run.rules.items()})
    rows = rows.with_columns(pl.col("findings").list.eval(titles))
    name: str = "providers" if wanted.view == "all" else wanted.view
    if wanted.pseudonymise:
        rows, name = ctx.pseudonyms.table(rows, run.reasons), f"{name}-pseudonymised"
    if ctx.upload:
        rows = rows.select(pl.exclude("is_new", "status", "owner", "new_lines", "new_amount"))
    return exports.download(rows, name, wanted.format, simulated=run.manifest["simulated"])
