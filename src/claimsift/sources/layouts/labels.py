"""The layout of label files. Only a column with an unambiguous name is read as the verdict."""

from collections.abc import Sequence
from dataclasses import replace

from claimsift.sources.layouts.layout import Field, Layout, normalise, optional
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
    """Return the layout for a table with one provider on each row, or None for any other table.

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
    of_claims = {*_OF_CLAIMS, *map(normalise, _mapped_headers(mapped, "claim_id", "patient_id"))}
    if "provider_id" not in found or (not is_cases and of_claims.intersection(map(normalise, names))):
        return None
    if "is_fraud" in found:
        return layout
    return replace(layout, title="confirmed cases" if is_cases else "a list of providers")


def possible_verdicts(names: Sequence[str]) -> list[str]:
    """The columns that may hold a verdict, going by their names, the likeliest first."""
    found = (name.strip() for word in _MAY_BE_VERDICT.split() for name in names if word in normalise(name))
    return [name for name in dict.fromkeys(found) if "date" not in normalise(name)]


def _mapped_headers(mapped: Sequence[Layout], *fields: str) -> list[str]:
    found = [layout.fields[name] for layout in mapped for name in fields if name in layout.fields]
    return [header for field in found for header in field.headers]
