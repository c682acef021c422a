"""All that one run said of one provider, in a form that needs no other file to be shown."""

from dataclasses import dataclass
from datetime import date, datetime

import polars as pl
from pydantic import BaseModel, Field


class Finding(BaseModel):
    """A finding, with what its rule said of itself. A store of format 1 has only the first four fields."""

    kind: str
    period: int | None
    amount: float | None
    claim_ids: list[str] | None
    detail: str = ""
    strength: float = 0
    role: str | None = None
    title: str = ""
    is_fact: bool = False
    innocent: str = ""
    proof: tuple[str, ...] = ()


class Reason(BaseModel):
    """A reason as it was worded."""

    text: str
    anonymous: str | None = Field(description="The same without anything that could name anyone.")


class Summary(BaseModel):
    """Who the provider was and how it stood. A store of format 1 has only `period` and `findings`."""

    run: int | None = None
    created: datetime | None = Field(default=None, description="When the run was made.")
    simulated: bool = False
    name: str | None = None
    specialty: str | None = None
    state: str | None = None
    role: str | None = None
    period: int | None = Field(default=None, description="Its last year with billing. Null for claims.")
    last_claim: date | None = Field(default=None, description="The day on which its last claim starts.")
    rank: int | None = None
    score: float | None = None
    paid: float | None = None
    exposure: float | None = None
    listings: list[str] = Field(
        default=[], description="What the exclusion lists and label files said of it."
    )
    reasons: list[Reason] = []
    findings: list[Finding] = []


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A provider's evidence as it stood in one run."""

    summary: Summary
    #: The lines of its findings. None where the run named only their claims.
    lines: pl.DataFrame | None = None

    @property
    def questioned(self) -> pl.DataFrame:
        """The lines in question or, failing those, the `kind` and `claim_id` of the findings' claims."""
        if self.lines is not None:
            return self.lines.drop_nulls("amount")
        claims = [(each.kind, claim) for each in self.summary.findings for claim in each.claim_ids or ()]
        return pl.DataFrame(claims, schema={"kind": pl.String, "claim_id": pl.String}, orient="row")
