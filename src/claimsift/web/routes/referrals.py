"""What comes of a case: its referral, and the dollars that it identified and recovered."""

import re
from io import BytesIO
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel, Field

from claimsift.cases import Change, Snapshot
from claimsift.cases.outcome import LONGEST_RECIPIENT, plain_dollars, with_status
from claimsift.core.errors import InputError
from claimsift.jobs.snapshots import is_of
from claimsift.referral import CaseFile, Referral, Statement
from claimsift.referral.statement import LONGEST_NAME, LONGEST_TEXT
from claimsift.web.routes import api
from claimsift.web.routes.audits import status_of
from claimsift.web.routes.context import Ctx, OneRunRoute, RequestContext
from claimsift.web.routes.provider import find, provider_page
from claimsift.web.security.guard import DOCUMENT_POLICY
from claimsift.web.state import libraries
from claimsift.web.views import exports
from claimsift.web.views.case import take_snapshot

router = APIRouter(route_class=OneRunRoute)
api_router = api.make_router()


class Outcome(BaseModel):
    """The form of a case's dollars and referral, with the values that it was drawn from."""

    identified: str = ""
    seen_identified: str = ""
    recovered: str = ""
    seen_recovered: str = ""
    referred_to: str = Field(default="", max_length=LONGEST_RECIPIENT)
    seen_referred_to: str = ""
    #: An appraisal's demand, to be recorded as the dollars identified.
    offered: str = ""


class StatementForm(BaseModel):
    """The referral's form. `ruled_out` has one text for each of `kinds`."""

    to: str = ""
    sender: str = ""
    summary: str = ""
    authority: str = ""
    findings: list[str] = []
    kinds: list[str] = []
    ruled_out: list[str] = []
    patient_ids: bool = False
    evidence: str
    revision: str


class StatementRecord(BaseModel):
    """What the investigator says in a case's referral."""

    statement: Statement
    revision: str | None = Field(None, description="Send it back, and the reply is 409 if it has changed.")


@router.post("/outcome")
def record_outcome(ctx: Ctx, id: str, form: Annotated[Outcome, Form()]) -> Response:
    file = find(ctx, id, None)
    wanted = {
        "identified": plain_dollars(form.offered or form.identified),
        "recovered": plain_dollars(form.recovered),
        "referred_to": form.referred_to.strip(),
    }
    # Only what this tab changed is sent, so that it cannot undo what another tab did.
    changes = {name: Change(getattr(form, f"seen_{name}"), value) for name, value in wanted.items()}
    changes = {name: change for name, change in changes.items() if change.seen != change.wanted}
    unsaved = {name: change.wanted for name, change in changes.items()}
    changes = with_status(file.case, changes)
    try:
        evidence = None if file.case.snapshot else take_snapshot(file.provider)
        ctx.workbench.store.record(id, actor=ctx.actor, snapshot=evidence, note="", **changes)
    except InputError as error:
        return provider_page(ctx, file, error, unsaved)
    return RedirectResponse(ctx.link("/provider", id=id) + "#outcome", 303)


@router.get("/referral")
def referral(ctx: Ctx, id: str) -> Response:
    return _referral_page(ctx, _case_file(ctx, id))


@router.post("/referral")
def save(ctx: Ctx, id: str, form: Annotated[StatementForm, Form()]) -> Response:
    file = _case_file(ctx, id)
    typed = form.model_dump(exclude={"kinds", "revision"})
    typed["ruled_out"] = file.statement.ruled_out | dict(zip(form.kinds, form.ruled_out, strict=False))
    try:
        file.save(file.statement.changed(**typed), ctx.actor, form.revision)
    except InputError as error:
        return _referral_page(ctx, _case_file(ctx, id), error, typed)
    return RedirectResponse(ctx.link("/referral", id=id), 303)


@router.post("/referral/evidence")
def choose_evidence(ctx: Ctx, id: str, evidence: Annotated[str, Form()] = "") -> Response:
    file, unheld = _case_file(ctx, id), None if evidence else _latest_evidence(ctx, id)
    file.save(file.statement.changed(evidence=evidence, findings=None), ctx.actor, unheld=unheld)
    return RedirectResponse(ctx.link("/referral", id=id), 303)


@router.get("/referral.{form}")
def download(ctx: Ctx, id: str, form: Literal["html", "docx", "zip"]) -> Response:
    written = Referral.of(_case_file(ctx, id))
    if form == "html":
        return HTMLResponse(written.html(), headers={"Content-Security-Policy": DOCUMENT_POLICY})
    # A header can hold only some of the characters that an id may have.
    file_name = f"referral-{re.sub('[^A-Za-z0-9]+', '-', id)[:40]}.{form}"
    if form == "docx":
        return exports.attachment(written.docx(), file_name)
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, each in written.files().items():
            archive.writestr(name, each)
    return exports.attachment(content.getvalue(), file_name)


@api_router.get("/referral")
def read_a_referrals_statement(ctx: Ctx, provider_id: str) -> StatementRecord:
    """The investigator's part of a case's referral."""
    statement = _case_file(ctx, provider_id).statement
    return StatementRecord(statement=statement, revision=statement.revision)


@api_router.put("/referral")
def save_a_referrals_statement(ctx: Ctx, provider_id: str, given: StatementRecord) -> StatementRecord:
    """Replace it. A case that holds no evidence gets the latest run's."""
    file = _case_file(ctx, provider_id)
    unheld = None if file.held else _latest_evidence(ctx, provider_id)
    file.save(given.statement, ctx.actor, given.revision, unheld)
    return read_a_referrals_statement(ctx, provider_id)


@api_router.get("/referral.{form}", response_class=Response)
def download_a_referral(ctx: Ctx, provider_id: str, form: Literal["html", "docx", "zip"]) -> Response:
    """The referral as html or docx, or as a zip of both with the enclosures."""
    return download(ctx, provider_id, form)


def _case_file(ctx: RequestContext, provider_id: str) -> CaseFile:
    find(ctx, provider_id, None)
    libraries.load()
    return CaseFile(ctx.run.results, provider_id)


def _latest_evidence(ctx: RequestContext, provider_id: str) -> Snapshot:
    """The evidence of the provider's page."""
    if (evidence := take_snapshot(find(ctx, provider_id, None).provider)) is None:
        raise HTTPException(404, "The latest run has no evidence on this provider.")
    return evidence


def _referral_page(
    ctx: RequestContext,
    file: CaseFile,
    error: InputError | None = None,
    typed: dict[str, object] | None = None,
) -> Response:
    view = find(ctx, file.provider, None).provider
    saved = file.statement.model_dump() | {"findings": [each.kind for each in file.findings]}
    # A run may be held twice, with and without the columns that only the workbench looks up.
    runs = {(each.run, each.created): name for name, each in reversed(file.held.items())}
    runs[file.evidence.summary.run, file.evidence.summary.created] = file.evidence_id or ""
    return ctx.page(
        "referral",
        status_of(error),
        view=view,
        held=file,
        said=saved | (typed or {}),
        others=[name for name in reversed(runs.values()) if name and name != file.evidence_id],
        lacks_latest=view.is_known and not any(is_of(ctx.run.results, each) for each in file.held.values()),
        document=None if file.obstacle else Referral.of(file).document,
        error=error,
        longest={"name": LONGEST_NAME, "text": LONGEST_TEXT},
    )
