"""Machines on which nothing can be written, or OpenMP is missing."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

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
    # Some builds of Python bring their own OpenMP, so a copy of LightGBM asks for one that no machine has.
    copy = shutil.copytree(Path(find_spec("lightgbm").origin).parent, tmp_path / "lightgbm")
    library = copy / "lib/lib_lightgbm.so"
    library.write_bytes(library.read_bytes().replace(b"libgomp.so.1", b"libnone.so.1"))
    claimsift.simulate.claims(tmp_path / "labelled", providers=20)
    claimsift.simulate.claims(tmp_path / "unlabelled", providers=20, labels=False)
    *errors, scored = python(WITHOUT_OPENMP, tmp_path)
    assert ["apt-get install libgomp1" in error for error in errors] == [True] * 3
    assert not list((tmp_path / "refused").rglob("*.parquet"))
    assert scored == "20"


def test_the_check_for_openmp_does_not_import_lightgbm(tmp_path):
    code = (
        "import sys; from claimsift.core.openmp import require_openmp; require_openmp(); print(*sys.modules)"
    )
    assert not {"lightgbm", "sklearn", "pandas"} & set(python(code, tmp_path)[0].split())
