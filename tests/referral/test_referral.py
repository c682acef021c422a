# ruff: noqa: F811
"""What a referral says, and what it keeps in the unit. SMALL billed $90 and $70 after a patient's death."""

import html
import re
import shutil
from io import BytesIO
from itertools import count
from zipfile import ZipFile

import docx
import pytest
from typer.testing import CliRunner

import claimsift
from claimsift import InputError
from claimsift.audit import CaseAudits
from claimsift.cases import Change, ConflictError, Store
from claimsift.cli import app
from claimsift.findings import RULES
from claimsift.referral import CaseFile
from tests.audit import sheets
from tests.audit.conftest import folder, results, run_again, run_plan  # noqa: F401

LEFT_OPEN = "The investigator has not stated that any was ruled out."


@pytest.fixture
def refer(folder, tmp_path):
    numbers = count()
    return lambda provider="SMALL", **said: claimsift.refer(
        folder, provider, tmp_path / f"referral-{next(numbers)}", **{"actor": "investigator"} | said
    )


def text(referral):
    body = referral.html().decode().partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def word_text(referral):
    paragraphs = docx.Document(BytesIO(referral.docx())).element.xpath("//w:p")
    return " ".join(" ".join(each.text for each in paragraphs).split())


def everything(referral):
    files = referral.files()
    with ZipFile(BytesIO(files.pop("referral.docx"))) as word:
        return b" ".join([*files.values(), *map(word.read, word.namelist())]).decode(errors="replace")


def audited(folder, correct="0", reason=""):
    audits = CaseAudits.open(folder)
    audit = sheets.review_all(audits.draw("SMALL", finding="after_death"), correct, reason)
    audits.appraise(audit)
    return audit


def test_without_an_audit_it_claims_no_overpayment_and_rules_nothing_out(refer):
    said = text(refer(to="The state"))
    for part in (
        "To The state",
        "Period 2024-07-19 to 2024-08-18",
        RULES["after_death"].allegation,
        RULES["after_death"].innocent,
        "$160.00 on 2 lines. Dollars in question are not an overpayment.",
        "None is estimated here",
        LEFT_OPEN,
    ):
        assert part in said


def test_the_word_file_says_what_the_page_says(refer, folder):
    audited(folder)
    referral = refer(summary="One.\r\nTwo & <b>three</b>.", ruled_out={"after_death": "Saw the certificate."})
    assert word_text(referral) == text(referral)
    assert "One. Two & <b>three</b>." in text(referral)
    assert "Referral: <i>SMALL</i> & Co" in text(referral)


def test_notes_owners_and_patients_ids_stay_in_the_unit(refer, folder):
    Store(folder).record("SMALL", note="An informant called", owner=Change("", "Night desk"))
    audit = audited(folder, reason="No chart for DEAD")
    referral = refer()
    assert referral.files().keys() == {
        *("referral.docx", "referral.html", "evidence.csv"),
        *(f"audit-{audit.plan.id}/{name}" for name in ("appraisal.html", "frame.csv")),
    }
    assert not re.findall("informant|Night desk|DEAD", everything(referral))
    assert referral.lines["patient_id"].to_list() == ["Patient 1"] * 2


def test_a_name_in_a_reviewers_reason_goes_only_with_the_patients_ids(refer, folder):
    audit = audited(folder, reason="No chart for Mrs Oskmere")
    referral = refer(to="The licensing board")
    assert "Oskmere" not in everything(referral)
    record = referral.files()[f"audit-{audit.plan.id}/appraisal.html"].decode()
    assert all(
        part in record for part in ("S5", "$160.00", audit.plan.fingerprint, "leaves out the reviewers")
    )
    assert "Oskmere" in everything(refer(patient_ids=True))
    assert "Oskmere" in audit.report.read_text()


def test_patients_ids_go_only_to_the_recipient_for_whom_they_were_asked(refer):
    assert "DEAD" in text(refer(to="The state", patient_ids=True))
    assert "DEAD" in text(refer(to="The state", summary="Once more."))
    assert "DEAD" not in everything(refer(to="The licensing board"))


def test_what_was_ruled_out_is_quoted_under_its_authors_name_and_can_be_taken_back(refer):
    refer(ruled_out={"after_death": "None, so far."}, actor="first")
    said = text(refer(summary="Please look.", actor="second"))
    assert re.search(r"Asked which were ruled out, first stated on [\d-]+: None, so far\. Any expl", said)
    assert LEFT_OPEN in text(refer(ruled_out={"after_death": ""}))


