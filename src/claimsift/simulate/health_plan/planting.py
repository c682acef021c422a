"""Choose where to plant a scheme or an oddity, change that biller's care, and record the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from claimsift.simulate.health_plan import care
from claimsift.simulate.health_plan.care import VISIT, VISIT_COLUMNS
from claimsift.simulate.health_plan.catalog import DAYS, Integers
from claimsift.simulate.health_plan.region import NEVER, Region

_FEWEST_PEERS = 5


class NoRoomError(Exception):
    """The region is too small for what was to be planted."""


@dataclass(frozen=True)
class Host:
    """A biller in which something is planted, with the line of business that it was chosen for."""

    biller: int
    clinician: int  # The one who does most of that work.
    encounter: str
    code: str
    service: int
    lines: pl.DataFrame  # All of the biller's lines.

    @property
    def visits(self) -> pl.DataFrame:
        """The biller's visits of every kind."""
        return self.lines.unique(VISIT, keep="first", maintain_order=True).select(VISIT_COLUMNS)


def choose(region: Region, options: str, fewest: int = 40, *, is_group: bool | None = None) -> Host:
    """Take a free biller with peers and at least `fewest` lines of one of the `encounter:code` options."""
    for option in region.random.permutation(options.split()):
        encounter, code = str(option).split(":")
        lines = region.lines.select("biller", "clinician", "service").filter(
            (region.lines["encounter"] == encounter) & (region.lines["code"] == code)
        )
        counts = np.bincount(lines["biller"], minlength=len(region.billers))
        fits = (counts >= fewest) & (region.billers["opens"] == 0).to_numpy()
        if is_group is not None:
            fits &= (region.billers["is_group"] == is_group).to_numpy()
        free = sorted(set(np.flatnonzero(fits).tolist()) - region.taken)
        if free and np.count_nonzero(counts) > _FEWEST_PEERS:
            region.taken.add(biller := int(region.random.choice(free)))
            clinician = int(np.bincount(lines.filter(biller=biller)["clinician"]).argmax())
            own = region.lines.filter(biller=biller)
            return Host(biller, clinician, encounter, code, lines["service"][0], own)
    raise NoRoomError


def choose_pharmacy(region: Region) -> int:
    """Take a free pharmacy that dispenses enough chronic drugs, and is not the only one."""
    counts = np.bincount(region.courses.filter(group="chronic")["pharmacy"])
    free = sorted(set(np.flatnonzero(counts >= 60).tolist()) - region.taken)
    if len(free) < 2:
        raise NoRoomError
    region.taken.add(pharmacy := int(region.random.choice(free)))
    return pharmacy


def record(
    region: Region,
    party: int,
    name: str,
    kinds: str,
    code: str | None = None,
    *,
    is_scheme: bool = True,
    clinician: int | None = None,
    excluded: int | None = None,
) -> None:
    """Add a row to the truth. An oddity's `kinds` are the findings that must spare it."""
    region.taken.add(party)
    region.truth.append(
        {
            "party": party,
            "scheme": name,
            "is_scheme": is_scheme,
            "kinds": kinds.split() if is_scheme else [],
            "resembles": [] if is_scheme else kinds.split(),
            "code": code,
            "clinician": clinician,
            "excluded": excluded,
        }
    )


def some(region: Region, rows: pl.DataFrame, share: float) -> pl.DataFrame:
    """Draw a share of the rows, in random order."""
    return rows[region.random.permutation(len(rows))[: round(share * len(rows))]]


def any_days(region: Region, count: int, first: int = 0, last: int = DAYS - 8) -> Integers:
    """Draw working days."""
    return care.on_weekdays(region, region.random.integers(first, last, count))


def replace_lines(region: Region, host: Host, lines: pl.DataFrame) -> None:
    """Put `lines` in place of all that the biller had."""
    region.lines = pl.concat([region.lines.filter(pl.col("biller") != host.biller), lines])


def rebill(region: Region, host: Host) -> None:
    """Bill the biller's visits afresh, after a change to its habits."""
    replace_lines(region, host, care.bill(region, host.visits))


def add_visits(region: Region, host: Host, visits: pl.DataFrame, *, is_covered: bool = True) -> None:
    """Bill further visits, except for patients whom the biller already saw that day."""
    visits = visits.cast({"biller": pl.Int64, "clinician": pl.Int64, "referrer": pl.Int64})
    visits = visits.filter(region.is_covered(visits) == is_covered, pl.col("day").is_between(0, DAYS - 1))
    visits = visits.unique(VISIT, keep="first", maintain_order=True)
    new = visits.join(host.lines, on=VISIT, how="anti", maintain_order="left")
    region.lines = pl.concat([region.lines, care.bill(region, new)])


def visits_like(
    region: Region, host: Host, patients: Sequence[int] | Integers, days: Integers
) -> pl.DataFrame:
    """Make visits of the host's chosen kind, by its own clinicians, for these patients and days."""
    own = host.visits.filter(encounter=host.encounter)
    return own[region.random.integers(len(own), size=len(days))].with_columns(
        patient=pl.Series(patients), day=days
    )


def busy_day(region: Region, host: Host, day: int, count: int) -> pl.DataFrame:
    """Make `count` visits on a day: for the host's own patients, and for others if those are too few."""
    own = some(region, host.visits.unique("patient", keep="first", maintain_order=True), 1)
    settled = region.members.filter(pl.col("joins") <= 0, leaves=NEVER, lapses=NEVER, dies=NEVER)["patient"]
    # Members are in order of age, so these are as old as the host's own, and the same on every day.
    others = settled.gather((settled - own["patient"].median()).abs().arg_sort()[:count])
    strangers = visits_like(region, host, others.to_numpy(), np.full(len(others), day))
    visits = pl.concat([own, strangers]).with_columns(
        day=pl.lit(day, pl.Int64), encounter=pl.lit(host.encounter)
    )
    visits = visits.filter(region.is_covered(visits)).unique("patient", keep="first", maintain_order=True)
    return visits.join(host.lines, on=VISIT, how="anti", maintain_order="left").head(count)


def timed_days(region: Region, host: Host, clinician: int, days: Integers, hours: float) -> pl.DataFrame:
    """Bill about `hours` of timed work under one clinician on each of the days."""
    visits = pl.concat([busy_day(region, host, day, 60) for day in np.unique(days).tolist()])
    lines = care.bill(region, visits.with_columns(clinician=pl.lit(clinician, pl.Int64)))
    minutes = pl.col("minutes") * pl.col("units")
    return lines.filter((minutes.cum_sum() - minutes).over("day") < 60 * hours)
