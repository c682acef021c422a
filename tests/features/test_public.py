from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift import labels
from claimsift.core.norms import Norms
from claimsift.features.peers import Peers
from claimsift.features.table import feature_tables, measures_off, with_gaps
from tests.frames import dataset_of
from tests.made_up import part_b


def measure(folder, norms=None, **tables):
    dataset = dataset_of(folder, **tables)
    return dict(feature_tables(dataset, norms or Norms(), labels.resolve(dataset).excluded_addresses))


def test_ratios_and_excess_match_plain_arithmetic(tmp_path):
    rows, _ = part_b()
    table = measure(tmp_path, part_b_totals=rows)[2020]
    per_patient = pl.col("paid") / pl.col("patients")
    expected = rows.select(
        services=pl.col("services") / pl.col("patients"),
        excess=(pl.col("paid") - pl.col("patients") * per_patient.median().over("specialty")).clip(0),
    )
    np.testing.assert_allclose(table["part_b_services_per_patient"], expected["services"], rtol=1e-6)
    np.testing.assert_allclose(table["excess"], expected["excess"], atol=1.5)
    assert table["paid"].sum() == pytest.approx(rows["paid"].sum())
    assert measures_off(table.lazy())["Part B: repeats within codes"] == "needs the line file"


def test_gaps_are_to_the_specialty_and_a_provider_without_peers_has_none(tmp_path):
    rows, _ = part_b(planted=0)
    alone = rows.head(1).with_columns(
        provider_id=pl.lit("9999999999"), specialty=pl.lit("Rare"), services=pl.col("patients") * 100
    )
    norms = Norms()
    table = measure(tmp_path, norms, part_b_totals=pl.concat([rows, alone]))[2020]
    peers = Peers(norms, 2020, table)
    gaps = with_gaps(table, peers).rename({"part_b_services_per_patient_gap": "gap"})
    for specialty in ("Dermatology", "Urology"):
        own = gaps.filter(specialty=specialty)["gap"]
        assert abs(own.median()) < 0.1
        assert 0.8 < own.std() < 1.1
    assert gaps.filter(specialty="Rare")["gap"].item() == 0
    name = "part_b_services_per_patient"
    assert peers.compare(name, {"peer_group": "Rare", name: 100}) is None
    assert peers.compare(name, {"peer_group": "Urology", name: 100}).peers == 400


def test_a_provider_absent_from_one_program_is_kept(tmp_path):
    part_d = {
        "provider_id": ["2", "3"],
        "period": 2020,
        "paid": [10.0, 20.0],
        "claims": [20, 40],
        "opioid_claims": [5, None],
    }
    totals = {"provider_id": ["1", "2"], "period": 2020, "paid": [1.0, 2.0]}
    table = measure(tmp_path, part_b_totals=totals, part_d_totals=part_d)[2020]
    assert table.select("provider_id", "paid", "part_b_paid", "part_d_opioid_share").rows() == [
        ("1", 1, 1, None),
        ("2", 12, 2, 0.25),
        ("3", 20, None, None),
    ]


def test_drug_units_do_not_inflate_services(tmp_path):
    totals = {"provider_id": ["1"], "period": 2020, "paid": 900.0, "patients": 20, "services": 50_000}
    lines = {
        "provider_id": ["1", "1", "2"],
        "period": 2020,
        "specialty": "Oncology",
        "code": ["J0000", "99213", "99213"],
        "patients": [20, 20, 20],
        "patient_days": [20, 60, 20],
        "services": [49_940, 60, 20],
        "paid": [300.0, 600.0, 200.0],
    }
    totals |= {"medical_services": 60, "medical_paid": 600.0}
    row = measure(tmp_path, part_b_totals=totals, part_b_lines=lines)[2020].row(0, named=True)
    assert row["part_b_services_per_patient"] == 3
    assert row["part_b_visits"] == 80
    # The usual is 1 visit a patient for the drug, and 2 for the office visit.
    assert row["part_b_repeats_within_codes"] == pytest.approx(80 / (20 * 1 + 20 * 2))
    # Its mix is 25:75, and the specialty's is 20:80.
    assert row["part_b_fit_to_specialty"] == pytest.approx(0.95)


def test_a_later_year_changes_nothing_in_an_earlier_one(tmp_path):
    years = [part_b(300, period)[0] for period in (2019, 2020, 2021)]
    short = measure(tmp_path / "a", part_b_totals=pl.concat(years[:2]))
    long = measure(tmp_path / "b", part_b_totals=pl.concat(years).reverse())
    assert_frame_equal(short[2020], long[2020], check_exact=True)
    growth = years[1]["paid"] / years[0]["paid"].clip(1000)
    np.testing.assert_allclose(long[2020]["part_b_growth_in_payments"], growth, rtol=1e-6)


def test_history_is_ignored_where_only_a_few_providers_repeat(tmp_path):
    before, _ = part_b(30, 2019)
    table = measure(tmp_path, part_b_totals=pl.concat([before, part_b(300, 2020)[0]]))[2020]
    assert table.select(pl.col("^.*(growth|new_biller).*$").count()).row(0) == (0, 0, 0)


def test_only_earlier_exclusions_of_others_count_at_an_address(tmp_path):
    ids = ["9000000001", "9000000002", "9000000003", "9000000004"]
    streets = ["1 Elm St.", "1 ELM ST", "2 Oak St", "3 Fir St"]
    totals = {"provider_id": ids, "period": 2020, "paid": 1.0, "street": streets, "zip_code": "43001"}
    exclusions = {
        "provider_id": [ids[0], "9000000009"],
        "street": ["1 ELM ST", "2 OAK ST"],
        "zip_code": "43001",
        "rule": "1128a1",
        "exclusion_date": [date(2020, 5, 20), date(2021, 1, 20)],
    }
    table = measure(tmp_path, part_b_totals=totals, exclusions=exclusions)[2020]
    assert table["provider_exclusions_at_its_address"].to_list() == [0, 1, 0, 0]
