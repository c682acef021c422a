"""The built-in file layouts, and recognition of a layout from a file's header."""

from collections.abc import Sequence

from claimsift.sources.layouts import (
    claims,
    coding_rules,
    lists,
    medicaid,
    patients,
    prescriptions,
    public,
    rif,
)
from claimsift.sources.layouts.labels import provider_list
from claimsift.sources.layouts.layout import Layout, normalise

BUILT_IN = (
    *public.LAYOUTS,
    medicaid.LAYOUT,
    *lists.LAYOUTS,
    *coding_rules.LAYOUTS,
    *claims.LAYOUTS,
    *rif.LAYOUTS,
    *patients.LAYOUTS,
    *prescriptions.LAYOUTS,
)

#: Headers so common that they say nothing about a file's layout.
_COMMON_HEADERS = (
    "npi year period firstname lastname address city state zip zipcode gender race county providertype "
    "claimid patientid memberid provider paidamount paiddate claimtype admissiondate dischargedate birthdate "
    "deathdate dob dod billingnpi renderingnpi hcpcscode placeofservice chargeamount modifier "
    "claimno quantity hcpcs mod days factor allowedamount placeofservicecode"
)
_COMMON = frozenset(_COMMON_HEADERS.split())


def patients_beside(layout: Layout, names: Sequence[str], mapped: Sequence[Layout]) -> list[Layout]:
    """Return the mapped patient layouts whose columns are in a mapped claims file, such as a birth date."""
    if not (layout.is_mapped and layout.table == "claims"):
        return []
    return [other for other in mapped if other.table == "patients" and not other.missing(names)]


def recognise(
    names: Sequence[str], mapped: Sequence[Layout] = (), *, is_cases: bool = False
) -> Layout | None:
    """Return the layout that reads most of these columns. The file may still lack some required ones."""
    given = {normalise(name) for name in names}

    def fit(layout: Layout) -> tuple[int, int]:
        return len(given & layout.headers), -len(layout.missing(names))

    def best(layouts: Sequence[Layout]) -> Layout | None:
        return max(layouts, key=fit, default=None)

    if is_cases:
        mapped = [one for one in mapped if one.table != "patients"]
    if whole := [layout for layout in mapped if not layout.missing(names)]:
        # A patient's id alone may make a whole layout, and is also in a claims file that lacks a column.
        near_claims = [one for one in mapped if one.table == "claims" and len(given & one.headers) >= 3]
        return best([one for one in whole if one.table != "patients"] or near_claims or whole)
    known = best([layout for layout in BUILT_IN if len((given & layout.headers) - _COMMON) >= 2])
    if known is None:
        near = [layout for layout in BUILT_IN if given & layout.headers]
        known = best([layout for layout in near if not layout.missing(names)])
    if known and not known.missing(names):
        return known
    labels = provider_list(names, mapped, is_cases=is_cases)
    if labels and (is_cases or "is_fraud" in labels.positions(names) or sum(map(bool, given)) == 1):
        return labels
    if partial := best([layout for layout in mapped if len(given & layout.headers) >= 2]):
        return partial if known is None or fit(partial) >= fit(known) else known
    return known
