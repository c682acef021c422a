"""What a folder's cases tell its next run."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import polars as pl

from claimsift.cases.changes import Changes, changes_since
from claimsift.cases.snapshot import Snapshot, Summary
from claimsift.cases.store import Case, Store
from claimsift.core.tables import LABELS

#: Gives a run's evidence on each of some providers.
type Snapshots = Callable[[list[str]], Iterator[tuple[str, Snapshot]]]


def reviewed(folder: Path) -> pl.DataFrame | None:
    """The confirmed and cleared cases as `provider_id, is_fraud, known_date`, or None without any."""
    rows = [
        (provider, case.status == "confirmed", case.decided.date())
        for provider, case in sorted(Store(folder).cases().items())
        if case.decided and case.status in ("confirmed", "cleared")
    ]
    return pl.DataFrame(rows, schema=LABELS, orient="row") if rows else None


def reopened(folder: Path, snapshots: Snapshots) -> pl.Series:
    """The cleared providers on whom a run has enough new evidence to list them again."""
    store = Store(folder)
    cleared = {provider: case for provider, case in store.cases().items() if case.status == "cleared"}
    changes = changes_in(store, cleared, snapshots)
    return pl.Series("provider_id", sorted(each for each in changes if changes[each].grounds), pl.String)


def changes_in(store: Store, cases: Mapping[str, Case], snapshots: Snapshots) -> dict[str, Changes]:
    """What a run adds to the evidence on which each of these cases got its status."""
    found = {}
    for provider, now in snapshots(list(cases)):
        case = cases[provider]
        # Format 1 recorded no evidence but a cleared case's. Clearing with none leaves all of it unread.
        if case.decided and (case.decided_on or case.status == "cleared"):
            before = store.snapshot(case.decided_on) if case.decided_on else Snapshot(Summary())
            found[provider] = changes_since(before, now, case.decided.date())
    return found
