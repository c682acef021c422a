"""Run the rules for claims, one share of the patients at a time.

The first pass picks single claims and sums up what is usual. The second holds each provider against that.
The third fetches the claims behind the few patterns that stood out.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from claimsift.core.norms import Norms
from claimsift.core.workers import each
from claimsift.features.claims.months import length_against_norms
from claimsift.findings import exclusion
from claimsift.findings.claims import averages, code_pairs, counting, days, phantom, repeats, sharing
from claimsift.findings.claims.batch import Batch, lacking
from claimsift.findings.verdicts import Row, counted, verdicts
from claimsift.sources import Dataset

_COUNT_TESTS = (*phantom.TESTS, *repeats.TESTS, *code_pairs.TESTS)
#: One claim during an exclusion is already a lead, and each further one adds to it.
_EXCLUDED_STRENGTH = 10
_LONGER = 1.25

Steps = dict[str, Callable[[Batch], pl.DataFrame]]


def search_claims(
    dataset: Dataset, exclusions: pl.DataFrame, norms: Norms
) -> tuple[list[pl.DataFrame], dict[str, str]]:
    """Every verdict, and the rules that lack their columns."""
    off = _rules_off(dataset)
    if length_against_norms(dataset, norms) > _LONGER:
        off["excessive_services"] = (
            "these claims cover a longer time than the model's, so visits do not compare"
        )
    count_tests = [test for test in _COUNT_TESTS if not lacking(dataset, test.needs)]
    average_tests = [
        test for test in averages.TESTS if test.kind not in off and not lacking(dataset, test.needs)
    ]
    parties = {} if "shared_patients" in off else sharing.LINKS

    steps: Steps = {"sizes": partial(_sizes, count_tests), **parties}
    steps |= {test.name: test.pick for test in count_tests}
    steps |= {test.name: partial(averages.sum_cells, test) for test in average_tests}
    if exclusions.is_empty():
        off["billed_after_exclusion"] = exclusion.NO_LIST
    else:
        steps["excluded"] = partial(_excluded_claims, exclusions)
    first = _run(dataset, steps, "Checking claims", compares_codes=True)

    providers = _providers(first["sizes"])
    groups = providers.select("provider_id", "group")
    found = [
        counting.judge(test, first[test.name], groups.with_columns(size=providers[test.name]), norms)
        for test in count_tests
    ]
    if "excluded" in first:
        found.append(_billed_after_exclusion(first["excluded"]))
    if "impossible_day" not in off:
        found.append(days.impossible_days(dataset, groups, norms))
    pairs = {name: sharing.judge(first.pop(name), groups, norms, name) for name in parties}
    close = {name: rows for name, rows in pairs.items() if rows is not None}
    return [*found, *_patterns(dataset, average_tests, first, close, norms)], off


def _patterns(
    dataset: Dataset,
    tests: list[averages.AverageTest],
    sums: dict[str, pl.DataFrame],
    close: dict[str, pl.DataFrame],
    norms: Norms,
) -> list[pl.DataFrame]:
    cells = {
        test.name: norms.get(
            f"findings_{test.name}_cells", None, partial(averages.fit_cells, sums[test.name])
        )
        for test in tests
    }
    steps: Steps = {test.name: partial(averages.tally, test, cells[test.name]) for test in tests}
    tallies = _run(dataset, steps, "Comparing providers with peers")
    listed = {test.name: averages.judge(test, tallies[test.name], norms) for test in tests}

    wanted = {provider for rows in (listed | close).values() for provider in rows["provider_id"]}
    wanted |= {partner for rows in close.values() for partner in rows["partner_id"]}
    if not wanted:
        return []
    steps = {
        test.name: partial(averages.evidence, test, cells[test.name], listed[test.name]) for test in tests
    }
    steps |= {name: partial(sharing.evidence, rows) for name, rows in close.items()}
    claims = _run(dataset, steps, "Collecting evidence", providers=sorted(wanted))
    return [
        *(averages.conclude(test, listed[test.name], claims[test.name]) for test in tests),
        *(sharing.conclude(rows, claims[name]) for name, rows in close.items()),
    ]


def _run(dataset: Dataset, steps: Steps, stage: str, **options: Any) -> dict[str, pl.DataFrame]:
    """One pass over the claims: each step's rows from all the batches."""
    batches = [Batch(dataset, part, **options) for part in dataset.parts(None, by="patient_id")]
    outcomes = list(each(partial(_run_batch, steps), batches, stage))
    return {name: pl.concat(outcome[name] for outcome in outcomes) for name in steps}


def _run_batch(steps: Steps, batch: Batch) -> dict[str, pl.DataFrame]:
    batch = replace(batch)  # a copy, so that what it reads is freed with it
    return {name: step(batch) for name, step in steps.items()}


def _rules_off(dataset: Dataset) -> dict[str, str]:
    """A rule is off when none of its tests can run."""
    needs = [(test.kind, test.needs) for test in _COUNT_TESTS] + [
        (test.kind, test.needs) for test in averages.TESTS
    ]
    lacks = defaultdict(list)
    for kind, columns in [*needs, ("impossible_day", days.NEEDS), ("shared_patients", sharing.NEEDS)]:
        lacks[kind].append(" and ".join(lacking(dataset, columns)))
    return {kind: f"needs {', or '.join(tests)}" for kind, tests in lacks.items() if all(tests)}


def _sizes(tests: list[counting.CountTest], batch: Batch) -> pl.DataFrame:
    return batch.claims.group_by("provider_id", "setting", "specialty").agg(
        claims=pl.len(), **{test.name: test.among.sum() for test in tests}
    )


def _providers(sizes: pl.DataFrame) -> pl.DataFrame:
    """Each provider's size for each test, and its peer group: its main setting and specialty."""
    return (
        sizes.group_by("provider_id", group=pl.format("{}/{}", "setting", "specialty"))
        .agg(pl.selectors.numeric().sum())
        .sort("claims", "group")
        .group_by("provider_id")
        .agg(pl.col("group").last(), pl.selectors.numeric().sum())
    )


def _excluded_claims(exclusions: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    # Care that began before the exclusion may be finished and paid, so the first day decides.
    claims = batch.claims.select(
        "provider_id",
        "paid",
        item="claim_id",
        state="provider_state",
        first_day="start_date",
        last_day="start_date",
    )
    return exclusion.while_excluded(claims, exclusions)


def _billed_after_exclusion(claims: pl.DataFrame) -> pl.DataFrame:
    rows = (
        claims.sort("first_day", "item")
        .group_by("provider_id")
        .agg(
            pl.col("start", "end", "rule", "first_day").first(),
            pl.col("last_day").last(),
            claims=pl.len(),
            strength=_EXCLUDED_STRENGTH + pl.len(),
            items="item",
            amounts="paid",
        )
    )

    def describe(row: Row) -> str:
        first, last = row["first_day"], row["last_day"]
        return (
            f"{counted(row['claims'], 'claim')} (${row['amount']:,.0f}) dated "
            f"{first if first == last else f'{first} to {last}'}, while {exclusion.span_in_words(row)}."
        )

    return verdicts(rows, "billed_after_exclusion", describe)
