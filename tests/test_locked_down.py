"""Machines on which nothing can be written, or OpenMP is missing."""

import os
import subprocess
import sys

import pytest

import claimsift

WITHOUT_OPENMP = """
import claimsift
from claimsift.web.state import libraries

for job in (claimsift.run, claimsift.backtest, lambda *both: claimsift.study.run("claims", *both)):
    try:
        job("labelled", "refused")
    except claimsift.InputError as error:
        print(error)
libraries.load()
print(len(claimsift.run("unlabelled", "results").scores))
"""


def python(code, folder, **environment):
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = (
        os.environ | {"PYTHONPATH": paths} | {name: str(value) for name, value in environment.items()}
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.skipif(os.name == "nt", reason="Windows has another folder for caches")
def test_a_kernel_runs_where_no_folder_is_writable(tmp_path):
    # Root may write anywhere, but nobody can make a folder where a file is.
    (blocked := tmp_path / "__pycache__").touch()
    (tmp_path / "sums.py").write_text(
        "from claimsift.learn.jit import kernel\n@kernel\ndef twice(x): return 2 * x"
    )
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    assert python("import sums; print(sums.twice(21))", tmp_path, **homes) == ["42"]


@pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's loader")
def test_without_openmp_labelled_jobs_stop_before_reading_and_others_run(tmp_path):
    (tmp_path / "libgomp.so.1").touch()
    claimsift.simulate.claims(tmp_path / "labelled", providers=20)
    claimsift.simulate.claims(tmp_path / "unlabelled", providers=20, labels=False)
    *errors, scored = python(WITHOUT_OPENMP, tmp_path, LD_LIBRARY_PATH=tmp_path)
    assert ["apt-get install libgomp1" in error for error in errors] == [True] * 3
    assert not list((tmp_path / "refused").rglob("*.parquet"))
    assert scored == "20"
