"""A graph whose nodes are to be predicted, whatever it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
from scipy import sparse

from headstart.supervised.parts import Part
from headstart.supervised.target import Target
from headstart.tables.drift import Fault

type Matrix = np.ndarray | sparse.csr_array
TEST_SHARE = 0.2
OF_EDGES = " (edges)"
"""Follows the name of an edge column where it stands among those of nodes."""


@dataclass(frozen=True)
class ReadingReport:
    """What was done to the input, and what in it calls for the user's care.

    `faults` say how its examples differ from those of the model that it was read for, or, without a model,
    how the unlabelled ones differ from the labelled.
    """

    counts: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """n nodes in input order, with their edges, features and labels.

    Attributes:
        name: What the knowledge graph calls this dataset.
        ids: (n,) the user's ids, as text.
        edges: (n, n) float32 weights, from source row to target column, without loops or repeats.
        features: (n, d) finite float32, ready for a model. d is 0 when the input has none.
        feature_names: The input column behind each of the d features.
        labels: For classes (n,) indices, or -1. For numbers (n,), and for tags (n, k) of 0 and 1, or NaN.
        target: What kind of label they are.
        split: (n,) `Part` of each node, if the user supplied a split.
        layout: How the columns were read and encoded, as JSON values. A model saves it, so that it
            reads the next graph in the same way.
        raw: The input before any encoding, so that a model can read it again with its own layout.
        other_kind: In a graph with two kinds of node, what leads the ids of the kind that is not predicted.
        text_ids: The ids were stored as text, so outputs keep them as text even if they look like numbers.
    """

    name: str
    ids: np.ndarray
    edges: sparse.csr_array
    features: Matrix
    feature_names: tuple[str, ...]
    labels: np.ndarray
    target: Target
    split: np.ndarray | None = None
    layout: Mapping[str, Any] = field(default_factory=dict)
    reading: ReadingReport = field(default_factory=ReadingReport)
    raw: Any = None
    other_kind: str | None = None
    text_ids: bool = False

    @cached_property
    def examples(self) -> np.ndarray:
        """(n,) which nodes are predicted: all, or of two kinds the one that has the labels."""
        if self.other_kind is None:
            return np.ones(len(self.ids), bool)
        return np.array([not name.startswith(self.other_kind) for name in self.ids.tolist()], bool)

    @property
    def classes(self) -> tuple[str, ...]:
        """The user's names for the classes or tags, sorted."""
        return tuple(self.target.names)

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.target.is_known(self.labels)

    @cached_property
    def hashes(self) -> np.ndarray:
        """(n,) a number from 0 to 1 for each labelled node, from its id alone."""
        names = self.ids[self.labelled].tolist()
        digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in names)
        hashes = np.zeros(len(self.ids))
        hashes[self.labelled] = np.frombuffer(digests, dtype=">u8") / 2.0**64
        return hashes

    @cached_property
    def strata(self) -> np.ndarray:
        """(n,) the class of each node, or a number that nodes with like labels share; -1 without a label.

        Their bounds are learnt without the test nodes: the user's, or else those with the lowest hashes.
        """
        tested = self.labelled & (self.split == Part.TEST)
        tested = tested if tested.any() else self.hashes < TEST_SHARE
        return self.target.learn(self.labels[self.labelled & ~tested]).strata(self.labels)

    @property
    def own_features(self) -> np.ndarray:
        """(d,) which features are a node's own, and not sums over its edges."""
        summed = {feature["name"] for feature in self.layout.get("encoding", {}).get("edges", ())}
        return np.array([name not in summed for name in self.feature_names], bool)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """(n, n) undirected weights: two nodes are joined by the larger of their two directions."""
        return self.edges.maximum(self.edges.T).tocsr()

    def __repr__(self) -> str:
        return (
            f"Graph({self.name!r}, nodes={len(self.ids)}, edges={self.adjacency.nnz // 2}, "
            f"features={self.features.shape[1]}, labels={self.labelled.sum()}, {self.target})"
        )


def in_id_order(graph: Graph) -> tuple[Graph, np.ndarray]:
    """The graph with its nodes sorted by id, and where each input node stands in it.

    Training draws random numbers node by node, so only then does the order of rows in a file not matter.
    """
    names = graph.ids.tolist()
    order = np.array(sorted(range(len(names)), key=lambda node: (len(names[node]), names[node])), dtype=int)
    if (np.diff(order) > 0).all():
        return graph, order
    edges = graph.edges[order][:, order]
    edges.sort_indices()
    ordered = replace(
        graph,
        ids=graph.ids[order],
        edges=edges,
        features=graph.features[order],
        labels=graph.labels[order],
        split=None if graph.split is None else graph.split[order],
    )
    return ordered, np.argsort(order)
