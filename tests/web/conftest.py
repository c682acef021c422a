import re
import shutil
import socket
import time
from contextlib import contextmanager
from threading import Thread

import httpx
import polars as pl
import pytest
import uvicorn

import claimsift
from claimsift.web.app import create_app

TOKEN = "test-token"
MARKUP = '=HYPERLINK("x")<img src=x onerror=alert(1)>'


class App(httpx.Client):
    """A client that holds the token of a running app."""

    def __init__(self, folder, port):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        super().__init__(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False)
        self.folder, self.address = folder, f"http://127.0.0.1:{port}/?token={TOKEN}"

    @property
    def results(self):
        return claimsift.Results.open(self.folder)

    def html(self, path, **parameters):
        return self.get(path, params=parameters, follow_redirects=True).raise_for_status().text

    def ids(self, **filters):
        reply = self.get("/api/providers", params=filters).raise_for_status()
        return [each["provider_id"] for each in reply.json()["providers"]]

    def form(self, provider_id):
        """The case form as a tab that opens now would hold it."""
        seen = dict(re.findall(r'name="(seen_\w+)" value="(.*?)"', self.html("/provider", id=provider_id)))
        return seen | {"status": seen["seen_status"], "owner": seen["seen_owner"]}

    def save(self, provider_id, form=None, **changes):
        data = (form or self.form(provider_id)) | changes
        return self.post("/provider", params={"id": provider_id}, data=data)

    def score(self, files, **options):
        """Upload pairs of a name and its bytes, and wait for the end."""
        sent = self.post("/api/uploads", files=[("files", each) for each in files], data=options)
        upload = sent.raise_for_status().json()
        while upload["state"] in ("waiting", "running"):
            time.sleep(0.05)
            upload = self.get(f"/api/uploads/{upload['id']}").json()
        return upload


@contextmanager
def _serving(folder):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(
                create_app(folder, {TOKEN: "tester", "other": "second tester"}),
                log_level="warning",
                ws="none",
                # Both sides drop an idle connection after five seconds by default. The server must wait
                # longer, or it can close one just as the client sends on it.
                timeout_keep_alive=3600,
            )
        )
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with App(folder, listener.getsockname()[1]) as app:
                yield app
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def serving():
    """`with serving(folder) as app` runs a real server."""
    return _serving


@pytest.fixture(scope="session")
def claim_files(tmp_path_factory):
    """Simulated claims with lines and labels."""
    folder = tmp_path_factory.mktemp("claims")
    claimsift.simulate.claims(folder, providers=150, layout="tuva")
    return folder


@pytest.fixture(scope="session")
def unlabelled_files(claim_files):
    return [claim_files / "medical_claim.csv", claim_files / "eligibility.csv"]


@pytest.fixture(scope="session")
def claims(claim_files, tmp_path_factory):
    """An app over labelled claims, for tests that change no case."""
    results = claimsift.run(claim_files, tmp_path_factory.mktemp("results"))
    with _serving(results.folder) as app:
        yield app


@pytest.fixture(scope="session")
def unlabelled_run(unlabelled_files, tmp_path_factory):
    return claimsift.run(unlabelled_files, tmp_path_factory.mktemp("results"), top=20).folder


@pytest.fixture
def app(unlabelled_run, tmp_path):
    """An app over unlabelled claims, in a folder of the test's own."""
    with _serving(shutil.copytree(unlabelled_run, tmp_path / "results")) as app:
        yield app


@pytest.fixture(scope="session")
def public(tmp_path_factory):
    """An app over two years of Part B, unlabelled. One provider's name is markup, and another's changes."""
    files = tmp_path_factory.mktemp("public")
    claimsift.simulate.public(files, providers=300, years=[2022, 2023], programs=["part_b"])
    paths = sorted(files.glob("MUP*.csv"))
    tables = [pl.read_csv(path, infer_schema=False) for path in paths]
    is_chosen = pl.col("Rndrng_NPI") == tables[-1]["Rndrng_NPI"][0]
    name = "Rndrng_Prvdr_Last_Org_Name"
    renamed = min(set(tables[0]["Rndrng_NPI"]) & set(tables[-1].filter(~is_chosen)["Rndrng_NPI"]))
    for path, table in zip(paths, tables, strict=True):
        is_renamed = (pl.col("Rndrng_NPI") == renamed) & ("D22" in path.name)
        names = pl.when(is_chosen).then(pl.lit(MARKUP)).when(is_renamed).then(pl.lit("Wójcik-O'Dea"))
        table.with_columns(names.otherwise(name).alias(name)).write_csv(path)
    with _serving(claimsift.run(paths, tmp_path_factory.mktemp("results")).folder) as app:
        app.files = paths
        yield app
