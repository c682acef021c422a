"""The header of each simulated file: the publisher's column names in order, and the source of each."""

import polars as pl

type Layout = dict[str, pl.Expr]

_BLANK = pl.lit(None, pl.String)


def _fields(text: str, theirs: str = "", ours: str = "") -> Layout:
    """Parse `Header=source` pairs into a layout, prefixing either side. A header alone is a blank column."""
    pairs = (field.partition("=") for field in text.split())
    return {theirs + name: pl.col(ours + source) if source else _BLANK for name, _, source in pairs}


def _numbered(stem: str, count: int, source: str = "", filled: int = 0) -> Layout:
    return {f"{stem}{n}": pl.col(f"{source}_{n}") if n <= filled else _BLANK for n in range(1, count + 1)}


def _subgroups(text: str, **groups: str) -> Layout:
    """Repeat the same fields for each subgroup of a provider's billing."""
    blocks = (_fields(text, f"{theirs}_", f"{ours}_") for theirs, ours in groups.items())
    return {name: source for block in blocks for name, source in block.items()}


_PERSON = "First_Name=first_name MI=initial Crdntls=credentials Ent_Cd=entity St1=street St2=suite"
_TOWN = "City=city State_Abrvtn=state State_FIPS=fips"
_RURALITY = "RUCA=rurality RUCA_Desc=rurality_text Cntry=country"

_PREVALENCE = (
    "BH_ADHD_OthCD_V1=0.01 BH_Alcohol_Drug_V1=0.06 BH_Tobacco_V1=0.11 BH_Alz_NonAlzdem_V2=0.1 "
    "BH_Anxiety_V1=0.27 BH_Bipolar_V1=0.04 BH_Mood_V2=0.3 BH_Depress_V1=0.27 BH_PD_V1=0.02 "
    "BH_PTSD_V1=0.02 BH_Schizo_OthPsy_V1=0.03 PH_Asthma_V2=0.1 PH_Afib_V2=0.19 PH_Cancer6_V2=0.15 "
    "PH_CKD_V2=0.25 PH_COPD_V2=0.17 PH_Diabetes_V2=0.33 PH_HF_NonIHD_V2=0.18 PH_Hyperlipidemia_V2=0.7 "
    "PH_Hypertension_V2=0.72 PH_IschemicHeart_V2=0.28 PH_Osteoporosis_V2=0.13 PH_Parkinson_V2=0.02 "
    "PH_Arthritis_V2=0.47 PH_Stroke_TIA_V2=0.1"
)
#: Each chronic condition of the summaries, and the share of a typical provider's patients who have it.
CONDITIONS = {
    name: float(share) for name, _, share in (entry.partition("=") for entry in _PREVALENCE.split())
}
_CONDITIONS = {f"Bene_CC_{name}_Pct": pl.col(name) for name in CONDITIONS}
_RISK = _fields("Bene_Avg_Risk_Scre=risk")


def _demographics(asian: str, native: str, coverage: str) -> Layout:
    return _fields(
        "Avg_Age=age Age_LT_65_Cnt=age_0 Age_65_74_Cnt=age_1 Age_75_84_Cnt=age_2 Age_GT_84_Cnt=age_3 "
        f"Feml_Cnt=sex_0 Male_Cnt=sex_1 Race_Wht_Cnt=race_0 Race_Black_Cnt=race_1 Race_{asian}_Cnt=race_2 "
        f"Race_Hspnc_Cnt=race_3 Race_{native}_Cnt=race_4 Race_Othr_Cnt=race_5 {coverage}",
        "Bene_",
    )


_DUAL_FIRST = "Dual_Cnt=dual_0 Ndual_Cnt=dual_1"

