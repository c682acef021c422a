"""Numba decorators that compile a function on its first call, and unchecked pointers for use in one."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba import extending, types

from claimsift.evaluate.metrics import Array

#: An address in an array, which is indexed without checks or reference counts.
Pointer = Any

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
}

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk if possible, and runs without the GIL."""
    # Numba notices a change only in a kernel's own file, so the cache's name covers the files it may call.
    files = [Path(__file__), *sorted(Path(inspect.getfile(function)).parent.glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    function.__qualname__ += f"_{digest[:8]}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:
        # No folder is writable. Numba's cache holds code that it runs, so a shared /tmp is no place for it.
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def read_only(array: Array) -> Array:
    """Return a read-only view. Numba would compile once for writable input and again for read-only input."""
    view = array.view()
    view.flags.writeable = False
    return view


@intrinsic
def at(_: Any, source: Any, index: Any) -> Any:
    """A pointer to an element of a contiguous array, counted flat, or to one further on from a pointer."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_array = isinstance(source, types.Array)
        start = context.make_array(source)(context, builder, values[0]).data if is_array else values[0]
        return builder.gep(start, [values[1]])

    return types.CPointer(source.dtype)(source, types.intp), lower  # type: ignore[no-untyped-call]
