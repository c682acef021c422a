"""Logistic regression that never builds the one-hot table or the oversampled one."""

import warnings
from dataclasses import KW_ONLY

import numpy as np
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import LogisticRegression

from claimsift.learn.base import Learner, Training
from claimsift.learn.linear.objective import Objective
from claimsift.learn.parameters import (
    Count,
    Positive,
    Share,
    estimator,
)
from claimsift.learn.scaling import fit_scaling
from claimsift.learn.table import Array, Table

_MAX_NEWTON_INPUTS = 1_500  # Beyond this, a dense Hessian costs more than it saves.


@estimator
class LogisticClassifier(Learner):
    """Logistic regression on standardised numbers and one-hot categories, with scikit-learn's objective.

    Under L2 the fit is SciPy's L-BFGS, preconditioned by Newton's method on a subsample of the rows. An L1
    penalty or a very wide table goes to scikit-learn's solvers. A missing number stands for its column's
    mean. After fitting, `coef_` is for `schema_.input_names()`, with numbers in standard deviations.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the penalty.
    l1_ratio : float, default=0.0
        The part of the penalty that is L1. The rest is L2.
    max_iter : int, default=1000
        The most steps of the solver.
    tolerance : float, default=1e-6
        L-BFGS stops when a step lowers the loss by less than this share of it.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> learner = LogisticClassifier(C=10).fit(X, X[:, 0] >= 80)
    >>> learner.predict([[5], [95]]).tolist()
    [False, True]
    """

    C: Positive = 1.0
    _: KW_ONLY
    l1_ratio: Share = 0.0
    max_iter: Count = 1000
    tolerance: Positive = 1e-6

    def _fit(self, training: Training) -> None:
        table, labels, weights = training.chosen()
        self.scaling_ = fit_scaling(table, weights)
        objective = Objective(table, labels, weights, self.scaling_, 1 / self.C)
        if self.l1_ratio or len(self.schema_.input_names()) > _MAX_NEWTON_INPUTS:
            solution, self.n_iter_ = self._solve_with_scikit_learn(objective, training.seed())
        else:
            solution, self.n_iter_ = self._solve(objective, training.random)
        self.coef_, self.intercept_ = solution[None, :-1], solution[-1:]

    def _score(self, table: Table) -> Array:
        objective = Objective(table, np.empty(0, np.uint8), np.empty(0), self.scaling_, 0.0)
        objective.evaluate(np.append(self.coef_, self.intercept_))
        return np.asarray(expit(objective.logits))

    def _solve(self, objective: Objective, random: np.random.Generator) -> tuple[Array, int]:
        solution = np.zeros(len(self.schema_.input_names()) + 1)
        solution[-1] = logit(self.trained_prior_)
        subsample = objective.subsample(random)
        solution, steps = subsample.newton(solution, self.max_iter)
        while subsample is not objective:
            solution, taken, done = objective.lbfgs(
                solution, subsample.hessian_factor(solution), self.tolerance
            )
            steps += taken
            if done or steps >= self.max_iter:
                break
            # Slow progress means the subsample missed rows that matter, and now they are known.
            subsample = objective.subsample(random, focus=expit(objective.logits) * expit(-objective.logits))
        if steps >= self.max_iter:
            warnings.warn("The fit did not converge. Raise max_iter or lower C.", ConvergenceWarning, 4)
        return solution, steps

    def _solve_with_scikit_learn(self, objective: Objective, seed: int) -> tuple[Array, int]:
        solver = {0.0: "newton-cg", 1.0: "liblinear"}.get(self.l1_ratio, "saga")
        model = LogisticRegression(C=self.C, l1_ratio=self.l1_ratio, solver=solver, max_iter=self.max_iter)
        # liblinear penalises the intercept, less so the larger its input.
        model.set_params(intercept_scaling=10, random_state=seed)
        inputs, means = objective.sparse_inputs()
        model.fit(inputs, objective.labels, objective.weights)
        intercept = model.intercept_ + model.coef_[0, : len(means)] @ means
        return np.append(model.coef_, intercept), int(model.n_iter_[0])
