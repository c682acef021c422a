"""Declare an estimator's parameters once, as dataclass fields whose types carry their valid ranges."""

import inspect
import re
from dataclasses import dataclass, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, dataclass_transform, get_args, get_origin

from sklearn.utils._param_validation import Interval, StrOptions

Count = Annotated[int, Interval(Integral, 1, None, closed="left")]
CountFromZero = Annotated[int, Interval(Integral, 0, None, closed="left")]
CountFromTwo = Annotated[int, Interval(Integral, 2, None, closed="left")]
Positive = Annotated[float, Interval(Real, 0, None, closed="neither")]
NotNegative = Annotated[float, Interval(Real, 0, None, closed="left")]
Share = Annotated[float, Interval(Real, 0, 1, closed="both")]
ShareAboveZero = Annotated[float, Interval(Real, 0, 1, closed="right")]
ShareBelowOne = Annotated[float, Interval(Real, 0, 1, closed="left")]
StrictShare = Annotated[float, Interval(Real, 0, 1, closed="neither")]
Seed = Annotated[Any, "random_state"]

_PARAMETERS_SECTION = re.compile(r"Parameters\n-+\n(.*?)(?=\n\n|\Z)", re.DOTALL)


@dataclass_transform(eq_default=False)
def estimator[Class: type[Any]](cls: Class) -> Class:
    """Give a scikit-learn estimator an `__init__` and parameter constraints from its annotated fields.

    The Parameters section of its docstring is extended by that of the nearest base class with one.
    """
    dataclass(eq=False, repr=False)(cls)
    cls.__init__.__annotations__ = {}  # The ranges would make the signature in `help()` unreadable.
    cls._parameter_constraints = {field.name: _constraints(field.type) for field in fields(cls)}
    sections = [_PARAMETERS_SECTION.search(inspect.getdoc(base) or "") for base in cls.__mro__[1:]]
    if inherited := next(filter(None, sections), None):
        docstring = inspect.getdoc(cls) or ""
        cls.__doc__ = _PARAMETERS_SECTION.sub(lambda own: f"{own[0]}\n{inherited[1]}", docstring)
    return cls


def _constraints(annotation: Any) -> list[Any]:
    """Translate a type into scikit-learn's list of what a parameter may be."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return [constraint for option in arguments for constraint in _constraints(option)]
    if origin is Annotated:
        return [arguments[1]]
    if origin is Literal:
        return [StrOptions(set(arguments))]
    return [{bool: "boolean", NoneType: None}.get(annotation, origin or annotation)]
