from typer.testing import CliRunner

import claimsift
from claimsift.cli import app
from claimsift.jobs import run


def invoke(*words):
    done = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def test_the_demo_runs_on_a_simulated_plan(tmp_path):
    results = claimsift.demo(tmp_path, 1)
    assert results.manifest["simulated"]
    assert len(results.leads)
    assert (tmp_path / "simulated" / "professional_lines.csv").is_file()


def test_the_public_demo_replaces_an_earlier_plan(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_DEMO_PROVIDERS", 200)
    claimsift.demo(tmp_path)
    assert "simulated" in invoke("demo", "--public", "--out", tmp_path)
    assert not (tmp_path / "simulated" / "professional_lines.csv").exists()


def test_a_plans_folder_is_read_without_its_truth_or_mapping(tmp_path):
    assert "--mapping" in invoke("simulate", "plan", "--providers", 60, "--out", tmp_path)
    files = claimsift.inspect(tmp_path, mapping=tmp_path / "mapping.toml")
    assert {file.path for file in files} == set(tmp_path.glob("*.csv"))
    assert [file.path for file in files if file.problems or file.bad_rows or file.passed_over] == []
