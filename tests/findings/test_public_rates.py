"""Patterns in the rows of a Part B line file."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift import labels
from claimsift.core.norms import Norms
from claimsift.features.table import feature_tables
from claimsift.sources import dataset
from tests.frames import dataset_of


def row(provider, code, patients, days=1, units=1, price=100, variant="O", **more):
    counts = {"patients": patients, "patient_days": patients * days, "services": patients * days * units}
    own = {"provider_id": provider, "code": code, "variant": variant, "paid": counts["services"] * price}
    return {"period": 2021, "specialty": "S", "is_drug": False} | counts | own | more


def practices(stages=0.5, days=1.2, units=1.0, top=0.2):
    """Sixty practices. The first, A, has these rates, and the rest about the defaults."""
    random, rows = np.random.default_rng(0), []
    for number in range(60):
        own, size, noise = number == 0, int(random.integers(200, 500)), random.lognormal(0, 0.12, 4)
        name, share = "A" if own else f"H{number}", top if own else 0.2 * noise[3]
        rows += [
            row(name, "11111", size),
            row(name, "64444", size // 2, units=2 * (stages if own else 0.5 * noise[0])),
            row(name, "22222", int(random.integers(20, 400)), days=days if own else 1.2 * noise[1]),
            row(name, "88888", int(random.integers(20, 400)), units=units if own else 1.1 * noise[2]),
            row(name, "J1111", 50, units=900 if own else 10, is_drug=True),
            row(name, "99232", round((visits := int(random.integers(100, 3000))) * (1 - share))),
            row(name, "99233", round(visits * share)),
        ]
    return pl.DataFrame(rows, infer_schema_length=None)


def test_ordinary_rates_and_a_large_dose_of_a_drug_are_no_finding(found):
    assert found(part_b_lines=practices()).table.is_empty()


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"stages": 2.0}, "excessive_services", "64444 billed 2.00 times for each 11111"),
        ({"days": 8.0}, "excessive_services", "22222 outside facilities on 8.0 days a patient"),
        ({"units": 6.0}, "excess_units", "6.0 units of 88888 a patient a day"),
    ],
)
def test_a_rate_far_above_the_same_codes_other_billers_is_named(found, change, kind, words):
    table = found(part_b_lines=practices(**change)).table
    assert set(table["provider_id"]) == {"A"}
    assert words in table.filter(kind=kind)["detail"].item()


def test_the_top_level_of_any_family_is_upcoding(found):
    table = found(part_b_lines=practices(top=0.99)).table.filter(kind="upcoding")
    assert table["provider_id"].to_list() == ["A"]
    assert table["detail"].item().startswith("99233 billed")


def test_dollars_that_two_rules_question_count_once(found):
    findings = found(part_b_lines=practices(stages=2.0))
    assert len(findings.table) == 2
    assert findings.dollars["amount"].item() == findings.table["amount"].max()


def test_the_number_of_parts_changes_nothing(found, monkeypatch):
    whole = found(part_b_lines=practices(stages=2.0, days=8.0)).table
    monkeypatch.setattr(dataset, "PART_ROWS", 100)
    assert_frame_equal(found(part_b_lines=practices(stages=2.0, days=8.0)).table, whole)


def test_a_price_is_for_a_unit_of_the_same_code_in_the_same_place(tmp_path):
    rows = [row(f"F{number}", "70553", 100, price=90, variant="F") for number in range(20)]
    rows += [row("office", "70553", 50, price=400), row("twice", "70553", 50, units=2, price=400)]
    rows += [row("F0", "71010", 10, price=30), row("F1", "71010", 10, price=10)]
    files = dataset_of(tmp_path, part_b_lines=rows)
    ((_, table),) = feature_tables(files, Norms(), labels.resolve(files).excluded_addresses)
    prices = dict(table["provider_id", "part_b_price_within_codes"].rows())
    assert [prices[name] for name in ("office", "twice", "F2")] == pytest.approx([1, 1, 1])
    assert prices["F0"] == pytest.approx(9300 / 9200)
