"""Choose the papers' tables that a dataset allows."""

from claimsift.core.norms import Norms
from claimsift.features.paper.claims import claims_table
from claimsift.features.paper.public import COMBINED, public_tables
from claimsift.features.paper.table import PaperTable
from claimsift.sources import Dataset


def paper_tables(
    dataset: Dataset, norms: Norms | None = None, *, summaries: bool = False
) -> dict[str, PaperTable]:
    """Every table of the papers that the files allow, by name. `claims_table` takes the `norms`."""
    if dataset.is_claims:
        return {"claims": claims_table(dataset, norms=norms)}
    return public_tables(dataset, summaries=summaries)


def main_table(tables: dict[str, PaperTable]) -> str:
    """The name of the Combined table, or else of the first."""
    return COMBINED if COMBINED in tables else next(iter(tables))
