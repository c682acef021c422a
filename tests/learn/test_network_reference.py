"""The compiled network against formulas written independently and differentiated by autograd."""

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import value_and_grad
from autograd.tracer import getval

from claimsift.learn import Table
from claimsift.learn.network.kernels.backpropagation import Settings
from claimsift.learn.network.kernels.losses import KINDS, Loss, batch_loss
from claimsift.learn.network.model import Network, initial_layers
from claimsift.learn.scaling import fit_scaling, scale

ALPHA, GAMMA = 0.25, 3.0


def reference_loss(name, logits, y, weights):
    p = 1 / (1 + anp.exp(-logits))
    right = y * p + (1 - y) * (1 - p)
    if name == "cross_entropy":
        return anp.mean(-weights * anp.log(right))
    if name == "focal":
        return anp.mean(-weights * np.where(y, ALPHA, 1 - ALPHA) * (1 - right) ** GAMMA * anp.log(right))
    classes = [weights * (y == label) for label in np.unique(y)]
    errors = [anp.sum(member * (y - p) ** 2 / 2) / member.sum() for member in classes]
    return sum(error ** (2 if name == "msfe" else 1) for error in errors)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("positives", [0, 5, 20])
def test_each_loss_and_its_gradient_match_numerical_ones(name, positives):
    random = np.random.default_rng(0)
    logits, weights = (
        random.normal(0, 2, 20).astype(np.float32),
        random.uniform(0.5, 3, 20).astype(np.float32),
    )
    y, gradient = (np.arange(20) < positives).astype(np.uint8), np.empty(20, np.float32)
    value = batch_loss(Loss(KINDS[name], ALPHA, GAMMA), logits, y, weights, gradient)

    def at(shift):
        return reference_loss(name, logits.astype(float) + shift, y.astype(float), weights.astype(float))

    assert value == pytest.approx(at(0), rel=1e-5)
    assert gradient == pytest.approx([(at(h) - at(-h)) / 2e-5 for h in 1e-5 * np.eye(20)], rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("name", KINDS)
def test_extreme_logits_give_finite_losses(name):
    logits, gradient = np.float32([-1e6, 1e6, -1e6, 1e6]), np.empty(4, np.float32)
    value = batch_loss(
        Loss(KINDS[name], ALPHA, GAMMA), logits, np.uint8([0, 0, 1, 1]), np.ones(4, "f4"), gradient
    )
    assert 0 < value < np.inf
    assert np.isfinite(gradient).all()


def forward(layers, inputs, slope, masks=None, statistics=None):
    """The logits, and the mean and variance that each layer normalised by."""
    used = []
    for number, layer in enumerate(layers[:-1]):
        sums = anp.dot(inputs, layer["weights"]) + layer["bias"]
        if "gain" in layer:
            mean, variance = (
                statistics[number] if statistics else (anp.mean(sums, axis=0), anp.var(sums, axis=0))
            )
            used.append(np.array([getval(mean), getval(variance)]))
            sums = (sums - mean) / anp.sqrt(variance + 0.001) * layer["gain"] + layer["shift"]
        inputs = anp.where(sums > 0, sums, slope * sums) * (masks[number] if masks else 1)
    return anp.dot(inputs, layers[-1]["weights"])[:, 0] + layers[-1]["bias"], used


def kept_units(network, hidden, rows):
    """Which outputs survived dropout in the last batch. A leaky unit gives zero only when dropped."""
    outputs = zip(network.state.signals[2::2], network.state.plan[:, 3], hidden, strict=False)
    return [signal[: rows * width].reshape(rows, width)[:, :units] != 0 for signal, width, units in outputs]


@pytest.mark.parametrize(
    ("loss", "hidden", "normalise", "slope", "dropout", "l1", "l2"),
    [
        ("cross_entropy", (32, 32), True, 0.0, 0.0, 0.0, 0.0),
        ("cross_entropy", (32, 32), True, 0.1, 0.5, 0.0, 0.0),
        ("focal", (7, 80, 18), True, 0.2, 0.3, 0.0, 0.001),
        ("mfe", (20,), False, 0.1, 0.2, 0.001, 0.0),
        ("msfe", (16, 5), False, 0.0, 0.0, 0.0001, 0.001),
    ],
)
def test_a_short_training_run_matches_autograd(gappy, loss, hidden, normalise, slope, dropout, l1, l2):
    table, y, random = Table.of(gappy[0]), gappy[1].astype(np.uint8), np.random.default_rng(0)
    weights, scaling = random.uniform(0.5, 2, len(y)).astype(np.float32), fit_scaling(table, np.ones(len(y)))
    inputs = np.hstack([scale(table.numbers, scaling), table.one_hot()[:, 6:]])
    layers = initial_layers(inputs.shape[1], hidden, normalise, 0.3, random)
    settings = Settings(True, 150, normalise, slope, dropout, l1, l2, 0.001, Loss(KINDS[loss], ALPHA, GAMMA))
    network = Network(layers, scaling, table.schema.level_counts, settings)
    layers = [
        {name: array for name, array in layer.items() if name not in ("mean", "variance")} for layer in layers
    ]

    def penalty(layers):
        return sum(
            anp.sum(l1 * anp.abs(layer["weights"]) + l2 * layer["weights"] ** 2) for layer in layers[:-1]
        )

    def objective(layers, rows, masks):
        logits = forward(layers, inputs[rows], slope, masks)[0]
        return reference_loss(loss, logits, y[rows].astype(float), weights[rows]) + penalty(layers)

    moments, seen = {}, []
    for step, size in enumerate([150] * 10 + [37, 150], start=1):
        rows = random.choice(len(y), size, replace=False)
        value = network.train_epoch(table, rows, y, weights, random)
        masks = [kept / (1 - dropout) for kept in kept_units(network, hidden, size)] if dropout else None
        expected, gradients = value_and_grad(objective)(layers, rows, masks)
        assert value == pytest.approx(expected - penalty(layers), rel=1e-4)
        seen.append(forward(layers, inputs[rows], slope, masks)[1])
        for number, gradient in enumerate(gradients):
            for name, change in gradient.items():
                first, second = moments.get((number, name), (0, 0))
                first, second = moments[number, name] = (
                    0.9 * first + 0.1 * change,
                    0.999 * second + 0.001 * change**2,
                )
                rate = 0.001 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
                layers[number][name] = layers[number][name] - rate * first / (np.sqrt(second) + 1e-7)

    for layer, learnt in zip(layers, network.layers, strict=True):
        for name in layer:
            assert learnt[name] == pytest.approx(layer[name], abs=2e-5)
    decay = 0.99 ** np.arange(len(seen))[::-1]
    statistics = [np.average(history, axis=0, weights=decay) for history in zip(*seen, strict=True)]
    assert network.logits(table) == pytest.approx(
        forward(layers, inputs, slope, None, statistics)[0], abs=1e-3
    )


def test_dropout_drops_its_share_independently(common):
    table, y, random = Table.of(common[0]), common[1].astype(np.uint8), np.random.default_rng(0)
    settings = Settings(True, 3000, True, 0.1, 0.3, 0.0, 0.0, 0.001, Loss(0, ALPHA, GAMMA))
    layers = initial_layers(13, (32, 32), True, 0.5, random)
    network = Network(layers, fit_scaling(table, np.ones(3000)), table.schema.level_counts, settings)
    masks = []
    for _ in range(2):
        network.train_epoch(table, np.arange(3000), y, np.ones(3000, np.float32), random)
        masks += kept_units(network, (32, 32), 3000)
    units = np.hstack(masks)
    assert units.mean() == pytest.approx(0.7, abs=0.005)
    assert np.abs(np.corrcoef(units.T) - np.eye(128)).max() < 0.09
