import csv

import polars as pl

from claimsift.core.spreadsheets import write_csv


def test_text_that_a_spreadsheet_would_run_is_defused(tmp_path):
    risky = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =A1", "\tx"]
    harmless = ["Rivera, Ana", "-100;-101", "$12 a claim", "a=b"]
    write_csv(pl.DataFrame({"name": risky + harmless, "paid": -1.5}), tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == [f"'{text}" for text in risky] + harmless
    assert {row["paid"] for row in rows} == {"-1.5"}
