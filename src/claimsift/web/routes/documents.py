"""What is served as it is: the self-contained pages, the API's docs, and the app's styles and script."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from claimsift.jobs.folder import MANIFEST
from claimsift.web.routes.context import AtDesk, OneRunRoute
from claimsift.web.security.guard import DOCUMENT_POLICY
from claimsift.web.views import pages

router = APIRouter(route_class=OneRunRoute)


@router.get("/report")
def report(desk: AtDesk) -> Response:
    return _document(desk.run.results.report.read_bytes())


@router.get("/profile")
def profile(desk: AtDesk) -> Response:
    saved, manifest = desk.run.folder / "profile.html", desk.run.folder / MANIFEST
    # One from before this run may be of other data.
    is_fresh = saved.is_file() and saved.stat().st_mtime >= manifest.stat().st_mtime
    return _document(saved.read_bytes() if is_fresh else desk.run.profile)


@router.get("/backtest")
def backtest(desk: AtDesk) -> Response:
    saved = desk.run.folder / "backtest.html"
    return _document(saved.read_bytes()) if saved.is_file() else desk.page("no_backtest")


@router.get("/docs")
def docs(desk: AtDesk, request: Request) -> Response:
    return desk.page("docs", schema=request.app.openapi(), host=request.headers["host"])


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in pages.ASSETS:
        raise HTTPException(404)
    return Response(pages.asset(name), media_type=pages.ASSETS[name][0])


def _document(html: bytes) -> Response:
    return HTMLResponse(html, headers={"Content-Security-Policy": DOCUMENT_POLICY})
