# ruff: noqa: F811
"""A real standalone cluster on loopback: a master and two workers, each a process of its own.

Under root, each worker runs as another user in a file system of its own, as it would in a container.
"""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import claimsift
from claimsift.core import progress, workers
from claimsift.core.spark import _connected, on_spark
from tests.storage import Bucket, bucket, free_ports, keys_of, server  # noqa: F401
from tests.study import made

SECONDS_TO_START = 180
NOBODY = 65534


def can_isolate():
    if sys.platform != "linux" or os.geteuid():
        return False
    return not subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode


def install(root):
    """Give an isolated worker its own claimsift, with the kernels that have been compiled so far."""
    package = Path(claimsift.__file__).parent
    shutil.copytree(package, copy := root / package.relative_to("/"), dirs_exist_ok=True)
    for path in (copy, *copy.rglob("*")):
        os.chown(path, NOBODY, NOBODY)


def isolated(root):
    """The start of a command that runs as nobody, and sees only installed programs and the folder `root`."""
    install(root)
    (root / "tmp").mkdir(exist_ok=True)
    os.chown(root / "tmp", NOBODY, NOBODY)
    java = Path(shutil.which("java")).resolve().parents[1]
    system = "/usr", "/bin", "/lib", "/lib64", "/etc", "/dev", "/proc", "/sys"
    steps = []
    for folder in filter(Path.exists, map(Path, (*system, java, sys.base_prefix, sys.prefix))):
        (inside := root / folder.relative_to("/")).mkdir(parents=True, exist_ok=True)
        steps.append(shlex.join(["mount", "--rbind", str(folder), str(inside)]))
    script = " && ".join([*steps, 'exec "$@"'])
    become = "chroot", f"--userspec={NOBODY}:{NOBODY}", root, "env", "HOME=/tmp", "SPARK_LOCAL_DIRS=/tmp"
    return ["unshare", "--mount", "--propagation", "private", "sh", "-c", script, "sh", *become]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def tasks_done(cluster, worker):
    logs = (cluster.folder / f"worker{worker}").rglob("stderr")
    return sum(log.read_text().count("Finished task") for log in logs)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, server):
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Java on PATH")
    home = Path(pytest.importorskip("pyspark").__file__).parent
    folder, port, processes = tmp_path_factory.mktemp("cluster"), free_ports(1)[0], []

    def start(name, role, *arguments, within=()):
        command = shutil.which("spark-class", path=home / "bin"), f"org.apache.spark.deploy.{role}"
        with (folder / f"{name}.log").open("w") as log:
            where = "--host", "127.0.0.1", "--webui-port", "0"
            reader = os.environ | keys_of("reader")
            line = [*within, *command, *where, *arguments]
            processes.append(subprocess.Popen(line, env=reader, stdout=log, stderr=log))

    def wait_for(words, times):
        deadline = time.monotonic() + SECONDS_TO_START
        while (log := (folder / "master.log").read_text()).count(words) < times:
            assert time.monotonic() < deadline, log
            time.sleep(0.2)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_DIRS", str(folder))
        patch.setenv("SPARK_MASTER_OPTS", "-Dspark.master.rest.enabled=false")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        # Short-lived JVMs start far sooner without the optimising compiler.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        try:
            url = f"spark://127.0.0.1:{port}"
            start("master", "master.Master", "--port", str(port))
            wait_for("ALIVE", 1)
            for name in ("worker0", "worker1"):
                within, work = (
                    (isolated(folder / name), "/tmp/work") if can_isolate() else ((), folder / name)
                )
                start(name, "worker.Worker", "--cores", "1", "--memory", "1g", "-d", work, url, within=within)
            # The driver starts while the workers do.
            with _connected(url) as context:
                wait_for("Registering worker", 2)
                yield SimpleNamespace(context=context, folder=folder, workers=processes[1:])
        finally:
            for process in processes:
                kill(process)


@pytest.fixture(scope="module")
def session(cluster):
    """One for all the tests, since each new one starts Java and Python again on every worker."""
    from pyspark.sql import SparkSession

    return SparkSession(cluster.context)


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    folder = tmp_path_factory.mktemp("public")
    claimsift.simulate.public(folder, providers=200, years=[2023], programs=["part_b"])
    return folder


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    claimsift.simulate.claims(folder, providers=40, layout="tuva", labels=False)
    return folder


