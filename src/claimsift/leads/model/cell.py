"""One cell of a study, as a kind of model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl
from scipy.special import logit

from claimsift import learn
from claimsift.core.norms import Norms
from claimsift.features.peers import Peers
from claimsift.features.user_table import Roles
from claimsift.leads.model.model import HELD_OUT, Arrays, Card, Model, Scores
from claimsift.leads.model.ranker import Ranker
from claimsift.leads.providers import KEYS, ProviderTables
lazy from claimsift.learn import Learner

#: In the providers' tables, this starts the name of each of the cell's inputs.
INPUT = "input: "
#: The column that is true for a provider with a row in the cell's table.
HAS_INPUTS = "has_inputs"


class CellCard(Card):
    """Which cell of which study the model is, and what it reads."""

    method: Literal["study"] = "study"
    study: str
    cell: str
    table: str
    #: Each input's median or commonest level in training.
    typical: dict[str, float | str | None]
    #: For a model of a user's own table.
    roles: Roles | None = None

    def describe(self) -> str:
        return (
            f'The model of cell {self.cell} in the study "{self.study}" learned from {self.positives:,} '
            f"known cases. {HELD_OUT}"
        )


@dataclass(frozen=True)
class CellModel(Model[CellCard, "Learner"]):
    """Scores a provider by its row in one of the papers' tables, or in a user's own table."""

    #: For billing files. It scores the providers that have no row, or are unlike any in training.
    ranker: Ranker | None

    @property
    def peer_norms(self) -> Norms:
        """The ranker's. The cell's own norms hold only the means of the claims paper's table."""
        return self.ranker.norms if self.ranker else Norms()

    def highest_rows(self, keys: pl.DataFrame, inputs: pl.DataFrame) -> pl.Series:
        """Which row counts for each provider and period. Of several, it is the one that scores highest."""
        rows, is_repeated = _keyed(keys, inputs).with_row_index("row"), pl.struct(KEYS).is_duplicated()
        repeated = rows.filter(is_repeated)
        highest = repeated.sort(pl.Series(-self._probabilities(repeated)), maintain_order=True)
        return pl.concat([rows.filter(~is_repeated)["row"], highest.unique(KEYS, keep="first")["row"]])

    def add_inputs(self, providers: ProviderTables, keys: pl.DataFrame, inputs: pl.DataFrame) -> None:
        """Put the cell's inputs into the providers' tables."""
        rows = _keyed(keys, inputs)[self.highest_rows(keys, inputs)].with_columns(
            pl.lit(True).alias(HAS_INPUTS)
        )
        for period in providers.periods:
            table = providers.scan(period).collect()
            table = table.join(rows, on=KEYS, how="left", nulls_equal=True, maintain_order="left")
            providers.write(period, table.with_columns(pl.col(HAS_INPUTS).fill_null(False)))

    def divide(self, table: pl.DataFrame, peers: Peers) -> Iterator[tuple[Model[Any, Any], pl.DataFrame]]:
        table = table.with_columns(
            unfamiliar=self.ranker.is_unfamiliar(table, peers) if self.ranker else False
        )
        for (is_own,), rows in table.group_by(is_own=pl.col(HAS_INPUTS) & ~pl.col("unfamiliar")):
            yield self if is_own or not self.ranker else self.ranker, rows

    def log_odds(self, table: pl.DataFrame, peers: Peers) -> Scores:
        log_odds: Scores = logit(self._probabilities(table).clip(1e-15, 1 - 1e-15))
        return log_odds

    def typical(self, table: pl.DataFrame, peers: Peers) -> pl.DataFrame:
        """Each input's median or commonest level in training."""
        return table.select(
            pl.repeat(value, pl.len()).alias(INPUT + name) for name, value in self.card.typical.items()
        )

    def member_arrays(self, member: Learner) -> Arrays:
        return learn.to_arrays(member)

    def _probabilities(self, table: pl.DataFrame) -> Scores:
        inputs = pl.DataFrame({name: table[INPUT + name] for name in self.card.typical})
        return self.held_out_mean(
            table["provider_id"],
            lambda member, rows: member.predict_proba(inputs[rows, list(member.feature_names_in_)])[:, 1],
        )


def _keyed(keys: pl.DataFrame, inputs: pl.DataFrame) -> pl.DataFrame:
    return keys.select(KEYS).hstack(inputs.select(pl.all().name.prefix(INPUT)))