def test_it_keeps_its_evidence_through_later_runs_and_says_what_changed(refer, folder, run_again):
    refer(ruled_out={"after_death": "Saw the certificate."})
    run_again("S6")
    claimsift.delete_run(folder, 1)
    said = text(refer())
    assert "$160.00 on 2 lines" in said
    assert "no longer questions 1 of these lines" in said
    assert "another analysis" not in said
    said = text(refer(latest=True, findings=["after_death"]))
    assert "$90.00 on 1 line." in said
    assert "Saw the certificate. That was said of another analysis" in said
    run_again("S")
    with pytest.raises(InputError, match="latest run has no evidence"):
        refer(latest=True)


def test_every_audit_is_reported_and_an_outdated_one_supports_no_amount(refer, folder):
    first = audited(folder)
    assert "To demand $160.00" in text(refer())
    sheets.review_all(first, "70")
    second = CaseAudits.open(folder).draw("SMALL", codes="99213")
    referral = refer()
    said = text(referral)
    assert said.count("it supports no amount") == 2
    assert "To demand" not in said
    assert all(each.plan.fingerprint in said for each in (first, second))
    assert not any(name.startswith("audit") for name in referral.files())
    shutil.rmtree(second.folder)
    with pytest.raises(InputError, match="one cannot be read"):
        refer()


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"provider": "NOBODY"}, "no case, score or finding"),
        ({"findings": []}, "nothing to refer"),
        ({"findings": ["upcoding"]}, "no finding called 'upcoding'. It has after_death"),
        ({"ruled_out": {"after_deth": "Checked."}}, "no finding called 'after_deth'"),
        ({"to": "x" * 201}, "200"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_folder_or_case(refer, folder, tmp_path, said, message):
    with pytest.raises(InputError, match=message):
        refer(**said)
    assert not list(tmp_path.glob("referral*"))
    assert Store(folder).cases() == {}


def test_a_refusal_changes_neither_the_statement_nor_the_evidence_of_a_case(refer, folder, run_again):
    history = refer(to="The state").file.history
    run_again("S6")
    with pytest.raises(InputError, match="nothing to refer"):
        refer(to="The board", latest=True, findings=[])
    assert Store(folder).history("SMALL") == history


def test_a_cleared_provider_is_not_referred(refer, folder):
    Store(folder).record("SMALL", status=Change("new", "cleared"))
    with pytest.raises(InputError, match="is cleared"):
        refer()
    assert [event.field for event in Store(folder).history("SMALL")] == ["status"]


def test_a_statement_from_an_old_view_replaces_nothing(refer):
    seen = refer().file
    refer(summary="Theirs")
    file = CaseFile(seen.results, "SMALL")
    with pytest.raises(ConflictError):
        file.save(seen.statement.changed(summary="Mine"), "second", seen.statement.revision)
    assert CaseFile(seen.results, "SMALL").statement.summary == "Theirs"


def test_the_command_joins_answers_and_never_overwrites_a_referral(folder, tmp_path):
    line = ["refer", str(folder), "--provider", "SMALL", "--out", str(tmp_path / "out")]
    answers = ["--ruled-out", "after_death=Date = certificate.", "--ruled-out", "after_death=No relative."]
    assert CliRunner().invoke(app, line + answers).exit_code == 0
    assert "Date = certificate.\nNo relative." in (tmp_path / "out" / "referral.html").read_text()
    rows = sheets.read(tmp_path / "out" / "evidence.csv")
    assert [(row["claim_id"], float(row["in_question"])) for row in rows] == [("S5", 90), ("S6", 70)]
    assert "never overwritten" in str(CliRunner().invoke(app, line).exception)


@pytest.mark.parametrize("kind", RULES)
def test_every_rule_has_words_for_a_referral_that_allege_no_intent(kind):
    rule = RULES[kind]
    assert rule.allegation.endswith(".")
    assert rule.standard.endswith(".")
    intent = r"fraud|false|knowing|deliberate|intent|kickback|illegal|scheme|never saw"
    assert not re.search(intent, f"{rule.title} {rule.allegation} {rule.standard}", re.IGNORECASE)
