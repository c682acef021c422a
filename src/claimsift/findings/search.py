"""Run every rule's tests, in as few passes over the billing as they allow."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from claimsift.core import workers
from claimsift.core.norms import Norms
from claimsift.core.tables import TABLE_TITLES
from claimsift.features.claims.months import length_against_norms
from claimsift.features.peers.groups import assign_peer_groups
from claimsift.findings.batch import Batch
from claimsift.findings.catalog import RULES
from claimsift.findings.rule import NotApplicableError, Rule, Scan, Scope, Search, Summed, Test
from claimsift.findings.table import Findings, Results, merge_results
from claimsift.sources import Dataset


def find(
    dataset: Dataset,
    exclusions: pl.DataFrame,
    norms: Norms,
    rules: Iterable[Rule] = RULES.values(),
    groups: pl.DataFrame | None = None,
) -> Findings:
    """Run every rule that the dataset has the columns for, on each period alone.

    `exclusions` is `Labels.exclusions`. Peer figures go through `norms`, so saved ones are not refitted.
    `groups` saves the work of `assign_peer_groups`, where that has been done.
    """
    tests = [(rule, test) for rule in rules for test in _tests_for(dataset, rule)]
    results, ran = [], set()
    groups = assign_peer_groups(dataset, norms) if groups is None else groups
    length = length_against_norms(dataset, norms)
    obstacles: dict[str, dict[str, None]] = defaultdict(dict)
    for period in dataset.periods:
        scope = Scope(dataset, period, norms, exclusions, groups, length)
        kinds = {
            _search(test, replace(scope, norms=norms.under(rule.variant))): rule.kind for rule, test in tests
        }
        for search, outcome in _run_together(scope, list(kinds)):
            if isinstance(outcome, NotApplicableError):
                obstacles[kinds[search]][str(outcome)] = None
            else:
                results.append((period, kinds[search], outcome))
                ran.add(kinds[search])
    off = {kind: ", or ".join(why).replace("or needs", "or") for kind, why in obstacles.items()}
    return merge_results(results, {kind: why for kind, why in off.items() if kind not in ran})


def _tests_for(dataset: Dataset, rule: Rule) -> list[Test]:
    """The rule's tests of the tables at hand or, with none, all its tests for this kind of billing."""
    tests = [test for test in rule.tests() if (test.table == "claims") == dataset.is_claims]
    return [test for test in tests if not test.table or dataset.has(test.table)] or tests


def _search(test: Test, scope: Scope) -> Search:
    """The test's search, once its table and columns are known to be there."""
    dataset, period, lacking = scope.dataset, scope.period, []
    if test.table and not dataset.has(test.table, period):
        raise NotApplicableError(f"needs {TABLE_TITLES[test.table]}")
    for need in test.needs:
        choices = [f"{test.table}.{choice}".split(".")[-2:] for choice in need.split(" or ")]
        if not any(dataset.has(t, period) and name in dataset.columns(t, period) for t, name in choices):
            lacking.append(" or ".join(f"{name} ({table.replace('_', ' ')})" for table, name in choices))
    if lacking:
        raise NotApplicableError(f"needs {' and '.join(lacking)}")
    return (yield from test.search(scope))


def _run_together(
    scope: Scope, searches: list[Search]
) -> Iterator[tuple[Search, Results | NotApplicableError]]:
    """Take the searches forward a scan at a time, and yield each one's outcome as it ends."""
    waiting: dict[Search, Scan] = {}
    answers: dict[Search, list[pl.DataFrame]] = {search: [] for search in searches}
    while answers:
        for search in list(answers):
            answer = answers.pop(search)
            try:
                waiting[search] = search.send(answer) if answer else next(search)
            except StopIteration as end:
                yield search, end.value
            except NotApplicableError as obstacle:
                yield search, obstacle
        if waiting:
            # Scans of a few providers come last, so that all of them can share one short pass.
            shape = min(map(_shape, waiting.values()))
            due = [search for search, scan in waiting.items() if _shape(scan) == shape]
            answers = dict(zip(due, _one_pass(scope, [waiting.pop(search) for search in due]), strict=True))


def _shape(scan: Scan) -> tuple[bool, str]:
    return scan.providers is not None, scan.by


def _one_pass(scope: Scope, scans: list[Scan]) -> list[list[pl.DataFrame]]:
    """Answer scans of one shape, reading each batch once."""
    providers = sorted({provider for scan in scans for provider in scan.providers or ()})
    parts = scope.dataset.parts(scope.period, by=scans[0].by)
    batches = [
        Batch(scope.dataset, part, scope.groups, None if scans[0].providers is None else providers)
        for part in parts
    ]
    functions = list(dict.fromkeys(function for scan in scans for function in scan.functions))
    stage = f"Checking {scope.period or 'claims'} against the rules"
    answers = workers.map_parts(
        partial(_apply, functions), batches, stage, lambda batch: batch.dataset.files_of(batch.part)
    )
    tables: dict[Callable[[Batch], pl.DataFrame], list[pl.DataFrame]] = {each: [] for each in functions}
    for answer in answers:
        for (function, own), table in zip(tables.items(), answer, strict=True):
            own.append(table)
            if isinstance(function, Summed):
                own[:] = workers.condensed(own, function.add_up)
    rows = {function: pl.concat(own) for function, own in tables.items()}
    return [[rows[function] for function in scan.functions] for scan in scans]


def _apply(functions: Sequence[Callable[[Batch], pl.DataFrame]], batch: Batch) -> list[pl.DataFrame]:
    batch = replace(batch)  # A copy, so that the tables it reads are freed with it.
    # Filtered text still shares the batch's memory. Appending "" copies it, so that the batch can be freed.
    return [function(batch).with_columns(pl.col(pl.String) + "") for function in functions]
