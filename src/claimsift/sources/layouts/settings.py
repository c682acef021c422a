"""Derive a claim's setting and status from its type of bill or Medicare's claim type."""

import polars as pl

#: The first two digits of a type of bill are the kind of facility and the kind of care.
_BY_BILL = {
    "inpatient": "11 41",
    "ancillary": "12 22",  # services during a stay that are billed apart from it
    "outpatient": "13 14 23 43 71 73 74 75 76 77 79 83 84 85 87 89",
    "nursing": "18 21 28 65 66 86",
    "home_health": "32 33 34",
    "dialysis": "72",
    "hospice": "81 82",
}
#: The letters mark adjustments that the payer began.
_BY_FREQUENCY = {"replacement": "7 G H I J K M P Q", "void": "8"}
_BY_CLAIM_TYPE = {
    "home_health": "10",
    "nursing": "20 30",
    "outpatient": "40",
    "hospice": "50",
    "inpatient": "60 61",
    "professional": "71 72",
    "equipment": "81 82",
}


def setting_of_bill(bill_type: pl.Expr) -> pl.Expr:
    """The setting of a type of bill, with or without its leading zero and its frequency digit."""
    return _looked_up(bill_type.str.strip_chars_start("0").str.head(2), _BY_BILL)


def status_of_bill(bill_type: pl.Expr) -> pl.Expr:
    """The status that a type of bill's third character gives: replacement, void or null."""
    return _looked_up(bill_type.str.strip_chars_start("0").str.slice(2), _BY_FREQUENCY)


def setting_of_claim_type(claim_type: pl.Expr) -> pl.Expr:
    """The setting of an NCH claim type code."""
    return _looked_up(claim_type, _BY_CLAIM_TYPE)


def _looked_up(code: pl.Expr, meanings: dict[str, str]) -> pl.Expr:
    lookup = {one: meaning for meaning, codes in meanings.items() for one in codes.split()}
    return code.replace_strict(lookup, default=None, return_dtype=pl.String)
