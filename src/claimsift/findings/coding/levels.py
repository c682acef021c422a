"""Codes that come in levels, such as office visits."""

import polars as pl

#: Visits by new and by established patients, each with its level.
LEVELS = {f"992{family}{level}": level for family in (0, 1) for level in range(1, 6)}
#: Roughly what Medicare pays for each level, relative to level 3.
PRICES = {1: 0.3, 2: 0.6, 3: 1.0, 4: 1.45, 5: 2.0}
#: CMS hides a code billed for under 11 patients, so each provider is credited with this many lower levels.
HIDDEN_SERVICES = 15

_CODE = pl.col("code")
IS_VISIT = _CODE.is_in(list(LEVELS))
LEVEL = _CODE.replace_strict(LEVELS, default=None, return_dtype=pl.Int8)
PRICE = LEVEL.replace_strict(PRICES, default=None, return_dtype=pl.Float64)

#: Codes for one kind of service at rising levels, each with roughly what it pays against the others.
FAMILIES: dict[str, dict[str, float]] = {
    "office visits": {f"9921{level}": price for level, price in PRICES.items()},
    "new-patient visits": {"99201": 0.4, "99202": 0.65, "99203": 1, "99204": 1.5, "99205": 2},
    "office consultations": {"99241": 0.4, "99242": 0.7, "99243": 1, "99244": 1.45, "99245": 1.85},
    "emergency visits": {"99281": 0.2, "99282": 0.6, "99283": 1, "99284": 1.7, "99285": 2.45},
    "urgent visits": {"G0380": 0.4, "G0381": 0.6, "G0382": 1, "G0383": 1.5, "G0384": 2.1},
    "first hospital visits": {"99221": 1, "99222": 1.55, "99223": 2.1},
    "later hospital visits": {"99231": 1, "99232": 1.6, "99233": 2.4},
    "hospital consultations": {"99251": 0.4, "99252": 0.7, "99253": 1, "99254": 1.4, "99255": 1.85},
    "observation admissions": {"99218": 1, "99219": 1.35, "99220": 1.85},
    "same-day stays": {"99234": 1, "99235": 1.6, "99236": 2.1},
    "hospital discharges": {"99238": 1, "99239": 1.4},
    "first nursing home visits": {"99304": 1, "99305": 1.65, "99306": 2.25},
    "later nursing home visits": {"99307": 0.55, "99308": 1, "99309": 1.45, "99310": 2.05},
    "first home visits": {"99341": 0.6, "99342": 1, "99344": 1.8, "99345": 2.55},
    "later home visits": {"99347": 0.6, "99348": 1, "99349": 1.65, "99350": 2.4},
    "psychotherapy sessions": {"90832": 0.75, "90834": 1, "90837": 1.47},
    "psychotherapy add-ons": {"90833": 0.8, "90836": 1, "90838": 1.32},
    "definitive drug tests": {"G0480": 1, "G0481": 1.37, "G0482": 1.74, "G0483": 2.16},
    "presumptive drug tests": {"80305": 1, "80306": 1.36, "80307": 4.9},
    "eye examinations": {"92012": 1, "92014": 1.4},
    "ambulance trips": {"A0429": 1, "A0427": 1.19, "A0433": 1.72, "A0434": 2.03},
}
#: A line's family of levels, or null.
FAMILY = _CODE.replace_strict(
    {code: family for family, codes in FAMILIES.items() for code in codes},
    default=None,
    return_dtype=pl.String,
)
