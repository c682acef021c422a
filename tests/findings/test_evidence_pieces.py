"""Evidence is merged and marked a range of providers at a time, which must change nothing."""

import polars as pl

from claimsift import Results, labels, simulate, sources
from claimsift.core.norms import Norms
from claimsift.findings import find, search, table
from claimsift.findings.batch import Batch
from claimsift.jobs.previous import mark_new_lines
from claimsift.jobs.results import EVIDENCE
from claimsift.simulate.health_plan.files import MAPPING_FILE


def test_any_number_of_ranges_gives_the_same_findings_and_new_lines(tmp_path, monkeypatch):
    simulate.plan(data := tmp_path / "data", providers=100)
    dataset = sources.load([data], tmp_path / "cache", sources.ReadOptions(mapping=data / MAPPING_FILE))
    exclusions = labels.resolve(dataset).exclusions
    whole = find(dataset, exclusions, Norms())
    monkeypatch.setattr(table, "_LINES_AT_ONCE", 1000)
    pieces = find(dataset, exclusions, Norms())
    assert len(table.provider_ranges(whole.evidence)) > 3
    assert all(
        getattr(pieces, name).equals(getattr(whole, name)) for name in ("table", "evidence", "dollars")
    )

    is_late = pl.col("service_date").dt.month() > 9
    whole.evidence.filter(~is_late).write_parquet(tmp_path / EVIDENCE, mkdir=True)
    marked = mark_new_lines(whole.evidence, Results(tmp_path))
    assert marked["is_new"].any()
    assert marked.select((pl.col("is_new") == (is_late & pl.col("amount").is_not_null())).all()).item()


def test_a_few_picked_rows_do_not_keep_their_whole_batch_in_memory():
    ids = pl.select(claim_id=pl.format("a claim id too long to lie inline {}", pl.int_range(100_000)))
    (picked,) = search._apply([lambda _: ids[[5, 99_000]]], Batch(None, None, None))
    assert picked.equals(ids[[5, 99_000]])
    assert picked.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size() < 10_000
