"""Draw a region's honest visits, and turn visits into the lines that bill them."""

from datetime import date

import numpy as np
import polars as pl

from claimsift.simulate.health_plan.catalog import DAYS, ENCOUNTERS, OFFERED, SERVICES, YEAR, Integers
from claimsift.simulate.health_plan.region import Region, positions

#: A biller sees a patient at most once a day, so these columns identify a visit.
VISIT = ["biller", "patient", "day"]
VISIT_COLUMNS = [*VISIT, "clinician", "referrer", "encounter"]

#: The days after a procedure whose visits its fee already pays for.
_GLOBAL_DAYS = {"17000": 10, "66984": 90}
_LONGEST_DAY = 600  # In minutes of timed work.
_SERVICES = SERVICES.with_row_index("service").join(
    ENCOUNTERS.select("encounter", "place", "diagnoses"), on="encounter", maintain_order="left"
)


def draw(region: Region) -> pl.DataFrame:
    """Draw the year's lines. Laboratories, suppliers and the like get their patients from office visits."""
    posts = region.posts[positions(region.posts["patients"].to_numpy())[0]]
    panel = region.billers.select("biller", "youngest", "oldest", "is_referred", "practice")[posts["biller"]]
    panel = panel.with_columns(posts["clinician"])
    direct = _visits(region, _walk_ins(region, panel.filter(is_referred=0)))
    orders = direct.filter(encounter="office")
    if orders.is_empty():
        return bill(region, direct)
    referred = _visits(region, _referrals(region, panel.filter(is_referred=1), orders))
    lines = bill(region, pl.concat([direct, referred]))
    # Visits that would not fit into a clinician's working day never took place.
    spent = (pl.col("minutes") * pl.col("units")).cum_sum().over("clinician", "day")
    late = lines.filter(spent > _LONGEST_DAY)
    return lines.join(late, on=VISIT, how="anti", maintain_order="left")


def bill(region: Region, visits: pl.DataFrame) -> pl.DataFrame:
    """Draw the lines of some visits, by their billers' habits."""
    random, habits = region.random, region.habits
    rows = visits.select(VISIT_COLUMNS).join(
        _SERVICES.select("encounter", "service"), on="encounter", maintain_order="left_right"
    )
    rows = rows.filter(random.random(len(rows)) < habits.chance[rows["biller"], rows["service"]])
    count, habit = len(rows), (rows["biller"].to_numpy(), rows["service"].to_numpy())
    rows = rows.hstack(_SERVICES.drop("encounter", "service")[rows["service"]])
    # Clinicians of one group differ a little, each in a way that lasts.
    own = 0.15 * np.sin(rows["clinician"].to_numpy())
    drawn = pl.Series(np.rint(habits.level[habit] + own + random.normal(0, 0.6, count))).cast(pl.Int64)
    level = pl.lit(drawn.clip(0, rows["codes"].list.len() - 1))
    units = pl.Series(1 + random.poisson(habits.units[habit] - 1))
    side = pl.when(pl.col("patient") % 2 == 0).then(pl.lit("LT")).otherwise(pl.lit("RT"))
    lines = rows.select(
        *VISIT_COLUMNS,
        "service",
        "place",
        "repeat",
        code=pl.col("codes").list.get(level),
        price=pl.col("prices").list.get(level),
        minutes=pl.col("minutes").list.get(level).fill_null(0),
        units=pl.when(pl.col("units") == pl.col("most")).then("most").otherwise(units.clip(1, rows["most"])),
        diagnosis=pl.col("diagnoses").list.get(pl.col("patient") % pl.col("diagnoses").list.len()),
        modifier=pl.when(pl.col("modifier") == "side").then(side).otherwise("modifier"),
        optional=pl.when(pl.Series(random.random(count) < habits.rate[habit])).then("optional"),
        submission=pl.lit(0),
    )
    is_repeated = lines["repeat"].is_not_null() & pl.Series(random.random(count) < habits.repeats[habit[0]])
    return pl.concat([lines, _repeats(region, lines.filter(is_repeated))]).drop("repeat")


def mark_global_periods(lines: pl.DataFrame) -> pl.DataFrame:
    """Mark visits in a global period as unrelated (24), or as the decision to operate next day (57)."""
    procedures = lines.filter(pl.col("code").is_in(_GLOBAL_DAYS)).select(
        "biller", "patient", done="day", days=pl.col("code").replace_strict(_GLOBAL_DAYS)
    )
    visits = lines.select(*VISIT, "code").with_row_index().filter(pl.col("code").str.contains("^(992|9201)"))
    pairs, since = visits.join(procedures, on=["biller", "patient"]), pl.col("day") - pl.col("done")
    optional = lines["optional"].clone()
    optional[pairs.filter(since == -1, days=90)["index"]] = "57"
    optional[pairs.filter(since.is_between(1, "days"))["index"]] = "24"
    return lines.with_columns(optional)


