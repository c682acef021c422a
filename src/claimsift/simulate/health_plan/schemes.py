"""Plant the schemes, each in a biller and on a code that the seed chooses."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from claimsift.simulate import exclusions
from claimsift.simulate.health_plan import prescriptions
from claimsift.simulate.health_plan.care import on_weekdays
from claimsift.simulate.health_plan.catalog import DRUGS, SERVICES, YEAR
from claimsift.simulate.health_plan.planting import (
    NoRoomError,
    add_visits,
    any_days,
    choose,
    choose_pharmacy,
    rebill,
    record,
    replace_lines,
    some,
    timed_days,
    visits_like,
)
from claimsift.simulate.health_plan.region import NEVER, Region
from claimsift.simulate.payer.codes import CODE_PAIRS

_TIMED = "psychotherapy:90834 behavior:97153 therapy:97110"
_RARE = {"nails": "graft", "office": "nerve_test", "blood": "gene_test", "strips": "catheters"}


def _excluded(region: Region, role: str) -> None:
    """Exclude a party who then goes on in one role and stops in the others."""
    host = choose(region, "office:99213", 90, is_group=True)
    party = host.biller if role == "biller" else host.clinician
    excluded = exclusions.effective_dates(YEAR + region.random.uniform(0.3, 0.7, 1))
    day = excluded.dt.ordinal_day()[0] - 1
    if role == "referrer":
        # The busiest clinician may order little, so the one who orders most after that day is taken.
        staff = host.lines["clinician"].unique().implode()
        orders = region.lines.filter(pl.col("referrer").is_in(staff), pl.col("day") > day)
        if orders.is_empty():
            raise NoRoomError
        party = int(np.bincount(orders["referrer"]).argmax())
    for column in {"clinician", "referrer"} - {role}:
        region.lines = region.lines.filter(pl.col(column).ne_missing(party) | (pl.col("day") < day))
    if role != "prescriber":
        stops = pl.when(pl.col("prescriber") == party).then(day - 1).otherwise(NEVER)
        region.courses = region.courses.with_columns(end=pl.min_horizontal("end", stops))
    lead, clinician = (host.biller, party) if role == "clinician" else (party, None)
    record(region, lead, f"excluded_{role}", "billed_after_exclusion", clinician=clinician, excluded=day)


def _after_death(region: Region) -> None:
    dead = region.members.filter(pl.col("dies").is_between(40, 260), leaves=NEVER)
    if len(dead) < 5:
        raise NoRoomError
    host = choose(region, "nursing:99308 nails:11721 office:99213")
    dead = some(region, dead, 5 / len(dead))
    # The monthly visits simply do not stop.
    for months in (-1, 1, 2, 3):
        days = on_weekdays(region, dead["dies"].to_numpy() + 30 * months)
        visits = visits_like(region, host, dead["patient"].to_numpy(), days)
        add_visits(region, host, visits, is_covered=months < 0)
    record(region, host.biller, "after_death", "after_death", host.code)


def _outside_cover(region: Region) -> None:
    host = choose(region, "psychotherapy:90834 office:99213 skin:99213 eyes:92014")
    gone = region.members.with_columns(day=pl.min_horizontal("leaves", "lapses"))
    gone = some(region, gone.filter(pl.col("day") < 300, pl.col("age") > 18, dies=NEVER), 1).head(8)
    for later in (-20, 5, 19):
        days = on_weekdays(region, gone["day"].to_numpy() + later)
        visits = visits_like(region, host, gone["patient"].to_numpy(), days)
        add_visits(region, host, visits, is_covered=later < 0)
    record(region, host.biller, "outside_coverage", "outside_coverage", host.code)


def _duplicates(region: Region, name: str, submission: int) -> None:
    host = choose(region, "echo:93306 mri:72148 biopsy:11102 nails:11721 psychotherapy:90837 oxygen:E1390")
    copies = some(region, host.lines.filter(pl.col("optional").ne_missing("59"), code=host.code), 0.3)
    region.lines = pl.concat([region.lines, copies.head(40).with_columns(submission=pl.lit(submission))])
    record(region, host.biller, name, "duplicate_claim", host.code)


def _unbundling(region: Region) -> None:
    host = choose(region, f"blood:{CODE_PAIRS['code'][0]}", 80)
    panels = some(region, host.lines.filter(code=host.code), 0.3)
    parts = [panels.with_columns(code=pl.lit(code), price=5.0) for code in CODE_PAIRS["component_code"]]
    region.lines = pl.concat([region.lines, *parts])
    record(region, host.biller, "unbundling", "unbundling", host.code)


def _impossible_days(region: Region, name: str, billers: int) -> None:
    """Bill over 24 hours in a day. Split between two billers, each one's share looks possible."""
    first = choose(region, _TIMED, 60)
    others = [choose(region, f"{first.encounter}:{first.code}", 30) for _ in range(billers - 1)]
    days, hours = any_days(region, 7), region.random.uniform(25, 28) / billers
    added = pl.concat(timed_days(region, host, first.clinician, days, hours) for host in (first, *others))
    region.lines = pl.concat([region.lines, added])
    for host in (first, *others):
        record(region, host.biller, name, "impossible_day", host.code, clinician=first.clinician)


