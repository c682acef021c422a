# ruff: noqa: F811
"""Input from a real S3 server, tables staged in it, and the refusal of every other address."""

import json
import os
import socket
import traceback
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.main import get_command
from typer.testing import CliRunner

import claimsift
from claimsift import InputError, audit, learn, sources, study
from claimsift.cli import app
from claimsift.core import addresses, progress, shipping
from claimsift.sources.preview import has_labels
from claimsift.sources.user_table import read_files
from tests.sources.database.conftest import SQLite
from tests.sources.samples import PART_B
from tests.storage import Bucket, bucket, keys_of, server  # noqa: F401
from tests.study import made


def described(files):
    return [(one.name, one.kind, one.year, one.rows, one.paid, one.sha256, one.passed_over) for one in files]


def test_a_run_on_a_prefix_records_addresses_and_keeps_no_object_or_credential(bucket, tmp_path):
    claimsift.simulate.plan(plan := tmp_path / "plan", providers=60)
    for path in (plan / "UPDATED.csv", *plan.glob("*rein.csv")):
        path.unlink()  # Learning from labels takes long.
    (plan / "rules.toml").write_text("")
    prefix = bucket.upload(plan, "plan")
    command = f"run {prefix}/ --mapping {prefix}/mapping.toml --rules {prefix}/rules.toml --out"
    CliRunner().invoke(app, [*command.split(), str(tmp_path / "s3")], catch_exceptions=False)

    results, local = (
        claimsift.Results.open(tmp_path / "s3"),
        claimsift.inspect(plan, mapping=plan / "mapping.toml"),
    )
    assert len(results.leads)
    assert results.manifest["simulated"]
    assert results.manifest["settings"]["mapping"] == f"{prefix}/mapping.toml"
    assert [(file["path"], file["sha256"], file["paid"]) for file in results.manifest["inputs"]] == [
        (f"{prefix}/{file.path.name}", file.sha256, file.paid) for file in local if not file.passed_over
    ]
    for path in filter(Path.is_file, results.folder.rglob("*")):
        assert path.suffix == ".toml" or not (plan / path.name).exists()
        assert b"dummy-owner" not in path.read_bytes()


def test_a_prefix_is_read_as_its_folder_would_be(bucket, tmp_path):
    folder = tmp_path / "data"
    names = (
        "2019/b.csv",
        "2020/b.csv",
        "é +%20#_2021.csv",
        "a.pdf",
        ".old/b.csv",
        "out/.claimsift",
        "out/b.csv",
    )
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(PART_B + "\n" * number, encoding="utf-8")
    bucket.upload(folder, "data")
    bucket.put("data/empty/", b"")
    bucket.put("data-old/b_2018.csv", PART_B)
    expected = described(claimsift.inspect(folder))
    assert [year for _, _, year, *_ in expected] == [2019, 2020, 2021, None, None, None]
    assert described(claimsift.inspect([bucket / "data", f"S3A://{bucket.name}/data/2019/b.csv"])) == expected
    assert len(claimsift.inspect([bucket / "", folder / "2019"])) == len(expected) + 2


def test_only_a_changed_object_is_downloaded_again(bucket, tmp_path):
    def downloads():
        stages = []
        with progress.listening(lambda stage, *_: stages.append(stage)):
            sources.load([bucket / "data"], tmp_path)
        return [stage for stage in stages if stage.startswith("Downloading")]

    for year in (2019, 2020):
        bucket.put(f"data/b_{year}.csv", PART_B)
    assert len(downloads()) == 2
    assert downloads() == []
    bucket.put("data/b_2020.csv", PART_B.replace("1", "2", 1))
    assert downloads() == ["Downloading b_2020.csv"]


