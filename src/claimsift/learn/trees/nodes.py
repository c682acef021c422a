"""Fitted trees as plain arrays, which save without pickle and score many times faster than their libraries.

- `links`: for each split, its column, its left child and its right child.
- `bounds`: for each split, the lowest and highest value that goes left. A missing value is minus infinity.
- `leaves`: each leaf's value. A negative child or root `n` is the leaf `~n`.
- `roots`: where each tree starts.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from claimsift.evaluate.metrics import Array
from claimsift.learn.jit import read_only
from claimsift.learn.trees.kernels import add_leaves

type Nodes = dict[str, Array]
# These are bits of LightGBM's `decision_type`.
_CATEGORICAL, _MISSING_LEFT, _SAW_MISSING = 1, 2, 8


def leaf_sums(nodes: Nodes, matrix: Array) -> Array:
    """Return the sum of each row's leaves over the trees, on the calling thread and without the GIL.

    `matrix` is float32 of shape (rows, columns), in either memory order, with NaN for a missing value.
    Nothing is checked here, so nodes from a file must first pass `are_sound` for that many columns.
    """
    matrix, sums = read_only(np.asarray(matrix, np.float32)), np.zeros(len(matrix))
    add_leaves(matrix, nodes["roots"], nodes["links"], nodes["bounds"], nodes["leaves"], sums)
    return sums


def are_sound(nodes: Nodes, columns: int) -> bool:
    """Return whether every path stays inside the arrays, and moves on until it ends in a leaf."""
    links, splits = nodes["links"], len(nodes["links"])
    if links.shape != (splits, 3) or nodes["bounds"].shape != (splits, 2):
        return False
    targets = np.append(links[:, 1:], nodes["roots"])
    onward = (links[:, 1:] < 0) | (links[:, 1:] > np.arange(splits)[:, None])
    inside = (targets >= -len(nodes["leaves"])) & (targets < splits)
    return bool(onward.all() and inside.all() and np.isin(links[:, 0], np.arange(columns)).all())


def from_lightgbm(model: str) -> Nodes:
    """Parse LightGBM's `model_to_string()`. A categorical split must pick out one level."""
    text = model.partition("end of trees")[0]

    def lines(key: str) -> list[str]:
        return re.findall(rf"\n{key}=(.*)", text)

    def numbers(key: str, dtype: type[np.number] = np.int64) -> Array:
        """A field of all the trees at once, which is over twice as fast as a tree at a time."""
        return np.fromstring(" ".join(filter(None, lines(key))), dtype, sep=" ")

    leaves, kinds, cuts = numbers("num_leaves"), numbers("decision_type"), numbers("threshold", np.float64)
    links = np.column_stack([numbers(key) for key in ("split_feature", "left_child", "right_child")])
    # In a column that had no gaps in training, LightGBM reads a missing value as zero.
    bounds = _up_to(cuts, np.where(kinds & _SAW_MISSING, kinds & _MISSING_LEFT > 0, cuts >= 0))
    # The levels that go left are a bit set in 32-bit words, so the last word holds the only bit.
    levels = [
        32 * (stop - start - 1) + int(words[stop - 1]).bit_length() - 1
        for ends, words in zip(lines("cat_boundaries"), map(str.split, lines("cat_threshold")), strict=True)
        for start, stop in pairwise(map(int, ends.split()))
    ]
    # A tree numbers its sets in the order of its splits.
    bounds[kinds & _CATEGORICAL > 0] = np.array(levels)[:, None]
    return _renumbered(links, bounds, numbers("leaf_value", np.float64), leaves - 1, leaves)


def from_scikit_learn(tree: Any, numbers: int, input_columns: Array) -> Nodes:
    """Convert a classifier's `tree_`, grown on `Table.one_hot` of a table with that many numeric columns."""
    is_split = tree.children_left >= 0
    renumbered = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum())
    inputs = tree.feature[is_split]
    columns = input_columns[inputs]
    children = renumbered[tree.children_left[is_split]], renumbered[tree.children_right[is_split]]
    links = np.column_stack([columns, *children])
    bounds = _up_to(tree.threshold[is_split], tree.missing_go_to_left[is_split])
    levels = columns >= numbers
    bounds[levels] = (inputs - input_columns.searchsorted(columns))[levels, None]
    links[levels] = links[levels][:, [0, 2, 1]]  # In the one-hot tree, a row with the level went right.
    return join([(links, bounds, tree.value[~is_split, 0, 1])])


def join(trees: Sequence[tuple[Array, Array, Array]]) -> Nodes:
    """Join trees, each given as its links, bounds and leaf values with splits and leaves numbered from 0."""
    links, bounds, values = map(np.concatenate, zip(*trees, strict=True))
    splits, leaves = np.array([(len(own_links), len(own_values)) for own_links, _, own_values in trees]).T
    return _renumbered(links, bounds, values, splits, leaves)


def _renumbered(links: Array, bounds: Array, values: Array, splits: Array, leaves: Array) -> Nodes:
    """Number on through trees that lie end to end. `splits` and `leaves` count those of each."""
    first_split, first_leaf = splits.cumsum() - splits, leaves.cumsum() - leaves
    shifts = np.where(
        links[:, 1:] >= 0, first_split.repeat(splits)[:, None], -first_leaf.repeat(splits)[:, None]
    )
    return {
        "roots": np.where(splits, first_split, ~first_leaf).astype(np.int32),
        "links": np.ascontiguousarray(np.column_stack([links[:, 0], links[:, 1:] + shifts]), np.int32),
        "bounds": np.ascontiguousarray(bounds, np.float32),
        "leaves": values.astype(np.float64),
    }


def _up_to(cuts: Array, missing_left: Array) -> Array:
    """Float32 bounds that hold exactly the values at or below each float64 cut."""
    limits = np.finfo(np.float32)
    high = cuts.clip(limits.min, limits.max).astype(np.float32)
    np.nextafter(high, -np.inf, out=high, where=high > cuts)
    return np.column_stack([np.where(missing_left, -np.inf, limits.min), high]).astype(np.float32)
