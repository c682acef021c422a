import hashlib
import json
import os
import shutil
import stat

import pytest

import claimsift
from claimsift import InputError
from claimsift.audit import Audit, draw, propose, random_numbers
from tests.audit import sheets


@pytest.fixture
def frame_of(results, tmp_path):
    def frame(provider, results=results, **scope):
        folder = draw(results, provider, tmp_path / str(len(list(tmp_path.iterdir()))), **scope).folder
        return {row["claim_id"]: float(row["paid"]) for row in sheets.read(folder / "frame.csv")}

    return frame


def test_the_sample_is_that_of_rat_stats(audit):
    items = [718, 643, 247, 236, 821, 650, 257, 141, 301, 22, 980, 507, 440, 557]
    rows = sheets.read(audit.folder / "sample.csv")
    assert [(row["item"], row["claim_id"]) for row in rows] == [(str(item), f"B{item:04}") for item in items]
    assert [row["spare"] for row in rows] == ["false"] * 10 + ["true"] * 4
    assert {(row["correct_paid"], row["reason"]) for row in rows} == {("", "")}
    frame = (audit.folder / "frame.csv").read_bytes()
    assert frame.startswith(b"item,stratum,claim_id,paid\n1,1,B0001,21.25\n")
    assert (
        json.loads((audit.folder / "plan.json").read_text())["frame_sha256"]
        == hashlib.sha256(frame).hexdigest()
    )


def test_each_stratum_can_be_drawn_again_from_the_frame_and_its_seed(results, tmp_path):
    audit = draw(results, "BIG", tmp_path, size=40, strata=3, spares=2, seed=100.5)
    frame, sample = (sheets.read(tmp_path / name) for name in ("frame.csv", "sample.csv"))
    assert audit.plan.spares == (2, 2, 0)
    for stratum, seed in (("1", 100.5), ("2", 101.5), ("3", 102.5)):
        claims, drawn = (
            [row["claim_id"] for row in rows if row["stratum"] == stratum] for rows in (frame, sample)
        )
        assert claims == sorted(claims)
        assert drawn == [claims[item - 1] for item in random_numbers(seed, len(drawn), len(claims))]
    assert claims == sorted(drawn) == ["B0250", "B0500", "B0750", "B1000"]


def test_a_proposal_is_what_is_drawn_and_a_random_seed_is_recorded(results, tmp_path):
    first = draw(results, "BIG", tmp_path / "first")
    assert propose(results.folder, "BIG").design == first.plan.design
    assert draw(results, "BIG", tmp_path / "again", seed=first.plan.seed).drawn.equals(first.drawn)


def test_the_frame_is_the_claims_as_finally_paid(frame_of, results):
    assert sorted(frame_of("SMALL").values()) == [70, 90, 115, 120]
    assert propose(results, "SMALL").scope.unpaid_claims == 1


def test_codes_dates_and_findings_narrow_the_frame(frame_of):
    assert frame_of("SMALL", codes=["36415", "g0438"]) == {"S1": 15, "S6": 70}
    assert frame_of("SMALL", since="2024-07-19", until="2024-07-19") == {"S5": 90}
    assert frame_of("SMALL", finding="after_death") == {"S5": 90, "S6": 70}
    assert frame_of("SMALL", finding="after_death", codes="99213") == {"S5": 90}


def test_the_reviewer_is_told_which_lines_count_and_which_records_to_request(results, tmp_path):
    audit = draw(results, "SMALL", tmp_path, codes="36415")
    assert sheets.read(tmp_path / "sample.csv")[0]["covers"] == "line 2 (36415)"
    (record,) = sheets.read(audit.records)
    wanted = {"claim_id": "S1", "patient_id": "P1", "start_date": "2024-01-11", "codes": "36415"}
    assert record.items() >= (wanted | {"clinician": "DR-SMALL"}).items()


def test_a_pharmacy_is_audited_by_its_fills(frame_of):
    assert frame_of("CHEMIST") == {"RX1": 12.5, "RX2": 40}
    assert frame_of("CHEMIST", codes="00406052301") == {"RX2": 40}


