"""What a request works on: one run, its cases, and the address under which its pages lie."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute

from claimsift.cases import Case, Store
from claimsift.report.evidence import PROVIDER_COLUMNS
from claimsift.web.security.pseudonyms import Pseudonyms
from claimsift.web.state.run import Run
from claimsift.web.state.uploads import Upload, Uploads
from claimsift.web.state.watcher import Watcher
from claimsift.web.views import pages
from claimsift.web.views.case import CaseView
from claimsift.web.views.case_list import CaseList
from claimsift.web.views.provider import ProviderView


@dataclass(frozen=True)
class Workbench:
    """What lasts as long as the app."""

    watcher: Watcher
    store: Store
    uploads: Uploads

    def upload(self, name: str) -> Upload:
        """The upload with this id."""
        if found := self.uploads.by_id.get(name):
            return found
        raise HTTPException(404, "This upload is gone. Uploads last until deleted, or until the app stops.")

    def run_seen(self, version: str) -> Run | None:
        """The run that a page was drawn from, unless it has been deleted."""
        run: Run | None = self.watcher.current()
        if run and run.version != version:
            run = self.watcher.kept(version.partition("-")[0])
        return run if run and run.version == version else None


@dataclass(frozen=True)
class RequestContext:
    """What a route works on: the folder's latest run or, under its address, a kept run or an upload."""

    workbench: Workbench
    run: Run
    upload: Upload | None
    #: The holder of the request's token.
    actor: str | None

    @cached_property
    def case_list(self) -> CaseList:
        """The cases as they are now."""
        return self.cases_at(None)

    def cases_at(self, revision: int | None) -> CaseList:
        """The cases at a revision of the store. An upload has none, and a kept run nothing new on them."""
        store = self.workbench.store
        if self.upload:
            return CaseList()
        if self.run.is_earlier:
            revision = store.revision() if revision is None else revision
            return CaseList(store.cases(revision), {}, revision, hides_cleared=False)
        return CaseList.of(store, self.run, revision)

    def case_of(self, view: ProviderView) -> CaseView:
        """A provider's case."""
        cases, changes = self.case_list.cases, self.case_list.changes
        store = None if self.upload else self.workbench.store
        return CaseView(store, view, cases.get(view.provider_id, Case()), changes.get(view.provider_id))

    @cached_property
    def pseudonyms(self) -> Pseudonyms:
        """The folder's stand-ins for identifiers."""
        return Pseudonyms(self.workbench.store.key("pseudonyms"))

    def trace(self, pseudonym: str) -> str | None:
        """The provider that a pseudonym stands for."""
        ids = chain(self.case_list.cases, self.run.anyone["provider_id"])
        return self.pseudonyms.trace(pseudonym, ids)

    def link(self, path: str = "/", /, **parameters: object) -> str:
        """The address of one of this run's pages."""
        base = f"/score/{self.upload.id}/results" if self.upload else ""
        base = f"/runs/{self.run.number}" if self.run.is_earlier else base
        query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
        return f"{base}{path}?{query}" if query else f"{base}{path}"

    def cell_link(self, view: ProviderView, line: dict[str, Any], column: str, role: str = "") -> str | None:
        """Where a cell among the lines of `view` in a `role` leads, if anywhere."""
        value, own = line[column], view.provider_id
        if view.rows_lost:
            return None
        if column == "patient_id":
            # Only a line of context has a note and no amount. It may be another biller's.
            if line["note"] and line["amount"] is None and line["biller_id"] not in (None, own):
                return self.link("/claims", id=line["biller_id"], patient=value)
            return self.link("/claims", id=own, role=role, patient=value)
        return self.link("/provider", id=value) if column in PROVIDER_COLUMNS and value != own else None

    def page(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        """A page about this run."""
        of_the_run = {"simulated": self.run.manifest["simulated"], "rules": self.run.rules}
        return pages.page(template, status, ctx=self, **of_the_run, **context)


def _context(request: Request) -> RequestContext:
    workbench: Workbench = request.app.state.workbench
    actor = request.state.actor
    if number := request.path_params.get("kept"):
        if (run := workbench.watcher.kept(number)) is None:
            raise HTTPException(404, "This folder keeps no such run. It may have been deleted.")
        return RequestContext(workbench, run, None, actor)
    if name := request.path_params.get("upload"):
        upload = workbench.upload(name)
        if upload.run is None:
            raise HTTPException(409, upload.error or "This upload has not been scored yet.")
        return RequestContext(workbench, upload.run, upload, actor)
    request.state.run = workbench.watcher.current()
    return RequestContext(workbench, request.state.run, None, actor)


Ctx = Annotated[RequestContext, Depends(_context)]


class OneRunRoute(APIRoute):
    """Answers again if a new run arrived while the answer was being made, so that none mixes two runs."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def is_overtaken(request: Request) -> bool:
            run = getattr(request.state, "run", None)
            return request.method == "GET" and run is not None and not await run_in_threadpool(run.is_current)

        async def answer_from_one_run(request: Request) -> Response:
            while True:
                request.state.run = None
                try:
                    response = await answer(request)
                except Exception:
                    if not await is_overtaken(request):
                        raise
                else:
                    if not await is_overtaken(request):
                        return response

        return answer_from_one_run
