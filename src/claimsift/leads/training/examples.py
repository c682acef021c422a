"""The labelled rows that models learn from: every positive, and enough negatives."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from claimsift.core.hashing import remix
from claimsift.leads.model.inputs import Inputs

#: A model draws this many negatives for each positive, and never fewer than the floor if it can.
_NEGATIVES_PER_POSITIVE, _FEWEST_NEGATIVES = 10, 3000
#: With this many positive providers, the learners and the outlier score count equally.
_POSITIVES_FOR_HALF_SHARE = 20
#: The same beside the prior, which has learned from hundreds of cases itself.
_POSITIVES_BESIDE_THE_PRIOR = 100
#: The same for confirmed cases, which are learned against a background that holds others like them.
_CASES_FOR_HALF_SHARE = 80
#: A cleared provider looked like a case and was not, so it teaches more than one of the background.
_WEIGHT_OF_A_CLEARED_CASE = 10


@dataclass(frozen=True)
class Examples:
    """Rows of a pool. Every choice among them goes by the provider's hash, never by another row's label."""

    inputs: Inputs
    #: row (its place in `inputs`), provider (its hash), period, label, sampling_weight (how many
    #: rows of the full data it stands for), and cleared (a negative that was reviewed, among background).
    rows: pl.DataFrame
    #: Whether the positives are confirmed cases, and so no fair sample.
    only_cases: bool = False

    @property
    def labels(self) -> NDArray[np.int8]:
        """1 or 0 for each row."""
        return self.rows["label"].to_numpy()

    @property
    def positives(self) -> int:
        """How many providers are positive."""
        return self.rows.filter(label=1)["provider"].n_unique()

    def read(self) -> Inputs:
        """The inputs of these rows."""
        return self.inputs.take(self.rows["row"].to_numpy())

    def where(self, chosen: NDArray[np.bool_]) -> Examples:
        """The chosen rows."""
        return replace(self, rows=self.rows.filter(chosen))

    def shuffled(self, salt: int) -> pl.Series:
        """A number for each row that orders providers at random."""
        return pl.Series(remix(self.rows["provider"].to_numpy(), salt))

    def halves(self, salt: int) -> NDArray[np.bool_]:
        """Split the providers in two, with half of the positive ones on each side."""
        ranks = self.rows.with_columns(order=self.shuffled(salt)).select(
            pl.col("order").rank("dense").over(pl.col("label").max().over("provider"))
        )
        return (ranks.to_series() % 2 == 0).to_numpy()

    def draw(self, salt: int) -> Examples:
        """All positives and cleared cases, and a draw of each year's negatives in step with its positives.

        Recent years hold few positives only because exclusions lag. Matching on the year takes that away.
        """
        label = pl.col("label").cast(pl.Int64)
        wanted = pl.max_horizontal(_NEGATIVES_PER_POSITIVE, _FEWEST_NEGATIVES / label.sum())
        is_known = (label == 1) | pl.col("cleared")
        place = pl.col("order").rank("ordinal").over("period", is_known)
        kept = is_known | (place <= wanted * label.sum().over("period"))
        negatives = pl.col("sampling_weight").filter(~is_known).sum()
        share_of_year = label.sum().over("period") / label.sum()
        rows = (
            self.rows.with_columns(order=self.shuffled(salt), negatives=negatives * share_of_year)
            .filter(kept)
            .with_columns(
                sampling_weight=pl.when(is_known)
                .then(1.0)
                .otherwise(pl.col("negatives") / pl.len().over("period", is_known))
            )
        )
        return replace(self, rows=rows.drop("order", "negatives"))

    def training_weights(self) -> NDArray[np.float64]:
        """Weights that keep the years in step, with each negative counting once on average."""
        sampling_weight = pl.col("sampling_weight")
        weights = (
            pl.when(label=1)
            .then(1.0)
            .when("cleared")
            .then(_WEIGHT_OF_A_CLEARED_CASE)
            .otherwise(sampling_weight / sampling_weight.filter(label=0, cleared=False).mean())
        )
        return self.rows.select(weights).to_series().to_numpy()

    def learned_share(self, *, has_prior: bool) -> float:
        """From 0 to 1: how far what is learned from these rows should replace the unlabelled score.

        Cases that came off the top of that very ranking only echo it, and a model of them orders the rest
        worse than it did. So a confirmed case counts only if that ranking would have missed it.
        """
        if not self.only_cases:
            half = _POSITIVES_BESIDE_THE_PRIOR if has_prior else _POSITIVES_FOR_HALF_SHARE
            return self.positives / (self.positives + half)
        rows = self.rows.with_columns(score=self.inputs.unlabelled_score[self.rows["row"].to_numpy()])
        rows = rows.sort("score", "provider", "period", descending=True)
        missed = rows.filter(pl.col("sampling_weight").cum_sum() > pl.sum("label"), label=1)[
            "provider"
        ].n_unique()
        return missed / (missed + _CASES_FOR_HALF_SHARE)
