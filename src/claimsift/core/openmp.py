"""Load LightGBM, whose wheels need the system's OpenMP library. Only training uses it."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from claimsift.core.errors import InputError

_REMEDIES = {
    "darwin": "`brew install libomp`",
    "win32": "Microsoft's Visual C++ Redistributable",
    "linux": "`apt-get install libgomp1` on Debian or Ubuntu, or `dnf install libgomp` on Red Hat",
}


def load_lightgbm() -> Any:
    """Return the `lightgbm` module, or raise InputError that says what to install."""
    with _explaining():
        return import_module("lightgbm")


def require_openmp() -> None:
    """Fail as `load_lightgbm` would. This loads only its compiled library, since the import takes seconds."""
    spec = find_spec("lightgbm")
    assert spec
    with _explaining():
        for path in Path(str(spec.origin)).parent.glob("*/lib_lightgbm.*"):
            if path.suffix in (".so", ".dylib", ".dll"):
                ctypes.CDLL(path)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = _REMEDIES.get(sys.platform, _REMEDIES["linux"])
        raise InputError(
            f"Learning from labels needs the OpenMP library. Install it with {remedy}, and try again. "
            f"The system said: {str(error).splitlines()[0]}"
        ) from error
