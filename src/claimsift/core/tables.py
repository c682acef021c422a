"""The canonical tables. Every source is translated into these once, and nothing later knows another name.

A null means unknown or suppressed, never zero. Identifiers and codes are text. Money is in dollars.
"""

import polars as pl
from polars._typing import PolarsDataType

from claimsift.core.programs import PROGRAMS

type Columns = dict[str, PolarsDataType]

#: Where care was given. `ancillary` is services during a stay that are billed apart from it.
SETTINGS = (
    "inpatient", "outpatient", "professional", "ancillary", "nursing", "home_health", "hospice", "dialysis",
    "equipment", "other",
)  # fmt: skip

CONDITIONS = (
    "alzheimers",
    "heart_failure",
    "kidney_disease",
    "cancer",
    "lung_disease",
    "depression",
    "diabetes",
    "ischemic_heart_disease",
    "osteoporosis",
    "arthritis",
    "stroke",
    "renal_failure",
)


def _all(dtype: PolarsDataType, *names: str) -> Columns:
    return dict.fromkeys(names, dtype)


#: Who a provider was in one year, as each public file repeats it.
IDENTITY: Columns = {
    "provider_id": pl.String,
    "period": pl.Int16,
    "last_name": pl.String,  # or the organisation's name
    **_all(pl.String, "first_name", "specialty", "gender", "street", "city", "state", "zip_code"),
    "is_organization": pl.Boolean,
    "rurality": pl.Float64,  # the RUCA code: 1 is a metropolitan core, 10 is rural
}

#: One row for each provider, year, code and variant.
LINES: Columns = {
    **IDENTITY,
    "code": pl.String,  # HCPCS code; in Part D, the generic name
    "variant": pl.String,  # Part B: place, F or O. Part D: brand name. DMEPOS: rental, Y or N
    "description": pl.String,
    "is_drug": pl.Boolean,
    **_all(pl.Float64, "patients", "services", "patient_days", "claims", "suppliers"),
    **_all(pl.Float64, "fills", "days_supplied", "average_charged", "average_paid"),
    "paid": pl.Float64,  # the row's total; in Part D, the drug cost
}

#: One row for each biller, servicing clinician, code and month. `patients` are those of the row alone.
MONTHLY_LINES: Columns = {**LINES, "clinician": pl.String, "month": pl.Date}

#: One row for each provider and year.
TOTALS: Columns = {
    **IDENTITY,
    **_all(pl.Float64, "codes", "patients", "services", "claims", "suppliers", "fills", "days_supplied"),
    **_all(pl.Float64, "charged", "allowed", "paid"),
    **_all(pl.Float64, "drug_services", "drug_paid", "medical_services", "medical_paid"),
    **_all(pl.Float64, "brand_claims", "opioid_claims", "long_acting_opioid_claims", "low_income_claims"),
    **_all(pl.Float64, "patient_age", "patient_risk", "patients_under_65", "dual_patients"),
}

#: One row for each claim and provider, net of reversals and adjustments.
CLAIMS: Columns = {
    **_all(pl.String, "claim_id", "provider_id", "patient_id"),
    **_all(pl.String, "provider_npi", "provider_name", "specialty", "provider_state"),
    "setting": pl.String,  # one of SETTINGS
    **_all(pl.String, "bill_type", "tax_id"),
    "biller_id": pl.String,  # Who was paid, where `provider_id` is a clinician or a tax id.
    **_all(pl.Date, "start_date", "end_date", "admission_date", "discharge_date"),
    **_all(pl.Float64, "paid", "charged", "deductible"),
    **_all(pl.String, "attending_physician", "operating_physician", "other_physician"),
    "referring_physician": pl.String,
    **_all(pl.String, "diagnosis_group", "admit_diagnosis"),
    **_all(pl.List(pl.String), "diagnoses", "procedures"),  # ICD codes in the claim's order, without gaps
    "source_file": pl.String,
    "source_line": pl.Int64,
}

#: One row for each service on a claim, as it was finally paid. A value that is null may be on its claim.
CLAIM_LINES: Columns = {
    **_all(pl.String, "claim_id", "provider_id", "patient_id"),
    "line_number": pl.Int64,  # The file's own where that tells the claim's lines apart, or else its place.
    **_all(pl.Date, "service_date", "service_end_date", "paid_date"),
    "code": pl.String,  # HCPCS or CPT
    "modifiers": pl.List(pl.String),
    **_all(pl.Float64, "units", "paid", "allowed"),
    "physician": pl.String,  # The rendering clinician.
    **_all(pl.String, "referring_physician", "place_of_service", "revenue_code"),
    "source_file": pl.String,
    "source_line": pl.Int64,
}

#: One row for each line that was denied. It is no dollars and no work.
DENIED_LINES: Columns = {**_all(pl.String, "provider_id", "patient_id", "code"), "start_date": pl.Date}

