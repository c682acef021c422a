"""Split a column's name into words, whatever its abbreviations, case and punctuation."""

import re
from functools import lru_cache

from claimsift.sources.layouts.layout import normalise

#: Each word, and the other ways in which warehouses write it.
_SPELLINGS = {
    "#": "1st 2nd 3rd 4th",
    "adjudication": "adjudicated adjud adjdctn adjdtn processed process finalized check chk remit remittance",
    "adjustment": "adjusted adjust adj adjmt adjstmt",
    "admission": "admit admitted admitting adm admsn admtng admtg",
    "allowed": "allow alwd alowd allwd alw",
    "amount": "amt usd dollars",
    "attending": "attend attn atnd atndg attnd att atndng",
    "billing": "bill biller blg bllg blng bil payto payee",
    "birth": "brth born",
    "center": "centre cntr ctr",
    "charged": "charge charges chrg chg chrgd billed submitted sbmtd",
    "claim": "clm claims encounter",
    "code": "cd cde codes",
    "count": "cnt ct",
    "county": "cnty",
    "cover": "coverage covered cov cvrg cvg eligibility eligible elig elgblty enrollment enrolment enroll "
    "enrl enrlmt enr",
    "date": "dt dte day on",
    "death": "dth deceased died",
    "deductible": "deduct ded ddctbl dedbl",
    "description": "desc descr dsc",
    "diagnosis": "diagnoses diag dx dgns dxs diags",
    "discharge": "discharged disch dschrg dischg dschg",
    "dispensed": "dispense dispensing disp dspnsd dspns dspnsng",
    "drug": "medication product prod",
    "effective": "eff efctv effctv",
    "end": "thru through to last stop until",
    "facility": "fac vendor supplier clinic",
    "fill": "filled",
    "flag": "flg ind indicator has is",
    "frequency": "freq",
    "hcpcs": "cpt cpt4 hcpc",
    "header": "hdr",
    "icd": "icd9 icd10 icd10cm icd10pcs",
    "id": "identifier number num nbr no nr key",
    "line": "ln detail dtl",
    "modifier": "modifiers mod mods mdfr modif",
    "name": "nm nme",
    "operating": "oper oprtg oprtng surgeon",
    "original": "orig orgnl parent replaces previous prev prior",
    "other": "oth othr",
    "paid": "pd pay payment pmt pymt reimbursed reimbursement reimb",
    "patient": "pat pt ptnt member mbr mem memb beneficiary bene person enrollee recipient recip",
    "pharmacy": "pharm phrmcy phcy phar",
    "physician": "phys physn doctor doc md clinician practitioner",
    "place": "plc",
    "prescriber": "prescribing prscrbr prscrbng presc prescr",
    "primary": "principal prim prmry prncpl princ pri secondary sec",
    "procedure": "procedures proc prcdr px",
    "provider": "prov prvdr prv pvdr",
    "quantity": "qty quant",
    "referring": "refer referral referrer rfrg rfr rfrng refg ordering ordrg ord",
    "rendering": "rend render rndrng rndr rndrg rndg performing perf prf prfrmg servicing srvcg "
    "svcg treating",
    "revenue": "rev rvnu",
    "rx": "prescription script",
    "sequence": "seq",
    "service": "svc srvc serv srv svcs services visit",
    "sex": "gender gndr",
    "specialty": "speciality spec spclty spcl splty",
    "start": "from begin beg bgn strt frm first",
    "status": "stat sts stus",
    "subscriber": "sbscrbr",
    "supply": "suply sply supp supplied sup",
    "tax": "fedtax federaltax",
    "termination": "term trmntn trm termed expiration",
    "tin": "ein fein",
    "total": "tot",
    "transaction": "txn trans tran",
    "type": "typ",
    "units": "unit unt",
    "alzheimers": "alzheimer alz dementia",
    "heartfailure": "chf",
    "kidneydisease": "ckd",
    "cancer": "cncr",
    "lungdisease": "copd",
    "diabetes": "diabetic",
    "ischemicheartdisease": "ihd",
    "renalfailure": "esrd",
}
_UNABBREVIATED = (
    "apr arthritis care category control days depression drg generic group icn label metric ms nabp ncpdp "
    "ndc net npi osteoporosis plan race ref setting st state stroke surgical taxonomy tcn"
)
_WORDS: dict[str, tuple[str, ...]] = {
    **{word: (word,) for word in _UNABBREVIATED.split()},
    **{one: (word,) for word, others in _SPELLINGS.items() for one in (word, *others.split())},
    "dob": ("birth", "date"),
    "dod": ("death", "date"),
    "dos": ("service", "date"),
    "fdos": ("start", "service", "date"),
    "ldos": ("end", "service", "date"),
    "tdos": ("end", "service", "date"),
    "ndc11": ("ndc",),
    "pos": ("place", "service"),
    "tob": ("type", "billing"),
    "of": (),
}
_LONGEST_WORD = max(map(len, _WORDS))
_LONGEST_HEADER = 80


@lru_cache(maxsize=4096)
def words_of(header: str) -> frozenset[str]:
    """Return a header's words in their usual spelling, with `#` for a number, or none if one is unknown."""
    text = normalise.__wrapped__(header.replace("#", "no"))
    if len(text) > _LONGEST_HEADER:
        return frozenset()
    # For each length, the fewest spellings that make up so much of the text.
    splits: dict[int, list[str]] = {0: []}
    for end in range(1, len(text) + 1):
        pieces = ((start, text[start:end]) for start in range(max(0, end - _LONGEST_WORD), end))
        found = [
            [*splits[start], piece]
            for start, piece in pieces
            if start in splits and (piece in _WORDS or re.fullmatch(r"\d\d?", piece))
        ]
        if found:
            splits[end] = min(found, key=len)
    return frozenset(word for piece in splits.get(len(text), ()) for word in _WORDS.get(piece, ("#",)))
