"""One provider's case: its history, the evidence that it holds, and what a later run adds to that."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from claimsift.cases import Case, Event, Snapshot, Store
from claimsift.cases.changes import Changes, are_new
from claimsift.cases.snapshot import Finding, Summary
from claimsift.jobs.snapshots import snapshot_of, summary_in
from claimsift.report.evidence import with_context
from claimsift.web.state.lines import LINE_COLUMNS
from claimsift.web.views.lines import LineList
from claimsift.web.views.provider import ProviderView

_COLUMNS = LINE_COLUMNS | {"kind": pl.String}


@dataclass(frozen=True)
class HeldEvidence:
    """A snapshot, ready to be shown. It needs no run."""

    snapshot: Snapshot
    #: Those of its findings to show.
    findings: list[Finding]
    #: The event that it is held for, and its place in the history, from 1. A kept run's evidence has none.
    event: Event | None = None
    number: int | None = None

    @property
    def summary(self) -> Summary:
        """Who the provider was and how it stood."""
        return self.snapshot.summary

    def lines_behind(self, kind: str) -> LineList:
        """The lines of its finding of this kind."""
        proof = next((each.proof for each in self.summary.findings if each.kind == kind), ())
        lines = self.snapshot.lines
        rows = pl.DataFrame(schema=_COLUMNS) if lines is None else lines.filter(kind=kind)
        # These prove other rules.
        unused = [name for name in rows.columns if name not in _COLUMNS and not rows[name].count()]
        return LineList(None, rows.drop(unused), proof, is_evidence=True)


@dataclass(frozen=True)
class CaseView:
    """A case beside the provider's page in the run that is shown. Scored uploads have no `store`."""

    store: Store | None
    provider: ProviderView
    case: Case
    #: What the run adds to the evidence on which the case got its status.
    changes: Changes | None

    @cached_property
    def history(self) -> list[Event]:
        """Its events, oldest first."""
        return self.store.history(self.provider.provider_id) if self.store else []

    def held(self, number: int) -> HeldEvidence | None:
        """The evidence that was held with this event of the history, from 1."""
        event = self.history[number - 1] if 1 <= number <= len(self.history) else None
        if not (self.store and event and event.snapshot and event.has_evidence):
            return None
        snapshot = self.store.snapshot(event.snapshot)
        return HeldEvidence(snapshot, snapshot.summary.findings, event, number)

    @cached_property
    def earlier(self) -> list[HeldEvidence]:
        """The evidence to show besides the run's own, latest first.

        That is all of the last decision's, if it was made on another run, and of any other held evidence
        the findings that would otherwise be missing from the page.
        """
        shown = set(self.provider.findings.select("kind", "period").rows())
        # A decision stands for its snapshot, in preference to a note that was written beside it.
        events = sorted(enumerate(self.history, 1), key=lambda pair: pair[1].field == "status")
        numbers = {event.snapshot: number for number, event in events}
        found: list[HeldEvidence] = []
        for held in filter(None, map(self.held, sorted(numbers.values(), reverse=True))):
            assert held.event
            if (
                held.summary.run == self.provider.run.number
                and held.summary.created == self.provider.run.created
            ):
                continue
            is_whole = held.event.snapshot == self.case.decided_on or not (found or self.provider.is_known)
            findings = [each for each in held.findings if is_whole or (each.kind, each.period) not in shown]
            shown |= {(each.kind, each.period) for each in findings}
            if findings or is_whole:
                found.append(replace(held, findings=findings))
        return found

    def dropped(self, held: HeldEvidence, kind: str) -> int:
        """How many of a held finding's lines in question the run no longer questions."""
        lines, now = held.lines_behind(kind).rows, self.provider.run.evidence
        if now is None or lines.is_empty():
            return 0
        now = now.filter(provider_id=self.provider.provider_id, kind=kind).drop_nulls("amount")
        return int(are_new(lines, now.collect()).sum())

    def lines_since(self, kind: str) -> LineList:
        """The lines of a finding that were not in question at the last decision, with their context."""
        lines = self.provider.lines_behind(kind)
        if not lines.is_evidence:
            return lines
        rows = lines.rows.drop("is_new", strict=False)
        return replace(lines, rows=with_context(rows, are_new(rows, self._decided_on.questioned)))

    @cached_property
    def _decided_on(self) -> Snapshot:
        name = self.case.decided_on
        return self.store.snapshot(name) if self.store and name else Snapshot(Summary())


def take_snapshot(view: ProviderView) -> Snapshot | None:
    """What the provider's page shows, with the columns of the billing that prove its findings."""
    run = view.run
    reasons = None if view.lead or run.is_earlier or not view.scored else view.reasons
    snapshot = snapshot_of(run.results, view.provider_id, reasons)
    if snapshot is None:
        # Someone who is only named on others' claims has a role, and nothing else.
        who = summary_in(run.results, role=view.who["role"], listings=view.listings)
        return Snapshot(who) if view.is_known else None
    lists = [view.lines_behind(each.kind) for each in snapshot.summary.findings if each.period is None]
    if snapshot.lines is None or not lists:
        return snapshot
    lines = pl.concat([each.proved() for each in lists], how="diagonal")
    return replace(snapshot, lines=lines.drop("is_new", strict=False))
