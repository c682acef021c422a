"""A case's audit, page by page: choose the claims, draw, review, and appraise."""

import math
import shutil
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Response, UploadFile
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel, Json

from claimsift.audit import Audit, CaseAudits, ReviewError, propose
from claimsift.audit.plan import FRAME, PLAN, RECORDS, SAMPLE
from claimsift.audit.request import parse_share
from claimsift.audit.review.reviews import Key
from claimsift.cases import ConflictError
from claimsift.core.errors import InputError
from claimsift.core.privacy import scratch_folder
from claimsift.web.routes.context import Ctx, OneRunRoute, RequestContext
from claimsift.web.routes.provider import find
from claimsift.web.security.guard import DOCUMENT_POLICY
from claimsift.web.state import libraries
from claimsift.web.views import exports
from claimsift.web.views.audits import PAGE, Refused, Seen, changed, claims_of, page_of, save_sound
from claimsift.web.views.case import take_snapshot

router = APIRouter(route_class=OneRunRoute, dependencies=[Depends(libraries.load)])

MOST_BYTES = 20_000_000
Page = Annotated[int, Query(ge=1, le=10**6)]


class Choices(BaseModel):
    """The form that designs a sample, as it was typed."""

    id: str
    finding: str | None = None
    codes: str = ""
    since: str = ""
    until: str = ""
    size: str = ""
    precision: str = ""
    strata: str = ""
    spares: str = ""
    seed: str = ""
    #: The run on which the design was proposed.
    seen_run: str = ""

    def options(self) -> dict[str, Any]:
        """The options of `claimsift.audit.draw`, which checks them."""
        typed = {name: (text or "").strip() for name, text in self if name not in ("id", "seen_run")}
        options: dict[str, Any] = {name: text for name, text in typed.items() if text}
        options["codes"] = self.codes.replace(",", " ").split()
        return options | ({"precision": parse_share(self.precision)} if "precision" in options else {})


class Answers(BaseModel):
    """A page of the review."""

    seen: list[Json[Seen]]
    correct_paid: list[str]
    reason: list[str]
    appraise: bool = False


def audits_of(ctx: RequestContext) -> CaseAudits:
    """The folder's audits, in the name of the request's token."""
    return CaseAudits(ctx.run.results, ctx.actor)


def _audit(ctx: Ctx, name: str) -> Audit:
    if audit := audits_of(ctx).get(name):
        return audit
    raise HTTPException(404, "This folder holds no such audit.")


Opened = Annotated[Audit, Depends(_audit)]


def draw_for(ctx: RequestContext, provider_id: str, options: dict[str, Any]) -> Audit:
    """Draw into a case, which then holds the evidence of the provider's page."""
    evidence = take_snapshot(find(ctx, provider_id, None).provider)
    return audits_of(ctx).draw(provider_id, evidence, **options)


def take_in(audit: Audit, sheet: UploadFile, actor: str | None, replace: bool) -> int:
    """Save the reviews of an uploaded sheet, and return how many claims changed."""
    # Its content tells its format. The name that the browser gave is never used as a path.
    name = "sheet.xlsx" if Path(sheet.filename or "").suffix.lower() == ".xlsx" else "sheet.csv"
    with scratch_folder() as scratch:
        with (scratch / name).open("wb") as file:
            shutil.copyfileobj(sheet.file, file)
        return audit.take_in(scratch / name, actor or "", replace=replace)


@router.get("/audits/new")
def design(ctx: Ctx, choices: Annotated[Choices, Query()]) -> Response:
    return _design_page(ctx, choices)


@router.post("/audits/new")
def draw(ctx: Ctx, choices: Annotated[Choices, Form()]) -> Response:
    # An empty field arrives as None, for which a refusal would propose a finding and not all claims.
    choices.finding = choices.finding or ""
    try:
        if choices.seen_run != ctx.run.version:
            raise ConflictError(
                "A new run arrived, so nothing was drawn. Read the design on its claims, then draw."
            )
        audit = draw_for(ctx, choices.id, choices.options())
    except InputError as error:
        return _design_page(ctx, choices, error)
    return RedirectResponse(f"/audits/{audit.plan.id}", 303)


