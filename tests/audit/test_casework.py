"""Audits that belong to a case."""

import shutil

import pytest
from typer.testing import CliRunner

import claimsift
from claimsift import InputError
from claimsift.audit import CaseAudits, ReviewError
from claimsift.cases import Change, Store
from claimsift.cli import app
from tests.audit import sheets


@pytest.fixture
def audits(folder):
    return CaseAudits.open(folder, "auditor")


def steps(folder, provider="BIG"):
    events = Store(folder).history(provider)
    return [(each.audit.action, each.audit.demand) for each in events if each.field == "audit"]


def test_a_draw_takes_up_a_new_case_and_leaves_any_other_status(audits, folder):
    store = Store(folder)
    store.record("SMALL", status=Change("new", "referred"))
    drawn = audits.draw("BIG", size=10, seed=48863.78)
    audits.draw("SMALL", finding="after_death")
    assert (store.case("BIG").status, store.case("SMALL").status) == ("reviewing", "referred")
    assert drawn.drawn["item"].to_list() == [718, 643, 247, 236, 821, 650, 257, 141, 301, 22]
    first = store.history("BIG")[0]
    assert (first.actor, first.audit.fingerprint) == ("auditor", drawn.plan.fingerprint)
    assert (first.audit.size, first.audit.claims, first.has_evidence) == (10, 1000, True)


def test_a_refused_draw_leaves_nothing(audits, folder):
    with pytest.raises(InputError):
        audits.draw("BIG", codes="00000")
    assert not Store(folder).cases()
    assert not (folder / "audits").exists()


def test_the_history_gains_an_appraisal_only_when_its_figures_change(audits, folder):
    audit = sheets.review_all(audits.draw("SMALL", finding="after_death"))
    audits.appraise(audit)
    claimsift.audit.appraise(audit.folder)
    sheets.review_all(audit, "50")
    assert audits.of("SMALL")[0].appraisal is None
    claimsift.audit.appraise(audit.folder)
    assert steps(folder, "SMALL") == [("drawn", None), ("appraised", 90 + 70), ("appraised", 40 + 20)]


def test_an_audit_outlives_its_run_its_claims_and_the_cache(audits, folder, run_again):
    sheets.review_all(audits.draw("SMALL", finding="after_death"), reason="No record")
    run_again("S")
    claimsift.delete_run(folder, 1)
    shutil.rmtree(folder / "cache")
    later = CaseAudits.open(folder)
    (standing,) = later.of("SMALL")
    assert standing.progress.rows["reason"].to_list() == ["No record"] * 2
    assert later.appraise(standing.audit).demand == 160


def test_joining_again_brings_later_work_and_overwrites_none(audits, folder, audit):
    def join():
        return CliRunner().invoke(
            app, ["audit", "join", str(audit.folder), str(folder)], catch_exceptions=False
        )

    assert "0 of 10 claims reviewed" in " ".join(join().output.split())
    sheets.write(audit.folder / "sample.csv", sheets.filled(audit))
    demand = audit.appraise().demand
    join()
    assert steps(folder) == [("joined", None), ("appraised", demand)]
    copy = sheets.review_all(audits.get(audit.plan.id), "1")
    with pytest.raises(ReviewError, match="B0718"):
        audits.join(audit.folder)
    assert set(copy.progress().rows["correct_paid"]) == {1}


def test_a_sample_that_was_swapped_or_lost_is_reported(audits, audit):
    drawn = audits.draw("BIG", size=10, seed=1)
    shutil.rmtree(drawn.folder)
    assert drawn.plan.id in audits.of("BIG")[0].problem
    shutil.copytree(audit.folder, drawn.folder)
    assert "another sample than the case recorded" in audits.of("BIG")[0].problem


def test_the_record_drops_a_patients_id_that_a_reviewer_wrote(audit):
    sheets.review_all(audit, reason="No chart for q718; form Q7180 is blank").appraise()
    page = audit.report.read_text()
    assert "No chart for [patient]; form Q7180 is blank" in page
    assert "q718" not in page
    assert "q718" in audit.current_appraisal().claims[0].reason
