"""The folder changes under a running app."""

import claimsift
from claimsift.cases import Store

MAPPING = (
    '[claims]\nprovider_id="Biller"\nprovider_name="Name"\npatient_id="Member"\nstart_date="Day"\npaid="Sum"'
)
CLAIMS = "Biller,Name,Member,Day,Sum\nA,\xc9mile,M,2023-01-05,10\nB,Bo,N,2023-01-06,20\n".encode()


def test_a_run_on_other_files_keeps_a_note_in_hand_and_its_own_mapping(app, tmp_path):
    provider = app.ids()[0]
    form = app.form(provider)
    (tmp_path / "claims.csv").write_bytes(CLAIMS)
    (mapping := tmp_path / "mapping.toml").write_text(MAPPING)
    claimsift.run(tmp_path / "claims.csv", app.folder, mapping=mapping)
    mapping.unlink()

    assert app.save(provider, form, note="Typed before the run").status_code == 303
    assert [event.value for event in Store(app.folder).history(provider)] == ["Typed before the run"]
    assert app.score([("more.csv", CLAIMS)])["state"] == "done"
    assert app.ids(q="emile") == ["A"]