def _excess_units(region: Region) -> None:
    host = choose(region, "injection:J3301 freezing:17003 strips:A4253 therapy:97140")
    random, count = region.random, len(host.lines)
    units = np.ceil(SERVICES["units"][host.service] * random.uniform(3, 4.3, count)).astype(np.int64)
    is_padded = (pl.col("code") == host.code) & pl.Series(random.random(count) < 0.6)
    padded = pl.when(is_padded).then(pl.Series(units)).otherwise("units")
    replace_lines(region, host, host.lines.with_columns(units=padded))
    record(region, host.biller, "excess_units", "excess_units", host.code)


def _upcoding(region: Region, options: str) -> None:
    host = choose(region, options, 45)
    codes = SERVICES["codes"][host.service].to_list()
    family = (SERVICES["codes"].list.first() == codes[0]).to_numpy()
    raised = SERVICES["level"].to_numpy() + region.random.uniform(1.1, 1.35)
    region.habits.level[host.biller, family] = raised[family]
    rebill(region, host)
    record(region, host.biller, "upcoding", "upcoding", codes[-1])


def _modifier_25(region: Region) -> None:
    host = choose(region, "injection:20610 freezing:17000 nails:11721", 60)
    visit = ((SERVICES["encounter"] == host.encounter) & SERVICES["modifier"].eq_missing("25")).to_numpy()
    region.habits.chance[host.biller, visit] = region.random.uniform(0.8, 0.92)
    rebill(region, host)
    record(region, host.biller, "modifier_25", "modifier_misuse", host.code)


def _modifier_59(region: Region) -> None:
    host = choose(region, "therapy:97140 therapy:97530 blood:83036", 70)
    region.habits.rate[host.biller, host.service] = region.random.uniform(0.75, 0.9)
    rebill(region, host)
    record(region, host.biller, "modifier_59", "modifier_misuse", host.code)


def _too_many_patients(region: Region) -> None:
    host = choose(region, "echo:93306 scan:92134 biopsy:11102", 14)
    patients = some(region, host.visits.unique("patient", keep="first", maintain_order=True), 0.75)
    days = any_days(region, len(patients))
    add_visits(region, host, patients.with_columns(day=days, encounter=pl.lit(host.encounter)))
    record(region, host.biller, "too_many_patients", "excessive_services", host.code)


def _too_often(region: Region) -> None:
    host = choose(region, "injection:20610 freezing:17000 nails:11721 ecg:93000", 35)
    visits = pl.concat([host.visits.filter(encounter=host.encounter)] * 3)
    add_visits(region, host, visits.with_columns(day=any_days(region, len(visits))))
    record(region, host.biller, "too_often", "excessive_services", host.code)


def _rare_codes(region: Region) -> None:
    host = choose(region, "nails:11721 office:99213 blood:80048 strips:A4253", 60)
    rare = _RARE[host.encounter]
    services = SERVICES.filter(encounter=rare).with_columns(
        cost=pl.col("prices").list.first() * pl.col("units")
    )
    count = round(region.random.uniform(40_000, 70_000) / services["cost"].to_numpy().sum())
    visits = some(region, host.visits, 1).head(count)
    add_visits(region, host, visits.with_columns(day=pl.col("day") + 7, encounter=pl.lit(rare)))
    record(region, host.biller, "rare_codes", "rare_codes", services.sort("cost")["codes"][-1][0])


