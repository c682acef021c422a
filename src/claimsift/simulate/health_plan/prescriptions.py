"""Draw the courses of drugs that clinicians prescribe, and the fills that dispense them."""

import numpy as np
import polars as pl

from claimsift.simulate import identities
from claimsift.simulate.health_plan.catalog import DAYS, DRUGS, PRESCRIBED
from claimsift.simulate.health_plan.region import Region, positions


def draw(region: Region) -> pl.DataFrame:
    """Draw one course for each patient and ingredient, from a clinician who saw the patient."""
    random = region.random
    seen = region.lines.unique(["clinician", "patient"], keep="first", maintain_order=True)
    leaning = random.lognormal(0, 0.45, (region.parties, len(DRUGS)))
    chance = PRESCRIBED[region.billers["kind"].gather(seen["biller"])] * leaning[seen["clinician"]]
    row, drug = np.nonzero(random.random(chance.shape) < chance)
    courses = prescribe(region, seen[row], DRUGS[drug])
    return courses.unique(["patient", "ingredient"], keep="first", maintain_order=True)


def prescribe(region: Region, visits: pl.DataFrame, drugs: pl.DataFrame) -> pl.DataFrame:
    """Start a course of each drug at each visit. `pace` is the time between fills over the days supplied."""
    random, count = region.random, len(visits)
    sizes = random.lognormal(0, 0.6, len(region.pharmacies))
    usual = region.pharmacies.start + identities.weighted(random, sizes, len(region.members))
    is_chronic = (drugs["group"] == "chronic").to_numpy()
    months = np.where(is_chronic & (random.random(count) < 0.4), 3, 1)
    # Most chronic courses carry on from the year before.
    is_old = is_chronic & (random.random(count) < 0.7)
    opens = region.billers["opens"].gather(visits["biller"]).to_numpy()
    start = np.where(is_old, opens + random.integers(30 * months), visits["day"])
    return drugs.with_columns(
        visits["patient"],
        pl.col("quantity", "supply") * pl.Series(months),
        prescriber=visits["clinician"],
        pharmacy=usual[visits["patient"]],
        start=start,
        end=np.minimum(start + drugs["lasts"].to_numpy() * random.gamma(3, 1 / 3, count), DAYS),
        pace=0.97 + random.gamma(1.5, 0.06, count),
        is_changed=random.random(count) < 0.06,
    )


def dispense(region: Region) -> pl.DataFrame:
    """Fill every course. A changed dose is fetched early, since the old tablets no longer serve."""
    random, courses = region.random, region.courses
    counts = 1 + ((courses["end"] - courses["start"]) / (courses["supply"] * courses["pace"])).clip(0)
    course, position = positions(counts.cast(pl.Int64).to_numpy())
    change = pl.Series(random.integers(1, 5, len(courses))[course] - position)
    can_change = pl.col("is_changed") & pl.col("stronger").is_not_null()
    pace = pl.when(can_change & (change == 0)).then(0.4).otherwise("pace")
    wait = (
        (pace + pl.Series(random.normal(0, 0.06, len(course)))) * pl.col("supply") * pl.Series(position > 0)
    )
    fills = courses[course].with_columns(
        course=course,
        wait=wait.round().cast(pl.Int64),
        drug=pl.when(can_change & (change <= 0)).then("stronger").otherwise("drug"),
    )
    fills = fills.with_columns(day=pl.col("start") + pl.col("wait").cum_sum().over("course"))
    return fills.filter(region.is_covered(fills), pl.col("day") <= pl.col("end"))
