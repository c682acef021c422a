"""The scaling of numeric columns, fitted on training rows only."""

import numpy as np

from claimsift.learn.jit import at, kernel, read_only
from claimsift.learn.table import Array, Table


def fit_scaling(table: Table, weights: Array, method: str | None = "standard") -> Array:
    """Return each numeric column's origin, factor and mean, as three rows.

    A number scales to `(number - origin) * factor`, and a missing one stands for the mean. A column that is
    constant in training has nothing to teach, so its factor is zero.
    """
    summary = np.zeros((5, table.numbers.shape[1]))
    summary[3], summary[4] = np.inf, -np.inf
    if not weights.all():
        table, weights = table.take(weights > 0), weights[weights > 0]
    for rows, batch in table.dense_batches():
        _summarise(read_only(batch.numbers), read_only(batch.rows), read_only(weights[rows]), summary)
    mass, linear, square, low, high = summary
    mass[mass == 0] = 1
    mean, varies = linear / mass, high > low
    if method is None:
        return np.array([np.zeros_like(mean), np.ones_like(mean), mean])
    if method == "minmax":
        origin, spread = np.where(varies, low, mean), high - low
    else:
        origin, spread = mean, np.sqrt(np.maximum(square / mass - mean**2, 0))
    factor = np.divide(1, spread, out=np.zeros_like(mean), where=varies & (spread > 1e-30))
    return np.array([origin, factor, mean])


def scale(numbers: Array, scaling: Array) -> Array:
    """Return a scaled float64 copy, with each missing number replaced by its column's mean."""
    origin, factor, mean = scaling
    return np.asarray((np.where(np.isnan(numbers), mean, numbers) - origin) * factor)


@kernel
def _summarise(numbers: Array, rows: Array, weights: Array, out: Array) -> None:
    """Gather each column's weight, sum, sum of squares, minimum and maximum in `out`, skipping NaN."""
    columns = numbers.shape[1]
    mass, linear, square = at(out, 0), at(out, columns), at(out, 2 * columns)
    low, high = at(out, 3 * columns), at(out, 4 * columns)
    for position in range(len(rows)):
        row, weight = at(numbers, rows[position] * columns), weights[position]
        for column in range(columns):
            value = np.float64(row[column])
            known = value if value == value else 0.0
            mass[column] += weight if value == value else 0.0
            linear[column] += weight * known
            square[column] += weight * known * known
        for column in range(columns):
            value = np.float64(row[column])
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
