"""Logistic regression's objective on a table, and the steps that minimise it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.special import expit

from claimsift.learn.jit import read_only
from claimsift.learn.linear.kernels import log_loss
from claimsift.learn.scaling import scale
from claimsift.learn.table import Array, Table

_SUBSAMPLE_ROWS = 12_000  # This many rows give the first estimate and the Hessian.
_STEPS_A_ROUND = 20


class Objective:
    """The penalised log loss of some rows, as a function of the coefficients and then the intercept."""

    def __init__(self, table: Table, labels: Array, weights: Array, scaling: Array, penalty: float) -> None:
        self.table, self.labels, self.weights = table, labels, weights
        self.scaling, self.penalty = scaling, penalty
        self.first_level = np.cumsum([scaling.shape[1], *table.schema.level_counts])
        self.factors = np.append(scaling[1], np.ones(sum(table.schema.level_counts) + 1))
        self.penalties = np.append(np.full(len(self.factors) - 1, penalty), 0)
        self.logits = np.empty(len(table))

    def evaluate(self, solution: Array) -> tuple[float, Array]:
        """Return the loss and its gradient, and leave each row's logit in `logits`."""
        loss, gradient, coefficients = 0.0, np.zeros_like(solution), solution * self.factors
        for rows, batch in self.table.dense_batches():
            table = batch.numbers, batch.codes, batch.rows, self.scaling[2], self.first_level
            arrays = map(read_only, (*table, coefficients, self.labels[rows], self.weights[rows]))
            loss += log_loss(*arrays, gradient, self.logits[rows])  # type: ignore[call-arg]
        pull = self.penalties * solution
        return loss + pull @ solution / 2, gradient * self.factors + pull

    def sparse_inputs(self) -> tuple[Any, Array]:
        """Return the scaled numbers and one-hot levels as a CSR matrix, and the scaled numbers' means."""
        origin, factor, mean = scaling = self.scaling.copy()
        if self.table.is_sparse:
            # Centring would fill in the zeros, so it is kept for the columns whose mean is far from zero.
            origin[np.abs(mean * factor) <= 1] = 0
        batches = (batch.numbers[batch.rows] for _, batch in self.table.dense_batches())
        numbers = sparse.vstack([sparse.csr_array(scale(batch, scaling)) for batch in batches])
        return sparse.hstack([numbers, self._levels[:, :-1]], format="csr"), (mean - origin) * factor

    def subsample(self, random: np.random.Generator, focus: Array | None = None) -> Objective:
        """Draw a smaller objective with the same expected loss. Each class gets up to half of its rows."""
        if len(self.table) <= _SUBSAMPLE_ROWS:
            return self
        mass = self.weights if focus is None else self.weights * (focus + focus.mean() / 10 + 1e-300)
        chance = mass * (_SUBSAMPLE_ROWS / 2 / np.bincount(self.labels, mass)).take(self.labels)
        rows = np.flatnonzero(random.random(len(chance)) < chance)
        weights = self.weights[rows] / np.minimum(chance[rows], 1)
        return Objective(self.table.take(rows), self.labels[rows], weights, self.scaling, self.penalty)

    def hessian_factor(self, solution: Array) -> Array:
        """The upper Cholesky factor of the Hessian."""
        self.evaluate(solution)
        root = np.sqrt(self.weights * expit(self.logits) * expit(-self.logits))[:, None]
        numbers, levels = self._numbers * root, (self._levels * root).tocsr()
        mixed = levels.T @ numbers
        hessian = np.block([[numbers.T @ numbers, mixed.T], [mixed, (levels.T @ levels).toarray()]])
        # One-hot levels sum to the intercept, so a weak penalty alone leaves the matrix nearly singular.
        ridge = self.penalties + 1e-11 * hessian.diagonal() + 1e-12
        return np.asarray(linalg.cholesky(hessian + np.diag(ridge)))

    def newton(self, solution: Array, limit: int) -> tuple[Array, int]:
        """Newton's method with backtracking. Returns the minimum and the steps taken."""
        loss, gradient = self.evaluate(solution)
        for steps in range(1, limit + 1):
            step = linalg.cho_solve((self.hessian_factor(solution), False), gradient)
            if step @ gradient <= 1e-10 * loss:
                return solution - step, steps
            while not (trial := self.evaluate(solution - step))[0] <= loss - 1e-4 * (step @ gradient):
                step /= 2
            if trial[0] == loss:
                return solution, steps
            solution, (loss, gradient) = solution - step, trial
        return solution, limit

    def lbfgs(self, start: Array, factor: Array, tolerance: float) -> tuple[Array, int, bool]:
        """A round of L-BFGS in coordinates where `factor`'s Hessian is the identity."""

        def whitened(move: Array) -> tuple[float, Array]:
            loss, gradient = self.evaluate(start + linalg.solve_triangular(factor, move))
            return loss, linalg.solve_triangular(factor, gradient, trans="T")

        options = {"maxiter": _STEPS_A_ROUND, "maxcor": _STEPS_A_ROUND, "ftol": tolerance, "gtol": 0}
        found = optimize.minimize(
            whitened, np.zeros_like(start), jac=True, method="L-BFGS-B", options=options
        )
        return start + linalg.solve_triangular(factor, found.x), found.nit, found.nit < _STEPS_A_ROUND

    @cached_property
    def _numbers(self) -> Array:
        """The scaled numbers."""
        table = self.table.dense()
        return scale(table.numbers[table.rows], self.scaling)

    @cached_property
    def _levels(self) -> Any:
        """The one-hot levels followed by a column of ones, as a sparse matrix."""
        codes = np.pad(self.table.codes[self.table.rows], ((0, 0), (0, 1)))
        row, category = np.nonzero(codes >= 0)
        column = codes[row, category] + self.first_level[category] - self.first_level[0]
        places = row.astype(np.int32), column.astype(np.int32)
        shape = len(codes), len(self.factors) - self.first_level[0]
        return sparse.csr_array((np.ones(len(row)), places), shape=shape)
