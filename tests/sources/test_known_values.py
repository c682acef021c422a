"""Figures worked out from the outside files by other means."""

import csv
import tomllib
from collections import defaultdict

import polars as pl
import pytest

from claimsift.sources import ReadOptions, draft_mapping, inspect, load, reconcile
from claimsift.sources.layouts import recognise
from claimsift.sources.layouts.layout import normalise

KNOWN = {
    "kaggle/train/Train-*": {"kind": "labels", "rows": 5410},
    "kaggle/train/*Inpatient*": {"rows": 40474, "paid": 408_297_020, "providers": 2092},
    "kaggle/train/*Beneficiary*": {"kind": "patients", "rows": 138_556},
    "kaggle/test/Test-*": {"providers": 1353},
    "kaggle/test/*Inpatient*": {"rows": 9551, "paid": 96_515_780},
    "kaggle/test/*Outpatient*": {"rows": 125_841, "paid": 36_345_460},
    "leie/UPDATED.csv": {"kind": "exclusions", "rows": 83842, "providers": 8660},
    "partb_lines/head_2012/*": {"year": 2012, "rows": 17028, "providers": 2151, "paid": 129_465_505.13},
    "partb_lines/mohs/*2021*": {"year": 2021, "rows": 8938, "providers": 2826, "paid": 617_276_933.02},
    "partb_lines/random_rows/*D14*": {"year": 2014, "rows": 10000, "providers": 9878, "paid": 79_367_516.53},
    "partb_lines/no_gender/*": {"kind": "part_b_lines", "rows": 37},
    "partd/*_16_*": {"kind": "part_d_lines", "year": 2016, "rows": 19999 - 455, "bad_rows": 455},
    "partd/*DY24*": {"year": 2024, "bad_rows": 1},
    "fee_schedule/*": {"kind": "global_periods", "rows": 19226},
    "ncci/*mue_prac*": {"kind": "unit_limits", "rows": 14677},
    "ncci/*aoc*": {"kind": "add_on_codes", "rows": 7465},
    "dmepos/*rfrr.csv": {"kind": "dmepos_totals", "year": 2024},
    "dmepos/*rfrhpr.csv": {"kind": "dmepos_lines", "year": 2024},
    "desynpuf/*Inpatient*": {"rows": 5725, "claims": 5717, "paid": 54_294_030},
    "desynpuf/*Outpatient*": {"rows": 11084, "claims": 10980, "paid": 2_802_290},
    "rif/carrier.csv": {"rows": 221, "claims": 37, "paid": 112_165.91},
    "tuva/medical_claim.csv": {"kind": "claims"},
    "tuva/eligibility.csv": {"kind": "patients"},
    "nppes/*": {"kind": "registry", "rows": 200},
}


@pytest.mark.parametrize("pattern", KNOWN)
def test_inspect_gives_the_known_values(outside, pattern):
    (file,) = inspect(list(outside.glob(pattern)))
    known = {"bad_rows": 0} | KNOWN[pattern]
    assert {name: getattr(file, name) for name in known} == known
    assert bool(file.problems) == bool(file.bad_rows)


def test_part_b_samples_and_every_exclusion_file(outside, tmp_path):
    dataset = load([outside / "partb_providers", outside / "leie"], tmp_path)
    assert dataset.periods == [2016, 2017, 2018, 2019]
    assert dataset.scan("part_b_totals").collect().height == 11748
    assert dataset.scan("exclusions").collect()["provider_id"].drop_nulls().n_unique() == 9875
    assert sum(file.rows for file in inspect([outside / "partb_providers_all_years"])) == 12470


def test_both_kaggle_halves_together(outside, tmp_path):
    dataset = load([outside / "kaggle/train", outside / "kaggle/test"], tmp_path)
    verdicts = dict(dataset.scan("labels").group_by("is_fraud").len().collect().rows())
    assert verdicts == {True: 506, False: 4904, None: 1353}
    assert dataset.scan("patients").collect().height == 138_556 + 63_968 - 54_452
    claims = dataset.scan("claims").group_by("setting").agg(pl.len(), pl.col("paid").sum()).collect()
    assert sorted(claims.rows()) == [("inpatient", 50025, 504_812_800), ("outpatient", 125_841, 36_345_460)]


