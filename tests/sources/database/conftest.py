"""Real databases: a SQLite file, and a PostgreSQL server of the tests' own on a private socket."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from claimsift.sources import ReadOptions, load

PASSWORD = "open sesame/@:%zz"
COLUMNS = """
claim_id = "claim"
provider_id = "npi"
patient_id = "member"
start_date = "day"
paid = "paid"
"""
_names = count()


class Database:
    def __init__(self, url, folder):
        self.url, self.folder = url, folder

    def mapping(self, query="SELECT * FROM claims", rest=COLUMNS):
        path = self.folder / "plan.toml"
        path.write_text(f"database = {json.dumps(self.url)}\n[claims]\nquery = {json.dumps(query)}\n{rest}")
        return path

    def load(self, *mapping, **options):
        return load([], self.folder / "cache", ReadOptions(mapping=self.mapping(*mapping), **options))

    def with_claims(self):
        self.execute("""
            CREATE TABLE claims (claim integer, npi bigint, member text, day date, paid numeric(12, 2));
            INSERT INTO claims VALUES
                (1, 9000000002, 'M1', '2024-01-02', 10.25), (2, 9000000010, 'M2', '2024-03-04', 1234.5);
        """)
        return self


class SQLite(Database):
    def __init__(self, folder):
        super().__init__("sqlite:///claims #1.db", folder)
        self.path = folder / "claims #1.db"

    def execute(self, script):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def insert(self, table, rows):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * rows.width)})", rows.rows())


class PostgreSQL(Database):
    """A schema of its own for each test. Its user may write, so only claimsift stops a query that does."""

    def __init__(self, programs, socket, folder):
        self.programs, self.socket, self.user = programs, socket, f"analyst{next(_names)}"
        super().__init__(f"postgresql://{self.user}@/postgres?host={socket}", folder)
        self.execute(
            f"CREATE USER {self.user} PASSWORD '{PASSWORD}'; CREATE SCHEMA AUTHORIZATION {self.user}", "boss"
        )

    def execute(self, script, user=None, given=None):
        command = [self.programs / "psql", "-Xq", "-h", self.socket, "-U", user or self.user, "postgres"]
        environment = os.environ | {"PGPASSWORD": PASSWORD}
        subprocess.run([*command, "-c", script], input=given, env=environment, check=True, text=True)

    def insert(self, table, rows):
        self.execute(f"COPY {table} FROM STDIN CSV HEADER", given=rows.write_csv())


@pytest.fixture(scope="session")
def server():
    """The folders of PostgreSQL's programs and socket. Without them a test skips, except in CI."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None or os.name == "nt":
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no PostgreSQL")
    programs = Path(found).resolve().parent
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's own folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], user=user, cwd=folder, check=True)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=boss", "--no-sync", "--encoding=UTF8", "--locale=C")
        Path(folder, "data/pg_hba.conf").write_text("local all boss trust\nlocal all all scram-sha-256\n")
        run("pg_ctl", "-l", "log", "-o", f"-k {folder} -c listen_addresses='' -c fsync=off", "start")
        try:
            yield programs, folder
        finally:
            run("pg_ctl", "--mode=immediate", "stop")


@pytest.fixture
def postgresql(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAIMSIFT_DATABASE_PASSWORD", PASSWORD)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    return PostgreSQL(*server, tmp_path)


@pytest.fixture
def sqlite(tmp_path):
    return SQLite(tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)
