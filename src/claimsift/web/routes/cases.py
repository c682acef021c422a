"""Change a case, from its form or through the API, and read its history and evidence through the API."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ConfigDict, Field

from claimsift.cases import Change, ConflictError, Status, store
from claimsift.cases.snapshot import Summary
from claimsift.core.errors import InputError
from claimsift.web.routes import api
from claimsift.web.routes.context import Ctx, RequestContext
from claimsift.web.routes.provider import LONGEST_NOTE, LONGEST_OWNER, find, provider_page
from claimsift.web.state.run import Run
from claimsift.web.views.case import take_snapshot
from claimsift.web.views.lines import PAGE
from claimsift.web.views.provider import ProviderView

router = APIRouter()
api_router = api.make_router()

Dollars = Annotated[Decimal | None, Field(ge=0, lt=10**15, decimal_places=2)]


class Edit(BaseModel):
    """The case form, with the values and the run that it was drawn from."""

    status: Status
    seen_status: Status
    owner: str = Field(default="", max_length=LONGEST_OWNER)
    seen_owner: str = ""
    note: str = ""
    seen_run: str
    #: Give the case the status that it has once more, having read its new evidence.
    again: bool = False


@router.post("/provider")
def save(ctx: Ctx, id: str, edit: Annotated[Edit, Form()], period: int | None = None) -> Response:
    is_same_run = edit.seen_run == ctx.run.version
    if is_same_run:
        view = find(ctx, id, period).provider
    else:  # the new run may lack this provider or year, and what was typed must still be kept
        view, period = ProviderView(ctx.run, id, None), None
    note, owner = edit.note.replace("\r\n", "\n"), edit.owner.strip()
    # Only what this tab changed is sent, so that it cannot undo what another tab did.
    sets_status = edit.status != edit.seen_status or edit.again
    changes = {"status": Change(edit.seen_status, edit.status)} if sets_status else {}
    changes |= {"owner": Change(edit.seen_owner, owner)} if owner != edit.seen_owner else {}
    try:
        if len(note) > LONGEST_NOTE:
            raise InputError(f"A note holds at most {LONGEST_NOTE:,} characters. Split this one.")
        seen = ctx.workbench.run_seen(edit.seen_run)
        # A decision is stored with the evidence that was on screen, and nobody is cleared on old evidence.
        if sets_status and not is_same_run and (edit.status == "cleared" or seen is None):
            raise _overtaken()
        _record(ctx, seen, id, note, changes)
    except InputError as error:
        unsaved = {"note": note} | {field: change.wanted for field, change in changes.items()}
        return provider_page(ctx, ctx.case_of(view), error, unsaved)
    return RedirectResponse(ctx.link("/provider", id=id, period=period) + "#case", 303)


def _record(
    ctx: RequestContext, run: Run | None, provider_id: str, note: str, changes: dict[str, Change]
) -> None:
    snapshot = take_snapshot(ProviderView(run, provider_id)) if run else None
    if run and not run.is_current():  # What was read may be of two runs.
        raise _overtaken()
    ctx.workbench.store.record(provider_id, actor=ctx.actor, snapshot=snapshot, note=note, **changes)


def _overtaken() -> ConflictError:
    return ConflictError(
        "A new run arrived while this page was open, so nothing was saved. Read its evidence, "
        "then save again."
    )


class CaseFields(BaseModel):
    """The fields of a case. Leave out those that are not meant. Null or empty clears one."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    status: Status = "new"
    owner: str | None = Field(default=None, max_length=LONGEST_OWNER)
    identified: Dollars = Field(default=None, description="The dollars found to be overpaid.")
    recovered: Dollars = Field(default=None, description="All the dollars paid back so far.")
    referred_to: str | None = Field(default=None, max_length=200, description="Where the case was referred.")

    def given(self) -> dict[str, str]:
        """The fields that were sent, as the store writes them."""
        values = self.model_dump(include=CaseFields.model_fields.keys() & self.model_fields_set)
        return {
            name: f"{value:.2f}" if isinstance(value, Decimal) else value or ""
            for name, value in values.items()
        }


class CaseEdit(CaseFields):
    """Changes to a case. Leave out what is to stay as it is. Null or empty clears a field."""

    note: str = Field(default="", max_length=LONGEST_NOTE)
    seen: CaseFields = Field(
        CaseFields(), description="The values that you read. If one has changed, the reply is 409."
    )


class CaseEvent(BaseModel):
    """One line of a case's history."""

    at: datetime
    actor: str | None = Field(description="Who acted. Null where that was not recorded.")
    field: store.Field
    value: str
    has_evidence: bool = Field(description="Whether the case holds the evidence of that moment.")


class CaseRecord(BaseModel):
    """Where a case stands, and how it got there."""

    name: str | None
    status: Status
    owner: str
    identified: Decimal | None
    recovered: Decimal | None
    referred_to: str
    history: list[CaseEvent] = Field(description="Oldest first.")


class CaseEvidence(api.Evidence):
    """The evidence that a case holds, with one page of the lines behind one of its findings."""

    summary: Summary


@api_router.get("/cases/{provider_id:path}")
def look_up_a_case(ctx: Ctx, provider_id: str) -> CaseRecord:
    """A case, also of a provider that the latest files lack."""
    history = find(ctx, provider_id, None).history
    case = ctx.workbench.store.case(provider_id)
    return CaseRecord.model_validate(vars(case) | {"history": history}, from_attributes=True)


@api_router.patch("/cases/{provider_id:path}")
def change_a_case(ctx: Ctx, provider_id: str, edit: CaseEdit) -> CaseRecord:
    """Add to a case's history, in the name of the token's holder and with the latest run's evidence."""
    find(ctx, provider_id, None)
    seen = edit.seen.given()
    changes = {field: Change(seen.get(field), value) for field, value in edit.given().items()}
    _record(ctx, ctx.run, provider_id, edit.note, changes)
    return look_up_a_case(ctx, provider_id)


@api_router.get("/held-evidence")
def read_held_evidence(
    ctx: Ctx,
    provider_id: str,
    event: Annotated[int, Query(description="A place in the case's history, from 1.")],
    kind: Annotated[str, Query(description="The finding whose lines to give.")] = "",
    page: Annotated[int, Query(ge=1, le=10**6, description=f"A page holds about {PAGE} lines.")] = 1,
) -> CaseEvidence:
    """The evidence as it stood at an event of a case."""
    held = find(ctx, provider_id, None).held(event)
    if held is None or (kind and kind not in {each.kind for each in held.findings}):
        raise HTTPException(404, "The case holds no such evidence.")
    return CaseEvidence(summary=held.summary, **dict(api.Evidence.of(held.lines_behind(kind), page)))
