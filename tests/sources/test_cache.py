import os
import shutil
import subprocess
import sys

import pytest

from claimsift.core.errors import InputError
from claimsift.sources import Dataset, load
from claimsift.sources.discovery import RESULTS_MARKER
from tests.sources.samples import PART_B, PART_B_HEADER, PART_B_PAID, PART_B_ROWS, paid

CHANGED = {"b_2019.csv": PART_B_HEADER + PART_B_ROWS[2]}


def first_chunk(dataset):
    return dataset.cache / dataset.stored[0].chunks[0].path


def test_an_entry_is_reused_until_its_input_changes(read):
    first = read({"b_2019.csv": PART_B})
    written = first_chunk(first).stat().st_mtime_ns
    assert read({}) == first
    assert first_chunk(first).stat().st_mtime_ns == written
    assert paid(read(CHANGED)) == 110
    assert not first_chunk(first).exists()


def lose_power(chunk):
    """The size and time reached the disk, and the content did not."""
    status = chunk.stat()
    chunk.write_bytes(bytes(status.st_size))
    os.utime(chunk, ns=(status.st_atime_ns, status.st_mtime_ns))


def edit_unseen(path, old, new):
    """Change a file, and leave its size and time of modification as they were."""
    status, content = path.stat(), path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new, 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_an_edit_that_keeps_the_size_and_time_is_seen(read, write):
    read({"b_2019.csv": PART_B})
    edit_unseen(write({}) / "b_2019.csv", b"50.25", b"60.25")
    assert paid(read({})) == PART_B_PAID + 400


DAMAGE = {
    "cut": lambda chunk: chunk.write_bytes(chunk.read_bytes()[:100]),
    "deleted": lambda chunk: chunk.unlink(),
    "zeroed": lose_power,
    "changed inside": lambda chunk: edit_unseen(chunk, chunk.read_bytes()[40:80], b"x" * 40),
    "changed index": lambda chunk: edit_unseen(chunk.with_name("entry.json"), b"4589.0", b"4588.0"),
    "no index": lambda chunk: chunk.with_name("entry.json").unlink(),
    "cut index": lambda chunk: chunk.with_name("entry.json").write_text('{"members": ['),
    "empty index": lambda chunk: chunk.with_name("entry.json").write_text("{}"),
    "never put in place": lambda chunk: chunk.parent.rename(chunk.parent.with_suffix(".draft")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt(read, damage):
    DAMAGE[damage](first_chunk(read({"b_2019.csv": PART_B})))
    assert paid(dataset := read({})) == dataset.files[0].paid == PART_B_PAID


def test_results_keep_their_entries_until_they_are_replaced(read, write, tmp_path):
    (tmp_path / RESULTS_MARKER).touch()
    saved, draft = tmp_path / "details/dataset.json", tmp_path / ".draft/details/dataset.json"
    for path in (saved, draft):
        path.parent.mkdir(parents=True)
    first = read({"b_2019.csv": PART_B})
    first.save(saved)
    read(CHANGED).save(draft)  # a run that fails at its very end
    draft.unlink()
    with pytest.raises(InputError):
        read({"b_2019.csv": PART_B.replace("50.25", "oops")})
    last = read(CHANGED)  # a backtest, which saves no dataset
    assert paid(Dataset.open(saved, first.cache)) == PART_B_PAID
    last.save(saved)
    read({})
    assert not first_chunk(first).exists()


def test_a_saved_dataset_outlives_its_input_and_can_be_moved(read, write, tmp_path):
    read({"b_2019.csv": PART_B}).save(tmp_path / "dataset.json")
    shutil.rmtree(write({}))
    moved = (tmp_path / "cache").rename(tmp_path / "moved")
    dataset = Dataset.open(tmp_path / "dataset.json", moved)
    assert paid(dataset) == PART_B_PAID
    DAMAGE["cut"](first_chunk(dataset))
    with pytest.raises(InputError, match="Run claimsift on the files again"):
        Dataset.open(tmp_path / "dataset.json", moved)


def test_two_processes_share_a_cache(write, tmp_path):
    folder = write({f"b_{year}.csv": PART_B for year in range(2012, 2024)})
    script = (
        "import sys; from claimsift.sources import load; print(flush=True); input();"
        "print(load(sys.argv[1:2], sys.argv[2]).scan('part_b_lines').collect()['paid'].sum())"
    )
    command = [sys.executable, "-c", script, folder, tmp_path]
    both = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:  # both are ready, and start together
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert [float(process.communicate()[0]) for process in both] == [12 * PART_B_PAID] * 2
    assert paid(load([folder], tmp_path)) == 12 * PART_B_PAID
    assert sum(path.is_dir() for path in tmp_path.iterdir()) == 2 * 12


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on a file's size to set")
def test_a_failed_write_is_not_blamed_on_the_input(write, tmp_path):
    script = (
        "import resource; from claimsift.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); main()"
    )
    command = [sys.executable, "-B", "-c", script, "run", write({"b_2019.csv": PART_B}), "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "could not write to its cache" in done.stderr
    assert "b_2019.csv" not in done.stderr
