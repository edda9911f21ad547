"""Finding the nodes that a model was trained on in another graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Graph
from headstart.supervised.target import UNLABELLED

_PROBES = 200
# The least share of the smaller graph's ids, and of the probes beyond chance, that two graphs must share.
_SHARED_IDS = 0.25
_SHARED_EDGES = 0.1
_FEATURE_CORRELATION = 0.7
# How many standard deviations from chance count as evidence.
_BEYOND_CHANCE = 5


@dataclass(frozen=True)
class KnownNodes:
    """A training graph's ids, with what it takes to tell its nodes from others of the same names.

    Attributes:
        probes: Some of its edges, as positions in `ids`.
        sketches: The positions of some nodes, each with a number made from its features.
        parts: A digit for each node: the `Part` that its label had for the delivered model.
        degree: The mean number of neighbours of the nodes that are predicted.
    """

    ids: Sequence[str] = ()
    probes: Sequence[Sequence[int]] = ()
    sketches: Sequence[tuple[int, float]] = ()
    parts: str = ""
    degree: float | None = None

    @classmethod
    def from_graph(cls, graph: Graph, parts: np.ndarray) -> Self:
        adjacency = graph.adjacency
        entries = np.arange(0, adjacency.nnz, max(adjacency.nnz // _PROBES, 1))
        sources = np.searchsorted(adjacency.indptr, entries, side="right") - 1
        examples = np.flatnonzero(graph.examples)
        nodes = examples[:: max(len(examples) // _PROBES, 1)]
        return cls(
            ids=graph.ids.tolist(),
            probes=np.column_stack([sources, adjacency.indices[entries]]).tolist(),
            sketches=list(zip(nodes.tolist(), _sketch(graph, nodes).tolist(), strict=True)),
            parts=(parts.astype(np.uint8) + ord("0")).tobytes().decode(),
            degree=mean_degree(graph),
        )

    def positions(self, graph: Graph) -> np.ndarray:
        """Where each of these ids stands in the graph, or -1. A few shared ids are taken as coincidence."""
        position_of = {name: position for position, name in enumerate(graph.ids.tolist())} if self.ids else {}
        positions = np.array([position_of.get(name, -1) for name in self.ids], dtype=int)
        enough = np.count_nonzero(positions >= 0) >= _SHARED_IDS * min(len(positions), len(graph.ids))
        return positions if enough else np.full_like(positions, -1)

    def of_other_kind(self, graph: Graph) -> np.ndarray:
        """Like `positions`, for the kind that is not predicted alone: new users may rate the known films."""
        others = np.flatnonzero(~graph.examples)
        position_of = dict(zip(graph.ids[others].tolist(), others.tolist(), strict=True))
        return np.array([position_of.get(name, -1) for name in self.ids], dtype=int)

    def agrees(self, graph: Graph, positions: np.ndarray) -> bool:
        """Whether the nodes at these positions have the edges that they had, or else the features."""
        if not (self.probes or self.parts):  # Of format 2, where only ids that count rows are in doubt.
            return True
        return self._edges_agree(graph, positions) or self._features_agree(graph, positions)

    def parts_in(self, graph: Graph, positions: np.ndarray) -> np.ndarray:
        """(n,) the `Part` of each node of a graph in which these nodes have these positions."""
        parts = np.zeros(len(graph.ids), dtype=np.int8)
        if self.parts:
            own = np.frombuffer(self.parts.encode(), dtype=np.uint8) - ord("0")
            parts[positions[positions >= 0]] = own[positions >= 0]
        return parts

    def _edges_agree(self, graph: Graph, positions: np.ndarray) -> bool:
        ends = positions[np.array(self.probes, dtype=int).reshape(-1, 2)]
        ends = ends[(ends >= 0).all(axis=1)]
        by_chance = graph.adjacency.nnz / len(graph.ids) ** 2
        least = min(2 * by_chance + _SHARED_EDGES, 1)
        return len(ends) > 0 and bool(np.mean(graph.adjacency[*ends.T] != 0) >= least)

    def _features_agree(self, graph: Graph, positions: np.ndarray) -> bool:
        nodes, before = np.array(self.sketches).reshape(-1, 2).T
        nodes = positions[nodes.astype(int)]
        before = before[nodes >= 0]
        now = _sketch(graph, nodes[nodes >= 0])
        if len(now) < 3 or not (np.ptp(before) and np.ptp(now)):
            return False
        least = min(max(_FEATURE_CORRELATION, _BEYOND_CHANCE / np.sqrt(len(now))), 0.999)
        return bool(np.corrcoef(before, now)[0, 1] > least)


def labels_suit_edges(graph: Graph, labels: np.ndarray) -> bool:
    """Whether the classes at an edge's two ends depend on each other, by a chi-squared test.

    They do among the same nodes with new edges, and do not if the labels belong to other nodes.
    """
    pairs = labels[np.stack(sparse.triu(graph.adjacency).nonzero())]
    pairs = pairs[:, (pairs != UNLABELLED).all(axis=0)]
    classes, indices = np.unique(pairs, return_inverse=True)
    if len(classes) < 2:
        return False
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, tuple(indices.reshape(pairs.shape)), 1)
    counts += counts.T
    expected = np.outer(counts.sum(axis=0), counts.sum(axis=0)) / counts.sum()
    # Adding 1 keeps a single edge between two rare classes from deciding.
    statistic = np.sum((counts - expected) ** 2 / (expected + 1)) / 2
    freedom = len(classes) * (len(classes) - 1) / 2
    return bool(statistic > freedom + 2 * _BEYOND_CHANCE * np.sqrt(2 * freedom))


def mean_degree(graph: Graph) -> float:
    return float(np.diff(graph.adjacency.indptr)[graph.examples].mean())


def _sketch(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Sums over edges are left out, since the same nodes may come with new edges."""
    width = graph.features.shape[1]
    return graph.features[nodes] @ (np.cos(np.arange(width) ** 2.0) * graph.own_features)
