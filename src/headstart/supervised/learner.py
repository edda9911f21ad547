"""What every kind of node classifier can do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from headstart.graphs.view import View
from headstart.runs.folder import part
from headstart.search.jobs import Report
from headstart.supervised.problem import Problem

Weights = Mapping[str, np.ndarray]

NODE_WEIGHTS = frozenset({"labels", "anchors"})
"""The weights that refer to nodes, which a saved model lays out anew for each graph:

- "labels", (n,): the class of each node whose label the model takes as input, else `UNLABELLED`.
- "anchors", (a,): the node behind each column of adjacency rows, or -1 if the graph lacks it.
"""


@dataclass(frozen=True)
class TrainBudget:
    """The conditions of one training: stop by `deadline`, a `time.time()`, and `report` along the way."""

    deadline: float = float("inf")
    seed: int = 0
    report: Report = lambda step, score: False


@dataclass(frozen=True)
class Effort:
    """Epochs, rounds or iterations: how many were run and which was best, at most over the folds."""

    steps: int = 1
    best_step: int = 1
    timed_out: bool = False

    def __or__(self, other: Effort) -> Effort:
        steps, best_step = max(self.steps, other.steps), max(self.best_step, other.best_step)
        return Effort(steps, best_step, self.timed_out or other.timed_out)


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, and its probabilities for each fold's validation nodes in turn, made without their labels.

    `gpu` names the card that trained it, if one did.
    """

    weights: Weights
    validation: np.ndarray
    effort: Effort = Effort()
    parameters: int | None = None
    gpu: str | None = None


@dataclass(frozen=True, eq=False)
class Applied:
    """A model's weights with its probabilities: (n, k) for all nodes, and those of `Trained`."""

    weights: Weights
    probabilities: np.ndarray
    validation: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        weights = {f"weights/{name}": array for name, array in self.weights.items()}
        return weights | {"probabilities": self.probabilities, "validation": self.validation}

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(part(arrays, "weights/"), arrays["probabilities"], arrays["validation"])


class Learner(Protocol):
    def train(self, problem: Problem, sitting: TrainBudget) -> Trained:
        """One model for each fold. Together they are the result."""

    def retrain(self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget) -> Weights:
        """A model for all of the problem's labels, from one that was best after `steps` on fewer."""

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        """(n, k) probabilities."""


Weighted = tuple[Learner, Weights, float]
"""A member of an ensemble: its kind, its weights and its share."""
