"""What is served as it is: the self-contained pages, the API's docs, and the app's styles and script."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from claimsift.core.privacy import scratch_folder
from claimsift.core.settings import Settings
from claimsift.jobs.folder import MANIFEST
from claimsift.web.routes.context import Ctx, OneRunRoute
from claimsift.web.security.guard import DOCUMENT_POLICY
from claimsift.web.state import libraries
from claimsift.web.state.cache import cached
from claimsift.web.state.run import Run
from claimsift.web.views import pages

router = APIRouter(route_class=OneRunRoute)


@router.get("/report")
def report(ctx: Ctx) -> Response:
    return _document(ctx.run.results.report.read_bytes())


@router.get("/profile")
def profile(ctx: Ctx) -> Response:
    saved, manifest = ctx.run.folder / "profile.html", ctx.run.folder / MANIFEST
    # One from before this run may be of other data.
    is_fresh = saved.is_file() and saved.stat().st_mtime >= manifest.stat().st_mtime
    return _document(saved.read_bytes() if is_fresh else _draw_profile(ctx.run))


@router.get("/backtest")
def backtest(ctx: Ctx) -> Response:
    saved = ctx.run.folder / "backtest.html"
    return _document(saved.read_bytes()) if saved.is_file() else ctx.page("no_backtest")


@router.get("/docs")
def docs(ctx: Ctx, request: Request) -> Response:
    return ctx.page("docs", schema=request.app.openapi(), host=request.headers["host"])


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in pages.ASSETS:
        raise HTTPException(404)
    return Response(pages.asset(name), media_type=pages.ASSETS[name][0])


@cached
def _draw_profile(run: Run) -> bytes:
    """The page that `explore` would write, drawn from the rows that the run kept."""
    libraries.load()
    from claimsift.jobs.inputs import read_labels
    from claimsift.report.explore import write_profile

    settings = Settings.of(**run.manifest["settings"])
    with scratch_folder() as scratch:
        path = scratch / "profile.html"
        write_profile(run.dataset, read_labels(run.dataset, settings), path, seed=settings.seed)
        return path.read_bytes()


def _document(html: bytes) -> Response:
    return HTMLResponse(html, headers={"Content-Security-Policy": DOCUMENT_POLICY})
