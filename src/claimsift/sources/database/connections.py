"""Connect to a database for reading only, and stream a query's rows in batches."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import polars as pl
import pyarrow as pa
lazy from adbc_driver_manager import AdbcStatusCode, dbapi
lazy from adbc_driver_postgresql.dbapi import connect as connect_to_postgresql

from claimsift.core.errors import InputError
from claimsift.sources.database import cells
from claimsift.sources.mapping import database_url

_CONNECT_SECONDS = 60
_SQLITE_BATCH_ROWS = 20_000
#: What drivers write around the reason for an error: their own names, the query again, and search paths.
_AROUND_REASON = re.compile(
    r"^[A-Z_]+: |\[libpq\] (Failed to connect|Execution error \[\w+\]): |\[Driver Manager\] "
    r"|(\[libpq\] )?Failed to \w+ query: (could not begin COPY: )?|(ERROR|FATAL):  "
    r"|(Query was:|Also searched|: dlopen).*|^LINE \d+: [^\n]*\s*\^",
    re.DOTALL | re.MULTILINE,
)


class Rows(NamedTuple):
    """A query's column names, and its rows as batches of columns."""

    names: Sequence[str]
    batches: Iterator[list[pl.Series]]


class Connection(NamedTuple):
    """An open database."""

    select: Callable[[str, str], Rows]  # takes the query's name in messages, and its text
    cancel: Callable[[], None]  # stops the query, from another thread


def connect(url: str) -> AbstractContextManager[Connection]:
    """Open one transaction that is never committed, so that all queries see the same moment."""
    return _sqlite(url) if url.startswith(database_url.SQLITE) else _adbc(url)


@contextmanager
def _sqlite(url: str) -> Iterator[Connection]:
    # ADBC's SQLite driver guesses one type for a column, and rounds the numbers in a mixed one to 7 digits.
    path = Path(url.removeprefix(database_url.SQLITE))
    if not path.is_file():
        raise InputError(
            f"The database {path} does not exist. A relative path starts at the mapping's folder."
        )
    with _reporting(f"{path} cannot be opened"):
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    with closing(connection):
        connection.execute("BEGIN")
        yield Connection(partial(_select_in_sqlite, connection), connection.interrupt)


def _select_in_sqlite(connection: sqlite3.Connection, name: str, query: str) -> Rows:
    def batches() -> Iterator[list[pl.Series]]:
        with _reporting(f"{name} stopped before its last row"):
            while rows := cursor.fetchmany(_SQLITE_BATCH_ROWS):
                yield [cells.from_python(column) for column in zip(*rows, strict=True)]

    with _reporting(f"{name} failed"):
        cursor = connection.execute(query)
    return Rows([column[0] for column in cursor.description], batches())


@contextmanager
def _adbc(url: str) -> Iterator[Connection]:
    with _open(url) as connection, connection.cursor() as cursor:
        time_zone = None
        with _reporting(f"{url} cannot be read"):
            connection.adbc_connection.set_autocommit(False)  # Unlike `connect`, this raises if it cannot.
            if connection.adbc_get_info().get("vendor_name") == "PostgreSQL":
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                [(time_zone,)] = cursor.execute("SELECT current_setting('TimeZone')").fetchall()

        def cancel() -> None:
            with suppress(dbapi.Error):
                cursor.adbc_cancel()

        try:
            yield Connection(partial(_select_in_adbc, cursor, time_zone), cancel)
        finally:
            with suppress(dbapi.Error):  # A connection that was lost has nothing to roll back.
                cursor.close()
                connection.rollback()


def _open(url: str) -> dbapi.Connection:
    uri = database_url.with_password(url)
    try:
        if url.startswith("postgresql:"):
            # libpq would wait for ever, deaf to Ctrl-C. The URL's own settings come later, and so prevail.
            place, _, settings = uri.partition("?")
            uri = f"{place}?connect_timeout={_CONNECT_SECONDS}&keepalives_idle={_CONNECT_SECONDS}&{settings}"
            return cast(dbapi.Connection, connect_to_postgresql(uri))
        return dbapi.connect(uri=uri)
    except dbapi.Error as error:
        raise InputError(f"Cannot connect to {url}: {_why_refused(url, error)}") from None


def _why_refused(url: str, error: dbapi.Error) -> str:
    reason = _reason(error)
    if error.status_code == AdbcStatusCode.NOT_FOUND and "[Driver Manager]" in str(error):
        return f"{reason}. Install that ADBC driver or profile, as docs/databases.md says."
    if url.startswith("profile:"):
        # Drivers quote an address that they cannot parse, and only the profile knows its secrets.
        return "its driver refused, with a message that may quote a password. Check the profile."
    if re.search("(?i)password|login", reason):
        return f"{reason}. Check the password. {database_url.PASSWORD_ADVICE}"
    return f"{reason}. Check the address."


def _select_in_adbc(cursor: dbapi.Cursor, time_zone: str | None, name: str, query: str) -> Rows:
    def batches() -> Iterator[list[pl.Series]]:
        with _reporting(f"{name} stopped before its last row"):
            for batch in reader:
                yield [
                    cells.from_arrow(*pair, time_zone)
                    for pair in zip(batch.schema, batch.columns, strict=True)
                ]

    with _reporting(f"{name} failed"):
        reader = cursor.execute(f"{query}\n").fetch_record_batch()  # The query may end in a comment.
    return Rows(reader.schema.names, batches())


@contextmanager
def _reporting(failure: str) -> Iterator[None]:
    """Turn a driver's error into an InputError, from which no traceback leads back to a password."""
    try:
        yield
    except (dbapi.Error, sqlite3.Error, pa.ArrowException, pl.exceptions.ComputeError, OSError) as error:
        raise InputError(f"{failure}: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    lines = _AROUND_REASON.sub("", database_url.without_password(str(error))).splitlines()
    return ". ".join(line.strip().rstrip(".?") for line in lines if line.strip())
