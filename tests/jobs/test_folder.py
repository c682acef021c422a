import subprocess
import sys

import pytest

from claimsift import InputError
from claimsift.jobs.folder import finish_move, replacing


def write(folder, text, fail=False):
    with replacing(folder) as draft:
        (draft.path / "model").mkdir()
        for name in ("leads.csv", "model/model.json", "manifest.json"):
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
    assert texts(tmp_path) == {"new" if move else "old"}
