"""Get the outcomes of many fits: from the log if they were done, or else on all cores or a cluster."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import cache, partial
from itertools import groupby
from multiprocessing.pool import ThreadPool
from pathlib import Path
from time import monotonic
from typing import Any

import polars as pl
from threadpoolctl import ThreadpoolController

from claimsift import learn
from claimsift.core import progress, workers
from claimsift.core.errors import InputError
from claimsift.core.files import atomic_write
from claimsift.study.data import tables
from claimsift.study.execution import fit_log
from claimsift.study.execution.fit import FITS, Finished, Fit, Outcome, perform

#: A cluster's task holds this many fits of one sample and learner, which then share their bins.
_FITS_IN_A_TASK = 12
#: A network shares no bins, and on a table of more rows than this it is a task by itself.
_MANY_ROWS = 100_000


class Scheduler:
    """Does each distinct fit once, however many cells ask for it and however often the study is begun."""

    def __init__(self, folder: Path, rows: int, *, is_on_cluster: bool) -> None:
        self.folder, self._rows, self._is_on_cluster = folder.resolve(), rows, is_on_cluster
        (folder / FITS).mkdir(exist_ok=True)
        self._done = fit_log.read(folder)

    def outcomes(self, fits: Sequence[Fit], stage: str) -> list[Outcome]:
        """The outcome of each fit, in order."""
        waiting = {fit.key: fit for fit in fits if not self._has(fit)}
        if waiting:
            ordered = sorted(waiting.values(), key=lambda fit: (fit.sample, fit.learner))
            work, tasks = partial(_perform, self.folder), self._tasks(ordered)
            with self._cores(), _time_left():
                for _, task in workers.as_finished(work, tasks, stage, self._table_of):
                    for finished in task:
                        self._keep(waiting[finished.key], finished)
        return [self._done[fit.key] for fit in fits]

    def _table_of(self, task: list[Fit]) -> list[Path]:
        return [tables.path_of(self.folder / tables.TABLES, task[0].sample.table)]

    def _keep(self, fit: Fit, finished: Finished) -> None:
        if finished.learner is not None:
            with atomic_write(fit.learner_path(self.folder)) as draft:
                learn.save(finished.learner, draft)
        fit_log.record(self.folder, fit.key, finished.outcome)
        self._done[fit.key] = finished.outcome

    def _has(self, fit: Fit) -> bool:
        return fit.key in self._done and (not fit.is_kept or fit.learner_path(self.folder).is_file())

    def _tasks(self, fits: list[Fit]) -> list[list[Fit]]:
        tasks = []
        for (_, learner), group in groupby(fits, lambda fit: (fit.sample, fit.learner)):
            is_long = learner == "network" and self._rows > _MANY_ROWS
            alike, size = list(group), _FITS_IN_A_TASK if self._is_on_cluster and not is_long else 1
            tasks += [alike[start : start + size] for start in range(0, len(alike), size)]
        return tasks

    @contextmanager
    def _cores(self) -> Iterator[None]:
        """Run one fit on each core. Unlike an executor, this pool lets Ctrl-C interrupt a long fit."""
        with ExitStack() as stack:
            if not self._is_on_cluster:
                stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
                pool = stack.enter_context(ThreadPool(pl.thread_pool_size()))
                stack.enter_context(workers.scheduled_by(partial(_in_threads, pool)))
            yield


def _in_threads(
    pool: ThreadPool, function: Callable[[Any], Any], items: Sequence[Any], _: workers.Reads[Any]
) -> Iterator[tuple[int, Any]]:
    finished = pool.imap_unordered(lambda position: (position, function(items[position])), range(len(items)))
    with suppress(StopIteration):
        while True:
            # Under Polars' signal handler, and on Windows, Ctrl-C does not end a wait that has no limit.
            with suppress(multiprocessing.TimeoutError):
                yield finished.next(0.2)


def _perform(folder: Path, fits: list[Fit]) -> list[Finished]:
    finished = []
    with _libraries().limit(limits=1, user_api="blas"):
        for fit in fits:
            try:
                finished.append(perform(folder, fit))
            except InputError as error:
                raise InputError(f"{fit.learner} with {fit.settings} could not be fitted. {error}") from None
    return finished


_libraries = cache(ThreadpoolController)


@contextmanager
def _time_left() -> Iterator[None]:
    """Add the time left to the stage's name. A bar's own estimate uses only the last few seconds."""
    outer, start = copy_context(), monotonic()

    def relay(stage: str, done: float, total: float | None) -> None:
        if total and done and (minutes := round((monotonic() - start) * (total - done) / done / 60)):
            stage += f", about {minutes} min left" if minutes < 120 else f", about {minutes / 60:.1f} h left"
        outer.run(progress.report, stage, done, total)

    with progress.listening(relay):
        yield
