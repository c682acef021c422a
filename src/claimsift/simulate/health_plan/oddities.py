"""Plant honest billing that looks like a scheme. `practices.csv` holds those that are a kind of practice."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from claimsift.simulate.health_plan import planting
from claimsift.simulate.health_plan.planting import (
    add_visits,
    any_days,
    busy_day,
    choose,
    choose_pharmacy,
    rebill,
    replace_lines,
    some,
    timed_days,
)
from claimsift.simulate.health_plan.region import Region

_record = partial(planting.record, is_scheme=False)


def _unusual_practices(region: Region) -> None:
    unusual = region.billers.drop_nulls("oddity").filter(
        pl.col("biller").is_in(region.lines["biller"].implode())
    )
    for biller, name, kinds, code in unusual.select("biller", "oddity", "resembles", "code").iter_rows():
        _record(region, biller, name, kinds, code)


def _repeats(region: Region, name: str, options: str) -> None:
    host = choose(region, options, 60)
    region.habits.repeats[host.biller] = region.random.uniform(0.2, 0.35)
    rebill(region, host)
    _record(region, host.biller, name, "duplicate_claim", host.code)


def _assistants(region: Region) -> None:
    """Bill 26 hours a day under one therapist, all but five of them marked as assistants' work."""
    host = choose(region, "therapy:97110", 150)
    lines = timed_days(region, host, host.clinician, any_days(region, 8), 26)
    is_assisted = (pl.col("minutes") * pl.col("units")).cum_sum().over("day") > 5 * 60
    lines = lines.with_columns(
        optional=pl.when(is_assisted).then(pl.lit("CQ")).otherwise("optional"),
        price=pl.when(is_assisted).then(pl.col("price") * 0.85).otherwise("price"),
    )
    region.lines = pl.concat([region.lines, lines])
    _record(region, host.biller, "assistants", "impossible_day", host.code, clinician=host.clinician)


def _group_therapy(region: Region) -> None:
    """Let one clinician lead three groups of ten on the same day of each week, for a quarter."""
    host = choose(region, "psychotherapy:90834", 100)
    days = any_days(region, 1, last=250)[0] + 7 * np.arange(13)
    visits = pl.concat(busy_day(region, host, day, 30) for day in days.tolist())
    add_visits(region, host, visits.with_columns(clinician=host.clinician, encounter=pl.lit("group")))
    _record(region, host.biller, "group_therapy", "impossible_day", "90853", clinician=host.clinician)


def _in_house_laboratory(region: Region) -> None:
    """Give a laboratory the tax id of one practice, and only that practice's patients."""
    host = choose(region, "blood:80048")
    practice = choose(region, "office:99213", 120, is_group=True)
    visits = some(region, practice.visits.filter(encounter="office"), 0.6).with_columns(
        biller=host.biller, clinician=host.biller, referrer="clinician", encounter=pl.lit("blood")
    )
    replace_lines(region, host, host.lines.clear())
    add_visits(region, host, visits)
    region.billers = region.billers.with_columns(pl.col("owner").replace(host.biller, practice.biller))
    _record(region, host.biller, "in_house_laboratory", "referral_concentration", host.code)


def _corrections(region: Region) -> None:
    host = choose(region, "office:99213 bones:99213 eyes:92014", 80)
    region.habits.corrections[host.biller] = 0.4
    _record(region, host.biller, "corrected_claims", "duplicate_claim")


def _changed_doses(region: Region) -> None:
    pharmacy = choose_pharmacy(region)
    is_changed = (pl.col("pharmacy") == pharmacy) & pl.Series(region.random.random(len(region.courses)) < 0.7)
    region.courses = region.courses.with_columns(pl.col("is_changed") | is_changed)
    _record(region, pharmacy, "changed_doses", "early_refills")


ODDITIES: list[Callable[[Region], None]] = [
    _unusual_practices,
    partial(_repeats, name="repeat_imaging", options="xray:71046"),
    partial(_repeats, name="repeat_tests", options="blood:85025"),
    partial(_repeats, name="left_and_right", options="injection:20610 bones:73562"),
    _assistants,
    _group_therapy,
    _in_house_laboratory,
    _corrections,
    _changed_doses,
]
