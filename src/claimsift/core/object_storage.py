"""Read and write objects in S3-compatible storage. boto3 finds the credentials and the endpoint."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

lazy from boto3 import Session
lazy from boto3.exceptions import Boto3Error
lazy from botocore.config import Config
lazy from botocore.exceptions import BotoCoreError, ClientError
lazy from s3transfer.exceptions import RetriesExceededError, S3DownloadFailedError

from claimsift.core import privacy, progress
from claimsift.core.addresses import as_text, is_in_s3
from claimsift.core.errors import InputError

_SECONDS_TO_CONNECT = 10


class StorageError(InputError):
    """The storage did not do what was asked."""


class NotFoundError(StorageError):
    """There is no such object or bucket."""


class AccessError(StorageError):
    """The storage refused the credentials, or does not let them do this."""


class StoredObject(NamedTuple):
    """An object in a bucket."""

    path: Path
    size: int
    etag: str  # changes with the content


def describe(path: Path) -> StoredObject:
    """The object at exactly this address."""
    with _request("read", path) as client:
        found = client.head_object(**_place(path))
    return StoredObject(path, found["ContentLength"], found["ETag"])


def is_file(path: Path) -> bool:
    """Whether a file or a readable object is there."""
    if not is_in_s3(path):
        return path.is_file()
    with suppress(NotFoundError, AccessError):
        return bool(_place(path)["Key"] and describe(path))
    return False


def objects_under(folder: Path) -> list[StoredObject]:
    """Every object under a prefix, which is taken as a folder: `claims` does not hold `claims-old/a.csv`."""
    bucket, key = _place(folder).values()
    prefix = f"{key}/" if key else ""
    with _request("list", folder) as client:
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        listed = [one for page in pages for one in page.get("Contents", ())]
    found = []
    for one in listed:
        # Consoles and Hadoop mark a folder with an empty object.
        if one["Key"].endswith(("/", "_$folder$")) and not one["Size"]:
            continue
        path = Path(f"s3:/{bucket}/{one['Key']}")
        if _place(path)["Key"] != one["Key"]:
            raise InputError(f"s3://{bucket}/{one['Key']} has a name that no file could have. Rename it.")
        found.append(StoredObject(path, one["Size"], one["ETag"]))
    return found


def read_bytes(path: Path) -> bytes:
    """The whole of a file or an object."""
    if not is_in_s3(path):
        return path.read_bytes()
    with _request("read", path) as client:
        return bytes(client.get_object(**_place(path))["Body"].read())


def read_text(path: Path) -> str:
    """The text of a file or an object in UTF-8, with or without a byte order mark."""
    return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()


@contextmanager
def local_copy(path: Path, parent: Path | None = None) -> Iterator[Path]:
    """Yield a file itself, or an object's copy of the same name in a private folder that is then deleted."""
    if not is_in_s3(path):
        yield path
        return
    with privacy.scratch_folder(parent) as folder:
        progress.report(f"Downloading {path.name}")
        with (folder / path.name).open("wb") as file, _request("read", path) as client:
            client.download_fileobj(**_place(path), Fileobj=file)
        yield folder / path.name


def put(path: Path, content: bytes) -> str | None:
    """Write an object in one request. Returns its version, if the bucket keeps versions."""
    with _request("write", path) as client:
        version: str | None = client.put_object(**_place(path), Body=content).get("VersionId")
    return version


def delete(path: Path, version: str | None) -> None:
    """Delete an object. Without its version, a bucket that keeps versions would only hide it."""
    with _request("delete", path) as client:
        client.delete_object(**_place(path), **({"VersionId": version} if version else {}))


def _place(path: Path) -> dict[str, str]:
    _, bucket, *key = path.parts
    return {"Bucket": bucket, "Key": "/".join(key)}


@lru_cache(1)
def _client(environment: frozenset[tuple[str, str]]) -> Any:
    """One client for as long as the AWS variables stay the same."""
    return Session().client("s3", config=Config(connect_timeout=_SECONDS_TO_CONNECT))


@contextmanager
def _request(verb: str, path: Path) -> Iterator[Any]:
    """Yield a client, and turn its faults into a StorageError that says what to do."""
    faults = (Boto3Error, BotoCoreError, ClientError, RetriesExceededError, S3DownloadFailedError, ValueError)
    try:
        yield _client(frozenset(pair for pair in os.environ.items() if pair[0].startswith("AWS_")))
    except faults as error:
        # Only the fault's name is passed on. Its text can quote a key, a token or a proxy's password.
        code = error.response["Error"].get("Code") if isinstance(error, ClientError) else type(error).__name__
        kind, remedy = next(
            ((kind, remedy) for codes, kind, remedy in _REMEDIES if code in codes.split()),
            (StorageError, "Check the AWS environment variables and files, and try again."),
        )
        if code != "404":  # That is a usual answer. After any other, the user may mend the AWS files.
            _client.cache_clear()
        raise kind(f"Cannot {verb} {as_text(path)} ({code}). {remedy}") from None


_REMEDIES: tuple[tuple[str, type[StorageError], str], ...] = (
    ("404 NoSuchKey", NotFoundError, "It does not exist. Check the address."),
    ("NoSuchBucket", NotFoundError, "The bucket does not exist. Check its name and AWS_ENDPOINT_URL."),
    ("403 AccessDenied", AccessError, "Check the address, the credentials and what they are allowed to do."),
    (
        "InvalidAccessKeyId SignatureDoesNotMatch InvalidToken ExpiredToken",
        StorageError,
        "The credentials are wrong or have expired. Check them, and AWS_ENDPOINT_URL.",
    ),
    (
        "NoCredentialsError PartialCredentialsError ProfileNotFound",
        StorageError,
        "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile of yours in AWS_PROFILE.",
    ),
    (
        "EndpointConnectionError ConnectTimeoutError ReadTimeoutError ConnectionClosedError "
        "ResponseStreamingError RetriesExceededError",
        StorageError,
        "The storage does not answer. Check the network and AWS_ENDPOINT_URL.",
    ),
    ("SSLError", StorageError, "If its certificate is your own, name the authority's file in AWS_CA_BUNDLE."),
    ("InvalidObjectState", StorageError, "It is archived. Restore it first."),
)
