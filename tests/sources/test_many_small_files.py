import polars as pl
from polars.testing import assert_frame_equal

from claimsift import simulate, sources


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
