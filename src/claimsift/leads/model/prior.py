"""What past exclusions have taught about Part B providers, for ranking files that come with few labels."""

from datetime import date
from importlib.resources import files

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from claimsift.core.hashing import fold_of, stable_hash
from claimsift.features.catalog import MEASURES
from claimsift.features.peers import Peers

#: A provider has this measure only in the by-provider file, which is what the prior was fitted on.
NEEDS = "part_b_patients"
#: Gaps level off at this many spreads, so that no single extreme figure decides a score.
_LARGEST_GAP = 3


class Coefficients(BaseModel):
    """One logistic model."""

    #: For each measure, the log-odds of a gap above the peers, and then for each, of one below them.
    gaps: list[float]
    #: For specialty and for state, the log-odds of each.
    categories: dict[str, dict[str, float]]


class Prior(BaseModel):
    """One model for each fold of the providers, fitted without that fold. It holds no provider."""

    #: The date of the latest exclusion that it could have learned from.
    known_by: date
    positives: int
    measures: list[str]
    folds: list[Coefficients]

    @classmethod
    def shipped(cls) -> Prior:
        """The prior that `scripts/fit_prior.py` last wrote."""
        return cls.model_validate_json(files(__package__).joinpath("prior.json").read_bytes())

    def log_odds(self, table: pl.DataFrame, peers: Peers) -> NDArray[np.float32]:
        """Each row's log-odds against an ordinary provider, by the model that did not see it."""
        sides, folds = sides_of_gaps(table, peers, self.measures), prior_folds(table, len(self.folds))
        total = np.einsum("pg,gp->p", np.array([each.gaps for each in self.folds])[folds], sides)
        for name in self.folds[0].categories:
            levels = sorted({level for each in self.folds for level in each.categories[name]})
            rates = [[0, *(each.categories[name].get(level, 0) for level in levels)] for each in self.folds]
            total += np.array(rates)[folds, table.select(place_among(name, levels)).to_series().to_numpy()]
        return np.asarray(total, dtype=np.float32)


def place_among(column: str, levels: list[str]) -> pl.Expr:
    """The place of a column's value among `levels`, counted from 1. 0 is unseen or unknown."""
    return pl.col(column).cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32).fill_null(-1) + 1


def prior_folds(table: pl.DataFrame, folds: int) -> NDArray[np.intp]:
    """Each row's fold. It is the same whatever the seed of a run."""
    return fold_of(stable_hash(table["provider_id"]), 0, 0, folds).astype(np.intp)


def sides_of_gaps(table: pl.DataFrame, peers: Peers, measures: list[str]) -> NDArray[np.float32]:
    """How far each measure lies above the peers, and then how far below, with a column for each row."""
    levels, gaps = np.empty((2, len(measures), len(table)), dtype=np.float32)
    peers.standardise(table, [MEASURES[name] for name in measures], levels, gaps)
    is_known = table[NEEDS].is_not_null().to_numpy() if NEEDS in table.columns else False
    gaps = _LARGEST_GAP * np.tanh(gaps / _LARGEST_GAP) * is_known
    return np.vstack([gaps, -gaps]).clip(0)
