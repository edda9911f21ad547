"""What a graph's size allows, judged by the memory that a plain GCN would take on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from headstart import machine
from headstart.graphs.catalogue import CATALOGUE, GNN
from headstart.graphs.view import View
from headstart.supervised.designs import Design

# Above these peaks, an epoch takes about a second, and about ten.
_HEAVY, _LARGE = 256 << 20, 2 << 30
_FEWEST_EPOCHS = 150
_IDLE_WORKER = 500 << 20
_MOST_WORKERS = 8
# What label propagation takes on a large graph, for each edge end and output.
_SECONDS_PER_MESSAGE = 5e-8
# Ridge regression passes twice as many messages, and has kernel features for each node.
_SECONDS_PER_NODE, _SECONDS_PER_PREDICTION, _MOST_FOR_RIDGE = 1e-4, 1e-6, 50_000


@dataclass(frozen=True)
class Footprint:
    peak_bytes: float
    view: View

    @classmethod
    def from_view(cls, view: View, folds: int) -> Self:
        plain, outputs = GNN.canonical({}), view.known.target.width
        return cls(GNN.family_of(plain).peak_bytes(plain, view, outputs, folds), view)

    def is_large(self, seconds: float) -> bool:
        """Whether the graph is too large to train on whole, for the memory or for so much time."""
        return self.peak_bytes > min(_LARGE, machine.memory() / 4, _HEAVY * max(seconds / _FEWEST_EPOCHS, 1))

    @property
    def workers(self) -> int:
        """One for each core, if memory allows. Where few trials fit in the time, each gets four cores."""
        by_cores = machine.cores() // (4 if self.peak_bytes > _HEAVY else 1)
        by_memory = machine.memory() / 2 // (_IDLE_WORKER + 4 * self.peak_bytes)
        return max(int(min(by_cores, by_memory, _MOST_WORKERS)), 1)

    def simple_designs(self, seconds: float, *, large: bool) -> Sequence[Design]:
        """Those that fit in so many seconds. On a large graph, trials propagate features faster."""
        features_only, propagation, propagated, ridge = CATALOGUE.simple
        nodes, outputs = len(self.view), self.view.known.target.width
        spreading = _SECONDS_PER_MESSAGE * self.view.adjacency.nnz * outputs
        for_ridge = 2 * spreading + nodes * (_SECONDS_PER_NODE + _SECONDS_PER_PREDICTION * outputs)
        has_room = ridge.family.peak_bytes(ridge.config, self.view, outputs, 1) <= machine.memory() / 4
        affordable = {
            features_only: True,
            propagation: spreading <= seconds / 2,
            propagated: spreading <= seconds / 2 and not large,
            ridge: for_ridge <= seconds and has_room and nodes <= _MOST_FOR_RIDGE and not large,
        }
        return [design for design, fits in affordable.items() if fits]
