"""Patient data is for its owner alone, and does not outlive a job that was stopped."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

import claimsift
from claimsift.cases.store import Store
from tests.sources.samples import kaggle_claims

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has neither modes nor SIGTERM")


@pytest.fixture
def claims(tmp_path):
    earlier = os.umask(0o022)
    (path := tmp_path / "claims.csv").write_text(kaggle_claims(range(30)) + "a,broken,row\n")
    yield path
    os.umask(earlier)


def access_for_others(*paths):
    return {path.stat().st_mode & 0o077 for path in paths}


def test_results_are_private_also_in_a_folder_that_was_open(claims, tmp_path):
    (out := tmp_path / "out").mkdir()
    claimsift.run(claims, out, skip_bad_rows=True)
    Store(out).key("test")
    assert (out / "rejected.csv").exists()
    assert access_for_others(out, *(path for path in out.rglob("*") if path.name[0] != ".")) == {0}


def test_a_folder_that_was_shared_with_a_group_stays_so(claims, tmp_path):
    (out := tmp_path / "out").mkdir(0o750)
    claimsift.run(claims, out, skip_bad_rows=True)
    assert (access_for_others(out), access_for_others(out / "leads.csv")) == ({0o050}, {0o040})


def test_single_files_are_private(claims, tmp_path):
    written = [
        *claimsift.prepare(claims, tmp_path / "a.parquet", cache=tmp_path / "cache", skip_bad_rows=True),
        *claimsift.prepare(claims, tmp_path / "b.parquet", "paper", skip_bad_rows=True),
        *claimsift.explore(claims, tmp_path / "c.html", skip_bad_rows=True),
    ]
    assert (len(written), access_for_others(*written, tmp_path / "cache")) == (6, {0})


@pytest.mark.parametrize(
    "job", ["inspect(path)", "prepare(path, scratch + '/t.parquet', skip_bad_rows=True)"]
)
def test_sigterm_leaves_no_rows_behind(claims, tmp_path, job):
    (scratch := tmp_path / "scratch").mkdir()
    script = f"""
import sys, claimsift
from claimsift.core import progress
path, scratch = sys.argv[1:]
def wait(stage, done, total):
    if stage == "Netting claims":
        print(flush=True)
        sys.stdin.read()
with progress.listening(wait):
    claimsift.{job}
"""
    command, pipe = [sys.executable, "-c", script, claims, scratch], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=os.environ | {"TMPDIR": str(scratch)}
    ) as process:
        process.stdout.readline()
        assert list(scratch.rglob("*.parquet"))
        while process.poll() is None:  # a signal that comes just before the read does not interrupt it
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
    assert (process.returncode, list(scratch.iterdir())) == (128 + signal.SIGTERM, [])