@pytest.fixture(params=["public", "claims"])
def files(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def run_locally(tmp_path_factory):
    return cache(lambda files: claimsift.run(files, tmp_path_factory.mktemp("local")))


class TestWithBothWorkers:
    def test_prepare_equals_the_local_one(self, cluster, session, files, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        claimsift.prepare(files, "local.parquet", "paper")
        claimsift.prepare(files, "spark.parquet", "paper", spark=session)
        assert_frame_equal(
            pl.read_parquet("spark.parquet"), pl.read_parquet("local.parquet"), check_exact=True
        )
        assert tasks_done(cluster, 0) + tasks_done(cluster, 1) > 2

    def test_run_equals_the_local_one(self, cluster, session, files, run_locally, tmp_path):
        before = tasks_done(cluster, 0) + tasks_done(cluster, 1)
        local = run_locally(files)
        spark = claimsift.run(files, tmp_path / "spark", spark=session)
        for table in ("scores", "leads", "findings"):
            assert_frame_equal(getattr(spark, table), getattr(local, table), check_exact=True)
        for path in (local.model / "norms").iterdir():
            same = pl.read_parquet(spark.model / "norms" / path.name)
            assert_frame_equal(same, pl.read_parquet(path), check_row_order=False)
        assert tasks_done(cluster, 0) + tasks_done(cluster, 1) > before

    def test_the_workers_share_neither_a_user_nor_a_disk_with_the_driver(self, session, tmp_path):
        if not can_isolate():
            pytest.skip("only root can give a worker another user and a file system of its own")
        (path := tmp_path / "rows").write_text("private")

        def look(path):
            copy = workers.readable(path)
            return os.getuid(), path.exists(), copy.read_text(), copy.parent.stat().st_mode & 0o777

        with on_spark(session):
            assert list(workers.map_parts(look, [path], "Looking", lambda _: [path])) == [
                (NOBODY, False, "private", 0o700)
            ]

    def test_what_spark_carries_is_hidden_from_other_users(self, cluster, session, tmp_path):
        secret = os.urandom(32).hex().encode()
        (path := tmp_path / "rows").write_bytes(secret)

        def holders():
            files = [file for file in cluster.folder.rglob("*") if file.is_file() and file.suffix != ".py"]
            return [file for file in files if secret in file.read_bytes()]

        def is_hidden(file):
            folders = [folder for folder in file.parents if cluster.folder in folder.parents]
            return any(not each.stat().st_mode & 0o005 for each in (file, *folders))

        with on_spark(session):
            list(workers.map_parts(lambda path: str(workers.readable(path)), [path], "", lambda _: [path]))
            spills = list(cluster.folder.rglob("blockmgr-*"))
            assert holders()
            assert spills
            assert all(map(is_hidden, holders() + spills))

    def test_bad_input_on_a_worker_keeps_its_message(self, session):
        def refuse(item):
            raise claimsift.InputError(f"{item} is odd.")

        with pytest.raises(claimsift.InputError, match=r"^1 is odd\.$"), on_spark(session):
            list(workers.map_parts(refuse, [1], "Refusing", lambda _: ()))

    def test_a_run_from_a_bucket_stages_its_tables_there(
        self, session, bucket, claims, run_locally, tmp_path
    ):
        shared, staged = Bucket(bucket.client, "shared"), set()
        with progress.listening(lambda *_: len(staged) > 1 or staged.update(shared.keys())):
            address = bucket.upload(claims, "data")
            spark = claimsift.run(address, tmp_path / "spark", spark=session, staging=shared / "tables")
        local = run_locally(claims)
        for table in ("scores", "leads"):
            assert_frame_equal(getattr(spark, table), getattr(local, table), check_exact=True)
        assert len(staged) > 1
        assert shared.keys() == []

    def test_a_stopped_job_leaves_nothing_in_the_bucket(self, session, bucket, claims, tmp_path):
        shared = Bucket(bucket.client, "shared")

        def stop(*_):
            if len(shared.keys()) > 1:
                signal.raise_signal(signal.SIGTERM)

        with progress.listening(stop), pytest.raises(SystemExit):
            claimsift.prepare(claims, tmp_path / "out.parquet", spark=session, staging=shared / "x")
        assert shared.keys() == []

    def test_workers_that_cannot_read_the_bucket_are_found_before_any_input(self, session, bucket, tmp_path):
        with pytest.raises(claimsift.InputError, match=r"worker cannot use --staging.*AccessDenied"):
            claimsift.run("absent", tmp_path, spark=session, staging=bucket / "tables")
        assert bucket.keys() == []


def test_a_study_outlives_a_worker_and_equals_the_local_one(cluster, session, tmp_path):
    study, table = made.write(tmp_path, made.providers())
    local = claimsift.study.run(study, table, tmp_path / "local", target="fraud", group="npi")
    for name in ("worker0", "worker1") if can_isolate() else ():
        install(cluster.folder / name)
    before, killed_at = tasks_done(cluster, 0), []

    def listen(stage, done, total):
        if stage.startswith("Fitting") and not killed_at and tasks_done(cluster, 0) > before:
            kill(cluster.workers[0])
            killed_at.append(done / total)

    with progress.listening(listen):
        spark = claimsift.study.run(
            study, table, tmp_path / "spark", target="fraud", group="npi", spark=session
        )
    assert killed_at[0] < 1
    assert_frame_equal(spark.fits.drop(made.TIMES), local.fits.drop(made.TIMES), check_exact=True)
    assert (spark.model / "model.json").read_text() == (local.model / "model.json").read_text()


def test_a_master_that_is_not_there_is_refused_at_once(cluster):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"spark://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(claimsift.InputError, match="No Spark master answers"), on_spark(url):
            pass
