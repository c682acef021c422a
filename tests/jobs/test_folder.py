import itertools
import os
import subprocess
import sys
import time

import pytest

from claimsift import InputError
from claimsift.jobs.folder import finish_move, replacing


def write(folder, text, fail=False):
    with replacing(folder) as draft:
        (draft.path / "model").mkdir()
        (draft.path / "runs" / text).mkdir(parents=True)
        for name in ("leads.csv", "model/model.json", "manifest.json", f"runs/{text}/leads.csv"):
            (draft.path / name).write_text(text)
        if fail:
            raise OSError("No space left on device")


def texts(folder):
    return {(folder / name).read_text() for name in ("leads.csv", "model/model.json", "manifest.json")}


def test_results_are_replaced_together_and_other_files_stay(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "cases.sqlite").write_text("mine")
    write(tmp_path, "new")
    assert texts(tmp_path) == {"new"}
    assert (tmp_path / "cases.sqlite").read_text() == "mine"
    assert [(tmp_path / "runs" / run / "leads.csv").read_text() for run in ("old", "new")] == ["old", "new"]


def test_a_failed_job_changes_nothing(tmp_path):
    write(tmp_path, "old")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, "new", fail=True)
    assert texts(tmp_path) == {"old"}
    assert sorted(tmp_path.rglob("*")) == before


def test_a_folder_of_other_files_is_refused_untouched(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(InputError, match="not claimsift's"):
        write(tmp_path, "new")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.docx"]


def test_a_second_job_on_one_folder_is_refused(tmp_path):
    with replacing(tmp_path), pytest.raises(InputError, match="Another claimsift job"):
        write(tmp_path, "second")


DIE_AT_A_MOVE = """
import itertools, os, sys
from pathlib import Path
from tests.jobs.test_folder import write
moves = itertools.count()
sys.addaudithook(lambda event, _: event == "os.rename" and next(moves) == int(sys.argv[2]) and os._exit(9))
write(Path(sys.argv[1]), "new")
"""


@pytest.mark.parametrize("move", range(5))
def test_a_kill_at_any_move_leaves_one_whole_run(tmp_path, request, move):
    write(tmp_path, "old")
    command = [sys.executable, "-c", DIE_AT_A_MOVE, tmp_path, str(move)]
    assert subprocess.run(command, cwd=request.config.rootpath).returncode == 9
    finish_move(tmp_path)
    assert texts(tmp_path) == {"new"}


@pytest.mark.parametrize("move", range(5))
@pytest.mark.parametrize("refusals", [1, 100])
def test_a_refused_move_never_costs_a_finished_run(tmp_path, monkeypatch, move, refusals):
    write(tmp_path, "old")
    moves, rename = itertools.count(), os.replace

    def scanned(*paths):
        if move <= next(moves) < move + refusals:
            raise PermissionError
        rename(*paths)

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(os, name, scanned)
        patch.setattr(time, "sleep", lambda _: None)
        if refusals == 1:
            write(tmp_path, "new")
        else:
            for text in ("new", "newer"):
                with pytest.raises(InputError, match="open in another program"):
                    write(tmp_path, text)
    if refusals > 1:
        finish_move(tmp_path)
    assert texts(tmp_path) == {"new"}
    assert sorted(path.name for path in tmp_path.glob("runs/*")) == ["new", "old"]
