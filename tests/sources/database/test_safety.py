"""Queries only read, passwords stay secret, and neither stale nor partial rows become results."""

import os
import signal
import socket
import socketserver
import threading
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import adbc_driver_postgresql
import pytest

import claimsift
from claimsift import InputError
from claimsift.core import progress
from claimsift.sources import ReadOptions, load
from claimsift.sources.database import connections
from tests.sources.database.conftest import COLUMNS, PASSWORD

MANY = """SELECT n AS claim, 9000000002 AS npi, 'M' || n AS member, date '2024-01-02' AS day, 5 AS paid
          FROM generate_series(1, 50000) AS n"""


def paid(dataset):
    return dataset.scan("claims").collect()["paid"].sum()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(call, *arguments, match):
    """All that a log would show of the error."""
    with pytest.raises(InputError, match=match) as raised:
        call(*arguments)
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM claims RETURNING *",
        "/* SELECT */ DROP TABLE claims",
        "SELECT * FROM claims; COMMIT; DELETE FROM claims",
        "WITH gone AS (DELETE FROM claims RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM claims RETURNING *",
        "SELECT * INTO copied FROM claims",
        "VACUUM INTO 'copy.db'",
    ],
)
def test_a_query_that_writes_is_refused(database, query):
    with pytest.raises(InputError, match=r"only reads|query\) failed"):
        database.with_claims().load(query)
    assert paid(database.load()) == 1244.75


def test_a_function_that_writes_is_refused(postgresql):
    postgresql.with_claims().execute(
        "CREATE FUNCTION tidy() RETURNS int AS 'DELETE FROM claims; SELECT 1' LANGUAGE sql"
    )
    with pytest.raises(InputError, match="read-only transaction"):
        postgresql.load("SELECT *, tidy() FROM claims")
    assert paid(postgresql.load()) == 1244.75


def test_a_missing_sqlite_file_is_not_created_and_another_file_is_no_database(sqlite):
    with pytest.raises(InputError, match="does not exist"):
        sqlite.load()
    assert not sqlite.path.exists()
    sqlite.path.write_text("claim,paid\n" * 50)
    with pytest.raises(InputError, match="not a database"):
        sqlite.load()


def test_all_queries_see_one_moment(postgresql):
    with connections.connect(postgresql.with_claims().url) as connection:
        postgresql.execute("DELETE FROM claims")
        rows = connection.select("", "SELECT count(*) FROM claims")
        assert [batch[0].item() for batch in rows.batches] == [2]


def test_a_job_that_is_stopped_ends_its_query_and_deletes_the_rows(database):
    query = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 1e8) "
    query += "SELECT max(i) FROM n"
    stages = []

    def stop_soon(stage, *_):
        stages.append(stage)
        if stage == "Running the claims query" and stages.count(stage) == 1:
            threading.Timer(0.5, signal.pthread_kill, (threading.main_thread().ident, signal.SIGTERM)).start()

    with progress.listening(stop_soon), pytest.raises(SystemExit):
        database.with_claims().load(query)
    assert stages.count("Running the claims query") == 1  # Its row would have been reported too.
    assert not list((database.folder / "cache").iterdir())


def test_changed_rows_are_never_stale_and_the_same_rows_are_not_converted_again(database):
    cache = database.with_claims().folder / "cache"
    options = ReadOptions(mapping=database.mapping())
    first, entries = (
        load([], cache, options),
        {path: path.stat().st_mtime_ns for path in cache.glob("*/*.parquet")},
    )
    assert load([], cache, options).stored == first.stored
    assert {path: path.stat().st_mtime_ns for path in cache.glob("*/*.parquet")} == entries
    database.execute("UPDATE claims SET paid = 10.26 WHERE claim = 1")
    second = load([], cache, options)
    assert paid(second) == pytest.approx(1244.76)
    assert first.files[0].sha256 != second.files[0].sha256
    assert not any(path.exists() for path in entries)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_a_group_that_shares_the_cache_can_renew_it_and_no_one_else_can_read_it(sqlite):
    (cache := sqlite.folder / "cache").mkdir()
    cache.chmod(0o770)
    sqlite.with_claims().load()
    files = [path for path in contents(cache) if path.name != ".lock"]
    assert {path.stat().st_mode & 0o777 for path in files} == {0o660}


