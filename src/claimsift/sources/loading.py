"""The two ways in: `load` makes a dataset of some paths, and `inspect` says what each file is."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from claimsift.core import privacy, workers
from claimsift.core.errors import InputError
from claimsift.sources.cache import entries
from claimsift.sources.cache.entries import Entry, Member, Share, Workspace
from claimsift.sources.cache.store import Stored
from claimsift.sources.claims import coverage, identifiers
from claimsift.sources.claims.columns import ClaimRules
from claimsift.sources.claims.merge import in_order, merge_claims
from claimsift.sources.conversion.converter import Converter
from claimsift.sources.dataset import Dataset
from claimsift.sources.discovery import RESULTS_MARKER, find_files, is_simulated
from claimsift.sources.mapping.document import read_mapping
from claimsift.sources.merging.labels import merge_labels
from claimsift.sources.merging.lists import merge_list
from claimsift.sources.merging.public import merge_public
from claimsift.sources.records import LeftOut, ReadOptions, SourceFile

_DEFAULTS = ReadOptions()


def load(paths: Sequence[Path], cache: Path, options: ReadOptions = _DEFAULTS) -> Dataset:
    """Read files and folders into canonical tables under `cache`, reusing whatever is already there."""
    if options.since and options.until and options.since > options.until:
        raise InputError(f"--since {options.since} is after --until {options.until}. Swap them.")
    return _check_window(_read(paths, Path(cache).resolve(), options, is_inspecting=False))


def inspect(paths: Sequence[Path], options: ReadOptions = _DEFAULTS) -> list[SourceFile]:
    """What each file is and holds, and then what is passed over. A fault is described, never raised."""
    with privacy.scratch_folder() as cache:
        dataset = _read(paths, cache.resolve(), options, is_inspecting=True)
    return [*dataset.files, *dataset.passed_over]


def _read(paths: Sequence[Path], cache: Path, options: ReadOptions, *, is_inspecting: bool) -> Dataset:
    files, others = find_files(paths, options.cases, unlisted=[cache, options.mapping])
    mapping = read_mapping(options.mapping)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    converted = list(workers.each(Converter(cache, options, mapping, is_inspecting), files, "Reading files"))
    members = [member for entry in converted for member in entry.members]
    tables = [member for member in members if not member.file.passed_over]
    distinct = _without_copies(tables)
    merger = _Merger(cache, replace(mapping.rules, skips_bad_rows=options.skip_bad_rows), is_inspecting)
    merged = merger.merge(distinct, options)
    entries.prune(
        cache, in_use=[*(entry.name for entry in (*converted, *merger.done)), *_behind_results(cache)]
    )
    return replace(
        merged,
        stored=(
            *merged.stored,
            *(table for member in distinct for table in member.stored if table.table == "rejected"),
        ),
        files=tuple(member.file for member in tables),
        passed_over=(*(member.file for member in members if member.file.passed_over), *others),
        is_simulated=is_simulated(file.path for file in files),
    )


def _without_copies(members: Sequence[Member]) -> list[Member]:
    """The tables less exact copies, which are marked as such."""
    originals: dict[object, Member] = {}
    for member in members:
        file = member.file
        original = originals.setdefault(
            (file.sha256, file.member, file.year, member.release, member.is_cases), member
        )
        if original is not member and file.rows:
            member.file = replace(
                file,
                notes=(f"is a copy of {original.file.name}, and counts once.",),
                left_out=(
                    *(one for one in file.left_out if one.reason == "unreadable"),
                    LeftOut("copy", file.rows, file.paid or 0),
                ),
            )
    return list(originals.values())


@dataclass
class _Merger:
    """Runs the steps that take several files, through the cache, and adds their accounts to the files."""

    cache: Path
    rules: ClaimRules
    is_inspecting: bool
    done: list[Entry] = field(default_factory=list)

    def merge(self, members: Sequence[Member], options: ReadOptions) -> Dataset:
        """One table for each kind and period, made from all the files that have rows of it."""
        shares = [
            Share(one, table)
            for one in members
            for table in one.stored
            if table.rows and table.table != "rejected"
        ]
        public = [share for share in shares if share.stored.period is not None]
        claims = in_order([share for share in shares if share.stored.table == "claims"])
        if claims and public and not self.is_inspecting:
            raise InputError(
                f"{claims[0].file.name} holds claims and {public[0].file.name} is a public file. "
                "They cannot be ranked together: run each kind by itself."
            )
        lists = [share for share in shares if share.stored.period is None and share.stored.table != "claims"]
        # A public file that states no year is only described.
        lists = [share for share in lists if "period" not in share.stored.columns]
        if claims:
            spelt = self._respelt(
                [*claims, *(share for share in lists if share.stored.table in ("patients", "labels"))]
            )
            lists = [
                *(share for share in lists if share.stored.table not in ("patients", "labels")),
                *spelt[len(claims) :],
            ]
            claims = spelt[: len(claims)]
            self._step("claims", claims, partial(merge_claims, claims, self.rules))
        groups: dict[tuple[str, int | None], list[Share]] = defaultdict(list)
        for share in (*public, *lists):
            groups[share.stored.table, share.stored.period].append(share)
        for (name, period), own in sorted(groups.items()):
            if name == "labels":
                self._step(name, own, partial(merge_labels, own, claims), [share.stored for share in claims])
            else:
                self._step((name, period), own, partial(merge_public if period else merge_list, own))
        dataset = Dataset(
            self.cache,
            tuple(table for entry in self.done for table in entry.stored),
            notes=tuple(note for entry in self.done for note in entry.notes),
            since=options.since,
            until=options.until,
        )
        if dataset.is_claims:
            self._step(
                ("coverage", options.since, options.until),
                claims,
                lambda _: coverage.describe(claims, dataset),
                dataset.stored,
            )
        return dataset

    def _respelt(self, shares: Sequence[Share]) -> list[Share]:
        accounts = self._step("spellings", shares, partial(identifiers.respell, shares, self.rules)).accounts
        return [
            share._replace(stored=stored)
            if number in accounts and (stored := accounts[number].stored)
            else share
            for number, share in enumerate(shares)
        ]

    def _step(
        self,
        name: object,
        shares: Sequence[Share],
        build: Callable[[Workspace], Entry],
        others: Sequence[Stored] = (),
    ) -> Entry:
        """The entry that `build` makes of these files. It depends on `others` too."""
        tables = [*(share.stored for share in shares), *others]
        key = (name, self.rules, [table.chunks[0].path for table in tables if table.chunks])
        try:
            entry = entries.cached(self.cache, [share.file.path for share in shares], key, build)
        except InputError as error:
            if not self.is_inspecting:
                raise
            _hold_up(shares, error, are_lost=name != "spellings")
            return Entry()
        for number, account in entry.accounts.items():
            shares[number].member.file = account.added_to(shares[number].file)
        self.done.append(entry)
        return entry


def _hold_up(shares: Sequence[Share], error: InputError, *, are_lost: bool) -> None:
    """Record a fault between files against the first that it names."""
    named = next((share for share in shares if share.file.name in str(error)), shares[0])
    named.member.file = replace(named.file, problems=(*named.file.problems, str(error)))
    for share in shares if are_lost else ():
        if all(one.reason != "unresolved" for one in share.file.left_out):
            lost = LeftOut("unresolved", share.file.rows, share.file.paid or 0)
            share.member.file = replace(share.file, left_out=(*share.file.left_out, lost))


def _behind_results(cache: Path) -> Iterator[str]:
    """The entries that the results around this cache refer to, and those that are about to replace them."""
    if (cache.parent / RESULTS_MARKER).exists():
        for place in ("*/*/dataset.json", "*/dataset.json"):
            for description in cache.parent.glob(place):
                yield from entries.entries_named_in(description)


def _check_window(dataset: Dataset) -> Dataset:
    if not (dataset.since or dataset.until):
        return dataset
    whole = dataset.window()
    if not dataset.is_claims:
        raise InputError("--since and --until apply to claims, and none were given. Leave them out.")
    if dataset.last_day() is None:
        days = pl.col("start_date")
        first, last = whole.scan("claims").select(days.min(), last=days.max()).collect().row(0)
        raise InputError(
            f"No claim starts between --since and --until. The claims run from {first} to {last}."
        )
    if dataset.columns("patients") != whole.columns("patients"):
        note = "The patients' annual amounts were left out, since they cover more than the window of claims."
        return replace(dataset, notes=(*dataset.notes, note))
    return dataset
