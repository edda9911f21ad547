"""The features of one node, made again from the edges around it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from headstart.graphs.reading.encoding import Encoding
from headstart.graphs.reading.features import Parts, plain_numbers, sums
from headstart.graphs.reading.listing import Listing
from headstart.tables import dates

# A node's features rest on its own edges, and a few on those of its partners. Of those a sample will do.
_MOST_OF_PARTNERS = 20_000


@dataclass(frozen=True, eq=False)
class Around:
    """A listing cut down to the surroundings of a `node`. `nodes` are their positions in the whole."""

    listing: Listing
    encoding: Encoding
    nodes: np.ndarray
    node: int

    @classmethod
    def node_of(cls, listing: Listing, encoding: Encoding, node: int) -> Self:
        rows = (listing.ends == node).any(axis=0)
        further = np.flatnonzero(np.isin(listing.ends, listing.ends[:, rows]).any(axis=0))
        rows[np.random.default_rng(0).permutation(further)[:_MOST_OF_PARTNERS]] = True
        nodes = np.union1d(listing.ends[:, rows], [node])
        if clock := encoding.edge_times:  # Windows end at the last of all edges.
            times = dates.seconds(listing.edges.pick(clock.name, ""))
            latest = float(np.fmax.reduce(times, initial=clock.latest))
            encoding = replace(encoding, edge_times=replace(clock, latest=latest))
        return cls(
            _among(_with_edges(listing, rows), nodes), encoding, nodes, int(np.searchsorted(nodes, node))
        )

    def features(self, without: int | None = None) -> np.ndarray:
        """(d,) the node's, as they are or without its edges to a node of the whole."""
        listing, encoding = self.listing, self.encoding
        if without is not None:
            pair = np.sort([self.node, np.searchsorted(self.nodes, without)])
            listing = _with_edges(listing, (np.sort(listing.ends, axis=0) != pair[:, None]).any(axis=0))
        parts = Parts(
            listing, encoding, plain_numbers(listing, encoding.nodes), sums(listing, encoding.edges)
        )
        return sparse.csr_array(parts.joined(encoding.derived_scaling)[[self.node]]).toarray()[0]


def _with_edges(listing: Listing, rows: np.ndarray) -> Listing:
    timeline = listing.timeline and replace(listing.timeline, edges=listing.timeline.edges[rows])
    return replace(listing, ends=listing.ends[:, rows], edges=listing.edges.where(rows), timeline=timeline)


def _among(listing: Listing, nodes: np.ndarray) -> Listing:
    """For ascending nodes that include all the ends. Labels are dropped."""
    wanted, timeline = np.isin(np.arange(len(listing.ids)), nodes), listing.timeline
    return Listing(
        origin=listing.origin,
        ids=listing.ids.take(nodes),
        ends=np.searchsorted(nodes, listing.ends),
        edges=listing.edges,
        undirected=listing.undirected,
        nodes=listing.nodes and listing.nodes.where(wanted),
        matrix=None if listing.matrix is None else listing.matrix[wanted[: listing.matrix.shape[0]]],
        timeline=timeline and replace(timeline, nodes=timeline.nodes[nodes], born=timeline.born[nodes]),
    )
