"""What is served as it is: the self-contained pages, the API's docs, and the app's styles and script."""

import json
from typing import Any

import polars as pl
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from claimsift import cases
from claimsift.core.privacy import scratch_folder
from claimsift.core.settings import Settings
from claimsift.web.routes.context import Ctx, OneRunRoute, RequestContext
from claimsift.web.security.guard import DOCUMENT_POLICY
from claimsift.web.state import libraries
from claimsift.web.state.cache import cached
from claimsift.web.state.run import Run
from claimsift.web.views import pages
lazy from claimsift.jobs.inputs import read_labels
lazy from claimsift.report.explore import write_profile

router = APIRouter(route_class=OneRunRoute)

_NAVIGATION = b'<nav aria-label="Contents">'


@router.get("/report")
@router.get("/runs/{kept}/report")
@router.get("/score/{upload}/results/report")
def report(ctx: Ctx) -> Response:
    return _document(ctx, ctx.run.results.report.read_bytes())


@router.get("/profile")
def profile(ctx: Ctx) -> Response:
    _refuse_table(ctx.run)
    if ctx.run.rows_lost:
        raise HTTPException(404, ctx.run.rows_lost)
    reviewed, drawn = cases.reviewed(ctx.run.folder), _profiles(ctx.run)
    key = () if reviewed is None else tuple(reviewed.rows())
    if (html := drawn.get(key)) is None:
        drawn.clear()
        html = drawn[key] = _draw_profile(ctx.run, reviewed)
    return _document(ctx, html)


@router.get("/backtest")
def backtest(ctx: Ctx) -> Response:
    _refuse_table(ctx.run)
    page, figures = ctx.run.folder / "backtest.html", ctx.run.folder / "backtest.json"
    if not (page.is_file() and figures.is_file()):
        return ctx.page("no_backtest", is_of_other_data=False)
    if _billing(json.loads(figures.read_bytes())) != _billing(ctx.run.manifest):
        return ctx.page("no_backtest", is_of_other_data=True)
    return _document(ctx, page.read_bytes())


@router.get("/docs")
def docs(ctx: Ctx, request: Request) -> Response:
    return ctx.page("docs", schema=request.app.openapi(), host=request.headers["host"])


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in pages.ASSETS:
        raise HTTPException(404)
    return Response(pages.asset(name), media_type=pages.ASSETS[name][0])


def _refuse_table(run: Run) -> None:
    if not run.has_billing:
        raise HTTPException(404, "These results are of a finished table, and this page needs billing files.")


def _billing(manifest: dict[str, Any]) -> object:
    """What is equal for two jobs that read the same billing for the same providers."""
    files = {file["sha256"] for file in manifest["inputs"] if file["paid"] is not None}
    settings = manifest["settings"]
    return files, settings.get("by") or "biller", [settings.get(name) for name in ("since", "until", "year")]


@cached
def _profiles(run: Run) -> dict[object, bytes]:
    """The profile that was last drawn, under the verdicts of the cases that it counts."""
    return {}


def _draw_profile(run: Run, reviewed: pl.DataFrame | None) -> bytes:
    """The page that `explore` would write, drawn from the rows that the run kept and from the cases."""
    libraries.load()
    settings = Settings.of(**run.manifest["settings"])
    with scratch_folder() as scratch:
        path = scratch / "profile.html"
        labels = read_labels(run.dataset, settings, reviewed=reviewed)
        write_profile(run.dataset, labels, path, seed=settings.seed)
        return path.read_bytes()


def _document(ctx: RequestContext, html: bytes) -> Response:
    """A page that stands alone as a file, with a way back into the app."""
    link = f'<a href="{ctx.link()}">← Back to the queue</a>'
    html = html.replace(_NAVIGATION, _NAVIGATION + link.encode(), 1)
    return HTMLResponse(html, headers={"Content-Security-Policy": DOCUMENT_POLICY})
