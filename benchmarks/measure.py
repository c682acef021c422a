"""Time a job in a process of its own, and print the results as Markdown."""

import multiprocessing
import os
import platform
import shutil
import subprocess
import sysconfig
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

_SAMPLE_SECONDS = 0.05
_timed: list[float] = []


@dataclass(frozen=True)
class Measurement:
    """Wall time of the job's `timed` block, or else of all of it; peak memory in GB; and its result."""

    seconds: float
    memory: float
    result: Any


@contextmanager
def timed() -> Iterator[None]:
    """Within a measured job, count only the enclosed work, so that imports and start-up are left out."""
    start = time.perf_counter()
    yield
    _timed.append(time.perf_counter() - start)


def measure(job: Callable[..., Any], *arguments: Any) -> Measurement:
    """Run `job` in a new process, sampling the resident memory of it and all its children."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(sender, job, arguments))
    process.start()
    sender.close()
    watched, peak = psutil.Process(process.pid), 0
    while not receiver.poll(_SAMPLE_SECONDS):
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (watched, *watched.children(True))))
    try:
        seconds, result = receiver.recv()
    except EOFError:
        raise SystemExit(f"{job.__name__} failed, so nothing was measured.") from None
    finally:
        process.join()
    return Measurement(seconds, peak / 1e9, result)


def _run(sender: Connection, job: Callable[..., Any], arguments: Sequence[Any]) -> None:
    with timed():
        result = job(*arguments)
    sender.send((_timed[0], result))


def command(*words: str | Path) -> Measurement:
    """Measure the installed `claimsift` command from start to finish."""
    program = shutil.which("claimsift", path=sysconfig.get_path("scripts")) or "claimsift"
    return measure(_execute, program, *words)


def to_leads(scratch: Path, *inputs: Path, is_kept: bool = False) -> Measurement:
    """Measure `claimsift run` with nothing cached."""
    with TemporaryDirectory(dir=scratch) as folder:
        measured = command("run", *inputs, "--out", results := Path(folder, "results"))
        if is_kept:
            keep(results, inputs[0].parent)
    return measured


def results_of(files: Path) -> Path:
    """Where the results of a folder of simulated files are kept."""
    return files.with_name(f"results-{files.name}")


def keep(results: Path, files: Path) -> None:
    """Keep results for `benchmarks.app` to serve, which would otherwise make them again."""
    shutil.rmtree(results_of(files), ignore_errors=True)
    results.rename(results_of(files))


def _execute(*words: str | Path) -> None:
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def count_rows(*paths: Path) -> int:
    """The lines of CSV files, less their headers."""
    rows = -len(paths)
    for path in paths:
        with path.open("rb") as file:
            rows += sum(block.count(b"\n") for block in iter(partial(file.read, 2**24), b""))
    return rows


def run_sections(parser: ArgumentParser, sections: dict[str, Callable[[Namespace], None]]) -> None:
    """Add the options that benchmarks share, and run the sections that the command line names."""
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all of them by default")
    parser.add_argument("--data", type=Path, required=True, help="where the simulated files are kept")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full size, for a quick trial")
    options = parser.parse_args()
    if not set(options.sections) <= set(sections):
        parser.error(f"choose sections from {', '.join(sections)}")
    options.data.mkdir(parents=True, exist_ok=True)
    print_machine()
    for name in options.sections or sections:
        sections[name](options)


def made_once(folder: Path, job: Callable[..., Any], *arguments: Any) -> Path:
    """Fill `folder` by `job(folder, *arguments)`, unless an earlier run finished doing so."""
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        measure(job, draft, *arguments)
        draft.rename(folder)
    return folder


def print_machine() -> None:
    """Say what the figures were measured on."""
    memory = psutil.virtual_memory().total / 1e9
    print(
        f"{os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}, Python {platform.python_version()}\n"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print one Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def print_measurements(title: str, measurements: dict[str, Measurement]) -> None:
    """Print a heading and each job's time and memory."""
    print(f"### {title}\n")
    rows = [(name, f"{each.seconds:.2f}", f"{each.memory:.2f}") for name, each in measurements.items()]
    print_table(("Job", "Seconds", "Peak GB"), rows)


def print_ratios(ratios: dict[str, float]) -> None:
    """Print a table of named ratios between measurements."""
    print_table(("Comparison", "Ratio"), ((name, f"{ratio:.2f}x") for name, ratio in ratios.items()))
