"""A graph whose nodes are to be classified, whatever it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from headstart.tables.drift import Fault

type Matrix = np.ndarray | sparse.csr_array
UNLABELLED = -1
OF_EDGES = " (edges)"
"""Follows the name of an edge column where it stands among those of nodes."""


class Part(IntEnum):
    """The part of a split that a node is in."""

    NONE = 0
    TRAIN = 1
    VALIDATION = 2
    TEST = 3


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
        labels: (n,) indices into `classes`, or `UNLABELLED`.
        classes: The user's class names, sorted.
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
    classes: tuple[str, ...]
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
            f"features={self.features.shape[1]}, classes={len(self.classes)})"
        )
