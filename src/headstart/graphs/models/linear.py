"""A generalised linear model on propagated features. It needs no torch, so it is ready within moments."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.graphs.models import parameters as shared
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.nn.propagation import Propagation
from headstart.supervised.family import Family, Input, own_parameters
from headstart.supervised.learner import Fitted, TrainBudget, Validation, Weights
from headstart.supervised.target import Target

_ITERATIONS = 60
_PATIENCE = 6


class LinearFamily(Family):
    name = "linear"
    exportable = True
    parameters = (shared.choice("hops", {2: 1, 0: 1, 1: 1, 4: 1}),)

    def learner(self, config: Config, settings: Any) -> Linear:
        return Linear(**own_parameters(config))

    def inputs(self, config: Config) -> Input:
        return Input.FEATURES | Input.EDGES if config["hops"] else Input.FEATURES

    def describe(self, config: Config) -> str:
        return f"linear model on {shared.propagated(config)}"

    def drawing(self, config: Config, settings: Any) -> list:
        return [*shared.drawn_inputs(config), "linear"]

    def peak_bytes(self, config: Config, view: View, outputs: int, folds: int) -> float:
        return 4 * shared.output_floats(config, view, outputs)


@dataclass(frozen=True)
class Linear:
    """link(P^hops X W + b), with GCN's P. With hops, that is SGC (Wu et al. 2019).

    It is regularised by stopping L-BFGS at the iteration with the lowest validation loss. Inputs are centred
    and scaled for it, so that it converges in far fewer steps.
    """

    hops: int

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Fitted:
        from scipy import optimize  # It is slow to import.

        operator, target, train = _Operator(view, self.hops), view.known.target, view.known.rows
        width, outputs, truth = view.features.shape[1], target.width, validation.encoded
        probes = (operator @ np.random.default_rng(0).standard_normal((width, 8), dtype=np.float32))[train]
        scale = float(np.sqrt(probes.var(axis=0).mean())) or 1.0
        best: Weights = {}
        latest: Weights = {}
        loss, lowest, iteration, best_iteration, timed_out = math.inf, math.inf, 0, 1, False

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal latest, loss
            weight = (flat[outputs:] / scale).reshape(width, outputs).astype(np.float32)
            products = operator @ weight
            bias = (flat[:outputs] - products[train].mean(axis=0)).astype(np.float32)
            latest = {"weight": weight, "bias": bias}
            loss = target.loss(products[validation.rows] + bias, truth).mean()
            scores = products[train] + bias
            errors = target.link(scores) - view.known.encoded
            residuals = np.zeros_like(products)
            residuals[train] = (errors - errors.mean(axis=0)) / (len(train) * scale)
            gradient = np.concatenate([errors.mean(axis=0), operator.adjoint(residuals).ravel()], dtype=float)
            return target.loss(scores, view.known.encoded).mean(dtype=float), gradient

        def after_iteration(_: np.ndarray) -> None:
            nonlocal best, lowest, iteration, best_iteration, timed_out
            iteration += 1
            if not best or loss < lowest:
                best, lowest, best_iteration = latest, loss, iteration
            timed_out = time.time() > budget.deadline
            if timed_out or iteration - best_iteration >= _PATIENCE:
                raise StopIteration

        start = np.zeros((width + 1) * outputs)
        options = {"maxiter": budget.steps or _ITERATIONS, "maxcor": 5}
        optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", callback=after_iteration, options=options
        )
        return Fitted(best or latest, None, iteration, best_iteration, timed_out, len(start))

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        return view.known.target.link(_Operator(view, self.hops) @ weights["weight"] + weights["bias"])

    def pyg_module(self, folds: Sequence[Weights], target: Target, prior: np.ndarray) -> Any:
        from headstart.graphs.models import pyg

        layers = (pyg.linear(weights["weight"], weights["bias"]) for weights in folds)
        modules = [pyg.sequence([pyg.pagerank(self.hops, restart=0), (each, "x -> x")]) for each in layers]
        return pyg.mean(modules, target.in_torch())

    def pyg_inputs(self, weights: Weights, view: View) -> tuple[list, Any]:
        return [view.features], view.adjacency


class _Operator:
    """The examples' rows of P^hops X as an operator: it would be dense, and the product with W is narrow."""

    def __init__(self, view: View, hops: int) -> None:
        self._view, self._hops = view, hops

    def __matmul__(self, weight: np.ndarray) -> np.ndarray:
        return self._view.examples.readout(self._propagate(self._view.features @ weight))

    def adjoint(self, residuals: np.ndarray) -> np.ndarray:
        return self._view.features.T @ self._propagate(
            self._view.examples.spread(residuals)
        )  # P is symmetric.

    def _propagate(self, x: np.ndarray) -> np.ndarray:
        for _ in range(self._hops):
            x = self._view.matrix(Propagation.CLOSED_SYMMETRIC) @ x
        return x
