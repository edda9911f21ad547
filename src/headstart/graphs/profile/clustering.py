"""Clustering coefficients: the share of a node's pairs of neighbours (its wedges) that an edge closes."""

import numpy as np
from scipy import sparse

from headstart.graphs.profile.blocks import blocks
from headstart.graphs.profile.invariants import degrees

EXACT_STEPS = 100_000_000  # about a second
EXACT_STEPS_PER_EDGE = 100
SAMPLED_WEDGES = 250_000  # a standard error of at most 0.001
SAMPLED_WEDGES_PER_NODE = 64


def average_clustering(adjacency: sparse.csr_array) -> float:
    """The mean coefficient, counting 0 for a node without wedges. Sampled above `EXACT_STEPS`."""
    upward = _orient(adjacency)
    if _steps(upward) <= EXACT_STEPS:
        return _exact(adjacency, upward).mean()
    nodes = np.arange(SAMPLED_WEDGES) * adjacency.shape[0] // SAMPLED_WEDGES
    return _sampled(adjacency, nodes, wedges=1).mean()


def clustering(adjacency: sparse.csr_array) -> np.ndarray:
    """(n,) each node's coefficient. Sampled only where a graph is both large and dense."""
    upward = _orient(adjacency)
    if _steps(upward) <= max(EXACT_STEPS, EXACT_STEPS_PER_EDGE * upward.nnz):
        return _exact(adjacency, upward)
    return _sampled(adjacency, np.arange(adjacency.shape[0]), SAMPLED_WEDGES_PER_NODE)


def _orient(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Each edge once, towards its end of higher degree. No row then exceeds sqrt(2m), hubs included."""
    degree = degrees(adjacency)
    rank = np.empty(len(degree), adjacency.indices.dtype)
    rank[np.argsort(degree, kind="stable")] = np.arange(len(degree))
    is_upward = np.repeat(rank, degree) < rank[adjacency.indices]
    upward = sparse.csr_array((is_upward, adjacency.indices, adjacency.indptr), adjacency.shape, copy=True)
    upward.eliminate_zeros()
    return upward


def _steps(upward: sparse.csr_array) -> int:
    """How many entries `_exact` reads."""
    out = degrees(upward)
    return int(out @ (out + np.bincount(upward.indices, minlength=len(out))))


def _exact(adjacency: sparse.csr_array, upward: sparse.csr_array) -> np.ndarray:
    """Finds each triangle once, as a node that both ends of its lowest edge point to."""
    out = degrees(upward)
    low, middle = np.repeat(np.arange(len(out)), out), upward.indices
    triangles = np.zeros(len(out), np.int64)
    for block in blocks(out[low] + out[middle]):
        tops = upward[low[block]].multiply(upward[middle[block]])
        np.add.at(triangles, low[block], degrees(tops))
        np.add.at(triangles, middle[block], degrees(tops))
        np.add.at(triangles, tops.indices, 1)
    degree = degrees(adjacency)
    return 2 * triangles / np.maximum(degree * (degree - 1), 1)


def _sampled(adjacency: sparse.csr_array, nodes: np.ndarray, wedges: int) -> np.ndarray:
    """The closed share of `wedges` random wedges at each of `nodes` (Schank and Wagner, 2005)."""
    rng = np.random.default_rng(0)
    n = adjacency.shape[0]
    edges = np.repeat(np.arange(n) * n, degrees(adjacency))
    edges += adjacency.indices
    edges.sort(kind="stable")  # linear when the rows are sorted already

    has_wedges = degrees(adjacency)[nodes] > 1
    start, degree = adjacency.indptr[nodes[has_wedges]], degrees(adjacency)[nodes[has_wedges]]
    closed = np.zeros(len(nodes))
    for _ in range(wedges):
        first = rng.integers(degree)
        second = (first + rng.integers(1, degree)) % degree
        wanted = adjacency.indices[start + first].astype(np.int64) * n + adjacency.indices[start + second]
        closed[has_wedges] += edges.take(np.searchsorted(edges, wanted), mode="clip") == wanted
    return closed / wedges
