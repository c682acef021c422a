"""Files reach a worker whole, and every task lists all the files that it reads."""

import random
from functools import partial

import pytest

import claimsift
from claimsift.core import shipping, workers
from claimsift.core.norms import Norms
from claimsift.core.settings import Settings
from claimsift.findings.user_rules import read_rules
from claimsift.jobs.inputs import read_billing, read_labels
from claimsift.leads.analysis import analyse
from claimsift.sources.cache import store


def test_files_come_back_whole_from_only_their_own_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(shipping, "PIECE_BYTES", 100)
    files = {tmp_path / f"{size}.bin": random.Random(size).randbytes(size) for size in (30, 70, 250, 1, 99)}
    for path, content in files.items():
        path.write_bytes(content)
    fetched = []

    def fetch(content):
        fetched.append(len(content))
        return content

    unpacker = shipping.Unpacker(shipping.pack(list(files), lambda sent: partial(fetch, sent)), tmp_path)
    for path in files:
        path.unlink()
    assert unpacker.copy_of(tmp_path / "99.bin").read_bytes() == files[tmp_path / "99.bin"]
    assert fetched == [100, 50]
    assert {path: unpacker.copy_of(path).read_bytes() for path in files} == files
    assert sum(fetched) == 450


@pytest.mark.parametrize("kind", ["claims", "public"])
def test_a_part_is_sent_its_share_of_the_files_and_needs_no_other(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SPLIT_ROWS", 1)
    monkeypatch.setattr(store, "BUCKETS", 2)
    monkeypatch.setattr("claimsift.sources.claims.merge.PART_CLAIMS", 1)
    monkeypatch.setattr(
        store, "divide", lambda period, rows, limit, by: [store.Part(period, n, 2, by) for n in (0, 1)]
    )
    data, options, shares = tmp_path / "data", {}, []
    if kind == "claims":
        claimsift.simulate.plan(data, providers=60)
        options = {"mapping": data / "mapping.toml"}
    else:
        claimsift.simulate.public(data, providers=150, years=[2022, 2023], programs=["part_b"])

    def strictly(function, items, reads):
        shares.append([set(reads(item)) for item in items])
        for position, item in enumerate(items):
            with workers.reading_copies({path: path for path in reads(item)}.__getitem__):
                outcome = function(item)
            yield position, outcome

    with workers.scheduled_by(strictly):
        dataset = read_billing(data, tmp_path / "cache", settings := Settings.of(**options))
        analyse(
            dataset, read_labels(dataset, settings), Norms(), tmp_path / "details", None, read_rules(None)
        )
        claimsift.prepare(data, tmp_path / "paper.parquet", "paper", tmp_path / "cache", **options)
    shares = list(filter(any, shares))  # The input files are not sent.
    assert shares
    assert all(first - second and second - first for first, second in shares)


def test_outcomes_come_in_order_however_they_finish():
    with workers.scheduled_by(lambda function, items, _: [(n, function(items[n])) for n in (2, 0, 3, 1)]):
        assert list(workers.map_parts(str.upper, "abcd", "Testing", lambda _: ())) == list("ABCD")
