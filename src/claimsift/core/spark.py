"""Let Spark schedule the pieces of a job. Each task is sent the files that it reads."""

import operator
import os
import shutil
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

lazy from py4j.protocol import Py4JError
lazy from pyspark import SparkConf, SparkContext
lazy from pyspark.errors import PySparkException
lazy from pyspark.sql import SparkSession

from claimsift.core import addresses, privacy, progress, shipping, workers
from claimsift.core.errors import InputError
from claimsift.core.object_storage import StorageError

#: A master's URL, a live session, or None for this machine alone.
type Cluster = str | SparkSession | None

#: Tasks that wait keep every core busy, and make a cluster that can grow ask for more.
_TASKS_A_CORE = 4
#: Each task that is under way takes a thread of the driver.
_MOST_TASKS = 1024
_SECONDS_TO_CONNECT = 10
_LOOPBACK = {"localhost", "127.0.0.1"}
_NOT_INSTALLED = ("No module named", "Cannot run program", "PYTHON_VERSION_MISMATCH")


@contextmanager
def on_spark(cluster: Cluster, staging: str | os.PathLike[str] | None = None) -> Iterator[None]:
    """Run the enclosed work's pieces on a cluster. A session that is given is left running.

    Files reach the workers through Spark itself or, with `staging`, through that prefix in S3.
    """
    prefix = None if staging is None else addresses.s3_address(staging, "--staging")
    if cluster is None:
        if prefix:
            raise InputError("--staging holds a cluster's tables. Give --spark too, or leave it out.")
        yield
        return
    with privacy.exiting_on_stop_signals(), ExitStack() as stack:
        context = stack.enter_context(_connected(cluster))
        _hide_spills(context)
        carry = stack.enter_context(shipping.through_bucket(prefix) if prefix else _through_spark(context))
        mapper = partial(_map, context, cache(partial(shipping.pack, carry=carry)))
        _check_workers(mapper, carry)
        with workers.scheduled_by(mapper):
            yield


@contextmanager
def _connected(cluster: str | SparkSession) -> Iterator[Any]:
    if not find_spec("pyspark"):
        raise InputError("Spark needs PySpark. Install it with `pip install pyspark`.")
    if not isinstance(cluster, str):
        try:
            context = cluster.sparkContext
        except AttributeError, PySparkException:
            raise InputError(
                "spark must be a master's URL or a SparkSession with a SparkContext. Spark Connect has none, "
                "and on Databricks only dedicated access mode has one."
            ) from None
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
        except OSError, ValueError:
            continue
    raise InputError(f"No Spark master answers at {url}. Start it, or correct the URL: spark://host:7077.")


def _hide_spills(context: Any) -> None:
    """Make private the folders to which the driver spills what it sends. Spark lets every user read them."""
    for parent in context._jvm.org.apache.spark.util.Utils.getConfiguredLocalDirs(context._jsc.sc().conf()):
        for folder in Path(parent).glob("blockmgr-*"):
            # Python cannot ask which of them is this driver's, so all that are this user's are closed.
            with suppress(FileNotFoundError):
                if folder.stat().st_uid == Path(context._temp_dir).stat().st_uid:
                    privacy.make_private(folder)


@contextmanager
def _through_spark(context: Any) -> Iterator[shipping.Carrier]:
    """Carry pieces as broadcasts, which reach only the executors that need them, and destroy them after."""
    with ExitStack() as sent:

        def carry(content: bytes) -> Callable[[], bytes]:
            broadcast = context.broadcast(content)
            sent.callback(broadcast.destroy)
            return partial(_received, broadcast)

        yield carry


def _received(broadcast: Any) -> bytes:
    """A broadcast's bytes. `value` would keep them in memory, so it serves only where Spark encrypts."""
    path = getattr(broadcast, "_path", None)
    return bytes(broadcast.load_from_path(path) if path else broadcast.value)


def _check_workers(mapper: workers.Mapper, carry: shipping.Carrier) -> None:
    """Find out before any work is done whether a worker can run claimsift and get what it is sent."""
    progress.report("Waiting for a Spark worker")
    list(mapper(operator.call, [carry(b"claimsift")], lambda _: ()))


def _map(
    context: Any,
    pack: Callable[[tuple[Path, ...]], list[shipping.Piece]],
    function: Callable[[Any], Any],
    items: Sequence[Any],
    reads: workers.Reads[Any],
) -> Iterator[tuple[int, Any]]:
    """Make a Spark job of each item, so that it is sent only its own files and returns as soon as it ends."""
    group, waiting = uuid4().hex, deque(enumerate(items))

    def run(item: Any, pieces: list[shipping.Piece]) -> Any:
        context.setJobGroup(group, "claimsift", interruptOnCancel=True)
        task = partial(_attempt, function, item, pieces)
        return context.parallelize([None], 1).map(lambda _: task()).collect()[0]

    running: dict[Future[Any], int] = {}
    threads = ThreadPoolExecutor(_MOST_TASKS)
    try:
        while waiting or running:
            has_room = waiting and len(running) < _TASKS_A_CORE * context.defaultParallelism
            if has_room:
                position, item = waiting.popleft()
                running[threads.submit(run, item, pack(tuple(reads(item))))] = position
            # Under Polars' signal handler, and on Windows, Ctrl-C does not end a wait that has no limit.
            for future in wait(running, 0 if has_room else 0.2, FIRST_COMPLETED).done:
                outcome, fault = future.result()
                if fault:
                    raise fault
                yield running.pop(future), outcome
    except Py4JError as error:
        if any(sign in str(error) for sign in _NOT_INSTALLED):
            raise InputError(
                f"Spark's workers cannot run claimsift with {context.pythonExec}. Install this version of "
                "it and of Python on each, and name that Python in PYSPARK_PYTHON."
            ) from None
        raise
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        if running and context._jsc:
            context._jsc.sc().cancelJobGroupAndFutureJobs(group)


def _attempt(
    function: Callable[[Any], Any], item: Any, pieces: list[shipping.Piece]
) -> tuple[Any, InputError | None]:
    """Run one item on a worker. Bad input is returned, since Spark would retry it and bury its message."""
    # Spark clears its own local folders, also after it has killed a task.
    parent = Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0])
    try:
        with (
            privacy.scratch_folder(parent) as folder,
            workers.reading_copies(shipping.Unpacker(pieces, folder).copy_of),
        ):
            return function(item), None
    except StorageError as fault:
        return None, InputError(
            f"A Spark worker cannot use --staging. {fault} Each worker needs AWS settings of its own. "
            "Without --staging, the tables go through Spark."
        )
    except InputError as fault:
        return None, fault


def _cause(error: Exception) -> str:
    """The line of a Java trace that says what went wrong."""
    return "".join(str(error).splitlines()[:2][-1:]).strip(": .") + "."
