"""The network's forward and backward passes over a run of batches, with no allocation."""

from typing import Any, NamedTuple

import numpy as np

from claimsift.evaluate.metrics import Array
from claimsift.learn.jit import at, inner, kernel
from claimsift.learn.network.kernels.layers import (
    BLOCK,
    activate,
    activate_backward,
    adam,
    batch_moments,
    multiply,
    penalise,
)
from claimsift.learn.network.kernels.losses import Loss, loss_and_gradient
from claimsift.learn.network.kernels.simd import (
    VECTOR_SIZE,
    fill,
    if_above,
    load,
    prefetch,
    store,
    vector_sum,
)

# These are the columns of `State.plan`.
_START, _DEPTH, _SIZE, _WIDTH = range(4)
_PREFETCH_ROWS = 24  # Shuffled rows miss the cache, so each is asked for this many rows early.
_NORM_MOMENTUM = 0.99
_ONE: Any = np.int64(1)  # For a literal 1, Numba would compile the callee again.
_LIMIT = 1e4  # Scaled inputs are clipped, so that one wild value cannot overflow float32.


class Inputs(NamedTuple):
    """A table, and how its rows become the first layer's input."""

    numbers: Array
    codes: Array
    first_level: Array  # for each category, its first row in the first layer's weights
    rows: Array  # the table's rows of `numbers` and `codes`
    labels: Array  # alongside `rows`, as are the weights; empty when not learning
    weights: Array
    scaling: Array  # three rows: what to subtract, what to multiply by, and a missing number's input


class State(NamedTuple):
    """The network's parameters and working memory."""

    plan: Array  # for each hidden layer: where it starts in `values`, inputs, rows of weights, units
    values: Array  # each layer's weights, biases, gains and shifts; then the output's weights and bias
    moving: Array  # for each layer, the running means and variances of batch norm
    gradient: Array
    adam: Array
    moments: Array  # as `moving`, for the batch at hand
    signals: Array  # the batch: the input, each layer's sums and outputs, then two rows of errors
    transposed: Array
    slopes: Array  # of the loss, by each logit
    rows: Array  # the batch's rows, labels and weights, as in `Inputs`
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
def _forward(state: State, settings: Settings, count: int, step: int, key: int, logits: Any) -> None:
    """Run the forward pass, from the first layer's sums to the logits."""
    stride, span = state.signals.shape[1], state.moving.shape[1]
    # Unlike a plain running mean, this forgets its starting value at once, which short runs need.
    rate = (1 - _NORM_MOMENTUM) / (1 - _NORM_MOMENTUM ** float(step))
    dropout = settings.dropout if settings.learning else 0.0
    out, width = at(state.signals, 0), state.plan[0, _WIDTH]
    for layer in range(len(state.plan)):
        depth, width = state.plan[layer, _DEPTH], state.plan[layer, _WIDTH]
        weights, sums = at(state.values, state.plan[layer, _START]), at(out, stride)
        if layer:
            multiply(sums, out, depth, _ONE, weights, count, depth, width)
        moments = moving = at(state.moving, layer * span)
        if settings.learning and settings.normalise:
            moments = at(state.moments, layer * span)
            batch_moments(sums, count, width, moments, moving, rate)
        out, per_unit = at(sums, stride), at(weights, state.plan[layer, _SIZE] * width)
        mask = key + layer * stride
        activate(
            out, sums, count, width, per_unit, moments, settings.normalise, settings.slope, dropout, mask
        )
    last = at(state.values, len(state.values) - VECTOR_SIZE - width)
    for row in range(count):
        products = fill(0.0)
        for unit in range(0, width, VECTOR_SIZE):
            products += load(out, row * width + unit) * load(last, unit)
        logits[row] = vector_sum(products) + last[width]


@inner
def _backward(state: State, settings: Settings, count: int) -> Any:
    """Run the backward pass into `state.gradient`, and return the errors of the first layer's sums."""
    layers, stride, slopes = len(state.plan), state.signals.shape[1], at(state.slopes, 0)
    out, width = at(state.signals, 2 * layers * stride), state.plan[layers - 1, _WIDTH]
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
    for layer in range(layers - 1, -1, -1):
        depth, size, width = state.plan[layer, _DEPTH], state.plan[layer, _SIZE], state.plan[layer, _WIDTH]
        weights, gradient = (
            at(state.values, state.plan[layer, _START]),
            at(state.gradient, state.plan[layer, _START]),
        )
        activate_backward(
            errors,
            out,
            at(out, -stride),
            count,
            width,
            at(weights, size * width),
            at(gradient, size * width),
            at(state.moments, layer * state.moments.shape[1]),
            settings.normalise,
            settings.slope,
            settings.dropout,
        )
        out = at(out, -2 * stride)
        multiply(gradient, out, _ONE, depth, errors, depth, count, width)
        for index in range(depth * width, size * width, VECTOR_SIZE):
            store(gradient, index, fill(0.0))
        if settings.l1 > 0 or settings.l2 > 0:
            penalise(weights, gradient, size * width, settings.l1, settings.l2)
        if layer:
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
        adam(at(state.values, 0), gradient, at(state.adam, 0), len(state.values), settings.rate, step)
    return loss
