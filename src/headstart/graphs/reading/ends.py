"""The edges at each node, in one direction, and sums and extremes over them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from headstart.graphs.reading.listing import Listing


@dataclass(frozen=True, eq=False)
class Ends:
    """e ends of listed edges, ordered by their node and then by time.

    Attributes:
        direction: `incoming`, `outgoing`, or blank if edges have none.
        nodes, partners, rows: (e,) the node at this end, that at the other, and the edge's row.
        count: Of all nodes.
    """

    direction: str
    nodes: np.ndarray
    partners: np.ndarray
    rows: np.ndarray
    count: int

    def where(self, wanted: np.ndarray) -> Self:
        return replace(self, nodes=self.nodes[wanted], partners=self.partners[wanted], rows=self.rows[wanted])

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.nodes, minlength=self.count)

    @cached_property
    def pairs(self) -> sparse.csr_array:
        """(n, n) how many edges each node has with each partner."""
        return self.counts(self.partners, self.count)

    def counts(self, codes: np.ndarray, width: int) -> sparse.csr_array:
        """(n, width) how many of each node's ends have each code."""
        starts = np.append(0, self.degrees.cumsum())
        found = sparse.csr_array((np.ones(len(codes), np.float32), codes.copy(), starts), (self.count, width))
        found.sum_duplicates()
        return found

    def total(self, values: np.ndarray) -> np.ndarray:
        """(n,) from a value for each end. NaN counts as 0."""
        return np.bincount(self.nodes, np.where(np.isfinite(values), values, 0), self.count)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(n,) of those that are not NaN, or NaN without any."""
        counts = self.total(np.isfinite(values))
        return self.total(values) / np.where(counts, counts, np.nan)

    def least(self, values: np.ndarray) -> np.ndarray:
        return self._reduced(np.fmin, values)

    def greatest(self, values: np.ndarray) -> np.ndarray:
        return self._reduced(np.fmax, values)

    def _reduced(self, pick: Any, values: np.ndarray) -> np.ndarray:
        found, linked = np.full(self.count, np.nan), self.degrees > 0
        found[linked] = pick.reduceat(values, (self.degrees.cumsum() - self.degrees)[linked])
        return found


def ends_of(listing: Listing, times: np.ndarray | None) -> tuple[Ends, Ends]:
    """The incoming and the outgoing ones. Without directions, both have all.

    In a graph with a timeline, a node has only the edges before its own time.
    """
    order = np.arange(listing.ends.shape[1]) if times is None else np.argsort(times)
    sources, targets = listing.ends[:, order]
    if listing.undirected:
        both = np.column_stack([sources, targets])
        found = _ordered(listing, "", both.ravel(), both[:, ::-1].ravel(), order.repeat(2))
        return found, found
    return (
        _ordered(listing, "incoming", targets, sources, order),
        _ordered(listing, "outgoing", sources, targets, order),
    )


def _ordered(
    listing: Listing, direction: str, nodes: np.ndarray, partners: np.ndarray, rows: np.ndarray
) -> Ends:
    ends = Ends(direction, nodes, partners, rows, len(listing.ids))
    if timeline := listing.timeline:
        ends = ends.where(timeline.edges[rows] < timeline.nodes[nodes])
    # Sorting numbers is several times as quick as a stable sort of their positions.
    count = max(len(ends.nodes), 1)
    return ends.where(np.sort(ends.nodes.astype(np.int64) * count + np.arange(len(ends.nodes))) % count)
