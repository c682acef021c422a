"""What is measured in the public files. Formulas read a year's totals and its `line_` facts."""

import polars as pl
from polars import col

from claimsift.core.programs import PROGRAMS, MeasureSet
from claimsift.features import embedding
from claimsift.features.measure import Family, Measure, Topic, Unit, requiring
from claimsift.features.public import year_over_year

COUNT, DOLLARS, RATIO, SHARE = Unit.COUNT, Unit.DOLLARS, Unit.RATIO, Unit.SHARE

_paid, _patients, _claims, _visits = col("paid"), col("patients"), col("claims"), col("line_visits")
_charged = pl.coalesce(col("charged") / _paid, col("line_charged") / col("line_paid"))

# fmt: off
_EVERY_PROGRAM = (
    Measure("paid", "{value} in {family} payments", DOLLARS, Topic.SIZE, _paid),
    *requiring(
        "the by-provider file, with its count of patients",
        Measure("patients", "{value} {family} patients", COUNT, Topic.SIZE, _patients),
        Measure("paid_per_patient", "{value} in {family} payments a patient", DOLLARS, Topic.INTENSITY,
                _paid / _patients, high=1, monotone=True),
    ),
    *requiring(
        "the by-provider file, with its patient profile",
        Measure("paid_per_patient_for_their_health",
                "{value} in {family} payments a patient, allowing for how sick they are", DOLLARS,
                Topic.INTENSITY, _paid / _patients / col("patient_risk"), high=1),
        Measure("patient_age", "{family} patients are {value} years old on average", COUNT, Topic.PATIENTS,
                col("patient_age"), high=0.25, low=1.5),
        Measure("patient_sickness", "{family} patients have an average health risk score of {value}", RATIO,
                Topic.PATIENTS, col("patient_risk")),
        Measure("patients_under_65", "{value} of {family} patients are under 65", SHARE, Topic.PATIENTS,
                col("patients_under_65") / _patients),
        Measure("patients_on_medicaid", "{value} of {family} patients also have Medicaid", SHARE,
                Topic.PATIENTS, col("dual_patients") / _patients),
    ),
    *requiring(
        "the line file",
        Measure("repeats_within_codes",
                "bills each patient {value} times as often as is usual for the same {family} codes",
                RATIO, Topic.INTENSITY, col("line_repeats"), high=1, monotone=True,
                code=col("line_repeats_code")),
        # Medicare sets the price, by locality and by the component of a test, so it is nobody's conduct.
        Measure("price_within_codes", "is paid {value} times the usual price of the same {family} services",
                RATIO, Topic.PRICE, col("line_price"), high=0.5, is_context=True),
        Measure("paid_per_visit", "{value} paid for each {family} visit or claim", DOLLARS, Topic.PRICE,
                col("line_paid") / _visits, high=0.5, is_context=True),
        Measure("patients_for_its_top_code", "{value} patients for its most used {family} code", COUNT,
                Topic.SIZE, col("line_top_code_patients")),
        Measure("share_from_one_code", "{value} of {family} payments come from one code", SHARE, Topic.CODES,
                col("line_top_code_paid") / col("line_paid"), high=0.25, is_context=True),
        Measure("fit_to_specialty", "{value} of its mix of {family} codes matches its specialty's", SHARE,
                Topic.CODES, col("line_specialty_fit"), low=0.5),
        *embedding.MEASURES,
    ),
    *year_over_year.MEASURES,
)

_CODES = Measure("distinct_codes", "different {family} codes: {value}", COUNT, Topic.CODES,
                 pl.coalesce("codes", "line_codes"), high=0.25, low=1, is_context=True)
_MARKUP = requiring(
    "submitted charges",
    Measure("charged_per_dollar_paid", "charges {value} times what {family} pays it", RATIO, Topic.PRICE,
            _charged, low=0.25),
)
_CLAIMS = (
    Measure("claims", "{value} {family} claims", COUNT, Topic.SIZE, pl.coalesce(_claims, _visits)),
    *requiring(
        "the by-provider file",
        Measure("claims_per_patient", "{value} {family} claims a patient", RATIO, Topic.INTENSITY,
                _claims / _patients, high=1, monotone=True),
    ),
)

