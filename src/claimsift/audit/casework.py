"""Audits that belong to cases. They lie in the results folder, and each case's history lists its own."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, Unpack

from claimsift.audit.appraisal import Appraisal
from claimsift.audit.drawing import draw
from claimsift.audit.folder import Audit, Progress
from claimsift.audit.request import Options
from claimsift.cases import Change, ConflictError, Snapshot, Store
from claimsift.cases.audit_step import AuditStep
from claimsift.cases.store import login_name
from claimsift.core.errors import InputError
from claimsift.core.files import atomic_write, flush
from claimsift.core.privacy import match_folder, scratch_folder
from claimsift.jobs.folder import MARKER
from claimsift.jobs.results import Results
from claimsift.jobs.snapshots import unheld_snapshot

AUDITS = "audits"


@dataclass(frozen=True)
class Standing:
    """Where one of a case's audits stands. One whose folder cannot be used has only a `problem`."""

    step: AuditStep
    audit: Audit | None = None
    progress: Progress | None = None
    #: None until it is appraised, and again once a review has changed.
    appraisal: Appraisal | None = None
    problem: str = ""


@dataclass(frozen=True)
class CaseAudits:
    """The audits of a results folder's cases. No run changes them, and they need no run.

    Examples
    --------
    >>> import claimsift
    >>> results = claimsift.run(claimsift.simulate.claims("data", providers=60, labels=False), out="results")
    >>> provider = results.scores.sort("paid")["provider_id"][-1]
    >>> audits = claimsift.audit.CaseAudits.open(results)
    >>> audit = audits.draw(provider, size=20)
    >>> [(each.progress.reviewed, each.progress.size) for each in audits.of(provider)]
    [(0, 20)]
    """

    results: Results
    #: Whom the history names.
    actor: str | None

    @classmethod
    def open(cls, results: Results | str | Path, actor: str | None = None) -> Self:
        """The audits in a results folder, for `actor` to work on. By default that is the user's account."""
        return cls(Results.with_cases(results), actor or login_name())

    @property
    def _store(self) -> Store:
        return Store(self.results.folder)

    def get(self, name: str) -> Audit | None:
        """The audit with this id, if the folder has it."""
        folder = self.results.folder / AUDITS / name
        return (
            Audit.open(folder)
            if name.isascii() and name.isalnum() and len(name) < 99 and folder.is_dir()
            else None
        )

    def of(self, provider: str) -> list[Standing]:
        """A case's audits, oldest first."""
        return [self._standing(step) for step in self._steps(provider) if step.action != "appraised"]

    def draw(self, provider: str, evidence: Snapshot | None = None, **options: Unpack[Options]) -> Audit:
        """Draw a sample into the provider's case, with the `options` of `claimsift.audit.draw`.

        The case holds the `evidence` with it, which by default is the latest run's.
        """
        with scratch_folder(self.results.folder) as scratch:
            drawn = draw(self.results, provider, scratch / "audit", **options)
            audit = self._copied_in(drawn)
        self._record(audit, _step(audit, "drawn"), evidence)
        return audit

    def join(self, folder: str | Path) -> Audit:
        """Copy an audit that was drawn elsewhere into its provider's case, with its reviews.

        Joining it again takes in the reviews that the original has gained, as `Audit.take_in` does.
        """
        original = Audit.open(folder)
        plan, provider = original.plan, original.plan.scope.provider
        read = {file["sha256"] for file in self.results.manifest["inputs"]}
        is_known = self._store.history(provider) or unheld_snapshot(self.results, provider)
        if not (is_known or read >= {source.sha256 for source in plan.sources}):
            raise InputError(f"{folder} is an audit of {provider}, whom {self.results.folder} does not hold.")
        if (audit := self.get(plan.id)) is None:
            audit = self._copied_in(original)
        else:
            if problems := original.progress().problems:
                raise problems[0]
            with scratch_folder() as scratch:
                original.write_sheet(sheet := scratch / "sample.csv")
                audit.take_in(sheet, self.actor or "")
        if not self._steps(provider, plan.id):
            self._record(audit, _step(audit, "joined"))
        if original.current_appraisal():
            self.appraise(audit)
        return audit

    def appraise(self, audit: Audit) -> Appraisal:
        """Appraise a case's audit. The history gains a line unless its last one has the same figures."""
        appraisal, provider = audit.appraise(), audit.plan.scope.provider
        step = _step(audit, "appraised").model_copy(
            update={"size": appraisal.size, "demand": appraisal.demand}
        )
        earlier = self._steps(provider, step.id)
        if earlier and earlier[-1] != step:
            self._store.record_audit(provider, step, self.actor)
        return appraisal

    def _steps(self, provider: str, name: str | None = None) -> list[AuditStep]:
        steps = (event.audit for event in self._store.history(provider) if event.field == "audit")
        return [step for step in steps if name in (None, step.id)]

    def _standing(self, step: AuditStep) -> Standing:
        try:
            audit = Audit.open(self.results.folder / AUDITS / step.id)
            if audit.plan.fingerprint != step.fingerprint:
                raise InputError(f"{audit.folder} holds another sample than the case recorded.")
            return Standing(step, audit, audit.progress(), audit.current_appraisal())
        except InputError as error:
            return Standing(step, problem=str(error))

    def _copied_in(self, audit: Audit) -> Audit:
        """Copy only the folder's files, since a folder within it may hold anything, even these results."""
        (parent := self.results.folder / AUDITS).mkdir(exist_ok=True)
        shutil.copymode(self.results.folder, parent)
        if not (target := parent / audit.plan.id).exists():
            with atomic_write(target) as draft:
                draft.mkdir()
                for path in filter(Path.is_file, audit.folder.iterdir()):
                    shutil.copyfile(path, draft / path.name)
                match_folder(draft, self.results.folder)
                flush(draft)
        return Audit.open(target)

    def _record(self, audit: Audit, step: AuditStep, evidence: Snapshot | None = None) -> None:
        provider = audit.plan.scope.provider
        if self._steps(provider, step.id):  # The same request and seed, sent twice within a second.
            return
        evidence = evidence or unheld_snapshot(self.results, provider)
        self._store.record_audit(provider, step, self.actor, evidence)
        # An audit takes up a new case, and leaves any other status as it is.
        with suppress(ConflictError):
            self._store.record(provider, actor=self.actor, status=Change("new", "reviewing"))


def appraise(folder: str | Path) -> Appraisal:
    """Project a reviewed sample's overpayment, and write `appraisal.json` and `appraisal.html` beside it.

    Parameters
    ----------
    folder
        The folder that `draw` made, which has an example. If it is a case's, the case's history says so.
    """
    audit = Audit.open(folder)
    parent = audit.folder.resolve().parent
    if parent.name == AUDITS and (parent.parent / MARKER).exists():
        return CaseAudits(Results(parent.parent), login_name()).appraise(audit)
    return audit.appraise()


def _step(audit: Audit, action: str) -> AuditStep:
    plan = audit.plan
    figures = {"fingerprint": plan.fingerprint, "size": plan.design.size, "claims": plan.design.claims}
    return AuditStep.model_validate(figures | {"action": action})
