"""All that a model may see of a graph."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from headstart.graphs.examples import Examples
from headstart.graphs.graph import MOST_IN_TABLE, Content, Graph, Matrix, Section, runs_of
from headstart.graphs.structural import structural_features
from headstart.nn.propagation import Propagation
from headstart.supervised.target import Known, Target


@dataclass(frozen=True)
class EdgeRule:
    """How a model reads edges, as settled on its training graph.

    Attributes:
        unit: What weights are divided by. Layers add loops of weight 1, which must count in any units.
        directed: False if edges are listed both ways or always by order of id, which is no direction at all.
    """

    unit: float
    directed: bool

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """For a graph whose nodes are in order of id."""
        weights, (sources, targets) = graph.adjacency.data, graph.edges.nonzero()
        directed = len(sources) < len(weights) and 0 < np.mean(sources < targets) < 1
        return cls(float(weights.mean(dtype=np.float64)) if len(weights) else 1.0, bool(directed))


@dataclass(frozen=True, eq=False)
class View:
    """A graph's arrays and the labels that are known, with what models derive from them for later trials.

    Attributes:
        features: (n, d). If the nodes have none of their own, so that the graph is `featureless`, they
            are its edge sums and structural features.
        adjacency: (n, n) undirected weights.
        edges: (n, n) from source row to target column; the adjacency if they have no direction.
        examples: The nodes that are predicted. `known` labels, and predictions, have a row for each.
        sections: What the features hold.
        typed_edges: For each type of edge, the part of the adjacency that has it, as ones.
    """

    features: Matrix
    adjacency: sparse.csr_array
    edges: sparse.csr_array
    featureless: bool
    examples: Examples
    known: Known
    sections: Sequence[Section] = ()
    typed_edges: Sequence[sparse.csr_array] = ()
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def from_graph(cls, graph: Graph, rule: EdgeRule, target: Target) -> Self:
        """In which no label is known yet. A graph that is predicted by time shows no edges."""
        features, width = graph.features, graph.features.shape[1]
        plain = Section(width, Content.TABLE if width <= MOST_IN_TABLE else Content.RAW)
        sections = list(graph.sections) if graph.sections and width else [plain] if width else []
        featureless = not graph.timing and all(s.of_edges and s.content is not Content.BAG for s in sections)
        if featureless:
            features = np.hstack([sparse.csr_array(features).toarray(), structural_features(graph.adjacency)])
            sections.append(Section(features.shape[1] - width, Content.TABLE, of_edges=True))
        if graph.timing:
            adjacency = edges = sparse.csr_array(graph.edges.shape, dtype=np.float32)
        else:
            adjacency = _in_units(graph.adjacency, rule.unit)
            edges = _in_units(graph.edges, rule.unit) if rule.directed else adjacency
        # A split may have hidden some edges.
        typed = [sparse.csr_array(each.multiply(adjacency)).sign() for each in graph.typed_edges.values()]
        examples = Examples.from_graph(graph)
        known = Known.from_labels(target, target.blank(len(examples)))
        return cls(features, adjacency, edges, featureless, examples, known, sections, typed)

    def columns(self, content: Content) -> np.ndarray:
        """The positions of the features that hold this."""
        return np.concatenate([np.zeros(0, int), *(np.arange(*run) for run in self.runs(content))])

    def runs(self, content: Content) -> list[tuple[int, int]]:
        return runs_of(self.sections, content)

    @property
    def is_table(self) -> bool:
        """Whether all the features can be looked at one by one, unlike words."""
        return all(each.content is Content.TABLE for each in self.sections)

    def table(self) -> np.ndarray:
        """(n, t) the features that can be looked at one by one."""

        def build() -> np.ndarray:
            x = self.features if self.is_table else self.features[:, self.columns(Content.TABLE)]
            return x.toarray() if isinstance(x, sparse.csr_array) else x

        return self.keep("table", build)

    def means_by_type(self, x: np.ndarray) -> list[np.ndarray]:
        """For each type of edge, the mean of these rows over each node's neighbours."""
        return [
            edges @ x / np.diff(edges.indptr).clip(1)[:, None].astype(np.float32)
            for edges in self.typed_edges
        ]

    def knowing(self, known: Known) -> Self:
        return replace(self, known=known)

    def __len__(self) -> int:
        return self.adjacency.shape[0]

    def structure(self) -> np.ndarray:
        """(n, s) structural features to add to `features`: none if it has them already."""
        if self.featureless:
            return np.empty((len(self), 0), dtype=np.float32)
        return self.keep("structure", lambda: structural_features(self.adjacency))

    def matrix(self, propagation: Propagation) -> sparse.csr_array:
        return self.keep(propagation, lambda: propagation.matrix(self.adjacency, self.edges))

    def release(self) -> None:
        """Let go of all that is kept."""
        self._kept.clear()

    def __getstate__(self) -> dict[str, Any]:
        """What is kept stays behind: it may be growing in one thread while another sends this to a worker."""
        return vars(self) | {"_kept": {}}

    def keep[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """What `build` gives, built once for this graph."""
        if key not in self._kept:
            self._kept[key] = build()
        return self._kept[key]


def _in_units(weights: sparse.csr_array, unit: float) -> sparse.csr_array:
    return (weights if unit == 1 else weights / unit).astype(np.float32, copy=False)
