"""The compiled loop that scores rows with decision trees. `nodes.are_sound` checks its bounds."""

import numpy as np

from claimsift.evaluate.metrics import Array
from claimsift.learn.jit import Pointer, at, inner, kernel

_BLOCK = 512  # This many rows go through a tree together.
_TOP_SPLITS = 32  # Past this many, too few of a block's rows reach a split to repay comparing them all.
_MISSING = np.float32(-np.inf)


@kernel
def add_leaves(matrix: Array, roots: Array, links: Array, bounds: Array, leaves: Array, out: Array) -> None:
    """Add each tree's leaf value to each row's element of `out`. The module `nodes` describes the arrays."""
    transposed = np.empty((matrix.shape[1], _BLOCK), np.float32)
    node, active = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32)
    for start in range(0, len(matrix), _BLOCK):
        block = matrix[start : start + _BLOCK]
        size, sums, leaf = len(block), at(out, start), at(leaves, 0)
        values, stride = at(block, 0), block.strides[1] // block.itemsize
        # Comparing many rows in one step needs each column's values side by side.
        if block.strides[0] != block.itemsize:
            for column in range(len(transposed)):
                for row in range(size):
                    transposed[column, row] = block[row, column]
            values, stride = at(transposed, 0), _BLOCK
        for root in roots:
            # An unsigned index spares Numba's test for a negative one.
            for row in range(size):
                node[np.uint32(row)] = root
            if not _apply_top_splits(values, stride, node[:size], root, links, bounds):
                _follow_paths(values, stride, node[:size], at(active, 0), at(links, 0), at(bounds, 0))
            for row in range(size):
                sums[row] += leaf[~node[np.uint32(row)]]


@inner
def _goes_left(value: np.float32, low: np.float32, high: np.float32) -> np.bool_:
    known = value if value > _MISSING else _MISSING
    return (known >= low) & (known <= high)


@inner
def _apply_top_splits(
    values: Pointer, stride: int, node: Array, root: int, links: Array, bounds: Array
) -> bool:
    """Apply a tree's first splits to all rows at once, and return whether that was the whole tree.

    The processor compares many rows in one step. A split comes after its parent, so one pass is enough.
    """
    split = last = root
    while 0 <= split <= last and split < root + _TOP_SPLITS:
        column, left, right = at(values, links[split, 0] * stride), links[split, 1], links[split, 2]
        low, high, here = bounds[split, 0], bounds[split, 1], np.int32(split)
        for row in range(len(node)):
            child = left if _goes_left(column[row], low, high) else right
            node[row] = child if node[row] == here else node[row]
        split, last = split + 1, max(last, left, right)
    return root < 0 or split > last


@inner
def _follow_paths(
    values: Pointer, stride: int, node: Array, active: Pointer, links: Pointer, bounds: Pointer
) -> None:
    """Move each row from its node down to a leaf.

    The rows take each step together and without branches, because the way a row turns is unpredictable.
    """
    remaining = 0
    for row in range(len(node)):
        active[remaining] = row
        remaining += node[row] >= 0
    while remaining:
        kept = 0
        for place in range(remaining):
            moving = np.uint32(active[place])
            here = node[moving]
            value = values[links[3 * here] * stride + moving]
            left = _goes_left(value, bounds[2 * here], bounds[2 * here + 1])
            child = links[3 * here + 2 - np.int64(left)]
            node[moving], active[kept] = child, moving
            kept += child >= 0
        remaining = kept
