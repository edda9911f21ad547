"""What a graph's size allows, judged by the memory that a plain GCN would take on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from headstart import machine
from headstart.graphs.catalogue import CURVES_ALONE, GNN, LINEAR_RIDGES, QUICK_TREES, STACKED_RIDGES
from headstart.graphs.graph import Content
from headstart.graphs.models.channels import curve_columns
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
        """The largest models in closed form that fit in the time and the memory, and for a table trees."""
        *larger, smallest = STACKED_RIDGES
        trees = [QUICK_TREES] if self._has_time_for_trees(seconds) else []
        seconds -= self._seconds_of_trees() if trees else 0
        for size in larger:
            if self._seconds(*size) <= seconds and self.bytes_in_closed_form(*size) <= machine.memory() / 4:
                return *LINEAR_RIDGES, *STACKED_RIDGES[size], *trees
        smoothing = self._seconds(*smallest) < _MOST_SMOOTHING
        return *LINEAR_RIDGES[: 2 if smoothing else 1], *STACKED_RIDGES[smallest], *trees

    def portable_designs(self, seconds: float) -> Sequence[Design]:
        """The same for a view without edges. A model that took labels or ids could only be misled by them."""
        offered = self.simple_designs(seconds)
        designs = [each for each in offered if each.portable and each != LINEAR_RIDGES[1]]
        return designs if any(each.config.get("landmarks") for each in designs) else [*designs, CURVES_ALONE]

    def bytes_in_closed_form(self, landmarks: int, steps: int) -> float:
        """Most are for the signals: some for every node, and all for the labelled ones."""
        view, outputs = self.view, self.view.known.target.width
        curves = curve_columns(view) if landmarks or steps else 0
        by_node = (40 if landmarks else 15) * outputs + 3 * curves + (12 * DIRECTIONS if landmarks else 0)
        by_label = (70 if landmarks else 45) * outputs + 3 * min(landmarks, self.labels)
        return 4 * (len(view) * by_node + self.labels * by_label)

    def _has_time_for_trees(self, seconds: float) -> bool:
        """They gain more on a table than the kernels do, so only the linear model goes before them."""
        view = self.view
        if len(view.runs(Content.TABLE)) <= view.featureless:  # Structural features are no reason.
            return False
        peak = QUICK_TREES.family.peak_bytes(QUICK_TREES.config, view, view.known.target.width, 1)
        return self._seconds(0, 6) + self._seconds_of_trees() <= seconds and peak <= machine.memory() / 4

    def _seconds_of_trees(self) -> float:
        """Like `_seconds`, for about a hundred rounds."""
        view, columns = self.view, min(len(self.view.columns(Content.TABLE)), 40)
        forests = view.known.target.width - (view.known.target.width == 2)
        table = columns * (4e-7 * len(view) + 3e-8 * view.adjacency.nnz)
        return table + forests * (1.2e-6 * self.labels * columns + 8e-6 * len(view))

    def _seconds(self, landmarks: int, steps: int) -> float:
        """What they take on a slow core, with the refit, to within a third on twenty real graphs."""
        view, outputs, used = self.view, self.view.known.target.width, min(landmarks, self.labels)
        nodes, edges = len(view), view.adjacency.nnz
        messages = 2.5e-9 * edges * (2 * steps + 3) * (outputs + 4)
        stack = 5e-6 * min(self.labels * outputs, MOST_CELLS) + 3e-7 * outputs * (nodes + 2 * self.labels)
        curves = curve_columns(view) if landmarks or steps else 0
        linear = 1.4e-7 * view.features.size + messages + stack + self._regression(curves) / 5
        if not landmarks:
            return linear
        return linear + stack + 7e-7 * edges + 2e-5 * nodes + self._regression(used)

    def _regression(self, columns: int) -> float:
        """The seconds for five channels of so many columns."""
        return 2.8e-8 * len(self.view) * columns + 3e-10 * columns**2 * (self.labels + 5 * columns)