_RENDERER = _fields("Rndrng_NPI=provider_id") | _fields(
    f"Last_Org_Name=last_name {_PERSON} {_TOWN} Zip5=zip_code {_RURALITY} Type=specialty "
    "Mdcr_Prtcptg_Ind=participates",
    "Rndrng_Prvdr_",
)
PART_B_LINES = _RENDERER | _fields(
    "HCPCS_Cd=code HCPCS_Desc=description HCPCS_Drug_Ind=drug_flag Place_Of_Srvc=variant Tot_Benes=patients "
    "Tot_Srvcs=services Tot_Bene_Day_Srvcs=claims Avg_Sbmtd_Chrg=average_charged "
    "Avg_Mdcr_Alowd_Amt=average_allowed Avg_Mdcr_Pymt_Amt=average_paid Avg_Mdcr_Stdzd_Amt=average_standard"
)
_PART_B_COUNTS = "Tot_HCPCS_Cds=codes Tot_Benes=patients Tot_Srvcs=services"
_PART_B_MONEY = "Sbmtd_Chrg=charged Mdcr_Alowd_Amt=allowed Mdcr_Pymt_Amt=paid Mdcr_Stdzd_Amt=standard"
PART_B_TOTALS = (
    _RENDERER
    | _fields(_PART_B_COUNTS)
    | _fields(_PART_B_MONEY, "Tot_")
    | _subgroups(f"Sprsn_Ind=flag {_PART_B_COUNTS} {_PART_B_MONEY}", Drug="drug", Med="medical")
    | _demographics("API", "NatInd", _DUAL_FIRST)
    | _CONDITIONS
    | _RISK
)

_OLDER = _fields(
    "Sprsn_Flag=flag Tot_Clms=claims Tot_30day_Fills=fills Tot_Drug_Cst=paid Tot_Day_Suply=days "
    "Bene_Sprsn_Flag=patients_flag Tot_Benes=patients",
    "GE65_",
    "older_",
)
PART_D_LINES = (
    _fields(
        f"NPI=provider_id Last_Org_Name=last_name First_Name=first_name {_TOWN} Type=specialty "
        "Type_Src=source",
        "Prscrbr_",
    )
    | _fields(
        "Brnd_Name=variant Gnrc_Name=code Tot_Clms=claims Tot_30day_Fills=fills Tot_Day_Suply=days "
        "Tot_Drug_Cst=paid Tot_Benes=patients"
    )
    | _OLDER
)
PART_D_TOTALS = (
    _fields("PRSCRBR_NPI=provider_id")
    | _fields(
        f"Last_Org_Name=last_name {_PERSON} {_TOWN} zip5=zip_code {_RURALITY} Type=specialty Type_src=source",
        "Prscrbr_",
    )
    | _fields("Clms=claims 30day_Fills=fills Drug_Cst=paid Day_Suply=days Benes=patients", "Tot_")
    | _OLDER
    | _subgroups(
        "Sprsn_Flag=flag Tot_Clms=claims Tot_Drug_Cst=paid",
        Brnd="brand",
        Gnrc="generic",
        Othr="other",
        MAPD="advantage",
        PDP="standalone",
    )
    | _subgroups("Sprsn_Flag=flag Tot_Clms=claims Drug_Cst=paid", LIS="subsidised", NonLIS="unsubsidised")
    | _subgroups(
        "Tot_Clms=claims Tot_Drug_Cst=paid Tot_Suply=days Tot_Benes=patients Prscrbr_Rate=rate",
        Opioid="opioid",
        Opioid_LA="long_acting",
    )
    | _subgroups("Tot_Clms=claims Tot_Drug_Cst=paid Tot_Benes=patients", Antbtc="antibiotic")
    | _subgroups(
        "Sprsn_Flag=flag Tot_Clms=claims Tot_Drug_Cst=paid Bene_Suprsn_Flag=patients_flag Tot_Benes=patients",
        Antpsyct_GE65="antipsychotic",
    )
    | _demographics("Api", "Natind", _DUAL_FIRST)
    | _RISK
)

