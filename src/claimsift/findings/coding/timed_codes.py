"""The fewest minutes of one person's time that a line of a timed code can stand for.

Codes for groups, for day programs and for machines' time are left out, since patients share those hours.
"""

from datetime import date

import polars as pl

_THERAPY = "97032 97033 97034 97035 97036 97110 97112 97113 97116 97124 97129 97130 97140 97530 97532 97533 \
97535 97537 97542 97750 97755 97760 97761 97762 97763"
_BEHAVIOUR_THERAPY = "97151 97152 97153 97155 97156"
_MEDICAID = "H0004 H0034 H0036 H0038 H0039 H0050 H2010 H2011 H2014 H2015 H2017 H2019 H2021 H2023 H2025 H2027 \
H2028 H2032 H2033 T1013 T1016 T1017 T1027 T2019 T2041"
#: Personal care and nursing at home, which are worked in long shifts.
_SHIFTS = "T1019 T2017 T2027 S5120 S5125 S5130 S5135 S5150"
#: These are for "up to" 15 minutes, so that a unit begins with its first minute.
_NURSING_SHIFTS = "T1000 T1002 T1003 T1004 T1005"
_HOURLY_SHIFTS = "S9122 S9123 S9124"
#: The minutes that a first unit takes, and that each further unit adds. A session has one unit.
_BY_TIME = {
    (8, 15): f"{_THERAPY} {_BEHAVIOUR_THERAPY} {_MEDICAID} {_SHIFTS} 97802 97803",
    (1, 15): _NURSING_SHIFTS,
    (31, 60): f"{_HOURLY_SHIFTS} 96116 96121 96130 96131 96132 96133",
    (16, 30): "90840 96136 96137 96158 99292 G0108",
    (16, 0): "90832 90833",
    (26, 0): "90846 90847",
    (30, 0): "90839 99291",
    (38, 0): "90834 90836",
    (53, 0): "90837 90838",
}
#: Visits had typical times, here on the low side, until these days. They now need not be coded by time.
_VISITS = {
    date(2021, 1, 1): {10: "99212", 15: "99202 99213", 25: "99214", 30: "99203", 40: "99215", 45: "99204",
                       60: "99205"},
    date(2023, 1, 1): {10: "99307", 15: "99231 99308 99347", 25: "99232 99304 99309 99348", 30: "99221",
                       35: "99233 99305 99310", 40: "99349", 45: "99306", 50: "99222", 60: "99350",
                       70: "99223"},
}  # fmt: skip


def _kind(code: str) -> str:
    if code in _THERAPY.split():
        return "therapy"
    return "shift" if code in f"{_SHIFTS} {_NURSING_SHIFTS} {_HOURLY_SHIFTS}".split() else "session"


#: Each timed code's `kind`, `first` and `further` minutes, and the day `timed_before` which it was timed.
TIMED_CODES = pl.DataFrame(
    [
        (code, _kind(code), first, further, date.max)
        for (first, further), codes in _BY_TIME.items()
        for code in codes.split()
    ]
    + [
        (code, "visit", minutes, 0, until)
        for until, by_minutes in _VISITS.items()
        for minutes, codes in by_minutes.items()
        for code in codes.split()
    ],
    schema=["code", "kind", "first", "further", "timed_before"],
    orient="row",
)


def least_minutes(session: pl.Expr) -> pl.Expr:
    """The minutes of lines joined to `TIMED_CODES`. A `session` is one patient's day with one clinician.

    Only the first unit of a session may be short. CMS counts all of a day's therapy codes together for that,
    and other codes are counted one by one. The shortfall is shared between the lines.
    """
    units, first, further = pl.col("units").fill_null(1), pl.col("first"), pl.col("further")
    pool = pl.when(pl.col("kind") == "therapy").then("kind").otherwise("code")
    total = units.sum().over(session ^ pool.hash())
    by_units = (first + further * (total - 1)).clip(lower_bound=0) * units / total
    return pl.when(further == 0).then(first * units.clip(0, 1)).otherwise(by_units)
