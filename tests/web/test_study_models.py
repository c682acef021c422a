"""The workbench over the results of a study's model."""

import re
from pathlib import Path

import polars as pl

import claimsift
from claimsift import study
from claimsift.jobs.results import REASONS
from claimsift.report.reasons import sentences
from claimsift.web.state.run import Run
from tests.study import made

LOGISTIC = "[[grid]]\nlearner = 'logistic'\nfolds = 2\nrepeats = 1\n"


def test_a_model_of_claims_is_explained_by_its_own_inputs(serving, tmp_path):
    model = Path(__file__).parents[1] / "study/stored/claims-model"
    files = Path(__file__).parents[1] / "leads/stored/claims-1/files"
    results = claimsift.score(files, model, tmp_path / "out")
    lead = results.leads.row(0, named=True)
    with serving(results.folder) as app:
        assert "summed over its claims" in app.get("/").text
        for path in ("/provider", "/brief"):
            assert "in training was" in app.get(path, params={"id": lead["provider_id"]}).text
        assert app.get(f"/api/providers/{lead['provider_id']}").json()["reasons"] == lead["reasons"]
        assert "The model of cell" in app.get("/model").text

    table = results.folder / "details/providers.all.parquet"
    pl.read_parquet(table.read_bytes()).with_columns(has_inputs=False).write_parquet(table)
    with serving(results.folder) as app:
        for path in ("/provider", "/brief"):
            assert "Scored by the default ranker" in app.html(path, id=lead["provider_id"])


def test_a_users_table_opens_and_its_categories_stay_out_of_a_pseudonymised_export(serving, tmp_path):
    rows = made.providers(years=1).with_columns(
        kind=pl.when(fraud=1).then(pl.lit("Dr Secret")).otherwise("kind")
    )
    model = study.run(*made.write(tmp_path, rows, LOGISTIC), tmp_path / "study", target="fraud").model
    rows.drop("fraud").write_csv(tmp_path / "new.csv")
    results = claimsift.score(tmp_path / "new.csv", model, tmp_path / "out")
    first, second = results.leads.head(2).to_dicts()
    with serving(results.folder) as app:
        assert "Dr Secret" in app.get("/export").text
        assert "Dr Secret" not in app.get("/export?pseudonymise=true").text
        brief = app.get(
            "/brief", params={"id": first["provider_id"], "pseudonymise": True}, follow_redirects=True
        )
        assert "Signal" in brief.text
        assert "in training was" not in brief.text
        assert "Dr Secret" not in brief.text
        assert not [path for path in ("/", "/model") if re.search("/profile|/backtest", app.html(path))]
        assert app.get("/profile").status_code == app.get("/backtest").status_code == 404
        app.save(first["provider_id"], status="referred")
        for path in ("/provider", "/brief"):
            assert "Scored by the default" not in app.html(path, id=first["provider_id"])
        assert "Dr Secret" in app.html("/brief", id=first["provider_id"], event=1)
        assert "Dr Secret" not in app.html("/brief", id=first["provider_id"], event=1, pseudonymise=True)
        assert "$0" not in app.get("/").text + app.get("/model").text
        assert all(app.get(path).is_success for path in ("/report", f"/provider?id={first['provider_id']}"))
        drivers = app.get(f"/api/providers/{second['provider_id']}").json()["drivers"]
    assert max(drivers, key=lambda driver: driver["effect"])["title"] == "kind"


def test_a_folder_without_stored_reasons_gets_them_from_its_model(app):
    expected = claimsift.Results.open(app.folder).leads["reasons"].to_list()
    (app.folder / REASONS).unlink()
    run = Run(app.folder)
    assert [sentences(run.reasons[each]) for each in run.leads["provider_id"]] == expected
