"""The folder's kept runs: their list, a provider as one of them saw it, and their deletion."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from claimsift.jobs import runs
from claimsift.web.routes.context import Ctx, OneRunRoute
from claimsift.web.routes.provider import LineChoice, lines_page
from claimsift.web.views.case import HeldEvidence, take_snapshot
from claimsift.web.views.provider import ProviderView

router = APIRouter(route_class=OneRunRoute)


@router.get("/runs")
def list_runs(ctx: Ctx) -> Response:
    return ctx.page("runs", runs=[runs.describe_run(each) for each in runs.runs(ctx.run.folder)[::-1]])


@router.post("/runs/{number}/delete")
def delete(ctx: Ctx, number: int) -> Response:
    runs.delete_run(ctx.run.folder, number)
    return RedirectResponse("/runs", 303)


@router.get("/runs/{kept}/provider")
def provider(ctx: Ctx, id: str) -> Response:
    view = ProviderView(ctx.run, id)
    return ctx.page("held", view=view, held=_evidence(view), mask=None, file=ctx.case_of(view))


@router.get("/runs/{kept}/claims")
def claims(ctx: Ctx, chosen: Annotated[LineChoice, Query()]) -> Response:
    view = ProviderView(ctx.run, chosen.id)
    held = _evidence(view)
    return lines_page(ctx, ctx.case_of(view), chosen, held.lines_behind(chosen.finding), held)


def _evidence(view: ProviderView) -> HeldEvidence:
    if (snapshot := take_snapshot(view)) is None:
        raise HTTPException(404, "This run holds no such provider.")
    return HeldEvidence(snapshot, snapshot.summary.findings)
