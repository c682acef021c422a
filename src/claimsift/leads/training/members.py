"""Fit one member of the default ranker. Everything that uses labels happens here, on its training folds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimsift import learn
from claimsift.core.openmp import load_lightgbm
from claimsift.leads.model.blend import Blend, for_network, for_trees, look_up
from claimsift.leads.model.calibration import Calibration
from claimsift.leads.model.inputs import Floats, Inputs, Vocabulary
from claimsift.leads.model.member import Member
from claimsift.leads.training.examples import Examples
from claimsift.learn.trees.nodes import from_lightgbm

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
#: A specialty's or state's rate is pulled toward the overall one by this many imagined positives.
PRIOR_POSITIVES = 5
_PARTS_FOR_RATES = 5
#: Fewer providers than this in either class cannot be split in two and still teach anything.
_FEWEST_OF_A_CLASS = 4


def fit_without_labels(examples: Examples) -> Member:
    """A member that ranks against peers alone."""
    weights = examples.rows["sampling_weight"].to_numpy()
    return Member(Calibration.to_ranks(examples.read().unlabelled_score, weights))


def fit_member(examples: Examples, vocabulary: Vocabulary, seed: int, *, randomised: bool) -> Member:
    """Fit a blend, and calibrate it on the scores of two more that each saw half of the providers."""
    negatives = examples.rows.filter(label=0)["provider"].n_unique()
    if min(examples.positives, negatives) < _FEWEST_OF_A_CLASS:
        return fit_without_labels(examples)
    drawn = examples.draw(seed)
    inputs, labels, weights = drawn.read(), drawn.labels, drawn.rows["sampling_weight"].to_numpy()

    def fit_blend(chosen: Examples) -> Blend:
        return _fit_blend(
            chosen,
            vocabulary,
            examples.learned_share(has_prior=bool(vocabulary.prior)),
            seed,
            randomised=randomised,
        )

    first = drawn.halves(seed + 1)
    held_out = np.empty(len(labels), dtype=np.float32)
    for half in (first, ~first):
        held_out[half] = fit_blend(drawn.where(~half)).log_odds(drawn.where(half).read())
    return Member(
        Calibration.to_labels(inputs.unlabelled_score, labels, weights),
        fit_blend(drawn),
        Calibration.to_labels(held_out, labels, weights),
    )


def _fit_blend(
    examples: Examples, vocabulary: Vocabulary, learned_share: float, seed: int, *, randomised: bool
) -> Blend:
    """Fit on one core. `randomised` trees draw their split points at random."""
    lightgbm = load_lightgbm()
    inputs, labels, weights = examples.read(), examples.labels, examples.training_weights()
    sizes = [len(levels) + 1 for levels in vocabulary.categories.values()]
    rates = _rates(inputs, sizes, labels, weights)
    numbers = for_trees(inputs, rates)
    # A rate that counted the provider's own label would seem surer to the trees than it is.
    parts = examples.shuffled(seed + 2).to_numpy() % _PARTS_FOR_RATES
    for part in np.unique(parts):
        own = parts == part
        of_others = _rates(inputs, sizes, labels, np.where(own, 0, weights))
        numbers[-len(rates) :, own] = look_up(of_others, inputs.categories[:, own])
    monotone = vocabulary.monotone + [1] * (len(numbers) - len(vocabulary.monotone))
    settings = TREES | {"extra_trees": randomised, "monotone_constraints": monotone, "seed": seed}
    booster = lightgbm.train(
        settings, lightgbm.Dataset(numbers.T, labels, weight=weights), keep_training_booster=True
    )

    epochs = int(np.clip(NETWORK_STEPS * NETWORK["batch_size"] / len(labels), 5, 40))
    network = learn.NeuralNetClassifier(
        **NETWORK, epochs=epochs, batch_norm=False, scaling=None, random_state=seed
    )
    network.fit(for_network(inputs, rates), labels, weights)
    return Blend(rates, from_lightgbm(booster.model_to_string()), network, learned_share)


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
