"""From scores to the list that an investigator works through."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import polars as pl

from claimsift.findings.general.billed_after_exclusion import BilledAfterExclusion
from claimsift.findings.table import LISTED, STRONG
from claimsift.labels import Labels
from claimsift.leads.analysis import Analysis
from claimsift.leads.model.cell import HAS_INPUTS, CellModel
from claimsift.leads.model.model import Model
from claimsift.leads.providers import ProviderTables
from claimsift.leads.reasons.conduct import standing_out
from claimsift.leads.reasons.drivers import context_of, drivers_of_each, strongest_reasons, title_of
from claimsift.leads.reasons.records import ReasonsByProvider
from claimsift.leads.reasons.shapley import Effects, shapley_values

_COLUMNS = ("rank", "provider_id", "name", "specialty", "state", "period", "score", "percentile", "paid")
_UNFAMILIAR = "Ranked against its peers: most of its billing is of a kind that the model was not trained on."
_NO_INPUTS = "Scored by the default ranker: it has no row in the table that the study's model reads."
_STRONGEST_SHOWN = 15
#: Findings from this strength are all as sure, so their dollars order them.
_CERTAIN = 8
#: A list is not filled from further down the ranking than this many times its length.
_MOST_PASSED_OVER = 20


@dataclass(frozen=True)
class LeadList:
    """The leads in order, and why they are there."""

    table: pl.DataFrame
    reasons: ReasonsByProvider
    #: What else raised each one's score, such as its size or its patients.
    context: ReasonsByProvider
    #: The name, title and share of all movement of the columns that moved the leads' scores most.
    features: list[dict[str, str | float]]


def capacity(providers: int, top: int | None) -> int:
    """How many providers can be reviewed: `top`, or 1% of them, from 50 to 1,000."""
    return top or min(max(round(providers / 100), 50), 1000)


def score_table(
    model: Model[Any, Any], providers: ProviderTables, labels: Labels, top: int | None
) -> pl.DataFrame:
    """Every provider-period, best first within each period. `flagged` marks those within capacity."""
    tables = []
    for period in providers.periods:
        rows = providers.scan(period).select("provider_id", "period", "paid", "exposure").collect()
        rows = labels.attach(rows.hstack(model.score(providers, period)))
        rows = rows.with_columns(outcome=labels.outcomes_to_measure(rows))
        tables.append(
            rows.sort("score", "paid", "provider_id", descending=[True, True, False], nulls_last=True).select(
                "provider_id",
                "period",
                "score",
                flagged=pl.int_range(pl.len()) < capacity(len(rows), top),
                label="label",
                percentile=(100 * pl.col("score").rank("max").cast(pl.Float64) / pl.len()).round(3),
                paid="paid",
                exposure="exposure",
                unfamiliar="unfamiliar",
                outcome="outcome",
            )
        )
    return pl.concat(tables)


def list_leads(
    model: Model[Any, Any], analysis: Analysis, scores: pl.DataFrame, decided: pl.Series, top: int | None
) -> LeadList:
    """The latest period's leads: billing while excluded, then strong findings, then the best scores.

    Providers that an investigator has `decided` are left off. So are those known or cleared in the label
    files, unless they billed while excluded, and those with nothing in their conduct that stands out.
    """
    period, labels = analysis.providers.periods[-1], analysis.labels
    latest = scores.filter(pl.col("period").eq_missing(period))
    length, has_learned = capacity(len(latest), top), model.card.has_learned
    is_known = pl.col("provider_id").is_in(pl.concat([labels.already_known, labels.cleared]).implode())
    is_excluded = pl.col("is_excluded").fill_null(False)
    # Until a model has learned from known cases, any pattern says more than its score does.
    is_ahead = pl.col("strength") >= (STRONG if has_learned else LISTED)
    candidates = latest.join(
        _priorities(analysis.findings.table, period), on="provider_id", how="left", maintain_order="left"
    ).filter(~pl.col("provider_id").is_in(decided.implode()), ~is_known | is_excluded)
    ahead = candidates.filter(is_excluded | is_ahead).sort(
        "is_excluded", "strength", "amount", descending=True, maintain_order=True
    )
    if period and has_learned:
        # A national file holds thousands of strong patterns, which must not crowd out what was learned.
        ahead = ahead.filter(is_excluded | ((~is_excluded).cum_sum() <= length / 2))
    rest = candidates.join(ahead, on="provider_id", how="anti", maintain_order="left")
    if not isinstance(model, CellModel):
        grounded = _with_grounds(rest.head(_MOST_PASSED_OVER * length), analysis.providers)
        others = rest.join(grounded, on="provider_id", how="anti", maintain_order="left")
        # A list that has room for everyone singles nobody out.
        rest = pl.concat([grounded, others]) if len(latest) <= length else grounded
    best = pl.concat([ahead, rest]).head(length)
    ranked = best.select("provider_id", "score", "percentile", "unfamiliar", found_as="role").with_row_index(
        "rank", offset=1
    )
    table = analysis.providers.scan(period).join(ranked.lazy(), on="provider_id").sort("rank").collect()
    peers = analysis.providers.peers(period)
    effects = shapley_values(model, table, peers)
    drivers = drivers_of_each(
        model, table, effects, analysis.findings.table, peers, analysis.rules.descriptions
    )
    return LeadList(
        table.select(*_COLUMNS, "exposure", note=scoring_note(table), role=pl.coalesce("found_as", "role")),
        dict(zip(table["provider_id"], map(strongest_reasons, drivers), strict=True)),
        dict(zip(table["provider_id"], map(context_of, drivers), strict=True)),
        _strongest_features(effects),
    )


def scoring_note(table: pl.DataFrame) -> pl.Expr:
    """Why a row of the providers' table, with its `unfamiliar`, was not scored by the model itself."""
    lacks_inputs = ~pl.col(HAS_INPUTS) if HAS_INPUTS in table.columns else False
    return pl.when("unfamiliar").then(pl.lit(_UNFAMILIAR)).when(lacks_inputs).then(pl.lit(_NO_INPUTS))


def _with_grounds(candidates: pl.DataFrame, providers: ProviderTables) -> pl.DataFrame:
    """Those with a finding or with conduct that stands out, in the same order."""
    period = providers.periods[-1]
    table = providers.scan(period).join(candidates.lazy(), on="provider_id", how="semi").collect()
    standing = table["provider_id"].filter(standing_out(table, providers.peers(period)).list.len() > 0)
    return candidates.filter(
        pl.col("strength").is_not_null() | pl.col("provider_id").is_in(standing.implode())
    )


def _priorities(findings: pl.DataFrame, period: int | None) -> pl.DataFrame:
    """For each provider with a finding of some strength: what orders it, and the role concerned."""
    is_excluded = pl.col("kind") == BilledAfterExclusion.kind
    has_strength = pl.col("period").eq_missing(period) & (pl.col("strength") > 0)
    return (
        findings.filter(is_excluded | has_strength)
        .sort(is_excluded, "strength", "kind", descending=True)
        .group_by("provider_id")
        .agg(
            pl.first("role"),
            pl.max("amount"),
            pl.max("strength").clip(upper_bound=_CERTAIN),
            is_excluded=is_excluded.any(),
        )
    )


def _strongest_features(effects: list[Effects]) -> list[dict[str, str | float]]:
    moved: Counter[str] = Counter()
    for own in effects:
        moved.update({column: abs(effect) for column, effect in own.items()})
    return [
        {"name": column, "title": title_of(column), "share": round(amount / moved.total(), 4)}
        for column, amount in moved.most_common(_STRONGEST_SHOWN)
        if amount > 0
    ]
