"""Find a table's header and its layout, or say why the table cannot be read."""

import difflib
from collections import Counter
from collections.abc import Sequence

from claimsift.core.errors import InputError
from claimsift.sources.layouts import recognise
from claimsift.sources.layouts.labels import possible_verdicts, provider_list
from claimsift.sources.layouts.layout import Layout, normalise
from claimsift.sources.mapping.guesses import looks_like_claims, names_patients
from claimsift.sources.readers.table import MAX_COLUMNS, Header, TableReader

_MAP_IT = "draft a mapping with `claimsift inspect FILE --draft mapping.toml` and give it as --mapping"


def find_header(
    table: TableReader, mapped: Sequence[Layout], *, is_cases: bool = False
) -> tuple[Header | None, Layout | None]:
    """Find the header, below any title rows, and its layout. If none fits, give the likeliest header."""
    incomplete, seen = None, []
    for header in table.headers():
        if len(header.names) > MAX_COLUMNS:
            return header, None
        seen.append(header)
        layout = recognise(header.names, mapped, is_cases=is_cases)
        if layout is None:
            continue
        # Claims name providers too, and may have a column called status or fraud.
        names_claims = names_patients(header.names) and not is_cases
        if layout.table == "labels" and (names_claims or header.follows_table or _is_title(header)):
            continue
        if not layout.missing(header.names):
            return header, layout
        incomplete = incomplete or (header, layout)
    return incomplete or (max(seen, key=lambda header: sum(map(bool, header.names)), default=None), None)


def _is_title(header: Header) -> bool:
    """Whether a lone word such as "Providers" stands above a wider table."""
    is_lone = sum(map(bool, header.names)) == 1
    return is_lone and bool(header.below) and all(sum(map(bool, row)) > 1 for row in header.below)


def needs_mapping(header: Header | None, layout: Layout | None) -> bool:
    """Whether an unrecognised table could be claims, patients or drug fills, given a mapping."""
    if header is None or not 2 <= len(header.names) <= MAX_COLUMNS or "\0" in "".join(header.names):
        return False
    if layout is None:
        return not _lists_providers(header.names, ())
    is_mappable = layout.table in ("claims", "patients", "prescriptions") and not layout.is_mapped
    return is_mappable and bool(layout.missing(header.names))


def check_header(
    name: str, header: Header | None, layout: Layout | None, mapped: Sequence[Layout]
) -> tuple[Header, Layout]:
    """Raise InputError for a file whose rows cannot be read under this header."""
    if header is None:
        raise InputError(f"{name} is empty. Remove it, or download or save it again.")
    names = header.names
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns. Save it with only those that are needed.")
    if layout is None:
        if _lists_providers(names, mapped):
            raise InputError(no_verdict(name, names, mapped))
        shown = ", ".join(repr(column[:30]) for column in names[:6]) + ", ..." * (len(names) > 6)
        raise InputError(
            f"{name} is not a file that claimsift knows: its columns are {shown}. If it holds claims, "
            f"{_MAP_IT}. A list of cases needs a column called provider_id or npi, and is given as --cases. "
            "Otherwise leave it out."
        )
    if missing := layout.missing(names):
        unused = [column for column in names if normalise(column) not in layout.headers]
        close = {column: difflib.get_close_matches(column, unused, 1, 0.8) for column in missing}
        listed = ", ".join(f"{one} (is it {near[0]}?)" if near else one for one, near in close.items())
        other = f", or {_MAP_IT}" if needs_mapping(header, layout) else ""
        remedy = "Correct the mapping" if layout.is_mapped else f"Export the file with every column{other}"
        raise InputError(f"{name} looks like {layout.title}, but has no column {listed}. {remedy}.")
    counts = Counter(column.strip().casefold() for column in names)
    for column in names:
        if (
            normalise(column)
            and normalise(column) in layout.headers
            and counts[column.strip().casefold()] > 1
        ):
            raise InputError(f"{name} has two columns called {column}. Remove or rename one of them.")
    return header, layout


def _lists_providers(names: Sequence[str], mapped: Sequence[Layout]) -> bool:
    has_providers = provider_list(names, mapped, is_cases=False) is not None
    return has_providers and not (names_patients(names) or looks_like_claims(names))


def no_verdict(name: str, names: Sequence[str] = (), mapped: Sequence[Layout] = ()) -> str:
    """Write the error message for a list of providers that does not say whether they are cases."""
    verdict = "".join(
        f" {how_to_name_verdict(names, column, mapped)}" for column in possible_verdicts(names)[:1]
    )
    return (
        f"{name} lists providers, but has no column that claimsift knows as a verdict, such as is_fraud."
        f"{verdict} If all of them are confirmed cases, give the file as --cases. If it is a directory, "
        "leave it out."
    )


def how_to_name_verdict(names: Sequence[str], column: str, mapped: Sequence[Layout]) -> str:
    """Explain which lines of a mapping would make this column the verdict."""
    layout = provider_list(names, mapped, is_cases=True)
    found = layout.positions(names) if layout else {}
    columns = {key: names[places[0]].strip() for key, places in found.items()} | {"is_fraud": column}
    keys = " and ".join(f'{key} = "{name}"' for key, name in columns.items())
    return f"If {column} is the verdict, add [labels] with {keys} to a mapping."
