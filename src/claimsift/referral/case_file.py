"""All that a case holds for a referral: its evidence, its audits, its history and the statement."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from claimsift.audit.casework import CaseAudits, Standing
from claimsift.cases import Case, Change, ConflictError, Event, Snapshot, Store
from claimsift.cases.changes import are_new
from claimsift.cases.snapshot import Finding, Summary
from claimsift.core.errors import InputError
from claimsift.jobs.results import EVIDENCE, Results
from claimsift.referral.statement import Statement


@dataclass(frozen=True)
class CaseFile:
    """One case, as it stood when each part was first read. Make a new one after a change."""

    results: Results
    provider: str

    @property
    def _store(self) -> Store:
        return Store(self.results.folder)

    @cached_property
    def case(self) -> Case:
        """Where it stands."""
        return self._store.case(self.provider)

    @cached_property
    def history(self) -> list[Event]:
        """Its events, oldest first."""
        return self._store.history(self.provider)

    @cached_property
    def audits(self) -> list[Standing]:
        """Every audit, whatever it found."""
        return CaseAudits(self.results, None).of(self.provider)

    @cached_property
    def held(self) -> dict[str, Summary]:
        """The evidence that it holds, by id, latest first."""
        names = dict.fromkeys(
            each.snapshot for each in self.history[::-1] if each.snapshot and each.has_evidence
        )
        return dict(self._store.summaries(names))

    @cached_property
    def statement(self) -> Statement:
        """What the investigator has said so far."""
        return Statement.model_validate_json(self.case.statement or "{}")

    @property
    def evidence_id(self) -> str | None:
        """The evidence that the statement names or, until it does, the latest with a finding."""
        with_findings = (name for name, summary in self.held.items() if summary.findings)
        return self.statement.evidence or next(with_findings, None) or next(iter(self.held), None)

    @cached_property
    def evidence(self) -> Snapshot:
        """What the referral rests on. It is empty if the case holds none."""
        return self._store.snapshot(self.evidence_id) if self.evidence_id else Snapshot(Summary())

    @property
    def findings(self) -> list[Finding]:
        """The findings that are referred."""
        return _referred(self.statement, self.evidence.summary)

    def lines_of(self, finding: Finding) -> pl.DataFrame | None:
        """A finding's lines with their context. Public files have none."""
        lines = self.evidence.lines
        if lines is None or finding.period or (own := lines.filter(kind=finding.kind)).is_empty():
            return None
        return own

    def dropped(self, finding: Finding) -> int:
        """How many of a finding's lines in question the latest run no longer questions."""
        lines, latest = self.lines_of(finding), self.results.scan(EVIDENCE)
        if lines is None or latest is None:
            return 0
        now = latest.filter(provider_id=self.provider, kind=finding.kind).drop_nulls("amount")
        return int(are_new(lines, now.collect()).sum())

    def ruling(self, kind: str) -> Event | None:
        """The event in which someone wrote what the statement now says was ruled out for this kind."""
        said, written = self.statement.ruled_out.get(kind), None
        for event in reversed(self.history):
            if event.field == "statement":
                if not said or Statement.model_validate_json(event.value).ruled_out.get(kind) != said:
                    break
                written = event
        return written

    def spoken_of(self, event: Event) -> Summary:
        """The evidence that the statement of this event rested on."""
        return self.held[Statement.model_validate_json(event.value).evidence or ""]

    def save(
        self,
        statement: Statement,
        actor: str | None,
        revision: str | None = None,
        unheld: Snapshot | None = None,
    ) -> None:
        """Add a statement to the case, unless the one that it replaces no longer has this `revision`.

        It is tied to its evidence, so that no later run changes what the investigator spoke of. That is
        `unheld` if it is given, which the case then holds. A refusal adds nothing to the case.
        """
        summary = self._summary_for(statement, unheld)
        statement = statement.changed(evidence=None if unheld else statement.evidence or self.evidence_id)
        if revision not in (None, self.statement.revision) and statement != self.statement:
            raise ConflictError(
                "The referral was changed by someone else meanwhile, so nothing was saved. "
                "Read it as it stands, then save again to replace it."
            )
        self._check_kinds(statement, summary)
        if unheld:
            statement = statement.changed(evidence=self._store.keep(self.provider, unheld, actor))
        self._store.record(
            self.provider, actor=actor, statement=Change(self.case.statement, statement.model_dump_json())
        )

    def check(self, statement: Statement, unheld: Snapshot | None = None) -> None:
        """Raise InputError if no referral could be written once this statement was saved."""
        self._check_kinds(statement, summary := self._summary_for(statement, unheld))
        if obstacle := self._obstacle_to(statement, summary):
            raise InputError(obstacle)

    @property
    def obstacle(self) -> str | None:
        """Why no referral can be written, if so."""
        return self._obstacle_to(self.statement, self.evidence.summary if self.held else None)

    def _summary_for(self, statement: Statement, unheld: Snapshot | None) -> Summary:
        if unheld:
            return unheld.summary
        if (name := statement.evidence or self.evidence_id) not in self.held:
            raise InputError(f"The case of {self.provider} holds no such evidence.")
        return self.held[name]

    def _check_kinds(self, statement: Statement, summary: Summary) -> None:
        kinds = dict.fromkeys(each.kind for each in summary.findings)
        # What was ruled out on other evidence stays in the statement, and is shown only beside its finding.
        newly_said = [
            kind for kind, text in statement.ruled_out.items() if self.statement.ruled_out.get(kind) != text
        ]
        if unknown := [kind for kind in (*(statement.findings or ()), *newly_said) if kind not in kinds]:
            raise InputError(
                f"This evidence has no finding called {unknown[0]!r}. It has {', '.join(kinds) or 'none'}."
            )

    def _obstacle_to(self, statement: Statement, summary: Summary | None) -> str | None:
        if self.case.status == "cleared":
            return f"The case of {self.provider} is cleared. Give it another status before you refer it."
        if summary is None:
            return f"The case of {self.provider} holds no evidence yet."
        if problem := next((each.problem for each in self.audits if each.problem), None):
            return f"A referral reports every audit of its case, and one cannot be read. {problem}"
        has_demand = any(each.appraisal and each.appraisal.demand for each in self.audits)
        if not (_referred(statement, summary) or has_demand or statement.summary):
            return (
                "There is nothing to refer: choose a finding, appraise an audit, or write your own summary."
            )
        return None


def _referred(statement: Statement, summary: Summary) -> list[Finding]:
    found, chosen = summary.findings, statement.findings
    return [each for each in found if (each.strength > 0 if chosen is None else each.kind in chosen)]
