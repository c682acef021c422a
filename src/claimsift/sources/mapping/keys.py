"""The keys that each section of a mapping can have."""

from typing import NamedTuple

from claimsift.core.tables import CONDITIONS
from claimsift.sources.layouts.labels import VERDICT
from claimsift.sources.layouts.patients import HAS_CONDITION
from claimsift.sources.values import words
from claimsift.sources.values.dates import BIRTH_DATE, DATE, DEATH_DATE
from claimsift.sources.values.kind import Kind
from claimsift.sources.values.numbers import CLAIM_AMOUNT, PAYMENT, UNITS
from claimsift.sources.values.specialties import SPECIALTY
from claimsift.sources.values.words import CATEGORY, CODE, HCPCS, ICD, IDENTIFIER, OPTIONAL_ID, PARTY_ID, TEXT


class Key(NamedTuple):
    """One key of a mapping."""

    kind: Kind
    meaning: str
    is_list: bool = False


KEYS = {
    "claims": {
        "provider_id": Key(PARTY_ID, "who billed"),
        "patient_id": Key(PARTY_ID, "who was treated"),
        "start_date": Key(DATE, "the first day of service"),
        "paid": Key(PAYMENT, "what this row paid"),
        "claim_paid": Key(PAYMENT, "the claim's total, if it is repeated on each line"),
        "claim_id": Key(IDENTIFIER, "rows that share it are one claim"),
        "line_number": Key(words.LINE_NUMBER, "the line within the claim"),
        "end_date": Key(DATE, "the last day of service"),
        "service_date": Key(DATE, "the line's own day"),
        "service_end_date": Key(DATE, "the line's own last day"),
        "admission_date": Key(DATE, "the first day of a stay"),
        "discharge_date": Key(DATE, "the last day of a stay"),
        "paid_date": Key(DATE, "when the row was paid, which orders a claim's versions"),
        "setting": Key(CODE, "inpatient, outpatient, professional and so on"),
        "bill_type": Key(CODE, "the type of bill, which gives the setting"),
        "status": Key(CODE, "marks originals, replacements and voids"),
        "payment_status": Key(CODE, "marks paid, denied and reversed rows"),
        "original_claim_id": Key(OPTIONAL_ID, "the claim that this row changes"),
        "provider_npi": Key(OPTIONAL_ID, "matches exclusion lists, if provider_id is no NPI"),
        "provider_name": Key(TEXT, "shown beside each lead"),
        "specialty": Key(SPECIALTY, "sets the provider's peers"),
        "provider_state": Key(CODE, "the provider's state"),
        "tax_id": Key(OPTIONAL_ID, "the biller's tax number"),
        "charged": Key(CLAIM_AMOUNT, "what was billed"),
        "allowed": Key(CLAIM_AMOUNT, "the line's allowed amount"),
        "deductible": Key(CLAIM_AMOUNT, "the patient's deductible"),
        "code": Key(HCPCS, "the line's HCPCS or CPT code"),
        "codes": Key(HCPCS, "HCPCS or CPT codes side by side on a claim's one row", is_list=True),
        "modifiers": Key(words.MODIFIERS, "the code's modifiers", is_list=True),
        "units": Key(UNITS, "the line's units"),
        "place_of_service": Key(words.PLACE_OF_SERVICE, "the line's place of service code"),
        "revenue_code": Key(words.REVENUE_CODE, "the line's revenue code"),
        "physician": Key(OPTIONAL_ID, "who performed the line's service"),
        "attending_physician": Key(OPTIONAL_ID, "the attending physician"),
        "operating_physician": Key(OPTIONAL_ID, "the operating physician"),
        "referring_physician": Key(OPTIONAL_ID, "who referred or ordered"),
        "other_physician": Key(OPTIONAL_ID, "any other physician"),
        "diagnoses": Key(ICD, "ICD diagnoses, the principal one first", is_list=True),
        "procedures": Key(ICD, "ICD procedures", is_list=True),
        "diagnosis_group": Key(words.DRG, "the DRG"),
        "admit_diagnosis": Key(ICD, "the diagnosis on admission"),
    },
    "patients": {
        "patient_id": Key(IDENTIFIER, "as in the claims"),
        "birth_date": Key(BIRTH_DATE, "the date of birth"),
        "death_date": Key(DEATH_DATE, "the date of death"),
        "covered_from": Key(DATE, "the first day of a span of cover"),
        "covered_until": Key(DATE, "the last day of that span"),
        "sex": Key(words.SEX, "M or F"),
        "race": Key(CATEGORY, "for the profile only"),
        "state": Key(CODE, "where the patient lives"),
        "county": Key(CATEGORY, "where the patient lives"),
        **{condition: Key(HAS_CONDITION, "yes or no") for condition in CONDITIONS},
    },
    "prescriptions": {
        "patient_id": Key(PARTY_ID, "as in the claims"),
        "fill_date": Key(DATE, "when the drug was dispensed"),
        "paid": Key(PAYMENT, "what the fill paid"),
        "claim_id": Key(IDENTIFIER, "the fill's claim"),
        "pharmacy_id": Key(OPTIONAL_ID, "who dispensed"),
        "prescriber_id": Key(OPTIONAL_ID, "who prescribed"),
        "drug_code": Key(CODE, "the NDC"),
        "drug_name": Key(TEXT, "the drug's name and strength"),
        "quantity": Key(UNITS, "the quantity dispensed"),
        "days_supply": Key(UNITS, "the days that it should last"),
        "status": Key(CODE, "marks paid, denied and reversed fills"),
        "paid_date": Key(DATE, "when the row was paid, which orders a fill's versions"),
        "original_claim_id": Key(OPTIONAL_ID, "the fill that this row changes"),
    },
    "labels": {
        "provider_id": Key(IDENTIFIER, "as in the claims"),
        "is_fraud": Key(VERDICT, "the verdict, yes or no"),
        "known_date": Key(DATE, "when the verdict became known"),
    },
}
#: Keys that a section must have. `claim_paid` can stand in for `paid`.
REQUIRED = {
    "claims": ("provider_id", "patient_id", "start_date", "paid"),
    "patients": ("patient_id",),
    "prescriptions": ("patient_id", "fill_date", "paid"),
    "labels": ("provider_id", "is_fraud"),
}
