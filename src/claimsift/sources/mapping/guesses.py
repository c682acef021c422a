"""Guess which column each key of a mapping names, from the usual names in payers' exports."""

import re
from collections.abc import Sequence

from claimsift.sources.layouts.layout import normalise
from claimsift.sources.mapping.keys import KEYS, REQUIRED

_ID = "(id|identifier|number|num|nbr|no|key|code)"
_DATE = "(date|dt|day|on)"
_AMOUNT = "(amount|amt|usd|dollars)"
_PROVIDER = "(provider|prov|prvdr|facility|vendor|biller|supplier|clinic)"
_PATIENT = "(patient|pat|pt|member|mbr|memb|beneficiary|bene|person|subscriber|enrollee|recipient)"
_DOCTOR = f"(physician|provider|prov|doctor|md)?({_ID}|npi)?"
_CLAIM = "(claim|clm)"
_SERVICE = "(service|svc|srvc|serv|visit)"
_PAID = "(paid|pd|payment|pmt|reimbursed|reimbursement)"
_COVER = "(elig(ibility)?|coverage|enrol+ment)"
_STATUS = f"({_CLAIM}|line|ln|{_PAID}|pay)?stat(us)?(code|cd)?"

#: Patterns for each key's normalised header, the likeliest first.
_GUESSES: dict[str, dict[str, tuple[str, ...]]] = {
    "claims": {
        "provider_id": (
            f"(billing|bill|payto){_PROVIDER}{_ID}?",
            f"{_PROVIDER}{_ID}?",
            f"(billing|bill)?{_PROVIDER}?npi",
            f"(rendering|servicing){_DOCTOR}|(doctor|physician){_ID}?",
        ),
        "patient_id": (f"{_PATIENT}{_ID}?",),
        "start_date": (
            f"({_CLAIM}|{_SERVICE}|dos)?(start|from|begin|first){_SERVICE}?{_DATE}?|{_SERVICE}?{_DATE}from",
            f"{_SERVICE}{_DATE}|dateofservice|dos|fromdos|{_CLAIM}?date",
        ),
        "paid": (
            f"(line|net|plan)?({_PAID}{_AMOUNT}?|{_AMOUNT}{_PAID})",
            f"({_CLAIM}|total){_PAID}{_AMOUNT}?|(net|{_CLAIM})?{_AMOUNT}",
        ),
        "claim_id": (f"{_CLAIM}({_ID}|ref)?|icn|tcn",),
        "line_number": (f"{_CLAIM}?(line|ln)({_ID}|seq)?",),
        "end_date": (f"({_CLAIM}|{_SERVICE}|dos)?(end|thru|through|to|last){_SERVICE}?({_DATE}|dos)?",),
        "service_date": (f"line{_SERVICE}?{_DATE}|{_SERVICE}{_DATE}",),
        "admission_date": (f"(admission|admit|admitted|adm){_DATE}?",),
        "discharge_date": (f"(discharge|discharged|disch){_DATE}?",),
        "paid_date": (f"({_PAID}|processed|adjudication){_DATE}|date{_PAID}",),
        "setting": (f"(care)?setting|{_CLAIM}type",),
        "bill_type": ("(billtype|typeofbill|tob)(code|cd)?",),
        "status": (f"(adjustment|transaction)type|{_CLAIM}?freq(uency)?(code|cd)?", _STATUS),
        "payment_status": (_STATUS,),
        "original_claim_id": (f"(original|orig|parent|replaces|adjusted){_CLAIM}{_ID}?",),
        "provider_npi": (f"(billing|bill)?{_PROVIDER}?npi",),
        "provider_name": (f"(billing|bill)?{_PROVIDER}(name|nm)",),
        "specialty": (
            f"{_PROVIDER}?(specialty|speciality|spec|spclty|taxonomy)(code|desc)?|{_PROVIDER}type",
        ),
        "provider_state": (f"{_PROVIDER}(state|st)",),
        "charged": (f"(total)?(billed|charged?|charges|submitted){_AMOUNT}?|{_AMOUNT}(billed|charged)",),
        "tax_id": (f"(billing|bill)?{_PROVIDER}?(tin|ein|tax{_ID})",),
        "allowed": (f"(allowed|alwd){_AMOUNT}?",),
        "place_of_service": ("(pos|placeofservice)(code|cd)?",),
        "revenue_code": ("rev(enue)?(center)?(code|cd)",),
        "deductible": (f"deductible{_AMOUNT}?",),
        "code": (f"(cpt|hcpcs|cpthcpcs|procedure|proc)(code|cd)?|{_SERVICE}(code|cd)",),
        "codes": (r"(cpt|hcpcs)(code|cd)?\d+",),
        "modifiers": (r"(cpt|hcpcs|proc)?(modifier|mod)s?(code|cd)?\d*",),
        "units": (f"{_SERVICE}?(units?|quantity|qty)(cnt|count)?",),
        "physician": (f"(rendering|rend|rndrng|performing|servicing){_DOCTOR}",),
        "attending_physician": (f"attending{_DOCTOR}|(doctor|physician){_ID}?",),
        "operating_physician": (f"operating{_DOCTOR}",),
        "referring_physician": (f"(referring|refer|ordering){_DOCTOR}",),
        "other_physician": (f"other{_DOCTOR}",),
        "diagnoses": (
            r"(primary|principal|secondary)?(icd(9|10)?)?(diagnos[ie]s|diag|dx|icd)(code|cd)?s?\d*",
        ),
        "procedures": (r"icd(9|10)?(procedure|proc|px)(code|cd)?\d*",),
        "diagnosis_group": ("(ms|apr)?drg(code|cd)?",),
        "admit_diagnosis": ("admit(ting)?(diagnosis|diag|dx)(code|cd)?",),
    },
    "patients": {
        "patient_id": (f"{_PATIENT}{_ID}?",),
        "birth_date": (f"{_PATIENT}?(birth{_DATE}|dateofbirth|dob|born)",),
        "death_date": (f"{_PATIENT}?((death|deceased){_DATE}|dateofdeath|dod|died)",),
        "covered_from": (f"{_COVER}(start|begin|from|eff(ective)?){_DATE}?",),
        "covered_until": (f"{_COVER}(end|thru|to|term(ination)?){_DATE}?",),
        "sex": (f"{_PATIENT}?(sex|gender|gndr)(code|cd)?",),
        "race": (f"{_PATIENT}?race",),
        "state": (f"{_PATIENT}?state",),
        "county": (f"{_PATIENT}?(county|cnty)(name|nm|code|cd)?",),
    },
    "prescriptions": {
        "patient_id": (f"{_PATIENT}{_ID}?",),
        "fill_date": (f"(fill|filled|dispensing|dispensed?){_DATE}|date(filled|dispensed)",),
        "paid": (f"(net|plan)?({_PAID}{_AMOUNT}?|{_AMOUNT}{_PAID})",),
        "claim_id": (f"rx{_CLAIM}?{_ID}|{_CLAIM}{_ID}?",),
        "pharmacy_id": (f"pharm(acy)?({_ID}|npi)?",),
        "prescriber_id": (f"(prescriber|prscrbr)({_ID}|npi)?",),
        "drug_code": ("ndc(code|cd)?",),
        "drug_name": ("drug(name|nm)?",),
        "quantity": ("(quantity|qty)(disp(ensed)?)?",),
        "days_supply": ("days?supply",),
        "status": (_STATUS,),
    },
}


