"""From reviewed claims to the estimate, its limits and the amount to demand."""

from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from claimsift.audit.plan import Plan, Record
from claimsift.audit.review.reviews import Fault, ReviewError
from claimsift.audit.review.sheets import by_key, name_of
from claimsift.audit.statistics.demand import Basis, Reviewed, demand
from claimsift.audit.statistics.error_rate import error_rate
from claimsift.audit.statistics.estimates import project
from claimsift.report.formats import count, exact_money, plural

#: The two-sided levels that RAT-STATS prints.
_LEVELS = (0.8, 0.9, 0.95)
_BELOW_THE_LIMIT = {
    "guarded_limit": [
        "That is below RAT-STATS's limit, to allow for correctly paid claims that a sample can miss."
    ],
    "ceiling": [
        "That is below RAT-STATS's limit, which projects more than the payments in the frame can bear."
    ],
}
_ABOVE_ALL_PAID = (
    "The estimate is above all that was paid, because the drawn claims happen to be larger than the others."
)
_IS_REVIEWED = pl.col("correct_paid").is_not_null()


class Claim(Record):
    """A drawn claim and its review. Only a spare can be unreviewed or not counted."""

    stratum: int
    item: int
    claim_id: str
    covers: str
    spare: bool
    counted: bool
    paid: float
    correct_paid: float | None
    overpaid: float | None
    reason: str


class StratumResult(Record):
    """What one stratum's sample showed."""

    stratum: int
    claims: int
    size: int
    errors: int
    paid: float
    overpaid: float
    mean: float
    deviation: float
    estimate: float
    standard_error: float


class Limits(Record):
    """The limits at a two-sided level, and the t or z that gives them."""

    level: float
    multiplier: float
    lower: float
    upper: float


class Appraisal(Record):
    """What `appraisal.json` holds. Amounts are dollars, and an underpayment is a negative overpayment."""

    created: datetime
    #: These three are RAT-STATS's. The limit is one-sided at 90%.
    estimate: float
    standard_error: float
    lower_limit: float
    #: How far that limit is below the estimate, as a share of it. It is None unless the estimate is positive.
    precision: float | None
    #: The amount to demand, which of the figures it is, and the others that `statistics.demand` describes.
    demand: float
    demand_basis: Basis
    guarded_limit: float
    ceiling: float
    found: float
    #: What the demand would be without the spares, if they were counted.
    demand_without_spares: float | None
    #: The share of the frame's claims that were overpaid, with two-sided 90% limits.
    error_rate: float
    error_rate_lower: float
    error_rate_upper: float
    #: How many claims were counted, and how many of them were overpaid and underpaid.
    size: int
    errors: int
    underpaid: int
    limits: tuple[Limits, ...]
    strata: tuple[StratumResult, ...]
    claims: tuple[Claim, ...]
    plan: Plan

    @property
    def in_words(self) -> Wording:
        """What the appraisal shows, for any page or document."""
        design, scope = self.plan.design, self.plan.scope
        is_census, claims = self.size == design.claims, plural(design.claims, "claim")
        kind = "stratified" if len(design.strata) > 1 else "simple"
        sample = f"A {kind} random sample of {count(self.size)} was reviewed, out of {claims}"
        underpaid = f" and {count(self.underpaid)} underpaid" if self.underpaid else ""
        review = (
            f"{f'Every claim in scope was reviewed: {claims}' if is_census else sample} "
            f"dated {scope.first_day} to {scope.last_day}. "
            f"The review found {count(self.errors)} overpaid{underpaid}, by {exact_money(self.found)} in all."
        )
        remarks = []
        if not self.demand:
            conclusion = "It supports no demand."
        elif self.demand_basis == "found":
            why = (
                "and nothing is projected"
                if is_census
                else "since the sample is too uncertain to project more"
            )
            conclusion = f"The amount to demand is what was found, {why}."
        else:
            conclusion = f"With 90% confidence, at least {exact_money(self.demand)} was overpaid."
            remarks += _BELOW_THE_LIMIT.get(self.demand_basis, [])
        remarks += [_ABOVE_ALL_PAID] if self.estimate > design.paid else []
        return Wording(review, conclusion, " ".join(remarks))


