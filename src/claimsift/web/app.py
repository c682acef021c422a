"""The app: its routes, its guard, and how errors are shown."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import polars as pl
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from claimsift.audit import ReviewError
from claimsift.cases import ConflictError, Store
from claimsift.core.errors import InputError
from claimsift.web.routes import (
    api,
    audit_api,
    audits,
    caseload,
    cases,
    documents,
    model,
    provider,
    queue,
    referrals,
    runs,
    score,
)
from claimsift.web.routes.context import Workbench
from claimsift.web.security.guard import Guard
from claimsift.web.state import uploads
from claimsift.web.state.run import Run
from claimsift.web.state.watcher import Watcher
from claimsift.web.views import pages
from claimsift.web.views.codes import usual_codes
from claimsift.web.views.shared_patients import patient_graph

_MOST_FORM_BYTES = 1_000_000
_SHOWN_ERRORS = (HTTPException, RequestValidationError, InputError, OSError, pl.exceptions.ComputeError)


def create_app(folder: Path, tokens: Mapping[str, str | None]) -> FastAPI:
    """The workbench over the results in `folder`. `tokens` gives the name of each token's holder."""
    try:
        watcher = Watcher(folder, _warm_up)
    except (KeyError, ValueError) as error:
        raise error if isinstance(error, InputError) else InputError(_damaged(error)) from None
    if watcher.current().is_earlier:
        raise InputError(
            f"{folder} is a kept run. Serve {folder.resolve().parents[1]}, and open it under Runs."
        )
    store = Store(folder)
    store.cases()  # refuses a damaged or newer store before anyone writes a note for it
    workbench = Workbench(watcher, store, uploads.Uploads(folder))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        watcher.start()
        yield
        watcher.close()
        workbench.uploads.close()

    # FastAPI's own pages of docs load their scripts from a CDN, so `documents` has one instead.
    app = FastAPI(
        title="claimsift",
        version=version("claimsift"),
        description=api.__doc__ or "",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.workbench = workbench
    app.include_router(api.router)
    for router in (cases.api_router, audit_api.router, referrals.api_router, caseload.api_router):
        app.include_router(router)
    app.include_router(queue.router, prefix="/runs/{kept}", include_in_schema=False)
    for router in (queue.router, queue.model_router, provider.router):
        for prefix in ("", "/score/{upload}/results"):
            app.include_router(router, prefix=prefix, include_in_schema=False)
    for router in (cases.router, runs.router, model.router, score.router, documents.router):
        app.include_router(router, include_in_schema=False)
    for router in (audits.router, referrals.router, caseload.router):
        app.include_router(router, include_in_schema=False)
    app.add_exception_handler(ReviewError, audit_api.show_faults)
    for kind in _SHOWN_ERRORS:
        app.add_exception_handler(kind, _show)
    app.add_middleware(Guard, tokens=tokens, limit=_limit)
    return app


def _warm_up(run: Run) -> Iterator[object]:
    """Do what the first pages would wait for, a step at a time."""
    for name in (
        "leads",
        "reasons",
        "new_lines",
        "standing_out",
        "mentions",
        "everyone",
        "choices",
        "former_names",
        "model",
        "usual_paid",
    ):
        yield getattr(run, name)
    yield run.drivers(run.providers.scan(run.period).head(1).collect())
    yield usual_codes(run)
    yield patient_graph(run) if run.dataset.is_claims else None
    while run.directory_builder.step() is None:
        yield None
    yield run.anyone


def _limit(path: str) -> int:
    if path.startswith(("/audits/", "/api/audits/")):
        return audits.MOST_BYTES
    return uploads.MOST_BYTES if path in ("/score", "/api/uploads") else _MOST_FORM_BYTES


def _show(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        faults = {fault["loc"][:2][-1]: fault["msg"] for fault in error.errors()[::-1]}
        status, message = 422, " ".join(f"{name}: {fault}." for name, fault in faults.items())
    elif isinstance(error, InputError):
        status, message = 409 if isinstance(error, ConflictError) else 400, str(error)
    else:
        status, message = 500, _damaged(error)
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": message}, status, headers)
    return pages.page("error", status, title=HTTPStatus(status).phrase.capitalize(), message=message)


def _damaged(error: Exception) -> str:
    return (
        f"A file in the results folder cannot be used ({error}). Check its permissions and the free space, "
        "or run claimsift on the files again."
    )
