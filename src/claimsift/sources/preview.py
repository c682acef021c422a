"""Tell from headers alone what some input holds, before any of its rows are read."""

from collections.abc import Sequence
from pathlib import Path

from claimsift.core.object_storage import local_copy
from claimsift.sources.conversion.header import find_header
from claimsift.sources.discovery import find_files
from claimsift.sources.mapping.document import read_mapping
from claimsift.sources.readers.files import reporting_damage, tables_in
from claimsift.sources.records import ReadOptions

_LABELS = ("labels", "exclusions", "revocations")


def has_labels(paths: Sequence[Path], options: ReadOptions) -> bool:
    """Whether any file or query is a list of verdicts, cases or exclusions."""
    mapping = read_mapping(options.mapping)
    if options.cases or any(query.table in _LABELS for query in mapping.queries):
        return True
    for file in find_files(paths, unlisted=[options.mapping])[0]:
        with local_copy(file.path) as copy, reporting_damage(file.path):
            layouts = (find_header(table, mapping.layouts())[1] for table in tables_in(copy).tables)
            if any(layout and layout.table in _LABELS for layout in layouts):
                return True
    return False