class Wording(NamedTuple):
    """What was reviewed and found, what follows from it, and anything that could surprise a reader."""

    review: str
    conclusion: str
    remarks: str


def appraisal_of(plan: Plan, rows: pl.DataFrame) -> Appraisal:
    """Appraise the rows of `Audit.progress`. Raise ReviewError if a claim that is no spare is unreviewed."""
    if unreviewed := by_key(rows.filter(~_IS_REVIEWED, ~pl.col("spare"))):
        raise ReviewError(
            "These claims have no correct_paid, and no spare can take their place. Enter what should have "
            "been paid: 0 if no record supports the claim, or what was paid if it is right or exempt.",
            [Fault(key, f"{name_of(row)} is not reviewed") for key, row in unreviewed.items()],
        )
    # Spares count all together or not at all, so that nobody can stop at the one that suits them.
    rows = rows.with_columns(
        counted=~pl.col("spare") | _IS_REVIEWED.all(),
        overpaid=(pl.col("paid") - pl.col("correct_paid")).round(2),
    )
    counted = rows.filter("counted")
    strata = _by_stratum(plan, counted)
    sampled = [stratum.sampled for stratum in strata]
    projection, safe, rate = project(sampled), demand(strata, plan.scope.refunded), error_rate(sampled)
    planned = demand(_by_stratum(plan, rows.filter(~pl.col("spare"))), plan.scope.refunded)
    estimate, results = round(projection.estimate, 2), [_result(*each) for each in enumerate(strata, 1)]
    return Appraisal(
        created=datetime.now(UTC).replace(microsecond=0),
        estimate=estimate,
        standard_error=round(projection.standard_error, 2),
        lower_limit=round(safe.lower_limit, 2),
        precision=1 - safe.lower_limit / projection.estimate if estimate > 0 else None,
        demand=round(safe.amount, 2),
        demand_basis=safe.basis,
        guarded_limit=round(safe.guarded_limit, 2),
        ceiling=round(safe.ceiling, 2),
        found=round(safe.found, 2),
        demand_without_spares=round(planned.amount, 2) if counted["spare"].any() else None,
        error_rate=rate.rate,
        error_rate_lower=rate.lower,
        error_rate_upper=rate.upper,
        size=len(counted),
        errors=sum(result.errors for result in results),
        underpaid=len(counted.filter(pl.col("overpaid") < 0)),
        limits=tuple(
            Limits(
                level=level,
                multiplier=projection.multiplier(level),
                lower=round(low, 2),
                upper=round(high, 2),
            )
            for level, (low, high) in zip(_LEVELS, map(projection.limits, _LEVELS), strict=True)
        ),
        strata=tuple(results),
        claims=tuple(map(Claim.model_validate, rows.iter_rows(named=True))),
        plan=plan,
    )


def _by_stratum(plan: Plan, rows: pl.DataFrame) -> list[Reviewed]:
    return [
        Reviewed(stratum.claims, stratum.paid, own["paid"].to_numpy(), own["overpaid"].to_numpy())
        for stratum, own in zip(plan.design.strata, rows.partition_by("stratum"), strict=True)
    ]


def _result(number: int, stratum: Reviewed) -> StratumResult:
    return StratumResult(
        stratum=number,
        claims=stratum.claims,
        size=len(stratum.paid),
        errors=int((stratum.overpaid > 0).sum()),
        paid=round(stratum.paid.sum(), 2),
        overpaid=round(stratum.overpaid.sum(), 2),
        mean=stratum.overpaid.mean(),
        deviation=stratum.sampled.deviation,
        estimate=round(stratum.sampled.total, 2),
        standard_error=round(stratum.sampled.variance**0.5, 2),
    )