def _burst(region: Region) -> None:
    """Start a biller late in the year, with more patients in six weeks than most have in all of it."""
    host = choose(region, "brace:L0650 swab:87637", 5)
    first = int(region.random.integers(130, 280))
    seen = region.lines.filter(pl.col("day").is_between(first, first + 41), encounter="office")
    seen = some(region, seen.unique("patient", keep="first", maintain_order=True), 1)
    visits = seen.head(int(region.random.integers(280, 400))).with_columns(
        biller=host.biller, clinician=host.biller, referrer="clinician", encounter=pl.lit(host.encounter)
    )
    replace_lines(region, host, host.lines.clear())
    add_visits(region, host, visits)
    record(region, host.biller, "new_biller_burst", "billing_spike", host.code)


def _unseen_referrals(region: Region) -> None:
    """Feed a biller from three referrers who have no visits with anyone in the plan."""
    host = choose(region, "blood:80048 drug_test:G0481 strips:A4253", 25)
    random, count = region.random, min(2 * len(host.visits), 500)
    patients = random.choice(region.members.filter(pl.col("age") > 18)["patient"], count)
    visits = visits_like(region, host, patients, any_days(region, count))
    referrer = region.parties + random.choice(3, count, p=[0.5, 0.3, 0.2])
    region.parties += 3
    replace_lines(region, host, host.lines.filter(pl.col("patient") % 100 < 25 * count / len(host.visits)))
    add_visits(region, host, visits.with_columns(referrer=referrer))
    record(region, host.biller, "unseen_referrals", "referral_concentration", host.code)


def _opioids(region: Region) -> None:
    host = choose(region, "office:99213 bones:99213", 80)
    with_cancer = region.lines.filter(pl.col("diagnosis").str.starts_with("C"))["patient"]
    seen = host.visits.filter(~pl.col("patient").is_in(with_cancer.implode()), clinician=host.clinician)
    seen = seen.filter(region.members["age"].gather(seen["patient"]) > 18).sort("day", maintain_order=True)
    seen = some(region, seen.unique("patient", keep="first", maintain_order=True), 1)
    seen = seen.head(max(15, round(0.35 * len(seen))))
    drug = some(region, DRUGS.filter(group="high_dose"), 1).head(1)
    added = prescriptions.prescribe(region, seen, drug[[0] * len(seen)])
    others = region.courses.join(added, on=["patient", "ingredient"], how="anti", maintain_order="left")
    region.courses = pl.concat([others, added])
    record(region, host.clinician, "opioid_prescribing", "opioid_prescribing", drug["ingredient"][0])


def _early_refills(region: Region) -> None:
    pharmacy, count = choose_pharmacy(region), len(region.courses)
    is_early = (pl.col("pharmacy") == pharmacy) & pl.Series(region.random.random(count) < 0.45)
    pace = pl.when(is_early).then(pl.Series(region.random.uniform(0.5, 0.68, count))).otherwise("pace")
    region.courses = region.courses.with_columns(pace=pace)
    record(region, pharmacy, "early_refills", "early_refills")


#: Those with the fewest possible hosts come first. Exclusions come last, since they remove later care.
SCHEMES: list[Callable[[Region], None]] = [
    partial(_upcoding, options="emergency:99284 hospital:99232 nursing:99308 drug_test:G0481"),
    _excess_units,
    _modifier_25,
    _modifier_59,
    _too_many_patients,
    _too_often,
    _unseen_referrals,
    _unbundling,
    _burst,
    _rare_codes,
    partial(_upcoding, options="office:99213 bones:99213 skin:99213 psychotherapy:90834"),
    partial(_duplicates, name="duplicate_line", submission=0),
    partial(_duplicates, name="duplicate_claim", submission=1),
    partial(_impossible_days, name="impossible_day_across_billers", billers=2),
    partial(_impossible_days, name="impossible_day", billers=1),
    _after_death,
    _outside_cover,
    _opioids,
    _early_refills,
    *(partial(_excluded, role=role) for role in ("biller", "clinician", "referrer", "prescriber")),
]
