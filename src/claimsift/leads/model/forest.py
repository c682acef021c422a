"""Small boosted trees, grown by LightGBM and kept as plain arrays.

Applying one split to a block of providers at once lets the processor compare many in each step, which scores
a national year many times faster than following each provider down each tree.
"""

import re
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from claimsift.leads.model.inputs import Floats

_BLOCK = 512


@dataclass(frozen=True)
class Forest:
    """One row a tree. A child is a split's number, or `~leaf`. Unused splits are never reached."""

    features: NDArray[np.int32]
    thresholds: Floats
    children: NDArray[np.int32]
    leaves: Floats

    @classmethod
    def of(cls, booster: Any) -> "Forest":
        """Copy a LightGBM booster whose splits are all numeric, on inputs without gaps."""
        text = booster.model_to_string()
        most = max(map(int, re.findall(r"\nnum_leaves=(\d+)", text)))

        def table(key: str, width: int, padding: float) -> NDArray[np.float64]:
            rows = [[*map(float, line.split())] for line in re.findall(rf"\n{key}=(.*)", text)]
            return np.array([row + [padding] * (width - len(row)) for row in rows], dtype=np.float64)

        splits = max(most - 1, 1)
        exact = table("threshold", splits, 0)
        thresholds = exact.astype(np.float32)
        # Rounding up would send a value that lies just above the threshold to the left.
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, np.float32(-np.inf)), thresholds)
        children = np.stack([table("left_child", splits, ~0), table("right_child", splits, ~0)], axis=-1)
        return cls(
            table("split_feature", splits, 0).astype(np.int32),
            thresholds,
            children.astype(np.int32),
            table("leaf_value", most, 0).astype(np.float32),
        )

    def log_odds(self, numbers: Floats) -> Floats:
        """The sum of the trees, for each column of `numbers`."""
        sums = np.zeros(numbers.shape[1], dtype=np.float32)
        _add_trees(numbers, self.features, self.thresholds, self.children, self.leaves, sums)
        return sums


@numba.njit(cache=True, nogil=True)
def _add_trees(
    numbers: Floats,
    features: NDArray[np.int32],
    thresholds: Floats,
    children: NDArray[np.int32],
    leaves: Floats,
    sums: Floats,
) -> None:
    at = np.empty(_BLOCK, dtype=np.int32)
    for start in range(0, len(sums), _BLOCK):
        block = sums[start : start + _BLOCK]
        for tree in range(len(features)):
            at[:] = 0
            # LightGBM numbers a split after its parent, so one pass in order reaches every leaf.
            for split in range(features.shape[1]):
                values = numbers[features[tree, split], start : start + _BLOCK]
                threshold, left, right = (
                    thresholds[tree, split],
                    children[tree, split, 0],
                    children[tree, split, 1],
                )
                here = np.int32(split)
                for row in range(len(block)):
                    child = left if values[row] <= threshold else right
                    at[row] = child if at[row] == here else at[row]
            for row in range(len(block)):
                block[row] += leaves[tree, np.uint32(~at[row])]
