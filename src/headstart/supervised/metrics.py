"""Scores and their intervals. NumPy alone: they run every epoch, and scikit-learn is slow to import."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from headstart.errors import InputError

METRICS = ("accuracy", "macro-f1", "roc-auc", "average-precision")

_Z = 1.959964  # A 95% interval.
_FEWEST_FLAGGED = 5


@dataclass(frozen=True)
class Metric:
    """A score of (m, k) class probabilities against m labels.

    With two classes, `positive` is the rarer one, and ranking metrics score it alone. With more, they
    are the mean over classes of one against the rest.
    """

    name: str
    positive: int | None = None

    @classmethod
    def choose(cls, name: str | None, counts: np.ndarray) -> Self:
        """The named metric, or else one that fits classes of these sizes: accuracy hides rare ones."""
        positive = int(counts[1] <= counts[0]) if len(counts) == 2 else None
        if name is None:
            if positive is not None and counts.min() <= 0.1 * counts.sum():
                name = "average-precision"
            else:
                # A class of one or two, perhaps a slip of the pen, is not tested and decides nothing.
                lopsided = (
                    counts.max() >= 0.7 * counts.sum() or (counts.max() >= 50 * counts[counts > 2]).any()
                )
                name = "macro-f1" if lopsided else "accuracy"
        if name not in METRICS:
            raise InputError(f"--metric {name} is not known. Choose one of {', '.join(METRICS)}.")
        return cls(name, positive)

    def score(self, labels: np.ndarray, probabilities: np.ndarray, threshold: float | None = None) -> float:
        """NaN if it is undefined, as a ranking is when all nodes are of one class."""
        if self.name == "accuracy":
            return float(np.mean(labels == self.decide(probabilities, threshold)))
        if self.name == "macro-f1":
            return _macro_f1(labels, self.decide(probabilities, threshold))
        area = _roc_auc if self.name == "roc-auc" else _average_precision
        tasks = [
            (labels == c, probabilities[:, c]) for c in self._ranked_classes(labels, probabilities.shape[1])
        ]
        areas = [area(*_counts_above(truth, scores)[1:]) for truth, scores in tasks if 0 < truth.mean() < 1]
        return float(np.mean(areas)) if areas else math.nan

    def validate(self, labels: np.ndarray, probabilities: np.ndarray) -> float:
        """The score by which models are compared: at the best threshold, and 0 if it is undefined."""
        threshold = self.threshold(labels, probabilities) if self.name == "macro-f1" else None
        score = self.score(labels, probabilities, threshold)
        return 0.0 if math.isnan(score) else score

    def threshold(self, labels: np.ndarray, probabilities: np.ndarray) -> float | None:
        """The positive class's cut-off with the best macro-F1, where the likelier class will not do."""
        if self.positive is None or self.name == "accuracy":
            return None
        cuts, hits, false_alarms = _counts_above(labels == self.positive, probabilities[:, self.positive])
        if len(cuts) == 1 or not hits[-1] or not false_alarms[-1]:
            return None
        errors, rejections = false_alarms + hits[-1] - hits, false_alarms[-1] - false_alarms
        f1 = hits / (2 * hits + errors) + rejections / (2 * rejections + errors)
        best = f1[:-1].argmax()
        return (float(cuts[best]) + float(cuts[best + 1])) / 2

    def carry(self, threshold: float | None, before: np.ndarray, after: np.ndarray) -> float | None:
        """The cut-off at which a retrained model flags as many of some nodes as it did before."""
        if threshold is None or self.positive is None:
            return threshold
        flagged = np.count_nonzero(before[:, self.positive] > np.float64(threshold))
        if min(flagged, len(before) - flagged) < _FEWEST_FLAGGED:
            return threshold
        return float(np.sort(after[:, self.positive])[::-1][flagged - 1 : flagged + 1].mean(dtype=np.float64))

    def decide(self, probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
        """(m,) predicted classes."""
        if threshold is None or self.positive is None:
            return probabilities.argmax(axis=1)
        return np.where(
            probabilities[:, self.positive] > np.float64(threshold), self.positive, 1 - self.positive
        )

    def interval(self, score: float, labels: np.ndarray, design_effect: float = 1) -> tuple[float, float]:
        """Wilson's 95% interval for a score on these labels.

        For accuracy the sample size is the number of nodes. The others are means over classes, each as
        certain as its class is large, so it is k^2 / sum(1 / n_c). Unlike a bootstrap, this does not
        shrink to a point when a few test nodes all come out right. Either is divided by `design_effect`.
        """
        size = float(len(labels))
        if self.name != "accuracy":
            sizes = np.bincount(labels, minlength=2)
            if self.name != "macro-f1" and self.positive is not None:
                sizes = sizes[[self.positive]]
            size = int(np.count_nonzero(sizes)) ** 2 / float(np.sum(1 / sizes[sizes > 0]))
        size /= design_effect
        centre = (score + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
        radius = _Z * math.sqrt(score * (1 - score) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
        return min(max(centre - radius, 0.0), score), max(min(centre + radius, 1.0), score)

    def _ranked_classes(self, labels: np.ndarray, classes: int) -> list[int]:
        return np.unique(labels[labels < classes]).tolist() if self.positive is None else [self.positive]


def _macro_f1(labels: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that occur or are predicted."""
    mentions = np.bincount(np.concatenate([labels, predicted]))
    hits = np.bincount(labels[labels == predicted], minlength=len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))


def _counts_above(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, descending, with the positives and the negatives that score at least as much."""
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    hits = np.cumsum(truth[order])[ends]
    return scores[order[ends]], hits, ends + 1 - hits


def _roc_auc(hits: np.ndarray, false_alarms: np.ndarray) -> float:
    return float(np.trapezoid(np.append(0, hits), np.append(0, false_alarms)) / (hits[-1] * false_alarms[-1]))


def _average_precision(hits: np.ndarray, false_alarms: np.ndarray) -> float:
    return float(np.diff(hits, prepend=0) @ (hits / (hits + false_alarms)) / hits[-1])
