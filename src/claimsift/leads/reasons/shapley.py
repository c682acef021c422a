"""What raised and lowered a provider's score, measured on the very function that scores it."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from claimsift.features.catalog import measures_among
from claimsift.features.peers import Peers
from claimsift.leads.model.ranker import Model
from claimsift.leads.providers import strength_column

#: Random orders in which a provider's values are put in. Each is also walked backwards.
_ORDERS = 2
_PROVIDERS_AT_ONCE = 100


@dataclass(frozen=True)
class Explanation:
    """For each provider, `start` and its effects add up to its log-odds exactly."""

    #: The columns of evidence, each a measure or a finding's strength.
    columns: list[str]
    #: The log-odds of a provider of the same specialty and state, with median values and no findings.
    start: NDArray[np.float64]
    #: One row a provider, one column for each of `columns`.
    effects: NDArray[np.float64]


def explain(model: Model, table: pl.DataFrame, peers: Peers) -> Explanation:
    """Sampled Shapley values: begin with a typical peer, and put in the provider's own values one by one."""
    measures = [each.name for each in measures_among(table.columns) if peers.knows(each.name)]
    strengths = [strength_column(kind) for kind in model.card.vocabulary.findings]
    columns = [*measures, *strengths]
    own = table.select(columns).to_numpy().astype(np.float32)
    typical = np.zeros_like(own)
    for place, name in enumerate(measures):
        typical[:, place] = peers.medians(table, name).to_numpy()
    typical[np.isnan(own)] = np.nan

    generator = np.random.default_rng(model.card.seed)
    forwards = np.array([generator.permutation(len(columns)) for _ in range(_ORDERS)])
    turns = np.concatenate([forwards, len(columns) - 1 - forwards])
    # is_in[order, step, column]: whether the column holds the provider's own value by that step.
    is_in = turns[:, None, :] < np.arange(len(columns) + 1)[None, :, None]

    fixed = table.drop(columns).with_columns(unfamiliar=model.is_unfamiliar(table, peers))
    paths = np.empty((len(table), *is_in.shape[:2]))
    for first in range(0, len(table), _PROVIDERS_AT_ONCE):
        batch = np.arange(first, min(first + _PROVIDERS_AT_ONCE, len(table)))
        mixed = np.where(is_in, own[batch, None, None, :], typical[batch, None, None, :])
        values = pl.from_numpy(mixed.reshape(-1, len(columns)), columns, orient="row").fill_nan(None)
        rows = fixed[batch.repeat(is_in.shape[0] * is_in.shape[1])].hstack(values)
        paths[batch] = model.log_odds(rows, peers, rows["unfamiliar"]).reshape(mixed.shape[:3])

    effects = np.take_along_axis(np.diff(paths, axis=2), turns[None], axis=2).mean(axis=1)
    return Explanation(columns, paths[:, 0, 0], effects)
