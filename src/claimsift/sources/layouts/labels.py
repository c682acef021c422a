"""Files that say which providers are known cases. Nothing is taken for a verdict unless it is one."""

from collections.abc import Sequence
from dataclasses import replace

from claimsift.sources.layouts.layout import Field, Layout, optional, plain
from claimsift.sources.values.dates import DATE
from claimsift.sources.values.words import IDENTIFIER, answer

VERDICT = answer(
    yes=("fraud", "fraudulent", "confirmed", "substantiated", "positive"),
    no=(
        "not fraud",
        "no fraud",
        "non-fraud",
        "cleared",
        "clean",
        "legitimate",
        "unsubstantiated",
        "negative",
        *("dismissed", "not substantiated", "not confirmed", "unfounded", "exonerated", "no findings"),
    ),
)

_PROVIDER_HEADERS = (
    "provider_id provider providers provider_number provider_no provider_num provider_code prov_id "
    "billing_provider billing_provider_id PRVDR_NUM npi npis provider_npi billing_npi rendering_npi "
    "Rndrng_NPI Prscrbr_NPI Rfrg_NPI National_Provider_Identifier"
)
#: Only names that can mean nothing else. A directory of providers has a status, a flag or a class too.
_VERDICT_HEADERS = (
    "PotentialFraud is_fraud fraud fraudulent fraud_label fraud_flag is_fraudulent confirmed_fraud "
    "label verdict"
)
_KNOWN_DATE = optional(
    DATE,
    "known_date date confirmed_date date_confirmed confirmed_on confirmation_date case_date",
    "label_date fraud_date closed_date date_closed closed_on decision_date since as_of",
)
_MAY_BE_VERDICT = (
    "fraud status flag outcome result disposition decision determination finding confirmed substantiated "
    "target class"
)
_OF_CLAIMS = ("claimid", "claimno", "claimnumber", "clmid", "beneid", "patientid", "memberid", "personid")


def provider_list(names: Sequence[str], mapped: Sequence[Layout], *, is_cases: bool) -> Layout | None:
    """The layout for a table with a provider on each row, or None if this is no such table.

    A list of claims names providers too, and is a list of cases only if the user gave it as one.
    """
    provider = Field(
        IDENTIFIER, (*_mapped_headers(mapped, "provider_id"), *_PROVIDER_HEADERS.split()), True, True
    )
    fields = {
        "provider_id": provider,
        "is_fraud": optional(VERDICT, _VERDICT_HEADERS),
        "known_date": _KNOWN_DATE,
    }
    layout = Layout("provider labels", "labels", fields, allows_short_rows=True)
    found = layout.positions(names)
    of_claims = {*_OF_CLAIMS, *map(plain, _mapped_headers(mapped, "claim_id", "patient_id"))}
    if "provider_id" not in found or (not is_cases and of_claims.intersection(map(plain, names))):
        return None
    if "is_fraud" in found:
        return layout
    return replace(layout, title="confirmed cases" if is_cases else "a list of providers")


def possible_verdicts(names: Sequence[str]) -> list[str]:
    """The columns that may hold a verdict, going by their names, the likeliest first."""
    found = (name.strip() for word in _MAY_BE_VERDICT.split() for name in names if word in plain(name))
    return [name for name in dict.fromkeys(found) if "date" not in plain(name)]


def _mapped_headers(mapped: Sequence[Layout], *fields: str) -> list[str]:
    return [
        header
        for one in mapped
        for name in fields
        if name in one.fields
        for header in one.fields[name].headers
    ]
