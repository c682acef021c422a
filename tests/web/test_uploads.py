import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

import claimsift
from claimsift import InputError
from claimsift.web.state.uploads import plain_name

MAPPING = """
[claims]
claim_id = "k"
provider_id = "who"
patient_id = "whom"
start_date = "when"
paid = "sum"
"""


def kept(app):
    return [
        path for path in (app.folder / ".uploads").rglob("*") if path.is_file() and path.suffix != ".lock"
    ]


def test_uploads_get_the_saved_models_scores_and_leave_nothing(claims, claim_files, serving, tmp_path):
    files = [(f"../../{path.name}", path.read_bytes()) for path in claim_files.iterdir()]
    # The shared app is still running, and may hold other tests' uploads in its folder.
    folder = shutil.copytree(claims.folder, tmp_path / "results", ignore=shutil.ignore_patterns(".uploads"))
    with serving(folder) as app:
        upload = app.score([*files, ("notes.pdf", b"%PDF")], top=5)
        assert (upload["state"], upload["error"]) == ("done", None)
        content = app.get(f"/score/{upload['id']}/results/export?view=all").content
        scored, expected = pl.read_csv(content, infer_schema_length=None), claims.results.scores
        assert scored["provider_id"].cast(str).to_list() == expected["provider_id"].to_list()
        assert scored["score"].to_list() == pytest.approx(expected["score"].to_list())
        assert scored["flagged"].sum() == 5
        assert app.get(f"/api/uploads/{upload['id']}/providers?view=all").json()["total"] == len(expected)
        assert "notes.pdf" in app.html(f"/score/{upload['id']}").partition("Passed over")[2]
        names = {path.name for path in kept(app)}
        assert "scores.parquet" in names
        assert "medical_claim.csv" not in names
    assert not (folder / ".uploads").exists()


def test_a_bad_file_gets_the_command_lines_message_or_is_skipped_on_request(app, unlabelled_files, tmp_path):
    lines = unlabelled_files[0].read_bytes().splitlines(keepends=True)[:300]
    lines[40] = b"a,broken,row\n"
    (bad := tmp_path / "bad claims.csv").write_bytes(b"".join(lines))
    with pytest.raises(InputError, match="41") as on_the_command_line:
        claimsift.score([bad, unlabelled_files[1]], app.folder / "model", tmp_path / "out")
    files = [(path.name, path.read_bytes()) for path in (bad, unlabelled_files[1])]
    upload = app.score(files)
    assert upload["state"] == "failed"
    assert upload["error"] == str(on_the_command_line.value).replace(str(bad), bad.name)
    assert not kept(app)

    upload = app.score(files, skip_bad_rows=True)
    assert pl.read_csv(app.get(f"/score/{upload['id']}/rejected.csv").content)["line"].to_list() == [41]
    assert app.delete(f"/api/uploads/{upload['id']}").status_code == 204
    assert not kept(app)
    assert app.get(f"/score/{upload['id']}/results/").status_code == 404


def test_a_layout_of_the_payers_own_is_read_by_the_runs_mapping_or_an_uploaded_one(serving, tmp_path):
    rows = [f"c{n},d{n % 12},m{n % 40},2023-01-{1 + n % 28:02},{50 + n}" for n in range(200)]
    (claims := tmp_path / "own.csv").write_text("\n".join(["k,who,whom,when,sum", *rows, ""]))
    (mapping := tmp_path / "own.toml").write_text(MAPPING)
    files = [(path.name, path.read_bytes()) for path in (claims, mapping)]
    with serving(claimsift.run(claims, tmp_path / "results", mapping=mapping).folder) as app:
        assert app.score(files[:1])["error"] is None
        renamed = [(name, content.replace(b"when", b"day").replace(b"who", b"by")) for name, content in files]
        assert "has no column" in app.score(renamed[:1])["error"]
        assert app.score(renamed)["error"] is None


def test_neither_the_runs_mapping_nor_an_uploaded_one_runs_its_query(serving, tmp_path):
    with closing(sqlite3.connect(database := tmp_path / "own.db")) as connection:
        connection.execute("CREATE TABLE c AS SELECT 1 k, 'd1' who, 'm1' whom, '2023-01-02' 'when', 5 sum")
    mapping = tmp_path / "own.toml"
    mapping.write_text(f'database = "sqlite:///{database.as_posix()}"{MAPPING}query = "SELECT * FROM c"')
    files = [("own.csv", b"k,who,whom,when,sum\n2,d2,m2,2023-01-03,7\n"), ("own.toml", mapping.read_bytes())]
    with serving(claimsift.run(out=tmp_path / "results", mapping=mapping).folder) as app:
        for chosen in (files[:1], files):
            upload = app.score(chosen)
            exported = app.get(f"/score/{upload['id']}/results/export?view=all").content
            assert pl.read_csv(exported)["provider_id"].to_list() == ["d2"]
        assert "holds no data files" in app.score(files[1:])["error"]


def test_bad_settings_are_refused_at_once(app):
    assert "top: " in app.post("/api/uploads", files={"files": b"x"}, data={"top": 0}).json()["detail"]
    assert "files: " in app.post("/api/uploads").json()["detail"]
    mappings = [("files", (name, b"")) for name in ("a.toml", "a.toml")]
    assert "Only one mapping" in app.post("/api/uploads", files=mappings).json()["detail"]
    assert not kept(app)


def test_a_start_clears_what_a_killed_app_left_but_not_a_running_ones(app, serving, unlabelled_files):
    head = b"".join(unlabelled_files[0].read_bytes().splitlines(keepends=True)[:300])
    upload = app.score([("claims.csv", head), ("eligibility.csv", unlabelled_files[1].read_bytes())])
    (left := app.folder / ".uploads" / "killed").mkdir()
    (left / "claims.csv").write_bytes(head)
    with serving(app.folder):
        assert not left.exists()
    assert "Why it stands out" in app.html(f"/score/{upload['id']}/results/")


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ("MUP_PHY_R25_P05_V10_D23_Prov (1).csv", "MUP_PHY_R25_P05_V10_D23_Prov (1).csv"),
        ("/data/../claims.csv", "claims.csv"),
        ("C:\\data\\año:1\0.csv", "año_1_.csv"),
        ("..", "file"),
        (".hidden.csv. ", ".hidden.csv"),
        ("NUL.csv", "_NUL.csv"),
        ("é" * 300 + ".csv", "é" * 98 + ".csv"),
    ],
)
def test_a_files_name_is_never_a_path(given, plain):
    assert plain_name(given) == plain


def test_the_docs_show_every_operation_of_the_schema(claims):
    schema, html = claims.get("/openapi.json").json(), claims.html("/docs")
    assert {"/api/providers", "/api/audits", "/api/referral", "/api/caseload"} < schema["paths"].keys()
    assert all(f"<code>{path}</code>" in html for path in schema["paths"])
    assert schema["components"]["securitySchemes"]["HTTPBearer"]["scheme"] == "bearer"