def test_a_draft_and_a_finished_table_are_read_from_objects(bucket, tmp_path):
    address = bucket.put("own.csv", "CLM_NBR,BILL_PROV_NPI,MBR_ID,SVC_FROM_DT,PAID_AMT\n1,2,3,2024-01-31,5\n")
    shown = CliRunner().invoke(app, ["inspect", address, "--json", "--draft", str(tmp_path / "draft.toml")])
    assert json.loads(shown.stdout)[0]["path"] == address
    assert 'paid = "PAID_AMT"' in (tmp_path / "draft.toml").read_text()

    _, table = made.write(tmp_path, made.providers(20))
    stored = bucket.put("table.parquet", table.read_bytes())
    assert_frame_equal(read_files([stored], [], tmp_path)[0], pl.read_parquet(table), check_row_order=False)


def test_a_mapping_in_a_bucket_can_name_a_database_but_not_a_file_beside_it(bucket, tmp_path):
    database = SQLite(tmp_path).with_claims()
    with pytest.raises(InputError, match="SQLite file cannot be read in S3"):
        claimsift.inspect(mapping=bucket.put("plan.toml", database.mapping().read_bytes()))
    database.url = f"sqlite:///{database.path}"
    address = bucket.put("plan.toml", database.mapping().read_bytes())
    assert [(file.path, file.paid) for file in claimsift.inspect(mapping=address)] == [
        (Path(address), 1244.75)
    ]


def test_labels_in_a_bucket_are_found_before_any_rows_are_read(bucket):
    options = sources.ReadOptions()
    bucket.put("data/b_2019.csv", PART_B)
    assert not has_labels([Path(bucket / "data")], options)
    bucket.put("data/verdicts.csv", "provider_id,is_fraud\n9000000002,1\n")
    assert has_labels([Path(bucket / "data")], options)


def test_a_profile_that_may_not_list_reads_a_named_object(bucket, tmp_path, monkeypatch):
    address = Bucket(bucket.client, "shared").put("in/b_2019.csv", PART_B)
    settings = {name.lower(): value for name, value in keys_of("reader").items()}
    settings["endpoint_url"] = os.environ["AWS_ENDPOINT_URL"]
    (tmp_path / "config").write_text(
        "[profile unit]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items())
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "unit")
    for name in keys_of("reader"):
        monkeypatch.delenv(name)
    assert [file.kind for file in claimsift.inspect(address)] == ["part_b_lines"]
    with pytest.raises(InputError, match=r"Cannot list s3://shared/in \(AccessDenied\)"):
        claimsift.inspect("s3://shared/in")


@pytest.mark.parametrize(
    ("address", "variables", "words"),
    [
        ("s3://{bucket}/absent.csv", {}, "s3://.*/absent.csv .* does not exist"),
        ("s3://{bucket}", {}, "holds no data files"),
        ("s3://absent/a.csv", {}, "does not exist"),
        ("s3://{bucket}/a.csv", {"AWS_SECRET_ACCESS_KEY": "dummy-wrong"}, "credentials are wrong"),
        ("s3://{bucket}/a.csv", {"AWS_ACCESS_KEY_ID": "dummy-wrong"}, "credentials are wrong"),
        ("s3://{bucket}/a.csv", {"AWS_ACCESS_KEY_ID": "dummy-wrong\nline"}, "Check the AWS"),
        ("s3://{bucket}/a.csv", {"AWS_SECRET_ACCESS_KEY": ""}, "Set AWS_ACCESS_KEY_ID"),
        ("s3://{bucket}/a.csv", {"AWS_ENDPOINT_URL": "http://a:dummy-word@{closed}"}, "does not answer"),
        ("s3://dummy-id:dummy-word@{bucket}/a.csv", {}, "no key, host or query"),
        ("s3://{bucket}/a.csv?secret_key=dummy-word", {}, "no key, host or query"),
    ],
)
def test_a_fault_names_its_cause_and_no_credential(bucket, monkeypatch, address, variables, words):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(closed=f"127.0.0.1:{closed.getsockname()[1]}"))
        with pytest.raises(InputError, match=words) as caught:
            claimsift.inspect(address.format(bucket=bucket.name))
    assert "dummy-" not in "".join(traceback.format_exception(caught.value))


