"""An explanation in words and numbers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from claimsift.features.catalog import MEASURES
from claimsift.features.measure import Measure, Topic
from claimsift.features.peers import Comparison, Peers
from claimsift.findings import RULES
from claimsift.leads.providers import strength_column
from claimsift.leads.reasons.shapley import Explanation

MOST_REASONS = 3
#: A reason must have moved the log-odds by this much, and its value must lie outside the peers' middle.
_SMALLEST_EFFECT = 0.01
_ORDINARY = range(31, 70)

_KINDS = {strength_column(kind): kind for kind in RULES}


@dataclass(frozen=True)
class Driver:
    """A topic of measures, or a finding, and what it did to the score."""

    title: str
    #: The change in log-odds.
    effect: float
    #: The finding, or the measure that did most in the same direction, in words. None if none stands out.
    sentence: str | None = None
    measure: Measure | None = None
    comparison: Comparison | None = None


def drivers_of_each(
    table: pl.DataFrame, explanation: Explanation, findings: pl.DataFrame, peers: Peers
) -> list[list[Driver]]:
    """The drivers of each row of one period's evidence. `findings` may hold other providers and periods."""
    own = findings.join(
        table.select("provider_id", "period"), on=["provider_id", "period"], how="semi", nulls_equal=True
    )
    details: dict[str, dict[str, str]] = defaultdict(dict)
    for provider, kind, detail in own.select("provider_id", "kind", "detail").iter_rows():
        details[provider][kind] = detail
    return [
        _drivers(
            row, dict(zip(explanation.columns, effects, strict=True)), details[row["provider_id"]], peers
        )
        for row, effects in zip(table.iter_rows(named=True), explanation.effects.tolist(), strict=True)
    ]


def _drivers(
    row: Mapping[str, Any], effects: Mapping[str, float], details: Mapping[str, str], peers: Peers
) -> list[Driver]:
    """What moved one provider's score, from the most raising to the most lowering.

    `row` is its evidence, `effects` its explanation by column, and `details` its findings by kind.
    """
    found = []
    topics: dict[Topic, dict[str, float]] = defaultdict(dict)
    for column, effect in effects.items():
        if column in MEASURES and row[column] is not None:
            topics[MEASURES[column].topic][column] = effect
        elif (kind := _KINDS.get(column, "")) in details and row[column]:
            found.append(Driver(RULES[kind].title, effect, details[kind].removesuffix(".")))
    found += [_topic_driver(topic, own, row, peers) for topic, own in topics.items()]
    return sorted(found, key=lambda driver: (-driver.effect, driver.title))


def reasons(found: Iterable[Driver]) -> list[str]:
    """The sentences of the drivers that raised the score most."""
    raising = [each.sentence for each in found if each.sentence and each.effect >= _SMALLEST_EFFECT]
    return raising[:MOST_REASONS]


def title_of(column: str) -> str:
    """The plain-language name of a column of evidence."""
    return MEASURES[column].title if column in MEASURES else RULES[_KINDS[column]].title


def _topic_driver(topic: Topic, effects: dict[str, float], row: Mapping[str, Any], peers: Peers) -> Driver:
    total = sum(effects.values())
    for name in sorted(effects, key=lambda name: -effects[name] * total):
        measure = MEASURES[name]
        if measure.phrase and effects[name] * total > 0:
            comparison = peers.compare(name, row["peer_group"], row[name])
            differs = measure.unit.write(comparison.value) != measure.unit.write(comparison.median)
            if differs and comparison.percentile not in _ORDINARY:
                return Driver(topic.value, total, _sentence(measure, comparison), measure, comparison)
    return Driver(topic.value, total)


def _sentence(measure: Measure, comparison: Comparison) -> str:
    said = measure.say(comparison.value)
    who = " ".join(filter(None, [f"{comparison.peers:,}", comparison.group, "providers"]))
    median = measure.unit.write(comparison.median)
    place = f"{_ordinal(comparison.percentile)} percentile"
    return f"{said[0].upper()}{said[1:]}; the median of {who} is {median} ({place})"


def _ordinal(number: int) -> str:
    suffix = "th" if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"