def guess_sections(names: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    """Guess from the header whether a file has drug fills, claims or patients, and in which columns."""
    claims, patients, fills = (_guess(table, names) for table in _GUESSES)
    if "fill_date" in fills:
        return {"prescriptions": fills}
    has_patients = "patient_id" in patients and bool({"birth_date", "death_date"} & patients.keys())
    sections = {"claims": claims} if "paid" in claims or not has_patients else {}
    return sections | ({"patients": patients} if has_patients else {})


def looks_like_claims(names: Sequence[str]) -> bool:
    """Whether the header has most of what claims need, so that its table must not be passed over."""
    return len(_guess("claims", names).keys() & REQUIRED["claims"]) >= 3


def names_patients(names: Sequence[str]) -> bool:
    """Whether a column seems to hold patients' ids, which no list of providers has."""
    return "patient_id" in _guess("patients", names)


def _guess(table: str, names: Sequence[str]) -> dict[str, list[str]]:
    free, guesses = list(names), {}
    for key in KEYS[table]:
        for pattern in _GUESSES[table].get(key, (normalise(key),)):
            if found := [name for name in free if re.fullmatch(pattern, normalise(name))]:
                guesses[key] = found if KEYS[table][key].is_list else found[:1]
                free = [name for name in free if name not in guesses[key]]
                break
    return guesses