class TestStaging:
    @pytest.mark.parametrize("status", ["Enabled", None])
    def test_no_version_outlives_a_failure(self, bucket, status):
        if status:
            bucket.client.put_bucket_versioning(
                Bucket=bucket.name, VersioningConfiguration={"Status": status}
            )
        bucket.put("tables/theirs", b"kept")
        with pytest.raises(ZeroDivisionError), shipping.through_bucket(Path(bucket / "tables")) as carry:
            assert carry(b"rows")() == 1 / 0
        left = bucket.client.list_object_versions(Bucket=bucket.name)
        assert [one["Key"] for one in left["Versions"] + left.get("DeleteMarkers", [])] == ["tables/theirs"]

    def test_what_cannot_be_deleted_is_named(self, bucket, monkeypatch, caplog):
        with shipping.through_bucket(Path(bucket / "tables")) as carry:
            carry(b"rows")
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-expired")
        (key,) = bucket.keys()
        assert f"delete {bucket / key.removesuffix('0')}*" in caplog.text

    def test_a_bucket_that_cannot_be_written_is_refused_at_once(self, bucket, monkeypatch):
        for name, value in keys_of("reader").items():
            monkeypatch.setenv(name, value)
        with pytest.raises(InputError, match="Cannot write"), shipping.through_bucket(Path("s3://shared/x")):
            pass


def path_options(command, words=()):
    """Each path that a command takes, with arguments that put an address there."""
    for name, inner in getattr(command, "commands", {}).items():
        yield from path_options(inner, (*words, name))
    paths = [one for one in command.params if "Path" in str(one.type_descriptor.annotation)]
    for tried in paths:
        line = list(words)
        for one in command.params:
            if one is tried or one.required or (words == ("study",) and one.name in ("paths", "out")):
                usual = {"name": "claims", "years": "2023", "out": OUT.get(words[0], "out")}.get(
                    one.name, "1"
                )
                line += [one.opts[0]] * (one.param_type_name == "option") + [
                    ADDRESS if one is tried else usual
                ]
        yield pytest.param(line, id=" ".join([*words, tried.name]))


ADDRESS = "gs://user:dummy-word@bucket/name"
OUT = {"prepare": "out.parquet", "explore": "out.html"}


@pytest.mark.parametrize("line", list(path_options(get_command(app))))
def test_every_path_of_every_command_refuses_an_address_by_name(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("1").write_text(PART_B)
    error = CliRunner().invoke(app, line).exception
    assert isinstance(error, InputError)
    assert "gs://" in str(error)
    assert "dummy-word" not in str(error)
    assert not Path("gs:").exists()


@pytest.mark.parametrize(
    "call",
    [
        lambda address: claimsift.run("data", address),
        lambda address: sources.load(["data"], address),
        lambda address: sources.Dataset.open(Path(address), Path(address)),
        lambda address: learn.save(learn.TreeClassifier().fit([[0], [1]], [0, 1]), address),
        claimsift.Results.open,
        study.StudyResults.open,
        study.read_study,
        audit.Audit.open,
        learn.load,
    ],
)
@pytest.mark.parametrize("address", ["s3://b/x", "hdfs:///x", "dbfs:/x", "abfss://c@a/x", "jdbc:sqlite:/x"])
def test_what_must_be_local_refuses_any_address(call, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"starts with {address.partition(':/')[0]}://"):
        call(address)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", ["C:/data", r"C:\data", "c:", "run 10:30/a", "a:b.csv", "/mnt/s3:/a", "s3"])
def test_a_drive_or_a_colon_is_no_scheme(path):
    assert addresses.local_path(path, "It") == addresses.readable_path(path, "It") == Path(path)


def test_staging_needs_a_cluster_and_a_bucket(tmp_path):
    with pytest.raises(InputError, match="Give --spark too"):
        claimsift.run("data", tmp_path, staging="s3://bucket/tables")
    with pytest.raises(InputError, match="--staging cannot be an address that starts with hdfs://"):
        claimsift.run("data", tmp_path, spark="local", staging="hdfs:///tables")
