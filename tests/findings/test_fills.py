from datetime import date, timedelta

import polars as pl
import pytest

from claimsift import labels
from claimsift.core.norms import Norms
from claimsift.findings import RULES, find
from claimsift.findings.coding.opioids import read_opioids
from claimsift.findings.table import STRONG
from claimsift.sources import dataset as datasets
from tests.frames import dataset_of

START = date(2024, 1, 1)
OXYCODONE, STATIN = "OXYCODONE HCL 10 MG TABLET", "ATORVASTATIN 20 MG"


def course(patient, prescriber, drug=STATIN, quantity=30, *, pharmacy="PH", every=30, days=30, fills=4):
    return [
        {
            "claim_id": f"{patient}/{drug}/{quantity}/{number}",
            "patient_id": patient,
            "prescriber_id": prescriber,
            "pharmacy_id": pharmacy,
            "fill_date": START + timedelta(number * every),
            "drug_name": drug,
            "quantity": quantity,
            "days_supply": days,
            "paid": 30.0,
        }
        for number in range(fills)
    ]


def practice(prescriber, quantity, on_opioids=2, patients=20, **options):
    """Ten tablets of oxycodone a month are 5 morphine-equivalent mg a day."""
    drugs = [(OXYCODONE, quantity)] * on_opioids + [(STATIN, 30)] * (patients - on_opioids)
    return [
        fill
        for number, drug in enumerate(drugs)
        for fill in course(f"{prescriber}-{number}", prescriber, *drug, **options)
    ]


def visit(provider, specialty, patient="anyone", **more):
    return {
        "provider_id": provider,
        "specialty": specialty,
        "patient_id": patient,
        "start_date": START,
    } | more


FAMILY = [fill for number in range(30) for fill in practice(f"F{number}", 30 + number)]
VISITS = [visit(f"F{number}", "Family") for number in range(30)]


@pytest.fixture
def search(tmp_path):
    def run(kind, fills, claims=VISITS, **tables):
        claims = pl.DataFrame(claims, infer_schema_length=None)
        dataset = dataset_of(tmp_path, claims=claims, prescriptions=fills, **tables)
        return find(dataset, labels.resolve(dataset).exclusions, Norms(), [RULES[kind]])

    return run


@pytest.mark.parametrize(
    ("name", "mme"),
    [
        ("oxycodone hcl 10mg tab", 15),
        ("HYDROCODONE-ACETAMINOPHEN 7.5-325 MG", 7.5),
        ("HYDROCO/APAP TAB 10-325MG", 10),
        ("OXYCOD/APAP 5MG-325MG", 7.5),
        ("Acetaminophen 325 MG / Oxycodone Hydrochloride 5 MG Oral Tablet", 7.5),
        ("APAP/CODEINE 300/30", 4.5),
        ("ACETAMINOPHEN-COD #4 TABLET", 9),
        ("TYLENOL #3", 4.5),
        ("BUTALB-APAP-CAFF-CODEINE 50-325-40-30 MG", 4.5),
        ("PERCOCET 10-325", 15),
        ("12 HR OxyContin 40 MG Extended Release", 60),
        ("MORPHINE SULF ER 24HR 30 MG CAP", 30),
        ("EMBEDA ER 20-0.8 MG", 20),
        ("MORPHINE SULF 100 MG/5 ML CONC", 20),
        ("MORPHINE SUL SOL 10/5ML", 2),
        ("HYDROCODONE-ACETAMN 7.5-325/15", 0.5),
        ("Acetaminophen 21.7 MG/ML / Hydrocodone Bitartrate 0.5 MG/ML Oral Solution", 0.5),
        ("FENTANYL DIS 25MCG/HR", 180),
        ("72 HR Fentanyl 0.05 MG/HR Transdermal System", 360),
        ("DILAUDID 4 MG", 20),
        ("METHADONE 10 MG", 47),
        ("TRAMADOL HCL 50 MG", 10),
        ("NUCYNTA ER 100 MG", 40),
        ("OXYMORPHONE 5 MG", 15),
        ("OXYCODONE HCL", None),
        ("HYDROCODONE/APAP 325 MG", None),
        ("HYDROCO/APAP SOL 7.5-325", None),
        ("MORPHINE 10 MG/ML", None),
        ("FENTANYL CITRATE 200 MCG LOZENGE", None),
        ("MEPERIDINE 50 MG", None),
    ],
)
def test_a_drugs_name_gives_its_morphine_equivalent(name, mme):
    assert read_opioids(pl.Series([name]))["mme_a_unit"].to_list() == [pytest.approx(mme)]


def test_other_drugs_cough_medicines_and_injections_are_no_opioids_for_pain():
    names = [
        *("BUPRENORPHINE-NALOXONE 8-2 MG", "APOMORPHINE 10 MG", "HYDROCORTISONE 10 MG", "COD LIVER OIL"),
        *("PROMETHAZINE-CODEINE 6.25-10 MG/5 ML", "HYDROCODONE-HOMATROPINE 5-1.5", "TYLENOL 325 MG"),
        *("MORPHINE 4 MG/ML VIAL", "FENTANYL 50 MCG/ML", "Hydromorphone 2 MG/ML Injection", None),
    ]
    assert read_opioids(pl.Series(names)).is_empty()


def test_a_prescriber_without_claims_stands_out_by_its_doses(search):
    found = search("opioid_prescribing", FAMILY + practice("X", 180, 20))
    (row,) = found.table.to_dicts()
    assert (row["provider_id"], row["role"]) == ("X", "prescriber")
    assert row["strength"] >= STRONG
    assert f"({OXYCODONE}) at an average of 90 morphine-equivalent mg a day for 20 patients" in row["detail"]
    assert "the median of 31 prescribers of opioids is 22" in row["detail"]
    assert found.evidence["note"].to_list() == ["90 MME a day"] * 80
    assert row["amount"] == pytest.approx(found.evidence["amount"].sum())