def on_weekdays(region: Region, days: Integers) -> Integers:
    """Move each Saturday and Sunday to a working day of the next week."""
    weekday = (days + date(YEAR, 1, 1).weekday()) % 7
    return np.where(weekday < 5, days, days + 7 - weekday + region.random.integers(5, size=len(days)))


def _repeats(region: Region, lines: pl.DataFrame) -> pl.DataFrame:
    """Bill lines again for the other side, or as repeat tests: 77 says that a colleague did the repeat."""
    colleague = region.any_clinician(lines["biller"])
    is_side = pl.col("repeat") == "side"
    by_colleague = (pl.col("repeat") == "76") & (pl.col("clinician") != colleague)
    return lines.with_columns(
        modifier=pl.when(is_side)
        .then(pl.col("modifier").replace({"LT": "RT", "RT": "LT"}))
        .otherwise("modifier"),
        optional=pl.when(by_colleague).then(pl.lit("77")).when(~is_side).then("repeat"),
        clinician=pl.when(by_colleague).then(colleague).otherwise("clinician"),
    )


def _walk_ins(region: Region, panel: pl.DataFrame) -> pl.DataFrame:
    """Give each place on a panel to a member of a fitting age, the sicker the likelier."""
    need = np.append(0, region.members["need"].cum_sum())
    low, high = (need[np.searchsorted(region.members["age"], panel[age])] for age in ("youngest", "oldest"))
    patient = (np.searchsorted(need, region.random.uniform(low, high)) - 1).clip(0)
    panel = panel.with_columns(patient=patient, referrer=pl.lit(None, pl.Int64), ordered=np.nan)
    return panel.unique(["biller", "patient"], keep="first", maintain_order=True)


def _referrals(region: Region, panel: pl.DataFrame, orders: pl.DataFrame) -> pl.DataFrame:
    """Give each place on a panel to a patient whom a clinician saw, mostly from the biller's usual few."""
    random, count, biller = region.random, len(panel), panel["biller"].to_numpy()
    centre, width = random.random(len(region.billers)), random.lognormal(-2.8, 0.6, len(region.billers))
    width[region.billers["practice"] == "reference"] = 1
    place = random.laplace(centre[biller], width[biller]) % 1
    chosen = orders[(place * len(orders)).astype(np.int64)]
    # A few honest orders come by telephone from a clinician with no visit on record.
    stranger = orders["clinician"].gather(random.integers(len(orders), size=count))
    return panel.with_columns(
        chosen["patient"],
        referrer=chosen["clinician"].zip_with(pl.Series(random.random(count) > 0.05), stranger),
        ordered=chosen["day"].cast(pl.Float64),
    )


def _visits(region: Region, panel: pl.DataFrame) -> pl.DataFrame:
    random, shape = region.random, (len(region.billers), len(ENCOUNTERS))
    is_offered = random.random(shape) < OFFERED[region.billers["kind"]]
    reach = ENCOUNTERS["reach"].to_numpy()
    reach = is_offered * (1 - (1 - reach) ** random.lognormal(0, 0.3, shape))
    further = (ENCOUNTERS["visits"].to_numpy() - 1) * random.lognormal(0, 0.25, shape)
    row, kind = np.nonzero(random.random((len(panel), shape[1])) < reach[panel["biller"]])
    courses = panel.select("biller", "clinician", "patient", "referrer", "ordered")[row]
    gap, peak, weekends = (ENCOUNTERS[name].to_numpy()[kind] for name in ("gap", "peak", "weekends"))
    counts = 1 + random.poisson(further[courses["biller"], kind] * random.gamma(4, 0.25, len(row)))
    # Courses also begin in the year before, so that January is as busy as any month.
    ordered = courses["ordered"].to_numpy() + random.geometric(0.4, len(row)) - 1
    start = np.floor(np.where(np.isnan(ordered), random.uniform(-(counts - 1) * gap, DAYS), ordered))
    start = np.where(peak > 0, random.normal(peak, 22), start)
    course, position = positions(counts)
    is_scattered = (gap[course] == 0) & (position > 0)
    day = np.where(is_scattered, random.uniform(0, DAYS, len(course)), start[course] + position * gap[course])
    day = np.floor(day).astype(np.int64)
    visits: pl.DataFrame = courses[course].with_columns(
        day=np.where(weekends[course], day, on_weekdays(region, day)),
        encounter=ENCOUNTERS["encounter"].gather(kind[course]),
    )
    is_open = visits["day"] >= region.billers["opens"].gather(visits["biller"])
    is_first = pl.col("day") == pl.col("day").min().over("biller", "patient")
    return (
        visits.filter(region.is_covered(visits) & is_open)
        .filter((pl.col("encounter") != "new") | is_first)
        .unique(VISIT, keep="first", maintain_order=True)
        .unique(["clinician", "patient", "day"], keep="first", maintain_order=True)
        .select(VISIT_COLUMNS)
    )
