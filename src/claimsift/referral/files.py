"""The files of a referral: one document as a page and for Word, and its enclosures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Self

import polars as pl

from claimsift.audit.plan import FRAME
from claimsift.audit.record import record_without_reasons
from claimsift.cases.store import login_name
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.core.files import new_folder
from claimsift.core.spreadsheets import write_csv
from claimsift.jobs.results import Results
from claimsift.jobs.snapshots import is_of, unheld_snapshot
from claimsift.referral.case_file import CaseFile
from claimsift.referral.document import Document
from claimsift.referral.lines import lines_to_send
from claimsift.referral.wording import document_of
from claimsift.report.page import environment
lazy from claimsift.referral.word import as_docx


@dataclass(frozen=True)
class Referral:
    """A case, written up."""

    file: CaseFile
    document: Document
    #: Every line of its findings, as they are sent.
    lines: pl.DataFrame | None

    @classmethod
    def of(cls, file: CaseFile) -> Self:
        """The referral as of today. Raise InputError if the case cannot be referred."""
        if file.obstacle:
            raise InputError(file.obstacle)
        lines = lines_to_send(file)
        return cls(file, document_of(file, lines, date.today()), lines)

    def html(self) -> bytes:
        """The page to print, which needs no other file."""
        page = environment("claimsift.referral").get_template("referral/page.html")
        return page.render(document=self.document).encode(errors="replace")

    def docx(self) -> bytes:
        """The same document, to edit."""
        return as_docx(self.document)

    def files(self) -> dict[str, bytes]:
        """All that is sent, by its path."""
        files = {"referral.docx": self.docx(), "referral.html": self.html()}
        if self.lines is not None:
            lines = self.lines.with_columns(pl.col("modifiers").list.join(" "))
            write_csv(lines.rename({"patient_id": "patient", "amount": "in_question"}), table := BytesIO())
            files["evidence.csv"] = table.getvalue()
        for each in self.file.audits:
            if each.audit and each.appraisal:
                folder, report = f"audit-{each.step.id}", each.audit.report
                files[f"{folder}/{report.name}"] = (
                    report.read_bytes()
                    if self.file.statement.patient_ids
                    else record_without_reasons(each.appraisal).encode()
                )
                files[f"{folder}/{FRAME}"] = (each.audit.folder / FRAME).read_bytes()
        return files


def refer(
    results: Results | str | Path,
    provider: str,
    out: str | Path,
    *,
    to: str | None = None,
    sender: str | None = None,
    summary: str | None = None,
    authority: str | None = None,
    findings: Sequence[str] | None = None,
    ruled_out: Mapping[str, str] | None = None,
    patient_ids: bool | None = None,
    latest: bool = False,
    actor: str | None = None,
) -> Referral:
    """Write a case's referral as `referral.docx` and `referral.html`, with its enclosures.

    What you give is saved with the case, and what you leave out stays as it was last saved. Nothing is sent,
    and the case keeps its status. A refusal leaves the case as it was.

    Parameters
    ----------
    results, provider
        The results or their folder, and whose case it is.
    out
        A new or empty folder.
    to, sender, summary, authority
        Whom it is for and from, your own account, and the contract, policy or regulation that applies.
    findings
        The kinds of finding to refer. By default those that stand out.
    ruled_out
        For a kind of finding, which innocent explanations you ruled out, and how. Empty text takes it back.
    patient_ids
        Give the patients' ids, and the audit reviewers' reasons, which may name patients. By default patients
        are numbered, and they are again for a new recipient.
    latest
        Rest it on the latest run's evidence, and not on what the case held when it was first written.
    actor
        Whom the history names. By default the user's account.

    Examples
    --------
    >>> import claimsift
    >>> results = claimsift.run(claimsift.simulate.claims("data", providers=60, labels=False), out="results")
    >>> provider = results.findings.sort("strength")["provider_id"][-1]
    >>> referral = claimsift.refer(results, provider, "referral", to="The state's Medicaid agency")
    >>> sorted(referral.files())
    ['evidence.csv', 'referral.docx', 'referral.html']
    """
    out = local_path(out, "The referral's folder")
    results, actor = Results.with_cases(results), actor or login_name()
    given = {"to": to, "sender": sender, "summary": summary, "authority": authority}
    changes: dict[str, object] = {
        name: value
        for name, value in (given | {"findings": findings, "patient_ids": patient_ids}).items()
        if value is not None
    }
    with new_folder(out, "a referral") as draft:
        file = CaseFile(results, provider)
        unheld = unheld_snapshot(results, provider) if latest or not file.held else None
        if not (file.held or unheld):
            raise InputError(f"{results.folder} has no case, score or finding for {provider!r}.")
        if latest:
            changes = {"findings": None} | changes
        if latest and not unheld:
            changes["evidence"], held = next(iter(file.held.items()))
            if not is_of(results, held):
                raise InputError(f"The latest run has no evidence on {provider}.")
        if to is not None and file.statement.to not in ("", to.strip()):
            # One recipient's right to the ids is not another's.
            changes = {"patient_ids": False} | changes
        said = file.statement.ruled_out | dict(ruled_out or {})
        statement = file.statement.changed(**changes, ruled_out=said)
        # A case's history cannot be edited, so every refusal comes before the first entry.
        file.check(statement, unheld)
        file.save(statement, actor, unheld=unheld)
        referral = Referral.of(CaseFile(results, provider))
        for name, content in referral.files().items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(content)
    return referral
