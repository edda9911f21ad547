"""What is predicted about. Labels and predictions have a row for each example, and features for each node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.graphs.graph import Graph
from headstart.tables.names import listed


@dataclass(frozen=True, eq=False)
class Examples:
    """The ascending positions of the `nodes` that are predicted, in a graph of `count` nodes."""

    nodes: np.ndarray
    count: int

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        return cls(np.flatnonzero(graph.examples), len(graph.ids))

    def __len__(self) -> int:
        return len(self.nodes)

    def readout(self, by_node: np.ndarray) -> np.ndarray:
        """A row for each example, from a row for each node."""
        return by_node if len(self) == self.count else by_node[self.nodes]

    def spread(self, by_example: np.ndarray) -> np.ndarray:
        """The transpose of `readout`. Other nodes get zeros."""
        if len(self) == self.count:
            return by_example
        by_node = np.zeros((self.count, *by_example.shape[1:]), by_example.dtype)
        by_node[self.nodes] = by_example
        return by_node

    def rows_of(self, nodes: np.ndarray) -> np.ndarray:
        """The positions among the examples of nodes that are examples."""
        return np.searchsorted(self.nodes, nodes)

    def rows_with(self, graph: Graph, ids: Sequence[str]) -> np.ndarray:
        """The positions of the examples with the ids of `--only`."""
        own = pa.array(self.readout(graph.ids), pa.large_string())
        rows = pc.index_in(pa.array(ids, pa.large_string()), own).fill_null(-1).to_numpy()
        if absent := [name for name, row in zip(ids, rows, strict=True) if row < 0]:
            raise InputError(
                f"--only names {listed(absent, 5)}, and {graph.name} has no such node to predict."
            )
        return rows

    def keys(self, graph: Graph) -> np.ndarray:
        """Their ids. Whole numbers are integers, unless the graph stored them as text."""
        ids = self.readout(graph.ids)
        texts = pa.array(ids, pa.large_string())
        if graph.text_ids or pc.match_substring_regex(texts, r"^(0|-?[1-9]\d{0,17})$").false_count:
            return ids
        return texts.cast(pa.int64()).to_numpy().copy()
