"""Let Spark schedule the pieces of a job. The workers read and write the same storage as this process."""

import os
import shutil
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import urlsplit
from uuid import uuid4

from claimsift.core import progress, workers
from claimsift.core.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

#: A master's URL, a live session, or None for this machine alone.
Cluster: TypeAlias = "str | SparkSession | None"

#: Later waves take up the cores that an earlier one leaves idle. Few enough to bound the driver's memory.
_WAVES_AT_ONCE = 4
_SECONDS_TO_CONNECT = 10
_LOOPBACK = {"localhost", "127.0.0.1"}
_NOT_INSTALLED = ("No module named", "Cannot run program", "PYTHON_VERSION_MISMATCH")


@contextmanager
def on_spark(cluster: Cluster) -> Iterator[None]:
    """Run the enclosed work's pieces on a cluster. A session that is given is left running."""
    if cluster is None:
        yield
        return
    with _connected(cluster) as context, workers.scheduled_by(partial(_map, context)):
        yield


@contextmanager
def _connected(cluster: "str | SparkSession") -> Iterator[Any]:
    try:
        from py4j.protocol import Py4JError
        from pyspark import SparkConf, SparkContext
        from pyspark.errors import PySparkException
    except ImportError:
        raise InputError("Spark needs PySpark. Install it with `pip install pyspark`.") from None
    if not isinstance(cluster, str):
        try:
            context = cluster.sparkContext
        except (AttributeError, PySparkException):
            raise InputError("spark must be a master's URL or a SparkSession (not Spark Connect).") from None
        yield context
        return

    _check_java()
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    if cluster.startswith("local") or (cluster.startswith("spark://") and _reach(cluster) in _LOOPBACK):
        settings |= dict.fromkeys(("spark.driver.host", "spark.driver.bindAddress"), "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    progress.report("Starting Spark")
    try:
        context = SparkContext(cluster, "claimsift", conf=SparkConf().setAll(list(settings.items())))
    except (Py4JError, PySparkException, ValueError) as error:
        raise InputError(
            f"Spark did not start on {cluster}: {_cause(error)} Give a URL such as spark://host:7077 or "
            "local[4] or, where Spark is already running, its session."
        ) from None
    with context:
        yield context


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=Path(home, "bin") if home else None):
        raise InputError("Spark needs Java 17 or later. Install it, and put it on PATH or set JAVA_HOME.")


def _reach(url: str) -> str | None:
    """The first of a standalone URL's masters that answers. Spark itself takes a minute to give up."""
    for address in url.removeprefix("spark://").split(","):
        try:
            master = urlsplit(f"//{address}")
            if master.hostname and master.port:
                socket.create_connection((master.hostname, master.port), _SECONDS_TO_CONNECT).close()
                return master.hostname
        except (OSError, ValueError):
            continue
    raise InputError(f"No Spark master answers at {url}. Start it, or correct the URL: spark://host:7077.")


def _map(context: Any, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """One task an item, in waves as wide as the cluster, so that results arrive in order as they finish."""
    from py4j.protocol import Py4JError

    task, group, waiting = partial(_attempt, function, Path.cwd()), uuid4().hex, deque(items)

    def run(wave: list[Any]) -> list[Any]:
        context.setJobGroup(group, "claimsift", interruptOnCancel=True)
        return list(context.parallelize(wave, len(wave)).map(task).collect())

    running: deque[Future[list[Any]]] = deque()
    threads = ThreadPoolExecutor(_WAVES_AT_ONCE)
    try:
        while waiting or running:
            while waiting and len(running) < _WAVES_AT_ONCE:
                width = min(context.defaultParallelism, len(waiting))
                running.append(threads.submit(run, [waiting.popleft() for _ in range(width)]))
            # Under Polars' signal handler, and on Windows, Ctrl-C does not end a wait that has no limit.
            while not running[0].done():
                wait([running[0]], timeout=0.2)
            for outcome, fault in running.popleft().result():
                if fault:
                    raise fault
                yield outcome
    except Py4JError as error:
        if any(sign in str(error) for sign in _NOT_INSTALLED):
            raise InputError(
                f"Spark's workers cannot run claimsift with {context.pythonExec}. Install this version of "
                "it and of Python on each, and name that Python in PYSPARK_PYTHON."
            ) from None
        raise
    finally:
        if running:
            context.cancelJobGroup(group)
        threads.shutdown(wait=False, cancel_futures=True)


def _attempt(function: Callable[[Any], Any], folder: Path, item: Any) -> tuple[Any, InputError | None]:
    """Run one item on a worker. Bad input is returned, since Spark would retry it and bury its message."""
    try:
        # Relative paths mean what they do to the driver.
        with chdir(folder if folder.is_dir() else Path.cwd()):
            return function(item), None
    except InputError as fault:
        return None, fault
    except FileNotFoundError as fault:
        return None, InputError(
            f"A Spark worker cannot find a file ({fault}). The input and output must be on storage that "
            "every worker sees at the same path."
        )


def _cause(error: Exception) -> str:
    """The line of a Java trace that says what went wrong."""
    return "".join(str(error).splitlines()[:2][-1:]).strip(": .") + "."
