from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift import labels, sources
from claimsift.core.errors import InputError
from claimsift.report.explore import maps, write_profile
from claimsift.report.explore.claims.counts import count_claims
from claimsift.report.explore.public.counts import count_public
from claimsift.report.explore.tallies import amount_band, quantiles
from tests.browser import PHONE, browser, overflow, page  # noqa: F401
from tests.frames import dataset_of

MARKUP = "<script>alert(1)</script>"


def simulated(size=600):
    random = np.random.default_rng(0)
    starts = [date(2022, 1, 1) + timedelta(int(day)) for day in random.integers(300, size=size)]
    return {
        "claims": pl.DataFrame(
            {
                "provider_id": [f"P{number}" for number in random.integers(20, size=size)],
                "patient_id": [f"MEMBER{number}" for number in random.integers(100, size=size)],
                "start_date": starts,
                "paid": random.integers(-20, 900, size=size),
                "diagnoses": [[MARKUP, "I10"][: number % 3] for number in range(size)],
            }
        ),
        "patients": pl.DataFrame(
            {
                "patient_id": [f"MEMBER{number}" for number in range(120)],
                "birth_date": [date(1957, 1, 1), date(1957, 12, 1), None] * 40,
                "sex": [MARKUP, "F"] * 60,
                "renal_failure": [True, False, False, False] * 30,
                "kidney_disease": [False] * 60 + [True] * 60,
            }
        ),
        "labels": pl.DataFrame(
            {"provider_id": ["P0", "P1", "P2", "gone"], "is_fraud": [True, True, False, True]}
        ),
    }


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    def opened(dataset):
        write_profile(dataset, labels.resolve(dataset), tmp_path / "profile.html")
        page.goto((tmp_path / "profile.html").as_uri())
        return page

    return opened


def table(tab, title):
    panel = tab.locator("figure", has=tab.get_by_role("heading", name=title, exact=True))
    rows = panel.evaluate(
        "e => [...e.querySelectorAll('tbody tr')].map(r => [...r.cells].map(c => c.textContent))"
    )
    return {row[0]: row[1:] for row in rows}


def test_the_page_gives_the_counts_and_keeps_patients_and_markup_off(show, tmp_path):
    tables = simulated()
    tab = show(dataset_of(tmp_path, **tables))
    assert table(tab, "Label balance")["Providers"] == ["2", "1", "17", "10.00%"]
    of_cases = tables["claims"]["provider_id"].is_in(["P0", "P1"]).sum()
    assert table(tab, "Label balance")["Claims"][0] == str(of_cases)
    assert table(tab, "Top diagnoses")[MARKUP][:2] == ["400", "66.67%"]
    assert table(tab, "In claims")["Diagnoses"][:2] == ["200", "33.33%"]
    assert table(tab, "Renal failure against kidney disease")["Renal failure only"][:2] == ["15", "12.50%"]
    # The last claim is in October 2022, before the December birthdays.
    assert {"45 to 64, F", "65 to 74, F"} < set(table(tab, "Age band by sex"))
    assert tab.locator("#maps .mark-symbol path").count() == 2 * 20
    assert "MEMBER" not in tab.content()
    assert not tab.locator("script").count()
    tab.set_viewport_size(PHONE)
    assert overflow(tab) == 0


@pytest.mark.parametrize("size", [1, 200])
def test_four_columns_are_enough(show, tmp_path, size):
    rows = simulated(size)["claims"].drop("diagnoses")
    tab = show(dataset_of(tmp_path, claims=rows))
    assert f"${rows['paid'].sum():,}" in tab.inner_text(".tiles")
    assert "A patient file would add" in tab.inner_text("#patients")
    assert not tab.locator("#codes").count()


