"""Look up providers, keep cases and score new files. Send the printed token as a Bearer header."""

from datetime import date
from typing import Annotated, Self

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from claimsift.cases import Status
from claimsift.report.evidence import Role
from claimsift.report.reasons import sentence
from claimsift.web.routes.context import Ctx, OneRunRoute
from claimsift.web.routes.score import Received
from claimsift.web.state import uploads
from claimsift.web.views.lines import PAGE, LineList
from claimsift.web.views.provider import ProviderView
from claimsift.web.views.queue import Filters, describe, select


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


def make_router() -> APIRouter:
    """A router for part of the API."""
    # The guard checks the token. This only puts it in the schema.
    return APIRouter(
        prefix="/api",
        route_class=OneRunRoute,
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Problem}},
    )


router = make_router()


class Score(BaseModel):
    """A provider's standing in one period."""

    period: int | None = Field(description="The year. Null for claims.")
    score: float | None = Field(
        description="The risk score, from 0 to 1. Null for someone who is not scored."
    )
    percentile: float | None
    flagged: bool | None = Field(description="Whether the score is within review capacity.")
    unfamiliar: bool = Field(description="Whether most of its billing is of a kind that the model never saw.")
    paid: float | None
    exposure: float | None = Field(description="Dollars above the peer norm, or in findings. Not a loss.")


class Provider(Score):
    """A provider in its last period with billing."""

    provider_id: str
    name: str | None
    specialty: str | None
    state: str | None
    role: Role | None = Field(description="What it is listed as. Null in the results of earlier releases.")
    rank: int | None = Field(description="Its place among the leads, if it is one.")
    reasons: list[str] | None = Field(description="In a list of providers, only leads have them.")
    status: Status
    owner: str | None
    new_lines: int = Field(description="Its lines in question that the run before did not question.")
    new_amount: float | None = Field(description="Their dollars.")


class Providers(BaseModel):
    """One page of a view."""

    total: int = Field(description="The providers on all pages.")
    providers: list[Provider]


class Driver(BaseModel):
    """Something that moved a score."""

    title: str
    effect: float = Field(description="The change in log-odds.")
    sentence: str | None
    is_context: bool = Field(description="Whether it only moved the score, and is no ground for a lead.")


class Finding(BaseModel):
    """What a rule found."""

    kind: str
    period: int | None
    amount: float | None
    detail: str
    strength: float = Field(description="0 where there is no more of it than expected.")
    claim_ids: list[str] | None
    role: Role | None


class Line(BaseModel):
    """A claim line or a drug fill. A fill's biller is its pharmacy, and its physician the prescriber."""

    claim_id: str | None
    line_number: int | None
    biller_id: str | None
    patient_id: str | None
    service_date: date | None
    code: str | None
    drug_name: str | None
    modifiers: list[str] | None
    units: float | None
    days_supply: float | None
    physician: str | None = Field(description="The rendering clinician.")
    referring_physician: str | None
    place_of_service: str | None
    paid: float | None
    amount: float | None = Field(description="The dollars in question. Null for a line shown as context.")
    note: str | None
    source_file: str | None
    source_line: int | None
    is_new: bool = Field(False, description="Whether it is in question, and was not in the run before.")


class Evidence(BaseModel):
    """One page of the lines behind a finding."""

    total: int = Field(description="The lines on all pages.")
    pages: int
    lines: list[Line]

    @staticmethod
    def of(found: LineList, page: int) -> Evidence:
        lines = found.records(page).to_dicts()
        return Evidence.model_validate({"total": len(found.rows), "pages": found.pages, "lines": lines})


class Work(BaseModel):
    """The lines or fills on which someone has one role."""

    role: Role
    lines: int
    patients: int
    paid: float | None


class Details(Provider):
    """A provider, with all its periods and what lies behind its score."""

    roles: list[Work]
    periods: list[Score]
    drivers: list[Driver]
    findings: list[Finding]


class Upload(BaseModel):
    """Files that are being scored, or have been."""

    id: str
    state: uploads.State
    stage: str
    progress: float | None = Field(description="The share of the stage that is done, where known.")
    error: str | None = Field(description="The message that the command line would give.")

    @classmethod
    def of(cls, upload: uploads.Upload) -> Self:
        return cls.model_validate(upload, from_attributes=True)


@router.get("/providers")
def list_providers(ctx: Ctx, filters: Annotated[Filters, Query()]) -> Providers:
    """Any view of the queue."""
    selection = select(ctx.run, ctx.case_list, filters)
    rows = describe(selection.page(filters.page), ctx.run, ctx.case_list)
    return Providers.model_validate({"total": len(selection), "providers": rows.to_dicts()})


@router.get("/providers/{provider_id:path}")
def look_up_a_provider(ctx: Ctx, provider_id: str) -> Details:
    """Any provider's score and reasons, lead or not."""
    view = ProviderView(ctx.run, provider_id)
    if not view.is_known:
        raise HTTPException(404, "These results hold no such provider.")
    rows = describe(ctx.run.anyone.filter(provider_id=provider_id), ctx.run, ctx.case_list)
    details = rows.row(0, named=True) | {
        "reasons": [str(sentence(reason)) for reason in view.reasons],
        "roles": view.roles,
        "periods": view.years,
        "drivers": [
            vars(each) | {"sentence": each.reason and str(sentence(each.reason))} for each in view.drivers
        ],
        "findings": view.findings.to_dicts(),
    }
    return Details.model_validate(details, from_attributes=True)


@router.get("/evidence")
def list_a_findings_lines(
    ctx: Ctx,
    provider_id: str,
    kind: str,
    page: Annotated[int, Query(ge=1, le=10**6, description=f"A page holds about {PAGE} lines.")] = 1,
) -> Evidence:
    """The lines that prove a finding, each beside its context. Public files have none."""
    if ctx.run.findings.filter(provider_id=provider_id, kind=kind).is_empty():
        raise HTTPException(404, "These results hold no such finding.")
    return Evidence.of(ProviderView(ctx.run, provider_id).lines_behind(kind), page)


@router.post("/uploads", status_code=202)
def score_files(received: Received) -> Upload:
    """Begin to score files with the saved model."""
    return Upload.of(received)


@router.get("/uploads/{id}")
def follow_an_upload(ctx: Ctx, id: str) -> Upload:
    """Ask until the state is done or failed."""
    return Upload.of(ctx.workbench.upload(id))


@router.get("/uploads/{upload}/providers", summary="List the providers of an upload")
def list_an_uploads_providers(ctx: Ctx, upload: str, filters: Annotated[Filters, Query()]) -> Providers:
    """The scores of a finished upload. With view=all, every provider's."""
    return list_providers(ctx, filters)


@router.delete("/uploads/{id}", status_code=204)
def delete_an_upload(ctx: Ctx, id: str) -> None:
    """Stop its scoring, and delete its files and results."""
    ctx.workbench.uploads.drop(ctx.workbench.upload(id))
