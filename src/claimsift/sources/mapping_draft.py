"""Draft a mapping by guessing from the header of a file or a query, for the user to check."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from claimsift.core import privacy
from claimsift.core.addresses import local_path, readable_path
from claimsift.core.errors import InputError
from claimsift.core.object_storage import local_copy
from claimsift.sources.conversion.header import find_header, needs_mapping
from claimsift.sources.conversion.not_data import FOOTER
from claimsift.sources.conversion.recognition import recognise_query
from claimsift.sources.database.extracts import extracted
from claimsift.sources.mapping import vocabulary
from claimsift.sources.mapping.document import Mapping, Query, Section, read_mapping
from claimsift.sources.mapping.guesses import guess_columns, guess_sections
from claimsift.sources.mapping.keys import KEYS, REQUIRED
from claimsift.sources.readers.files import reporting_damage, tables_in
from claimsift.sources.readers.table import Header, Request, TableReader

_VALUES_LISTED = 40

#: How often each value occurs in a status or setting column, by the column's key and header.
type Seen = dict[tuple[str, str], Counter[str]]


class _Draft(NamedTuple):
    """The sections for one header."""

    source: str
    names: Sequence[str]
    sections: dict[str, Section]
    query: Query | None = None


def draft_mapping(*paths: Path, mapping: Path | None = None) -> str:
    """Return a draft mapping as TOML: the likely columns, and the statuses that they hold.

    Parameters
    ----------
    *paths : Path
        Files of a layout that claimsift does not know.
    mapping : Path, optional
        A mapping whose queries are run, and copied into the draft with their columns.

    Examples
    --------
    >>> from pathlib import Path
    >>> from claimsift.sources import draft_mapping
    >>> _ = Path("own.csv").write_text("Billing NPI,Member ID,Date of Service,Paid Amount")
    >>> 'patient_id = "Member ID"' in draft_mapping(Path("own.csv"))
    True
    """
    given = read_mapping(mapping)
    seen: Seen = defaultdict(Counter)
    drafts = [*_query_drafts(given, seen), *_file_drafts(paths, seen)]
    if not drafts:
        raise InputError("None of these files is a table that needs a mapping, so there is nothing to draft.")
    lines = [f"database = {_quoted(given.database)}", ""] if given.database else []
    for source, names, sections, query in drafts:
        lines.append(f"# Guessed from the header of {_quoted(source)}. Check each line before use.")
        for section, guesses in sections.items():
            has_several = sum(section in other.sections for other in drafts) > 1
            lines.append(f"[[{section}]]" if has_several else f"[{section}]")
            if query and query.table == section:
                lines.append(f"query = {_quoted(query.text)}")
            if names:
                lines += [_line(section, name, guesses.get(name)) for name in KEYS[section]]
            lines.append("")
        used = {name for guesses in sections.values() for chosen in guesses.values() for name in chosen}
        if unused := [_quoted(name) for name in names if name not in used]:
            lines += [f"# Columns not used: {', '.join(unused)}", ""]
    return "\n".join([*lines, *_values_section(seen)])


def _query_drafts(mapping: Mapping, seen: Seen) -> Iterator[_Draft]:
    if not mapping.queries:
        return
    has_patients = any(query.table == "patients" for query in mapping.queries)
    with privacy.scratch_folder() as folder, extracted(mapping, folder) as extracts:
        for extract in extracts:
            query, names = extract.query, extract.rows.names
            if not query.columns and recognise_query(extract.rows, query.table, ()).is_known:
                yield _Draft(query.name, (), {query.table: {}}, query)
                continue
            sections = {query.table: query.columns or guess_columns(query.table, names)}
            if query.table == "claims" and not has_patients:
                sections |= {key: keys for key, keys in guess_sections(names).items() if key == "patients"}
            _count_values(extract.rows, Header(names), sections, seen)
            yield _Draft(query.name, names, sections, query)


def _file_drafts(paths: Sequence[Path], seen: Seen) -> list[_Draft]:
    drafts: dict[tuple[str, ...], _Draft] = {}
    for path in dict.fromkeys(readable_path(path, "Input") for path in paths):
        with local_copy(path) as copy, reporting_damage(path):
            for table in tables_in(copy).tables:
                header, layout = find_header(table, ())
                if header and needs_mapping(header, layout):
                    names = tuple(filter(None, map(str.strip, header.names)))
                    draft = drafts.setdefault(names, _Draft(path.name, names, guess_sections(names)))
                    _count_values(table, header, draft.sections, seen)
    return list(drafts.values())


def write_draft(draft: str, path: Path) -> None:
    """Save a draft, but never over a mapping that someone may have corrected."""
    try:
        with local_path(path, "--draft").open("x", encoding="utf-8") as stream:
            stream.write(draft)
    except FileExistsError:
        raise InputError(f"{path} already exists. Give another name for the draft.") from None


def _count_values(table: TableReader, header: Header, sections: dict[str, Section], seen: Seen) -> None:
    names = [name.strip() for name in header.names]
    columns = {
        (key, found[0])
        for one in sections.values()
        for key, found in one.items()
        if key in vocabulary.MEANINGS and found[0] in names
    }
    if not columns:
        return
    for block in table.blocks(header, Request(sorted({names.index(name) for _, name in columns}))):
        for key, name in sorted(columns):
            cells = block.cells[str(names.index(name))].str.strip_chars().drop_nulls()
            is_value = (cells != name) & (cells != "") & ~cells.str.contains(FOOTER)
            counts = cells.filter(is_value).value_counts()
            seen[key, name].update(dict(counts.top_k(_VALUES_LISTED + 1, by="count").iter_rows()))


def _values_section(seen: Seen) -> Iterator[str]:
    """Yield the lines that list each value seen, with its meaning or UNKNOWN."""
    if seen:
        yield "[values]"
    unknown: dict[str, list[str]] = defaultdict(list)
    for (key, name), counts in seen.items():
        common = sorted(counts, key=lambda value: (-counts[value], value))[:_VALUES_LISTED]
        parsed = vocabulary.kind_of(key, {}).parse(pl.Series(common, dtype=pl.String))
        yield f"# {_quoted(name)} holds:"
        for value, meaning in zip(common, parsed.values, strict=True):
            is_unknown = parsed.unreadable is not None and value in parsed.unreadable
            unknown[key] += [value] * is_unknown
            rows = f"{counts[value]:,} row{'s' * (counts[value] != 1)}"
            yield f"#   {_quoted(value[:60])} on {rows}: {'UNKNOWN' if is_unknown else meaning or 'blank'}"
        if len(counts) > len(common):
            yield "#   and more values than a status or setting has. Check that this is the right column."
    for meanings in dict.fromkeys(tuple(vocabulary.MEANINGS[key]) for key in unknown if unknown[key]):
        yield "# The run stops at an UNKNOWN value. List each under its meaning:"
        yield from (f"# {meaning} = []" for meaning in meanings)
    yield ""


def _line(table: str, name: str, headers: list[str] | None) -> str:
    key = KEYS[table][name]
    value = ", ".join(map(_quoted, headers or [""]))
    line = f"{name} = [{value}]" if key.is_list else f"{name} = {value}"
    if headers:
        return f"{line}  # {key.meaning}"
    return f"{line}  # needed: {key.meaning}" if name in REQUIRED[table] else f"# {line}  # {key.meaning}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
