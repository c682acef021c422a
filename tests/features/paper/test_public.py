import statistics
from collections import defaultdict
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from claimsift.core.errors import InputError
from claimsift.features.paper import public_tables, write_paper_tables
from claimsift.labels import resolve
from claimsift.sources import load
from tests.frames import dataset_of

COLUMNS = {
    "part_b": ["services", "patients", "patient_days", "average_charged", "average_paid"],
    "part_d": ["patients", "claims", "fills", "days_supplied", "paid"],
    "dmepos": ["suppliers", "patients", "claims", "services", "average_charged", "average_paid"],
}


def lines(program, count=150):
    random = np.random.default_rng(list(COLUMNS).index(program))

    def sometimes(value):
        return value if random.random() < 0.9 else None

    rows = []
    for provider in random.integers(30, size=count):
        row = {name: random.uniform(11, 500) for name in COLUMNS[program]}
        rows.append(
            row
            | {
                "provider_id": sometimes(f"9{provider:09}"),
                "period": int(random.integers(2014, 2016)),
                "specialty": "Urology" if random.random() < 0.1 else ["Podiatry", "Neurology"][provider % 2],
                "gender": ["F", "M", None][provider % 3],
                "code": sometimes("99213"),
                "is_drug": bool(random.random() < 0.2),
                "patients": sometimes(row["patients"]),
            }
        )
    return pl.DataFrame(rows)


def plain_table(program):
    """The papers' recipe, a row at a time."""
    groups = defaultdict(list)
    for row in lines(program).to_dicts():
        if row["provider_id"] and row["code"] and not (program == "part_b" and row["is_drug"]):
            categories = [row["specialty"]] if program == "part_d" else [row["specialty"], row["gender"]]
            groups[row["provider_id"], row["period"], *categories].append(row)
    table = defaultdict(list)
    for key, rows in groups.items():
        for column in COLUMNS[program]:
            xs = [row[column] or 5 for row in rows]
            deviation = statistics.stdev(xs) if len(xs) > 1 else 0
            table[key] += [statistics.mean(xs), sum(xs), statistics.median(xs), deviation, min(xs), max(xs)]
    return list(table.items())


def plain_combined():
    part_b, part_d, dmepos = map(plain_table, COLUMNS)
    return [
        (key, b + d + e)
        for key, b in part_b
        for d_key, d in part_d
        for e_key, e in dmepos
        if key[:2] == d_key[:2] == e_key[:2]
    ]


EXCLUDED = next(key[0] for key, _ in plain_table("part_b") if key[1] == 2014)


@pytest.fixture
def everything(tmp_path, monkeypatch):
    monkeypatch.setattr("claimsift.sources.dataset.PART_ROWS", 120)
    excluded = {"provider_id": [EXCLUDED], "rule": "1128a1", "exclusion_date": date(2015, 2, 20)}
    tables = {f"{program}_lines": lines(program) for program in COLUMNS}
    return dataset_of(tmp_path / "cache", exclusions=excluded, **tables)


@pytest.mark.parametrize(
    ("name", "width"), [("part_b", 30), ("part_d", 30), ("dmepos", 36), ("combined", 96)]
)
def test_tables_agree_with_a_plain_computation(everything, name, width):
    def in_order(rows):
        return sorted(rows, key=lambda row: (str(row[0]), np.round(row[1], 6).tolist()))

    table = public_tables(everything)[name]
    found = in_order((row[:-width], row[-width:]) for row in table.collect().rows())
    expected = in_order(plain_combined() if name == "combined" else plain_table(name))
    assert len(everything.parts(2014)) > 1
    assert len(table.numbers) == width
    assert [key for key, _ in found] == [key for key, _ in expected]
    np.testing.assert_allclose([row for _, row in found], [row for _, row in expected])


def year_of_part_b(year, **more):
    numbers = {name: [1.0, 10.0, 100.0] for name in COLUMNS["part_b"]}
    return pl.DataFrame(
        {"provider_id": "1", "period": year, "specialty": "A", "code": list("XYZ"), **numbers, **more}
    )


