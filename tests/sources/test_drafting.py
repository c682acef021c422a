import json

import pytest
from typer.testing import CliRunner

from claimsift.cli import app
from claimsift.core.errors import InputError
from claimsift.sources import draft_mapping
from tests.sources.samples import PART_B, paid

FILES = {
    "office.csv": "Provider No,Member ID,Date of Service,Paid Amount\nP1,B1,2020-01-15,10\n",
    "ward.csv": "Facility,Patient,From Date,Amount\nP2,B1,2020-01-16,5\n",
    "members.csv": "Member ID,DOB\nB1,1950-01-01\n",
}


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_refusal_leads_to_a_draft_that_reads_every_file(read, write):
    with pytest.raises(InputError, match=r"claimsift inspect FILE --draft mapping\.toml"):
        read(FILES)
    folder = write({})
    assert 'paid = "Paid Amount"' in inspect(folder)
    files = json.loads(inspect(folder, "--json", "--draft", folder / "mapping.toml"))
    assert [file["needs_mapping"] for file in files] == [True] * 3
    dataset = read({})
    assert (paid(dataset, "claims"), dataset.has("patients")) == (15, True)


def test_a_draft_is_never_written_over_a_file(write):
    folder = write(FILES | {"mapping.toml": "mine"})
    with pytest.raises(InputError, match="already exists"):
        inspect(folder, "--draft", folder / "mapping.toml")
    assert (folder / "mapping.toml").read_text() == "mine"


def test_known_files_need_no_draft(write, tmp_path):
    folder = write({"b_2019.csv": PART_B})
    assert "[claims]" not in inspect(folder)
    with pytest.raises(InputError, match="nothing to draft"):
        inspect(folder, "--draft", tmp_path / "mapping.toml")


def test_the_draft_lists_the_statuses_and_settings_that_it_saw(read, write):
    rows = "".join(
        f"C{n},P1,B1,2020-01-15,10,{status},Medical\n" for n, status in enumerate(["PAID", "PAID", "RVS"])
    )
    folder = write({"a.csv": "Claim No,Provider,Member,Date of Service,Paid,Status,Claim Type\n" + rows})
    draft = draft_mapping(folder / "a.csv")
    for line in ('"PAID" on 2 rows: original', '"RVS" on 1 row: UNKNOWN', '"Medical" on 3 rows: UNKNOWN'):
        assert line in draft
    filled = draft.replace("# reversal = []", 'reversal = ["RVS"]').replace(
        "# other = []", 'other = ["Medical"]'
    )
    assert paid(read({"mapping.toml": filled}), "claims") == 10
