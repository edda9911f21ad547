"""Ridge regression whose residuals are propagated along the edges (Jia and Benson 2020). No torch."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from headstart.graphs.models import channels
from headstart.graphs.models.label_hints import pagerank
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.nn.propagation import Propagation
from headstart.supervised.family import Family, Input
from headstart.supervised.learner import Fitted, TrainBudget, Validation, Weights
from headstart.supervised.target import Target

_PENALTIES = 0.01, 0.1, 0.3, 1, 3, 10, 100, 1000
_PARTS, _STEPS = 4, 6
_STACK_PENALTY = 0.5


class RidgeFamily(Family):
    name = "ridge"

    def learner(self, config: Config, settings: Any) -> Ridge:
        return Ridge()

    def inputs(self, config: Config) -> Input:
        return Input.FEATURES | Input.EDGES | Input.LABELS | Input.IDS

    def describe(self, config: Config) -> str:
        return "ridge regression with propagated residuals"

    def drawing(self, config: Config, settings: Any) -> list:
        regressions = [[name, "kernel ridge regression"] for name in channels.NAMES]
        return [[*regressions, ["residuals nearby"], ["nearby labels"]], "weighted sum"]

    def peak_bytes(self, config: Config, view: View, outputs: int, folds: int) -> float:
        return 4 * len(view) * (channels.FLOATS_PER_NODE + 32 * outputs)


@dataclass(frozen=True)
class Ridge:
    """link(sum_j a_j S_j + b). The S_j are a ridge regression of the encoded labels on each of the graph's
    `channels`, and means over nearby labelled nodes of the first one's residuals and of the labels.

    Leave-one-out errors choose each penalty. a and b are fitted on labels that the S_j were made without,
    a part at a time, so the validation labels are not used at all.
    """

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Fitted:
        known, weights = view.known, dict(channels.learn(view))
        tables, encoded = channels.tables(weights, view), known.encoded - known.prior
        regressions = [_Regression(table[known.rows], encoded) for table in tables]
        everyone, parts, signals = np.arange(len(encoded)), known.dealt(_PARTS), []
        for part in parts:
            regressed = map(_regress, tables, (each.without(part) for each in regressions), strict=True)
            signals.append(_signals(view, list(regressed), np.delete(everyone, part), known.rows[part]))
            if timed_out := time.time() > budget.deadline:
                break
        deviation, held_out = encoded.std(axis=0).clip(0.05), np.concatenate(parts[: len(signals)])
        weights |= {f"slopes.{place}": each.without(everyone[:0]) for place, each in enumerate(regressions)}
        weights |= _stack(known.target, np.concatenate(signals, axis=1) / deviation, known.encoded[held_out])
        return Fitted(weights | {"deviation": deviation}, timed_out=timed_out)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        tables = enumerate(channels.tables(weights, view))
        regressed = [_regress(table, weights[f"slopes.{place}"]) for place, table in tables]
        signals = _signals(view, regressed, np.arange(len(view.known.rows)), np.arange(len(view.examples)))
        scores = np.tensordot(weights["mix"], signals, 1) / weights["deviation"] + weights["bias"]
        return view.known.target.link(scores)


class _Regression:
    """Ridge regression of (m, k) centred labels on (m, d) features, in the features' principal axes."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self._mean, self._y = x.mean(axis=0), y
        x = x - self._mean
        wide = len(x) < x.shape[1]
        values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
        values, vectors = values[values > 1e-4], vectors[:, values > 1e-4]
        self._axes = x.T @ vectors / np.sqrt(values) if wide else vectors
        self._x = x @ self._axes
        self._products = self._x.T @ y
        self._diagonal = values + min(_PENALTIES, key=lambda penalty: self._error(values + penalty))

    def without(self, rows: np.ndarray) -> np.ndarray:
        """(d + 1, k) the slopes and then the intercept, from the other rows."""
        x, y = self._x[rows], self._y[rows]
        slopes = self._axes @ np.linalg.solve(np.diag(self._diagonal) - x.T @ x, self._products - x.T @ y)
        return np.vstack([slopes, -self._mean @ slopes], dtype=np.float32)

    def _error(self, diagonal: np.ndarray) -> float:
        """Of leaving one out: e_i / (1 - h_i), where h is the hat matrix's diagonal."""
        freedom = np.maximum(1 - self._x**2 @ (1 / diagonal) - 1 / len(self._x), 1e-6)
        residuals = self._y - self._x @ (self._products / diagonal[:, None])
        return float(np.sum((residuals / freedom[:, None]) ** 2))


def _regress(table: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    return table @ slopes[:-1] + slopes[-1]


def _signals(view: View, regressed: list[np.ndarray], seen: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(j, len(rows), k) the S_j of some examples, from the known labels at the positions `seen`.

    Means over few labels are shrunk towards 0.
    """
    known, outputs = view.known, view.known.target.width
    visible, labels = known.rows[seen], known.encoded[seen] - known.prior
    residuals = labels - regressed[0][visible]
    start = np.zeros((len(view.examples), 2 * outputs + 1), np.float32)
    start[visible] = np.column_stack([residuals, labels, np.ones(len(seen))])
    start, nodes = view.examples.spread(start), view.examples.nodes[rows]
    step = view.matrix(Propagation.CLOSED_SYMMETRIC)
    near = step @ start
    signals = [each[rows] for each in regressed]
    for mass, doubt in (near, 0.3), (step @ near, 0.1), (pagerank(view, start, _STEPS, 0.1), 0.01):
        means = mass[nodes, :-1] / (mass[nodes, -1:] + doubt * len(seen) / len(view))
        signals += np.hsplit(means, 2)
    return np.stack(signals)


def _stack(target: Target, signals: np.ndarray, encoded: np.ndarray) -> dict[str, np.ndarray]:
    """a and b with the least penalised loss. All outputs share a."""
    count = len(signals)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.tensordot(flat[:count].astype(np.float32), signals, 1) + flat[count:].astype(np.float32)
        errors = target.link(scores) - encoded
        gradient = np.concatenate([np.tensordot(signals, errors, 2), errors.sum(axis=0)])
        loss = target.loss(scores, encoded).sum(dtype=float) + _STACK_PENALTY * flat @ flat / 2
        return loss / len(encoded), (gradient + _STACK_PENALTY * flat) / len(encoded)

    start = np.zeros(count + encoded.shape[1])
    flat = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x
    return {"mix": flat[:count].astype(np.float32), "bias": flat[count:].astype(np.float32)}
