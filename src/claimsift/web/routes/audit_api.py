"""Draw, review and appraise a case's audits through the API."""

from datetime import date
from typing import Annotated, Any

from fastapi import Depends, Form, Request, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from claimsift.audit import Appraisal, Audit, Plan, Proposal, Review, ReviewError, propose
from claimsift.audit.request import Request as DrawRequest
from claimsift.web.routes import api
from claimsift.web.routes.audits import Opened, audits_of, draw_for, take_in
from claimsift.web.routes.context import Ctx
from claimsift.web.routes.provider import find
from claimsift.web.state import libraries
from claimsift.web.views.audits import claims_of, sentence

router = api.make_router()
router.dependencies.append(Depends(libraries.load))


class SampleRequest(DrawRequest):
    """Whose claims to sample, which of them, and how many, as for `claimsift audit draw`."""

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"provider"})


class BilledLine(BaseModel):
    """A line of a drawn claim."""

    line_number: int | None
    service_date: date | None
    code: str | None
    modifiers: list[str] | None
    units: float | None
    physician: str | None
    paid: float | None
    in_scope: bool = Field(description="Whether the claim's `paid` and `correct_paid` cover it.")


class Answer(BaseModel):
    """A drawn claim's review as it stands."""

    stratum: int
    item: int
    correct_paid: float | None
    reason: str
    revision: str = Field(description="Send it back to change this answer.")


class DrawnClaim(Answer):
    """A drawn claim, with what finds its record."""

    claim_id: str
    spare: bool
    paid: float
    covers: str
    patient_id: str | None
    start_date: date | None
    end_date: date | None
    codes: str | None
    lines: list[BilledLine]


class ReviewState(BaseModel):
    """How far a review has come. Spares are in neither count."""

    reviewed: int
    size: int
    problems: list[str] = Field(description="What else stops an appraisal.")
    claims: list[Answer]


class AuditRecord(ReviewState):
    """An audit in full."""

    id: str
    plan: Plan
    claims: list[DrawnClaim]  # type: ignore[assignment]
    appraisal: Appraisal | None = Field(description="Null until appraised, and again once a review changes.")


class Reviews(BaseModel):
    """Changes to some claims' reviews."""

    reviews: list[Review]


class AuditEntry(BaseModel):
    """One of a case's audits."""

    id: str
    fingerprint: str
    size: int
    reviewed: int | None
    demand: float | None = Field(description="That of its current appraisal.")
    problem: str = Field(description="Why its folder cannot be used, if so.")


def show_faults(_: Request, error: Exception) -> JSONResponse:
    """A refusal that names each faulty row."""
    assert isinstance(error, ReviewError)
    faults = [
        {"text": sentence(each)} | (each.key._asdict() if each.key else {"stratum": None, "item": None})
        for each in error.faults
    ]
    return JSONResponse({"detail": str(error), "faults": faults}, 409 if error.is_conflict else 400)


def _record(audit: Audit) -> AuditRecord:
    progress = audit.progress()
    return AuditRecord.model_validate(
        vars(progress)
        | {"id": audit.plan.id, "plan": audit.plan, "appraisal": audit.current_appraisal()}
        | {"claims": claims_of(audit, progress).to_dicts(), "problems": map(str, progress.problems)}
    )


@router.get("/audits")
def list_a_cases_audits(ctx: Ctx, provider_id: str) -> list[AuditEntry]:
    """Oldest first."""
    return [
        AuditEntry(
            id=each.step.id,
            fingerprint=each.step.fingerprint,
            size=each.step.size,
            reviewed=each.progress.reviewed if each.progress else None,
            demand=each.appraisal.demand if each.appraisal else None,
            problem=each.problem,
        )
        for each in find(ctx, provider_id, None).audits
    ]


@router.post("/audits/proposal")
def propose_a_sample(ctx: Ctx, request: SampleRequest) -> Proposal:
    """The frame, strata, size and precision to expect. Nothing is drawn."""
    return propose(ctx.run.results, request.provider, **request.options())


@router.post("/audits", status_code=201)
def draw_a_sample(ctx: Ctx, request: SampleRequest) -> AuditRecord:
    """Draw from the latest run into the provider's case."""
    return _record(draw_for(ctx, request.provider, request.options()))


@router.get("/audits/{name}")
def look_up_an_audit(audit: Opened) -> AuditRecord:
    """Its plan, its claims with their lines and reviews, and its appraisal."""
    return _record(audit)


@router.get("/audits/{name}/reviews")
def read_the_reviews(audit: Opened) -> ReviewState:
    """Each claim's answer and revision."""
    progress = audit.progress()
    return ReviewState.model_validate(
        vars(progress) | {"claims": progress.rows.to_dicts(), "problems": map(str, progress.problems)}
    )


@router.patch("/audits/{name}/reviews")
def save_reviews(ctx: Ctx, audit: Opened, reviews: Reviews) -> ReviewState:
    """Save all or none. A refusal names its rows as faults, and is 409 if a revision is out of date."""
    audit.save(reviews.reviews, ctx.actor or "")
    return read_the_reviews(audit)


@router.post("/audits/{name}/sheet")
def upload_a_sheet(
    ctx: Ctx,
    audit: Opened,
    sheet: UploadFile,
    replace: Annotated[bool, Form(description="Let it replace amounts that differ.")] = False,
) -> ReviewState:
    """Save the reviews in a CSV or xlsx sheet, all or none."""
    take_in(audit, sheet, ctx.actor, replace)
    return read_the_reviews(audit)


@router.post("/audits/{name}/appraisal")
def appraise_an_audit(ctx: Ctx, audit: Opened) -> Appraisal:
    """Project the overpayment. Quote its demand."""
    return audits_of(ctx).appraise(audit)
