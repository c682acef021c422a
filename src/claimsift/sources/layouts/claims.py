"""Claim files from Kaggle, DE-SynPUF and Tuva. Each becomes rows of `claims.columns.STAGED`."""

import polars as pl

from claimsift.sources.layouts import rif
from claimsift.sources.layouts.layout import Layout, first_of, numbered, optional, required, text_of
from claimsift.sources.layouts.settings import setting_of_bill, status_of_bill
from claimsift.sources.values.dates import DATE
from claimsift.sources.values.numbers import CLAIM_AMOUNT, PAYMENT, UNITS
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
    PROCEDURE,
    REVENUE_CODE,
    choice,
)

_CARRIER_SLOTS = 13


def _facility(rows: pl.DataFrame) -> pl.DataFrame:
    is_stay = first_of(rows, "admission_date", "discharge_date").is_not_null()
    is_stay |= first_of(rows, "diagnosis_group").is_not_null()
    return rows.with_columns(
        setting=pl.when(is_stay).then(pl.lit("inpatient")).otherwise(pl.lit("outpatient"))
    )


def _carrier_lines(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each line slot in use. The practice that billed is known by its tax number."""
    slots = []
    for slot in range(1, _CARRIER_SLOTS + 1):
        if f"paid {slot}" in rows.columns:
            line = rows.select(
                pl.exclude(r"^.* \d+$"),
                provider_id=text_of(rows, f"provider_id {slot}", "provider_id 1"),
                physician=text_of(rows, f"physician {slot}"),
                code=text_of(rows, f"code {slot}"),
                paid=pl.col(f"paid {slot}").fill_null(0),
                allowed=first_of(rows, f"allowed {slot}").cast(pl.Float64),
                tax_id=text_of(rows, f"tax_id {slot}"),
                status=pl.when(rif.is_line_denied(text_of(rows, f"outcome {slot}"))).then(pl.lit("denied")),
                line_number=pl.lit(str(slot)),
            )
            slots.append(line.filter(pl.col("code").is_not_null() | (pl.col("paid") != 0) | (slot == 1)))
    return pl.concat(slots).with_columns(setting=pl.lit("professional"), attending_physician="physician")


def _tuva(rows: pl.DataFrame) -> pl.DataFrame:
    """The type of bill gives an institutional claim's setting. Without one, a DRG marks a stay."""
    bill, kind = text_of(rows, "bill_type"), text_of(rows, "claim_type")
    unbilled = (
        pl.when(first_of(rows, "diagnosis_group").is_not_null())
        .then(pl.lit("inpatient"))
        .when(kind == "institutional")
        .then(pl.lit("outpatient"))
    )
    is_professional = kind == "professional"
    return rows.with_columns(
        setting=pl.when(is_professional).then(kind).otherwise(pl.coalesce(setting_of_bill(bill), unbilled)),
        status=status_of_bill(bill),
    )


_SYNPUF = {
    "patient_id": required(PARTY_ID, "DESYNPUF_ID"),
    "claim_id": required(IDENTIFIER, "CLM_ID"),
    "end_date": optional(DATE, "CLM_THRU_DT"),
    **numbered("diagnoses", ICD, "ICD9_DGNS_CD_{}", 10),
}
_SLOT = {
    "provider_id": (PARTY_ID, "TAX_NUM_{0} PRF_PHYSN_NPI_{0}"),
    "physician": (OPTIONAL_ID, "PRF_PHYSN_NPI_{0}"),
    "code": (HCPCS, "HCPCS_CD_{0}"),
    "paid": (CLAIM_AMOUNT, "LINE_NCH_PMT_AMT_{0}"),
    "allowed": (CLAIM_AMOUNT, "LINE_ALOWD_CHRG_AMT_{0}"),
    "tax_id": (OPTIONAL_ID, "TAX_NUM_{0}"),
    "outcome": (CODE, "LINE_PRCSG_IND_CD_{0}"),
}

LAYOUTS = (
    Layout(
        "Kaggle claims",
        "claims",
        {
            "claim_id": required(IDENTIFIER, "ClaimID"),
            "provider_id": required(PARTY_ID, "Provider"),
            "patient_id": required(PARTY_ID, "BeneID"),
            "start_date": required(DATE, "ClaimStartDt"),
            "paid": required(PAYMENT, "InscClaimAmtReimbursed"),
            "end_date": optional(DATE, "ClaimEndDt"),
            "admission_date": optional(DATE, "AdmissionDt"),
            "discharge_date": optional(DATE, "DischargeDt"),
            "deductible": optional(CLAIM_AMOUNT, "DeductibleAmtPaid"),
            "attending_physician": optional(OPTIONAL_ID, "AttendingPhysician"),
            "operating_physician": optional(OPTIONAL_ID, "OperatingPhysician"),
            "other_physician": optional(OPTIONAL_ID, "OtherPhysician"),
            "diagnosis_group": optional(DRG, "DiagnosisGroupCode"),
            "admit_diagnosis": optional(ICD, "ClmAdmitDiagnosisCode"),
            **numbered("diagnoses", ICD, "ClmDiagnosisCode_{}", 10),
            **numbered("procedures", PROCEDURE, "ClmProcedureCode_{}", 6),
        },
        _facility,
    ),
    Layout(
        "DE-SynPUF facility claims",
        "claims",
        {
            **_SYNPUF,
            **rif.FACILITY,
            "provider_id": required(PARTY_ID, "PRVDR_NUM"),
            "line_number": optional(LINE_NUMBER, "SEGMENT"),
            "start_date": required(DATE, "CLM_FROM_DT", needs_value=False),  # a second segment has none
            "paid": required(PAYMENT, "CLM_PMT_AMT"),
            **numbered("procedures", PROCEDURE, "ICD9_PRCDR_CD_{}", 6),
            **numbered("codes", HCPCS, "HCPCS_CD_{}", 45),
        },
        _facility,
    ),
    Layout(
        "DE-SynPUF carrier claims",
        "claims",
        {
            **_SYNPUF,
            "start_date": required(DATE, "CLM_FROM_DT"),
            **{
                f"{name} {slot}": optional(kind, headers.format(slot))
                for name, (kind, headers) in _SLOT.items()
                for slot in range(1, _CARRIER_SLOTS + 1)
            },
            "provider_id 1": required(PARTY_ID, "TAX_NUM_1 PRF_PHYSN_NPI_1"),
            "paid 1": required(PAYMENT, "LINE_NCH_PMT_AMT_1"),
        },
        _carrier_lines,
    ),
    Layout(
        "Tuva medical claims",
        "claims",
        {
            "claim_id": required(IDENTIFIER, "claim_id"),
            "line_number": required(LINE_NUMBER, "claim_line_number", needs_value=False),
            "provider_id": required(PARTY_ID, "billing_npi facility_npi rendering_npi billing_tin"),
            "patient_id": required(PARTY_ID, "person_id patient_id member_id"),
            "start_date": required(DATE, "claim_start_date claim_line_start_date admission_date"),
            "paid": required(PAYMENT, "paid_amount"),
            "end_date": optional(DATE, "claim_end_date claim_line_end_date"),
            "service_date": optional(DATE, "claim_line_start_date"),
            "service_end_date": optional(DATE, "claim_line_end_date"),
            "admission_date": optional(DATE, "admission_date"),
            "discharge_date": optional(DATE, "discharge_date"),
            "paid_date": optional(DATE, "paid_date"),
            "claim_type": optional(choice({"professional": (), "institutional": ()}, "other"), "claim_type"),
            "bill_type": optional(CODE, "bill_type_code"),
            "diagnosis_group": optional(DRG, "drg_code ms_drg_code apr_drg_code"),
            "charged": optional(CLAIM_AMOUNT, "charge_amount"),
            "deductible": optional(CLAIM_AMOUNT, "deductible_amount"),
            "attending_physician": optional(OPTIONAL_ID, "rendering_npi"),
            "physician": optional(OPTIONAL_ID, "rendering_npi"),
            "tax_id": optional(OPTIONAL_ID, "billing_tin"),
            "allowed": optional(CLAIM_AMOUNT, "allowed_amount"),
            "place_of_service": optional(PLACE_OF_SERVICE, "place_of_service_code"),
            "code": optional(HCPCS, "hcpcs_code"),
            "revenue_code": optional(REVENUE_CODE, "revenue_center_code"),
            "units": optional(UNITS, "service_unit_quantity"),
            **numbered("modifiers", CODE, "hcpcs_modifier_{}", 5),
            **numbered("diagnoses", ICD, "diagnosis_code_{}", 25),
            **numbered("procedures", ICD, "procedure_code_{}", 25),
        },
        _tuva,
    ),
)