@router.get("/audits/{name}")
def review(ctx: Ctx, audit: Opened, page: Page = 1, taken: int | None = None) -> Response:
    return _review_page(ctx, audit, page, taken=taken)


@router.post("/audits/{name}")
def save(ctx: Ctx, audit: Opened, answers: Annotated[Answers, Form()], page: Page = 1) -> Response:
    if not len(answers.seen) == len(answers.correct_paid) == len(answers.reason):
        raise HTTPException(422, "Each row needs its amount and its reason.")
    reviews = changed(zip(answers.seen, answers.correct_paid, answers.reason, strict=True))
    try:
        if refused := save_sound(audit, reviews, ctx.actor or ""):
            partly = InputError("The marked rows were not saved. All the others were.")
            return _review_page(ctx, audit, page, partly, refused)
    except InputError as error:
        kept = {key: Refused(review, "Not saved.") for key, review in reviews.items()}
        return _review_page(ctx, audit, page, error, kept)
    if not answers.appraise:
        return RedirectResponse(f"/audits/{audit.plan.id}?page={page}", 303)
    try:
        audits_of(ctx).appraise(audit)
    except InputError as error:
        return _review_page(ctx, audit, page, error)
    return RedirectResponse(f"/audits/{audit.plan.id}", 303)


@router.post("/audits/{name}/sheet")
def upload(ctx: Ctx, audit: Opened, sheet: UploadFile, replace: Annotated[bool, Form()] = False) -> Response:
    try:
        taken = take_in(audit, sheet, ctx.actor, replace)
    except InputError as error:
        return _review_page(ctx, audit, 1, error)
    return RedirectResponse(f"/audits/{audit.plan.id}?taken={taken}", 303)


@router.get("/audits/{name}/record")
def record(audit: Opened) -> Response:
    if audit.current_appraisal() is None:
        raise HTTPException(
            409, "This audit has no appraisal of its reviews as they stand. Appraise it first."
        )
    return HTMLResponse(audit.report.read_bytes(), headers={"Content-Security-Policy": DOCUMENT_POLICY})


@router.get("/audits/{name}/{file}")
def download(audit: Opened, file: str) -> Response:
    if file == SAMPLE:
        audit.write_sheet(sheet := BytesIO())
        content = sheet.getvalue()
    elif file in (RECORDS, FRAME, PLAN):
        content = (audit.folder / file).read_bytes()
    else:
        raise HTTPException(404, "An audit has no such file.")
    return exports.attachment(content, f"audit-{audit.plan.id}-{file}")


def _design_page(ctx: RequestContext, choices: Choices, error: InputError | None = None) -> Response:
    file = find(ctx, choices.id, None)
    findings = file.provider.findings
    if choices.finding is None:
        choices.finding = next((row["kind"] for row in findings.to_dicts() if row["strength"] > 0), "")
    proposal = None
    try:
        proposal = propose(ctx.run.results, choices.id, **choices.options())
    except InputError as refusal:
        error = error or refusal
    return ctx.page(
        "audit_design",
        status_of(error),
        view=file.provider,
        file=file,
        kinds=findings["kind"].unique(maintain_order=True).to_list(),
        choices=choices,
        proposal=proposal,
        error=error,
    )


def _review_page(
    ctx: RequestContext,
    audit: Audit,
    number: int,
    error: InputError | None = None,
    refused: dict[Key, Refused] | None = None,
    taken: int | None = None,
) -> Response:
    progress = audit.progress()
    claims = claims_of(audit, progress)
    number = min(number, pages := math.ceil(len(claims) / PAGE))
    return ctx.page(
        "audit",
        status_of(error),
        plan=audit.plan,
        progress=progress,
        appraisal=audit.current_appraisal(),
        case=ctx.workbench.store.case(audit.plan.scope.provider),
        claims=page_of(claims, number, refused or {}),
        number=number,
        pages=pages,
        error=error,
        taken=taken,
        most_bytes=MOST_BYTES,
    )


def status_of(error: InputError | None) -> int:
    """The status of a page that shows this refusal, if any."""
    is_conflict = isinstance(error, ConflictError) or (isinstance(error, ReviewError) and error.is_conflict)
    return 200 if error is None else 409 if is_conflict else 400
