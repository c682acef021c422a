"""Medicare's research claim files, with their lines on the same rows or, as CCW delivers them, apart."""

from dataclasses import replace

import polars as pl

from claimsift.sources.layouts.layout import Layout, first_of, numbered, optional, required, text_of
from claimsift.sources.layouts.settings import setting_of_bill, setting_of_claim_type
from claimsift.sources.values.dates import DATE
from claimsift.sources.values.numbers import CLAIM_AMOUNT, PAYMENT, UNITS
from claimsift.sources.values.states import SSA_STATE
from claimsift.sources.values.words import (
    CODE,
    DRG,
    HCPCS,
    ICD,
    IDENTIFIER,
    LINE_NUMBER,
    OPTIONAL_ID,
    PARTY_ID,
    PLACE_OF_SERVICE,
    REVENUE_CODE,
)

#: By CMS's codebook, these name who was paid. Every other value is a reason for paying no one.
_PAYEES = list("123456789AB")
#: Allowed, reprocessed, and paid as second payer. Every other value is a reason for denying the line.
_LINE_IS_ALLOWED = ["A", "R", "S"]

#: DE-SynPUF was made from these files, and shares these columns.
FACILITY = {
    "attending_physician": optional(OPTIONAL_ID, "AT_PHYSN_NPI"),
    "operating_physician": optional(OPTIONAL_ID, "OP_PHYSN_NPI"),
    "other_physician": optional(OPTIONAL_ID, "OT_PHYSN_NPI"),
    "admission_date": optional(DATE, "CLM_ADMSN_DT"),
    "discharge_date": optional(DATE, "NCH_BENE_DSCHRG_DT"),
    "diagnosis_group": optional(DRG, "CLM_DRG_CD"),
    "admit_diagnosis": optional(ICD, "ADMTNG_ICD9_DGNS_CD ADMTG_DGNS_CD"),
    "deductible": optional(
        CLAIM_AMOUNT, "NCH_BENE_IP_DDCTBL_AMT NCH_BENE_PTB_DDCTBL_AMT CARR_CLM_CASH_DDCTBL_APLD_AMT"
    ),
}
#: The second header of an id is its name in the Limited Data Set.
_KEYS = {
    "claim_id": required(IDENTIFIER, "CLM_ID CLAIM_NO"),
    "patient_id": required(PARTY_ID, "BENE_ID DESY_SORT_KEY"),
    "end_date": optional(DATE, "CLM_THRU_DT"),
    "claim_type": optional(CODE, "NCH_CLM_TYPE_CD"),
}
_LINES = {
    **_KEYS,
    # Older carrier claims name the biller only on their lines.
    "provider_id": optional(PARTY_ID, "PRVDR_NUM CARR_CLM_BLG_NPI_NUM ORG_NPI_NUM TAX_NUM"),
    "provider_npi": optional(OPTIONAL_ID, "CARR_CLM_BLG_NPI_NUM ORG_NPI_NUM PRVDR_NPI"),
    "provider_state": optional(SSA_STATE, "PRVDR_STATE_CD"),
    "specialty": optional(CODE, "PRVDR_SPCLTY"),
    "attending_physician": optional(OPTIONAL_ID, "AT_PHYSN_NPI PRF_PHYSN_NPI"),
    "final_action": optional(CODE, "FINAL_ACTION"),
    "change": optional(CODE, "DML_IND"),
    "line_outcome": optional(CODE, "LINE_PRCSG_IND_CD"),
    "line_number": optional(LINE_NUMBER, "LINE_NUM CLM_LINE_NUM"),
    "service_date": optional(DATE, "LINE_1ST_EXPNS_DT REV_CNTR_DT"),
    "service_end_date": optional(DATE, "LINE_LAST_EXPNS_DT"),
    "code": optional(HCPCS, "HCPCS_CD"),
    "modifiers.1": optional(CODE, "HCPCS_1ST_MDFR_CD"),
    "modifiers.2": optional(CODE, "HCPCS_2ND_MDFR_CD"),
    "modifiers.3": optional(CODE, "HCPCS_3RD_MDFR_CD"),
    "modifiers.4": optional(CODE, "HCPCS_4TH_MDFR_CD"),
    "place_of_service": optional(PLACE_OF_SERVICE, "LINE_PLACE_OF_SRVC_CD"),
    "revenue_code": optional(REVENUE_CODE, "REV_CNTR"),
    "allowed": optional(CLAIM_AMOUNT, "LINE_ALOWD_CHRG_AMT"),
    "tax_id": optional(OPTIONAL_ID, "TAX_NUM"),
    "units": optional(UNITS, "LINE_SRVC_CNT REV_CNTR_UNIT_CNT"),
    "paid": optional(CLAIM_AMOUNT, "LINE_NCH_PMT_AMT REV_CNTR_PMT_AMT_AMT"),
    "physician": optional(OPTIONAL_ID, "PRF_PHYSN_NPI RNDRNG_PHYSN_NPI"),
}
_CLAIMS = {
    **FACILITY,
    **_LINES,
    "start_date": required(DATE, "CLM_FROM_DT CLM_THRU_DT"),  # the Limited Data Set has only the last day
    "claim_paid": required(PAYMENT, "CLM_PMT_AMT"),
    "charged": optional(CLAIM_AMOUNT, "CLM_TOT_CHRG_AMT NCH_CARR_CLM_SBMTD_CHRG_AMT"),
    "facility_type": optional(CODE, "CLM_FAC_TYPE_CD"),
    "care_type": optional(CODE, "CLM_SRVC_CLSFCTN_TYPE_CD"),
    "frequency": optional(CODE, "CLM_FREQ_CD"),
    "referring_physician": optional(OPTIONAL_ID, "RFR_PHYSN_NPI"),
    "payee": optional(CODE, "CARR_CLM_PMT_DNL_CD"),
    "why_unpaid": optional(CODE, "CLM_MDCR_NON_PMT_RSN_CD"),
    **numbered("diagnoses", ICD, "ICD_DGNS_CD{}", 25),
    **numbered("procedures", ICD, "ICD_PRCDR_CD{}", 25),
}


