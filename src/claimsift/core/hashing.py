"""A hash of identifiers that is the same on every machine and in every release.

Saved models find a provider's held-out fold by it, so its values are part of the model format.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_FNV_OFFSET = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)


def stable_hash(ids: pl.Series) -> NDArray[np.uint64]:
    """FNV-1a over each id's UTF-8 bytes, then mixed so that every bit is usable."""
    text = ids.cast(pl.String).fill_null("")
    lengths = text.str.len_bytes().to_numpy().astype(np.int64)
    data = np.frombuffer(text.str.join("").item().encode(), dtype=np.uint8)
    starts = np.cumsum(lengths) - lengths
    hashes = np.full(len(ids), _FNV_OFFSET)
    rows = np.arange(len(ids))
    # Every id has a byte at the first positions, so those need no choosing of rows.
    shortest = int(lengths.min()) if len(ids) else 0
    for position in range(shortest):
        hashes ^= data[position:].take(starts)
        hashes *= _FNV_PRIME
    for position in range(shortest, int(lengths.max(initial=0))):
        rows = rows[lengths[rows] > position]
        hashes[rows] = (hashes[rows] ^ data[starts[rows] + position]) * _FNV_PRIME
    return remix(hashes, 0)


def remix(hashes: NDArray[np.uint64], salt: int) -> NDArray[np.uint64]:
    """An independent hash for each salt, by SplitMix64's finaliser."""
    mixed = hashes + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return np.asarray(mixed)


def fold_of(hashes: NDArray[np.uint64], seed: int, repeat: int, folds: int) -> NDArray[np.uint64]:
    """The fold that holds each provider out. It goes by the id alone, so new files find it again."""
    return remix(remix(hashes, seed), repeat) % np.uint64(folds)
