"""A made-up plan whose claims are simple enough to add up by hand."""

import csv
import shutil
from datetime import date, timedelta

import pytest

import claimsift

MAPPING = """
[claims]
claim_id = "claim"
line_number = "line"
provider_id = "biller"
provider_name = "name"
patient_id = "patient"
start_date = "day"
code = "code"
paid = "paid"
physician = "clinician"
tax_id = "tin"
status = "status"
original_claim_id = "original"
paid_date = "paid_on"

[patients]
patient_id = "member"
death_date = "died"

[prescriptions]
claim_id = "rx"
patient_id = "patient"
pharmacy_id = "pharmacy"
prescriber_id = "prescriber"
fill_date = "filled"
drug_code = "ndc"
paid = "cost"
"""
COLUMNS = "claim,line,biller,name,patient,day,code,paid,clinician,tin,status,original,paid_on"
ODD_IDS = ["000123", "123456789012345678", "123456789012345679", "987654321098", "12E3", "=1+1", "<b>7</b>"]


def line(
    claim, biller, paid, *, day=0, code="99213", number=1, patient="P1", status=1, original="", clinician=None
):
    start = date(2024, 1, 1) + timedelta(day)
    clinician, tin = clinician or f"DR-{biller}", "T-GROUP" if biller in ("SMALL", "ODD") else f"T-{biller}"
    paid_on = start + timedelta(10 + status)
    name = f"<i>{biller}</i> & Co"
    return [
        claim,
        number,
        biller,
        name,
        patient,
        start,
        code,
        f"{paid:.2f}",
        clinician,
        tin,
        status,
        original,
        paid_on,
    ]


def lines():
    for n in range(1000, 0, -1):
        yield line(f"B{n:04}", "BIG", 20.25 + n if n % 250 else 200 * n, day=n % 360, patient=f"Q{n}")
    yield line("S1", "SMALL", 100, day=10)
    yield line("S1", "SMALL", 15, day=10, code="36415", number=2)
    yield line("S2", "SMALL", 300, day=40, code="99215")
    yield line("S2R", "SMALL", 120, day=40, code="99214", status=7, original="S2")
    yield line("S3", "SMALL", 80, day=70)
    yield line("S3V", "SMALL", -80, day=70, status=8, original="S3")
    yield line("S4", "SMALL", 0, day=100)
    yield line("S5", "SMALL", 90, day=200, patient="DEAD", clinician="DR-BOTH")
    yield line("S6", "SMALL", 70, day=230, patient="DEAD", code="G0438")
    for n, claim in enumerate(ODD_IDS):
        yield line(claim, "ODD", 1200.5 + n, day=n, patient=f"R{n}", clinician="DR-BOTH")


@pytest.fixture(scope="session")
def run_plan(tmp_path_factory):
    """`run_plan(by=...)` ranks the plan."""
    folder = tmp_path_factory.mktemp("plan")
    (data := folder / "data").mkdir()
    with (data / "claims.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS.split(","), *lines()])
    (data / "members.csv").write_text("member,died\nP1,\nDEAD,2024-03-15\n")
    (data / "fills.csv").write_text(
        "rx,patient,pharmacy,prescriber,filled,ndc,cost\n"
        "RX1,P1,CHEMIST,WRITER,2024-02-01,00093005801,12.50\n"
        "RX2,P1,CHEMIST,WRITER,2024-03-01,00406052301,40.00\n"
    )
    (folder / "mapping.toml").write_text(MAPPING)
    return lambda by=None: claimsift.run(data, folder / str(by), mapping=folder / "mapping.toml", by=by)


@pytest.fixture(scope="session")
def results(run_plan):
    return run_plan()


@pytest.fixture
def folder(results, tmp_path):
    """A copy of the results, for a test that changes cases."""
    return shutil.copytree(results.folder, tmp_path / "results")


@pytest.fixture
def run_again(results, folder, tmp_path):
    """`run_again("S6")` ranks the plan into `folder` once more, without the claims that start so."""

    def run(*dropped):
        data = shutil.copytree(results.folder.parent / "data", tmp_path / "data", dirs_exist_ok=True)
        rows = (data / "claims.csv").read_text().splitlines(keepends=True)
        (data / "claims.csv").write_text("".join(row for row in rows if not row.startswith(dropped)))
        return claimsift.run(data, folder, mapping=results.folder.parent / "mapping.toml")

    return run


@pytest.fixture
def audit(results, tmp_path):
    """The sample of RAT-STATS's own example: 10 of 1,000, and 4 spares."""
    return claimsift.audit.draw(results, "BIG", tmp_path / "audit", size=10, spares=4, seed=48863.78)


@pytest.fixture
def odd(results, tmp_path):
    """Every claim of a provider whose claim ids a spreadsheet or a browser would misread."""
    return claimsift.audit.draw(results, "ODD", tmp_path / "odd", size=7, seed=1)