_REFERRER = _fields("Rfrg_NPI=provider_id") | _fields(
    f"Last_Name_Org=last_name {_PERSON} {_TOWN} Zip5=zip_code", "Rfrg_Prvdr_"
)
DMEPOS_LINES = (
    _REFERRER
    | _fields(
        f"RUCA_Cat=rurality_class {_RURALITY} Spclty_Cd=specialty_code Spclty_Desc=specialty "
        "Spclty_Srce=source",
        "Rfrg_Prvdr_",
    )
    | _fields(
        "RBCS_Lvl=category RBCS_Id=category_id RBCS_Desc=category HCPCS_CD=code HCPCS_Desc=description "
        "Suplr_Rentl_Ind=variant Tot_Suplrs=suppliers Tot_Suplr_Benes=patients Tot_Suplr_Clms=claims "
        "Tot_Suplr_Srvcs=services Avg_Suplr_Sbmtd_Chrg=average_charged "
        "Avg_Suplr_Mdcr_Alowd_Amt=average_allowed Avg_Suplr_Mdcr_Pymt_Amt=average_paid "
        "Avg_Suplr_Mdcr_Stdzd_Amt=average_standard"
    )
)
_SUPPLIED = (
    "Tot_Suplrs=suppliers Tot_Suplr_HCPCS_Cds=codes Tot_Suplr_Benes=patients Tot_Suplr_Clms=claims "
    "Tot_Suplr_Srvcs=services Suplr_Sbmtd_Chrgs=charged Suplr_Mdcr_Alowd_Amt=allowed "
    "Suplr_Mdcr_Pymt_Amt=paid Suplr_Mdcr_Stdzd_Pymt_Amt=standard"
)
DMEPOS_TOTALS = (
    _REFERRER
    | _fields(f"{_RURALITY} Spclty_Desc=specialty Spclty_Srce=source", "Rfrg_Prvdr_")
    | _fields(_SUPPLIED)
    | _subgroups(f"Sprsn_Ind=flag {_SUPPLIED}", DME="equipment", POS="orthotic", Drug="drug")
    | _demographics("Api", "Natind", "Ndual_Cnt=dual_1 Dual_Cnt=dual_0")
    | _CONDITIONS
    | _RISK
)

EXCLUSIONS = _fields(
    "LASTNAME=last_name FIRSTNAME=first_name MIDNAME=initial BUSNAME=business_name GENERAL "
    "SPECIALTY=specialty UPIN NPI=listed_npi DOB ADDRESS=street CITY=city STATE=state ZIP=zip_code "
    "EXCLTYPE=rule EXCLDATE=exclusion_date REINDATE=reinstatement_date"
) | {"WAIVERDATE": pl.lit("00000000"), "WVRSTATE": _BLANK}

_KAGGLE_CLAIM = _fields(
    "BeneID=patient_id ClaimID=claim_id ClaimStartDt=start_date ClaimEndDt=end_date Provider=provider_id "
    "InscClaimAmtReimbursed=paid AttendingPhysician=attending OperatingPhysician=operating "
    "OtherPhysician=other"
)
_KAGGLE_CODES = _numbered("ClmDiagnosisCode_", 10, "diagnosis", 10) | _numbered(
    "ClmProcedureCode_", 6, "procedure", 3
)
KAGGLE_INPATIENT = (
    _KAGGLE_CLAIM
    | _fields(
        "AdmissionDt=admission_date ClmAdmitDiagnosisCode=admit_diagnosis DeductibleAmtPaid=deductible "
        "DischargeDt=discharge_date DiagnosisGroupCode=diagnosis_group"
    )
    | _KAGGLE_CODES
)
KAGGLE_OUTPATIENT = (
    _KAGGLE_CLAIM
    | _KAGGLE_CODES
    | _fields("DeductibleAmtPaid=deductible ClmAdmitDiagnosisCode=admit_diagnosis")
)
KAGGLE_PATIENTS = (
    _fields(
        "BeneID=patient_id DOB=birth_date DOD=death_date Gender=sex Race=race "
        "RenalDiseaseIndicator=renal_failure State=state County=county NoOfMonths_PartACov=months "
        "NoOfMonths_PartBCov=months"
    )
    | _fields(
        "Alzheimer=alzheimers Heartfailure=heart_failure KidneyDisease=kidney_disease Cancer=cancer "
        "ObstrPulmonary=lung_disease Depression=depression Diabetes=diabetes "
        "IschemicHeart=ischemic_heart_disease Osteoporasis=osteoporosis rheumatoidarthritis=arthritis "
        "stroke=stroke",
        "ChronicCond_",
    )
    | _fields(
        "IPAnnualReimbursementAmt=inpatient_paid IPAnnualDeductibleAmt=inpatient_deductible "
        "OPAnnualReimbursementAmt=outpatient_paid OPAnnualDeductibleAmt=outpatient_deductible"
    )
)
LABELS = _fields("Provider=provider_id PotentialFraud=label")
CODE_PAIRS = {
    "Column 1": pl.col("code"),
    "Column 2": pl.col("component_code"),
    "Effective Date": pl.lit("20000101"),
    "Deletion Date": pl.lit("*"),
    "Modifier": pl.lit(1),
}

