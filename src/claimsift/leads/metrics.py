"""metrics.json: how the ranking was made, and how good it is."""

from typing import Any

import polars as pl

from claimsift.evaluate.flags import flag_rates
from claimsift.evaluate.ranking import assess
from claimsift.features.cautions import cautions
from claimsift.features.table import measures_off
from claimsift.leads.analysis import Analysis
from claimsift.leads.model.model import Card

_PLACES = {"Metropolitan": 3.99, "Micropolitan": 6.99, "Small town": 9.99, "Rural": 10.99}


def describe_ranking(card: Card, analysis: Analysis, scores: pl.DataFrame) -> dict[str, Any]:
    """The content of metrics.json, except the strongest features."""
    labels, dataset, providers = analysis.labels, analysis.dataset, analysis.providers
    label = scores["label"]
    notes = [*cautions(dataset), *labels.describe(scores)]
    if unfamiliar := scores["unfamiliar"].sum():
        notes.append(
            f"{unfamiliar:,} providers bill mostly in programs, settings or kinds of file that the model "
            "did not train on. They are ranked against their peers, and marked so."
        )
    quality = assess(scores.with_columns(label="outcome"), seed=card.seed, fair_sample=labels.is_fair_sample)
    table = providers.scan(providers.periods[-1])
    latest = scores.filter(pl.col("period").eq_missing(providers.periods[-1]))
    groups = _groups(table).join(latest.select("provider_id", "flagged"), on="provider_id")
    metrics = {
        "method": card.method,
        "summary": card.describe(),
        "providers": len(latest),
        "rows": len(scores),
        "flagged": latest["flagged"].sum(),
        "labels": {
            "positive": (label == 1).sum(),
            "negative": (label == 0).sum(),
            "unlabelled": label.null_count(),
        },
        "quality": quality,
        "flag_rates": flag_rates(groups, groups.drop("provider_id", "flagged").columns),
        "notes": [*notes, *dataset.notes],
        "features_off": measures_off(table),
        "rules_off": analysis.findings.off,
    }
    if quality and not scores["paid"].count():  # A user's own table may have no dollars to compare with.
        alone = {
            name: {end: quality[name][end] for end in ("value", "low", "high")}
            for name in ("auc", "recall_top_10_percent")
        }
        metrics |= {"quality": None, "quality_without_baseline": alone}
    return metrics


def _groups(table: pl.LazyFrame) -> pl.DataFrame:
    """The groups by which a list can be checked for merely picking on the large, the rural or the sick."""
    unknown = pl.repeat(None, pl.len(), dtype=pl.Float32)
    rurality = pl.coalesce(pl.col("^provider_rurality$"), unknown)
    sickness = pl.coalesce(pl.col("^.*_patient_sickness$"), unknown)
    return table.select(
        "provider_id",
        "specialty",
        "state",
        _bands(rurality, _PLACES).alias("rurality"),
        _fifths(pl.col("paid"), "Smallest", "Largest").alias("size"),
        _fifths(sickness, "Healthiest", "Sickest").alias("patient sickness"),
    ).collect()


def _bands(value: pl.Expr, upper_bounds: dict[str, float]) -> pl.Expr:
    band = pl.coalesce(pl.when(value <= bound).then(pl.lit(name)) for name, bound in upper_bounds.items())
    return band.cast(pl.Enum(list(upper_bounds)))


def _fifths(value: pl.Expr, lowest: str, highest: str) -> pl.Expr:
    names = [f"{lowest} fifth", "Second fifth", "Middle fifth", "Fourth fifth", f"{highest} fifth"]
    return _bands(value.rank("min") / value.count(), {name: n / 5 for n, name in enumerate(names, start=1)})
