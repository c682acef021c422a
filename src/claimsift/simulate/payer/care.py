"""Draw the honest hospital stays and visits of one region. Days are counted from 1 January."""

from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from claimsift.simulate.identities import weighted
from claimsift.simulate.payer import codes
from claimsift.simulate.payer.region import DAYS, Region

_OUT_OF_COUNTY = 0.08


def draw(random: Generator, region: Region) -> pl.DataFrame:
    """Draw one row per claim. Care runs from `day` to `last_day`, and `extra_days` are billed after it."""
    providers = region.providers
    claims = providers["claims"].to_numpy()
    provider = np.repeat(np.arange(len(providers)), claims)
    count = len(provider)

    def trait(name: str) -> NDArray[Any]:
        return providers[name].to_numpy()[provider]

    moves = (random.random(count) < _OUT_OF_COUNTY) * random.choice([-1, 1], count)
    patient = region.residents(random, (trait("county") + moves) % region.counties)
    # A return visit takes the patient of the provider's claim before it.
    is_first = (random.random(count) < 1 / trait("repeats")) | (np.diff(provider, prepend=-1) != 0)
    patient = patient[np.maximum.accumulate(np.where(is_first, np.arange(count), 0))]
    need = region.patients["need"].to_numpy()[patient]

    is_inpatient = random.random(count) < trait("inpatient_share")
    main_diagnosis = weighted(random, codes.DIAGNOSIS_SHARES, count)
    severity = codes.SEVERITY[main_diagnosis] * need**0.3
    nights = np.minimum(35, np.ceil(random.gamma(1.6, 2.8 * np.sqrt(severity), count)))
    course = (random.random(count) < 0.09) * random.integers(1, 21, count)
    day = random.integers(DAYS, size=count)
    service = weighted(random, codes.SERVICES["share"], count)
    cost = np.where(
        is_inpatient,
        (3800 + 750 * nights) * random.lognormal(0, 0.45, count),
        codes.SERVICES["price"].to_numpy()[service] * random.lognormal(0, 0.3, count),
    )
    is_operation = random.random(count) < np.where(is_inpatient, 0.57, 0.001)
    rows = pl.DataFrame(
        {
            "provider": provider,
            "patient": patient,
            "is_inpatient": is_inpatient,
            "day": day,
            "last_day": np.minimum(day + np.where(is_inpatient, nights, course), DAYS - 1).astype(np.int64),
            "extra_days": np.zeros(count, np.int64),
            "paid": cost * severity * trait("price_level"),
            "physician": (random.random(count) ** 2 * trait("physicians")).astype(np.int64),
            "main_diagnosis": main_diagnosis,
            "diagnoses": 1 + random.binomial(9, np.where(is_inpatient, 0.75, 0.18) ** (need**-0.3)),
            "procedures": is_operation * (1 + random.binomial(2, 0.15, count)),
            "service": service,
            "lines": 1 + random.binomial(3, 0.15, count),
            # The secondary codes are derived from this number, so a copy of the claim has the same ones.
            "code_seed": random.integers(2**62, size=count),
        }
    )
    return _without_impossible_care(rows, region)


def _without_impossible_care(rows: pl.DataFrame, region: Region) -> pl.DataFrame:
    """Drop care after death or during a stay. Transfers on the day of discharge remain."""
    death_day = region.patients["death_day"].gather(rows["patient"])
    rows = (
        rows.with_columns(last_day=pl.min_horizontal("last_day", death_day))
        .filter(pl.col("day") <= death_day)
        .sort("patient", "day", ~pl.col("is_inpatient"), maintain_order=True)
    )
    # Offsetting each patient's days lets one running maximum find every patient's latest discharge.
    offset = pl.col("patient") * 2 * DAYS
    discharged = ((offset + pl.col("last_day")) * pl.col("is_inpatient")).cum_max().shift(fill_value=0)
    return rows.filter(offset + pl.col("day") >= discharged)
