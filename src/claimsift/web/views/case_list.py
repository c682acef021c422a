"""All the cases at one moment, beside one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import polars as pl

from claimsift.cases import Case, Store
from claimsift.cases.changes import Changes
from claimsift.cases.feedback import changes_in
from claimsift.jobs.snapshots import evidence_on
from claimsift.web.state.cache import cached
from claimsift.web.state.run import Run

_TEXT = ("name", "specialty", "state", "role", "status", "owner")


@dataclass(frozen=True)
class CaseList:
    """The cases, and what the run adds to the evidence of those that have a status."""

    cases: Mapping[str, Case] = field(default_factory=dict)
    changes: Mapping[str, Changes] = field(default_factory=dict)
    #: The store's revision, by which an export finds the cases as its page showed them.
    revision: int = 0
    #: Whether cleared providers leave the leads. An earlier run's list is shown whole.
    hides_cleared: bool = True

    @classmethod
    def of(cls, store: Store, run: Run, revision: int | None = None) -> Self:
        """Read the store, as it is or as it was at a `revision`."""
        revision = store.revision() if revision is None else revision
        cases, compared = store.cases(revision), _compared(run)
        keys = {each: (each, case.decided, case.decided_on) for each, case in cases.items() if case.decided}
        unseen = {each: cases[each] for each, key in keys.items() if key not in compared}
        found = changes_in(store, unseen, partial(evidence_on, run.results))
        compared.update({keys[each]: found.get(each) for each in unseen})
        return cls(
            cases, {each: changes for each, key in keys.items() if (changes := compared[key])}, revision
        )

    @property
    def still_cleared(self) -> list[str]:
        """The providers that are cleared, with too little new since to bring them back."""
        return [
            each for each in self.whose("status", "cleared") if self.hides_cleared and not self._news(each)
        ]

    @property
    def table(self) -> pl.DataFrame:
        """Each case's provider, status, owner and `notes`, and the `news` and `lines_since` its decision."""
        columns = dict.fromkeys(("provider_id", *_TEXT, "news"), pl.String)
        rows = [
            (
                each,
                *(getattr(case, name) for name in _TEXT),
                self._news(each),
                case.notes,
                self.changes[each].lines if each in self.changes else 0,
            )
            for each, case in sorted(self.cases.items())
        ]
        return pl.DataFrame(rows, columns | dict.fromkeys(("notes", "lines_since"), pl.Int64), orient="row")

    def whose(self, field: str, value: str) -> list[str]:
        """The providers whose case has this status or owner."""
        return [provider for provider, case in self.cases.items() if getattr(case, field) == value]

    def _news(self, provider: str) -> str | None:
        return ", and ".join(self.changes[provider].grounds) or None if provider in self.changes else None


@cached
def _compared(run: Run) -> dict[object, Changes | None]:
    """Neither a run nor a decision ever changes, so each decision is compared with a run once."""
    return {}
