"""Cache what is worked out from an object that several threads share."""

from collections.abc import Callable
from functools import wraps
from threading import RLock


def cached[Owner, Value](compute: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Keep a function's value on its one argument. A second thread waits for the first, and reuses it."""

    @wraps(compute)
    def get(owner: Owner) -> Value:
        kept, name = vars(owner), _name(compute)
        with kept.setdefault(f"{name} lock", RLock()):
            if name not in kept:
                kept[name] = compute(owner)
        value: Value = kept[name]
        return value

    return get


def is_cached[Owner](compute: Callable[[Owner], object], owner: Owner) -> bool:
    """Whether a `cached` function would answer for this owner without work or waiting."""
    return _name(compute) in vars(owner)


def _name(compute: Callable[..., object]) -> str:
    return f"{compute.__module__}.{compute.__qualname__}"
