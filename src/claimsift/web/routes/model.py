"""How good the ranking is, and what a review of a chosen size would catch."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from claimsift.core.errors import InputError
from claimsift.report import quality
from claimsift.web.routes.context import Ctx, OneRunRoute
from claimsift.web.state import libraries
from claimsift.web.state.cache import cached
from claimsift.web.state.run import Run
lazy from claimsift.web.views.capacity import Capacity

router = APIRouter(route_class=OneRunRoute)

Dollars = Annotated[float | None, Query(gt=0, le=10**12)]


@router.get("/model")
def model(
    ctx: Ctx,
    reviews: Annotated[int | None, Query(ge=0, le=10**9)] = None,
    review_cost: Dollars = None,
    miss_cost: Dollars = None,
) -> Response:
    capacity, metrics = _capacity(ctx.run), ctx.run.metrics
    if (review_cost is None) != (miss_cost is None):
        raise InputError("Give both the cost of a review and the cost of a missed case.")
    costs = (review_cost, miss_cost) if review_cost and miss_cost and capacity.periods else None
    if costs:
        reviews = capacity.cheapest(*costs)
    reviews = min(metrics["flagged"] if reviews is None else reviews, capacity.providers)
    return ctx.page("model", capacity=capacity, reviews=reviews, costs=costs, **_quality(ctx.run))


@cached
def _capacity(run: Run) -> Capacity:
    libraries.load()
    return Capacity(run.scores, run.period, run.metrics)


@cached
def _quality(run: Run) -> dict[str, Any]:
    libraries.load()
    return quality.page_context(run.metrics)