def test_a_share_of_opioids_counts_only_within_the_specialty_that_a_prescriber_works_under(search):
    fills = FAMILY + practice("X", 40, 20)
    assert search("opioid_prescribing", fills).table.is_empty()
    assert search("opioid_prescribing", fills, [*VISITS, visit("X", "Surgery")]).table.is_empty()
    employed = [*VISITS, visit("F0", "Family", attending_physician="X")]
    (detail,) = search("opioid_prescribing", fills, employed).table["detail"]
    assert "are 100% of 80 fills" in detail
    assert "the median of 31 Family providers is 10%" in detail


@pytest.mark.parametrize(("clinics", "quantity"), [(6, 220), (2, 150)])
def test_pain_clinics_are_spared(search, clinics, quantity):
    fills = [fill for number in range(clinics) for fill in practice(f"P{number}", quantity + number, 20)]
    visits = [visit(f"P{number}", "Pain") for number in range(clinics)]
    assert search("opioid_prescribing", FAMILY + fills, VISITS + visits).table.is_empty()


def test_drugs_taken_together_add_up_to_high_and_extreme_doses(search):
    fills = FAMILY + practice("X", 240, 10, fills=12)
    for number in range(10):
        fills += course(f"X-{number}", "X", "MS CONTIN 30 MG", 150 if number < 3 else 30, fills=12)
    (detail,) = search("opioid_prescribing", fills).table["detail"]
    assert "above 120 morphine-equivalent mg a day for three months (3 above 240 for a year)" in detail


@pytest.mark.parametrize(
    ("sign", "is_spared"),
    [
        *(({"diagnoses": ["I10", code]}, True) for code in ("C50.911", "1629", "Z515", "D5700")),
        *(({"diagnoses": [code]}, False) for code in ("C4491", "D573", "M545")),
        ({"setting": "hospice"}, True),
    ],
)
def test_patients_with_cancer_or_at_the_end_of_life_are_spared(search, sign, is_spared):
    elsewhere = [visit("H", "Hospital", f"X-{number}", **sign) for number in range(20)]
    found = search("opioid_prescribing", FAMILY + practice("X", 400, 20), VISITS + elsewhere)
    assert found.table.is_empty() == is_spared


@pytest.mark.parametrize(("with_cancer", "is_spared"), [(11, True), (9, False)])
def test_a_prescriber_whose_opioids_go_mostly_to_cancer_patients_is_spared(search, with_cancer, is_spared):
    patients = {"patient_id": [f"X-{number}" for number in range(with_cancer)], "cancer": True}
    found = search("opioid_prescribing", FAMILY + practice("X", 400, 20), patients=patients)
    assert found.table.is_empty() == is_spared


def test_cancer_in_the_patient_file_spares_too(search):
    patients = {"patient_id": [f"X-{number}" for number in range(20)], "cancer": True}
    assert search("opioid_prescribing", FAMILY + practice("X", 400, 20), patients=patients).table.is_empty()


def test_without_drug_names_the_rule_is_off(search):
    fills = pl.DataFrame(FAMILY)
    assert "drug_name" in search("opioid_prescribing", fills.drop("drug_name")).off["opioid_prescribing"]
    assert (
        "name" in search("opioid_prescribing", fills.with_columns(drug_name=None)).off["opioid_prescribing"]
    )


def pharmacy(name, every, **options):
    return practice(name, 30, 0, pharmacy=name, every=every, **options)


PHARMACIES = [fill for number in range(20) for fill in pharmacy(f"PH{number}", 24 + number % 8)]


def test_early_refills_are_shown_after_the_fill_before(search):
    found = search("early_refills", PHARMACIES + pharmacy("X", 15))
    (row,) = found.table.to_dicts()
    assert (row["provider_id"], row["role"], row["amount"]) == ("X", "pharmacy", 60 * 15)
    assert row["strength"] >= STRONG
    assert STATIN in row["detail"]
    assert "after 15 of the 30 days supplied; the median of 21 pharmacies is 0%" in row["detail"]
    assert found.evidence["note"].to_list() == ["The fill before", *["Refilled after 15 of 30 days"] * 3] * 20


@pytest.mark.parametrize(
    "change",
    [
        {"quantity": 30 * (1 + pl.int_range(pl.len()) % 4)},
        {"drug_name": pl.format("ATORVASTATIN {}0 MG", 1 + pl.int_range(pl.len()) % 4)},
        {"pharmacy_id": pl.format("X{}", pl.int_range(pl.len()) % 4)},
        {"fill_date": START},
    ],
    ids=["more a day", "another strength", "transfers", "split fills"],
)
def test_honest_early_fills_are_spared(search, change):
    fills = pl.DataFrame(pharmacy("X", 15)).with_columns(**change)
    assert search("early_refills", PHARMACIES + fills.to_dicts()).table.is_empty()


def test_long_supplies_are_compared_only_with_each_other(search):
    assert search("early_refills", PHARMACIES + pharmacy("MAIL", 60, days=90)).table.is_empty()


@pytest.mark.parametrize("kind", ["opioid_prescribing", "early_refills"])
def test_the_order_of_rows_and_the_number_of_parts_change_nothing(search, monkeypatch, kind):
    fills = FAMILY + PHARMACIES + practice("X", 200, 20, pharmacy="X", every=15)
    whole = search(kind, fills)
    monkeypatch.setattr(datasets, "PART_CLAIMS", 8)
    split = search(kind, fills[::-1])
    assert len(whole.table) == 1
    assert split.table.equals(whole.table)
    assert split.evidence.equals(whole.evidence)
