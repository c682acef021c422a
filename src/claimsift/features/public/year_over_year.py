"""How a provider's year differs from its own year before."""

import polars as pl

from claimsift.features.measure import Measure, Topic, Unit, requiring

_paid, _earlier_paid = pl.col("paid"), pl.col("earlier_paid")

MEASURES = requiring(
    "the year before, for most of the same providers",
    Measure(
        "growth_in_payments",
        "{family} payments were {value} times the year before's",
        Unit.RATIO,
        Topic.CHANGE,
        # The floor keeps a few hundred dollars from looking like a surge.
        _paid / _earlier_paid.clip(lower_bound=1000),
        high=0.5,
        # A practice that opened or merged during the year before grows just as fast.
        is_context=True,
    ),
    Measure(
        "growth_in_paid_per_patient",
        "{family} payments a patient were {value} times the year before's",
        Unit.RATIO,
        Topic.CHANGE,
        _paid / pl.col("patients") / (_earlier_paid / pl.col("earlier_patients")),
        high=0.5,
    ),
    Measure(
        "paid_as_a_new_biller",
        "{value} in {family} payments after none the year before",
        Unit.DOLLARS,
        Topic.CHANGE,
        pl.when("has_history").then(pl.when(_earlier_paid.is_null()).then(_paid).otherwise(0)),
    ),
)


def with_year_before(facts: pl.DataFrame, earlier: pl.DataFrame | None) -> pl.DataFrame:
    """Add the year before's payments and patients, where the files follow the same providers through time.

    In a sample drawn afresh each year, who appears twice says how the sample was drawn, not how a provider
    behaves, and can give the label away. History is used only when most providers have one.
    """
    if earlier is None or 2 * facts["provider_id"].is_in(earlier["provider_id"].implode()).sum() < len(facts):
        earlier = facts.clear()
    before = earlier.select("provider_id", earlier_paid="paid", earlier_patients="patients")
    return facts.join(before, on="provider_id", how="left").with_columns(has_history=not earlier.is_empty())
