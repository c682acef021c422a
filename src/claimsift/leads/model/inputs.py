"""Rows of the providers' tables as the numbers that the ranker reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from claimsift.features.catalog import BILLING_FAMILIES, FAMILIES, MEASURES, measures_among
from claimsift.features.measure import Measure
from claimsift.features.peers import Peers
from claimsift.features.peers.gaps import length_of
from claimsift.findings import RULES
from claimsift.leads.model.prior import Prior, place_among
from claimsift.leads.providers import strength_column

type Floats = NDArray[np.float32]
CATEGORIES = ("specialty", "state")

#: How much the dollars count beside the gaps, when ranking against peers.
_WEIGHT_OF_DOLLARS = 0.1
#: Beside the prior, which real outcomes have tested, the dollars count for this much.
_DOLLARS_BESIDE_THE_PRIOR = 0.05
#: Conduct that the prior does not read adds log-odds in step with its squared gaps, so that everyday gaps
#: barely disturb the prior. It levels off at about the distance from the prior's lowest tenth to its top.
_LOG_ODDS_A_SQUARED_GAP, _MOST_FOR_CONDUCT = 0.05, 5
#: The strengths at which a finding starts to boost a provider, and boosts it fully.
_BOOSTS_FROM, _BOOSTS_FULLY = 3.0, 10.0
#: A statistical pattern has more innocent explanations than a fact about single claims.
_BOOST_OF_A_PATTERN = 0.6


class Vocabulary(BaseModel):
    """What a model reads, fixed when it is trained."""

    measures: list[str] = []
    #: The measures that most of the positives had.
    relies_on: list[str] = []
    #: The measures whose gaps do not count toward the outlier score.
    unweighted: list[str] = []
    families: list[str] = []
    findings: list[str]
    #: The findings that it has a place for, but that could not arise in files of the kind it trained on.
    unseen_findings: list[str] = []
    prior: Prior | None = None
    categories: dict[str, list[str]] = {name: [] for name in CATEGORIES}

    @property
    def monotone(self) -> list[int]:
        """For each row of `Inputs.numbers`, 1 if more of it may never lower the trees' score."""
        measures = [int(MEASURES[name].monotone) for name in self.measures]
        return [*measures, *measures, *[0] * len(self.families), *[1] * len(self.findings)]


@dataclass(frozen=True)
class Inputs:
    """The last axis of each array runs over providers."""

    #: Each measure's level, then each one's gap, then the families billed, then the findings' strengths.
    numbers: Floats
    #: The place of each of `CATEGORIES` in the vocabulary, counted from 1. 0 is unseen or unknown.
    categories: NDArray[np.int32]
    #: How far, how surely and for how many dollars the provider stands apart from its peers.
    outlier_score: Floats
    #: The score that needs no labels: the outlier score or, if there is one, the prior with conduct added.
    unlabelled_score: Floats
    #: From 0 to 1: how much of the way to the top of the list its findings carry it.
    boost: Floats

    def take(self, rows: NDArray[np.int64]) -> Inputs:
        """These providers only."""
        return Inputs(*(array.take(rows, axis=-1) for array in vars(self).values()))

    @classmethod
    def join(cls, pieces: Iterable[Inputs]) -> Inputs:
        """One after another."""
        arrays = zip(*(vars(piece).values() for piece in pieces), strict=True)
        return cls(*(np.concatenate(each, axis=-1) for each in arrays))


def read(table: pl.DataFrame, peers: Peers, vocabulary: Vocabulary) -> Inputs:
    """The inputs of each row. Measures that the vocabulary lacks still count toward the outlier score."""
    known = [MEASURES[name] for name in vocabulary.measures]
    others = [each for each in measures_among(table.columns) if each not in known and (each.high or each.low)]
    count = len(known)
    numbers = np.empty((len(vocabulary.monotone), len(table)), dtype=np.float32)
    levels, gaps, rest = numbers[:count], numbers[count : 2 * count], numbers[2 * count :]
    peers.standardise(table, known, levels, gaps)
    other_levels, other_gaps = np.empty((2, len(others), len(table)), dtype=np.float32)
    peers.standardise(table, others, other_levels, other_gaps)

    for row, family in zip(rest, vocabulary.families, strict=False):
        volume = FAMILIES[family].volume_column
        row[:] = table[volume].is_not_null().to_numpy() if volume in table.columns else 0
    strengths = table.select(strength_column(kind) for kind in vocabulary.findings).to_numpy().T
    strengths = strengths * ~np.isin(vocabulary.findings, vocabulary.unseen_findings)[:, None]
    rest[len(vocabulary.families) :] = np.log1p(strengths)

    categories = table.select(place_among(name, values) for name, values in vocabulary.categories.items())
    dollars = table.select(paid_in(table, [family.name for family in BILLING_FAMILIES])).to_series()
    size = np.log1p(dollars.to_numpy() / length_of(table))
    squares = _squared_gaps([*known, *others], [*gaps, *other_gaps], vocabulary.unweighted, len(table))
    unlabelled_score = outlier_score = (np.log(1 + squares) + _WEIGHT_OF_DOLLARS * size).astype(np.float32)
    if prior := vocabulary.prior:
        conduct = _MOST_FOR_CONDUCT * np.tanh(squares * (_LOG_ODDS_A_SQUARED_GAP / _MOST_FOR_CONDUCT))
        unlabelled_score = prior.log_odds(table, peers) + conduct + _DOLLARS_BESIDE_THE_PRIOR * size
    return Inputs(
        numbers,
        np.ascontiguousarray(categories.to_numpy().T),
        outlier_score,
        unlabelled_score,
        _boost(vocabulary.findings, strengths),
    )


def paid_in(table: pl.DataFrame, families: Sequence[str]) -> pl.Expr:
    """The dollars paid in these families."""
    columns = [f"{family}_paid" for family in families if f"{family}_paid" in table.columns]
    return pl.sum_horizontal(pl.repeat(0, pl.len(), dtype=pl.Float32), pl.col(columns).clip(lower_bound=0))


def _squared_gaps(
    measures: Sequence[Measure], gaps: Sequence[Floats], unweighted: Sequence[str], providers: int
) -> Floats:
    """The weighted sum of each provider's squared gaps in the suspicious direction."""
    distance = np.zeros(providers, dtype=np.float32)
    for measure, gap in zip(measures, gaps, strict=True):
        if measure.name in unweighted:
            continue
        if measure.high:
            distance += measure.high * np.maximum(gap, 0) ** 2
        if measure.low:
            distance += measure.low * np.minimum(gap, 0) ** 2
    return distance


def _boost(kinds: Sequence[str], strengths: Floats) -> Floats:
    most = np.array([1 if RULES[kind].is_fact else _BOOST_OF_A_PATTERN for kind in kinds], dtype=np.float32)
    each = most[:, None] * np.clip((strengths - _BOOSTS_FROM) / (_BOOSTS_FULLY - _BOOSTS_FROM), 0, 1)
    boost: Floats = 1 - np.prod(1 - each, axis=0)
    return boost
