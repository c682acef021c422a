"""What is measured in a payer's claims, for each setting of care and for the provider as a whole."""

import polars as pl
from polars import col

from claimsift.features import embedding
from claimsift.features.claims.months import NEW_FOR_MONTHS
from claimsift.features.claims.tallies import UNSTATED
from claimsift.features.measure import Family, Measure, Topic, Unit, requiring

COUNT, DOLLARS, RATIO, SHARE = Unit.COUNT, Unit.DOLLARS, Unit.RATIO, Unit.SHARE

_paid, _claims, _patients = col("sum_paid"), col("claims"), col("patients")
# One claim says far less about a provider than a patient's whole year in a public file does.
_volume = _claims / 5


def _mean(quantity: str) -> pl.Expr:
    return col(f"sum_{quantity}") / col(f"count_{quantity}")


# fmt: off
_EVERY_SETTING = (
    Measure("paid", "{value} paid for {family} claims", DOLLARS, Topic.SIZE, _paid, high=3, monotone=True),
    Measure("claims", "{value} {family} claims", COUNT, Topic.SIZE, _claims),
    Measure("patients", "{value} patients with {family} claims", COUNT, Topic.SIZE, _patients),
    Measure("days_billed", "{value} days billed on {family} claims", COUNT, Topic.SIZE, col("sum_days")),
    Measure("paid_per_patient", "{family} claims pay {value} a patient", DOLLARS, Topic.INTENSITY,
            _paid / _patients, high=1),
    Measure("claims_per_patient", "{value} {family} claims a patient", RATIO, Topic.INTENSITY,
            _claims / _patients, high=1),
    # The more patients a provider has, the busier is its busiest one.
    Measure("most_claims_for_one_patient", "{value} {family} claims for one patient", COUNT, Topic.INTENSITY,
            col("max_patient_claims"), high=0.25, is_context=True),
    Measure("paid_per_claim", "{value} for the average {family} claim", DOLLARS, Topic.PRICE,
            _paid / _claims, high=0.5),
    Measure("days_per_claim", "the average {family} claim spans {value} days", RATIO, Topic.INTENSITY,
            _mean("days"), high=0.5),
    Measure("largest_claim", "its largest {family} claim paid {value}", DOLLARS, Topic.EXTREMES,
            col("max_paid"), high=1, monotone=True),
    Measure("longest_claim", "its longest {family} claim spans {value} days", COUNT, Topic.EXTREMES,
            col("max_days"), high=1, monotone=True),
    Measure("most_paid_for_a_day", "up to {value} for one day of its {family} claims", DOLLARS,
            Topic.EXTREMES, col("max_paid_per_day"), monotone=True),
    Measure("unpaid_share", "{value} of {family} claims paid nothing", SHARE, Topic.PRICE, _mean("unpaid")),
    Measure("other_providers_per_patient", "patients on its {family} claims see {value} other providers each",
            RATIO, Topic.NETWORK, _mean("other_providers")),
    *requiring(
        "submitted charges",
        Measure("charged_per_dollar_paid", "charges {value} times what {family} claims are paid", RATIO,
                Topic.PRICE, pl.when(col("count_charged") > 0).then(col("sum_charged") / _paid), high=0.25),
    ),
    *requiring(
        "diagnosis codes",
        Measure("diagnoses_per_claim", "{value} diagnoses on the average {family} claim", RATIO, Topic.CODES,
                _mean("diagnoses"), high=0.5),
        Measure("paid_against_diagnoses", "{family} claims pay {value} times the usual for their diagnoses",
                RATIO, Topic.PRICE, col("paid_against_diagnoses"), high=1),
        Measure("share_of_top_diagnosis", "{value} of {family} claims share one main diagnosis", SHARE,
                Topic.CODES, col("top_diagnosis") / _claims),
    ),
    *requiring(
        "procedure codes",
        Measure("procedures_per_claim", "{value} procedures on the average {family} claim", RATIO,
                Topic.CODES, _mean("procedures"), high=0.25),
        Measure("most_procedures_on_a_claim", "{value} procedures on one {family} claim", COUNT,
                Topic.EXTREMES, col("max_procedures")),
    ),
    *requiring(
        "physicians",
        Measure("physicians", "{value} attending physicians on {family} claims", COUNT, Topic.NETWORK,
                col("distinct_physician")),
        Measure("claims_per_physician", "{value} {family} claims for each attending physician", RATIO,
                Topic.NETWORK, _claims / col("distinct_physician"), high=0.5),
        Measure("share_of_top_physician", "one physician attends {value} of {family} claims", SHARE,
                Topic.NETWORK, col("top_physician") / _claims),
        Measure("share_with_an_operation", "{value} of {family} claims name an operating physician", SHARE,
                Topic.CODES, _mean("operated")),
    ),
    *requiring(
        "a patient file",
        Measure("patient_age", "patients on its {family} claims are {value} years old on average", RATIO,
                Topic.PATIENTS, _mean("age"), high=0.5, low=0.5),
        Measure("patient_sickness", "patients on its {family} claims have {value} chronic conditions each",
                RATIO, Topic.PATIENTS, _mean("conditions")),
        Measure("paid_per_patient_for_their_health",
                "{family} claims pay {value} a patient, allowing for how sick they are", DOLLARS,
                Topic.INTENSITY, _paid / _patients / ((1 + _mean("conditions")) / 5), high=1),
        Measure("patients_yearly_inpatient_cost",
                "patients on its {family} claims cost {value} a year in inpatient care anywhere", DOLLARS,
                Topic.PATIENTS, _mean("patient_inpatient_paid")),
        Measure("patients_yearly_outpatient_cost",
                "patients on its {family} claims cost {value} a year in outpatient care anywhere", DOLLARS,
                Topic.PATIENTS, _mean("patient_outpatient_paid")),
        Measure("costliest_patient",
                "one patient on its {family} claims cost {value} in a year of inpatient care", DOLLARS,
                Topic.EXTREMES, col("max_patient_inpatient_paid")),
        Measure("patient_counties", "patients on its {family} claims come from {value} counties", COUNT,
                Topic.PLACE, col("distinct_county")),
    ),
)

