"""Draw one region of a plan: its billers, their clinicians and habits, and its members.

Billers, clinicians and pharmacies are parties, numbered from 0 in that order. A solo practitioner or an
organisation is its own clinician. Days count from the first of the year.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from claimsift.simulate.health_plan.catalog import DAYS, PRACTICES, SERVICES, YEAR, Floats, Integers

NEVER = 10_000  # A day that the year does not reach.
_MEMBERS_PER_BILLER = 40
_BILLERS_PER_PHARMACY = 16


@dataclass
class Habits:
    """How each biller bills. The first four are matrices of billers by services."""

    level: Floats
    chance: Floats
    units: Floats
    rate: Floats
    repeats: Floats
    corrections: Floats


@dataclass
class Region:
    """A region's people, and the care and the truth that are added as it is simulated."""

    random: Generator
    billers: pl.DataFrame
    posts: pl.DataFrame  # One row for each biller and clinician, in the order of the billers.
    members: pl.DataFrame  # In order of age.
    habits: Habits
    pharmacies: range
    parties: int
    lines: pl.DataFrame = field(default_factory=pl.DataFrame)
    courses: pl.DataFrame = field(default_factory=pl.DataFrame)
    truth: list[dict[str, Any]] = field(default_factory=list)
    taken: set[int] = field(default_factory=set)  # The parties in which nothing more may be planted.

    def is_covered(self, rows: pl.DataFrame) -> pl.Series:
        """Whether each row's patient is alive and covered on its day, within the year."""
        member = self.members.select("joins", "leaves", "lapses", "returns", "dies")[rows["patient"]]
        day = rows["day"]
        is_enrolled = day.is_between(member["joins"], member["leaves"]) & (day <= member["dies"])
        has_lapsed = (day >= member["lapses"]) & (day < member["returns"])
        return is_enrolled & ~has_lapsed & day.is_between(0, DAYS - 1)

    def any_clinician(self, billers: pl.Series) -> pl.Series:
        """Draw one of each biller's clinicians."""
        first, end = (np.searchsorted(self.posts["biller"], billers, side) for side in ("left", "right"))
        return self.posts["clinician"].gather(self.random.integers(first, end))


def draw(random: Generator, count: int) -> Region:
    """Draw a region of `count` billers, in the proportions of `practices.csv`."""
    ends = PRACTICES["billers"].cum_sum().to_numpy()
    practice = np.searchsorted(ends, np.arange(count) * ends[-1] // count, "right")
    billers = PRACTICES.with_row_index("kind")[practice].with_columns(biller=np.arange(count))
    is_group = random.random(count) < billers["groups"].to_numpy()
    is_usual = billers["oddity"].is_null().to_numpy()
    spread = np.where(is_usual, 0.55, 0.15)
    staff = np.rint(billers["clinicians"].to_numpy() * random.lognormal(0, spread)).clip(2).astype(np.int64)
    employer = np.repeat(np.arange(count), np.where(is_group, staff, 1))
    clinician = np.where(is_group[employer], count + np.arange(len(employer)), employer)
    # Some groups hire a clinician who also works at the previous biller of their kind.
    hirers = np.flatnonzero(is_group & (np.diff(practice, prepend=-1) == 0) & (random.random(count) < 0.12))
    first = np.searchsorted(employer, hirers)
    clinician[first] = clinician[first - 1]
    size = billers["patients"].to_numpy() * random.lognormal(0, spread)
    is_new = is_usual & (random.random(count) < 0.03) & (np.arange(count) > 0)
    start = count + len(employer)
    pharmacies = range(start, start + 1 + count // _BILLERS_PER_PHARMACY)
    return Region(
        random,
        billers.with_columns(
            is_group=is_group,
            opens=np.where(is_new, random.integers(30, 270, count), billers["opens"]),
            owner=pl.col("biller"),
            contract=random.lognormal(0.1, 0.09, count),
            markup=1.3 + random.gamma(3, 0.3, count),
            denials=random.beta(2, 45, count),
        ),
        pl.DataFrame(
            {
                "biller": employer,
                "clinician": clinician,
                "patients": 2 + random.poisson(size[employer] * random.lognormal(0, 0.3, len(employer))),
            }
        ),
        _members(random, 200 + _MEMBERS_PER_BILLER * count),
        _habits(random, count),
        pharmacies,
        parties=pharmacies.stop,
        taken={*hirers.tolist(), *(hirers - 1).tolist()},
    )


def positions(counts: Integers) -> tuple[Integers, Integers]:
    """Repeat each row by its count, and return the rows with each copy's position from 0."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


def _habits(random: Generator, count: int) -> Habits:
    shape = (count, len(SERVICES))

    def around(column: str, spread: float) -> Floats:
        """Spread a chance on the scale of odds, so that 0 and 1 stay as they are."""
        chance = SERVICES[column].to_numpy()
        odds = chance * random.lognormal(0, spread, shape)
        return np.asarray(odds / (odds + 1 - chance))

    # A biller who codes high does so in every family, and more billers lean far up than far down.
    lean = (0.14 * random.gamma(4, 1, (count, 1)) - 0.56).clip(max=0.7) + random.normal(0, 0.08, shape)
    return Habits(
        level=SERVICES["level"].to_numpy() + lean,
        chance=around("chance", 0.5),
        units=1 + (SERVICES["units"].to_numpy() - 1) * random.lognormal(0, 0.25, shape),
        rate=around("rate", 0.6),
        repeats=random.beta(1.5, 60, count),
        corrections=random.beta(2, 80, count),
    )


def _members(random: Generator, count: int) -> pl.DataFrame:
    age = np.sort(random.beta(1.9, 1.6, count) * 95 + 1)

    def sometimes(chance: float | NDArray[Any], days: NDArray[Any], otherwise: Any = NEVER) -> Integers:
        return np.where(random.random(count) < chance, days, otherwise)

    # Cover starts on the first of a month and ends on the last.
    firsts = np.array([(date(YEAR, month, 1) - date(YEAR, 1, 1)).days for month in range(1, 13)])
    dies = sometimes(0.1 * (age / 95) ** 4, random.integers(DAYS, size=count))
    earlier = np.array([(date(YEAR - back, 1, 1) - date(YEAR, 1, 1)).days for back in range(4)])
    earlier = earlier[random.integers(np.minimum(age, 4).astype(np.int64))]
    joins = sometimes(0.08 * (dies == NEVER), firsts[random.integers(1, 10, count)], earlier)
    is_settled = (dies == NEVER) & (joins <= 0)
    leaves = sometimes(0.07 * is_settled, firsts[random.integers(2, 12, count)] - 1)
    month = random.integers(1, 9, count)
    lapses = sometimes(0.04 * (is_settled & (leaves == NEVER)), firsts[month])
    return pl.DataFrame(
        {
            "patient": np.arange(count),
            "age": age,
            "need": random.gamma(2, 1, count) * (0.6 + age / 80),
            "share": random.choice([0.8, 0.9, 1.0], count),
            "joins": joins,
            # Enrolment often hears of a death late, and leaves the span open.
            "leaves": sometimes(0.5 * (dies < NEVER), dies, leaves),
            "lapses": lapses,
            "returns": np.where(lapses < NEVER, firsts[month + random.integers(1, 4, count)], NEVER),
            "dies": dies,
        }
    )
