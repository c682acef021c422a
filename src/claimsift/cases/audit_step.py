"""What a case's history records of an audit."""

from typing import Literal

from pydantic import BaseModel


def audit_id(fingerprint: str) -> str:
    """The name of the audit whose plan has this fingerprint."""
    return fingerprint[:10]


class AuditStep(BaseModel):
    """An audit was drawn from the case, joined it after being drawn elsewhere, or was appraised."""

    action: Literal["drawn", "joined", "appraised"]
    fingerprint: str
    #: The claims in the sample, and in the frame.
    size: int
    claims: int
    demand: float | None = None

    @property
    def id(self) -> str:
        """The audit's name."""
        return audit_id(self.fingerprint)

    def __str__(self) -> str:
        if self.demand is not None:
            return f"Audit {self.id} appraised: ${self.demand:,.2f} to demand"
        action = "drawn" if self.action == "drawn" else "joined the case, having been drawn outside it"
        return f"Audit {self.id} {action}: {self.size:,} of {self.claims:,} claims"
