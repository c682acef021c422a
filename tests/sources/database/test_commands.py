"""Every command takes a database in place of files, and gives what the files give."""

import json
import tomllib

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import claimsift
from claimsift import InputError
from claimsift.cli import app
from claimsift.sources import ReadOptions, load
from tests.sources.database.conftest import COLUMNS


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def assert_same_rows(table, *datasets):
    rows = [each.scan(table).select(pl.exclude("source_file", "source_line")).collect() for each in datasets]
    assert len(rows[0])
    assert_frame_equal(*rows, check_row_order=False)


def type_of(column):
    if column.endswith("_DT"):
        return "date"
    return "numeric(12, 2)" if column.endswith("_AMT") else "bigint" if column.endswith("_NPI") else "text"


def copy_plan(database, folder, mapping):
    """Put a plan's files into typed tables, and return a mapping with a query for each."""
    text = mapping.read_text()
    for section, keys in tomllib.loads(text).items():
        for path in sorted(folder.glob("*.csv*")):
            rows = pl.read_csv(path, infer_schema=False, n_rows=0)
            if section != "values" and all(key in rows for key in keys.values() if isinstance(key, str)):
                columns = ", ".join(f"{name} {type_of(name)}" for name in rows.columns)
                database.execute(f"CREATE TABLE {section} ({columns})")
                database.insert(section, pl.read_csv(path, infer_schema=False))
                text = text.replace(f"[{section}]", f'[{section}]\nquery = "SELECT * FROM {section}"')
    (path := database.folder / "plan.toml").write_text(f'database = "{database.url}"\n{text}')
    return path


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """A simulated plan's folder, and the results from its files."""
    folder = tmp_path_factory.mktemp("plan")
    claimsift.simulate.plan(folder / "data", providers=60)
    return folder / "data", claimsift.run(
        folder / "data", folder / "out", mapping=folder / "data/mapping.toml"
    )


def test_a_plan_gives_the_leads_of_its_files(database, plan, tmp_path):
    folder, expected = plan
    mapping = copy_plan(database, folder, folder / "mapping.toml")
    lists = [file["path"] for file in expected.manifest["inputs"] if file["kind"] == "exclusions"]
    command("run", *lists, "--mapping", mapping, "--out", tmp_path / "out")
    results = claimsift.Results.open(tmp_path / "out")
    assert len(expected.findings)
    assert_frame_equal(results.leads, expected.leads)
    assert_frame_equal(results.findings, expected.findings)
    queries = {file["kind"]: file["query"] for file in results.manifest["inputs"] if file["database"]}
    assert queries == {name: f"SELECT * FROM {name}" for name in ("claims", "patients", "prescriptions")}


