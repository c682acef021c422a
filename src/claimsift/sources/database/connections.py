"""Connect to a database for reading only, and stream a query's rows in batches."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import adbc_driver_postgresql.dbapi
import polars as pl
import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, dbapi

from claimsift.core.errors import InputError
from claimsift.sources.database import cells
from claimsift.sources.mapping import database_url

_CONNECT_SECONDS = 60
_SQLITE_BATCH_ROWS = 20_000
_DRIVERS_OWN_WORDS = re.compile(
    r"^[A-Z_]+: |\[libpq\] (Failed to connect|Execution error \[\w+\]): |\[Driver Manager\] "
    r"|(\[libpq\] )?Failed to \w+ query: (could not begin COPY: )?|(ERROR|FATAL):  "
    r"|\s*(Query was:|Also searched).*|^\s*\^$",
    re.DOTALL | re.MULTILINE,
)


class Rows(NamedTuple):
    """A query's column names, and its rows as batches of columns."""

    names: Sequence[str]
    batches: Iterator[list[pl.Series]]


#: Runs a query, given its name in messages and its text.
Select = Callable[[str, str], AbstractContextManager[Rows]]


def connect(url: str) -> AbstractContextManager[Select]:
    """Open one transaction that is never committed, so that all queries see the same moment."""
    return _sqlite(url) if url.startswith(database_url.SQLITE) else _adbc(url)


@contextmanager
def _sqlite(url: str) -> Iterator[Select]:
    # ADBC's SQLite driver guesses one type for a column, and rounds the numbers in a mixed one to 7 digits.
    path = Path(url.removeprefix(database_url.SQLITE))
    if not path.is_file():
        raise InputError(
            f"The database {path} does not exist. A relative path starts at the mapping's folder."
        )
    with _reporting(f"{path} cannot be opened"):
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
    with closing(connection):
        connection.execute("BEGIN")
        yield partial(_select_in_sqlite, connection)


@contextmanager
def _select_in_sqlite(connection: sqlite3.Connection, name: str, query: str) -> Iterator[Rows]:
    def batches() -> Iterator[list[pl.Series]]:
        with _reporting(f"{name} stopped before its last row"):
            while rows := cursor.fetchmany(_SQLITE_BATCH_ROWS):
                yield [cells.from_python(column) for column in zip(*rows, strict=True)]

    with _reporting(f"{name} failed"):
        cursor = connection.execute(query)
    with closing(cursor):
        yield Rows([column[0] for column in cursor.description], batches())


@contextmanager
def _adbc(url: str) -> Iterator[Select]:
    with _open(url) as connection:
        time_zone = None
        with _reporting(f"{url} cannot be read"):
            connection.adbc_connection.set_autocommit(False)  # Unlike `connect`, this raises if it cannot.
            if connection.adbc_get_info().get("vendor_name") == "PostgreSQL":
                with connection.cursor() as cursor:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                    [(time_zone,)] = cursor.execute("SELECT current_setting('TimeZone')").fetchall()
        try:
            yield partial(_select_in_adbc, connection, time_zone)
        finally:
            with suppress(dbapi.Error):  # A connection that was lost has nothing to roll back.
                connection.rollback()


def _open(url: str) -> dbapi.Connection:
    uri = database_url.with_password(url)
    try:
        if url.startswith("postgresql:"):
            # libpq would wait for ever, deaf to Ctrl-C. The URL's own settings come later, and so prevail.
            place, _, settings = uri.partition("?")
            uri = f"{place}?connect_timeout={_CONNECT_SECONDS}&keepalives_idle={_CONNECT_SECONDS}&{settings}"
            return cast(dbapi.Connection, adbc_driver_postgresql.dbapi.connect(uri))
        return dbapi.connect(uri=uri)
    except dbapi.Error as error:
        reason, remedy = (
            _reason(error),
            f"Check the address. If it needs a password: {database_url.PASSWORD_ADVICE}",
        )
        if error.status_code == AdbcStatusCode.NOT_FOUND and "[Driver Manager]" in str(error):
            remedy = "Install that ADBC driver or profile, as the manual's page on databases says."
        elif url.startswith("profile:"):
            # Drivers quote an address that they cannot parse, and only the profile knows its secrets.
            reason, remedy = (
                "the driver's message is not shown, as it may quote a password",
                "Check the profile.",
            )
        raise InputError(f"Cannot connect to {url}: {reason}. {remedy}") from None


@contextmanager
def _select_in_adbc(
    connection: dbapi.Connection, time_zone: str | None, name: str, query: str
) -> Iterator[Rows]:
    def batches() -> Iterator[list[pl.Series]]:
        with _reporting(f"{name} stopped before its last row"):
            for batch in reader:
                yield [
                    cells.from_arrow(*pair, time_zone)
                    for pair in zip(batch.schema, batch.columns, strict=True)
                ]

    with connection.cursor() as cursor:
        with _reporting(f"{name} failed"):
            reader = cursor.execute(f"{query}\n").fetch_record_batch()  # The query may end in a comment.
        yield Rows(reader.schema.names, batches())


@contextmanager
def _reporting(failure: str) -> Iterator[None]:
    """Turn a driver's error into an InputError, from which no traceback leads back to a password."""
    try:
        yield
    except (dbapi.Error, sqlite3.Error, pa.ArrowException, pl.exceptions.ComputeError, OSError) as error:
        raise InputError(f"{failure}: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return " ".join(_DRIVERS_OWN_WORDS.sub("", database_url.without_password(str(error))).split()).rstrip(".")
