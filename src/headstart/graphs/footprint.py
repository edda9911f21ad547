"""What a graph's size allows, judged by the memory that a plain GCN would take on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from headstart import machine
from headstart.graphs.catalogue import GNN, LINEAR_RIDGES, STACKED_RIDGES
from headstart.graphs.models.descriptors import DIRECTIONS
from headstart.graphs.view import View
from headstart.supervised.designs import Design
from headstart.supervised.problem import Problem

# Above these peaks, an epoch takes about a second, and about ten.
_HEAVY, _LARGE = 256 << 20, 2 << 30
_FEWEST_EPOCHS = 150
_IDLE_WORKER = 500 << 20
_MOST_WORKERS = 8
# What the models in closed form take on a slow core, with their refit.
_SECONDS_PER_MESSAGE, _SECONDS_PER_PRODUCT, _SECONDS_PER_PREDICTION = 1e-9, 3e-11, 2e-7
_MOST_SECONDS = 120


@dataclass(frozen=True)
class Footprint:
    peak_bytes: float
    view: View
    labels: int

    @classmethod
    def from_problem(cls, problem: Problem[View]) -> Self:
        plain, view = GNN.canonical({}), problem.view
        peak = GNN.family_of(plain).peak_bytes(plain, view, problem.target.width, len(problem.folds))
        return cls(peak, view, int((problem.fold_of >= 0).sum()))

    def is_large(self, seconds: float) -> bool:
        """Whether the graph is too large to train on whole, for the memory or for so much time."""
        return self.peak_bytes > min(_LARGE, machine.memory() / 4, _HEAVY * max(seconds / _FEWEST_EPOCHS, 1))

    @property
    def workers(self) -> int:
        """One for each core, if memory allows. Where few trials fit in the time, each gets four cores."""
        by_cores = machine.cores() // (4 if self.peak_bytes > _HEAVY else 1)
        by_memory = machine.memory() / 2 // (_IDLE_WORKER + 4 * self.peak_bytes)
        return max(int(min(by_cores, by_memory, _MOST_WORKERS)), 1)

    def simple_designs(self, seconds: float) -> Sequence[Design]:
        """The largest models in closed form that fit in so many seconds, and in the memory."""
        *larger, smallest = STACKED_RIDGES
        fitting = (size for size in larger if self._fits(*size, min(seconds, _MOST_SECONDS)))
        return *LINEAR_RIDGES, *STACKED_RIDGES[next(fitting, smallest)]

    def _fits(self, landmarks: int, steps: int, seconds: float) -> bool:
        view, outputs = self.view, self.view.known.target.width
        nodes, used = len(view), min(landmarks, self.labels)
        # Each of four folds, the scored model and the refit passes messages.
        messages = 6 * (steps + 3) * (outputs + 4) + 16 * DIRECTIONS * bool(landmarks)
        products = used * (2500 * nodes + 20 * used * self.labels + 50 * used**2)
        needed = (
            _SECONDS_PER_MESSAGE * view.adjacency.nnz * messages
            + _SECONDS_PER_PRODUCT * products
            + _SECONDS_PER_PREDICTION * nodes * outputs * (3 if landmarks else 1)
        )
        floats = nodes * (40 * outputs + 12 * DIRECTIONS * bool(landmarks)) + 3 * used * self.labels
        return needed <= seconds and 4 * floats <= machine.memory() / 4
