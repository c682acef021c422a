"""The queue, its search and its exports."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from claimsift.report.formats import known_sum
from claimsift.web.routes.context import Ctx, OneRunRoute
from claimsift.web.security.pseudonyms import is_pseudonym
from claimsift.web.state.run import among, choices_in
from claimsift.web.views import exports
from claimsift.web.views.queue import PAGE, Filters, describe, select

router = APIRouter(route_class=OneRunRoute)


class Export(Filters):
    """A view, and how to write it."""

    format: exports.Format = "csv"
    pseudonymise: bool = False


@router.get("/")
def queue(ctx: Ctx, filters: Annotated[Filters, Query()]) -> Response:
    run, case_list = ctx.run, ctx.case_list
    if is_pseudonym(filters.q.upper()) and (provider_id := ctx.trace(filters.q.upper())):
        return RedirectResponse(ctx.link("/provider", id=provider_id), 303)
    selection = select(run, case_list, filters)
    pages = max(-(-len(selection) // PAGE), 1)
    number = min(filters.page, pages)
    return ctx.page(
        "queue",
        filters=filters,
        rows=describe(selection.page(number), run, case_list).to_dicts(),
        total=len(selection),
        sums={name: known_sum(selection.matches[name]) for name in ("paid", "exposure")},
        number=number,
        pages=pages,
        choices=choices_in(run.leads) if filters.view == "leads" else run.choices,
        kinds=sorted((kind, run.rules[kind].title) for kind in run.standing_out["kind"].unique()),
        owners=sorted({case.owner for case in case_list.cases.values()} - {""}),
        open_leads=run.leads.filter(~among(case_list.still_cleared)),
    )


@router.get("/reasons")
def reasons_of_others(ctx: Ctx, run: str, id: Annotated[list[str], Query(max_length=PAGE)]) -> Response:
    """The reasons of providers who are not leads. They need the model, so the queue asks for them after."""
    if run != ctx.run.version:
        raise HTTPException(409, "A new run has arrived. Reload the queue.")
    rows = describe(ctx.run.everyone.filter(among(id)), ctx.run, ctx.case_list)
    return ctx.page("reasons", found=ctx.run.reasons_of(rows), rows=rows.to_dicts())


@router.get("/export")
def export(ctx: Ctx, wanted: Annotated[Export, Query()]) -> Response:
    selection = select(ctx.run, ctx.case_list, wanted)
    exports.check_size(len(selection), wanted.format)
    rows = describe(selection.rows(), ctx.run, ctx.case_list).select(exports.QUEUE_COLUMNS)
    name: str = "providers" if wanted.view == "all" else wanted.view
    if wanted.pseudonymise:
        rows, name = ctx.pseudonyms.table(rows, ctx.run.reasons), f"{name}-pseudonymised"
    if ctx.upload:
        rows = rows.select(pl.exclude("is_new", "status", "owner"))
    return exports.download(rows, name, wanted.format)
