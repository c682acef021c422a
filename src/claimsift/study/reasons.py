"""Why a cell's model scored a provider highly, measured on the model itself."""

import numpy as np
import polars as pl
from scipy.special import logit

from claimsift.leads.lead_list import NO_REASON
from claimsift.report.formats import count, words
from claimsift.study.model import CellModel

_MOST = 3
#: A smaller change in log-odds is no reason.
_LEAST_EFFECT = 0.05
_PROVIDERS_AT_ONCE = 100


def reasons(model: CellModel, ids: pl.Series, inputs: pl.DataFrame) -> list[list[str]]:
    """For each row, the inputs that would lower its score most if they alone were typical."""
    typical, found = model.card.typical, []
    summed = ", summed over its claims," * (model.card.table == "claims")
    for first in range(0, len(ids), _PROVIDERS_AT_ONCE):
        rows, own_ids = inputs[first : first + _PROVIDERS_AT_ONCE], ids[first : first + _PROVIDERS_AT_ONCE]
        # One copy of the rows for each input, with that input made typical, and a last copy as they are.
        copies = np.tile(np.arange(len(rows)), len(typical) + 1)
        copy = pl.int_range(pl.len()) // len(rows)
        varied = rows[copies].select(
            pl.when(copy == place)
            .then(pl.lit(value))
            .otherwise(pl.nth(inputs.get_column_index(name)))
            .alias(name)
            for place, (name, value) in enumerate(typical.items())
        )
        log_odds = logit(model.scores(own_ids[copies], varied).clip(1e-15, 1 - 1e-15)).reshape(-1, len(rows))
        names = list(typical)
        for row, effects in zip(rows.iter_rows(named=True), (log_odds[-1] - log_odds[:-1]).T, strict=True):
            chosen = [
                names[at] for at in np.argsort(-effects, kind="stable")[:_MOST] if effects[at] > _LEAST_EFFECT
            ]
            found.append(
                [_sentence(words(name) + summed, row[name], typical[name]) for name in chosen] or [NO_REASON]
            )
    return found


def _sentence(title: str, value: float | str | None, typical: float | str | None) -> str:
    usual = "median" if isinstance(typical, float) else "commonest"
    return f"{title} is {_shown(value)}; the {usual} in training was {_shown(typical)}"


def _shown(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "missing"
    return count(value) if abs(value) >= 100 else f"{value:.3g}"
