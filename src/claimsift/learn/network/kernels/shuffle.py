"""The shuffle of an epoch's rows."""

import numpy as np

from claimsift.evaluate.metrics import Array
from claimsift.learn.jit import at, kernel


@kernel
def shuffle(order: Array, seed: np.uint64) -> None:
    """Shuffle in place by Fisher-Yates and SplitMix64. NumPy's shuffle would take a tenth of an epoch."""
    items = at(order, 0)
    for last in range(len(order) - 1, 0, -1):
        seed += np.uint64(0x9E3779B97F4A7C15)
        draw = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        draw = (draw ^ (draw >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = np.int64(((draw >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32))
        items[last], items[other] = items[other], items[last]
