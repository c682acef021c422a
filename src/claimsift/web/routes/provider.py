"""One provider: its page, its claims, its brief and its case."""

from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from claimsift.cases import Case, Change, ConflictError, Status
from claimsift.cases.known import Known
from claimsift.core.errors import InputError
from claimsift.report.evidence import Role
from claimsift.web.routes.context import Ctx, OneRunRoute, RequestContext
from claimsift.web.state.run import among
from claimsift.web.views import exports
from claimsift.web.views.provider import ProviderView

router = APIRouter(route_class=OneRunRoute)
case_router = APIRouter()

LONGEST_NOTE, LONGEST_OWNER = 20_000, 100


class Edit(BaseModel):
    """The case form, with the values and the run that it was drawn from."""

    status: Status
    seen_status: Status
    owner: str = Field("", max_length=LONGEST_OWNER)
    seen_owner: str = ""
    note: str = ""
    seen_run: str
    #: Clear a cleared case again, having read its new evidence.
    again: bool = False


@router.get("/provider")
def provider(ctx: Ctx, id: str, period: int | None = None) -> Response:
    return _page(ctx, _view(ctx, id, period, or_case=True))


@router.get("/brief")
def brief(
    ctx: Ctx, id: str = "", period: int | None = None, pseudonymise: bool = False, pseudonym: str = ""
) -> Response:
    if pseudonymise:
        # Browsers print a page's address on it, so that must not hold the id either.
        return RedirectResponse(ctx.link("/brief", pseudonym=ctx.pseudonyms.of(id), period=period), 303)
    view = _view(ctx, (ctx.trace(pseudonym) or "") if pseudonym else id, period)
    return ctx.page(
        "brief", view=view, mask=ctx.pseudonyms if pseudonym else None, **_case(ctx, view.provider_id)
    )


@router.get("/claims")
def claims(
    ctx: Ctx,
    id: str,
    finding: str = "",
    role: Role | Literal[""] = "",
    patient: str = "",
    naming: str = "",
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    download: bool = False,
) -> Response:
    view = _view(ctx, id, None)
    lines = (view.lines_behind(finding) if finding else view.lines_as(role)).narrowed(patient, naming)
    if download:
        return exports.download(lines.whole(), "evidence" if lines.is_evidence else "claims", "csv")
    pages = lines.pages
    number = min(page, pages)
    chosen = {"finding": finding, "role": role, "patient": patient, "naming": naming}
    return ctx.page("claims", view=view, chosen=chosen, table=lines.page(number), number=number, pages=pages)


@case_router.post("/provider")
def save(ctx: Ctx, id: str, edit: Annotated[Edit, Form()], period: int | None = None) -> Response:
    if edit.seen_run == ctx.run.version:
        view = _view(ctx, id, period, or_case=True)
    else:  # the new run may lack this provider or year, and what was typed must still be kept
        view, period = ProviderView(ctx.run, id, None), None
    note, owner = edit.note.replace("\r\n", "\n"), edit.owner.strip()
    # Only what this tab changed is sent, so that it cannot undo what another tab did.
    sets_status = edit.status != edit.seen_status or (edit.again and edit.status == "cleared")
    known = Known.of(ctx.run.period, view.findings)
    try:
        if len(note) > LONGEST_NOTE:
            raise InputError(f"A note holds at most {LONGEST_NOTE:,} characters. Split this one.")
        is_same_run = edit.seen_run == ctx.run.version and ctx.run.is_current()
        if sets_status and edit.status == "cleared" and not is_same_run:
            raise ConflictError(
                "A new run arrived while this page was open, so nothing was saved. Read its evidence, "
                "then save again."
            )
        ctx.workbench.store.record(
            id,
            status=Change(edit.seen_status, edit.status) if sets_status else None,
            owner=Change(edit.seen_owner, owner) if owner != edit.seen_owner else None,
            note=note,
            known=known,
        )
    except InputError as error:
        unsaved = {"note": note}
        unsaved |= {"status": edit.status} if sets_status else {}
        unsaved |= {"owner": owner} if owner != edit.seen_owner else {}
        return _page(ctx, view, error, unsaved)
    return RedirectResponse(ctx.link("/provider", id=id, period=period) + "#case", 303)


def _view(
    ctx: RequestContext, provider_id: str, period: int | None, *, or_case: bool = False
) -> ProviderView:
    view = ProviderView(ctx.run, provider_id, period)
    if view.is_known or (or_case and not view.years and provider_id in ctx.case_list.cases):
        return view
    raise HTTPException(404, f"These results hold no such provider{f' in {period}' if period else ''}.")


def _case(ctx: RequestContext, provider_id: str) -> dict[str, Any]:
    return {
        "case": ctx.case_list.cases.get(provider_id, Case()),
        "news": ctx.case_list.news.get(provider_id),
        "history": [] if ctx.upload else ctx.workbench.store.history(provider_id),
    }


def _page(
    ctx: RequestContext,
    view: ProviderView,
    error: InputError | None = None,
    unsaved: dict[str, str] | None = None,
) -> Response:
    waiting, rank = ctx.run.leads.filter(~among(ctx.case_list.still_cleared)), (view.lead or {}).get("rank")
    before = waiting.filter(pl.col("rank") < rank)["provider_id"].last() if rank else None
    after = waiting.filter(pl.col("rank") > rank)["provider_id"].first() if rank else None
    return ctx.page(
        "provider",
        200 if error is None else 409 if isinstance(error, ConflictError) else 400,
        view=view,
        mask=None,
        before=before,
        after=after,
        error=error,
        unsaved=unsaved or {},
        owners=sorted({case.owner for case in ctx.case_list.cases.values()} - {""}),
        longest={"note": LONGEST_NOTE, "owner": LONGEST_OWNER},
        **_case(ctx, view.provider_id),
    )