def test_columns_that_are_not_mapped_are_not_kept(sqlite):
    sqlite.with_claims().load("SELECT *, upper('surname') AS name FROM claims")
    assert not any(b"SURNAME" in content for content in contents(sqlite.folder / "cache").values())


@contextmanager
def hanging_up(server, after):
    """A socket that relays connections to the server, and drops each after so many bytes."""

    def copy(source, target, most):
        with suppress(OSError):
            while most > 0 and (piece := source.recv(4096)):
                target.sendall(piece)
                most -= len(piece)
            target.shutdown(socket.SHUT_RDWR)

    def relay(client, *_):
        with socket.socket(socket.AF_UNIX) as upstream:
            upstream.connect(f"{server}/.s.PGSQL.5432")
            threading.Thread(target=copy, args=(client, upstream, after), daemon=True).start()
            copy(upstream, client, after)

    with (
        TemporaryDirectory() as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/.s.PGSQL.5432", relay) as listener,
    ):
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield folder
        finally:
            listener.shutdown()


def test_a_connection_lost_halfway_leaves_the_last_results(postgresql, tmp_path):
    out = claimsift.run(out=tmp_path / "results", mapping=postgresql.with_claims().mapping()).folder
    before = contents(out)
    assert not any(b"sesame" in content for content in before.values())
    with hanging_up(postgresql.socket, after=10**6) as relay:
        postgresql.url = postgresql.url.replace(postgresql.socket, relay)
        with pytest.raises(InputError, match="stopped before its last row"):
            claimsift.run(out=out, mapping=postgresql.mapping(MANY), skip_bad_rows=True)
    assert contents(out) == before


def test_a_query_that_fails_halfway_is_no_shorter_result(postgresql):
    with pytest.raises(InputError, match="stopped before its last row: division by zero"):
        postgresql.load(MANY.replace("5 AS", "1 / (40000 - n) AS"))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:sesame@/claims?host=/nowhere",
        "postgresql://me:ses/a?me#sesame@/claims?host=/nowhere",
        "postgresql:///claims?host=/nowhere&pass%77ord=sesame",
        "host=/nowhere password=sesame",
        "oracle://me:sesame@/claims",
    ],
)
def test_a_password_in_the_url_is_refused_and_not_repeated(sqlite, url):
    sqlite.url = url
    assert "sesame" not in refusal(sqlite.load, match="holds a password")


def test_a_password_in_a_comment_is_refused(sqlite):
    rest = f'{COLUMNS}# database = "postgresql://me:sesame@/claims"'
    assert "sesame" not in refusal(
        sqlite.with_claims().load, "SELECT 1", rest, match="Line 10 holds a password"
    )


@pytest.mark.parametrize("column", ["pwd", "has_password"])
def test_a_query_may_compare_a_column_that_is_named_like_a_password(sqlite, column):
    sqlite.with_claims().execute(f"ALTER TABLE claims ADD {column}; UPDATE claims SET {column} = member")
    query = f"SELECT * FROM claims -- the plan's\nWHERE member != '' AND {column} = 'M1' OR {column}='M3'"
    assert paid(sqlite.load(query)) == 10.25


