"""What raised and lowered a provider's score, measured on the very function that scores it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from claimsift.features.peers import Peers
from claimsift.leads.model.model import Model

#: For each column of a provider's row, its change to the log-odds.
type Effects = dict[str, float]
#: Random orders in which a provider's values are put in. Each is also walked backwards.
_ORDERS = 2
_VALUES_AT_ONCE = 10_000_000


def shapley_values(model: Model[Any, Any], table: pl.DataFrame, peers: Peers) -> list[Effects]:
    """Each row's effects. They add up exactly to its log-odds less those of an ordinary provider.

    They are sampled: begin with `Model.typical`, and put in the provider's own values one by one.
    """
    effects: dict[int, Effects] = {}
    for scorer, rows in model.divide(table.with_row_index("row"), peers):
        effects |= zip(rows["row"], _sample(scorer, rows, peers), strict=True)
    return [effects[row] for row in range(len(table))]


def _sample(model: Model[Any, Any], table: pl.DataFrame, peers: Peers) -> Iterator[Effects]:
    typical = model.typical(table, peers)
    columns, count = typical.columns, typical.width
    # Each provider's typical values lie `len(table)` rows below its own.
    values = pl.concat([table[columns], typical], how="vertical_relaxed", rechunk=True)
    others = table.drop(columns)
    generator = np.random.default_rng(model.card.seed)
    forwards = np.array([generator.permutation(count) for _ in range(_ORDERS)])
    turns = np.concatenate([forwards, count - 1 - forwards])
    steps = np.arange(count + 1)
    size = max(_VALUES_AT_ONCE // (turns.size * len(steps)), 1)
    for first in range(0, len(table), size):
        # The axes are the provider, the order and the step. A column keeps its typical value until its turn.
        batch = np.arange(first, min(first + size, len(table)))
        places = (batch[:, None, None] + len(table) * (turn[:, None] >= steps) for turn in turns.T)
        mixed = [column.gather(rows.ravel()) for column, rows in zip(values, places, strict=True)]
        rows = others[batch.repeat(len(turns) * len(steps))].hstack(mixed)
        paths = model.log_odds(rows, peers).reshape(len(batch), len(turns), len(steps))
        for effects in np.take_along_axis(np.diff(paths), turns[None], axis=2).mean(axis=1).tolist():
            yield dict(zip(columns, effects, strict=True))
