"""The network's forward and backward passes over a run of batches, with no allocation."""

from typing import Any, NamedTuple

import numpy as np

from claimsift.evaluate.metrics import Array
from claimsift.learn.jit import Pointer, at, inner, kernel
from claimsift.learn.network.kernels import layers, simd
from claimsift.learn.network.kernels.layers import BLOCK, LayerBatch, multiply
from claimsift.learn.network.kernels.losses import Loss, loss_and_gradient
from claimsift.learn.network.kernels.simd import VECTOR_SIZE, fill, if_above, load, prefetch, store

# These are the columns of `State.plan`.
_START, _DEPTH, _SIZE, _WIDTH = range(4)
_PREFETCH_ROWS = 24  # Shuffled rows miss the cache, so each is asked for this many rows early.
_NORM_MOMENTUM = 0.99
_ONE: Any = np.int64(1)  # For a literal 1, Numba would compile the callee again.
_LIMIT = 1e4  # Scaled inputs are clipped, so that one wild value cannot overflow float32.


class Inputs(NamedTuple):
    """A table, and how its rows become the first layer's input.

    `first_level` gives each category's first row in the first layer's weights. `labels` and `weights` lie
    alongside `rows`, and are empty when not learning. The three rows of `scaling` are what to subtract, what
    to multiply by, and the input that stands for a missing number.
    """

    numbers: Array
    codes: Array
    first_level: Array
    rows: Array
    labels: Array
    weights: Array
    scaling: Array


class State(NamedTuple):
    """The network's parameters and working memory.

    - `plan` gives each hidden layer's start in `values`, and its numbers of inputs, weight rows and units.
    - `values` holds each layer's weights, biases, gains and shifts, then the output's weights and bias.
    - `moving` holds each layer's running means and variances, and `moments` those of the current batch.
    - `signals` holds the batch's input, each layer's sums and outputs, and then two rows of errors.
    - `slopes` holds the loss's derivative by each logit.
    - `rows`, `labels` and `weights` are the current batch's part of those in `Inputs`.
    """

    plan: Array
    values: Array
    moving: Array
    gradient: Array
    adam: Array
    moments: Array
    signals: Array
    transposed: Array
    slopes: Array
    rows: Array
    labels: Array
    weights: Array


class Settings(NamedTuple):
    """How to run. Without `learning`, only the logits are computed."""

    learning: bool
    batch_size: int
    normalise: bool
    slope: float
    dropout: float
    l1: float
    l2: float
    rate: float
    loss: Loss


@inner
def _input_layer(inputs: Inputs, state: State, order: Array, start: int, count: int) -> None:
    """Scale a batch and compute the first layer's sums. A category adds one row of weights."""
    columns, categories = inputs.numbers.shape[1], inputs.codes.shape[1]
    depth, width = state.plan[0, _DEPTH], state.plan[0, _WIDTH]
    numbers, codes, weights = at(inputs.numbers, 0), at(inputs.codes, 0), at(state.values, 0)
    scaling, padded = at(inputs.scaling, 0), inputs.scaling.shape[1]
    scaled, sums = at(state.signals, 0), at(state.signals, state.signals.shape[1])
    places, first_level, spare = at(order, start), at(inputs.first_level, 0), at(state.transposed, 0)
    rows, batch = at(inputs.rows, 0), at(state.rows, 0)
    for block in range(0, count, BLOCK):
        stop = block + BLOCK if block + BLOCK < count else count
        for row in range(block, stop):
            if start + row + 2 * _PREFETCH_ROWS < len(order):
                later, soon = places[row + 2 * _PREFETCH_ROWS], rows[places[row + _PREFETCH_ROWS]]
                prefetch(at(rows, later))
                prefetch(at(inputs.labels, later))
                prefetch(at(inputs.weights, later))
                for column in range(0, columns, VECTOR_SIZE):
                    prefetch(at(numbers, soon * columns + column))
                prefetch(at(numbers, soon * columns + columns - 1))
                prefetch(at(codes, soon * categories))
            batch[row] = rows[places[row]]
            if len(inputs.labels):
                at(state.labels, row)[0] = at(inputs.labels, places[row])[0]
                at(state.weights, row)[0] = at(inputs.weights, places[row])[0]
            source = at(numbers, batch[row] * columns)
            # Loading whole vectors from the last rows would read past the table's end.
            if batch[row] * columns + padded > inputs.numbers.size:
                for column in range(columns):
                    spare[column] = source[column]
                source = spare
            for column in range(0, columns, VECTOR_SIZE):
                value = (load(source, column) - load(scaling, column)) * load(scaling, padded + column)
                low = if_above(0.0, value, -_LIMIT, load(scaling, 2 * padded + column))
                value = if_above(value, -_LIMIT, if_above(value, _LIMIT, _LIMIT, value), low)
                store(scaled, row * depth + column, value)
        left = at(scaled, block * depth)
        multiply(at(sums, block * width), left, depth, _ONE, weights, stop - block, depth, width)
        for row in range(block, stop):
            for category in range(categories):
                code = codes[batch[row] * categories + category]
                if code >= 0:
                    level = at(weights, (first_level[category] + code) * width)
                    for unit in range(0, width, VECTOR_SIZE):
                        store(sums, row * width + unit, load(sums, row * width + unit) + load(level, unit))


