"""The three ways of merging nodes (section 3.1.3). Each orders a graph's edges for contraction."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

_KEPT_EIGENVECTORS = 10
_TEST_VECTORS = 10
_SWEEPS = 30


def heavy_edge(graph: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Nodes, in random order, offer their edges, the heaviest first (Karypis and Kumar 1995)."""
    ends = np.argwhere(graph)
    return ends[np.lexsort((-graph[*ends.T], rng.permutation(len(graph))[ends[:, 0]]))]


def algebraic_distance(graph: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The closest ends first, after Jacobi over-relaxation of random vectors (Chen and Safro 2011)."""
    ends = np.argwhere(np.triu(graph))
    mean = graph / graph.sum(axis=1, keepdims=True)
    vectors = rng.random((len(graph), _TEST_VECTORS))
    for _ in range(_SWEEPS):
        vectors = (vectors + mean @ vectors) / 2
    vectors /= np.ptp(vectors, axis=0).clip(np.finfo(float).tiny)
    distances = np.linalg.norm(vectors[ends[:, 0]] - vectors[ends[:, 1]], axis=1)
    return ends[np.argsort(distances, kind="stable")]


def local_variation(graph: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An edge costs (d_u + d_v) |a_u - a_v|^2 / 2, with A = U Lambda^-1/2 of the Laplacian (Loukas 2019).

    So the merges that least disturb its first eigenvectors come first. They are found anew at each level.
    """
    degrees, ends = graph.sum(axis=1), np.argwhere(np.triu(graph))
    wanted = 1, min(_KEPT_EIGENVECTORS, len(graph) - 1)
    values, vectors = linalg.eigh(np.diag(degrees) - graph, subset_by_index=wanted)
    basis = vectors / np.sqrt(values.clip(1e-12))
    costs = degrees[ends].sum(axis=1) * np.square(basis[ends[:, 0]] - basis[ends[:, 1]]).sum(axis=1) / 2
    return ends[np.argsort(costs, kind="stable")]


COARSENERS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "HE": heavy_edge,
    "AG": algebraic_distance,
    "VA": local_variation,
}


def coarsened(graph: np.ndarray, name: str, nodes: int, rng: np.random.Generator) -> np.ndarray:
    """A connected graph with at most this many nodes. Each level contracts a matching, summing weights."""
    while (size := len(graph)) > nodes:
        groups, matched, merges = np.arange(size), set[int](), 0
        for u, v in COARSENERS[name](graph, rng).tolist():
            if u not in matched and v not in matched:
                groups[v], merges = u, merges + 1
                matched |= {u, v}
                if size - merges == nodes:
                    break
        merge = sparse.csr_array(
            (np.ones(size), (np.unique(groups, return_inverse=True)[1], np.arange(size)))
        )
        graph = merge @ (merge @ graph).T
        np.fill_diagonal(graph, 0)
    return graph
