"""Draw one region's providers and patients. Patients live in counties and mostly see providers there."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from claimsift.core.tables import CONDITIONS
from claimsift.simulate import identities

CLAIMS_EACH = 100
DAYS = 365
_PROVIDERS_IN_COUNTY = 25
_CLAIMS_PER_PATIENT = 3.5
_PREVALENCE = (0.33, 0.49, 0.31, 0.12, 0.24, 0.36, 0.6, 0.68, 0.27, 0.26, 0.08, 0.14)


@dataclass(frozen=True)
class Region:
    """Providers and patients, to which claims refer by position. Patients are sorted by county."""

    providers: pl.DataFrame
    patients: pl.DataFrame

    def residents(self, random: Generator, county: NDArray[np.int64]) -> NDArray[np.int64]:
        """Draw a patient from each given county, the sicker ones more often."""
        need = np.concatenate([[0], self.patients["need"].to_numpy().cumsum()])
        edges = need[np.searchsorted(self.patients["county"].to_numpy(), np.arange(self.counties + 1))]
        drawn = np.searchsorted(need, random.uniform(edges[county], edges[county + 1]), side="right") - 1
        return np.minimum(drawn, len(self.patients) - 1)

    @property
    def counties(self) -> int:
        return int(self.patients["county"][-1]) + 1


def draw(random: Generator, numbers: range) -> Region:
    """Draw the providers with these numbers, and enough patients for their claims."""
    count = len(numbers)
    size = np.minimum(random.lognormal(0, 1.45, count), 90)
    claims = np.ceil(size / size.mean() * (CLAIMS_EACH - 1)).astype(np.int64)
    counties = count // _PROVIDERS_IN_COUNTY + 1
    county = random.integers(counties, size=count)
    providers = pl.DataFrame(
        {
            "number": np.asarray(numbers),
            "county": county,
            "claims": claims,
            "inpatient_share": (random.random(count) < 0.38) * random.beta(1.2, 5, count),
            "physicians": np.ceil(claims**0.6 * random.uniform(0.15, 1, count)).astype(np.int64),
            "price_level": random.lognormal(0, 0.15, count),
            "repeats": 1 + random.lognormal(-1.2, 0.7, count),
        }
    )
    residents = 30 + (np.bincount(county, claims, counties) / _CLAIMS_PER_PATIENT).astype(np.int64)
    return Region(providers, _patients(random, np.repeat(np.arange(counties), residents), numbers.start))


def _patients(random: Generator, county: NDArray[np.int64], first_provider: int) -> pl.DataFrame:
    count = len(county)
    frailty = random.normal(0, 1, count)
    conditions = {
        name: random.logistic(1.2 * np.log(share / (1 - share)) + frailty) > 0
        for name, share in zip(CONDITIONS, _PREVALENCE, strict=True)
    }
    conditions["renal_failure"] &= conditions["kidney_disease"] | (random.random(count) < 0.3)
    dies = random.random(count) < 0.01
    dies[0] = True  # Even the smallest region needs a patient who can be billed after death.
    national_county = county + first_provider // (_PROVIDERS_IN_COUNTY // 2)
    return pl.DataFrame(
        {
            "county": county,
            "state_index": national_county // 8 % len(identities.STATES),
            "county_code": national_county // 8 // len(identities.STATES) * 8 + national_county % 8,
            "need": np.exp(0.45 * frailty),
            "age_in_days": (365.25 * (random.normal(75, 10, count) + frailty).clip(26, 100)).astype(np.int64),
            "death_day": np.where(dies, random.integers(20, 300, count), 10 * DAYS),
            "sex": 1 + (random.random(count) < 0.57),
            "race": random.choice([1, 2, 3, 5], count, p=[0.84, 0.1, 0.04, 0.02]),
            **conditions,
        }
    )
