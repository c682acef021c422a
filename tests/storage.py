"""A real S3 server on loopback. Use it with `from tests.storage import bucket, server  # noqa: F401`."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from uuid import uuid4

import boto3
import pytest
from botocore.exceptions import BotoCoreError, ClientError

SECONDS_TO_START = 120
#: The owner may do anything, and the reader only get objects from the bucket `shared`.
RIGHTS = {"owner": ["Admin"], "reader": ["Read:shared"]}


def keys_of(user):
    return {"AWS_ACCESS_KEY_ID": f"dummy-{user}-id", "AWS_SECRET_ACCESS_KEY": f"dummy-{user}-secret"}


def free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@dataclass
class Bucket:
    client: object
    name: str

    def __truediv__(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)
        return self / key

    def upload(self, folder, prefix):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{prefix}/{path.relative_to(folder).as_posix()}", path.read_bytes())
        return self / prefix

    def keys(self):
        return [one["Key"] for one in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """SeaweedFS, with the AWS variables set for it. Without it, this is None."""
    if not shutil.which("weed"):
        yield None
        return
    folder = tmp_path_factory.mktemp("seaweedfs")
    identities = [
        {
            "name": user,
            "credentials": [dict(zip(("accessKey", "secretKey"), keys_of(user).values(), strict=True))],
            "actions": rights,
        }
        for user, rights in RIGHTS.items()
    ]
    (folder / "users.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    options = dict(zip(names, free_ports(len(names)), strict=True)) | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.raftHashicorp": "true",
        "master.electionTimeout": "500ms",
        "dir": folder,
        "volume.max": 1000,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.config": "users.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
    }
    command = [
        "weed",
        "-logtostderr=true",
        "server",
        *(f"-{name}={value}" for name, value in options.items()),
    ]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env={"PATH": os.environ["PATH"]}, stdout=log, stderr=log
        ) as weed,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{options['s3.port']}")
            for name, value in keys_of("owner").items():
                patch.setenv(name, value)
            client, deadline = boto3.Session().client("s3"), time.monotonic() + SECONDS_TO_START
            while True:
                with suppress(BotoCoreError, ClientError):
                    client.create_bucket(Bucket="shared")
                    break
                assert weed.poll() is None, (folder / "log").read_text()
                assert time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.2)
            yield client
        finally:
            weed.kill()


@pytest.fixture
def bucket(server):
    """An empty bucket. Without SeaweedFS the test skips, except in a CI run that could install it."""
    if server is None:
        is_expected = os.environ.get("CI") and shutil.which("micromamba")
        (pytest.fail if is_expected else pytest.skip)("no SeaweedFS (weed) on PATH")
    server.create_bucket(Bucket=(name := f"bucket-{uuid4().hex[:8]}"))
    return Bucket(server, name)