@inner
def _layer_batch(state: State, number: int, count: int, moments: Array) -> LayerBatch:
    """Find a hidden layer's arrays in the state."""
    stride, width = state.signals.shape[1], state.plan[number, _WIDTH]
    sums = at(state.signals, (2 * number + 1) * stride)
    per_unit = at(state.values, state.plan[number, _START] + state.plan[number, _SIZE] * width)
    return LayerBatch(count, width, sums, at(sums, stride), per_unit, at(moments, number * moments.shape[1]))


@inner
def _forward(state: State, settings: Settings, count: int, step: int, key: int, logits: Pointer) -> None:
    """Run the forward pass, from the first layer's sums to the logits."""
    stride, uses_batch_moments = state.signals.shape[1], settings.learning and settings.normalise
    # Unlike a plain running mean, this forgets its starting value at once, which short runs need.
    rate = (1 - _NORM_MOMENTUM) / (1 - _NORM_MOMENTUM ** float(step))
    dropout = settings.dropout if settings.learning else 0.0
    out, width = at(state.signals, 0), state.plan[0, _WIDTH]
    for number in range(len(state.plan)):
        layer = _layer_batch(state, number, count, state.moments if uses_batch_moments else state.moving)
        if number:
            weights, depth = at(state.values, state.plan[number, _START]), state.plan[number, _DEPTH]
            multiply(layer.sums, out, depth, _ONE, weights, count, depth, layer.width)
        if uses_batch_moments:
            layers.batch_moments(layer, at(state.moving, number * state.moving.shape[1]), rate)
        layers.activate(layer, settings.normalise, settings.slope, dropout, key + number * stride)
        out, width = layer.out, layer.width
    last = at(state.values, len(state.values) - VECTOR_SIZE - width)
    for row in range(count):
        products = fill(0.0)
        for unit in range(0, width, VECTOR_SIZE):
            products += load(out, row * width + unit) * load(last, unit)
        logits[row] = simd.vector_sum(products) + last[width]


@inner
def _backward(state: State, settings: Settings, count: int) -> Pointer:
    """Run the backward pass into `state.gradient`, and return the errors of the first layer's sums."""
    hidden, stride, slopes = len(state.plan), state.signals.shape[1], at(state.slopes, 0)
    out, width = at(state.signals, 2 * hidden * stride), state.plan[hidden - 1, _WIDTH]
    errors, earlier = at(out, stride), at(out, 2 * stride)
    last = len(state.values) - VECTOR_SIZE - width
    for unit in range(0, width, VECTOR_SIZE):
        weight, change = load(at(state.values, last), unit), fill(0.0)
        for row in range(count):
            change += load(out, row * width + unit) * slopes[row]
            store(errors, row * width + unit, weight * slopes[row])
        store(at(state.gradient, last), unit, change)
    bias = 0.0
    for row in range(count):
        bias += slopes[row]
    state.gradient[last + width] = bias
    for number in range(hidden - 1, -1, -1):
        layer, start = _layer_batch(state, number, count, state.moments), state.plan[number, _START]
        depth, size, width = state.plan[number, _DEPTH], state.plan[number, _SIZE], layer.width
        weights, gradient = at(state.values, start), at(state.gradient, start)
        per_unit = at(gradient, size * width)
        layers.activate_backward(
            layer, errors, per_unit, settings.normalise, settings.slope, settings.dropout
        )
        multiply(gradient, at(layer.sums, -stride), _ONE, depth, errors, depth, count, width)
        for index in range(depth * width, size * width, VECTOR_SIZE):
            store(gradient, index, fill(0.0))
        if settings.l1 > 0 or settings.l2 > 0:
            layers.penalise(weights, gradient, size * width, settings.l1, settings.l2)
        if number:
            transposed = at(state.transposed, 0)
            for unit in range(width):
                for source in range(depth):
                    transposed[unit * depth + source] = weights[source * width + unit]
            multiply(earlier, errors, width, _ONE, transposed, count, width, depth)
            errors, earlier = earlier, errors
    return errors


@kernel
def run_batches(
    inputs: Inputs, state: State, settings: Settings, order: Array, keys: Array, step: int, logits: Array
) -> float:
    """Write the logit of the table's row at each place in `order`, and learn from each batch if asked to.

    `keys` seeds each batch's dropout, and `step` counts the batches learnt so far. Returns the summed loss.
    """
    loss, width, categories = 0.0, state.plan[0, _WIDTH], inputs.codes.shape[1]
    codes, first_level, gradient = at(inputs.codes, 0), at(inputs.first_level, 0), at(state.gradient, 0)
    batch, labels, weights = at(state.rows, 0), at(state.labels, 0), at(state.weights, 0)
    for number in range(len(keys)):
        start, step = number * settings.batch_size, step + 1
        count = settings.batch_size if start + settings.batch_size < len(order) else len(order) - start
        _input_layer(inputs, state, order, start, count)
        _forward(state, settings, count, step, keys[number], at(logits, start))
        if not settings.learning:
            continue
        slopes = at(state.slopes, 0)
        loss += count * loss_and_gradient(settings.loss, at(logits, start), labels, weights, count, slopes)
        errors = _backward(state, settings, count)
        for row in range(count):
            for category in range(categories):
                code = codes[batch[row] * categories + category]
                if code >= 0:
                    level = at(gradient, (first_level[category] + code) * width)
                    for unit in range(0, width, VECTOR_SIZE):
                        store(level, unit, load(level, unit) + load(errors, row * width + unit))
        layers.adam(at(state.values, 0), gradient, at(state.adam, 0), len(state.values), settings.rate, step)
    return loss
