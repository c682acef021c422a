"""Follow a results folder from one run to the next."""

import gc
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread

from claimsift.core.errors import InputError
from claimsift.jobs.folder import RUNS
from claimsift.web.state.run import Run, run_stamp


class Watcher:
    """Gives the run that a folder holds now, and warms up each new one in the background."""

    def __init__(self, folder: Path, warm_up: Callable[[Run], Iterator[object]]) -> None:
        self._steps = warm_up
        self._folder, self._lock, self._closed = folder, Lock(), Event()
        self._run, self._is_first = _open(folder), True
        self._kept: Run | None = None

    def current(self) -> Run:
        """The latest run."""
        with self._lock:
            if not self._run.is_current():
                self._run, self._is_first = _open(self._folder), False
                self.start()
            return self._run

    def kept(self, number: str) -> Run | None:
        """One of the folder's kept runs. The last that was asked for stays in memory."""
        if not (number.isdecimal() and len(number) < 10):
            return None
        run, folder = self._kept, self._folder / RUNS / number
        if not (run and run.folder == folder and run.is_current()):
            run = self._kept = Run(folder) if run_stamp(folder) else None
        return run

    def start(self) -> None:
        """Begin to warm up."""
        self._run.is_warming_up = True
        Thread(target=self._warm_up, args=[self._run], daemon=False).start()

    def close(self) -> None:
        """Stop warming up after the step in hand."""
        self._closed.set()

    def _warm_up(self, run: Run) -> None:
        # Nothing that fails here is kept, so the page that needs it meets the same error and shows it.
        with suppress(Exception):
            for _ in self._steps(run):
                if self._closed.is_set() or run is not self._run:
                    return
        run.is_warming_up = False
        if not self._is_first:
            gc.collect()  # The run before may hold a gigabyte of tables in reference cycles.


def _open(folder: Path) -> Run:
    while True:
        before = run_stamp(folder)
        try:
            return Run(folder)
        except OSError, InputError:
            if run_stamp(folder) == before:  # otherwise a job was moving its results in
                raise
