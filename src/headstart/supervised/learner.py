"""The contract of a model: it fits one fold, and predicts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from headstart.search.jobs import Report
from headstart.supervised.metrics import Metric
from headstart.supervised.target import Known, Target

Weights = Mapping[str, np.ndarray]


class View(Protocol):
    """All that a model may see: the data, and the known labels. Each task has its own kind."""

    @property
    def known(self) -> Known: ...

    def knowing(self, known: Known) -> Self:
        """The same data with other known labels."""

    def release(self) -> None:
        """Let go of all that models have derived from the data."""


@dataclass(frozen=True, eq=False)
class Validation:
    """The examples by which a training may be stopped, and must not learn. In a refit they are its own."""

    rows: np.ndarray
    labels: np.ndarray
    target: Target
    metric: Metric

    @property
    def encoded(self) -> np.ndarray:
        return self.target.encode(self.labels)

    def gain(self, predictions: np.ndarray) -> float:
        """The metric for a prediction of each row, signed so that more is better."""
        return self.metric.gain(self.target, self.labels, predictions)

    def sample(self, most: int, rng: np.random.Generator) -> Self:
        chosen = np.sort(rng.choice(len(self.rows), min(len(self.rows), most), replace=False))
        return replace(self, rows=self.rows[chosen], labels=self.labels[chosen])


@dataclass(frozen=True, kw_only=True)
class TrainBudget:
    """The conditions of one training.

    Attributes:
        deadline: A `time.time()` by which to return the best so far.
        report: Takes each step and the best gain so far, and says whether to stop.
        steps: In a refit on all labels, the step at which the model was best on fewer.
        start: In a refit, that model's weights, if its family has `warm_start` or is `closed_form`.
        folds: For a family in closed form, the fold of each known label. A quick refit has none.
    """

    deadline: float = math.inf
    seed: int = 0
    report: Report = lambda step, gain: False
    steps: int | None = None
    start: Weights | None = None
    folds: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model for one fold.

    Attributes:
        weights: All that `predict` needs, as arrays.
        validation: Its predictions for the validation rows, if they are at hand.
        steps, best_step: Epochs, rounds or iterations: how many were run, and which was best.
        gpu: The name of the card that trained it, if one did.
        out_of_fold: If it was given folds: for each known label, a prediction by the other folds.
    """

    weights: Weights
    validation: np.ndarray | None = None
    steps: int = 1
    best_step: int = 1
    timed_out: bool = False
    parameters: int | None = None
    gpu: str | None = None
    out_of_fold: np.ndarray | None = None


class Learner(Protocol):
    def fit(self, view: Any, validation: Validation, budget: TrainBudget) -> Fitted:
        """Learn from the labels in `view.known`."""

    def predict(self, weights: Weights, view: Any) -> np.ndarray:
        """(m, k) predictions for all the view's examples."""