def is_line_denied(outcome: pl.Expr) -> pl.Expr:
    """Whether a line's processing indicator is a reason for denying it."""
    return ~outcome.is_in(_LINE_IS_ALLOWED)


def is_superseded(rows: pl.DataFrame) -> pl.Expr:
    """Whether a row is not the final action on its claim."""
    return (text_of(rows, "final_action") == "N") | (text_of(rows, "change") == "DELETE")


def _with_status(rows: pl.DataFrame) -> pl.DataFrame:
    is_denied = (
        ~text_of(rows, "payee").str.replace("^0(.)$", "${1}").is_in(_PAYEES)
        | is_line_denied(text_of(rows, "line_outcome"))
        | (text_of(rows, "why_unpaid").is_not_null() & (first_of(rows, "claim_paid").cast(pl.Float64) == 0))
    )
    return rows.with_columns(
        status=pl.when(is_superseded(rows))
        .then(pl.lit("superseded"))
        .when(is_denied)
        .then(pl.lit("denied"))
        .otherwise(pl.lit("original"))
    )


def _with_setting(rows: pl.DataFrame) -> pl.DataFrame:
    # The type of bill is the finer of the two: it tells dialysis from other outpatient care.
    bill = text_of(rows, "facility_type") + text_of(rows, "care_type")
    setting = pl.coalesce(setting_of_bill(bill), setting_of_claim_type(text_of(rows, "claim_type")))
    if "facility_type" in rows:
        rows = rows.with_columns(bill_type=bill + text_of(rows, "frequency").fill_null(""))
    return _with_status(rows).with_columns(setting=setting)


LAYOUTS = (
    Layout("CMS RIF claims", "claims", _CLAIMS, _with_setting),
    Layout(
        "CMS RIF claim lines",
        "claims",
        _LINES | {"line_number": replace(_LINES["line_number"], needs_column=True)},
        _with_status,
    ),
    Layout(
        "CCW's condition, occurrence, span, value or demonstration codes",
        None,
        {
            **_KEYS,
            "order": required(
                CODE, "RLT_COND_CD_SEQ RLT_OCRNC_CD_SEQ RLT_SPAN_CD_SEQ RLT_VAL_CD_SEQ DEMO_ID_SQNC_NUM"
            ),
        },
    ),
)
