"""Read an opioid and its strength from a drug's name, as morphine milligram equivalents (MME).

The factors are those of CDC's Clinical Practice Guideline for Prescribing Opioids for Pain, 2022.
"""

import re
from typing import NamedTuple

import polars as pl


class Opioid(NamedTuple):
    """One ingredient."""

    #: Its spellings, which warehouses cut short, and its brands.
    names: str
    #: The MME of a milligram. None where CDC gives no factor.
    factor: float | None = None
    #: No tablet holds more milligrams, so a larger number is another ingredient's or a slip.
    strongest: float = 0


OPIOIDS = {
    "codeine": Opioid(r"CODEIN?E?|COD(?! LIVER)|TYLENOL\W*(?:#|NO\W*)[234]", 0.15, 60),
    "fentanyl": Opioid(r"FENTAN\w*|DURAGESIC|ACTIQ|FENTORA|SUBSYS|ABSTRAL|LAZANDA"),
    "hydrocodone": Opioid(
        r"HYDROCOD\w*|HYDROCO?(?=\W*(?:APAP|ACET\w*MIN|IBU))|NORCO|VICODIN|VICOPROFEN|LORTAB|LORCET|XODOL"
        r"|HYSINGLA|ZOHYDRO|HYCET|ZAMICET|REPREXAIN",
        1,
        120,
    ),
    "hydromorphone": Opioid(r"HYDROMOR\w*|DILAUDID|EXALGO", 5, 32),
    "methadone": Opioid(r"METHADON\w*|METHADOSE|DOLOPHINE", 4.7, 40),
    "morphine": Opioid(r"MORPHIN\w*|MS\W?CONTIN|MSIR|KADIAN|AVINZA|EMBEDA|MORPHABOND|ARYMO|ROXANOL", 1, 200),
    "oxycodone": Opioid(
        r"OXYCOD\w*|OXYCONTIN|PERCOCET|PERCODAN|ENDOCET|ROXICODONE|ROXICET|ROXYBOND|XTAMPZA|OXAYDO|PRIMLEV"
        r"|NALOCET|PROLATE",
        1.5,
        80,
    ),
    "oxymorphone": Opioid(r"OXYMOR\w*|OPANA", 3, 40),
    "tapentadol": Opioid(r"TAPENTADOL|NUCYNTA", 0.4, 250),
    "tramadol": Opioid(r"TRAMAD\w*|ULTRAM|ULTRACET|CONZIP|QDOLO|SEGLENTIS", 0.2, 300),
    "benzhydrocodone": Opioid(r"BENZHYDROCOD\w*|APADAZ"),
    "butorphanol": Opioid(r"BUTORPHANOL|STADOL"),
    "dihydrocodeine": Opioid(r"DIHYDROCOD\w*|TREZIX"),
    "levorphanol": Opioid(r"LEVORPHANOL"),
    "meperidine": Opioid(r"MEPERIDINE|DEMEROL"),
    "pentazocine": Opioid(r"PENTAZ\w*|TALWIN"),
}
#: Fentanyl's factor is for each microgram an hour of a patch, which is worn for three days.
_PATCH_FACTOR, _DAYS_A_PATCH, _STRONGEST_PATCH = 2.4, 3, 100
_ANY_OPIOID = rf"\b(?:{'|'.join(f'(?P<{name}>{opioid.names})' for name, opioid in OPIOIDS.items())})(?![A-Z])"
_FOR_COUGH = (
    r"GUAI|PROMETH|HOMAT|CHLORPHEN|BROMPHEN|PSEUDOEPH|PHENYLEPH|POLIST|TUSS|COUGH|\b(?:CPM|GG|SYRUP|SYP)\b"
)
_INJECTED = r"INJ|VIAL|AMPUL|SYRING|CARPUJ|CARTRIDGE|INTRAV|INTRATH|NACL|\b(?:IV|IM|PCA|PF|VL|AMP|BAG)\b"
_LIQUID = r"\b(?:SOL|SOLN|SOLUTION|LIQ|LIQD|LIQUID|ELIX|ELIXIR|ELX|CON|CONC|CONCENTRATE|SUSP?|INTENSOL)\b"
_ALSO_INJECTED = ("hydromorphone", "methadone", "morphine", "oxymorphone")
_NUMBER = r"\d*\.?\d+"
#: The volume of "10 MG/5 ML" and "2 MG/ML", or of "7.5-325/15" whose units were cut off.
_VOLUME = rf"(?:/|PER)\s*({_NUMBER})?\s*ML|(?<=-\d\d\d)/(5|10|15)\b"
#: One amount or several, as in "10 MG", "5-325 MG" and "10/325".
_AMOUNTS = rf"{_NUMBER}(?:\s*[-/]\s*{_NUMBER})+|{_NUMBER}(?=\s*MG)"
#: The milligrams of codeine that "#3" and the like stand for.
_CODEINE_NUMBERS = {"2": 15, "3": 30, "4": 60}


