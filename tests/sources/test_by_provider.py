"""The copy of large claim tables in order of provider."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import claimsift
from claimsift import simulate, sources
from claimsift.simulate.health_plan.files import MAPPING_FILE
from claimsift.sources import Dataset, ReadOptions
from claimsift.sources.cache import store
from claimsift.sources.claims import by_provider


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    simulate.plan(folder / "data", providers=100)
    return sources.load(
        [folder / "data"], folder / "cache", ReadOptions(mapping=folder / "data" / MAPPING_FILE)
    )


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(by_provider, "FEWEST_ROWS", 1)


def test_small_tables_are_not_copied(plan):
    assert by_provider.with_provider_order(plan) == plan


def test_a_disk_without_room_for_the_copy_leaves_the_dataset_whole(plan, any_size, monkeypatch):
    def refuse(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", refuse)
    before = sorted(plan.cache.iterdir())
    assert by_provider.with_provider_order(plan) == plan
    assert sorted(plan.cache.iterdir()) == before


@pytest.mark.parametrize("table", ["claims", "claim_lines"])
@pytest.mark.parametrize(("count", "window"), [(4, {}), (64, {}), (16, {"until": date(2025, 5, 31)})])
def test_each_share_of_the_providers_has_the_same_rows(plan, any_size, monkeypatch, table, count, window):
    monkeypatch.setattr(by_provider, "PART_ROWS", 100)
    plain = plan.window(**window)
    copied = by_provider.with_provider_order(plain)
    parts = [store.Part(None, index, count) for index in range(count)]
    was, now = (
        pl.concat(each.scan(table, part).with_columns(part=part.index) for part in parts).collect()
        for each in (plain, copied)
    )
    assert 0 < len(now) <= plan.scan(table).collect().height - bool(window)
    key = ["provider_id", "claim_id", "source_line"]
    assert_frame_equal(was.sort(key), now.sort(key))


def test_results_read_a_provider_from_the_copy_and_drop_it_with_its_claims(any_size, tmp_path):
    def run(providers):
        claimsift.run(simulate.claims(tmp_path / "data", providers=providers, labels=False), tmp_path / "out")
        return Dataset.open(tmp_path / "out/details/dataset.json", tmp_path / "out/cache")

    first = run(30)
    claims = first.scan("claims").collect()
    provider = claims["provider_id"][0]
    for table in first.stored:
        for chunk in table.chunks if table.table == "claims" else ():
            (first.cache / chunk.path).unlink()
    assert first.rows_of("claims", provider).equals(claims.filter(provider_id=provider))

    copy = first.cache / first.by_provider[0].chunks[0].path
    run(31)
    assert not copy.exists()
