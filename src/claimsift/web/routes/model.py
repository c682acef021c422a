"""How good the ranking is, and what a review of a chosen size would catch."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from claimsift.core.errors import InputError
from claimsift.report import quality, verdict
from claimsift.web.routes.context import AtDesk, OneRunRoute

router = APIRouter(route_class=OneRunRoute)

Dollars = Annotated[float | None, Query(gt=0, le=10**12)]


@router.get("/model")
def model(
    desk: AtDesk,
    reviews: Annotated[int | None, Query(ge=0, le=10**9)] = None,
    review_cost: Dollars = None,
    miss_cost: Dollars = None,
) -> Response:
    capacity, metrics = desk.run.capacity, desk.run.metrics
    if (review_cost is None) != (miss_cost is None):
        raise InputError("Give both the cost of a review and the cost of a missed case.")
    costs = (review_cost, miss_cost) if review_cost and miss_cost and capacity.periods else None
    if costs:
        reviews = capacity.cheapest(*costs)
    reviews = min(metrics["flagged"] if reviews is None else reviews, capacity.providers)
    return desk.page(
        "model",
        metrics=metrics,
        capacity=capacity,
        reviews=reviews,
        costs=costs,
        verdict=verdict.judge(metrics["quality"]),
        measures=verdict.MEASURES,
        standing=verdict.standing,
        curves=desk.run.curves,
        ceilings=quality.ceilings(metrics["quality"]) if metrics["quality"] else {},
        features=quality.strongest_features(metrics["features"]),
        flag_rates=quality.flag_rates(metrics["flag_rates"]),
    )