def test_parts_and_row_order_change_nothing(tmp_path, monkeypatch):
    tables = simulated()
    dataset = dataset_of(tmp_path, **tables)
    whole = count_claims(dataset, labels.resolve(dataset))
    monkeypatch.setattr("claimsift.sources.dataset.PART_CLAIMS", 200)
    dataset = dataset_of(tmp_path, **{name: rows.reverse() for name, rows in tables.items()})
    assert len(dataset.parts(None, by="patient_id")) == 4
    parted = count_claims(dataset, labels.resolve(dataset))
    for name in whole.claims:
        assert_frame_equal(parted.claims[name], whole.claims[name])
    for name in whole.patients:
        assert_frame_equal(parted.patients[name], whole.patients[name])
    assert_frame_equal(parted.map.points, whole.map.points)
    distinct = (
        tables["claims"].group_by("provider_id").agg(pl.col("patient_id").n_unique()).sort("provider_id")
    )
    assert parted.providers["patients"].to_list() == distinct["patient_id"].to_list()


def test_public_files_count_each_provider_year_once(show, tmp_path):
    lines = pl.DataFrame(
        {
            "provider_id": ["9001", "9001", "9002"],
            "period": 2020,
            "code": ["A", "B", "A"],
            "paid": [10, 20, 400],
        }
    )
    totals = pl.DataFrame({"provider_id": ["9001", "9001"], "period": [2020, 2021], "paid": [50, 70]})
    excluded = pl.DataFrame({"provider_id": "9002", "rule": "1128a1", "exclusion_date": [date(2022, 3, 1)]})
    dataset = dataset_of(tmp_path, part_b_lines=lines, part_b_totals=totals, exclusions=excluded)
    assert count_public(dataset, labels.resolve(dataset)).providers == 2
    tab = show(dataset)
    assert table(tab, "Years and labels") == {
        "2020": ["2", "$450", "1", "50.00%", "0"],
        "2021": ["1", "$70", "0", "0%", "0"],
    }
    assert table(tab, "Top codes by dollars")["A"] == ["$410", "95.35%", "100.00%", "33.33%"]


def test_no_billing_is_refused(tmp_path):
    tables = simulated()
    later = dataset_of(tmp_path, **tables).window(since=date(2030, 1, 1))
    for dataset, cause in [
        (later, "No claim starts"),
        (dataset_of(tmp_path, labels=tables["labels"]), "no billing"),
    ]:
        with pytest.raises(InputError, match=cause):
            write_profile(dataset, labels.resolve(dataset), tmp_path / "profile.html")


def test_quantiles_and_bands():
    amounts = np.random.default_rng(0).integers(50, size=999)
    tally = pl.DataFrame({"key": amounts}).group_by("key").len("count")
    shares = [0.5, 0.99, 1]
    assert quantiles(tally, shares) == np.quantile(amounts, shares, method="inverted_cdf").tolist()
    bands = pl.DataFrame({"paid": [-5, 0.5, 2, 499, 500, None]}, strict=False).select(
        amount_band(pl.col("paid"))
    )
    assert bands.to_series().to_list() == [0, 0, 2, 200, 500, None]


def test_the_sample_of_samples_is_the_sample_of_the_whole():
    providers = pl.DataFrame({"provider_id": map(str, range(5000)), "is_case": np.arange(5000) % 7 == 0})
    parts = pl.concat(maps.sample(part, 3) for part in providers.iter_slices(2500))
    assert_frame_equal(maps.sample(parts, 3), maps.sample(providers, 3))
    assert maps.sample(providers, 3)["is_case"].sum() == maps.MOST_CASES


def test_the_kaggle_profile_agrees_with_the_published_analysis(show, outside, tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "MOST_OTHERS", 30)
    monkeypatch.setattr(maps, "MOST_CASES", 10)
    tab = show(sources.load([outside / "kaggle" / "train"], tmp_path / "cache"))
    busiest = next(iter(table(tab, "Top providers, inpatient, by claims").values()))
    assert busiest == ["516", "1.27%", "$5.58M", "1.37%"]
    assert table(tab, "Top diagnoses, inpatient")["4019"][1] == "4.32%"
    assert table(tab, "Chronic conditions")["Diabetes"][1] == "60.19%"
    assert table(tab, "Heart failure against ischemic heart")["Heart failure only"][1] == "9.22%"
    assert table(tab, "Label balance")["Label file"] == ["506", "4,904", "0", "9.35%"]
    assert "longer than the stay on 17 claims" in tab.inner_text("#days")
    assert "BENE" not in tab.content()
