"""Files of drug fills. They are checked and counted, and play no part in the ranking."""

from claimsift.sources.layouts.layout import Layout, optional, required
from claimsift.sources.values.dates import DATE
from claimsift.sources.values.numbers import CLAIM_AMOUNT, PAYMENT, UNITS
from claimsift.sources.values.words import CODE, IDENTIFIER, OPTIONAL_ID

LAYOUTS = (
    Layout(
        "CMS RIF drug events",
        "prescriptions",
        {
            "claim_id": required(IDENTIFIER, "PDE_ID"),
            "patient_id": required(IDENTIFIER, "BENE_ID DESYNPUF_ID"),
            "fill_date": required(DATE, "SRVC_DT"),
            "paid": required(CLAIM_AMOUNT, "TOT_RX_CST_AMT", needs_value=False),
            "pharmacy_id": optional(OPTIONAL_ID, "SRVC_PRVDR_ID NCPDP_ID"),
            "prescriber_id": optional(OPTIONAL_ID, "PRSCRBR_ID"),
            "drug_code": optional(CODE, "PROD_SRVC_ID"),
            "quantity": optional(UNITS, "QTY_DSPNSD_NUM"),
            "days_supply": optional(UNITS, "DAYS_SUPLY_NUM"),
        },
    ),
    Layout(
        "Tuva pharmacy claims",
        "prescriptions",
        {
            "claim_id": required(IDENTIFIER, "claim_id"),
            "line_number": optional(IDENTIFIER, "claim_line_number"),
            "patient_id": required(IDENTIFIER, "person_id patient_id member_id"),
            "fill_date": required(DATE, "dispensing_date", needs_value=False),
            "paid": required(PAYMENT, "paid_amount", needs_value=False),
            "pharmacy_id": optional(OPTIONAL_ID, "dispensing_provider_npi"),
            "prescriber_id": optional(OPTIONAL_ID, "prescribing_provider_npi"),
            "drug_code": required(CODE, "ndc_code", needs_value=False),
            "quantity": optional(UNITS, "quantity"),
            "days_supply": optional(UNITS, "days_supply"),
        },
    ),
)
