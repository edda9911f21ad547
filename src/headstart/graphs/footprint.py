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
from headstart.supervised.stack import MOST_CELLS

# Above these peaks, an epoch takes about a second, and about ten.
_HEAVY, _LARGE = 256 << 20, 2 << 30
_FEWEST_EPOCHS = 150
_IDLE_WORKER = 500 << 20
_MOST_WORKERS = 8
# Beyond these seconds, a fit that is short of time does without the smoothed linear model.
_MOST_SMOOTHING = 5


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
        for size in larger:
            if self._seconds(*size) <= seconds and self._bytes(size[0]) <= machine.memory() / 4:
                return *LINEAR_RIDGES, *STACKED_RIDGES[size]
        smoothing = self._seconds(*smallest) < _MOST_SMOOTHING
        return *LINEAR_RIDGES[: 2 if smoothing else 1], *STACKED_RIDGES[smallest]

    def _seconds(self, landmarks: int, steps: int) -> float:
        """What they take on a slow core, with the refit, to within a third on twenty real graphs."""
        view, outputs, used = self.view, self.view.known.target.width, min(landmarks, self.labels)
        nodes, edges = len(view), view.adjacency.nnz
        messages = 2.5e-9 * edges * (2 * steps + 3) * (outputs + 4)
        stack = 5e-6 * min(self.labels * outputs, MOST_CELLS)
        linear = 1.4e-7 * view.features.size + messages + stack
        if not landmarks:
            return linear
        kernels = 2.8e-8 * nodes * used + 3e-10 * used**2 * (self.labels + 5 * used)
        return linear + stack + 7e-7 * edges + 2e-5 * nodes + kernels

    def _bytes(self, landmarks: int) -> float:
        by_node = 40 * self.view.known.target.width + (12 * DIRECTIONS if landmarks else 0)
        return 4 * (len(self.view) * by_node + 3 * min(landmarks, self.labels) * self.labels)