@pytest.mark.parametrize(("folder", "undated"), [("desynpuf", 390), ("rif", 0)])
def test_claim_dollars_reconcile(outside, tmp_path, folder, undated):
    dataset = load([outside / folder], tmp_path)
    claims = dataset.scan("claims").collect()
    assert claims["paid"].sum() == pytest.approx(sum(file.paid or 0 for file in dataset.files) - undated)
    assert (
        not claims.select("claim_id", "provider_id", "patient_id", "start_date", "end_date")
        .null_count()
        .sum_horizontal()
        .item()
    )
    (balance,) = reconcile(dataset.files).balances
    assert sum(step.paid for step in balance.less if step.title.startswith("No provider")) == undated
    assert balance.analysed == pytest.approx(claims["paid"].sum())


def paid_by(dataset, column):
    return dict(dataset.scan("claims").group_by(column).agg(pl.sum("paid").round(2)).collect().rows())


def test_a_whole_rif_delivery(outside, tmp_path):
    dataset = load([outside / "rif_2022"], tmp_path)
    assert paid_by(dataset, "setting") == {
        "professional": 261_647.95,
        "inpatient": 202_896.75,
        "outpatient": 1_603_706.33,
        "nursing": 279_304.64,
        "hospice": 127_355.75,
        "home_health": 5_783.91,
        "equipment": 138.50,
    }
    (fills,) = (file for file in dataset.files if file.kind == "prescriptions")
    assert (fills.rows, fills.paid, fills.providers) == (984, 52_035.07, 30)


@pytest.mark.parametrize(
    ("folder", "medical", "pharmacy", "repeats_totals"),
    [
        ("tuva_2022", (6067, 2_062_858.60), (648, 190_140.41), True),
        ("tuva_2026", (2075, 163_818.97), (291, 45_827.28), False),
    ],
)
def test_a_whole_tuva_delivery(outside, tmp_path, folder, medical, pharmacy, repeats_totals):
    dataset = load([outside / folder], tmp_path)
    assert [(file.rows, file.paid) for file in dataset.files if file.paid] == [medical, pharmacy]
    assert "prescribing_provider_npi" in dataset.files[2].empty_columns
    rows = pl.read_csv(outside / folder / "medical_claim.csv", infer_schema=False)
    if repeats_totals:  # every line of each facility claim there shows the same amount
        rows = rows.filter((pl.col("claim_type") == "professional") | pl.col("claim_id").is_first_distinct())
    assert sum(paid_by(dataset, "setting").values()) == pytest.approx(rows["paid_amount"].cast(float).sum())


def test_the_health_plan(outside, tmp_path):
    plan = outside / "health_plan"
    dataset = load([plan / "data"], tmp_path, ReadOptions(mapping=plan / "mapping.toml"))
    claims, fills = reconcile(dataset.files).balances
    assert (claims.rows, claims.analysed, fills.rows, round(fills.read)) == (
        187_230,
        17_353_712.34,
        43_900,
        2_052_873,
    )
    assert len(paid_by(dataset, "provider_id")) == 363
    # 6,965 lines were denied, and 3,453 each reversed and replaced.
    assert dataset.scan("claim_lines").collect().height == 187_230 - 6965 - 2 * 3453
    counts = [dataset.scan(table).collect().height for table in ("denied_lines", "prescriptions", "coverage")]
    assert counts == [6965, 43_900, 30_000]


def test_every_field_is_found_in_the_catalogs_headers(outside):
    families = defaultdict(list)
    with (outside / "catalog/columns.csv").open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            families[row["title"]].append(row["field"])
    layouts = {recognise(names): {normalise(name) for name in names} for names in families.values()}
    assert len(layouts) == 6
    for layout, names in layouts.items():
        absent = {name for name, field in layout.fields.items() if normalise(field.headers[0]) not in names}
        unpublished = (
            {"street", "zip_code", "is_organization", "rurality"} if layout.table == "part_d_lines" else set()
        )
        assert absent == {"period", "gender"} | unpublished


def test_the_draft_for_the_health_plan_is_its_mapping(outside):
    plan = outside / "health_plan"
    drafted = tomllib.loads(draft_mapping(*(plan / "data").iterdir()))
    assert drafted == tomllib.loads((plan / "mapping.toml").read_text()) | {"values": {}}
