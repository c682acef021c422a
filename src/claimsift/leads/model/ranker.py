"""A trained ranker: for each repeat of the cross-fitting, one member for each fold."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit

from claimsift.core import progress
from claimsift.core.hashing import remix, stable_hash
from claimsift.features.catalog import BILLING_FAMILIES, MEASURES
from claimsift.features.peers import Peers
from claimsift.leads.model import inputs
from claimsift.leads.model.member import Member
from claimsift.leads.providers import Evidence

Method = Literal["labels", "confirmed_cases", "peers"]

_ROWS_AT_ONCE = 32_768
#: The share of a family's measures that a period must have for the model to judge it.
_LEAST_KNOWN = 0.4


class Card(BaseModel):
    """What a model is and what it needs."""

    method: Method
    #: The positive providers that it learned from or, if they were too few, that there were.
    positives: int
    seed: int
    vocabulary: inputs.Vocabulary
    #: For each canonical table, the columns that its measures were made from.
    reads: dict[str, list[str]]
    #: Why `score` ranked against peers instead of using the model that it was given.
    stands_in_because: str | None = None


def fold_of(hashes: NDArray[np.uint64], seed: int, repeat: int, folds: int) -> NDArray[np.uint64]:
    """The fold that holds each provider out. It goes by the id alone, so new files find it again."""
    return remix(remix(hashes, seed), repeat) % np.uint64(folds)


@dataclass(frozen=True)
class Model:
    """Gives each provider the mean of the members that held it out."""

    card: Card
    members: list[list[Member]]

    def is_unfamiliar(self, table: pl.DataFrame, peers: Peers) -> pl.Series:
        """Whether most of each provider's dollars lie in billing that the model cannot judge.

        That is a program or setting that no label covered, or one whose files for the period lack much of
        what the model relies on, such as a line file where it learned from summaries.
        """
        if self.card.method == "peers":
            return pl.repeat(False, len(table), eager=True)
        vocabulary, families = self.card.vocabulary, []
        for family in vocabulary.families:
            known = [peers.knows(name) for name in vocabulary.relies_on if MEASURES[name].family == family]
            if sum(known) >= _LEAST_KNOWN * len(known):
                families.append(family)
        familiar = inputs.paid_in(table, families)
        everything = inputs.paid_in(table, [family.name for family in BILLING_FAMILIES])
        return table.select(familiar < everything / 2).to_series()

    def log_odds(self, table: pl.DataFrame, peers: Peers, unfamiliar: pl.Series) -> NDArray[np.float64]:
        """The log-odds of each row of evidence."""
        read = inputs.read(table, peers, self.card.vocabulary)
        hashes, apart = stable_hash(table["provider_id"]), unfamiliar.to_numpy()
        total = np.zeros(len(table))
        for repeat, members in enumerate(self.members):
            folds = fold_of(hashes, self.card.seed, repeat, len(members))
            for fold, member in enumerate(members):
                if len(rows := np.flatnonzero(folds == fold)):
                    total[rows] += member.log_odds(read.take(rows), apart[rows])
        return total / len(self.members)

    def score(self, evidence: Evidence, period: int | None) -> pl.DataFrame:
        """`score` and `unfamiliar` for each provider of the period, in the evidence's order."""
        peers, table = evidence.peers(period), evidence.scan(period)
        starts = range(0, table.select(pl.len()).collect().item(), _ROWS_AT_ONCE)

        def score_rows(start: int) -> pl.DataFrame:
            rows = table.slice(start, _ROWS_AT_ONCE).collect()
            unfamiliar = self.is_unfamiliar(rows, peers)
            return pl.DataFrame(
                {"score": expit(self.log_odds(rows, peers, unfamiliar)), "unfamiliar": unfamiliar}
            )

        scored = []
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            for batch in threads.map(score_rows, starts):
                scored.append(batch)
                progress.report(f"Scoring {period or 'providers'}", len(scored), len(starts))
        return pl.concat(scored)
