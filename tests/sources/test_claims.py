import gzip
from datetime import date

import pytest

from claimsift.core.errors import InputError
from claimsift.sources import draft_mapping
from tests.sources.samples import MAPPING, extracts


def test_claims_without_ids_do_not_depend_on_order_or_copies(read):
    def claims(files):
        return read(files).scan("claims").select("claim_id", "paid").sort("claim_id").collect()

    first = claims(extracts("usd", "1 2 2 3"))
    files = extracts("usd", "3 2 1 2")
    assert claims(files | {"copy.gz": gzip.compress(files["0.csv"].encode())}).equals(first)


def test_a_drafted_mapping_reads_line_level_claims_and_patients(read, write):
    text = (
        "Claim No,Line,Billing NPI,Member ID,DOB,Date of Service,CPT,Mod1,DX1,DX2,Claim Type,Paid Amount\n"
        "01,2,9000000001,007,1950-01-01,2020-01-16,80053,,E11.9,I10,Professional,10\n"
        "01,1,9000000001,007,1950-01-01,2020-01-15,99213,25,038.9,E11.9,Professional,50\n"
    )
    dataset = read({"mapping.toml": draft_mapping(write({"a.csv": text}) / "a.csv")})
    (claim,) = dataset.scan("claims").collect().to_dicts()
    assert {name: value for name, value in claim.items() if value} == {
        "claim_id": "01",
        "provider_id": "9000000001",
        "provider_npi": "9000000001",
        "patient_id": "007",
        "setting": "professional",
        "start_date": date(2020, 1, 15),
        "end_date": date(2020, 1, 16),
        "paid": 60,
        "diagnoses": ["0389", "E119", "I10"],
        "source_file": "a.csv",
        "source_line": 3,
    }
    lines = dataset.scan("claim_lines").select("code", "modifiers", "paid").sort("code").collect()
    assert lines.rows() == [("80053", [], 10), ("99213", ["25"], 50)]
    assert dataset.scan("patients").select("patient_id", "birth_date").collect().rows() == [
        ("007", date(1950, 1, 1))
    ]
    assert "end_date" not in dataset.columns("claims")


def test_a_total_repeated_on_each_line_counts_once(read):
    files = extracts("id,cpt,usd", "A,99213,60 A,80053,60")
    files["mapping.toml"] = files["mapping.toml"].replace("\npaid", "\nclaim_paid")
    dataset = read(files)
    assert dataset.scan("claims").collect()["paid"].to_list() == [dataset.files[0].paid] == [60]
    assert "paid" not in dataset.columns("claim_lines")


def test_every_fault_of_a_mapping_is_reported_at_once(read):
    files = extracts("usd", "1")
    with pytest.raises(InputError) as error:
        read(files | {"mapping.toml": 'day_first = 1\n[claims]\nprovidr_id = "doc"\npaid = 3\n'})
    for fault in (
        "true or false",
        "Did you mean provider_id",
        "needs patient_id",
        "needs start_date",
        "paid must be",
    ):
        assert fault in str(error.value)
    with pytest.raises(InputError, match=r"no column usdd \(is it usd\?\), cpt\. Correct the mapping"):
        read({"mapping.toml": MAPPING.replace("usd", "usdd") + 'code = "cpt"\n'})


def test_tuva(read):
    text = (
        "claim_id,claim_line_number,claim_type,person_id,claim_start_date,bill_type_code,billing_npi,rendering_npi,"
        "hcpcs_code,paid_amount\n"
        "A,1,institutional,B,2020-01-15,0111,9000000001,,,900\nA,2,institutional,B,2020-01-15,0111,9000000001,,,\n"
        "C,1,professional,B,2020-01-15,,,9000000002,99213,50\nC,2,professional,B,2020-01-15,,,9000000002,99213,50\n"
    )
    patients = "person_id,birth_date,death_date,enrollment_start_date\nB,1950-01-01,2020-01-09,2019-01-01\n"
    dataset = read({"medical_claim.csv": text, "eligibility.csv": patients})
    claims = dataset.scan("claims").select("provider_id", "setting", "paid").sort("paid").collect()
    assert claims.rows() == [("9000000002", "professional", 100), ("9000000001", "inpatient", 900)]
    assert dataset.scan("patients").collect()["alive_until"].item() == date(2020, 1, 9)
