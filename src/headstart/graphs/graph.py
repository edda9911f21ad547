"""A graph whose nodes are to be predicted, whatever it was read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from headstart.supervised.parts import Part
from headstart.supervised.target import Target
from headstart.tables.drift import Fault

type Matrix = np.ndarray | sparse.csr_array
TEST_SHARE = 0.2
MOST_IN_TABLE = 128
"""More columns of numbers than this are not looked at one by one."""
OF_EDGES = " (edges)"
"""Follows the name of an edge column where it stands among those of nodes."""
EDGES, NEARBY_LABELS = "(edges)", "(nearby labels)"
"""Stand for a column, behind the features that come from none."""


class Content(Enum):
    TABLE = auto()
    """Columns that are few enough to be looked at one by one."""
    BAG = auto()
    """Sparse rows of unit length, from a text or a category."""
    RAW = auto()
    """Many columns as the user gave them, which may be counts of words."""


@dataclass(frozen=True)
class Section:
    """A run of features."""

    width: int
    content: Content
    of_edges: bool = False


def runs_of(sections: Sequence[Section], content: Content) -> list[tuple[int, int]]:
    """Where each section that holds this starts and stops."""
    each = zip(sections, accumulate(section.width for section in sections), strict=True)
    return [(stop - section.width, stop) for section, stop in each if section.content is content]


@dataclass(frozen=True, eq=False)
class Timing:
    """In seconds: (n,) as of when each node is predicted and from when its label is known, and the split."""

    times: np.ndarray
    known: np.ndarray
    validation_from: float = np.inf
    test_from: float = np.inf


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
        sections: What the features hold, if they come from tables.
        typed_edges: For each type of edge, (n, n) ones in both directions.
        timing: If the graph is predicted by time. Models then know its edges only by its features.
        groups: (n,) the user's own, which stay on one side of a split.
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
    sections: Sequence[Section] = ()
    typed_edges: Mapping[str, sparse.csr_array] = field(default_factory=dict)
    timing: Timing | None = None
    groups: np.ndarray | None = None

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
        hashes = np.zeros(len(self.ids))
        hashes[self.labelled] = hashes_of(self.ids[self.labelled].tolist())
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
        """(d,) which features are a node's own, and not made from its edges."""
        if not (self.sections and self.features.shape[1]):
            return np.ones(self.features.shape[1], bool)
        return np.repeat(
            [not each.of_edges for each in self.sections], [each.width for each in self.sections]
        )

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """(n, n) undirected weights: two nodes are joined by the larger of their two directions."""
        return self.edges.maximum(self.edges.T).tocsr()

    def __repr__(self) -> str:
        return (
            f"Graph({self.name!r}, nodes={len(self.ids)}, edges={self.adjacency.nnz // 2}, "
            f"features={self.features.shape[1]}, labels={self.labelled.sum()}, {self.target})"
        )


def hashes_of(ids: Sequence[str], salt: bytes = b"") -> np.ndarray:
    """A number from 0 to 1 for each."""
    digests = b"".join(blake2b(name.encode(), digest_size=8, salt=salt).digest() for name in ids)
    return np.frombuffer(digests, dtype=">u8") / 2.0**64


def in_id_order(graph: Graph) -> tuple[Graph, np.ndarray]:
    """The graph with its nodes sorted by id, or first by their time, and where each input node stands in it.

    Training draws random numbers node by node, so only then does the order of rows in a file not matter.
    """
    names = graph.ids.tolist()
    order = np.array(sorted(range(len(names)), key=lambda node: (len(names[node]), names[node])), dtype=int)
    if graph.timing:
        order = order[np.argsort(graph.timing.times[order], kind="stable")]
    if (np.diff(order) > 0).all():
        return graph, order
    return subgraph(graph, order), np.argsort(order)


def subgraph(graph: Graph, nodes: np.ndarray) -> Graph:
    """These nodes, in this order, with the edges among them."""

    def among(edges: sparse.csr_array) -> sparse.csr_array:
        edges = edges[nodes][:, nodes]
        edges.sort_indices()
        return edges

    timing = graph.timing
    return replace(
        graph,
        ids=graph.ids[nodes],
        edges=among(graph.edges),
        features=graph.features[nodes],
        labels=graph.labels[nodes],
        split=None if graph.split is None else graph.split[nodes],
        typed_edges={name: among(edges) for name, edges in graph.typed_edges.items()},
        timing=timing and replace(timing, times=timing.times[nodes], known=timing.known[nodes]),
        groups=None if graph.groups is None else graph.groups[nodes],
    )
