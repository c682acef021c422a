"""Patient files. A row's start of cover or its file's year says which of a patient's rows is the latest."""

from dataclasses import replace

import polars as pl

from claimsift.core.tables import CONDITIONS
from claimsift.sources.layouts.layout import Field, Layout, first_of, optional, required
from claimsift.sources.values.dates import BIRTH_DATE, DATE, DEATH_DATE, YEAR
from claimsift.sources.values.numbers import AMOUNT, COUNT
from claimsift.sources.values.states import SSA_STATE
from claimsift.sources.values.words import CATEGORY, CODE, IDENTIFIER, SEX, answer

#: CMS writes 1 for a condition that is present and 2 for one that is not.
HAS_CONDITION = answer(no=("2",))

#: In the order of CONDITIONS.
_KAGGLE_CONDITIONS = (
    "ChronicCond_Alzheimer ChronicCond_Heartfailure ChronicCond_KidneyDisease ChronicCond_Cancer "
    "ChronicCond_ObstrPulmonary ChronicCond_Depression ChronicCond_Diabetes ChronicCond_IschemicHeart "
    "ChronicCond_Osteoporasis ChronicCond_rheumatoidarthritis ChronicCond_stroke RenalDiseaseIndicator"
)
_SYNPUF_CONDITIONS = (
    "SP_ALZHDMTA SP_CHF SP_CHRNKIDN SP_CNCR SP_COPD SP_DEPRESSN SP_DIABETES SP_ISCHMCHT SP_OSTEOPRS SP_RA_OA "
    "SP_STRKETIA BENE_ESRD_IND"
)
_MONTHS = range(1, 13)
_BIRTH_MONTH = replace(BIRTH_DATE, month_only=True)


def _conditions(headers: str) -> dict[str, Field]:
    pairs = zip(CONDITIONS, headers.split(), strict=True)
    return {condition: optional(HAS_CONDITION, header) for condition, header in pairs}


def _death_by_month(rows: pl.DataFrame) -> pl.DataFrame:
    if "death_date" not in rows.columns:
        return rows
    death = pl.col("death_date")
    return rows.with_columns(alive_until=pl.when(death.dt.day() == 1).then(death.dt.month_end()))


def _covered_months(rows: pl.DataFrame) -> pl.DataFrame:
    """Set a bit for each month but those that are marked 0, not entitled. A blank month is unknown."""
    flags = {month: f"entitlement {month}" for month in _MONTHS if f"entitlement {month}" in rows}
    if not flags or "year" not in rows:
        return rows
    is_gap = {month: pl.col(name).eq_missing("0") for month, name in flags.items()}
    gaps = pl.sum_horizontal(is_gap[month] * 2 ** (month - 1) for month in flags)
    # Flags that leave fewer months than the row's own counts are in doubt, and show no gap.
    counted = pl.max_horizontal(0, *(first_of(rows, f"part_{part}_months") for part in "ab"))
    is_credible = len(_MONTHS) - pl.sum_horizontal(is_gap.values()) >= counted
    months = 2 ** len(_MONTHS) - 1 - gaps * is_credible
    return rows.with_columns(covered_months=months.cast(pl.UInt16)).drop(flags.values())


