"""CMS's public files. Each field lists today's header first, then those of earlier releases."""

import polars as pl

from claimsift.sources.layouts.layout import Field, Layout, optional, required
from claimsift.sources.values.dates import YEAR
from claimsift.sources.values.numbers import AMOUNT, COUNT
from claimsift.sources.values.specialties import SPECIALTY
from claimsift.sources.values.words import (
    ANSWER,
    CODE,
    HCPCS,
    NPI,
    TEXT,
    UPPER_TEXT,
    ZIP_CODE,
    answer,
    choice,
)

_PLACE = choice({"F": ("facility",), "O": ("office", "non-facility")})

#: The fields of a provider that are not plain text.
_KINDS = {
    "specialty": SPECIALTY,
    "gender": CODE,
    "state": CODE,
    "zip_code": ZIP_CODE,
    "is_organization": answer(yes=("O", "organization"), no=("I", "individual")),
    "rurality": COUNT,
}


def _provider(npi: str, **headers: str) -> dict[str, Field]:
    """Make the fields that describe the provider and the year, given a program's headers for them."""
    return {
        "provider_id": required(NPI, npi),
        "period": Field(YEAR, ("year", "data_year", "calendar_year", "yr", "period"), needs_value=True),
        **{name: optional(_KINDS.get(name, TEXT), own) for name, own in headers.items()},
    }


_PART_B = _provider(
    "Rndrng_NPI npi National_Provider_Identifier",
    last_name="Rndrng_Prvdr_Last_Org_Name nppes_provider_last_org_name Last_Name/Organization_Name "
    "Last_Name/Organization_Name_of_the_Provider",
    first_name="Rndrng_Prvdr_First_Name nppes_provider_first_name First_Name_of_the_Provider First_Name",
    specialty="Rndrng_Prvdr_Type provider_type Provider_Type_of_the_Provider",
    gender="Rndrng_Prvdr_Gndr nppes_provider_gender Gender_of_the_Provider Gender",
    street="Rndrng_Prvdr_St1 nppes_provider_street1 Street_Address_1_of_the_Provider Street_Address_1",
    city="Rndrng_Prvdr_City nppes_provider_city City_of_the_Provider City",
    state="Rndrng_Prvdr_State_Abrvtn nppes_provider_state State_Code_of_the_Provider State_Code",
    zip_code="Rndrng_Prvdr_Zip5 nppes_provider_zip Zip_Code_of_the_Provider Zip_Code",
    is_organization="Rndrng_Prvdr_Ent_Cd nppes_entity_code Entity_Type_of_the_Provider Entity_Code",
    rurality="Rndrng_Prvdr_RUCA",
)
_PART_D = _provider(
    "Prscrbr_NPI npi",
    last_name="Prscrbr_Last_Org_Name nppes_provider_last_org_name",
    first_name="Prscrbr_First_Name nppes_provider_first_name",
    specialty="Prscrbr_Type specialty_description",
    gender="Prscrbr_Gndr nppes_provider_gender",
    street="Prscrbr_St1 nppes_provider_street1",
    city="Prscrbr_City nppes_provider_city",
    state="Prscrbr_State_Abrvtn nppes_provider_state",
    zip_code="Prscrbr_Zip5 nppes_provider_zip5",
    is_organization="Prscrbr_Ent_Cd nppes_entity_code",
    rurality="Prscrbr_RUCA",
)
_DMEPOS = _provider(
    "Rfrg_NPI referring_npi",
    last_name="Rfrg_Prvdr_Last_Name_Org rfrg_prvdr_last_name referring_provider_last_org_name",
    first_name="Rfrg_Prvdr_First_Name referring_provider_first_name",
    specialty="Rfrg_Prvdr_Spclty_Desc rfrg_prvdr_type referring_provider_type",
    gender="rfrg_prvdr_gndr rfrg_prvdr_gnder referring_provider_gender",
    street="Rfrg_Prvdr_St1 referring_provider_street1",
    city="Rfrg_Prvdr_City referring_provider_city",
    state="Rfrg_Prvdr_State_Abrvtn referring_provider_state",
    zip_code="Rfrg_Prvdr_Zip5 referring_provider_zip",
    is_organization="Rfrg_Prvdr_Ent_Cd rfrg_ent_cd referring_entity_code",
    rurality="Rfrg_Prvdr_RUCA",
)

_PATIENTS = {
    "patient_age": optional(COUNT, "Bene_Avg_Age beneficiary_average_age average_age_of_beneficiaries"),
    "patient_risk": optional(
        COUNT, "Bene_Avg_Risk_Scre beneficiary_average_risk_score Average_HCC_Risk_Score_of_Beneficiaries"
    ),
    "patients_under_65": optional(COUNT, "Bene_Age_LT_65_Cnt beneficiary_age_less_65_count"),
    "dual_patients": optional(COUNT, "Bene_Dual_Cnt beneficiary_dual_count"),
}
_PRESCRIBING = {
    "claims": required(COUNT, "Tot_Clms total_claim_count"),
    "paid": required(AMOUNT, "Tot_Drug_Cst total_drug_cost"),
    "patients": optional(COUNT, "Tot_Benes bene_count"),
    "fills": optional(COUNT, "Tot_30day_Fills total_30_day_fill_count"),
    "days_supplied": optional(COUNT, "Tot_Day_Suply total_day_supply"),
}
_SUPPLYING = {
    "services": required(COUNT, "Tot_Suplr_Srvcs number_of_supplier_services"),
    "patients": optional(COUNT, "Tot_Suplr_Benes number_of_supplier_beneficiaries"),
    "claims": optional(COUNT, "Tot_Suplr_Clms number_of_supplier_claims"),
    "suppliers": optional(COUNT, "Tot_Suplrs number_of_suppliers"),
}
_SERVICE = {
    "code": required(HCPCS, "HCPCS_Cd hcpcs_code"),
    "description": optional(TEXT, "HCPCS_Desc hcpcs_description"),
}


