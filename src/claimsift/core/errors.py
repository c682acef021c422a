"""The one error that users are meant to see."""

import errno
import os


class InputError(ValueError):
    """Something given by the user cannot be used. The message names the cause and the remedy."""


def is_disk_full(error: Exception) -> bool:
    """Whether an error is a full disk. Polars has an exception of its own, but uses the system's words."""
    return os.strerror(errno.ENOSPC) in str(error)
