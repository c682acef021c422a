"""The queue, its search and its exports."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from claimsift.findings import RULES
from claimsift.web.routes.context import AtDesk, OneRunRoute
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
def queue(desk: AtDesk, filters: Annotated[Filters, Query()]) -> Response:
    run, docket = desk.run, desk.docket
    if is_pseudonym(filters.q.upper()) and (provider_id := desk.trace(filters.q.upper())):
        return RedirectResponse(desk.link("/provider", id=provider_id), 303)
    selection = select(run, docket, filters)
    pages = max(-(-len(selection) // PAGE), 1)
    number = min(filters.page, pages)
    return desk.page(
        "queue",
        filters=filters,
        rows=describe(selection.page(number), run, docket).to_dicts(),
        total=len(selection),
        sums=selection.matches.select("paid", "exposure").sum().row(0, named=True),
        number=number,
        pages=pages,
        choices=choices_in(run.leads) if filters.view == "leads" else run.choices,
        kinds=sorted((kind, RULES[kind].title) for kind in run.standing_out["kind"].unique()),
        owners=sorted({case.owner for case in docket.cases.values()} - {""}),
        open_leads=run.leads.filter(~among(docket.resting)),
    )


@router.get("/reasons")
def reasons_of_others(desk: AtDesk, run: str, id: Annotated[list[str], Query(max_length=PAGE)]) -> Response:
    """The reasons of providers who are not leads. They need the model, so the queue asks for them after."""
    from claimsift.leads.reasons.drivers import reasons

    if run != desk.run.version:
        raise HTTPException(409, "A new run has arrived. Reload the queue.")
    found: dict[str, list[str]] = {}
    for (period,), rows in desk.run.everyone.filter(among(id)).group_by("period"):
        table = desk.run.evidence(period).filter(among(rows["provider_id"])).collect()
        found |= dict(zip(table["provider_id"], map(reasons, desk.run.explainer.drivers(table)), strict=True))
    return desk.page("reasons", found=found)


@router.get("/export")
def export(desk: AtDesk, wanted: Annotated[Export, Query()]) -> Response:
    selection = select(desk.run, desk.docket, wanted)
    exports.check_size(len(selection), wanted.format)
    rows = describe(selection.rows(), desk.run, desk.docket).select(exports.QUEUE_COLUMNS)
    name: str = "providers" if wanted.view == "all" else wanted.view
    if wanted.pseudonymise:
        rows, name = desk.pseudonyms.table(rows, desk.run.findings), f"{name}-pseudonymised"
    if desk.upload:
        rows = rows.select(pl.exclude("is_new", "status", "owner"))
    return exports.download(rows, name, wanted.format)
