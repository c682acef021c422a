"""Guess which column each key of a mapping names, from the usual names in payers' exports."""

from collections.abc import Sequence
from functools import cache

from claimsift.core.tables import CONDITIONS
from claimsift.sources.layouts.layout import normalise
from claimsift.sources.mapping.header_words import words_of
from claimsift.sources.mapping.keys import KEYS, REQUIRED

_ID = "id|code|npi?"
_WHO = f"provider|physician? {_ID}"
_PATIENT_ID = ("patient id|code?", "subscriber id|code?")
_PAID = "paid amount? line|net|plan?"
_PAID_DATE = ("paid date claim|line?", "adjudication date claim|line?")
_STATUS = "status claim|line|paid|adjudication|rx? code|description?"
_ORIGINAL = ("original|adjustment claim id|ref|control|rx?", "original icn|tcn")
_SPECIALTY = "billing|rendering|provider|physician|primary?"

#: The names that each key's column may have, the likeliest first. A name is its words in any order, as
#: `header_words` spells them. `a|b` is either word or both, and `?` marks words that may be absent.
_GUESSES: dict[str, dict[str, tuple[str, ...]]] = {
    "claims": {
        "provider_id": (
            "billing provider|facility id|code?",
            "provider|facility id|code?",
            "npi billing provider|facility?",
            "npi provider|facility?",
            "billing id?",
            f"rendering {_WHO}",
            f"physician {_ID}",
        ),
        "patient_id": _PATIENT_ID,
        "start_date": (
            "start date? claim|header|service?",
            "start date line service?",
            "service date claim?",
            "date claim?",
        ),
        "paid": (_PAID, "paid amount? claim|total|header|line|net|plan", "amount net|claim?"),
        "claim_paid": ("paid claim|header amount|total|net|plan?",),
        "claim_id": ("claim id|code|ref|control|header?", "icn|tcn id?"),
        "line_number": ("line claim|service? id|sequence?", "claim sequence id?"),
        "end_date": ("end date? claim|header|service?", "end date line service?"),
        "service_date": ("line date service|start?", "service date"),
        "service_end_date": ("line end date service?",),
        "admission_date": ("admission date?",),
        "discharge_date": ("discharge date?",),
        "paid_date": _PAID_DATE,
        "setting": ("setting care|code?", "claim type|category code|description?"),
        "bill_type": ("billing type code?",),
        "status": ("frequency claim|billing|type|code?", "adjustment|transaction type claim|code?", _STATUS),
        "payment_status": (_STATUS,),
        "original_claim_id": _ORIGINAL,
        "provider_npi": ("npi billing provider|facility|id?", "npi provider|facility|id?"),
        "provider_name": ("name billing provider|facility?", "name provider|facility"),
        "specialty": (
            f"specialty description|name {_SPECIALTY}",
            f"specialty code? {_SPECIALTY}",
            f"taxonomy code|description? {_SPECIALTY}",
            "provider|facility type code|description?",
        ),
        "provider_state": ("billing|provider|facility state|st code?",),
        "tax_id": ("tin|tax billing|provider|facility? id|code?",),
        "charged": ("charged amount|line|total?", "charged claim amount|total?", "billing amount line?"),
        "allowed": ("allowed amount|line|charged?", "allowed total amount|line?"),
        "deductible": ("deductible amount|line|patient?",),
        "code": ("hcpcs procedure|code|line|service?", "procedure code|line?", "service code"),
        "codes": ("hcpcs # procedure|code?",),
        "modifiers": ("modifier hcpcs|procedure|line|code|#?",),
        "units": (
            "units service|line|paid|count|quantity|id?",
            "quantity service|line|count?",
            "service count line?",
            "units charged|allowed count?",
        ),
        "place_of_service": ("place service code|line|claim?",),
        "revenue_code": ("revenue code|center line?",),
        "physician": (f"rendering {_WHO}", f"service provider {_ID}"),
        "attending_physician": (f"attending {_WHO}", f"physician {_ID}"),
        "operating_physician": (f"operating {_WHO}",),
        "referring_physician": (f"referring {_WHO}", "ref provider|physician|npi id|code?"),
        "other_physician": ("other provider|physician|npi id|code?",),
        "diagnoses": ("diagnosis|icd primary|other|claim|line|code|#?",),
        "procedures": ("icd|surgical procedure primary|other|code|#?",),
        "diagnosis_group": ("drg ms|apr|claim|code?", "diagnosis group code?"),
        "admit_diagnosis": ("admission diagnosis icd|code?",),
    },
    "patients": {
        "patient_id": _PATIENT_ID,
        "birth_date": ("birth patient|date?",),
        "death_date": ("death date patient?", "death"),
        "covered_from": ("cover start|effective patient|date?", "start|effective date patient|plan?"),
        "covered_until": (
            "cover end|termination patient|date?",
            "end|termination date patient|plan|effective?",
        ),
        "sex": ("sex patient|code?",),
        "race": ("race patient|code|description?",),
        "state": ("state patient|code?", "st patient|code"),
        "county": ("county patient|name|code?",),
        **{condition: (f"{normalise(condition)} flag?",) for condition in CONDITIONS},
    },
    "prescriptions": {
        "patient_id": _PATIENT_ID,
        "fill_date": ("fill|dispensed date rx?", "service date rx|start?"),
        "paid": (_PAID, "paid amount? claim|total|rx|net|plan"),
        "claim_id": ("claim rx|pharmacy? id|code|control?", "icn|tcn id?", "rx id"),
        "pharmacy_id": (
            "pharmacy npi provider|id?",
            f"pharmacy provider? {_ID}",
            f"dispensed provider {_ID}",
            "ncpdp|nabp pharmacy|id?",
        ),
        "prescriber_id": ("prescriber npi provider|physician|id?", f"prescriber {_WHO}"),
        "drug_code": ("ndc drug|code|id?", "drug code|id"),
        "drug_name": ("drug|label name|description?", "generic|ndc name|description drug?"),
        "quantity": ("quantity dispensed|metric|drug|fill|rx|id?", "units dispensed?"),
        "days_supply": ("days|date supply count|id|quantity?",),
        "status": (_STATUS, "transaction type code?"),
        "paid_date": _PAID_DATE,
        "original_claim_id": _ORIGINAL,
    },
}


