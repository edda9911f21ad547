"""The stack: a small generalised linear model that corrects a first guess by some signals.

    prediction = link(start + sum_j w_j signal_j)

All outputs share the weights, so a few dozen labels can fit them, and a penalty draws them towards what is
expected. They minimise the target's loss on predictions that were made out of fold, so the
result is calibrated.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.supervised.target import Target

# So many outputs of examples settle a few dozen weights.
MOST_CELLS, _FEWEST_ROWS = 50_000, 500
_PENALTY_OF_FACTOR, _LEAST_FACTOR = 20, 0.25
_PENALTY_OF_OFFSET, _OFFSET_STEPS = 20, 6
_MOST_STEPS, _SETTLED = 25, 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class Stack:
    """What a stack learns from: m labelled examples.

    Attributes:
        start, signals: (m, k) scores, and (j, m, k).
        fold_of: (m,) the fold of each.
        telling: (m,) False where the other folds have no label like this one, so that it could only mislead.
        expected, penalties: (j,) the mean and the precision of each weight's prior.
        tail: The prior is Student's, and loosens this far from its mean. A faint but sure signal needs that.
    """

    target: Target
    start: np.ndarray
    signals: np.ndarray
    encoded: np.ndarray
    fold_of: np.ndarray
    telling: np.ndarray
    expected: np.ndarray
    penalties: np.ndarray
    tail: float = 0.4

    def fit(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(j,) weights, by Newton's method from the given ones."""
        most = max(MOST_CELLS // self.encoded.shape[1], _FEWEST_ROWS)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.telling))[:most]
        sample = replace(
            self._of(np.sort(rows)), penalties=self.penalties * (len(rows) + 1) / (self.telling.sum() + 1)
        )
        return sample._minimised(self.expected if weights is None else weights)

    def out_of_fold(self, weights: np.ndarray) -> np.ndarray:
        """(m, k) scores, each by the weights of the other folds, which are sought from these."""
        scores = np.empty_like(self.encoded)
        for fold in np.unique(self.fold_of):
            own = self.fold_of == fold
            others = replace(self, telling=self.telling & ~own).fit(weights)
            scores[own] = self._of(np.flatnonzero(own)).scores(others)
        return scores

    def calibrated(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights, an offset for each output, and the out-of-fold predictions.

        Dozens of weights fit their own labels too well, and would be overconfident on others. So one factor
        on them is fitted to the out-of-fold scores.
        """
        weights = self.fit()
        evidence = self.out_of_fold(weights) - self.start
        one = np.ones(1)
        (factor,) = replace(
            self, signals=evidence[None], expected=one, penalties=_PENALTY_OF_FACTOR * one
        ).fit()
        factor = factor.clip(_LEAST_FACTOR, 1)
        scores = self.start + factor * evidence
        shifted = scores.copy()
        for fold in np.unique(self.fold_of):
            shifted[self.fold_of == fold] += self._offsets(scores, self.telling & (self.fold_of != fold))
        return factor * weights, self._offsets(scores, self.telling), self.target.link(shifted)

    def _offsets(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(k,) which bring each output's mean prediction to its mean label. Shared weights cannot do that."""
        scores, encoded = scores[rows], self.encoded[rows]
        offsets = np.zeros(scores.shape[1], np.float32)
        # The loss curves by at most twice the labels' variance, so no step goes too far.
        curvature = 2 * len(encoded) * self.encoded.var(axis=0) + _PENALTY_OF_OFFSET
        for _ in range(_OFFSET_STEPS):
            errors = (self.target.link(scores + offsets) - encoded).sum(axis=0)
            offsets -= (errors + _PENALTY_OF_OFFSET * offsets) / curvature
        return offsets

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return self.start + np.tensordot(weights.astype(np.float32), self.signals, 1)

    def _minimised(self, weights: np.ndarray) -> np.ndarray:
        for _ in range(_MOST_STEPS if len(self.encoded) else 0):
            predictions = self.target.link(self.scores(weights))
            dispersion = self.target.dispersion(predictions, self.encoded)
            penalties = dispersion * self.penalties / (1 + ((weights - self.expected) / self.tail) ** 2)
            loss, step = self._loss(weights, penalties), self._newton_step(weights, predictions, penalties)
            while not (lower := self._loss(weights - step, penalties)) <= loss and np.abs(step).max() > 1e-6:
                step /= 2
            weights = weights - step
            if not loss - lower > _SETTLED * dispersion:
                break
        return weights.astype(np.float32)

    def _of(self, rows: np.ndarray) -> Self:
        signals = self.signals.take(rows, axis=1)
        by_row = {name: getattr(self, name)[rows] for name in ("start", "encoded", "fold_of", "telling")}
        return replace(self, signals=signals, **by_row)

    def _loss(self, weights: np.ndarray, penalties: np.ndarray) -> float:
        losses = self.target.loss(self.scores(weights), self.encoded)
        return float(losses.sum(dtype=float) + penalties @ (weights - self.expected) ** 2 / 2)

    def _newton_step(self, weights: np.ndarray, predictions: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        flat = self.signals.reshape(len(weights), -1)
        gradient = flat @ (predictions - self.encoded).ravel() + penalties * (weights - self.expected)
        hessian = self.target.derivative(predictions, self.signals).reshape(flat.shape) @ flat.T
        hessian += np.diag(1e-6 * hessian.diagonal())  # Signals may repeat each other, to within rounding.
        return np.linalg.solve(hessian + np.diag(penalties), gradient)


def stacked(start: np.ndarray, signals: Iterable[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The scores. Signals are added as they come, so only one need be in memory."""
    scores = start.astype(np.float32)
    for weight, signal in zip(weights, signals, strict=True):
        scores += weight * signal
    return scores
