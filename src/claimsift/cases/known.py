"""Tell whether a cleared provider has new evidence, from what was known when it was cleared."""

from typing import Self

import polars as pl
from pydantic import BaseModel

#: A finding is clearly larger when its dollars have grown by half, and by at least this much.
_GROWTH, _SMALLEST_GROWTH = 1.5, 1000


class KnownFinding(BaseModel):
    """A finding as the investigator saw it."""

    kind: str
    period: int | None
    amount: float | None
    claim_ids: list[str] | None

    def is_outgrown_by(self, later: Self) -> bool:
        """Whether `later` is for clearly more dollars, or rests mostly on claims that this one lacks."""
        before, claims = self.amount or 0, set(later.claim_ids or ())
        if (later.amount or 0) >= max(before * _GROWTH, before + _SMALLEST_GROWTH):
            return True
        return len(claims.difference(self.claim_ids or ())) > len(claims) / 2


class Known(BaseModel):
    """The latest year of the results, and all of one provider's findings."""

    period: int | None
    findings: list[KnownFinding]

    @classmethod
    def of(cls, period: int | None, findings: pl.DataFrame) -> Self:
        """From the provider's rows of a table of findings."""
        return cls.model_validate({"period": period, "findings": findings.to_dicts()})

    def news(self, period: int | None, findings: pl.DataFrame) -> str | None:
        """What is new in a later run's year and in its findings on this provider, in words, if anything."""
        seen = {(each.kind, each.period): each for each in self.findings}
        for finding in self.of(period, findings.filter(pl.col("strength") > 0)).findings:
            earlier = seen.get((finding.kind, finding.period))
            if earlier is None:
                return "a new finding"
            if earlier.is_outgrown_by(finding):
                return "a finding that has grown"
        if period and period > (self.period or 0):
            return f"billing for {period}"
        return None
