"""metrics.json: how the ranking was made, and how good it is."""

from typing import Any

import polars as pl

from claimsift.evaluate.flags import flag_rates
from claimsift.evaluate.ranking import assess
from claimsift.labels import Labels
from claimsift.leads.groups import GROUPS, groups
from claimsift.leads.model.ranker import Card
from claimsift.leads.providers import Evidence
from claimsift.leads.training.ranker import FEWEST_TO_LEARN_FROM

_HELD_OUT = "No provider was scored by a model that saw its own label."
_BY_PEERS = (
    "providers are ranked by how far, how surely and for how many dollars they stand apart from their peers, "
    "and by their findings. The risk score orders the list and is not a probability."
)


def describe_method(card: Card) -> str:
    """What was done and what the score means, in a sentence or two."""
    if card.method == "labels":
        return (
            f"A model learned from {card.positives:,} known cases. {_HELD_OUT} The risk score estimates how "
            "often a provider who bills like this is a known case; strong findings raise it further."
        )
    if card.method == "confirmed_cases":
        return (
            f"A model learned from {card.positives:,} confirmed cases, against the rest as background. "
            f"{_HELD_OUT} The risk score says how much a provider bills like those cases, and understates "
            "the true risk, since the background holds cases not yet found."
        )
    if card.stands_in_because:
        return f"{card.stands_in_because}, so it was not used. Instead, {_BY_PEERS}"
    if not card.positives:
        return (
            f"There were no known cases to learn from (no labels, or no positive among them), so {_BY_PEERS}"
        )
    return (
        f"The labels are too few to learn from ({card.positives:,} positive; a model needs "
        f"{FEWEST_TO_LEARN_FROM} providers of each class), so {_BY_PEERS}"
    )


def summarise(card: Card, evidence: Evidence, labels: Labels, scores: pl.DataFrame) -> dict[str, Any]:
    """The part of metrics.json that follows from the scores."""
    label, notes = scores["label"], labels.describe(scores)
    judged = scores
    if labels.kind == "cases":
        judged = scores.with_columns(label.fill_null(0))
    if unfamiliar := scores["unfamiliar"].sum():
        notes.append(
            f"{unfamiliar:,} providers bill mostly in programs, settings or kinds of file that the model "
            "did not train on. They are ranked against their peers, and marked so."
        )
    latest = scores.filter(pl.col("period").eq_missing(evidence.periods[-1]))
    return {
        "method": card.method,
        "summary": describe_method(card),
        "providers": len(latest),
        "rows": len(scores),
        "flagged": latest["flagged"].sum(),
        "labels": {
            "positive": (label == 1).sum(),
            "negative": (label == 0).sum(),
            "unlabelled": label.null_count(),
        },
        "quality": assess(judged, seed=card.seed, fair_sample=labels.kind != "cases"),
        "flag_rates": flag_rates(
            groups(evidence).join(latest.select("provider_id", "flagged"), on="provider_id"), GROUPS
        ),
        "notes": notes,
    }
