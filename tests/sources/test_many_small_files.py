import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift import simulate, sources
from claimsift.sources import Part
from claimsift.sources.cache import store


def test_many_small_files_are_stored_as_one_and_lose_nothing(tmp_path):
    files = simulate.public(tmp_path / "whole", providers=100, years=[2023], programs=["part_b"])
    (lines,) = (path for path in files if path.stem.endswith("_Svc"))
    rows = pl.read_csv(lines, infer_schema=False)
    (tmp_path / "pieces").mkdir()
    for number, piece in enumerate(rows.iter_slices(len(rows) // 60)):
        piece.write_csv(tmp_path / "pieces" / f"{lines.stem}_piece{number:05}.csv")
    whole, pieces = (sources.load([path], tmp_path / "cache") for path in (lines, tmp_path / "pieces"))
    assert [len(each.chunks) for each in pieces.stored if each.table == "part_b_lines"] == [1]
    assert_frame_equal(pieces.scan("part_b_lines"), whole.scan("part_b_lines"), check_row_order=False)


@pytest.mark.parametrize("part", [None, Part(None, 1, 4, "patient_id"), Part(None, 5, 32, "patient_id")])
def test_one_scan_of_several_tables_tells_each_rows_table(tmp_path, monkeypatch, part):
    monkeypatch.setattr(store, "SPLIT_ROWS", 100)
    tables, expected = [], []
    for position, size in enumerate([3, 0, 900, 1, 40, 500]):
        rows = pl.select(patient_id=pl.int_range(size).cast(pl.String), table=pl.repeat(position, size))
        writer = store.Writer(tmp_path, f"table{position}", ["patient_id"], True)
        writer.add(rows)
        tables.append(store.Stored("claims", None, tuple(rows.columns), writer.finish()))
        shares = store.share_of(rows["patient_id"]).cast(pl.Int32) if size else pl.Series([], dtype=pl.Int32)
        expected += rows.filter(shares % part.count == part.index if part else True).rows()
    columns = {"patient_id": pl.String, "table": pl.Int32}
    scanned = store.scan(tmp_path, tables, columns, part, position_as="position").drop("table")
    assert sorted(scanned.collect().rows()) == sorted(expected)
    late = scanned.filter(pl.col("patient_id") > "4").collect(engine="streaming")
    assert sorted(late.rows()) == sorted(row for row in expected if row[0] > "4")
