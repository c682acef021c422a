"""Read any supported file into the canonical tables. Only this package knows publishers' column names.

Start at `loader.py`. A file goes through `readers` (bytes to cells), `layouts` or a `mapping` (which column
is what), `values` (cells to values) and `conversion` into the `cache`. Then `claims` and `merge` make one
table of each kind, and `reconciliation` accounts for every dollar.
"""

from claimsift.sources.cache.store import Part
from claimsift.sources.dataset import Dataset
from claimsift.sources.loader import inspect, load
from claimsift.sources.mapping_draft import draft_mapping, write_draft
from claimsift.sources.reconciliation import Reconciliation, reconcile
from claimsift.sources.records import ReadOptions, SourceFile

__all__ = [
    "Dataset",
    "Part",
    "ReadOptions",
    "Reconciliation",
    "SourceFile",
    "draft_mapping",
    "inspect",
    "load",
    "reconcile",
    "write_draft",
]