TUVA_CLAIMS = (
    _fields(
        "claim_id=claim_id claim_line_number=line claim_type=claim_type person_id=patient_id "
        "member_id=patient_id payer=payer plan claim_start_date=start_date claim_end_date=end_date "
        "claim_line_start_date=start_date claim_line_end_date=end_date admission_date=admission_date "
        "discharge_date=discharge_date admit_source_code admit_type_code discharge_disposition_code "
        "place_of_service_code=place bill_type_code=bill_type drg_code_type=group_system "
        "drg_code=diagnosis_group revenue_center_code=revenue service_unit_quantity=units hcpcs_code=code"
    )
    | _numbered("hcpcs_modifier_", 5)
    | _fields(
        "rendering_npi=attending rendering_tin billing_npi=provider_id billing_tin facility_npi paid_date "
        "paid_amount=paid allowed_amount=allowed charge_amount=charged coinsurance_amount copayment_amount "
        "deductible_amount=deductible total_cost_amount diagnosis_code_type=diagnosis_system"
    )
    | _numbered("diagnosis_code_", 25, "diagnosis", 10)
    | _numbered("diagnosis_poa_", 25)
    | _fields("procedure_code_type=procedure_system")
    | _numbered("procedure_code_", 25, "procedure", 3)
    | _numbered("procedure_date_", 25)
    | _fields("in_network_flag data_source=payer file_name file_date ingest_datetime")
)
TUVA_PATIENTS = _fields(
    "person_id=patient_id member_id=patient_id subscriber_id gender=sex race=race birth_date=birth_date "
    "death_date=death_date death_flag=has_died enrollment_start_date=first_day "
    "enrollment_end_date=last_day payer=payer payer_type plan original_reason_entitlement_code "
    "dual_status_code medicare_status_code group_id group_name name_suffix first_name middle_name "
    "last_name social_security_number subscriber_relation address city state=state zip_code=zip_code "
    "phone email ethnicity data_source=payer file_name file_date ingest_datetime enrollment_status "
    "hospice_flag snp_type medicaid_indicator long_term_institutional_flag part_d_raf_type "
    "low_income_subsidy_indicator metal_level csr_indicator enrollment_duration_months esrd_status "
    "transplant_duration_months"
)

PLAN_LINES = _fields(
    "CLAIM_NO=number LINE_NO=line FREQUENCY_CD=frequency ORIG_CLAIM_NO=original LINE_STATUS=status "
    "MEMBER_ID=patient BILLING_NPI=biller BILLING_TIN=tax_id BILLING_NAME=name SPECIALTY_DESC=specialty "
    "RENDERING_NPI=clinician REFERRING_NPI=referrer FROM_DT=day THRU_DT=day POS_CD=place PROC_CD=code "
    "MODIFIER_1=modifier MODIFIER_2=optional UNITS=units DIAG_1=diagnosis BILLED_AMT=charged "
    "ALLOWED_AMT=allowed PAID_AMT=paid PAID_DT=paid_day"
)
PLAN_MEMBERS = _fields(
    "MEMBER_ID=patient BIRTH_DT=born DEATH_DT=dies GENDER_CD=sex COVERAGE_START_DT=joins "
    "COVERAGE_END_DT=leaves"
)
PLAN_FILLS = _fields(
    "RX_CLAIM_NO=number MEMBER_ID=patient PHARMACY_NPI=pharmacy PRESCRIBER_NPI=prescriber FILL_DT=day "
    "NDC=ndc DRUG_NAME=drug QUANTITY=quantity DAYS_SUPPLY=supply PAID_AMT=paid"
)
