"""Files of drug fills. Each becomes rows of `claims.columns.STAGED_FILLS`."""

import polars as pl

from claimsift.sources.layouts import rif
from claimsift.sources.layouts.layout import Layout, optional, required, text_of
from claimsift.sources.values.dates import DATE
from claimsift.sources.values.numbers import CLAIM_AMOUNT, PAYMENT, UNITS
from claimsift.sources.values.words import CODE, IDENTIFIER, LINE_NUMBER, OPTIONAL_ID, PARTY_ID


def _with_status(rows: pl.DataFrame) -> pl.DataFrame:
    # CMS delivers only the last version of an event, so a deleted one has no payment left to cancel.
    is_gone = rif.is_superseded(rows) | (text_of(rows, "adjustment") == "D")
    return rows.with_columns(status=pl.when(is_gone).then(pl.lit("superseded")))


LAYOUTS = (
    Layout(
        "CMS RIF drug events",
        "prescriptions",
        {
            "claim_id": required(IDENTIFIER, "PDE_ID"),
            "patient_id": required(PARTY_ID, "BENE_ID DESYNPUF_ID"),
            "fill_date": required(DATE, "SRVC_DT"),
            "paid": required(CLAIM_AMOUNT, "TOT_RX_CST_AMT", needs_value=False),
            "pharmacy_id": optional(OPTIONAL_ID, "SRVC_PRVDR_ID NCPDP_ID"),
            "prescriber_id": optional(OPTIONAL_ID, "PRSCRBR_ID"),
            "drug_code": optional(CODE, "PROD_SRVC_ID"),
            "quantity": optional(UNITS, "QTY_DSPNSD_NUM"),
            "days_supply": optional(UNITS, "DAYS_SUPLY_NUM"),
            "final_action": optional(CODE, "FINAL_ACTION"),
            "change": optional(CODE, "DML_IND"),
            "adjustment": optional(CODE, "ADJSTMT_DLTN_CD"),
        },
        _with_status,
    ),
    Layout(
        "Tuva pharmacy claims",
        "prescriptions",
        {
            "claim_id": required(IDENTIFIER, "claim_id"),
            "line_number": optional(LINE_NUMBER, "claim_line_number"),
            "patient_id": required(PARTY_ID, "person_id patient_id member_id"),
            "fill_date": required(DATE, "dispensing_date", needs_value=False),
            "paid": required(PAYMENT, "paid_amount", needs_value=False),
            "pharmacy_id": optional(OPTIONAL_ID, "dispensing_provider_npi"),
            "prescriber_id": optional(OPTIONAL_ID, "prescribing_provider_npi"),
            "drug_code": required(CODE, "ndc_code", needs_value=False),
            "quantity": optional(UNITS, "quantity"),
            "days_supply": optional(UNITS, "days_supply"),
            "paid_date": optional(DATE, "paid_date"),
        },
    ),
)
