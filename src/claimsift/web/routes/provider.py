"""One provider: its page, its claims, its brief and its case."""

from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from claimsift.cases import Case, Change, ConflictError, Status
from claimsift.cases.known import Known
from claimsift.core.errors import InputError
from claimsift.web.routes.context import AtDesk, Desk, OneRunRoute
from claimsift.web.security.pseudonyms import nameless, titles_by_sentence
from claimsift.web.state.run import among
from claimsift.web.views import exports
from claimsift.web.views.provider import Dossier

router = APIRouter(route_class=OneRunRoute)
case_router = APIRouter()

LONGEST_NOTE, LONGEST_OWNER = 20_000, 100
_CLAIMS_A_PAGE = 200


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
def provider(desk: AtDesk, id: str, period: int | None = None) -> Response:
    return _page(desk, _dossier(desk, id, period, or_case=True))


@router.get("/brief")
def brief(
    desk: AtDesk, id: str = "", period: int | None = None, pseudonymise: bool = False, pseudonym: str = ""
) -> Response:
    if pseudonymise:
        # Browsers print a page's address on it, so that must not hold the id either.
        return RedirectResponse(desk.link("/brief", pseudonym=desk.pseudonyms.of(id), period=period), 303)
    if not pseudonym:
        dossier = _dossier(desk, id, period)
        return desk.page("brief", d=dossier, mask=None, reasons=dossier.reasons, **_case(desk, id))
    dossier = _dossier(desk, desk.trace(pseudonym) or "", period)
    reasons = nameless(dossier.reasons, titles_by_sentence(dossier.findings))
    case = _case(desk, dossier.provider_id)
    return desk.page("brief", d=dossier, mask=desk.pseudonyms, reasons=reasons, **case)


@router.get("/claims")
def claims(
    desk: AtDesk,
    id: str,
    finding: str = "",
    patient: str = "",
    page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    download: bool = False,
) -> Response:
    dossier = _dossier(desk, id, None)
    rows = dossier.claims_behind(finding) if finding else dossier.claims
    rows = rows.filter(patient_id=patient) if patient else rows
    if download:
        return exports.download(rows, "claims", "csv")
    return desk.page(
        "claims",
        d=dossier,
        finding=finding,
        patient=patient,
        rows=rows.slice((page - 1) * _CLAIMS_A_PAGE, _CLAIMS_A_PAGE),
        total=len(rows),
        paid=rows["paid"].sum(),
        number=page,
        pages=max(-(-len(rows) // _CLAIMS_A_PAGE), 1),
    )


@case_router.post("/provider")
def save(desk: AtDesk, id: str, edit: Annotated[Edit, Form()], period: int | None = None) -> Response:
    if edit.seen_run == desk.run.version:
        dossier = _dossier(desk, id, period, or_case=True)
    else:  # the new run may lack this provider or year, and what was typed must still be kept
        dossier, period = Dossier(desk.run, id, None), None
    note, owner = edit.note.replace("\r\n", "\n"), edit.owner.strip()
    # Only what this tab changed is sent, so that it cannot undo what another tab did.
    sets_status = edit.status != edit.seen_status or (edit.again and edit.status == "cleared")
    known = Known.of(desk.run.period, dossier.findings)
    try:
        if len(note) > LONGEST_NOTE:
            raise InputError(f"A note holds at most {LONGEST_NOTE:,} characters. Split this one.")
        is_same_run = edit.seen_run == desk.run.version and desk.run.is_current()
        if sets_status and edit.status == "cleared" and not is_same_run:
            raise ConflictError(
                "A new run arrived while this page was open, so nothing was saved. Read its evidence, "
                "then save again."
            )
        desk.workbench.store.record(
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
        return _page(desk, dossier, error, unsaved)
    return RedirectResponse(desk.link("/provider", id=id, period=period) + "#case", 303)


def _dossier(desk: Desk, provider_id: str, period: int | None, *, or_case: bool = False) -> Dossier:
    dossier = Dossier(desk.run, provider_id, period)
    if dossier.scored or (or_case and not dossier.years and provider_id in desk.docket.cases):
        return dossier
    raise HTTPException(404, f"These results hold no such provider{f' in {period}' if period else ''}.")


def _case(desk: Desk, provider_id: str) -> dict[str, Any]:
    return {
        "case": desk.docket.cases.get(provider_id, Case()),
        "news": desk.docket.news.get(provider_id),
        "history": [] if desk.upload else desk.workbench.store.history(provider_id),
    }


def _page(
    desk: Desk, dossier: Dossier, error: InputError | None = None, unsaved: dict[str, str] | None = None
) -> Response:
    waiting, rank = desk.run.leads.filter(~among(desk.docket.resting)), (dossier.lead or {}).get("rank")
    before = waiting.filter(pl.col("rank") < rank)["provider_id"].last() if rank else None
    after = waiting.filter(pl.col("rank") > rank)["provider_id"].first() if rank else None
    return desk.page(
        "provider",
        200 if error is None else 409 if isinstance(error, ConflictError) else 400,
        d=dossier,
        mask=None,
        before=before,
        after=after,
        error=error,
        unsaved=unsaved or {},
        owners=sorted({case.owner for case in desk.docket.cases.values()} - {""}),
        longest={"note": LONGEST_NOTE, "owner": LONGEST_OWNER},
        **_case(desk, dossier.provider_id),
    )
