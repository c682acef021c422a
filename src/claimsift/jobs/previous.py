"""What a run takes over from the run that its folder held before."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from claimsift.cases import Store
from claimsift.cases.changes import are_new
from claimsift.findings.table import provider_ranges
from claimsift.jobs import runs
from claimsift.jobs.results import EVIDENCE, PREVIOUS_LEADS, Results
from claimsift.jobs.snapshots import snapshot_of

#: A damaged run stops nothing, since running again is how it is mended.
_DAMAGE = (OSError, ValueError, KeyError, pl.exceptions.PolarsError)


def previous_run(folder: Path) -> Results | None:
    """The run that the folder holds, if any."""
    with suppress(*_DAMAGE):
        results = Results(folder)
        return results if results.number else None
    return None


def mark_new_lines(evidence: pl.DataFrame, previous: Results | None) -> pl.DataFrame:
    """Add `is_new`: whether a line is in question and was not in the previous run. In a first run none is.

    The evidence must be in order of provider.
    """
    if previous:
        with suppress(*_DAMAGE):
            earlier = _questioned(previous)
            marks = (
                are_new(evidence.filter(own), earlier.filter(own).collect())
                for own in provider_ranges(evidence)
            )
            return evidence.with_columns(pl.concat(marks))
    return evidence.with_columns(is_new=False)


def carry_over(previous: Results, draft: Path) -> None:
    """Save what would be lost when the draft replaces the previous run."""
    with suppress(*_DAMAGE):
        previous.leads.select("provider_id").write_parquet(draft / PREVIOUS_LEADS)
    if not runs.is_kept(previous):
        with suppress(pl.exceptions.PolarsError):
            runs.keep(previous, draft)
    _give_cases_evidence(previous)


def _questioned(results: Results) -> pl.LazyFrame:
    if (evidence := results.scan(EVIDENCE)) is not None:
        return evidence.drop_nulls("amount").drop("note", "source_file")
    return results.findings.lazy().select("provider_id", "kind", claim_id="claim_ids").explode("claim_id")


def _give_cases_evidence(results: Results) -> None:
    """Give the folder's run to each case that holds no evidence, as those of a store of format 1 do not."""
    store = Store(results.folder)
    for provider, case in store.cases().items():
        snapshot = None
        with suppress(*_DAMAGE):
            snapshot = None if case.snapshot else snapshot_of(results, provider)
        if snapshot:
            store.keep(provider, snapshot)
