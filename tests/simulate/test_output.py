from functools import partial

import pytest

from claimsift import simulate, sources
from claimsift.core import progress
from claimsift.core.errors import InputError
from claimsift.simulate.programs.entries import PROGRAMS

public = partial(simulate.public, years=[2023])
tuva = partial(simulate.claims, layout="tuva")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("make", [public, simulate.claims, tuva, simulate.plan])
def test_the_seed_decides_every_byte(tmp_path, make):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        make(tmp_path / name, providers=60, seed=seed)
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")


@pytest.mark.parametrize("make", [public, simulate.claims, tuva])
def test_one_provider_is_enough(tmp_path, make):
    paths = make(tmp_path, providers=1)
    assert set(contents(tmp_path)) == {path.name for path in paths} | {"SIMULATED.md", ".truth.parquet"}


@pytest.mark.parametrize(
    ("make", "kinds"),
    [
        (
            public,
            {f"{program}_{grain}" for program in PROGRAMS for grain in ("lines", "totals")} | {"exclusions"},
        ),
        (simulate.claims, {"claims", "patients", "labels"}),
        (tuva, {"claims", "patients", "labels", "exclusions", "code_pairs"}),
    ],
)
def test_every_file_is_read_back_without_a_problem(tmp_path, make, kinds):
    make(tmp_path, providers=60)
    files = sources.inspect([tmp_path])
    assert {file.kind for file in files} == kinds
    assert [(file.path, file.problems) for file in files if file.problems or file.bad_rows] == []


def test_a_new_simulation_replaces_the_last_one_only_when_it_is_whole(tmp_path):
    simulate.claims(tmp_path, providers=5)
    before = contents(tmp_path)

    def interrupt(stage, done, total):
        if done == total:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        public(tmp_path, providers=5)
    assert contents(tmp_path) == before
    paths = public(tmp_path, providers=5)
    assert sorted(tmp_path.glob("*.csv")) == sorted(paths)


def test_made_up_files_are_never_mixed_with_other_files(tmp_path):
    (tmp_path / "UPDATED.csv").write_text("real")
    with pytest.raises(InputError, match=r"UPDATED\.csv, which no simulation wrote"):
        public(tmp_path, providers=5)
    with pytest.raises(InputError, match="Cannot write"):
        public(tmp_path / "UPDATED.csv", providers=5)
    assert contents(tmp_path) == {"UPDATED.csv": b"real"}


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (public, {"providers": 0}, "0 providers"),
        (public, {"seed": -1}, "seed"),
        (public, {"years": []}, "years"),
        (public, {"years": [19]}, "years"),
        (public, {"programs": ["part_c"]}, "part_c"),
        (simulate.claims, {"layout": "excel"}, "kaggle or tuva"),
    ],
)
def test_a_senseless_request_is_refused(tmp_path, make, options, message):
    with pytest.raises(InputError, match=message):
        make(tmp_path, **{"providers": 5} | options)
