"""Read and check a mapping."""

import difflib
import os
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from claimsift.core import object_storage
from claimsift.core.addresses import is_in_s3, readable_path
from claimsift.core.errors import InputError
from claimsift.sources.claims.columns import RULE_CHOICES, ClaimRules
from claimsift.sources.layouts.layout import Field, Layout
from claimsift.sources.mapping import database_url, vocabulary
from claimsift.sources.mapping.keys import KEYS, REQUIRED
from claimsift.sources.mapping.vocabulary import MEANINGS
from claimsift.sources.values.words import as_word

_SWITCHES = ("day_first", "decimal_comma")
_TOP_LEVEL = (*_SWITCHES, *RULE_CHOICES, "database")
_EVERY_MEANING = list(dict.fromkeys(meaning for meanings in MEANINGS.values() for meaning in meanings))

type Section = dict[str, list[str]]


class Query(NamedTuple):
    """A section's query."""

    name: str  # such as "claims query 2"
    table: str
    text: str
    columns: Section  # empty if the section leaves the query to be recognised by its header


@dataclass(frozen=True)
class Mapping:
    """A checked mapping. The empty one maps nothing."""

    name: str = ""
    sections: list[tuple[str, Section]] = field(default_factory=list)
    #: The user's words for each meaning, by the key of the column that they are for.
    values: dict[str, Section] = field(default_factory=dict)
    day_first: bool | None = None
    decimal_comma: bool | None = None
    #: These do not change how one file is read, so they stay out of the text that keys its cache entry.
    rules: ClaimRules = field(default=ClaimRules(), repr=False)
    path: Path = field(default=Path(), repr=False)
    text: str = field(default="", repr=False)
    database: str = field(default="", repr=False)
    queries: Sequence[Query] = field(default=(), repr=False)
    #: The sections that have no query, and so describe files or further columns of a claims query.
    unqueried: Sequence[tuple[str, Section]] = field(default=(), repr=False)

    def of_query(self, query: Query) -> Self:
        """The mapping for one query's rows: its own section first, and then any patients beside claims."""
        patients = [(table, section) for table, section in self.unqueried if table == "patients"]
        return replace(self, sections=[(query.table, query.columns), *patients] if query.columns else [])

    def layouts(self) -> list[Layout]:
        """One layout for each section."""
        return [
            Layout(
                f"the {table} of {self.name}",
                table,
                dict(self._fields(table, section)),
                vocabulary.with_status_and_setting if table in ("claims", "prescriptions") else None,
                is_mapped=True,
            )
            for table, section in self.sections
        ]

    def _fields(self, table: str, section: Section) -> Iterator[tuple[str, Field]]:
        needed = {*REQUIRED[table], "claim_id"} - {"is_fraud"}
        if "claim_paid" in section:
            needed ^= {"paid", "claim_paid"}
        for name, headers in section.items():
            key = KEYS[table][name]
            kind = key.kind
            if name in MEANINGS:
                kind = vocabulary.kind_of(
                    name, self.values.get(name, {}), has_bill_type="bill_type" in section
                )
            for slot, header in enumerate(headers):
                yield f"{name}.{slot}" if key.is_list else name, Field(kind, (header,), True, name in needed)


def read_mapping(path: Path | None) -> Mapping:
    """Read a mapping from a TOML file, or raise one InputError that lists all its faults."""
    if path is None:
        return Mapping()
    path = readable_path(path, "The mapping")
    try:
        document = tomllib.loads(text := object_storage.read_text(path))
    except OSError as error:
        raise InputError(f"The mapping {path} cannot be opened: {error.strerror}. Check the path.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path.name} is not TOML in UTF-8: {error}. Correct it and save it again."
        ) from error
    sections = _sections(document)
    faults = [
        *_top_level_faults(document),
        *(fault for table, section in sections for fault in _section_faults(table, section)),
        *_value_faults(document.get("values", {})),
        *_database_faults(document, sections, path.parent),
        *database_url.secret_faults(text, _queries_in),
    ]
    if faults:
        raise InputError("\n  ".join([f"The mapping {path.name} needs correcting:", *faults]))
    return Mapping(
        path.name,
        [(table, columns) for table, section in sections if (columns := _columns(section))],
        _values(document.get("values", {})),
        **{name: document.get(name) for name in _SWITCHES},
        rules=ClaimRules(**{name: document[name].lower() for name in RULE_CHOICES if name in document}),
        path=path if is_in_s3(path) else Path(os.path.abspath(path)),  # noqa: PTH100  (a link keeps its name)
        text=text,
        database=database_url.normal_url(document["database"], path.parent) if "database" in document else "",
        queries=list(_queries(sections)),
        unqueried=[(table, _columns(section)) for table, section in sections if "query" not in section],
    )


def _sections(document: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(table, section) for table in KEYS for section in _listed(document.get(table, []))]


