"""From scores to the list that an investigator works through."""

import numpy as np
import polars as pl

from claimsift.labels import Labels
from claimsift.leads.model.ranker import Model
from claimsift.leads.providers import Evidence
from claimsift.leads.reasons import drivers
from claimsift.leads.reasons.shapley import Explanation, explain

LEAD_COLUMNS = (
    *("rank", "provider_id", "name", "specialty", "state", "period", "score", "percentile"),
    *("paid", "exposure", "reasons", "note"),
)
UNFAMILIAR = "Ranked against its peers: most of its billing is of a kind that the model was not trained on."
NO_REASON = "Nothing in its billing stands out from its peers"
#: Of a provider's score among its period's.
PERCENTILE = (100 * pl.col("score").rank("max").cast(pl.Float64) / pl.len()).round(3)

_STRONGEST_SHOWN = 15


def capacity(providers: int, top: int | None) -> int:
    """How many providers can be reviewed: `top`, or 1% of them, from 50 to 1,000."""
    return top or min(max(round(providers / 100), 50), 1000)


def is_flagged(providers: int, top: int | None) -> pl.Expr:
    """Whether each of a period's providers, best first, is within capacity."""
    return pl.int_range(pl.len()) < capacity(providers, top)


def score_table(model: Model, evidence: Evidence, labels: Labels, top: int | None) -> pl.DataFrame:
    """Every provider-period, best first within each period. `flagged` marks those within capacity."""
    tables = []
    for period in evidence.periods:
        rows = evidence.scan(period).select("provider_id", "period", "paid", "exposure").collect()
        rows = labels.attach(rows.hstack(model.score(evidence, period)))
        tables.append(
            rows.sort("score", "paid", "provider_id", descending=[True, True, False]).select(
                "provider_id",
                "period",
                "score",
                flagged=is_flagged(len(rows), top),
                label="label",
                percentile=PERCENTILE,
                paid="paid",
                exposure="exposure",
                unfamiliar="unfamiliar",
            )
        )
    return pl.concat(tables)


def list_leads(
    model: Model,
    evidence: Evidence,
    scores: pl.DataFrame,
    findings: pl.DataFrame,
    known: pl.Series,
    top: int | None,
) -> tuple[pl.DataFrame, Explanation]:
    """The latest period's best providers that are not `known` already, each with its reasons."""
    period = evidence.periods[-1]
    latest = scores.filter(pl.col("period").eq_missing(period))
    best = latest.filter(~pl.col("provider_id").is_in(known.implode())).head(capacity(len(latest), top))
    ranked = best.select("provider_id", "score", "percentile", "unfamiliar").with_row_index("rank", offset=1)
    table = evidence.scan(period).join(ranked.lazy(), on="provider_id").sort("rank").collect()

    peers = evidence.peers(period)
    explanation = explain(model, table.drop("unfamiliar"), peers)
    found_for_each = drivers.drivers_of_each(table, explanation, findings, peers)
    sentences = [drivers.reasons(found) or [NO_REASON] for found in found_for_each]
    leads = table.with_columns(
        reasons=pl.Series(sentences, dtype=pl.List(pl.String)),
        note=pl.when("unfamiliar").then(pl.lit(UNFAMILIAR)),
    )
    return leads.select(LEAD_COLUMNS), explanation


def strongest_features(explanation: Explanation) -> list[dict[str, str | float]]:
    """The measures and findings that moved the leads' scores most, each with its share of all movement."""
    moved = np.abs(explanation.effects).sum(axis=0)
    return [
        {
            "name": explanation.columns[place],
            "title": drivers.title_of(explanation.columns[place]),
            "share": round(float(moved[place] / moved.sum()), 4),
        }
        for place in np.argsort(-moved, kind="stable")[:_STRONGEST_SHOWN]
        if moved[place] > 0
    ]
