"""Run a pure function on each piece of a large job, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any

import polars as pl

from claimsift.core import progress

#: Lists the files that an item's work may read.
type Reads[Item] = Callable[[Item], Sequence[Path]]
#: Yields each item's position and outcome, in any order.
type Mapper = Callable[[Callable[[Any], Any], Sequence[Any], Reads[Any]], Iterable[tuple[int, Any]]]

#: Many of Polars' steps use one core, so a second piece fills the gaps. Each further one adds its memory.
AT_ONCE = 2

_mapper: ContextVar[Mapper | None] = ContextVar("mapper", default=None)
_copy_of: ContextVar[Callable[[Path], Path]] = ContextVar("copy_of", default=lambda path: path)


def map_parts[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], stage: str, reads: Reads[Item] | None = None
) -> Iterator[Outcome]:
    """Yield `function(item)` for each item, in order, reporting progress under `stage`.

    With `reads`, the function may run on another machine. All that it can count on there is the files that
    `reads` lists for its item, which it opens through `readable`. Without `reads`, it runs here.
    """
    early: dict[int, Outcome] = {}
    due = 0
    for position, outcome in as_finished(function, items, stage, reads):
        early[position] = outcome
        while due in early:
            yield early.pop(due)
            due += 1


def as_finished[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], stage: str, reads: Reads[Item] | None = None
) -> Iterator[tuple[int, Outcome]]:
    """Like `map_parts`, but yield each item's position and outcome as soon as it is done."""
    progress.report(stage, 0, len(items))
    mapper = _mapper.get() or _on_threads
    finished = mapper(function, items, reads) if reads else enumerate(map(function, items))
    for done, pair in enumerate(finished, start=1):
        progress.report(stage, done, len(items))
        yield pair


def _on_threads[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], _: Reads[Item]
) -> Iterator[tuple[int, Outcome]]:
    """The `Mapper` of this machine."""
    if min(AT_ONCE, len(items), pl.thread_pool_size()) < 2:
        yield from enumerate(map(function, items))
        return
    context = copy_context()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield from enumerate(
            pool.map(lambda item: context.copy().run(function, item), items, buffersize=AT_ONCE)
        )


def condensed(
    tables: list[pl.DataFrame], add_up: Callable[[list[pl.DataFrame]], pl.DataFrame]
) -> list[pl.DataFrame]:
    """A running total and the parts' tallies since, added into one once those have more rows than it.

    Adding each part at once would cost the total's size again for every part.
    """
    total, *added = tables
    return [add_up(tables)] if sum(map(len, added)) > len(total) else tables


def is_scheduled() -> bool:
    """Whether work that lists its files would now be handed to others."""
    return _mapper.get() is not None


def readable(path: Path) -> Path:
    """Where this process can read one of the job's files: the path itself or, on a worker, a copy."""
    return _copy_of.get()(path)


def reading_copies(copy_of: Callable[[Path], Path]) -> AbstractContextManager[object]:
    """Let `copy_of` answer for `readable` in the enclosed work."""
    return _copy_of.set(copy_of)


@contextmanager
def prefetched[Item](items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """Yield the same items, making each on another thread while the last is in use. None may be None."""
    context = copy_context()

    def make() -> Item | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1) as pool:

        def made() -> Iterator[Item]:
            coming = pool.submit(make)
            while (item := coming.result()) is not None:
                coming = pool.submit(make)
                yield item

        yield made()


def scheduled_by(mapper: Mapper) -> AbstractContextManager[object]:
    """Let `mapper` schedule the pieces of the enclosed work."""
    return _mapper.set(mapper)
