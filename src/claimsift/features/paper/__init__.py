"""The input tables of the three published methods, as their papers define them."""

from claimsift.features.paper.catalog import main_table, paper_tables
from claimsift.features.paper.claims import claims_table
from claimsift.features.paper.output import write_paper_tables
from claimsift.features.paper.public import public_tables
from claimsift.features.paper.table import PaperTable, one_hot

__all__ = [
    "PaperTable",
    "claims_table",
    "main_table",
    "one_hot",
    "paper_tables",
    "public_tables",
    "write_paper_tables",
]