def _queries_in(text: str) -> list[str]:
    """The queries of a mapping that may have any fault but one of TOML's."""
    sections = _sections(tomllib.loads(text))
    return [str(section.get("query", "")) for _, section in sections if isinstance(section, dict)]


def _queries(sections: list[tuple[str, Any]]) -> Iterator[Query]:
    for table in KEYS:
        own = [section for name, section in sections if name == table and "query" in section]
        for number, section in enumerate(own, start=1):
            name = f"{table} query {number}" if len(own) > 1 else f"{table} query"
            yield Query(name, table, database_url.normal_query(section["query"]), _columns(section))


def _columns(section: dict[str, Any]) -> Section:
    return _as_lists({name: value for name, value in section.items() if name != "query"})


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_lists(section: dict[str, Any]) -> Section:
    return {name: [str(one).strip() for one in _listed(value)] for name, value in section.items()}


def _values(values: dict[str, Any]) -> dict[str, Section]:
    """The words for each column: those under [values.status] and the like, else those under [values]."""
    shared = {name: words for name, words in values.items() if name not in MEANINGS}
    return {key: _as_lists(values.get(key, shared)) for key in MEANINGS}


def _unknown(section: dict[str, Any], known: list[str], place: str) -> Iterator[str]:
    for name in section:
        if name in _TOP_LEVEL and name not in known:
            yield f"{name} is inside {place}. Move it above the first section."
        elif name not in known:
            close = difflib.get_close_matches(name, known, 1, 0.5)
            advice = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(known)}."
            yield f"{place} has no key {name}. {advice}"


def _top_level_faults(document: dict[str, Any]) -> Iterator[str]:
    yield from _unknown(document, [*KEYS, "values", *_TOP_LEVEL], "The top level")
    if not document.keys() - {"values"}:
        yield "There is no [claims] or [patients] section."
    for name in _SWITCHES:
        if not isinstance(document.get(name), bool | None):
            yield f"{name} must be true or false."
    for name, choices in RULE_CHOICES.items():
        if name in document and str(document[name]).lower() not in choices:
            yield f'{name} must be "{choices[0]}" or "{choices[1]}".'


def _database_faults(
    document: dict[str, Any], sections: list[tuple[str, Any]], folder: Path
) -> Iterator[str]:
    queried = [
        (table, section) for table, section in sections if isinstance(section, dict) and "query" in section
    ]
    for table, section in queried:
        yield from database_url.query_faults(table, section["query"])
    if "database" not in document:
        if queried:
            yield 'A query needs a line such as database = "sqlite:///claims.db" above the first section.'
        return
    yield from database_url.url_faults(document["database"], folder)
    if not queried:
        yield 'database needs a query in a section, such as query = "SELECT * FROM claims" under [claims].'
    if document.get("decimal_comma"):
        yield "decimal_comma cannot be true for a database. Make such text a number in the query."


def _value_faults(values: Any) -> Iterator[str]:
    if not (isinstance(values, dict) and all(isinstance(values.get(key, {}), dict) for key in MEANINGS)):
        yield "values must be a section: [values], or [values.status] for one column's own words."
        return
    yield from _unknown(values, [*_EVERY_MEANING, *MEANINGS], "[values]")
    clashes = set()
    for key, own in _values(values).items():
        yield from _unknown(values.get(key, {}), list(MEANINGS[key]), f"[values.{key}]")
        seen: dict[str, str] = {}
        for meaning in MEANINGS[key]:
            for word in own.get(meaning, ()):
                if (first := seen.setdefault(as_word(word), meaning)) != meaning:
                    clashes.add(f"[values] gives {word!r} two meanings, {first} and {meaning}.")
    yield from sorted(clashes)


def _section_faults(table: str, section: Any) -> Iterator[str]:
    if not isinstance(section, dict):
        yield f"{table} must be a section: [{table}]."
        return
    if section.keys() == {"query"}:
        return
    keys = KEYS[table]
    yield from _unknown(section, [*keys, "query"], f"[{table}]")
    for name in REQUIRED[table]:
        if name not in section and not (name == "paid" and "claim_paid" in section):
            yield f"[{table}] needs {name}: the column for {keys[name].meaning}."
    for name in [name for name in section if name in keys]:
        headers = _listed(section[name]) if keys[name].is_list else [section[name]]
        if not headers or not all(isinstance(header, str) and header.strip() for header in headers):
            other = ", or a list of them" if keys[name].is_list else ""
            yield f"[{table}] {name} must be a column's name in quotes{other}."
    for name in ("claim_paid", "original_claim_id"):
        if name in section and "claim_id" not in section:
            yield f"[{table}] {name} needs claim_id, to tell which rows are one claim."
    if section.get("patient_id") and section.get("provider_id") == section.get("patient_id"):
        yield f"[{table}] gives one column for both provider_id and patient_id."
