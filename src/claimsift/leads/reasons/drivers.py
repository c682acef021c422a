"""Group a score's effects into drivers, and choose the reasons among them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from claimsift.features.catalog import MEASURES
from claimsift.features.measure import Topic
from claimsift.features.peers import Comparison, Peers
from claimsift.findings import RULES
from claimsift.findings.descriptions import Descriptions, describe_rules
from claimsift.findings.general.billed_after_exclusion import BilledAfterExclusion
from claimsift.findings.table import LISTED, Row
from claimsift.leads.model.cell import INPUT, CellModel
from claimsift.leads.model.model import Model
from claimsift.leads.providers import strength_column
from claimsift.leads.reasons.conduct import standing_out
from claimsift.leads.reasons.records import FindingReason, InputReason, MeasureReason, Reason
from claimsift.leads.reasons.shapley import Effects

MOST_REASONS = 3
#: How much an input of a study's model must move the log-odds to be a reason, and a measure to be context.
_SMALLEST_EFFECT, _SMALLEST_CONTEXT = 0.01, 0.1
#: A measure at these percentiles of its peers explains nothing.
_ORDINARY = range(31, 70)
_KINDS = {strength_column(kind): kind for kind in RULES}


@dataclass(frozen=True)
class Driver:
    """A topic of measures, a finding or an input of a study's model, and what it did to the score."""

    title: str
    #: The change in log-odds.
    effect: float
    #: For a topic: conduct that stands out, or else the measure that did most in the same direction, if any.
    reason: Reason | None = None
    #: The peers' whole distribution of that measure.
    comparison: Comparison | None = None
    #: Above 0 for a finding that stands out, which is a reason whatever it did to the score.
    priority: float = 0
    #: Whether it only moved the score, as size and who the patients are may. That is never a reason.
    is_context: bool = False


def drivers_of_each(
    model: Model[Any, Any],
    table: pl.DataFrame,
    effects: list[Effects],
    findings: pl.DataFrame,
    peers: Peers,
    rules: Descriptions | None = None,
) -> list[list[Driver]]:
    """The drivers of each row of one period, from the most raising to the most lowering.

    Without `rules`, a user's own rule goes by its kind.
    """
    titles = {kind: rule.title for kind, rule in (rules or describe_rules()).items()}
    # Billing while excluded remains a reason in the years after it.
    is_current = pl.col("period").eq_missing(period := table["period"].first())
    is_earlier_exclusion = (pl.col("kind") == BilledAfterExclusion.kind) & (pl.col("period") < (period or 0))
    own = findings.filter(pl.col("provider_id").is_in(table["provider_id"].implode())).filter(
        is_current | is_earlier_exclusion.fill_null(False)
    )
    details: dict[str, dict[str, Row]] = defaultdict(dict)
    for finding in (
        own.sort("period").select("provider_id", "kind", "detail", "strength").iter_rows(named=True)
    ):
        kind = finding["kind"]
        details[finding["provider_id"]][kind] = finding | {"title": titles.get(kind, kind)}
    rows = table.with_columns(standing_out=standing_out(table, peers)).iter_rows(named=True)
    return [
        _drivers(model, row, own_effects, details[row["provider_id"]], peers)
        for row, own_effects in zip(rows, effects, strict=True)
    ]


def strongest_reasons(drivers: Iterable[Driver]) -> list[Reason]:
    """The findings that stand out, and then the conduct that does, by what it did to the score."""
    grounds = sorted((each for each in drivers if not each.is_context), key=lambda driver: -driver.priority)
    return [each.reason for each in grounds if each.reason][:MOST_REASONS]


def context_of(drivers: Iterable[Driver]) -> list[Reason]:
    """The other measures that raised the score most."""
    raising = (each for each in drivers if each.is_context and each.effect >= _SMALLEST_CONTEXT)
    reasons: list[Reason] = [each.reason for each in raising if isinstance(each.reason, MeasureReason)]
    return reasons[:MOST_REASONS]


def title_of(column: str) -> str:
    """The name that a reader knows a column of the providers' tables by."""
    if column in MEASURES:
        return MEASURES[column].title
    return RULES[_KINDS[column]].title if column in _KINDS else column.removeprefix(INPUT)


def _drivers(
    model: Model[Any, Any], row: Mapping[str, Any], effects: Effects, details: Mapping[str, Row], peers: Peers
) -> list[Driver]:
    found = []
    topics: dict[Topic, Effects] = defaultdict(dict)
    for column, effect in effects.items():
        if isinstance(model, CellModel) and column.startswith(INPUT):
            name, card = title_of(column), model.card
            reason = InputReason(
                name, row[column], card.typical[name], card.table == "claims", bool(card.roles)
            )
            found.append(Driver(name, effect, reason, is_context=effect < _SMALLEST_EFFECT))
        elif column in MEASURES and row[column] is not None:
            topics[MEASURES[column].topic][column] = effect
    for kind, finding in details.items():
        effect, strength = effects.get(strength_column(kind), 0), finding["strength"]
        priority = math.inf if kind == BilledAfterExclusion.kind else strength * (strength >= LISTED)
        if effect or strength:
            stated = FindingReason(kind, finding["detail"], finding["title"])
            found.append(Driver(stated.title, effect, stated, priority=priority, is_context=not strength))
    found += [_topic_driver(topic, own, row, peers) for topic, own in topics.items()]
    return sorted(found, key=lambda driver: (-driver.effect, driver.title))


def _topic_driver(topic: Topic, effects: Effects, row: Mapping[str, Any], peers: Peers) -> Driver:
    total = sum(effects.values())
    conduct = sorted(effects.keys() & row["standing_out"], key=lambda name: (-effects[name], name))
    moving = [name for name in effects if effects[name] * total > 0 and MEASURES[name].phrase]
    for name in conduct or sorted(moving, key=lambda name: -abs(effects[name])):
        measure, beside = MEASURES[name], peers.compare(name, row)
        differs = beside and measure.unit.write(beside.value) != measure.unit.write(beside.median)
        if beside and (conduct or (differs and beside.percentile not in _ORDINARY)):
            figures = (beside.value, beside.median, beside.percentile, beside.peers, beside.group)
            reason = MeasureReason(name, *figures, row.get(measure.code_column) if conduct else None)
            return Driver(topic.value, total, reason, beside, is_context=not conduct)
    return Driver(topic.value, total, is_context=True)
