"""Scores and their intervals. NumPy alone: they run every epoch, and scikit-learn is slow to import."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.records import Direction

if TYPE_CHECKING:
    from headstart.supervised.target import Target

_Z = 1.959964  # A 95% interval.
_RESAMPLES, _MOST_RESAMPLED = 200, 5000


@dataclass(frozen=True)
class Metric:
    """A score of predictions against the truth, by which models are stopped, chosen and reported.

    Args:
        name: Results are remembered under it.
        function: Called as scikit-learn's metrics are, with the true labels and the predicted ones. Classes
            come by their own names, numbers in their own unit, and tags as a matrix of 0 and 1.
        direction: maximize or minimize.
        probabilities: Give the function an (m, k) array of probabilities in place of the predicted labels.
        best: The score of a perfect model, if it is known.
        sample_size: For a score from 0 to 1: how many independent cases it rests on, given the true labels.
            Its interval is then Wilson's, and otherwise comes from the bootstrap.

    Example:
        >>> from sklearn.metrics import cohen_kappa_score
        >>> kappa = Metric("kappa", cohen_kappa_score)
    """

    name: str
    function: Callable[[Any, Any], float]
    _: KW_ONLY
    direction: str = "maximize"
    probabilities: bool = False
    best: float | None = None
    sample_size: Callable[[np.ndarray], float] | None = None

    def __post_init__(self) -> None:
        if self.direction not in list(Direction):
            raise InputError(f"A metric's direction is maximize or minimize, and not {self.direction!r}.")

    @property
    def sign(self) -> int:
        """A score times this is a *gain*, of which more is better. Searches see only gains."""
        return Direction(self.direction).sign

    @property
    def is_unitless(self) -> bool:
        """Whether 1 is perfect, so that a difference between scores means the same for any label."""
        return self.best == 1

    def in_terms_of(self, target: Target) -> Self:
        """A user's metric, which takes the user's values, for labels in the target's own form."""

        def function(labels: np.ndarray, predicted: np.ndarray) -> float:
            given = predicted if self.probabilities else target.values(predicted)
            score = float(self.function(target.values(labels), given))
            # A correlation is undefined for a constant prediction, and an error never is.
            if math.isinf(score) or (math.isnan(score) and self.sign < 0):
                raise InputError(f"The metric {self.name} gave {score}. It must give a finite number.")
            return score

        return replace(self, function=function)

    def score(self, target: Target, labels: np.ndarray, predictions: np.ndarray) -> float:
        """By the target's decisions. NaN if it is undefined, as a ranking is when all are of one class."""
        return self.function(labels, predictions if self.probabilities else target.decide(predictions))

    def gain(self, target: Target, labels: np.ndarray, predictions: np.ndarray) -> float:
        """What models are compared by: with the decisions that suit these predictions, and 0 if undefined."""
        tuned = target if self.probabilities else target.tuned(self, labels, predictions)
        score = self.score(tuned, labels, predictions)
        return 0.0 if math.isnan(score) else self.sign * score

    def interval(
        self, target: Target, labels: np.ndarray, predictions: np.ndarray, design_effect: float = 1
    ) -> tuple[float, float]:
        """The 95% interval of the score, with the sample's size divided by `design_effect`.

        Unlike the bootstrap's, Wilson's does not shrink to a point when a few examples all come out right.
        """
        score = self.score(target, labels, predictions)
        if self.sample_size:
            size = self.sample_size(labels) / design_effect
            centre = (score + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
            radius = _Z * math.sqrt(score * (1 - score) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
            return min(max(centre - radius, 0.0), score), max(min(centre + radius, 1.0), score)
        rng, drawn = np.random.default_rng(0), min(len(labels), _MOST_RESAMPLED)
        samples = (rng.integers(len(labels), size=drawn) for _ in range(_RESAMPLES))
        scores = np.array([self._score_if_defined(target, labels[s], predictions[s]) for s in samples])
        low, high = np.nanquantile([*scores, score], [0.025, 0.975]) - score
        widening = math.sqrt(design_effect * drawn / len(labels))
        return self.bounded(score + widening * min(low, 0)), self.bounded(score + widening * max(high, 0))

    def bounded(self, score: float) -> float:
        """No better than perfect, nor below 0 if it is a share."""
        if self.best is not None:
            score = self.sign * min(self.sign * score, self.sign * self.best)
        return float(max(score, 0.0) if self.sample_size else score)

    def _score_if_defined(self, target: Target, labels: np.ndarray, predictions: np.ndarray) -> float:
        """A user's function may refuse a resample that lacks a class."""
        try:
            return self.score(target, labels, predictions)
        except ValueError:
            return math.nan


def counts_above(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, descending, with the positives and the negatives that score at least as much."""
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    hits = np.cumsum(truth[order])[ends]
    return scores[order[ends]], hits, ends + 1 - hits


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    _, hits, false_alarms = counts_above(truth, scores)
    return float(np.trapezoid(np.append(0, hits), np.append(0, false_alarms)) / (hits[-1] * false_alarms[-1]))


def average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    _, hits, false_alarms = counts_above(truth, scores)
    return float(np.diff(hits, prepend=0) @ (hits / (hits + false_alarms)) / hits[-1])


def mean_over_columns(
    area: Callable[[np.ndarray, np.ndarray], float], truth: np.ndarray, scores: np.ndarray
) -> float:
    """Of the (m, k) Booleans' columns that have both values. NaN if none has."""
    areas = [area(own, ranked) for own, ranked in zip(truth.T, scores.T, strict=True) if 0 < own.mean() < 1]
    return float(np.mean(areas)) if areas else math.nan


def size_of_a_mean(counts: np.ndarray) -> float:
    """The sample size of a mean over classes, each as certain as it is large: k^2 / sum(1 / n_c)."""
    return int(np.count_nonzero(counts)) ** 2 / float(np.sum(1 / counts[counts > 0]))