# A "service" may be a unit of a drug, a mile or one allergen, so no count of them is conduct.
_services = col("services_without_drugs")
_SERVICES = (
    *requiring(
        "the by-provider file",
        Measure("services", "{value} {family} services", COUNT, Topic.SIZE, _services),
        Measure("services_per_patient", "{value} {family} services a patient", RATIO, Topic.INTENSITY,
                _services / _patients, high=2, monotone=True, is_context=True),
        Measure("services_per_code", "{value} services for each {family} code it bills", RATIO, Topic.CODES,
                _services / col("codes"), high=0.5, is_context=True),
        Measure("paid_per_service", "{value} paid for each {family} service", DOLLARS, Topic.PRICE,
                col("paid_without_drugs") / _services),
        Measure("charged_per_service", "{value} charged for each {family} service", DOLLARS, Topic.PRICE,
                col("charged") / col("services")),
    ),
    *requiring(
        "drug payments",
        Measure("share_for_drugs", "{value} of {family} payments are for drugs", SHARE, Topic.DRUGS,
                pl.coalesce(col("drug_paid") / _paid, col("line_drug_paid") / col("line_paid"))),
    ),
    *requiring(
        "the line file",
        Measure("visits", "{value} {family} visits, counting each code once a day", COUNT, Topic.SIZE,
                _visits),
        Measure("share_in_facilities", "{value} of {family} visits are in facilities", SHARE, Topic.PLACE,
                col("line_facility_visits") / _visits),
    ),
)


def _share_of_claims(kind: str) -> pl.Expr:
    return pl.coalesce(col(f"{kind}_claims") / _claims, col(f"line_{kind}_visits") / _visits)


_PRESCRIPTIONS = (
    Measure("opioid_share", "{value} of prescriptions are opioids", SHARE, Topic.DRUGS,
            _share_of_claims("opioid"), high=1, monotone=True),
    Measure("brand_share", "{value} of prescriptions are brand-name drugs", SHARE, Topic.DRUGS,
            _share_of_claims("brand"), high=0.5),
    *requiring(
        "the by-provider file",
        Measure("long_acting_opioid_share", "{value} of prescriptions are long-acting opioids", SHARE,
                Topic.DRUGS, col("long_acting_opioid_claims") / _claims, high=0.25),
        Measure("cost_per_prescription", "{value} a prescription", DOLLARS, Topic.PRICE, _paid / _claims,
                high=0.5),
        Measure("days_per_prescription", "{value} days' supply a prescription", RATIO, Topic.DRUGS,
                col("days_supplied") / _claims),
        Measure("low_income_share", "{value} of prescriptions carry the low-income subsidy", SHARE,
                Topic.PATIENTS, col("low_income_claims") / _claims),
    ),
)

_REFERRALS = (
    *requiring(
        "the by-provider file",
        Measure("claims_per_supplier", "{value} referred claims for each supplier", RATIO, Topic.NETWORK,
                _claims / col("suppliers"), high=0.5),
    ),
    *requiring(
        "the line file",
        Measure("rental_share", "{value} of referred claims are rentals", SHARE, Topic.CODES,
                col("line_rental_visits") / _visits),
    ),
)

WHOLE_PROVIDER = Family.of(
    "provider", "", pl.lit(1000),
    *requiring(
        "addresses and an exclusion list",
        Measure("exclusions_at_its_address", "{value} earlier exclusions of others at its address", COUNT,
                Topic.PLACE, col("excluded_neighbours"), monotone=True),
    ),
    *requiring(
        "rural-urban codes",
        Measure("rurality", "its area is {value} on a scale from 1 (city) to 10 (rural)", COUNT, Topic.PLACE,
                col("rurality")),
    ),
)
# fmt: on

_volume = pl.coalesce(_patients, "line_top_code_patients", _claims, _visits)
_SETS: dict[MeasureSet, tuple[Measure, ...]] = {
    "claims": _CLAIMS,
    "codes": (_CODES,),
    "charges": _MARKUP,
    "services": _SERVICES,
    "prescriptions": _PRESCRIPTIONS,
    "referrals": _REFERRALS,
}
PROGRAM_FAMILIES = {
    name: Family.of(
        name,
        program.title,
        _volume,
        *_EVERY_PROGRAM,
        *(each for own in program.measure_sets for each in _SETS[own]),
    )
    for name, program in PROGRAMS.items()
}
