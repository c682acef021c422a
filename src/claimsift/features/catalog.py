"""Every family and measure, by name."""

from collections.abc import Iterable

from claimsift.features.claims.measures import SETTING_FAMILIES, WHOLE_BILLER
from claimsift.features.measure import Family, Measure
from claimsift.features.public.measures import PROGRAM_FAMILIES, WHOLE_PROVIDER

#: The families that hold dollars: a provider bills in one or more of them.
BILLING_FAMILIES = (*PROGRAM_FAMILIES.values(), *SETTING_FAMILIES)

FAMILIES: dict[str, Family] = {
    family.name: family for family in (*BILLING_FAMILIES, WHOLE_PROVIDER, WHOLE_BILLER)
}
MEASURES: dict[str, Measure] = {each.name: each for family in FAMILIES.values() for each in family.measures}


def measures_among(columns: Iterable[str]) -> list[Measure]:
    """The measures that a table holds, in the catalog's order."""
    names = set(columns)
    return [measure for name, measure in MEASURES.items() if name in names]
