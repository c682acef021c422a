"""A cached property for objects that several threads share."""

from functools import cached_property
from threading import RLock
from typing import Any, Self, TypeVar, overload

Value = TypeVar("Value")


class once(cached_property[Value]):  # noqa: N801
    """A second thread waits for the value that the first is working out, and does not repeat the work."""

    @overload
    def __get__(self, instance: None, owner: type[Any] | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Value: ...
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Self | Value:
        if instance is None:
            return self
        known, name = vars(instance), str(self.attrname)
        with known.setdefault(f"{name} lock", RLock()):
            if name not in known:
                known[name] = self.func(instance)
        value: Value = known[name]
        return value