def test_the_other_commands_need_no_path(sqlite, tmp_path):
    given = ["--mapping", sqlite.with_claims().mapping()]
    [file] = json.loads(command("inspect", "--json", *given))
    assert (file["kind"], file["rows"], file["paid"]) == ("claims", 2, 1244.75)
    command("run", *given, "--out", tmp_path / "out")
    command("score", *given, "--model", tmp_path / "out/model", "--out", tmp_path / "scored")
    command("prepare", *given, "--out", tmp_path / "table.parquet")
    for table in ("out/scores.parquet", "scored/scores.parquet", "table.parquet"):
        assert sorted(pl.read_parquet(tmp_path / table)["provider_id"]) == ["9000000002", "9000000010"]
    command("explore", *given, "--out", tmp_path / "profile.html")
    assert "plan.toml (claims query)" in (tmp_path / "profile.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="needs outcomes with dates"):
        command("backtest", *given, "--out", tmp_path / "past")
    with pytest.raises(InputError, match="A study needs labels"):
        command("study", "claims", *given, "--out", tmp_path / "study")
    with pytest.raises(InputError, match="No input was given"):
        command("run", "--out", tmp_path / "out")


def test_a_bare_query_is_drafted_into_a_mapping_that_runs(database, tmp_path):
    query = """SELECT claim AS claim_no, npi AS billing_npi, member AS member_id, day AS "Date of Service",
                      paid AS paid_amt, 'VOID' AS claim_status, '1950-01-02' AS dob
               FROM claims; -- all of them"""
    bare = database.with_claims().mapping(query, "")
    with pytest.raises(InputError, match=r"inspect --mapping plan.toml --draft"):
        claimsift.run(out=tmp_path / "out", mapping=bare)
    (tmp_path / "elsewhere").mkdir()
    assert '"VOID" on 2 rows: void' in command(
        "inspect", "--mapping", bare, "--draft", tmp_path / "elsewhere/a.toml"
    )
    dataset = load([], tmp_path / "cache", ReadOptions(mapping=tmp_path / "elsewhere/a.toml"))
    assert (dataset.files[0].rows, dataset.files[0].paid, dataset.has("patients")) == (2, 1244.75, True)


def test_a_built_in_layout_needs_only_its_query(sqlite, tmp_path):
    files = claimsift.simulate.claims(tmp_path / "data", providers=10, layout="tuva")
    [path] = [path for path in files if path.name == "medical_claim.csv"]
    rows = pl.read_csv(path, infer_schema=False)
    sqlite.execute(f"CREATE TABLE claims ({', '.join(rows.columns)})")
    sqlite.insert("claims", rows)
    datasets = sqlite.load("SELECT * FROM claims", ""), load([path], tmp_path / "files")
    assert_same_rows("claims", *datasets)


def test_several_queries_and_labels(database):
    half = "SELECT * FROM claims WHERE claim = "
    labels = "SELECT npi, paid > 100 AS bad FROM claims"
    (path := database.with_claims().folder / "plan.toml").write_text(
        f'database = "{database.url}"\n'
        + "".join(f'[[claims]]\nquery = "{half}{number}"{COLUMNS}' for number in (1, 2, 3))
        + f'[labels]\nquery = "{labels}"\nprovider_id = "npi"\nis_fraud = "bad"'
    )
    dataset = load([], database.folder / "cache", ReadOptions(mapping=path))
    assert [(file.member, file.rows) for file in dataset.files] == [
        *[("claims query 1", 1), ("claims query 2", 1), ("claims query 3", 0), ("labels query", 2)]
    ]
    verdicts = dataset.scan("labels").select("provider_id", "is_fraud").collect()
    assert dict(verdicts.rows()) == {"9000000002": False, "9000000010": True}


@pytest.mark.parametrize(
    ("query", "rest", "message"),
    [
        ("SELECT * FROM claimz", COLUMNS, r"plan.toml \(claims query\) failed: .*claimz"),
        ("SELECT claim, npi, member, day, paid AS paidd FROM claims", COLUMNS, r"paid \(is it paidd\?\)"),
        ("SELECT *, 0 AS paid FROM claims", COLUMNS, "two columns called paid"),
        (
            "SELECT * FROM claims",
            f'{COLUMNS}[labels]\nprovider_id = "a"\nis_fraud = "b"',
            r"\[labels\].* no query",
        ),
        ("SELECT * FROM claims", f'{COLUMNS}database = "sqlite:///a"', "Move it above"),
    ],
)
def test_a_mistake_is_named(database, query, rest, message):
    with pytest.raises(InputError, match=message):
        database.with_claims().load(query, rest)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[claims]\nquery = "SELECT 1"', "A query needs a line such as database"),
        (f'database = "sqlite:///a.db"\n[claims]{COLUMNS}', "database needs a query"),
        ('database = "oracle://a/b"\n[claims]\nquery = "SELECT 1"', "starts with oracle://"),
        ('database = "claims.db"\n[claims]\nquery = "SELECT 1"', "must be a URL"),
        ('database = "sqlite://a.db"\n[claims]\nquery = "SELECT 1"', "must name a file"),
        ('database = "sqlite:///a.db"\n[claims]\nquery = 1', "one SELECT statement"),
        ('database = "sqlite:///a"\ndecimal_comma = true\n[claims]\nquery = "SELECT 1"', "cannot be true"),
    ],
)
def test_a_faulty_mapping_is_refused(tmp_path, text, message):
    (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        claimsift.inspect(mapping=tmp_path / "plan.toml")


def test_the_outside_plan_gives_the_claims_of_its_files(database, outside, tmp_path):
    folder = outside / "health_plan"
    mapping = copy_plan(database, folder / "data", folder / "mapping.toml")
    queried = load([], tmp_path / "cache", ReadOptions(mapping=mapping))
    expected = load([folder / "data"], tmp_path / "cache", ReadOptions(mapping=folder / "mapping.toml"))
    for table in ("claims", "claim_lines", "patients", "coverage", "prescriptions"):
        assert_same_rows(table, queried, expected)