LAYOUTS = (
    Layout(
        "Kaggle beneficiaries",
        "patients",
        {
            "patient_id": required(IDENTIFIER, "BeneID"),
            "birth_date": required(_BIRTH_MONTH, "DOB", needs_value=False),
            "death_date": optional(DEATH_DATE, "DOD"),
            "sex": optional(SEX, "Gender"),
            "race": optional(CATEGORY, "Race"),
            "state": optional(SSA_STATE, "State"),
            "county": optional(CATEGORY, "County"),
            "part_a_months": optional(COUNT, "NoOfMonths_PartACov"),
            "part_b_months": optional(COUNT, "NoOfMonths_PartBCov"),
            "inpatient_paid": optional(AMOUNT, "IPAnnualReimbursementAmt"),
            "inpatient_deductible": optional(AMOUNT, "IPAnnualDeductibleAmt"),
            "outpatient_paid": optional(AMOUNT, "OPAnnualReimbursementAmt"),
            "outpatient_deductible": optional(AMOUNT, "OPAnnualDeductibleAmt"),
            **_conditions(_KAGGLE_CONDITIONS),
        },
        _death_by_month,
    ),
    Layout(
        "DE-SynPUF beneficiaries",
        "patients",
        {
            "patient_id": required(IDENTIFIER, "DESYNPUF_ID"),
            "birth_date": required(_BIRTH_MONTH, "BENE_BIRTH_DT", needs_value=False),
            "death_date": optional(DEATH_DATE, "BENE_DEATH_DT"),
            "sex": optional(SEX, "BENE_SEX_IDENT_CD"),
            "race": optional(CATEGORY, "BENE_RACE_CD"),
            "state": optional(SSA_STATE, "SP_STATE_CODE"),
            "county": optional(CATEGORY, "BENE_COUNTY_CD"),
            "part_a_months": optional(COUNT, "BENE_HI_CVRAGE_TOT_MONS"),
            "part_b_months": optional(COUNT, "BENE_SMI_CVRAGE_TOT_MONS"),
            "inpatient_paid": optional(AMOUNT, "MEDREIMB_IP"),
            "inpatient_deductible": optional(AMOUNT, "BENRES_IP"),
            "outpatient_paid": optional(AMOUNT, "MEDREIMB_OP"),
            "outpatient_deductible": optional(AMOUNT, "BENRES_OP"),
            **_conditions(_SYNPUF_CONDITIONS),
        },
        _death_by_month,
    ),
    Layout(
        "CMS RIF beneficiaries",
        "patients",
        {
            "patient_id": required(IDENTIFIER, "BENE_ID"),
            "birth_date": required(BIRTH_DATE, "BENE_BIRTH_DT", needs_value=False),
            "death_date": optional(DEATH_DATE, "DEATH_DT BENE_DEATH_DT"),
            "sex": optional(SEX, "BENE_SEX_IDENT_CD SEX_IDENT_CD"),
            "race": optional(CATEGORY, "BENE_RACE_CD"),
            "state": optional(SSA_STATE, "STATE_CODE"),
            "county": optional(CATEGORY, "BENE_COUNTY_CD COUNTY_CD"),
            "renal_failure": optional(HAS_CONDITION, "BENE_ESRD_IND ESRD_IND"),
            "part_a_months": optional(COUNT, "A_MO_CNT BENE_HI_CVRAGE_TOT_MONS"),
            "part_b_months": optional(COUNT, "B_MO_CNT BENE_SMI_CVRAGE_TOT_MONS"),
            "year": optional(YEAR, "RFRNC_YR BENE_ENROLLMT_REF_YR"),
            **{
                f"entitlement {month}": optional(
                    CODE,
                    f"MDCR_ENTLMT_BUYIN_{month}_IND MDCR_ENTLMT_BUYIN_IND_{month:02}",
                    f"BENE_MDCR_ENTLMT_BUYIN_IND_{month:02}",
                )
                for month in _MONTHS
            },
        },
        _covered_months,
    ),
    Layout(
        "a segment of CCW's beneficiary file without dates of birth or death",
        None,
        {
            "patient_id": required(IDENTIFIER, "BENE_ID"),
            "year": required(YEAR, "BENE_ENROLLMT_REF_YR"),
            "first": required(CODE, "AMI AMI_EVER ACP_MEDICARE ACUTE_MDCR_PMT"),
        },
    ),
    Layout(
        "Tuva eligibility",
        "patients",
        {
            "patient_id": required(IDENTIFIER, "person_id patient_id member_id"),
            "covered_from": required(DATE, "enrollment_start_date", needs_value=False),
            "covered_until": optional(DATE, "enrollment_end_date"),
            "birth_date": optional(BIRTH_DATE, "birth_date"),
            "death_date": optional(DEATH_DATE, "death_date"),
            "sex": optional(SEX, "gender"),
            "race": optional(CATEGORY, "race"),
            "state": optional(CODE, "state"),
        },
    ),
)