@pytest.mark.parametrize(
    "secret",
    [
        "dblink('dbname=a password=sesame')",
        "dblink('dbname=''a'' PWD = sesame')",
        "dblink(E'dbname=\\'a password=sesame')",
        "like('a', 'b', '\\'), dblink('password=sesame')",
        "dblink($link$password=sesame$link$)",
        'connect("pwd=sesame")',
        "1 /* pwd=sesame */",
        "1 -- pwd=sesame",
    ],
)
def test_a_password_in_a_querys_text_or_comment_is_refused(sqlite, secret):
    query = f"SELECT pwd = 1, {secret}"
    assert "sesame" not in refusal(sqlite.load, query, match="Line 3 holds a password")


@pytest.mark.parametrize(
    "comment", ['database = "postgresql://me:sesame@/a"', "AWS_SECRET_ACCESS_KEY=sesame"]
)
def test_a_mapping_for_files_holds_no_password_either(tmp_path, comment):
    (path := tmp_path / "plan.toml").write_text(f"# {comment}\n[claims]{COLUMNS}")
    shown = refusal(lambda: claimsift.inspect(mapping=path), match="Line 1 holds a password")
    assert "sesame" not in shown


def test_the_mapping_that_is_kept_is_the_one_that_was_checked(sqlite, tmp_path):
    checked = (path := sqlite.with_claims().mapping()).read_text()

    def edit(stage, *_):
        if stage == "Checking the rows":
            path.write_text('database = "postgresql://me:sesame@/claims"')

    with progress.listening(edit):
        out = claimsift.run(out=tmp_path / "results", mapping=path).folder
    assert {kept.read_text() for kept in out.rglob("mapping.toml")} == {checked}


def test_the_drivers_own_variable_and_file_give_the_password(postgresql, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAIMSIFT_DATABASE_PASSWORD", "wrong sesame")
    assert "sesame" not in refusal(postgresql.with_claims().load, match="password authentication failed")
    monkeypatch.delenv("CLAIMSIFT_DATABASE_PASSWORD")
    refusal(postgresql.load, match="no password supplied.*CLAIMSIFT_DATABASE_PASSWORD")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert paid(postgresql.load()) == 1244.75
    monkeypatch.delenv("PGPASSWORD")
    (tmp_path / "pgpass").touch(0o600)
    (tmp_path / "pgpass").write_text("*:*:*:*:" + PASSWORD.replace(":", "\\:"))
    assert paid(postgresql.load()) == 1244.75


def test_a_driver_that_quotes_the_whole_url_does_not_show_the_password(postgresql):
    postgresql.url = "postgresql://me@[unclosed/claims"
    assert "sesame" not in refusal(postgresql.load, match=r"me:\*\*\*@")


def test_a_profile_reaches_any_driver_and_its_secrets_stay_out_of_errors(postgresql, monkeypatch, tmp_path):
    driver = next(Path(adbc_driver_postgresql.__file__).parent.glob("libadbc*"))
    profile = f"profile_version = 1\ndriver = '{driver}'\n[Options]\nuri = '{postgresql.with_claims().url}'"
    (tmp_path / "warehouse.toml").write_text(profile)
    monkeypatch.setenv("ADBC_PROFILE_PATH", str(tmp_path))
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.delenv("CLAIMSIFT_DATABASE_PASSWORD")
    postgresql.url = "profile://warehouse"
    assert paid(postgresql.load()) == 1244.75
    refusal(postgresql.load, "WITH one AS (SELECT 1) DELETE FROM claims RETURNING *", match="read-only")
    (tmp_path / "warehouse.toml").write_text(profile.replace("@", f":{PASSWORD}@"))
    assert "sesame" not in refusal(postgresql.load, match="Check the profile")
    postgresql.url = "profile://absent"
    refusal(postgresql.load, match="Profile not found: absent. Install")


def test_a_server_that_never_answers_is_given_up(postgresql, monkeypatch):
    monkeypatch.setattr(connections, "_CONNECT_SECONDS", 1)
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as silent:
        silent.bind(f"{folder}/.s.PGSQL.5432")
        silent.listen()
        postgresql.url = postgresql.url.replace(postgresql.socket, folder)
        refusal(postgresql.load, match="timeout expired")
