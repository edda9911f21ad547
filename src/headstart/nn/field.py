"""Receptive fields: a network computes only the rows that its target nodes depend on."""

import math
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from headstart.nn.dense import Constant, product
from headstart.nn.propagation import Propagation
from headstart.nn.sparse import Sparse

EVERYWHERE = math.inf
"""A number of hops that takes in every node, also those in other components."""

# A dense product is the quicker one above this share of non-zeros, or with this few columns.
_SPARSE_BELOW = 0.15
_NARROW = 32
# A field that covers more of the graph than this is taken as all of it, which needs no copies.
_WHOLE_ABOVE = 0.7
_COLUMNS_AT_ONCE = 256


class Inputs:
    """A graph's features (n, d) and adjacency (n, n) on a device, with its directed edges if they matter.

    It keeps each matrix that layers ask for, so all trials on a graph share them. Make a new one for a
    changed graph.
    """

    def __init__(
        self,
        features: np.ndarray | sparse.csr_array,
        adjacency: sparse.csr_array,
        device: torch.device,
        edges: sparse.csr_array | None = None,
    ) -> None:
        self.features, self.adjacency, self.edges = _in_quicker_form(features), adjacency, edges
        self.device = device
        self.kept: dict[Hashable, Any] = {}

    @cached_property
    def tensors(self) -> tuple[Tensor, Tensor]:
        """`x` and `edge_index`, as PyG's modules take them."""
        x = self.features.toarray() if isinstance(self.features, sparse.csr_array) else self.features
        edge_index = torch.tensor(np.stack(self.adjacency.nonzero()), dtype=torch.long, device=self.device)
        return torch.tensor(x, dtype=torch.float32, device=self.device), edge_index

    @cached_property
    def maxima(self) -> np.ndarray | sparse.csr_array:
        """(n, d) the maximum of each node's neighbours' features."""
        adjacency, blocks = Sparse.from_scipy(self.adjacency, torch.device("cpu")), []
        for start in range(0, self.features.shape[1], _COLUMNS_AT_ONCE):
            block = self.features[:, start : start + _COLUMNS_AT_ONCE]
            dense = torch.tensor(block.toarray() if isinstance(block, sparse.csr_array) else block)
            blocks.append(sparse.csr_array(adjacency.maximum(dense.float()).numpy()))
        return _in_quicker_form(sparse.hstack(blocks, format="csr"))


def _in_quicker_form(matrix: np.ndarray | sparse.csr_array) -> np.ndarray | sparse.csr_array:
    filled = matrix.nnz if isinstance(matrix, sparse.csr_array) else np.count_nonzero(matrix)
    if matrix.shape[1] > _NARROW and filled < _SPARSE_BELOW * math.prod(matrix.shape):
        return sparse.csr_array(matrix)
    return matrix.toarray() if isinstance(matrix, sparse.csr_array) else matrix


class Field:
    """The nodes within 0, 1, 2, ... hops of some targets, each set in ascending order.

    A tensor has one row for each node of one of these sets. They are nested, so its length says which.
    """

    def __init__(self, inputs: Inputs, targets: np.ndarray) -> None:
        self.inputs = inputs
        self._all = np.arange(inputs.adjacency.shape[0])
        self._levels = [targets]
        self._kept: dict[Hashable, Any] = {}

    def features(self, hops: float) -> Tensor | Sparse:
        """The features of the nodes within `hops`."""
        return self._rows("features", self.inputs.features, hops)

    def is_features(self, x: Tensor | Sparse) -> bool:
        """Whether it is what `features` gave, with no dropout."""
        return x is self._kept.get(key := ("features", x.shape[0], x.shape[0]), self.inputs.kept.get(key))

    def constant(self, hops: float) -> Constant:
        """The same as `features`, for products."""
        return self._constant(self.features(hops))

    def product(self, x: Tensor | Sparse, weight: Tensor) -> Tensor:
        return self._constant(x) @ weight if self.is_features(x) else product(x, weight)

    def propagated(self, propagation: Propagation, hops: float, features: Tensor) -> Constant:
        """P X for the nodes within `hops`. It is computed once, for all epochs and all trials."""
        rows = self._within(hops)
        return self._keep(
            (propagation, Constant),
            rows,
            rows,
            lambda: Constant(self.block(propagation, hops, features) @ features),
        )

    def maximum(self, x: Tensor | Sparse, hops: float) -> Tensor | Sparse:
        """For each node within `hops`, the maximum of its neighbours' rows. That of the features is kept."""
        if self.is_features(x):
            return self._rows("maxima", self.inputs.maxima, hops)
        assert isinstance(x, Tensor)
        return self.block(Propagation.MEAN, hops, x).maximum(x)

    def block(self, propagation: Propagation, hops: float, x: Tensor | Sparse) -> Sparse:
        """The part of a propagation matrix that takes the rows of `x` to the nodes within `hops`."""
        rows, columns = self._within(hops), self._nodes_of(x)

        def build() -> Sparse:
            matrix = propagation.matrix(self.inputs.adjacency, self.inputs.edges)
            if len(rows) < len(self._all):
                matrix = matrix[rows]
            if len(columns) < len(self._all):
                matrix = matrix[:, columns]
            return Sparse.from_scipy(matrix, self.inputs.device)

        return self._keep(propagation, rows, columns, build)

    def narrow(self, x: Tensor, hops: float) -> Tensor:
        """The rows of `x` for the nodes within `hops`."""
        rows, columns = self._within(hops), self._nodes_of(x)

        def build() -> Sparse:
            entries = np.ones(len(rows)), np.searchsorted(columns, rows), np.arange(len(rows) + 1)
            return Sparse.from_scipy(sparse.csr_array(entries, shape=(len(rows), len(columns))), x.device)

        return x if len(rows) == len(columns) else self._keep("narrow", rows, columns, build) @ x

    def _constant(self, features: Tensor | Sparse) -> Constant:
        nodes = self._nodes_of(features)
        return self._keep(Constant, nodes, nodes, lambda: Constant(features))

    def _rows(self, kind: str, matrix: np.ndarray | sparse.csr_array, hops: float) -> Tensor | Sparse:
        nodes = self._within(hops)

        def build() -> Tensor | Sparse:
            rows = matrix if len(nodes) == len(self._all) else matrix[nodes]
            if isinstance(rows, sparse.csr_array):
                return Sparse.from_scipy(rows, self.inputs.device)
            return torch.as_tensor(rows, dtype=torch.float32, device=self.inputs.device).contiguous()

        return self._keep(kind, nodes, nodes, build)

    def _within(self, hops: float) -> np.ndarray:
        if hops == EVERYWHERE:
            return self._all
        while len(self._levels) <= hops:
            reached = np.zeros(len(self._all), dtype=bool)
            reached[self._levels[-1]] = True
            if not reached.all():
                reached[self.inputs.adjacency[self._levels[-1]].indices] = True
            self._levels.append(self._all if reached.mean() > _WHOLE_ABOVE else np.flatnonzero(reached))
        return self._levels[int(hops)]

    def _nodes_of(self, x: Tensor | Sparse) -> np.ndarray:
        return next(nodes for nodes in (self._all, *self._levels) if len(nodes) == x.shape[0])

    def _keep[T](self, kind: Hashable, rows: np.ndarray, columns: np.ndarray, build: Callable[[], T]) -> T:
        kept = self.inputs.kept if len(rows) == len(self._all) else self._kept
        key = kind, len(rows), len(columns)
        if key not in kept:
            kept[key] = build()
        return kept[key]
