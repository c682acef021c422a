import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift import simulate, sources
from claimsift.core.norms import Norms
from claimsift.findings import find
from claimsift.findings.rule import Summed


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    simulate.plan(folder / "files")
    options = sources.ReadOptions(mapping=folder / "files" / "mapping.toml")
    return sources.load([folder / "files"], folder / "cache", options)


def test_tallies_that_are_added_up_between_batches_give_the_same_findings(plan, monkeypatch):
    whole = find(plan, pl.DataFrame(), Norms())
    monkeypatch.setattr("claimsift.sources.dataset.PART_CLAIMS", plan.scan("claims").collect().height // 3)
    add_up, saved = Summed.add_up, []

    def counting(summed, tables):
        total = add_up(summed, tables)
        saved.append(sum(map(len, tables)) - len(total))
        return total

    monkeypatch.setattr(Summed, "add_up", counting)
    parted = find(plan, pl.DataFrame(), Norms())
    assert sum(saved) > 0
    assert {"modifier_misuse", "upcoding", "excess_units", "excessive_services"} <= set(whole.table["kind"])
    assert_frame_equal(parted.table, whole.table)
    assert_frame_equal(parted.evidence, whole.evidence)