def read_opioids(names: pl.Series) -> pl.DataFrame:
    """Each distinct `drug_name` that is an opioid for pain, with its `opioid` and `mme_a_unit`.

    A unit is a tablet, a millilitre or a patch, and its MME is null where the name does not show it.
    Buprenorphine, cough medicines and injections are left out.
    """
    rows = [(name, *read) for name in names.drop_nulls().unique() if (read := _read(name.upper()))]
    schema = {"drug_name": pl.String, "opioid": pl.String, "mme_a_unit": pl.Float64}
    return pl.DataFrame(rows, schema=pl.Schema(schema), orient="row")


def _read(name: str) -> tuple[str, float | None] | None:
    found = re.search(_ANY_OPIOID, name)
    if not found or re.search(f"{_FOR_COUGH}|{_INJECTED}", name):
        return None
    ingredient = str(found.lastgroup)
    if ingredient == "fentanyl":
        return None if re.search(_VOLUME, name) else (ingredient, _patch(name))
    factor, milligrams = OPIOIDS[ingredient].factor, _milligrams(ingredient, name)
    return ingredient, factor * milligrams if factor and milligrams else None


def _patch(name: str) -> float | None:
    """The MME in one fentanyl patch. Lozenges and sprays have no factor."""
    found = re.search(rf"({_NUMBER})\s*(MCG|UG|MG)(\s*/\s*H)?", name)
    if not found or not (found[3] or re.search(r"PATCH|TRANSDERM|DURAGESIC|\b(?:DIS|TD)\b", name)):
        return None
    micrograms = float(found[1]) * (1000 if found[2] == "MG" else 1)
    return micrograms * _PATCH_FACTOR * _DAYS_A_PATCH if 0 < micrograms <= _STRONGEST_PATCH else None


def _milligrams(ingredient: str, name: str) -> float | None:
    """The milligrams of the opioid in one tablet or millilitre."""
    volume, is_liquid = re.search(_VOLUME, name), re.search(_LIQUID, name)
    millilitres = float(volume[1] or volume[2] or 1) if volume else 1
    may_be_injected = volume and ingredient in _ALSO_INJECTED and not (is_liquid or "ORAL" in name)
    if (is_liquid and not volume) or may_be_injected or not millilitres or re.search("POWD|BULK", name):
        return None
    runs = re.findall(_AMOUNTS, re.sub(_VOLUME, " MG", name))
    amounts = [float(number) for run in runs for number in re.findall(_NUMBER, run)]
    if ingredient == "codeine" and (number := re.search(r"(?:#|\bNO\W*)\s*([234])\b", name)):
        return _CODEINE_NUMBERS[number[1]]
    # Whatever the order, the opioid is the smallest part of a combination, except beside an antagonist.
    choose = max if re.search("NALOX|NALTREX|EMBEDA", name) else min
    milligrams = choose(amounts, default=0) / millilitres
    return milligrams if milligrams <= OPIOIDS[ingredient].strongest else None
