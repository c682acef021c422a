"""A network's weights and working memory, laid out for the compiled kernels."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from claimsift.learn.jit import read_only
from claimsift.learn.network.kernels.backpropagation import Inputs, Settings, State, run_batches
from claimsift.learn.network.kernels.layers import BLOCK
from claimsift.learn.network.kernels.simd import MAX_VECTOR_SIZE, VECTOR_SIZE
from claimsift.learn.table import Array, Table

type Layer = dict[str, Array]
_ROWS_A_CALL = 65_536  # Short calls of the kernel keep buffers small and Ctrl-C prompt.
_BUFFER_GAP = 144  # These floats make nine cache lines.
_UNIT_PARAMETERS = ("bias", "gain", "shift")


def initial_layers(
    inputs: int, hidden: tuple[int, ...], normalise: bool, prior: float, random: np.random.Generator
) -> list[Layer]:
    """Draw Glorot-uniform weights, and set the output's bias to give the prior."""
    layers = []
    for fan_in, units in itertools.pairwise((inputs, *hidden, 1)):
        limit = np.sqrt(6 / (fan_in + units))
        layers.append({"weights": random.uniform(-limit, limit, (fan_in, units)), "bias": np.zeros(units)})
    for layer in layers[:-1] if normalise else ():
        zeros = layer["bias"]
        layer.update(gain=zeros + 1, shift=zeros, mean=zeros, variance=zeros + 1)
    layers[-1]["bias"] += np.log(prior / (1 - prior))
    return layers


def _padded(size: int, multiple: int) -> int:
    return max(1, -(-size // multiple)) * multiple


def _aligned(*shape: int) -> Array:
    """Float32 zeros that start on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + VECTOR_SIZE, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(shape)


class Network:
    """A network ready to run. It holds working memory, so each thread needs its own."""

    def __init__(
        self, layers: list[Layer], scaling: Array, level_counts: list[int], settings: Settings
    ) -> None:
        self.settings, self.steps = settings, 0
        self._shapes = [{name: array.shape for name, array in layer.items()} for layer in layers]
        numbers = scaling.shape[1]
        depth = _padded(numbers, BLOCK)
        self._first_level = depth + np.cumsum([0, *level_counts])
        self._inputs = np.r_[:numbers, depth : self._first_level[-1]]
        self._scaling = _aligned(3, _padded(numbers, VECTOR_SIZE))
        self._scaling[:, :numbers] = scaling[0], scaling[1], (scaling[2] - scaling[0]) * scaling[1]
        plan, start, size = [], 0, int(self._first_level[-1])
        for layer in layers[:-1]:
            width = _padded(len(layer["bias"]), MAX_VECTOR_SIZE)
            plan.append((start, depth, size, width))
            start += (size + len(_UNIT_PARAMETERS)) * width
            depth = size = width
        count, widest = start + size + VECTOR_SIZE, max(max(step[1], step[3]) for step in plan)
        # The gap takes the overrun of the last row, and keeps the buffers off each other's cache sets.
        batch = _padded(settings.batch_size, BLOCK) * _padded(widest, MAX_VECTOR_SIZE) + _BUFFER_GAP
        self.state = State(
            plan=np.array(plan, np.int64),
            values=_aligned(count),
            moving=_aligned(len(plan), 2 * _padded(widest, VECTOR_SIZE)),
            gradient=_aligned(count),
            adam=_aligned(2 * count),
            moments=_aligned(len(plan), 2 * _padded(widest, VECTOR_SIZE)),
            signals=_aligned(2 * len(plan) + 3, batch),
            transposed=_aligned(max(max(step[3] for step in plan) ** 2, self._scaling.shape[1])),
            slopes=_aligned(settings.batch_size),
            rows=np.zeros(settings.batch_size, np.int64),
            labels=np.zeros(settings.batch_size, np.uint8),
            weights=_aligned(settings.batch_size),
        )
        self.layers = layers

    @property
    def layers(self) -> list[Layer]:
        """A copy of each layer's arrays, without padding."""
        return [
            {name: view[index].copy() for name, (view, index) in places.items()}
            for places in self._parameter_views()
        ]

    @layers.setter
    def layers(self, layers: list[Layer]) -> None:
        for places, layer in zip(self._parameter_views(), layers, strict=True):
            for name, (view, index) in places.items():
                view[index] = layer[name]

    def train_epoch(
        self, table: Table, order: Array, labels: Array, weights: Array, random: np.random.Generator
    ) -> float:
        """Take a step on each batch of the table's rows at `order`, and return the mean loss."""
        loss = 0.0
        for rows, batches in self._chunks(table, order):
            if table.is_sparse:
                inputs = self._kernel_inputs(table.take(rows).dense(), labels[rows], weights[rows])
                rows = np.arange(len(rows), dtype=np.int32)
            else:
                inputs = self._kernel_inputs(table, labels, weights)
            keys, logits = random.integers(2**32, size=batches), np.empty(len(rows), np.float32)
            loss += run_batches(inputs, self.state, self.settings, rows, keys, self.steps, logits)
            self.steps += batches
        return loss / len(order)

    def logits(self, table: Table) -> Array:
        """Return each row's log odds of being positive."""
        settings, logits = self.settings._replace(learning=False), np.empty(len(table), np.float32)
        for place, dense in table.dense_batches():
            inputs = self._kernel_inputs(dense, np.empty(0, np.uint8), np.empty(0, np.float32))
            for rows, batches in self._chunks(dense, np.arange(len(dense), dtype=np.int32)):
                keys = np.zeros(batches, np.int64)
                run_batches(inputs, self.state, settings, rows, keys, 0, logits[place][rows[0] :])
        return logits

    def _kernel_inputs(self, table: Table, labels: Array, weights: Array) -> Inputs:
        given = table.numbers, table.codes, self._first_level, table.rows, labels, weights, self._scaling
        return Inputs(*map(read_only, given))

    def _chunks(self, table: Table, order: Array) -> Iterator[tuple[Array, int]]:
        """Split `order` into chunks of whole batches, each with its number of batches."""
        size = _padded(table.dense_rows if table.is_sparse else _ROWS_A_CALL, self.settings.batch_size)
        for start in range(0, len(order), size):
            rows = np.asarray(order[start : start + size], np.int32)
            yield rows, -(-len(rows) // self.settings.batch_size)

    def _parameter_views(self) -> list[dict[str, tuple[Array, Any]]]:
        """Where each named array lives: a view of the state, and an index into that view."""
        values, found = self.state.values, []
        for number, (start, _, size, width) in enumerate(self.state.plan):
            inputs, units = self._shapes[number]["weights"]
            block = values[start : start + (size + len(_UNIT_PARAMETERS)) * width].reshape(-1, width)[
                :, :units
            ]
            moving = self.state.moving[number, : 2 * width].reshape(2, width)[:, :units]
            places = {"weights": (block, slice(inputs) if number else self._inputs)}
            places |= {name: (block, size + offset) for offset, name in enumerate(_UNIT_PARAMETERS)}
            places |= {"mean": (moving, 0), "variance": (moving, 1)}
            found.append({name: places[name] for name in self._shapes[number]})
        output = values[-VECTOR_SIZE - width :]
        weights, bias = (output[:, None], slice(units)), (output, slice(width, width + 1))
        return [*found, {"weights": weights, "bias": bias}]
