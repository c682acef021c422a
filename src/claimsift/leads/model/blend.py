"""Trees, a small network and the standing among peers, blended in log-odds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from claimsift.leads.model.forest import Forest
from claimsift.leads.model.inputs import Floats, Inputs, Vocabulary
from claimsift.leads.training.examples import Examples

# The learners' libraries take a second to load, which a ranking without labels is spared.
if TYPE_CHECKING:
    from claimsift.learn import NeuralNetClassifier, Table

# LightGBM's defaults learn nothing from a rare class. Small, damped trees do.
TREES = {
    "objective": "binary",
    "num_iterations": 120,
    "learning_rate": 0.1,
    "num_leaves": 16,
    "min_data_in_leaf": 20,
    "lambda_l2": 10,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "use_missing": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}
NETWORK: dict[str, Any] = {
    "hidden_layers": (64, 32),
    "batch_size": 128,
    "learning_rate": 0.003,
    "dropout": 0.3,
    "l2": 0.0005,
}
NETWORK_STEPS = 800
SHARE_OF_TREES = 0.6
#: A specialty's or state's rate is pulled toward the overall one by this many imagined positives.
PRIOR_POSITIVES = 5
_PARTS_FOR_RATES = 5


@dataclass(frozen=True)
class Blend:
    """The learners of one fit."""

    #: For each category, the log of each level's positives over those expected.
    rates: list[Floats]
    forest: Forest
    network: "NeuralNetClassifier"
    #: The learners' share of the blend. A handful of cases may nudge the ranking, not replace it.
    trust: float

    @classmethod
    def fit(
        cls, examples: Examples, vocabulary: Vocabulary, trust: float, seed: int, *, randomised: bool
    ) -> "Blend":
        """Fit on one core. `randomised` trees draw their split points at random."""
        import lightgbm

        from claimsift.learn import NeuralNetClassifier

        inputs, labels, weights = examples.read(), examples.labels, examples.training_weights()
        sizes = [len(levels) + 1 for levels in vocabulary.categories.values()]
        rates = _rates(inputs, sizes, labels, weights)
        numbers = _for_trees(inputs, rates)
        # A rate that counted the provider's own label would seem surer to the trees than it is.
        parts = examples.shuffled(seed + 2).to_numpy() % _PARTS_FOR_RATES
        for part in np.unique(parts):
            own = parts == part
            of_others = _rates(inputs, sizes, labels, np.where(own, 0, weights))
            numbers[-len(rates) :, own] = _look_up(of_others, inputs.categories[:, own])
        monotone = vocabulary.monotone + [1] * (len(numbers) - len(vocabulary.monotone))
        settings = TREES | {"extra_trees": randomised, "monotone_constraints": monotone, "seed": seed}
        booster = lightgbm.train(
            settings, lightgbm.Dataset(numbers.T, labels, weight=weights), keep_training_booster=True
        )

        epochs = int(np.clip(NETWORK_STEPS * NETWORK["batch_size"] / len(labels), 5, 40))
        network = NeuralNetClassifier(
            **NETWORK, epochs=epochs, batch_norm=False, scaling=None, random_state=seed
        )
        network.fit(_for_network(inputs, rates), labels, weights)
        return cls(rates, Forest.of(booster), network, trust)

    def log_odds(self, inputs: Inputs) -> Floats:
        """The blended score, before calibration."""
        trees = self.forest.log_odds(_for_trees(inputs, self.rates))
        network = logit(
            self.network.predict_proba(_for_network(inputs, self.rates))[:, 1].clip(1e-7, 1 - 1e-7)
        )
        learned = SHARE_OF_TREES * trees + (1 - SHARE_OF_TREES) * network
        return np.asarray(self.trust * learned + (1 - self.trust) * inputs.standing, dtype=np.float32)


def _rates(
    inputs: Inputs, sizes: list[int], labels: NDArray[np.int8], weights: NDArray[np.float64]
) -> list[Floats]:
    overall = (weights * labels).sum() / max(weights.sum(), 1)
    rates = []
    for codes, size in zip(inputs.categories, sizes, strict=True):
        seen, expected = (
            np.bincount(codes, weights * labels, size),
            np.bincount(codes, weights, size) * overall,
        )
        rates.append(np.log((seen + PRIOR_POSITIVES) / (expected + PRIOR_POSITIVES)).astype(np.float32))
    return rates


def _look_up(rates: list[Floats], categories: NDArray[np.int32]) -> list[Floats]:
    return [rate[codes] for rate, codes in zip(rates, categories, strict=True)]


def _for_trees(inputs: Inputs, rates: list[Floats]) -> Floats:
    return np.vstack([inputs.numbers, inputs.standing, *_look_up(rates, inputs.categories)])


def _for_network(inputs: Inputs, rates: list[Floats]) -> "Table":
    """The network learns its own vector for each specialty and state."""
    from claimsift.learn.table import Schema, Table

    numbers, codes = (np.ascontiguousarray(each.T) for each in (inputs.numbers, inputs.categories))
    levels: list[list[str | None] | None] = [None] * numbers.shape[1]
    levels += [list(map(str, range(len(rate)))) for rate in rates]
    return Table(Schema(None, levels), numbers, codes, np.arange(len(numbers), dtype=np.int32))
