from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift.core.norms import Norms
from claimsift.features.embedding import DIMENSIONS, learn_vectors
from claimsift.features.growth import claims_features
from claimsift.sources import dataset as datasets
from tests import made_up
from tests.frames import dataset_of


def by_provider(dataset):
    return {row["provider_id"]: row for row in claims_features(dataset, Norms()).iter_rows(named=True)}


def test_counts_and_links_match_a_worked_example(tmp_path):
    claims = {
        "provider_id": ["A", "A", "A", "B", "C", "D"],
        "patient_id": ["p", "p", "q", "p", "r", "s"],
        "attending_physician": ["x", "x", "y", "y", "y", "z"],
        "setting": ["inpatient"] * 3 + ["outpatient"] * 3,
        "start_date": date(2020, 1, 1),
        "end_date": [date(2020, 1, day) for day in (1, 2, 9, 1, 1, 1)],
        "paid": [100.0, 200.0, 600.0, 10.0, 20.0, 30.0],
    }
    rows = by_provider(dataset_of(tmp_path, claims=claims))
    expected = {
        "paid": 900,
        "inpatient_patients": 2,
        "inpatient_claims_per_patient": 1.5,
        "inpatient_longest_claim": 9,
        "inpatient_physicians": 2,
        "inpatient_share_of_top_physician": 2 / 3,
        "inpatient_other_providers_per_patient": 2 / 3,
        "billing_physicians_work_elsewhere": 1 / 3 * 2 / 3,
        "billing_providers_linked_by_physicians": 2,
    }
    assert {name: rows["A"][name] for name in expected} == pytest.approx(expected)
    assert rows["A"]["outpatient_paid"] is None
    assert rows["D"]["billing_providers_linked_by_physicians"] == 0
    assert [rows[name]["peer_group"] for name in "AB"] == [None, None]


def test_a_window_is_judged_against_the_months_before_it(tmp_path):
    months = {"steady": [*range(1, 13)] * 4, "spiking": [*range(1, 12)] * 4 + [12] * 20, "new": [12] * 5}
    claims = pl.DataFrame(
        [(name, "p", date(2020, month, 15), 10.0) for name, own in months.items() for month in own],
        ["provider_id", "patient_id", "start_date", "paid"],
        orient="row",
    )
    rows = by_provider(dataset_of(tmp_path, claims=claims).window(since=date(2020, 12, 1)))
    found = {
        name: (row["paid"], row["billing_busiest_month"], row["billing_paid_as_a_new_biller"])
        for name, row in rows.items()
    }
    assert found == {"steady": (40, 1, 0), "spiking": (200, 5, 0), "new": (50, None, 50)}


def test_a_mistyped_year_moves_no_other_providers_spike(tmp_path):
    claims = made_up.claims()
    typo = claims.head(1).with_columns(claim_id=pl.lit("typo"), start_date=date(2202, 1, 1))
    clean, spoilt = (
        claims_features(dataset_of(tmp_path, claims=rows), Norms()).filter(pl.col("provider_id") != "P0")
        for rows in (claims, pl.concat([claims, typo]))
    )
    spikes = ["provider_id", "billing_busiest_month"]
    assert_frame_equal(clean[spikes], spoilt[spikes], check_row_order=False)


def test_order_and_number_of_parts_change_nothing(tmp_path, monkeypatch):
    claims = made_up.claims().with_columns(
        attending_physician=pl.col("patient_id").str.tail(2),
        diagnoses=pl.concat_list(pl.col("claim_id").str.tail(1)),
    )
    whole = claims_features(dataset_of(tmp_path, claims=claims), Norms())
    monkeypatch.setattr(datasets, "PART_CLAIMS", 1000)
    shuffled = dataset_of(tmp_path, claims=claims.sample(fraction=1, shuffle=True, seed=1))
    assert len(shuffled.parts(None)) > 3
    assert_frame_equal(
        claims_features(shuffled, Norms()), whole, check_row_order=False, rel_tol=1e-9, abs_tol=1e-9
    )


def test_codes_used_by_the_same_billers_get_close_vectors():
    uses = {
        "eyes": ["lens", "retina", "visit"],
        "eyes too": ["lens", "retina", "visit"],
        "feet": ["nail", "visit"],
    }
    counts = pl.DataFrame(
        [(b, c, 10) for b, codes in uses.items() for c in codes], ["biller", "code", "count"], orient="row"
    )
    first = dict(learn_vectors(counts).select("code", DIMENSIONS[0]).iter_rows())
    assert first["lens"] == pytest.approx(first["retina"])
    assert first["lens"] * first["nail"] < 0
