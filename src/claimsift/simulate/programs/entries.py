"""The public programs that can be simulated. All that differs between them is in their entries here.

To add a program, add an entry, its headers in `layouts.py` and its codes in `data/NAME.csv`. Then give its
groups of codes to some specialties in `data/specialties.csv`.
"""

from dataclasses import dataclass
from typing import NamedTuple

from claimsift.simulate import layouts
from claimsift.simulate.layouts import Layout


class Participation(NamedTuple):
    """Which providers appear in a program, and with how many of their patients."""

    column: str  # The column of specialties.csv that gives a provider's chance of appearing.
    log_mean: float  # These describe the lognormal factor on the provider's number of patients.
    log_spread: float


@dataclass(frozen=True, eq=False)
class Program:
    """How to simulate one public program."""

    name: str
    #: File names have a place for the two-digit data year and release year.
    line_file: str
    line_layout: Layout
    summary_file: str
    summary_layout: Layout
    #: CMS hides a row or subgroup when this count is under 11.
    suppressed_by: str
    #: The summary's subgroups, which add up to its total. Each is a tag, and the last takes all other items.
    subgroups: tuple[str, ...]
    #: The schemes that can be planted in it, and the one among them that bills the items tagged "costly".
    schemes: tuple[str, ...]
    costly_scheme: str
    #: How many uncommon codes to invent for each group, and the log of the share of patients who get one.
    invented_codes: int
    invented_log_reach: float
    #: None means that every provider appears, with all of its patients.
    participation: Participation | None = None
    has_office_visits: bool = False
    has_suppliers: bool = False
    #: Whether its lines are drugs, with fills and days supplied in place of services and charges.
    is_prescriptions: bool = False


_COMMON_SCHEMES = ("sudden_growth", "address_ring", "billed_after_exclusion")

PROGRAMS = {
    program.name: program
    for program in (
        Program(
            "part_b",
            "MUP_PHY_R{release}_P05_V10_D{year}_Prov_Svc.csv",
            layouts.PART_B_LINES,
            "MUP_PHY_R{release}_P05_V10_D{year}_Prov.csv",
            layouts.PART_B_TOTALS,
            suppressed_by="patients",
            subgroups=("drug", "medical"),
            schemes=(
                "visit_upcoding",
                "implausible_hours",
                "rare_codes",
                "unlike_specialty",
                *_COMMON_SCHEMES,
            ),
            costly_scheme="rare_codes",
            invented_codes=60,
            invented_log_reach=-4.2,
            has_office_visits=True,
        ),
        Program(
            "part_d",
            "MUP_DPR_RY{release}_P04_V10_DY{year}_NPIBN.csv",
            layouts.PART_D_LINES,
            "MUP_DPR_RY{release}_P04_V10_DY{year}_NPI.csv",
            layouts.PART_D_TOTALS,
            suppressed_by="claims",
            subgroups=("brand", "other", "generic"),
            schemes=("opioid_prescribing", "brand_prescribing", *_COMMON_SCHEMES),
            costly_scheme="brand_prescribing",
            invented_codes=70,
            invented_log_reach=-5.3,
            participation=Participation("prescribes", 0.12, 0.4),
            is_prescriptions=True,
        ),
        Program(
            "dmepos",
            "mup_dme_ry{release}_p05_v10_dy{year}_rfrhpr.csv",
            layouts.DMEPOS_LINES,
            "mup_dme_ry{release}_p05_v10_dy{year}_rfrr.csv",
            layouts.DMEPOS_TOTALS,
            suppressed_by="claims",
            subgroups=("orthotic", "drug", "equipment"),
            schemes=("equipment_referrals", *_COMMON_SCHEMES),
            costly_scheme="equipment_referrals",
            invented_codes=24,
            invented_log_reach=-5.2,
            participation=Participation("refers", -0.08, 0.5),
            has_suppliers=True,
        ),
    )
}