def _total_paid(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(paid=pl.col("average_paid") * pl.col("services"))


def _layout(title: str, table: str, fields: dict[str, Field]) -> Layout:
    shape = _total_paid if "average_paid" in fields else None
    # The first releases put the AMA's notice on line 2, under the NPI 0000000001.
    return Layout(title, table, fields, shape, not_data=r"(?i)^(?=.*copyright)(\W*1|.*\b0{9}1)\b")


LAYOUTS = (
    _layout(
        "Part B by provider",
        "part_b_totals",
        {
            **_PART_B,
            **_PATIENTS,
            "paid": required(
                AMOUNT, "Tot_Mdcr_Pymt_Amt total_medicare_payment_amt Total_Medicare_Payment_Amount"
            ),
            "codes": optional(COUNT, "Tot_HCPCS_Cds number_of_hcpcs"),
            "patients": optional(COUNT, "Tot_Benes total_unique_benes Number_of_Medicare_Beneficiaries"),
            "services": optional(COUNT, "Tot_Srvcs total_services Number_of_Services"),
            "charged": optional(
                AMOUNT, "Tot_Sbmtd_Chrg total_submitted_chrg_amt Total_Submitted_Charge_Amount"
            ),
            "allowed": optional(
                AMOUNT, "Tot_Mdcr_Alowd_Amt total_medicare_allowed_amt Total_Medicare_Allowed_Amount"
            ),
            "drug_services": optional(COUNT, "Drug_Tot_Srvcs total_drug_services"),
            "drug_paid": optional(AMOUNT, "Drug_Mdcr_Pymt_Amt total_drug_medicare_payment_amt"),
            "medical_services": optional(COUNT, "Med_Tot_Srvcs total_med_services"),
            "medical_paid": optional(AMOUNT, "Med_Mdcr_Pymt_Amt total_med_medicare_payment_amt"),
        },
    ),
    _layout(
        "Part B by provider and service",
        "part_b_lines",
        {
            **_PART_B,
            **_SERVICE,
            "variant": optional(_PLACE, "Place_Of_Srvc place_of_service"),
            "is_drug": optional(
                ANSWER,
                "HCPCS_Drug_Ind hcpcs_drug_indicator Identifies_HCPCS_As_Drug_Included_in_the_ASP_Drug_List",
            ),
            "services": required(COUNT, "Tot_Srvcs line_srvc_cnt Number_of_Services"),
            "patients": optional(COUNT, "Tot_Benes bene_unique_cnt Number_of_Medicare_Beneficiaries"),
            "patient_days": optional(
                COUNT,
                "Tot_Bene_Day_Srvcs bene_day_srvc_cnt",
                "Number_of_Distinct_Medicare_Beneficiary/Per_Day_Services",
            ),
            "average_charged": optional(
                AMOUNT, "Avg_Sbmtd_Chrg average_submitted_chrg_amt Average_Submitted_Charge_Amount"
            ),
            "average_paid": required(
                AMOUNT, "Avg_Mdcr_Pymt_Amt average_medicare_payment_amt Average_Medicare_Payment_Amount"
            ),
        },
    ),
    _layout(
        "Part D by provider",
        "part_d_totals",
        {
            **_PART_D,
            **_PATIENTS,
            **_PRESCRIBING,
            "brand_claims": optional(COUNT, "Brnd_Tot_Clms brand_claim_count"),
            "opioid_claims": optional(COUNT, "Opioid_Tot_Clms opioid_claim_count"),
            "long_acting_opioid_claims": optional(COUNT, "Opioid_LA_Tot_Clms la_opioid_claim_count"),
            "low_income_claims": optional(COUNT, "LIS_Tot_Clms lis_claim_count"),
        },
    ),
    _layout(
        "Part D by provider and drug",
        "part_d_lines",
        {
            **_PART_D,
            **_PRESCRIBING,
            # CMS wrote drugs in capitals at first and in title case later.
            "code": required(UPPER_TEXT, "Gnrc_Name generic_name"),
            "variant": optional(UPPER_TEXT, "Brnd_Name drug_name"),
        },
    ),
    _layout(
        "DMEPOS by referring provider",
        "dmepos_totals",
        {
            **_DMEPOS,
            **_PATIENTS,
            **_SUPPLYING,
            "paid": required(AMOUNT, "Suplr_Mdcr_Pymt_Amt supplier_medicare_payment_amount"),
            "codes": optional(COUNT, "Tot_Suplr_HCPCS_Cds number_of_supplier_hcpcs"),
            "charged": optional(AMOUNT, "Suplr_Sbmtd_Chrgs supplier_submitted_charges"),
            "allowed": optional(AMOUNT, "Suplr_Mdcr_Alowd_Amt supplier_medicare_allowed_amount"),
            "drug_services": optional(COUNT, "Drug_Tot_Suplr_Srvcs"),
            "drug_paid": optional(AMOUNT, "Drug_Suplr_Mdcr_Pymt_Amt"),
        },
    ),
    _layout(
        "DMEPOS by referring provider and service",
        "dmepos_lines",
        {
            **_DMEPOS,
            **_SERVICE,
            **_SUPPLYING,
            "variant": optional(CODE, "Suplr_Rentl_Ind supplier_rental_indicator"),
            "average_charged": optional(AMOUNT, "Avg_Suplr_Sbmtd_Chrg avg_supplier_submitted_charge"),
            "average_paid": required(AMOUNT, "Avg_Suplr_Mdcr_Pymt_Amt avg_supplier_medicare_pmt_amt"),
        },
    ),
)
