"""The best method of each published study, trained on what was known, as rivals to the default ranker."""

import polars as pl

from claimsift import learn
from claimsift.features.paper import paper_tables
from claimsift.labels import Labels
from claimsift.sources import Dataset

TITLES = {
    "neural": "Published network (ROS-RUS)",
    "rarity": "Published forest (RUS 90:10)",
    "claims": "Published logistic regression",
}


def published_table(dataset: Dataset) -> pl.DataFrame:
    """The papers' inputs: for claims, or for the first of the public programs that is present."""
    table = next(iter(paper_tables(dataset).values()))
    parts = (rows.cast({pl.Float64: pl.Float32}) for rows in table.parts())
    return pl.concat(parts).sort("period", "provider_id", *table.categories)


def published_scores(table: pl.DataFrame, labels: Labels, period: int | None, seed: int) -> pl.DataFrame:
    """`provider_id` and each method's score, for the period. With nothing to learn from, only the ids."""
    known = labels.attach(table.filter(pl.col("period") <= period) if period else table)
    if labels.kind == "cases":
        known = known.with_columns(pl.col("label").fill_null(0))
    latest = known.filter(pl.col("period").eq_missing(period))
    known = known.drop_nulls("label")
    scores = latest.select("provider_id")
    if known["label"].n_unique() == 2 and not latest.is_empty():
        inputs = pl.exclude("provider_id", "period", "label")
        encoded = learn.Table.of(known.select(inputs))
        for name, learner in _learners(period, seed).items():
            learner.fit(encoded, known["label"].to_numpy())
            scores = scores.with_columns(pl.Series(name, learner.predict_proba(latest.select(inputs))[:, 1]))
    # The papers' table has a row for each specialty that a provider billed under.
    return scores.group_by("provider_id").max()


def _learners(period: int | None, seed: int) -> dict[str, learn.Learner]:
    if period is None:  # Claims have no year.
        return {"claims": learn.LogisticClassifier(class_weight="balanced", random_state=seed)}
    return {
        "neural": learn.NeuralNetClassifier(
            sampling=learn.ROSRUS(drop=0.75), scaling="minmax", random_state=seed
        ),
        "rarity": learn.like_spark("forest", sampling=learn.RUS("90:10"), random_state=seed),
    }
