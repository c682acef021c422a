"""The codes on simulated claims. Diagnoses are a few real ones, then a long tail of invented ones."""

import numpy as np
import polars as pl

#: The same common diagnoses in each ICD revision.
_COMMON_9 = "4019 25000 2724 V5869 42731 4280 2449 41401 53081 496 2859 5990 486 78650 311 5849 7242 0389"
_COMMON_10 = "I10 E119 E785 Z79899 I4891 I509 E039 I2510 K219 J449 D649 N390 J189 R079 F329 N179 M5450 A419"
_COUNT = 1500
_TAIL = range(_COUNT - len(_COMMON_9.split()))

DIAGNOSES = {
    9: pl.Series(_COMMON_9.split() + [f"{10007 + 53 * rank}" for rank in _TAIL]),
    10: pl.Series(_COMMON_10.split() + [f"{'DGHKLMNRS'[rank % 9]}{1003 + 5 * rank}" for rank in _TAIL]),
}
PROCEDURES = {
    9: pl.Series([f"{1001 + 29 * rank}" for rank in range(300)]),
    10: pl.Series([f"0X{rank:03}ZZ" for rank in range(300)]),
}
DIAGNOSIS_SHARES = 1 / (np.arange(_COUNT) + 4.0)
#: How costly each diagnosis is to treat, relative to the average.
SEVERITY = np.random.default_rng(0).lognormal(0, 0.4, _COUNT)

SERVICES = pl.DataFrame(
    [
        ("99211", 1, 20),  # Office visits come first, from the lowest level to the highest.
        ("99212", 4, 45),
        ("99213", 22, 70),
        ("99214", 19, 100),
        ("99215", 3, 145),
        ("90837", 2, 120),
        ("80053", 7, 15),
        ("80048", 3, 12),
        ("82565", 1, 7),
        ("84132", 1, 7),
        ("71046", 6, 35),
        ("97110", 6, 60),
        ("20610", 3, 65),
        ("70450", 5, 200),
        ("93306", 4, 400),
        ("45385", 4, 750),
        ("66984", 2, 1600),
        ("90999", 2, 2400),
    ],
    ["code", "share", "price"],
    orient="row",
)
_POSITIONS = {code: position for position, code in enumerate(SERVICES["code"])}
TOP_VISIT = _POSITIONS["99215"]
HOUR_OF_THERAPY = _POSITIONS["90837"]
#: A blood panel and two tests that it includes.
CODE_PAIRS = pl.DataFrame({"code": "80048", "component_code": ["82565", "84132"]})
PANEL_AND_PARTS = [_POSITIONS[code] for code in (CODE_PAIRS["code"][0], *CODE_PAIRS["component_code"])]
#: Small services on a claim's further lines.
EXTRAS = pl.Series(["36415", "85025", "80061", "83036", "81003", "96372", "93000"])
