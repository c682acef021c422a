import json
from datetime import date

import pytest
from typer.testing import CliRunner

from claimsift.cli import app
from claimsift.core.errors import InputError
from claimsift.sources import inspect, reconcile
from tests.sources.samples import PART_B, PART_B_HEADER, PART_B_PAID, PART_B_ROWS, kaggle_claims, mapped, paid

HEADER = "claim_id,provider_id,patient_id,start_date,paid,status,code"
ROWS = [
    "A,P1,M1,2023-01-05,1,1,",
    "A,P1,M1,2023-01-05,1,1,",
    "B,P1,M1,2023-01-06,2,denied,",
    "C,P1,M1,2023-01-07,4,1,",
    "C,P1,M1,2023-01-07,-4,8,",
    "D,P2,M2,2023-01-08,8,1,",
    "D,P2,M2,2023-01-08,16,7,",
    "E,P2,M1,2023-02-01,32,1,",
    "F,P2,M1,soon,64,1,",
]
FILES = mapped(HEADER, *ROWS) | {"members.csv": "BeneID,DOB\nM1,1950-01-01\n", "notes.pdf": "%PDF"}


def test_each_dollar_has_one_line(read):
    dataset = read(FILES, skip_bad_rows=True, until=date(2023, 1, 31))
    account = reconcile([*dataset.files, *dataset.passed_over])
    (balance,) = account.balances
    assert (balance.rows, balance.read, balance.analysed, paid(dataset, "claims")) == (9, 124, 17, 17)
    assert [step[1:] for step in balance.less] == [
        (1, 64),
        (1, 1),
        (1, 2),
        (1, -4),
        (1, 4),
        (1, 8),
        (None, 32),
    ]
    assert [(file.name, file.passed_over) for file in account.passed_over] == [("notes.pdf", "a document")]
    assert account.notes == (
        "Wholly empty in claims.csv: code.",
        "Claims whose patient is not in the patient file: 1 of 2 (50.0%).",
    )


def test_the_terminal_the_report_and_inspect_say_the_same(write, tmp_path):
    folder = write(FILES)
    options = [str(folder), "--mapping", str(folder / "mapping.toml")]
    commands = (["inspect", *options], ["run", *options, "--skip-bad-rows", "--out", str(tmp_path)])
    texts = [CliRunner().invoke(app, command, catch_exceptions=False).stdout for command in commands]
    for text in (*texts, (tmp_path / "report.html").read_text()):
        for expected in (
            "notes.pdf",
            "$124.00",
            "Denied or pended",
            "+$4.00",
            "$49.00",
            "Wholly empty",
            "1 of 3",
        ):
            assert expected in text


def test_copies_and_older_releases_of_public_files(read):
    files = {
        "R21_P04_V10_D19.csv": PART_B.replace("50.25", "1"),
        "R25_P04_V10_D19.csv": PART_B,
        "a_2020.csv": PART_B,
        "b_2020.csv": PART_B,
        "c_2020.csv": PART_B_HEADER + PART_B_ROWS[2],
    }
    (balance,) = reconcile(read(files).files).balances
    assert balance.less == (("Copies", 4, PART_B_PAID + 110), ("Replaced by a later version", 3, 2619))
    assert balance.analysed == 2 * PART_B_PAID


def test_a_table_is_read_whatever_its_name_suggests(read):
    files = {
        "licensed_clinics.csv": kaggle_claims([1]),
        "2023/readme_claims.txt": kaggle_claims([2]),
        "2024/readme_claims.txt": kaggle_claims([3]),
        "README_first.txt": "These are, all told, our claims.",
        "about.json": json.dumps({"title": "Claims", "year": 2023}),
        "_SUCCESS": "",
        ".git/config": "",
    }
    dataset = read(files)
    assert [file.name for file in dataset.files] == list(files)[:3]
    assert {file.name for file in dataset.passed_over} == {
        "README_first.txt",
        "about.json",
        "_SUCCESS",
        ".git",
    }
    assert paid(dataset, "claims") == 30


ROW = {"Rndrng_NPI": 9000000001, "Rndrng_Prvdr_Type": "Cardiology", "Tot_Mdcr_Pymt_Amt": 5}


@pytest.mark.parametrize(
    "content",
    [[ROW], {"data": [ROW]}, {"columns": list(ROW), "data": []}, [{"provider": 1, "member": 2, "paid": 3}]],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_billing_saved_as_json_is_refused_by_name(read, write, content, encoding):
    with pytest.raises(InputError, match=r"b_2023\.json is"):
        read({"b_2022.csv": PART_B, "b_2023.json": json.dumps(content).encode(encoding)})
    assert [bool(file.problems) for file in inspect([write({})])] == [False, True]
