"""Logistic regression on propagated features. It needs no torch, so it is ready within moments."""

import math
import time
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from headstart.graphs.split import Fold
from headstart.graphs.view import View
from headstart.nn.propagation import Propagation
from headstart.search.jobs import shares
from headstart.supervised.learner import Effort, TrainBudget, Trained, Weights
from headstart.supervised.problem import Problem

_ITERATIONS = 60
_PATIENCE = 6


@dataclass(frozen=True)
class Logistic:
    """softmax(P^hops X W + b), with GCN's P: logistic regression, or with hops SGC (Wu et al. 2019).

    It is regularised by stopping L-BFGS at the iteration with the lowest validation loss.
    """

    hops: int

    def train(self, problem: Problem, sitting: TrainBudget) -> Trained:
        operator, fits, validation, effort = _Operator(problem.view, self.hops), [], [], Effort()
        for fold, deadline in shares(problem.folds, sitting.deadline):
            fit, spent = _regress(operator, problem, fold, _ITERATIONS, deadline)
            fits.append(fit)
            validation.append(operator.probabilities(fit)[fold[1]])
            effort |= spent
        weights = {name: np.mean([fit[name] for fit in fits], axis=0) for name in fits[0]}
        return Trained(weights, np.concatenate(validation), effort, sum(a.size for a in weights.values()))

    def retrain(self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget) -> Weights:
        fold = problem.labelled, problem.labelled
        return _regress(_Operator(problem.view, self.hops), problem, fold, steps, sitting.deadline)[0]

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        return _Operator(view, self.hops).probabilities(weights)


class _Operator:
    """The matrix P^hops X as an operator: it would be dense, and the product with W is narrow."""

    def __init__(self, view: View, hops: int) -> None:
        self.features = view.features
        self._steps = [view.matrix(Propagation.CLOSED_SYMMETRIC)] * hops if hops else []

    def __matmul__(self, weight: np.ndarray) -> np.ndarray:
        return self._propagate(self.features @ weight)

    def adjoint(self, residuals: np.ndarray) -> np.ndarray:
        return self.features.T @ self._propagate(residuals)  # P is symmetric.

    def probabilities(self, weights: Weights) -> np.ndarray:
        return special.softmax(self @ weights["weight"] + weights["bias"], axis=1)

    def _propagate(self, x: np.ndarray) -> np.ndarray:
        for matrix in self._steps:
            x = matrix @ x
        return x


def _regress(
    operator: _Operator, problem: Problem, fold: Fold, iterations: int, deadline: float
) -> tuple[Weights, Effort]:
    """The best iterate of L-BFGS on centred and scaled inputs, which converges in far fewer steps."""
    (train, validation), labels = fold, problem.labels
    width, classes = operator.features.shape[1], len(problem.classes)
    probes = (operator @ np.random.default_rng(0).standard_normal((width, 8), dtype=np.float32))[train]
    scale = float(np.sqrt(probes.var(axis=0).mean())) or 1.0
    best: Weights = {}
    latest: Weights = {}
    loss, lowest, iteration, best_iteration, timed_out = math.inf, math.inf, 0, 1, False

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal latest, loss
        weight = (flat[classes:] / scale).reshape(width, classes).astype(np.float32)
        products = operator @ weight
        bias = (flat[:classes] - products[train].mean(axis=0)).astype(np.float32)
        logs = special.log_softmax(products + bias, axis=1)
        latest, loss = {"weight": weight, "bias": bias}, -logs[validation, labels[validation]].mean()
        errors = np.exp(logs[train])
        errors[np.arange(len(train)), labels[train]] -= 1
        residuals = np.zeros_like(products)
        residuals[train] = (errors - errors.mean(axis=0)) / (len(train) * scale)
        gradient = np.concatenate(
            [errors.mean(axis=0), operator.adjoint(residuals).ravel()], dtype=np.float64
        )
        return -logs[train, labels[train]].mean(dtype=np.float64), gradient

    def after_iteration(_: np.ndarray) -> None:
        nonlocal best, lowest, iteration, best_iteration, timed_out
        iteration += 1
        if not best or loss < lowest:
            best, lowest, best_iteration = latest, loss, iteration
        timed_out = time.time() > deadline
        if timed_out or iteration - best_iteration >= _PATIENCE:
            raise StopIteration

    start, options = np.zeros((width + 1) * classes), {"maxiter": iterations, "maxcor": 5}
    optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", callback=after_iteration, options=options
    )
    return best or latest, Effort(iteration, best_iteration, timed_out)
