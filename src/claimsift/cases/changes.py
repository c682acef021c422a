"""Tell what a later run adds to earlier evidence, and whether that is enough to reopen a cleared case."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from claimsift.cases.snapshot import Finding, Snapshot

#: A finding is clearly larger when its dollars have grown by half, and by at least this much.
_GROWTH, _SMALLEST_GROWTH = 0.5, 1000
#: Less than a year, since a provider's last claim of one year need not be as late as that of the year before.
_ANOTHER_YEAR = timedelta(days=300)
_SERVICE = ("provider_id", "kind", "biller_id", "patient_id", "service_date", "code")
_IN_QUESTION = pl.col("amount").is_not_null()


def are_new(lines: pl.DataFrame, earlier: pl.DataFrame) -> pl.Series:
    """Whether each of `lines` is in question, and is not among the `earlier` lines in question.

    Lines are matched by their service and not by their ids, which an extract may number afresh. Where a
    service now has more lines than it had, those on unseen claims are the new ones. Evidence from before
    lines were kept has only claim ids, and is matched by those.
    """
    service = [name for name in _SERVICE if name in earlier.columns]
    claim = [*service, "claim_id"]
    seen = earlier.select(claim).unique().with_columns(is_seen=True)
    rows = lines.select(*claim, "amount").with_row_index("row").filter(_IN_QUESTION)
    rows = rows.join(seen, on=claim, how="left", nulls_equal=True)
    if "service_date" in service:
        new = (
            rows.join(earlier.group_by(service).len("held"), on=service, how="left", nulls_equal=True)
            .sort("is_seen", "row", nulls_last=True)
            .filter(pl.int_range(pl.len()).over(service) >= pl.col("held").fill_null(0))
        )
    else:
        new = rows.filter(pl.col("is_seen").is_null())
    return pl.int_range(len(lines), dtype=pl.UInt32, eager=True).is_in(new["row"].implode()).alias("is_new")


def line_totals(lines: pl.DataFrame) -> pl.DataFrame:
    """Each provider's `lines` and their `amount`. A line that several findings question counts once."""
    once = lines.group_by("provider_id", "biller_id", "claim_id", "line_number").agg(pl.max("amount"))
    return once.group_by("provider_id").agg(pl.sum("amount").round(2), lines=pl.len())


@dataclass(frozen=True)
class Changes:
    """What a provider's evidence has gained since a decision. Only findings that stand out count."""

    #: The `kind` and `period` of each finding that is new or has grown.
    findings: tuple[tuple[str, int | None], ...]
    #: How many lines in question are new, and their dollars.
    lines: int
    amount: float
    #: Why the provider deserves another look, in words that name nobody. A few more lines are no reason.
    grounds: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.findings or self.grounds)


def changes_since(before: Snapshot, now: Snapshot, decided: date) -> Changes:
    """Compare a provider's evidence with that on which its case was decided, on the day `decided`."""
    seen = {(each.kind, each.period): each for each in before.summary.findings}
    standing_out = [each for each in now.summary.findings if each.strength > 0]
    new = None
    if now.lines is not None:
        new = now.lines.filter(are_new(now.lines, before.questioned))
        new = new.filter(pl.col("kind").is_in([each.kind for each in standing_out]))
    findings, grounds = [], {}
    for finding in standing_out:
        earlier = seen.get(key := (finding.kind, finding.period))
        dollars, share = _growth(finding, earlier, now, new)
        if earlier is None:
            grounds["a new finding"] = True
        elif share > 0.5 or dollars >= max((earlier.amount or 0) * _GROWTH, _SMALLEST_GROWTH):
            grounds["a finding that has grown"] = True
        if earlier is None or share or dollars > 0:
            findings.append(key)
    totals = [] if new is None else line_totals(new).select("lines", "amount").rows()
    lines, amount = totals[0] if totals else (0, 0.0)
    return Changes(tuple(findings), lines, amount, (*grounds, *_later_billing(before, now, decided)))


def _growth(
    finding: Finding, earlier: Finding | None, now: Snapshot, new: pl.DataFrame | None
) -> tuple[float, float]:
    """The dollars that a finding has gained, and the share of its lines that are new."""
    if new is None or finding.period:  # Public files have totals, and no lines.
        return (finding.amount or 0) - ((earlier and earlier.amount) or 0), 0
    own = new.filter(kind=finding.kind)
    return float(own["amount"].sum()), len(own) / max(len(now.questioned.filter(kind=finding.kind)), 1)


def _later_billing(before: Snapshot, now: Snapshot, decided: date) -> list[str]:
    """Another year of the provider's own billing, in words."""
    period, last_claim = now.summary.period, now.summary.last_claim
    if period and period > (before.summary.period or 0):
        return [f"billing for {period}"]
    # Where the last claim was not recorded, it cannot have been later than the decision.
    if last_claim and last_claim - (before.summary.last_claim or decided) >= _ANOTHER_YEAR:
        return [f"another year of billing, up to {last_claim:%B %Y}"]
    return []
