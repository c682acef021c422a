"""The random numbers of OIG's RAT-STATS: Wichmann-Hill, seeded through Visual Basic's generator."""

import struct
from collections.abc import Iterator
from decimal import Decimal
from itertools import count

_MODULI = (30269, 30307, 30323)
_MULTIPLIERS = (171, 172, 170)
_STATES = 2**24


def random_numbers(seed: float, how_many: int, highest: int) -> list[int]:
    """Different numbers from 1 to `highest`, in the order in which RAT-STATS draws them.

    Parameters
    ----------
    seed
        As typed into RAT-STATS.
    how_many
        The size of the sample and its spares together. The spares are the last.
    highest
        The number of items in the frame.

    Examples
    --------
    >>> random_numbers(48863.78, 4, 1000)
    [718, 643, 247, 236]
    """
    if how_many > highest:
        raise ValueError(f"There are not {how_many} different numbers from 1 to {highest}.")
    drawn: dict[int, None] = {}
    fractions = _fractions(seed)
    while len(drawn) < how_many:
        drawn[int(next(fractions) * highest) + 1] = None
    return list(drawn)


def stratum_seeds(seed: float, strata: int) -> list[float]:
    """A seed for each stratum: `seed`, and then each 1 higher, passing over any that repeats a stream."""
    seeds: dict[int, float] = {}
    candidates = (float(Decimal(repr(seed)) + step) for step in count())
    while len(seeds) < strata:
        candidate = next(candidates)
        seeds.setdefault(_stream(candidate), candidate)
    return list(seeds.values())


def inner_seeds(seed: float) -> list[int]:
    """The three seeds of Wichmann-Hill."""
    state, seeds = _stream(seed) * 256 + 0x86, []
    for modulus in _MODULI:
        value = modulus
        while value >= modulus:
            state = (state * 1140671485 + 12820163) % _STATES
            value = modulus * state // _STATES + 1
        seeds.append(value)
    return seeds


def _stream(seed: float) -> int:
    """Which of the 65,536 streams a seed starts. Only the top 32 bits of the double count."""
    high, low = struct.unpack(">HH", struct.pack(">d", seed)[:4])
    return int(high ^ low)


def _fractions(seed: float) -> Iterator[float]:
    states = inner_seeds(seed)
    while True:
        states = [
            state * by % modulus for state, by, modulus in zip(states, _MULTIPLIERS, _MODULI, strict=True)
        ]
        # Python's sum() compensates for rounding, which RAT-STATS does not.
        first, second, third = (state / modulus for state, modulus in zip(states, _MODULI, strict=True))
        yield (first + second + third) % 1