#: One row for each drug fill, net of reversals. No two share a `claim_id`.
PRESCRIPTIONS: Columns = {
    **_all(pl.String, "claim_id", "patient_id", "pharmacy_id", "prescriber_id"),
    "fill_date": pl.Date,
    **_all(pl.String, "drug_code", "drug_name"),
    **_all(pl.Float64, "quantity", "days_supply", "paid"),
    "source_file": pl.String,
    "source_line": pl.Int64,
}

#: One row for each span of a patient's cover. Both ends are covered, and a null end is open.
COVERAGE: Columns = {"patient_id": pl.String, **_all(pl.Date, "covered_from", "covered_until")}

#: One row for each patient.
PATIENTS: Columns = {
    "patient_id": pl.String,
    **_all(pl.Date, "birth_date", "death_date"),
    "alive_until": pl.Date,  # the death date, or its month's last day where only the month is known
    **_all(pl.String, "sex", "race", "state", "county"),
    **_all(pl.Boolean, *CONDITIONS),
    **_all(pl.Float64, "part_a_months", "part_b_months"),
    **_all(pl.Float64, "inpatient_paid", "inpatient_deductible", "outpatient_paid", "outpatient_deductible"),
}

#: One row for each provider named in a label file.
LABELS: Columns = {
    "provider_id": pl.String,
    "is_fraud": pl.Boolean,  # null for a roster that only lists the providers to score
    "known_date": pl.Date,
}

#: One row for each entry in an OIG list or supplement. Most have no NPI.
EXCLUSIONS: Columns = {
    "provider_id": pl.String,
    **_all(pl.String, "last_name", "first_name", "middle_name", "business_name"),
    **_all(pl.String, "street", "city", "state", "zip_code"),
    "rule": pl.String,  # OIG's code, trimmed and in lower case: 1128a1
    **_all(pl.Date, "exclusion_date", "reinstatement_date", "waiver_date"),
    "waiver_state": pl.String,
}

#: One row for each enrolment that CMS revoked.
REVOCATIONS: Columns = {
    **_all(pl.String, "provider_id", "reason"),
    **_all(pl.Date, "revocation_date", "bar_end_date"),
}

#: One row for each NPI in NPPES, with its practice address.
REGISTRY: Columns = {
    "provider_id": pl.String,
    **_all(pl.String, "last_name", "first_name", "middle_name", "business_name", "gender"),
    **_all(pl.String, "street", "city", "state", "zip_code"),
    "enumeration_date": pl.Date,
}

#: One row for each NCCI edit: `component_code` is part of `code` and is not paid beside it.
CODE_PAIRS: Columns = {
    **_all(pl.String, "code", "component_code"),
    **_all(pl.Date, "start_date", "end_date"),
    "modifier_allowed": pl.Boolean,
    "applies_to": pl.String,  # practitioner or hospital; null where the file does not say
}

#: One row for each of NCCI's medically unlikely edits (MUE): the most units of a code for one patient.
UNIT_LIMITS: Columns = {
    "code": pl.String,
    "applies_to": pl.String,  # practitioner, hospital or equipment
    "most_units": pl.Float64,
    "is_per_day": pl.Boolean,  # Otherwise the limit is for each line.
    "start_date": pl.Date,  # The day on which its file took effect, where the file's name gives one.
}

#: One row for each add-on code and a primary code that it may be billed with. A null primary means any.
ADD_ON_CODES: Columns = {
    **_all(pl.String, "code", "primary_code"),
    "edit_type": pl.Int8,  # 1: only these primaries; 2: no list; 3: these and some others
    **_all(pl.Date, "start_date", "end_date"),
}

#: One row for each procedure whose fee covers the visits of the next 0, 10 or 90 days.
GLOBAL_PERIODS: Columns = {"code": pl.String, "days": pl.Int16}

TABLES: dict[str, Columns] = {
    **{program.lines: MONTHLY_LINES if program.is_monthly else LINES for program in PROGRAMS.values()},
    **{program.totals: TOTALS for program in PROGRAMS.values()},
    "claims": CLAIMS,
    "claim_lines": CLAIM_LINES,
    "denied_lines": DENIED_LINES,
    "prescriptions": PRESCRIPTIONS,
    "patients": PATIENTS,
    "coverage": COVERAGE,
    "labels": LABELS,
    "exclusions": EXCLUSIONS,
    "revocations": REVOCATIONS,
    "registry": REGISTRY,
    "code_pairs": CODE_PAIRS,
    "unit_limits": UNIT_LIMITS,
    "add_on_codes": ADD_ON_CODES,
    "global_periods": GLOBAL_PERIODS,
}

#: How a message names a table that the input lacks.
TABLE_TITLES = {
    **{program.lines: f"the {program.title} line file" for program in PROGRAMS.values()},
    **{program.totals: f"the {program.title} by-provider file" for program in PROGRAMS.values()},
    "claims": "claims",
    "claim_lines": "claim lines",
    "patients": "the beneficiary (patient) file",
}