def guess_sections(names: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    """Guess from the header whether a file has drug fills, claims or patients, and in which columns."""
    claims, patients, fills = (guess_columns(table, names) for table in _GUESSES)
    # Claims have a date of service too, so that alone does not make a file one of fills.
    if "fill_date" in fills and (
        "service" not in words_of(fills["fill_date"][0]) or ("days_supply" in fills and "code" not in claims)
    ):
        return {"prescriptions": fills}
    for key in ("covered_from", "covered_until"):
        # A claim's own start and end must never be taken for its patient's cover.
        if key in patients and "paid" in claims and "cover" not in words_of(patients[key][0]):
            del patients[key]
    if (
        "provider_id" in claims
        and "paid" not in claims
        and not {"birth_date", "death_date"} & patients.keys()
    ):
        return {"claims": claims}
    has_patients = "patient_id" in patients and bool(
        {"birth_date", "death_date", "covered_from", "covered_until"} & patients.keys()
    )
    sections = {"claims": claims} if "paid" in claims or not has_patients else {}
    return sections | ({"patients": patients} if has_patients else {})


def looks_like_claims(names: Sequence[str]) -> bool:
    """Whether the header has most of what claims need, so that its table must not be passed over."""
    return len(guess_columns("claims", names).keys() & REQUIRED["claims"]) >= 3


def names_patients(names: Sequence[str]) -> bool:
    """Whether a column seems to hold patients' ids, which no list of providers has."""
    return "patient_id" in guess_columns("patients", names)


def guess_columns(table: str, names: Sequence[str]) -> dict[str, list[str]]:
    """Guess the columns for the keys of one section."""
    keys = KEYS[table]
    # A column that is called by a key's own name is that key's, whatever else it could be.
    guesses = {key: [name] for key in keys for name in names if normalise(name) == normalise(key)}
    free = {name: words_of(name) for name in names if [name] not in guesses.values()}
    for key in (key for key in keys if key not in guesses):
        for pattern in _GUESSES.get(table, {}).get(key, ()):
            if found := [name for name, words in free.items() if _fits(words, pattern)]:
                guesses[key] = _in_slot_order(found) if keys[key].is_list else found[:1]
                free = {name: words for name, words in free.items() if name not in guesses[key]}
                break
    return guesses


def _in_slot_order(names: list[str]) -> list[str]:
    """Put a principal diagnosis or procedure first, and keep the others as the file has them."""
    return sorted(names, key=lambda name: not ("primary" in words_of(name) and "sec" not in name.lower()))


def _fits(words: frozenset[str], pattern: str) -> bool:
    needed, allowed = _parsed(pattern)
    return words <= allowed and all(words & group for group in needed)


@cache
def _parsed(pattern: str) -> tuple[list[frozenset[str]], frozenset[str]]:
    """Return the groups of which a name needs one word each, and every word that it may have."""
    groups = {group: frozenset(group.removesuffix("?").split("|")) for group in pattern.split()}
    needed = [words for group, words in groups.items() if not group.endswith("?")]
    return needed, frozenset().union(*groups.values())
