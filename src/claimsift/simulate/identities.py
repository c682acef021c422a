"""Invented names, addresses and identifiers."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

_STEMS = "Bram Cald Drev Elm Fenn Gorl Harv Jorv Kesk Lumm Mav Norv Osk Prell Quill Rusk Tarn Vesp Zell"
_LINKS = "a e i o u an en er il or"
_ENDINGS = "brook combe dane fell garth holt mere nock quist rith thorn vane wick zor"
_SURNAMES = ["".join(parts) for parts in product(_STEMS.split(), _LINKS.split(), _ENDINGS.split())]
_GIVEN_NAMES = [
    "".join(parts) for parts in product(_STEMS.split(), ("a", "ia", "en", "is", "o", "ette", "ar", "une"))
]

#: State, FIPS code and population in millions.
_STATES = (
    "AL 01 5,AK 02 1,AZ 04 7,AR 05 3,CA 06 39,CO 08 6,CT 09 4,DE 10 1,DC 11 1,FL 12 22,GA 13 11,HI 15 1,"
    "ID 16 2,IL 17 13,IN 18 7,IA 19 3,KS 20 3,KY 21 5,LA 22 5,ME 23 1,MD 24 6,MA 25 7,MI 26 10,MN 27 6,"
    "MS 28 3,MO 29 6,MT 30 1,NE 31 2,NV 32 3,NH 33 1,NJ 34 9,NM 35 2,NY 36 20,NC 37 11,ND 38 1,OH 39 12,"
    "OK 40 4,OR 41 4,PA 42 13,RI 44 1,SC 45 5,SD 46 1,TN 47 7,TX 48 30,UT 49 3,VT 50 1,VA 51 9,WA 53 8,"
    "WV 54 2,WI 55 6,WY 56 1"
)
STATES = pl.DataFrame(
    [entry.split() for entry in _STATES.split(",")], ["state", "fips", "population"], orient="row"
).cast({"population": pl.Float64})

_RURALITY = {
    1: "Metropolitan area core: most commuting stays in an urban area of 50,000 people or more",
    4: "Micropolitan area core: most commuting stays in a town of 10,000 to 49,999 people",
    7: "Small town core: most commuting stays in a town of 2,500 to 9,999 people",
    10: "Rural area: most commuting stays outside any town",
}


def weighted(random: Generator, weights: pl.Series | NDArray[np.float64], count: int) -> NDArray[np.int64]:
    """Draw `count` positions with replacement, in proportion to `weights`."""
    chances = np.asarray(weights, dtype=np.float64)
    return random.choice(len(chances), count, p=chances / chances.sum())


def pick(random: Generator, words: Sequence[str], count: int) -> pl.Series:
    """Draw `count` of the words with replacement."""
    return pl.Series(words, dtype=pl.String).gather(random.integers(len(words), size=count))


def invalid_npis(numbers: NDArray[np.int64]) -> pl.Series:
    """Make an NPI that no one holds for each number below 10^8: it starts with 9 and fails Luhn's check."""
    body = 900_000_000 + numbers
    total = np.full(len(numbers), 24)  # Luhn's check of an NPI adds 24 for the prefix 80840.
    for position in range(9):
        digit = body // 10**position % 10
        total += digit if position % 2 else 2 * digit - 9 * (digit > 4)
    return pl.Series(body * 10 + (5 - total) % 10).cast(pl.String)


def people(random: Generator, count: int) -> pl.DataFrame:
    """Draw `count` invented names."""
    return pl.DataFrame(
        {
            "last_name": pick(random, _SURNAMES, count),
            "first_name": pick(random, _GIVEN_NAMES, count),
            "initial": pick(random, list("ABCDEGHJKLMRST"), count),
        }
    )


def addresses(random: Generator, count: int) -> pl.DataFrame:
    """Draw addresses in invented towns. A town's name, ZIP code and rurality do not depend on the seed."""
    states = STATES.drop("population")[weighted(random, STATES["population"], count)]
    town = (random.random(count) ** 2 * 60).astype(np.int64)
    place = states["fips"].cast(pl.Int64).to_numpy() * 60 + town
    return states.with_columns(
        street=pl.Series(random.integers(1, 9900, count)).cast(pl.String)
        + " "
        + pick(random, _SURNAMES, count)
        + pick(random, (" St", " Ave", " Rd", " Blvd"), count),
        suite=pick(random, ("Suite 100", "Suite 210", "Floor 3"), count).set(
            pl.Series(random.random(count) < 0.7), None
        ),
        city=pl.Series(_SURNAMES).gather(place * 37 % len(_SURNAMES)),
        zip_code=pl.Series(place * 29).cast(pl.String).str.zfill(5),
        rurality=pl.Series(np.array(list(_RURALITY))[np.digitize(town, (42, 52, 57))]),
    ).with_columns(rurality_text=pl.col("rurality").replace_strict(_RURALITY))