def test_a_year_without_a_drug_flag_takes_the_nearest_years(tmp_path):
    years = [
        year_of_part_b(2012),
        year_of_part_b(2013, is_drug=[True, False, False]).head(2),
        year_of_part_b(2014, is_drug=[False, True, True]),
    ]
    first, *others = (dataset_of(tmp_path, part_b_lines=year) for year in years)
    alone = public_tables(first)["part_b"]
    assert alone.collect()["services_sum"].to_list() == [111]
    assert "drug rows were kept" in alone.notes[-1]
    stored = tuple(table for dataset in (first, *others) for table in dataset.stored)
    together = public_tables(replace(first, stored=stored))["part_b"]
    assert together.collect()["services_sum"].to_list() == [10, 10, 1]
    assert together.notes[-1].startswith("Part B of 2012 has no drug flag, so each code took")


def test_a_column_that_the_files_lack_is_left_out_and_named(tmp_path):
    table = public_tables(dataset_of(tmp_path, part_d_lines=lines("part_d").drop("fills")))["part_d"]
    assert len(table.numbers) == 24
    assert table.notes == ("Part D: left out because the files lack them: fills.",)


def test_summaries_stand_in_for_line_files(tmp_path):
    totals = {
        "provider_id": ["2", "1"],
        "period": 2019,
        "specialty": "A",
        "patients": [20, None],
        "paid": [None, 9],
    }
    alone = public_tables(dataset_of(tmp_path, part_b_totals=totals))["part_b"]
    assert alone.collect().rows() == [("1", 2019, "A", 5, 9), ("2", 2019, "A", 20, 0)]
    both = dataset_of(tmp_path, part_b_totals=totals, part_b_lines=lines("part_b"))
    assert public_tables(both, summaries=True)["part_b"].numbers == ("patients", "paid")
    assert public_tables(both)["part_b"].notes == ("Part B: left out because they have no line file: 2019.",)


def test_no_billing_is_refused(tmp_path):
    with pytest.raises(InputError, match="files of a Medicare program"):
        public_tables(dataset_of(tmp_path))


def test_written_tables_are_labelled_and_one_hot(everything, tmp_path):
    out = tmp_path / "out [1]" / "t.parquet"
    paths = write_paper_tables(everything, resolve(everything, rules="neural"), out)
    assert [path.name for path in paths] == ["t.parquet", *(f"t.{program}.parquet" for program in COLUMNS)]
    assert set(out.parent.iterdir()) == set(paths)
    combined, part_b = (pl.read_parquet(path, glob=False) for path in paths[:2])
    assert (combined.height, combined.width) == (len(plain_combined()), 3 + 96 + 5)
    assert part_b.columns[:4] == ["provider_id", "period", "label", "services_mean"]
    assert part_b.filter(label=1).select("provider_id", "period").unique().rows() == [(EXCLUDED, 2014)]
    keys = [key for key, _ in plain_table("part_b")]
    for column in part_b.columns[-5:]:
        assert part_b[column].sum() == sum(column.split("=")[1] in key for key in keys) > 0


def test_a_failure_leaves_earlier_tables_untouched(everything, tmp_path):
    out = tmp_path / "out" / "t.parquet"
    labels = resolve(everything)
    out.parent.mkdir()
    out.write_text("earlier")
    [lost, *_] = (
        chunk for table in everything.stored if table.table == "dmepos_lines" for chunk in table.chunks
    )
    (everything.cache / lost.path).unlink()
    with pytest.raises(FileNotFoundError):
        write_paper_tables(everything, labels, out)
    assert [path.read_text() for path in out.parent.iterdir()] == ["earlier"]


def test_the_first_release_of_2012(outside, tmp_path):
    table = public_tables(load([outside / "partb_lines" / "head_2012"], tmp_path))["part_b"]
    assert (table.collect().height, table.categories) == (2_151, ("specialty", "gender"))