_STAYS = requiring(
    "admission and discharge dates",
    Measure("days_per_stay", "the average stay lasts {value} days", RATIO, Topic.INTENSITY, _mean("stay"),
            high=0.5),
    Measure("longest_stay", "its longest stay lasts {value} days", COUNT, Topic.EXTREMES, col("max_stay"),
            monotone=True),
)

WHOLE_BILLER = Family.of(
    "billing", "", _volume,
    Measure("months_with_claims", "months with claims: {value}", COUNT, Topic.SIZE,
            col("active_months")),
    *requiring(
        "several months of claims",
        Measure("busiest_month", "its busiest month had {value} times its usual number of claims", RATIO,
                Topic.CHANGE, col("spike"), high=0.5),
        Measure("paid_as_a_new_biller", f"{{value}} paid within {NEW_FOR_MONTHS} months of its first claim",
                DOLLARS, Topic.CHANGE, col("new_biller_paid"), high=0.1),
    ),
    *requiring(
        "physicians",
        Measure("claims_of_its_physicians", "its typical physician attends {value} claims in all", COUNT,
                Topic.NETWORK, col("physician_claims")),
        Measure("physicians_work_elsewhere", "{value} of its physicians' claims are billed elsewhere",
                SHARE, Topic.NETWORK, col("physician_claims_elsewhere")),
        Measure("providers_per_physician", "its physicians each bill through {value} providers", RATIO,
                Topic.NETWORK, col("physician_providers"), high=0.25),
        Measure("providers_linked_by_physicians", "shared physicians link it to {value} other providers",
                COUNT, Topic.NETWORK, col("linked_providers")),
    ),
    *requiring(
        "service codes on claim lines",
        Measure("distinct_services", "{value} different service codes", COUNT, Topic.CODES, col("codes")),
        Measure("share_of_top_service", "{value} of its services are one code", SHARE, Topic.CODES,
                col("top_code_share")),
    ),
    *requiring(
        "a payment status that marks denials",
        Measure("denied_share", "{value} of its lines were denied", SHARE, Topic.PRICE, col("denied_share")),
    ),
    *requiring("diagnosis or service codes", *embedding.MEASURES),
)
# fmt: on

SETTING_FAMILIES = (
    Family.of("inpatient", "inpatient", _volume, *_EVERY_SETTING, *_STAYS),
    Family.of("outpatient", "outpatient", _volume, *_EVERY_SETTING),
    Family.of("professional", "professional", _volume, *_EVERY_SETTING),
    Family.of(UNSTATED, "", _volume, *_EVERY_SETTING, *_STAYS),
)
