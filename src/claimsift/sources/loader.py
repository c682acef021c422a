"""Read input files and queries: `load` makes a dataset of them, and `inspect` says what each one is."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from claimsift.core import privacy, progress, workers
from claimsift.core.addresses import local_path
from claimsift.core.errors import InputError
from claimsift.sources.cache import entries
from claimsift.sources.cache.entries import ConvertedTable, Entry, SourceRows, Workspace
from claimsift.sources.cache.store import Stored
from claimsift.sources.claims import census, identifiers, roles
from claimsift.sources.claims.columns import ClaimRules
from claimsift.sources.claims.fills import merge_fills
from claimsift.sources.claims.merge import in_order, merge_claims
from claimsift.sources.conversion.converter import Converter
from claimsift.sources.conversion.on_cluster import convert_on_workers
from claimsift.sources.database.extracts import extracted
from claimsift.sources.dataset import Dataset
from claimsift.sources.discovery import RESULTS_MARKER, find_files, is_simulated
from claimsift.sources.mapping.document import Mapping, read_mapping
from claimsift.sources.merge.coverage import gives_cover, merge_coverage
from claimsift.sources.merge.labels import merge_labels
from claimsift.sources.merge.lists import merge_list
from claimsift.sources.merge.public import merge_public
from claimsift.sources.records import LeftOut, LeftOutReason, ReadOptions, SourceFile

_DEFAULTS = ReadOptions()
_QUERIES_NOT_RUN = "The mapping's queries were not run, so only the files were read."
_LISTS_OF_PEOPLE = ("patients", "labels", "prescriptions")


def load(paths: Sequence[Path], cache: Path, options: ReadOptions = _DEFAULTS) -> Dataset:
    """Read files and folders into the canonical tables.

    Parameters
    ----------
    paths : sequence of Path
        Files and folders, in any mix. Each file is recognised by its header. There may be none if the
        mapping has queries.
    cache : Path
        The folder for the converted tables. Files that were converted before are not read again.
    options : ReadOptions, optional
        A mapping, a window of dates, and other options for reading.

    Returns
    -------
    Dataset
        The tables, which are read lazily from the cache.

    Raises
    ------
    InputError
        If a file is unknown, damaged or ambiguous. The message says where, and what to do.

    Examples
    --------
    >>> from claimsift import simulate, sources
    >>> files = simulate.public("to-load", providers=50, years=[2023], programs=["part_b"])
    >>> dataset = sources.load(files, "to-load-cache")
    >>> dataset.periods
    [2023]
    >>> lines = dataset.scan("part_b_lines").collect()
    """
    if options.since and options.until and options.since > options.until:
        raise InputError(f"--since {options.since} is after --until {options.until}. Swap them.")
    if options.by not in (None, "biller", *roles.ROLES):
        raise InputError(f"--by is {options.by!r}. Give biller, {' or '.join(roles.ROLES)}.")
    return _check_window(_read(paths, local_path(cache, "The cache").resolve(), options, is_inspecting=False))


def inspect(paths: Sequence[Path], options: ReadOptions = _DEFAULTS) -> list[SourceFile]:
    """Say what each input file is and holds, without keeping a cache.

    Parameters
    ----------
    paths : sequence of Path
        Files and folders, in any mix.
    options : ReadOptions, optional
        A mapping, a window of dates, and other options for reading.

    Returns
    -------
    list of SourceFile
        A record of each file that was read, and then of each that was passed over. A fault in a file is
        listed in its `problems`, and not raised.

    Examples
    --------
    >>> from claimsift import simulate, sources
    >>> files = simulate.claims("to-inspect", providers=20)
    >>> [file.kind for file in sources.inspect(files)]
    ['labels', 'patients', 'claims', 'claims']
    """
    with privacy.scratch_folder() as cache:
        dataset = _read(paths, cache.resolve(), options, is_inspecting=True)
    return [*dataset.files, *dataset.passed_over]


def prune_cache(cache: Path, in_use: Sequence[str] = ()) -> None:
    """Delete the outdated entries of a cache, but for those named and those that its results folder uses."""
    entries.prune(cache, [*in_use, *_used_by_results(cache)])


def _read(paths: Sequence[Path], cache: Path, options: ReadOptions, *, is_inspecting: bool) -> Dataset:
    mapping = read_mapping(options.mapping)
    has_queries = bool(mapping.queries) and options.run_queries
    if not (paths or has_queries):
        raise InputError("No input was given. Name a file or folder, or a --mapping that has a database.")
    files, others = find_files(paths, options.cases, unlisted=[cache, options.mapping])
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    converter = Converter(cache, options, mapping, is_inspecting)
    convert_on_workers(converter, files)
    converted = list(workers.map_parts(converter, files, "Reading files"))
    receipts: list[Path] = []
    if has_queries:
        # This stays off a cluster, whose workers then need neither the database nor its password.
        with extracted(mapping, cache) as extracts:
            progress.report("Checking the rows")
            converted += map(converter.convert_extract, extracts)
        receipts = [extract.receipt for extract in extracts]
    members = [member for entry in converted for member in entry.members]
    tables = [member for member in members if not member.file.passed_over]
    distinct = _without_copies(tables)
    if has_queries and not is_inspecting:
        _check_unqueried(mapping, tables)
    rules = replace(mapping.rules, skips_bad_rows=options.skip_bad_rows)
    merger = _Merger(cache, rules, is_inspecting, receipts)
    merged = merger.merge(distinct, options)
    prune_cache(cache, [entry.name for entry in (*converted, *merger.done)])
    rejected = [table for member in distinct for table in member.stored if table.table == "rejected"]
    return replace(
        merged,
        stored=(*merged.stored, *rejected),
        notes=(*merged.notes, _QUERIES_NOT_RUN) if mapping.queries and not has_queries else merged.notes,
        files=tuple(member.file for member in tables),
        passed_over=(*(member.file for member in members if member.file.passed_over), *others),
        mapping=mapping.text,
        is_simulated=is_simulated(file.path for file in files),
    )


def _check_unqueried(mapping: Mapping, tables: Sequence[ConvertedTable]) -> None:
    """Raise InputError for a section whose query may have been forgotten."""
    read = {one.file.kind for one in tables} | {stored.table for one in tables for stored in one.stored}
    for table, _ in mapping.unqueried:
        if table not in read and any(one.file.rows for one in tables):
            raise InputError(
                f"[{table}] in {mapping.name} has no query, and no input has its columns. Give it a query or "
                "a file, or remove it."
            )


def _without_copies(members: Sequence[ConvertedTable]) -> list[ConvertedTable]:
    """Drop the tables that are exact copies of another, and note that in their records."""
    originals: dict[object, ConvertedTable] = {}
    for member in members:
        file = member.file
        identity = (
            file.sha256,
            file.member,
            file.year,
            member.release,
            member.is_cases,
            *member.from_title.values(),
        )
        original = originals.setdefault(identity, member)
        if original is not member and file.rows:
            note = f"is a copy of {original.file.name}, and counts once."
            unreadable = [one for one in file.left_out if one.reason == "unreadable"]
            copied = LeftOut("copy", file.rows, file.paid or 0)
            member.file = replace(file, notes=(note,), left_out=(*unreadable, copied))
    return list(originals.values())


@dataclass
class _Merger:
    """Runs the merge steps, caching each one, and adds what they report to the files' records."""

    cache: Path
    rules: ClaimRules
    is_inspecting: bool
    receipts: Sequence[Path]  # these change when the queries' rows do
    done: list[Entry] = field(default_factory=list)

    def merge(self, members: Sequence[ConvertedTable], options: ReadOptions) -> Dataset:
        """Make one table for each kind and period, from all the files that have rows of it."""
        sources = [
            SourceRows(one, table)
            for one in members
            for table in one.stored
            if table.rows and table.table != "rejected"
        ]
        public = [source for source in sources if source.stored.period is not None]
        claims = in_order([source for source in sources if source.stored.table == "claims"])
        if claims and public and not self.is_inspecting:
            raise InputError(
                f"{claims[0].file.name} holds claims and {public[0].file.name} is a public file. "
                "They cannot be ranked together: run each kind by itself."
            )
        by = options.by if options.by in roles.ROLES else None
        if by and public and not self.is_inspecting:
            raise InputError(
                f"--by {by} needs claims with a column for {roles.ROLES[by].columns[0]}, and "
                f"{public[0].file.name} is a public file. Leave out --by."
            )
        lists = [source for source in sources if source.stored.table != "claims"]
        # A public file that states no year is in neither group, so it is only described.
        lists = [source for source in lists if "period" not in source.stored.columns]
        if claims:
            people = [source for source in lists if source.stored.table in _LISTS_OF_PEOPLE]
            others = [source for source in lists if source.stored.table not in _LISTS_OF_PEOPLE]
            unified = self._with_unified_ids([*claims, *people])
            claims, lists = unified[: len(claims)], others + unified[len(claims) :]
            self._step(("claims", by), claims, partial(merge_claims, claims, self.rules, by))
        fills = in_order([source for source in lists if source.stored.table == "prescriptions"])
        lists = [source for source in lists if source.stored.table != "prescriptions"]
        if fills and (claims or (self.is_inspecting and not public)):
            self._step("prescriptions", fills, partial(merge_fills, fills, self.rules))
        else:
            _leave_out_whole(fills, "unused")
        if claims and (covered := list(filter(gives_cover, lists))):
            billing = [table for entry in self.done for table in entry.stored]
            self._step("coverage", covered, partial(merge_coverage, covered, billing), billing)
        groups: dict[tuple[str, int | None], list[SourceRows]] = defaultdict(list)
        for source in (*public, *lists):
            groups[source.stored.table, source.stored.period].append(source)
        for (name, period), own in sorted(groups.items()):
            if name == "labels":
                self._step(name, own, partial(merge_labels, own, claims), [one.stored for one in claims])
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
            step = ("census", options.since, options.until)
            self._step(step, claims, lambda _: census.describe(claims, dataset), dataset.stored)
            if dataset.has("prescriptions") and (options.since or options.until):
                self._step(step, fills, lambda _: census.describe_fills(fills, dataset), dataset.stored)
        return dataset

    def _with_unified_ids(self, sources: Sequence[SourceRows]) -> list[SourceRows]:
        entry = self._step("spellings", sources, partial(identifiers.unify_ids, sources, self.rules))
        rewritten = {number: account.stored for number, account in entry.accounts.items()}
        return [
            one._replace(stored=rewritten.get(number) or one.stored) for number, one in enumerate(sources)
        ]

    def _step(
        self,
        name: object,
        sources: Sequence[SourceRows],
        build: Callable[[Workspace], Entry],
        others: Sequence[Stored] = (),
    ) -> Entry:
        """Run `build` on these files, or reuse its cached result. It also depends on `others`."""
        tables = [*(source.stored for source in sources), *others]
        key = (name, self.rules, [table.chunks[0].path for table in tables if table.chunks])
        inputs = [*(source.file.path for source in sources), *self.receipts]
        try:
            entry = entries.cached(self.cache, inputs, key, build)
        except InputError as error:
            if not self.is_inspecting:
                raise
            _record_problem(sources, error, are_lost=name not in ("spellings", "coverage"))
            return Entry()
        for number, account in entry.accounts.items():
            sources[number].member.file = account.added_to(sources[number].file)
        self.done.append(entry)
        return entry


def _record_problem(sources: Sequence[SourceRows], error: InputError, *, are_lost: bool) -> None:
    """Record a conflict between files as a problem of the first file that its message names."""
    named = next((source for source in sources if source.file.name in str(error)), sources[0])
    named.member.file = replace(named.file, problems=(*named.file.problems, str(error)))
    _leave_out_whole(sources if are_lost else (), "unresolved")


def _leave_out_whole(sources: Sequence[SourceRows], reason: LeftOutReason) -> None:
    for source in sources:
        if all(one.reason != reason for one in source.file.left_out):
            lost = LeftOut(reason, source.file.rows, source.file.paid or 0)
            source.member.file = replace(source.file, left_out=(*source.file.left_out, lost))


def _used_by_results(cache: Path) -> Iterator[str]:
    """Yield the entries that this cache's results folder uses, in its current or unfinished results."""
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
