"""The arithmetic of one layer on one batch.

A batch is laid out row by unit. Widths are padded to whole vectors and row counts to `BLOCK`. A padded unit
has zero weights, so it gives zero, gets no gradient and stays zero.
"""

from typing import NamedTuple

import numpy as np

from claimsift.learn.jit import Pointer, at, inner
from claimsift.learn.network.kernels.simd import VECTOR_SIZE, fill, if_above, load, noise, sqrt, store

BLOCK = 4  # This many rows of a product are held in registers at once.
NORM_EPSILON = 0.001
_DEPTH_BLOCK = 64  # This keeps both factors of a product in the first-level cache.


class LayerBatch(NamedTuple):
    """Where one hidden layer's arrays are, for a batch of `rows` rows by `width` units.

    `sums` is the input of the activation and `out` its output. `per_unit` holds the biases, the gains and
    then the shifts, and `moments` the means and then the variances that batch norm uses.
    """

    rows: int
    width: int
    sums: Pointer
    out: Pointer
    per_unit: Pointer
    moments: Pointer


@inner
def multiply(
    out: Pointer,
    left: Pointer,
    row_step: int,
    depth_step: int,
    right: Pointer,
    rows: int,
    depth: int,
    width: int,
) -> None:
    """Write `left @ right` to `out`. The steps say how `left` is laid out, so it may be read transposed."""
    for start in range(0, depth, _DEPTH_BLOCK):
        steps = depth - start if depth - start < _DEPTH_BLOCK else _DEPTH_BLOCK
        for row in range(0, rows, BLOCK):
            for unit in range(0, width, VECTOR_SIZE):
                target = at(out, row * width + unit)
                first = second = third = fourth = fill(0.0)
                if start:
                    first, second = load(target, 0), load(target, width)
                    third, fourth = load(target, 2 * width), load(target, 3 * width)
                factors = at(left, row * row_step + start * depth_step)
                source = at(right, start * width + unit)
                for _ in range(steps):
                    values = load(source, 0)
                    first += values * factors[0]
                    second += values * factors[row_step]
                    third += values * factors[2 * row_step]
                    fourth += values * factors[3 * row_step]
                    factors, source = at(factors, depth_step), at(source, width)
                store(target, 0, first)
                store(target, width, second)
                store(target, 2 * width, third)
                store(target, 3 * width, fourth)


@inner
def batch_moments(layer: LayerBatch, moving: Pointer, rate: float) -> None:
    """Write each unit's mean and variance to the layer's `moments`, and move `moving` towards them."""
    rows, width, sums, _, _, moments = layer
    for unit in range(0, width, VECTOR_SIZE):
        # Measuring from the first row keeps a one-pass variance accurate in float32.
        origin = load(sums, unit)
        linear = square = fill(0.0)
        for row in range(rows):
            value = load(sums, row * width + unit) - origin
            linear += value
            square += value * value
        mean = linear / rows
        store(moments, unit, origin + mean)
        store(moments, width + unit, square / rows - mean * mean)
    for index in range(0, 2 * width, VECTOR_SIZE):
        store(moving, index, load(moving, index) + (load(moments, index) - load(moving, index)) * rate)


@inner
def activate(layer: LayerBatch, normalise: bool, slope: float, dropout: float, key: int) -> None:
    """Apply bias or batch norm, leaky ReLU and dropout. `key` seeds the dropout."""
    rows, width, sums, out, per_unit, moments = layer
    cut, boost = fill((dropout - 0.5) * 2.0**32), fill(1 / (1 - dropout))
    for unit in range(0, width, VECTOR_SIZE):
        gain, shift = boost, load(per_unit, unit) * boost
        if normalise:  # Subtracting the mean cancels the bias.
            gain = boost * load(per_unit, width + unit) / sqrt(load(moments, width + unit) + NORM_EPSILON)
            shift = boost * load(per_unit, 2 * width + unit) - load(moments, unit) * gain
        for row in range(rows):
            index = row * width + unit
            value = load(sums, index) * gain + shift
            leak = value * slope
            value = if_above(leak, value, leak, value)
            if dropout > 0:
                value = if_above(cut, noise(key + index), 0.0, value)
            store(out, index, value)


@inner
def activate_backward(
    layer: LayerBatch, errors: Pointer, unit_gradient: Pointer, normalise: bool, slope: float, dropout: float
) -> None:
    """Turn `errors` from the gradient of `activate`'s output into the gradient of its input."""
    rows, width, sums, out, per_unit, moments = layer
    boost, leak = fill(1 / (1 - dropout)), fill(slope / (1 - dropout))
    for unit in range(0, width, VECTOR_SIZE):
        mean = load(moments, unit)
        plain = weighted = fill(0.0)
        for row in range(rows):
            index = row * width + unit
            # The output's sign tells which side of the ReLU it took, and zero that it was dropped.
            value = load(out, index)
            error = load(errors, index) * if_above(value, 0.0, boost, if_above(0.0, value, leak, 0.0))
            store(errors, index, error)
            plain += error
            weighted += error * (load(sums, index) - mean)
        if not normalise:
            store(unit_gradient, unit, plain)
            continue
        inverse = 1.0 / sqrt(load(moments, width + unit) + NORM_EPSILON)
        store(unit_gradient, width + unit, weighted * inverse)
        store(unit_gradient, 2 * width + unit, plain)
        gain = load(per_unit, width + unit) * inverse
        tilt = gain * weighted * inverse * inverse / rows
        offset = tilt * mean - gain * plain / rows
        for row in range(rows):
            index = row * width + unit
            store(errors, index, load(errors, index) * gain + offset - load(sums, index) * tilt)


@inner
def penalise(weights: Pointer, gradient: Pointer, count: int, l1: float, l2: float) -> None:
    """Add the gradient of `l1 * sum(|w|) + l2 * sum(w ** 2)`."""
    for index in range(0, count, VECTOR_SIZE):
        weight = load(weights, index)
        pull = if_above(weight, 0.0, l1, if_above(0.0, weight, -l1, 0.0)) + weight * (2 * l2)
        store(gradient, index, load(gradient, index) + pull)


@inner
def adam(values: Pointer, gradient: Pointer, moments: Pointer, count: int, rate: float, step: int) -> None:
    """One step of Adam with Keras's constants. `moments` holds every first moment, then every second."""
    size = fill(rate * np.sqrt(1 - 0.999 ** float(step)) / (1 - 0.9 ** float(step)))
    for index in range(0, count, VECTOR_SIZE):
        slope = load(gradient, index)
        first = load(moments, index) * 0.9 + slope * 0.1
        second = load(moments, count + index) * 0.999 + slope * slope * 0.001
        # An idle weight's moments decay into subnormal numbers, which are slow on many processors.
        first = if_above(1e-18, if_above(first, 0.0, first, 0.0 - first), 0.0, first)
        second = if_above(1e-30, second, 0.0, second)
        store(moments, index, first)
        store(moments, count + index, second)
        store(values, index, load(values, index) - size * first / (sqrt(second) + 1e-7))
