"""Files that hold no billing: exclusions, revocations and the NPI registry."""

import polars as pl

from claimsift.sources.layouts.layout import Layout, optional, required
from claimsift.sources.values.dates import DATE
from claimsift.sources.values.kind import Kind, by_expression
from claimsift.sources.values.words import CODE, NPI, TEXT, ZIP_CODE

_RULE = Kind("a rule", by_expression(pl.first().str.to_lowercase()))
_PRACTICE = "Provider_Business_Practice_Location_Address"


LAYOUTS = (
    Layout(
        "OIG exclusions",
        "exclusions",
        {
            "provider_id": required(NPI, "NPI", needs_value=False),
            "rule": required(_RULE, "EXCLTYPE", needs_value=False),
            "exclusion_date": required(DATE, "EXCLDATE"),
            "reinstatement_date": optional(DATE, "REINDATE"),
            "waiver_date": optional(DATE, "WAIVERDATE"),
            "waiver_state": optional(CODE, "WVRSTATE WAIVERSTATE"),
            "last_name": optional(TEXT, "LASTNAME"),
            "first_name": optional(TEXT, "FIRSTNAME"),
            "middle_name": optional(TEXT, "MIDNAME"),
            "business_name": optional(TEXT, "BUSNAME"),
            "street": optional(TEXT, "ADDRESS"),
            "city": optional(TEXT, "CITY"),
            "state": optional(CODE, "STATE"),
            "zip_code": optional(ZIP_CODE, "ZIP"),
        },
        lambda rows: rows.with_columns(pl.col("rule").fill_null("unknown")),  # OIG has left one blank
    ),
    Layout(
        "CMS revocations",
        "revocations",
        {
            "provider_id": required(NPI, "NPI", needs_value=False),
            "reason": required(TEXT, "REVOCATION_RSN", needs_value=False),
            "revocation_date": required(DATE, "REVOCATION_EFCTV_DT"),
            "bar_end_date": optional(DATE, "REENROLLMENT_BAR_EXPRTN_DT"),
        },
        is_month_first=True,
    ),
    Layout(
        "NPPES registry",
        "registry",
        {
            "provider_id": required(NPI, "NPI"),
            "last_name": required(TEXT, "Provider_Last_Name_(Legal_Name)", needs_value=False),
            "first_name": optional(TEXT, "Provider_First_Name"),
            "middle_name": optional(TEXT, "Provider_Middle_Name"),
            "business_name": optional(TEXT, "Provider_Organization_Name_(Legal_Business_Name)"),
            "gender": optional(CODE, "Provider_Sex_Code Provider_Gender_Code"),
            "street": optional(TEXT, "Provider_First_Line_Business_Practice_Location_Address"),
            "city": optional(TEXT, f"{_PRACTICE}_City_Name"),
            "state": optional(CODE, f"{_PRACTICE}_State_Name"),
            "zip_code": optional(ZIP_CODE, f"{_PRACTICE}_Postal_Code"),
            "enumeration_date": optional(DATE, "Provider_Enumeration_Date"),
        },
        is_month_first=True,
    ),
)
