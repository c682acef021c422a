"""Random files, cut up and shuffled at random, against sums kept while they were made."""

import gzip
import random
from collections import Counter

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from claimsift.sources import ReadOptions, dataset, load
from claimsift.sources.cache import store
from claimsift.sources.claims import merge
from claimsift.sources.merge import public
from claimsift.sources.readers import delimited
from tests.sources.samples import PART_B_HEADER

MAPPING = (
    '[claims]\nclaim_id = "id"\nprovider_id = "doc"\npatient_id = "who"\nstart_date = "day"\n'
    'code = "cpt"\npaid = "usd"\n'
)


def claim_rows(draw):
    """Claims of several lines, some reversed, some adjusted and some given twice."""
    rows, cents = [], Counter()
    for claim in range(120):
        provider, fate = f"P{draw.randrange(30)}", draw.random()
        visit = f"C{claim},{provider},B{draw.randrange(40)},2020-03-{draw.randint(1, 28):02}"
        lines = [(code, draw.randint(500, 99999)) for code in draw.sample(range(99201, 99216), 1 + claim % 3)]
        if fate < 0.1:
            lines += [(code, -amount) for code, amount in lines]
        elif fate < 0.2:
            lines.append((lines[0][0], -100))
        cents[provider] += sum(amount for _, amount in lines)
        rows += [f"{visit},{code},{amount / 100:.2f}\n" for code, amount in lines] * (1 + (fate > 0.9))
    return "claims", "id,doc,who,day,cpt,usd\n", rows, cents


def public_rows(draw):
    rows, cents = [], Counter()
    for provider in map(str, range(9000000001, 9000000061)):
        for code in draw.sample(range(99201, 99216), draw.randint(1, 6)):
            services, average = draw.randint(11, 500), draw.randint(1, 99999)
            cents[provider] += services * average
            row = f'{provider},A,02115,Cardiology,{code},"a, b",O,11,{services},{average / 100:.2f},1\n'
            rows += [row] * draw.choice([1, 1, 1, 2])
    return "part_b_lines", PART_B_HEADER, rows, cents


def loaded(folder, header, files):
    folder.mkdir()
    for number, rows in enumerate(files):
        text = (header + "".join(rows)).encode()
        (folder / f"{number}.csv").write_bytes(gzip.compress(text) if number % 2 else text)
    (folder / "mapping.toml").write_text(MAPPING)
    return load([folder], folder / "cache", ReadOptions(year=2020, mapping=folder / "mapping.toml"))


def rows_by_part(data, table):
    rows = pl.concat(data.scan(table, part).collect() for part in data.parts(data.periods[0]))
    return rows.drop("source_file", "source_line", strict=False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [claim_rows, public_rows])
def test_dollars_and_rows_survive_any_order_split_and_partition(tmp_path, monkeypatch, make, seed):
    draw = random.Random(seed)
    table, header, rows, cents = make(draw)
    whole = loaded(tmp_path / "whole", header, [rows])

    draw.shuffle(rows)
    cuts = sorted(draw.sample(range(len(rows)), 2))
    files = [rows[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(store, "SPLIT_ROWS", 1)
    monkeypatch.setattr(store, "BUCKETS", 2)
    limits = {dataset: "PART_ROWS PART_CLAIMS", merge: "PART_CLAIMS NETTING_ROWS", public: "_MERGE_ROWS"}
    expected = {name: rows_by_part(whole, name) for name in (table, "claim_lines")}
    for module, names in limits.items():
        for name in names.split():
            monkeypatch.setattr(module, name, 25 * 2**seed)
    scattered = loaded(tmp_path / "scattered", header, files)

    assert len(scattered.parts(scattered.periods[0])) > 1
    assert sum(file.rows for file in scattered.files) == whole.files[0].rows == len(rows)
    for name, same in expected.items():
        found = rows_by_part(scattered, name)
        assert_frame_equal(found.sort(pl.col(pl.String)), same.sort(pl.col(pl.String)))
        if scattered.has(name):
            totals = found.group_by("provider_id").agg((100 * pl.col("paid").sum()).round())
            assert dict(totals.rows()) == +cents