def test_a_tax_id_is_one_payee_and_a_clinician_may_not_be(frame_of, run_plan, tmp_path):
    assert len(frame_of("T-GROUP", run_plan("tax-id"))) == 4 + 7
    model = run_plan("rendering").model
    plan = model.parents[1]
    by_clinician = claimsift.score(plan / "data", model, tmp_path / "scored", mapping=plan / "mapping.toml")
    assert sorted(frame_of("DR-SMALL", by_clinician).values()) == [70, 115, 120]
    with pytest.raises(InputError, match=r"several billers: ODD \(\$8,424\), SMALL \(\$90\)"):
        frame_of("DR-BOTH", by_clinician)


@pytest.mark.parametrize(
    ("provider", "options", "message"),
    [
        ("NOBODY", {}, "no claims of 'NOBODY'"),
        ("WRITER", {}, r"named on those of CHEMIST \(\$52\)"),
        ("SMALL", {"finding": "upcoding"}, "no finding called 'upcoding'. It has after_death"),
        ("SMALL", {"codes": ["99213", "9921"]}, "no claim with the code '9921'"),
        ("SMALL", {"since": "2025-01-01"}, "no paid claim in that scope"),
        ("SMALL", {"size": 10, "precision": 0.1}, "not both"),
        ("SMALL", {"size": 1}, "size"),
        ("SMALL", {"seed": float("nan")}, "seed"),
    ],
)
def test_a_request_that_cannot_be_met_writes_nothing(results, tmp_path, provider, options, message):
    with pytest.raises(InputError, match=message):
        draw(results, provider, tmp_path / "audit", **options)
    assert not list(tmp_path.iterdir())


def test_public_files_have_no_claims(tmp_path):
    claimsift.simulate.public(tmp_path / "data", providers=100, years=[2022], programs=["part_b"])
    results = claimsift.run(sorted((tmp_path / "data").glob("MUP*Prov.csv")), tmp_path / "results")
    with pytest.raises(InputError, match="no claims to sample"):
        propose(results, results.scores["provider_id"][0])


def test_an_audit_is_never_overwritten(audit, results):
    with pytest.raises(InputError, match="never overwritten"):
        draw(results, "SMALL", audit.folder)
    assert Audit.open(audit.folder) == audit


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_folder_is_private_and_can_be_moved(audit, tmp_path):
    audit.take_in(sheets.write(tmp_path / "back.csv", sheets.filled(audit)))
    estimate = audit.appraise().estimate
    assert {stat.S_IMODE(path.stat().st_mode) for path in audit.folder.iterdir()} == {0o600}
    assert stat.S_IMODE(audit.folder.stat().st_mode) == 0o700
    assert claimsift.audit.appraise(shutil.move(audit.folder, tmp_path / "moved [1]")).estimate == estimate


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("frame.csv", b"21.25", b"21.26", "frame.csv is missing or has changed.* seed 48863.78"),
        ("drawn.parquet", b"PAR1", b"PAR2", "drawn.parquet is missing or has changed"),
        ("plan.json", b'"claims": 1000', b'"claims": 2000', "plan.json is missing or has changed"),
        ("plan.json", b"{", b"", "plan.json is missing or has changed"),
        ("plan.json", b'"format_version": 1', b'"format_version": 2', "Upgrade claimsift"),
    ],
)
def test_an_edited_plan_or_frame_is_refused(audit, name, old, new, message):
    sheets.write(audit.folder / "sample.csv", sheets.filled(audit))
    (audit.folder / name).write_bytes((audit.folder / name).read_bytes().replace(old, new))
    with pytest.raises(InputError, match=message):
        audit.appraise()


def test_on_outside_claims_every_finding_has_the_frame_that_it_cites(outside, tmp_path):
    plan = outside / "health_plan"
    results = claimsift.run(plan / "data", tmp_path, mapping=plan / "mapping.toml")
    for finding in results.findings.unique(["kind", "role"], maintain_order=True).to_dicts():
        provider, kind = finding["provider_id"], finding["kind"]
        if finding["role"] in ("prescriber", "referrer"):
            with pytest.raises(InputError, match="others were paid for"):
                propose(results, provider, finding=kind)
        else:
            cited = results.evidence.filter(provider_id=provider, kind=kind).drop_nulls("amount")
            assert propose(results, provider, finding=kind).design.paid == pytest.approx(cited["paid"].sum())
