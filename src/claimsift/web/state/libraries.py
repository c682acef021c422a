"""The libraries that take seconds to load, which the first queue does without."""

from importlib import import_module
from threading import Lock

_LOADING = Lock()


def load() -> None:
    """Import them all. Two threads that import them at once could see partly initialised modules."""
    with _LOADING:
        for name in (
            "claimsift.jobs.score",
            "claimsift.learn.storage",
            "claimsift.learn.trees.ensembles",
            "altair",
            "scipy.stats",
        ):
            import_module(name)
