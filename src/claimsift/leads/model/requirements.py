"""Check that new files hold what a saved model relies on. It would otherwise score them wrongly."""

import polars as pl

from claimsift.core.errors import InputError
from claimsift.core.programs import PROGRAMS
from claimsift.core.tables import TABLE_TITLES
from claimsift.features.claims.months import length_against_norms
from claimsift.features.claims.tallies import UNSTATED
from claimsift.features.paper import paper_tables
from claimsift.leads.model.cell import CellModel
from claimsift.leads.model.ranker import RankerCard
from claimsift.leads.providers import ProviderTables
from claimsift.sources import Dataset

_REMEDY = "Add what is missing, or train a model on files like these with `claimsift run`."
#: A study's sums compare well enough over half to twice the time that they were trained on.
_LONGEST_RATIO = 2


def check_columns(card: RankerCard, dataset: Dataset) -> None:
    """The latest period must have every table and column that the model's measures were made from."""
    period, missing = dataset.periods[-1], []
    for table, columns in card.reads.items():
        if not dataset.has(table, period):
            missing.append(TABLE_TITLES[table])
        elif absent := sorted(set(columns) - dataset.window().columns(table, period)):
            headers = {column: dataset.source_name(table, column, period) for column in absent}
            names = (f"{header} ({column})" if header else column for column, header in headers.items())
            missing.append(f"{', '.join(names)} in {TABLE_TITLES[table]}")
    if missing:
        lacking = f"these files lack for {period}, their latest year" if period else "these files lack"
        raise InputError(f"The model relies on what {lacking}: {'; '.join(missing)}. {_REMEDY}")


def check_families(card: RankerCard, providers: ProviderTables) -> None:
    """Claims must cover every setting that the model was trained on."""
    present = providers.families(providers.periods[-1])
    missing = [name for name in card.vocabulary.families if name not in (*present, *PROGRAMS)]
    if missing:
        names = (
            f"{name} claims" if name != UNSTATED else "claims with no stated setting" for name in missing
        )
        raise InputError(f"The model relies on what these files lack: {'; '.join(names)}. {_REMEDY}")


def paper_rows(model: CellModel, dataset: Dataset) -> pl.DataFrame:
    """The papers' table that a study's cell was trained on, built from these files."""
    card, length = model.card, length_against_norms(dataset, model.peer_norms)
    if max(length, 1 / length) > _LONGEST_RATIO:
        raise InputError(
            f"A study's model reads sums, and these claims cover {length:.2f} times the time that it was "
            "trained on. Choose a like window with --since and --until, or use a model from `claimsift run`."
        )
    if not (table := paper_tables(dataset, model.norms).get(card.table)):
        raise InputError(f"The model relies on the {card.table} table, which these files cannot make.")
    if not set(table.numbers) & card.typical.keys():
        # It was trained on summaries, and these files have lines as well.
        table = paper_tables(dataset, model.norms, summaries=True)[card.table]
    if missing := [name for name in card.typical if name not in (*table.numbers, *table.categories)]:
        raise InputError(f"The model relies on what these files lack: {', '.join(missing)}. Add it.")
    return table.collect()
