"""The command line: arguments and printing, no logic."""

import os
import sys

from claimsift.cli.commands import app
from claimsift.cli.printing import show_error
from claimsift.core.errors import InputError, is_disk_full

__all__ = ["app", "main"]


def main() -> None:
    """Run a command. Bad input, or a disk that refuses, ends with a message and status 2."""
    # Polars hands freed memory back after half a second, and taking it again costs a tenth of a large run.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
    try:
        app()
    except Exception as error:
        if is_disk_full(error):
            show_error("The disk is full. Free some space and try again; earlier results are untouched.")
        elif isinstance(error, InputError | OSError):
            show_error(error)
        else:
            raise
        sys.exit(2)
