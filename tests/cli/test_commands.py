"""The commands, run as a user runs them."""

import errno
import json
import os
import subprocess
import sys
from unittest.mock import Mock

import polars as pl
import pytest

from claimsift import InputError, simulate
from claimsift.cli import main
from claimsift.cli.options import parse_programs, parse_years
from tests.sources.samples import kaggle_claims

HEADER = "Rndrng_NPI,Rndrng_Prvdr_Last_Org_Name,Rndrng_Prvdr_Type,Tot_Benes,Tot_Srvcs,Tot_Mdcr_Pymt_Amt\n"


def claimsift(*words, flags=()):
    command = [sys.executable, *flags, "-m", "claimsift", *words]
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")


def test_help_lists_the_commands_and_imports_nothing_heavy():
    done = claimsift("--help", flags=["-X", "importtime"])
    commands = "demo simulate fetch inspect prepare run score backtest explore study serve"
    assert set(commands.split()) <= set(done.stdout.split())
    assert not {"polars", "numpy", "pydantic"} & set(done.stderr.split())


def test_inspect_accounts_for_the_claims_outside_a_window(tmp_path):
    (path := tmp_path / "claims.csv").write_text(
        kaggle_claims([1, 2]) + "B3,C3,2009-06-01,2009-06-01,P3,25\n"
    )
    (file,) = json.loads(claimsift("inspect", path, "--until", "2009-03-31", "--json").stdout)
    assert [(each["reason"], each["paid"]) for each in file["left_out"]] == [("outside_window", 25)]


def test_bad_input_gets_status_2_and_no_traceback_but_inspect_reports_it(tmp_path):
    path = tmp_path / "part_b_2021.csv"
    path.write_text(HEADER + "9000000001,A,Urology,20,40,900\n9000000002,B,Urology,20,lots,900\n")
    done = claimsift("run", path, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert all(part in done.stderr for part in (path.name, "line 3", "Tot_Srvcs", "--skip-bad-rows"))

    done = claimsift("inspect", path, "--json")
    (file,) = json.loads(done.stdout)
    assert done.returncode == 0
    assert (file["year"], file["bad_rows"], file["paid"]) == (2021, 1, 900)
    assert {"path", "kind", "rows", "providers", "problems"} < file.keys()


def test_a_name_stays_text_in_the_terminal_the_spreadsheet_and_the_page(tmp_path):
    path = tmp_path / "part_b_2021.csv"
    path.write_text(HEADER + "9000000001,=[red]<b>\x1b[2J,Urology,20,40,900\n")
    done = claimsift("run", path, "--out", tmp_path / "out")
    assert "=[red]<b>" in done.stdout
    assert "\x1b" not in done.stdout
    assert ",'=[red]" in (tmp_path / "out/leads.csv").read_text(encoding="utf-8")
    assert "=[red]&lt;b&gt;" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_every_fault_in_the_settings_is_reported_at_once(tmp_path):
    done = claimsift("run", tmp_path, "--out", tmp_path / "out", "--top", "0", "--since", "soon")
    assert done.returncode == 2
    assert "top:" in done.stderr
    assert "since:" in done.stderr


def test_a_full_disk_is_named_and_the_input_is_not_blamed(tmp_path, monkeypatch, capsys):
    path = tmp_path / "part_b_2021.csv"
    path.write_text(HEADER + "9000000001,A,Urology,20,40,900\n")
    full = pl.exceptions.ComputeError(f"parquet: underlying IO error: {os.strerror(errno.ENOSPC)}")
    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", Mock(side_effect=full))
    monkeypatch.setattr(sys, "argv", ["claimsift", "run", str(path), "--out", str(tmp_path / "out")])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert capsys.readouterr().err.startswith("Error: The disk is full")


def test_the_number_of_threads_changes_nothing(tmp_path, monkeypatch):
    simulate.claims(tmp_path / "claims", providers=200)
    written = []
    for threads in ("1", "3"):
        monkeypatch.setenv("POLARS_MAX_THREADS", threads)
        assert "A model learned" in claimsift("run", tmp_path / "claims", "--out", tmp_path / threads).stdout
        written.append([(tmp_path / threads / name).read_bytes() for name in ("leads.csv", "findings.csv")])
    assert written[0] == written[1]


def test_years_and_programs():
    assert parse_years("2019-2021, 2023") == [2019, 2020, 2021, 2023]
    assert parse_programs("Part-B, dmepos") == ["part_b", "dmepos"]
    with pytest.raises(InputError, match="2019-2023"):
        parse_years("2021-2019")
