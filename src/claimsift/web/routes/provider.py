"""One provider: its page, its claims and its brief."""

from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from claimsift.cases import ConflictError
from claimsift.core.errors import InputError
from claimsift.report.evidence import Role
from claimsift.web.routes.context import Ctx, OneRunRoute, RequestContext
from claimsift.web.state.run import among
from claimsift.web.views import exports
from claimsift.web.views.case import CaseView, HeldEvidence
from claimsift.web.views.lines import LineList
from claimsift.web.views.provider import ProviderView

router = APIRouter(route_class=OneRunRoute)

LONGEST_NOTE, LONGEST_OWNER = 20_000, 100


class LineChoice(BaseModel):
    """Which of a provider's lines to list."""

    id: str
    finding: str = ""
    role: Role | Literal[""] = ""
    patient: str = ""
    naming: str = ""
    #: Only a finding's lines that are new since the run before, or since the case's last decision.
    since: Literal["", "run", "decision"] = ""
    #: The lines that the case holds with this event of its history.
    event: int | None = None
    page: int = Field(1, ge=1, le=10**6)
    download: bool = False


@router.get("/provider")
def provider(ctx: Ctx, id: str, period: int | None = None) -> Response:
    return provider_page(ctx, find(ctx, id, period))


@router.get("/brief")
def brief(
    ctx: Ctx,
    id: str = "",
    period: int | None = None,
    event: int | None = None,
    pseudonymise: bool = False,
    pseudonym: str = "",
) -> Response:
    if pseudonymise:
        # Browsers print a page's address on it, so that must not hold the id either.
        address = ctx.link("/brief", pseudonym=ctx.pseudonyms.of(id), period=period, event=event)
        return RedirectResponse(address, 303)
    file = find(ctx, (ctx.trace(pseudonym) or "") if pseudonym else id, period)
    context = {"view": file.provider, "file": file, "mask": ctx.pseudonyms if pseudonym else None}
    if event is None:
        return ctx.page("brief", **context)
    return ctx.page("held", held=_held(file, event), **context)


@router.get("/claims")
def claims(ctx: Ctx, chosen: Annotated[LineChoice, Query()]) -> Response:
    file = find(ctx, chosen.id, None)
    view, kind = file.provider, chosen.finding
    if chosen.event is not None:
        held = _held(file, chosen.event)
        return lines_page(ctx, file, chosen, held.lines_behind(kind), held)
    if not kind:
        return lines_page(ctx, file, chosen, view.lines_as(chosen.role))
    lines = file.lines_since(kind) if chosen.since == "decision" else view.lines_behind(kind)
    return lines_page(ctx, file, chosen, lines.only_new() if chosen.since == "run" else lines)


def find(ctx: RequestContext, provider_id: str, period: int | None) -> CaseView:
    """A provider of the run, or one that only a case still holds."""
    view = ProviderView(ctx.run, provider_id, period)
    if view.is_known or (not view.years and provider_id in ctx.case_list.cases):
        return ctx.case_of(view)
    raise HTTPException(404, f"These results hold no such provider{f' in {period}' if period else ''}.")


def lines_page(
    ctx: RequestContext, file: CaseView, chosen: LineChoice, lines: LineList, held: HeldEvidence | None = None
) -> Response:
    """A page of some lines, or all of them as a download."""
    lines = lines.narrowed(chosen.patient, chosen.naming)
    if chosen.download:
        return exports.download(lines.whole(), "evidence" if lines.is_evidence else "claims", "csv")
    pages = lines.pages
    number = min(chosen.page, pages)
    return ctx.page(
        "claims",
        view=file.provider,
        file=file,
        held=held,
        chosen=chosen.model_dump(exclude={"page", "download"}),
        table=lines.page(number),
        number=number,
        pages=pages,
    )


def provider_page(
    ctx: RequestContext,
    file: CaseView,
    error: InputError | None = None,
    unsaved: dict[str, str] | None = None,
) -> Response:
    """The provider's page, with any change that was refused still in its form."""
    view = file.provider
    waiting, rank = ctx.run.leads.filter(~among(ctx.case_list.still_cleared)), (view.lead or {}).get("rank")
    before = waiting.filter(pl.col("rank") < rank)["provider_id"].last() if rank else None
    after = waiting.filter(pl.col("rank") > rank)["provider_id"].first() if rank else None
    return ctx.page(
        "provider",
        200 if error is None else 409 if isinstance(error, ConflictError) else 400,
        view=view,
        file=file,
        mask=None,
        before=before,
        after=after,
        error=error,
        unsaved=unsaved or {},
        owners=sorted({case.owner for case in ctx.case_list.cases.values()} - {""}),
        longest={"note": LONGEST_NOTE, "owner": LONGEST_OWNER},
    )


def _held(file: CaseView, event: int) -> HeldEvidence:
    if held := file.held(event):
        return held
    raise HTTPException(404, "The case holds no such evidence.")
