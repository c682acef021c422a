"""One name for each specialty, across CMS's renamings and letter case."""

import re
from functools import cache

import polars as pl

from claimsift.sources.values.kind import Kind

#: Today's name, and those it had before. Most changed in 2016.
EARLIER_NAMES = {
    "Allergy/ Immunology": ("Allergy/Immunology",),
    "Ambulance Service Provider": ("Ambulance Service Supplier",),
    "Anesthesiology Assistant": ("Anesthesiologist Assistants",),
    "Audiologist": ("Audiologist (billing independently)",),
    "Cardiology": ("Cardiovascular Disease (Cardiology)",),
    "Certified Registered Nurse Anesthetist (CRNA)": ("CRNA",),
    "Clinic or Group Practice": ("Multispecialty Clinic/Group Practice",),
    "Clinical Cardiac Electrophysiology": (
        "Cardiac Electrophysiology",
        "Clinical Cardiatric Electrophysiology",
    ),
    "Colorectal Surgery (Proctology)": ("Colorectal Surgery (formerly proctology)",),
    "Gynecological Oncology": ("Gynecological/Oncology",),
    "Hematology-Oncology": ("Hematology/Oncology",),
    "Independent Diagnostic Testing Facility (IDTF)": ("Independent Diagnostic Testing Facility",),
    "Mammography Center": ("Mammographic Screening Center",),
    "Mass Immunizer Roster Biller": ("Mass Immunization Roster Biller",),
    "Obstetrics & Gynecology": ("Obstetrics/Gynecology",),
    "Occupational Therapist in Private Practice": ("Occupational therapist",),
    "Oral Surgery (Dentist only)": ("Oral Surgery (dentists only)",),
    "Physical Therapist in Private Practice": ("Physical Therapist",),
    "Portable X-Ray Supplier": ("Portable X-ray",),
    "Psychologist, Clinical": ("Clinical Psychologist", "Psychologist (billing independently)"),
    "Public Health or Welfare Agency": ("Public Health Welfare Agency",),
    "Radiation Therapy Center": ("Radiation Therapy",),
    "Registered Dietitian or Nutrition Professional": ("Registered Dietician/Nutrition Professional",),
    "Undefined Physician type": ("Unknown Physician Specialty Code",),
    "Unknown Supplier/Provider Specialty": ("Unknown Supplier/Provider",),
}

_TODAY = {name.lower(): today for today, earlier in EARLIER_NAMES.items() for name in (today, *earlier)}
_SPELT_AS_IS = {
    word.lower(): word
    for word in ("an", "and", "for", "in", "of", "or", "the", "with", "DME", "ENT", "MRI", "OB", "GYN")
}


@cache
def current_name(specialty: str) -> str:
    """Return the specialty's name in today's files. It depends on no other row, so all files agree."""
    name = " ".join(specialty.lower().split())
    titled = re.sub(r"[\w']+", lambda word: _SPELT_AS_IS.get(word[0], word[0].capitalize()), name)
    return _TODAY.get(name, titled)


def _read(text: pl.Series, _: bool) -> pl.Series:
    return pl.Series([name and current_name(name) for name in text], dtype=pl.String)


SPECIALTY = Kind("a specialty", _read)
