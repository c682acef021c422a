"""What every kind of model has in common: members that each hold a fold of the providers out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit

from claimsift.core import progress
from claimsift.core.hashing import fold_of, stable_hash
from claimsift.core.norms import Norms
from claimsift.features.peers import Peers
from claimsift.leads.providers import ProviderTables

type Arrays = Mapping[str, NDArray[Any]]
type Scores = NDArray[np.float64]
HELD_OUT = "No provider was scored by a model that saw its own label."
_ROWS_AT_ONCE = 32_768


class Card(BaseModel, ABC):
    """What a model is and what it needs. It is stored in model.json."""

    method: str
    #: The positive providers that it learned from or, if they were too few, that there were.
    positives: int
    seed: int

    @property
    def has_learned(self) -> bool:
        """Whether its scores rest on known cases."""
        return True

    @abstractmethod
    def describe(self) -> str:
        """Say how the model ranks and what its score means, in a sentence or two."""


@dataclass(frozen=True)
class Model[CardT: Card, MemberT](ABC):
    """A cross-fitted model. Its two kinds are the default `Ranker` and a study's `CellModel`."""

    card: CardT
    #: For each repeat of the cross-fitting, one member for each fold.
    members: list[list[MemberT]]
    norms: Norms
    #: The text of the rules file that its findings are made with.
    rules: str = field(default="", kw_only=True)

    @property
    def peer_norms(self) -> Norms:
        """The norms that measures and findings are compared with."""
        return self.norms

    @abstractmethod
    def divide(self, table: pl.DataFrame, peers: Peers) -> Iterator[tuple[Model[Any, Any], pl.DataFrame]]:
        """Yield each model that scores some of these rows, with those rows marked `unfamiliar` or not."""

    @abstractmethod
    def log_odds(self, table: pl.DataFrame, peers: Peers) -> Scores:
        """The log-odds of each of the rows that `divide` gave this model."""

    @abstractmethod
    def typical(self, table: pl.DataFrame, peers: Peers) -> pl.DataFrame:
        """The columns that a score is explained by, with an ordinary provider's values in each row."""

    @abstractmethod
    def member_arrays(self, member: MemberT) -> Arrays:
        """A member as plain arrays, for storing."""

    def held_out_mean(self, ids: pl.Series, predict: Callable[[MemberT, NDArray[np.intp]], Scores]) -> Scores:
        """For each provider, the mean of `predict(member, rows)` over the members that held it out."""
        hashes, total = stable_hash(ids), np.zeros(len(ids))
        for repeat, members in enumerate(self.members):
            folds = fold_of(hashes, self.card.seed, repeat, len(members))
            for fold, member in enumerate(members):
                if len(rows := np.flatnonzero(folds == fold)):
                    total[rows] += predict(member, rows)
        return total / len(self.members)

    def score(self, providers: ProviderTables, period: int | None) -> pl.DataFrame:
        """`score` and `unfamiliar` for each provider of the period, in the order of its table."""
        peers, table = providers.peers(period), providers.scan(period)
        starts = range(0, table.select(pl.len()).collect().item(), _ROWS_AT_ONCE)

        def score_rows(start: int) -> pl.DataFrame:
            rows = table.slice(start, _ROWS_AT_ONCE).collect().rechunk().with_row_index("row")
            scored = pl.concat(
                own.select("row", score=expit(model.log_odds(own, peers)), unfamiliar="unfamiliar")
                for model, own in self.divide(rows, peers)
            )
            return scored.sort("row").drop("row")

        batches = []
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            for batch in threads.map(score_rows, starts):
                batches.append(batch)
                progress.report(f"Scoring {period or 'providers'}", len(batches), len(starts))
        return pl.concat(batches)


def arrays_under(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """The arrays whose names start with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
