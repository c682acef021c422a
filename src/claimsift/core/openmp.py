"""Load LightGBM, whose wheels need the system's OpenMP library. Only training uses it."""

import sys
from importlib import import_module
from typing import Any

from claimsift.core.errors import InputError

_REMEDIES = {
    "darwin": "`brew install libomp`",
    "win32": "Microsoft's Visual C++ Redistributable",
    "linux": "`apt-get install libgomp1` on Debian or Ubuntu, or `dnf install libgomp` on Red Hat",
}


def load_lightgbm() -> Any:
    """Return the `lightgbm` module, or raise InputError that says what to install."""
    try:
        return import_module("lightgbm")
    except OSError as error:
        remedy = _REMEDIES.get(sys.platform, _REMEDIES["linux"])
        raise InputError(
            f"Learning from labels needs the OpenMP library. Install it with {remedy}, and try again. "
            f"The system said: {str(error).splitlines()[0]}"
        ) from error
