"""Run a pure function on each piece of a large job, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from claimsift.core import progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

# One piece at a time bounds memory, and Polars already uses every core within a piece.
_mapper: ContextVar[Mapper] = ContextVar("mapper", default=map)


def map_parts(function: Callable[[Item], Outcome], items: Sequence[Item], stage: str) -> Iterator[Outcome]:
    """Yield `function(item)` for each item, in order, reporting progress under `stage`.

    The function may run on another machine, so it must change nothing but its own files.
    """
    progress.report(stage, 0, len(items))
    for done, outcome in enumerate(_mapper.get()(function, items), start=1):
        progress.report(stage, done, len(items))
        yield outcome


@contextmanager
def prefetched(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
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


@contextmanager
def scheduled_by(mapper: Mapper) -> Iterator[None]:
    """Let `mapper` schedule the pieces of the enclosed work."""
    token = _mapper.set(mapper)
    try:
        yield
    finally:
        _mapper.reset(token)
