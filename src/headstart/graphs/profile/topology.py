"""Statistics of the whole graph that need neither features nor labels, as NetworkX defines them."""

import numpy as np
from scipy import sparse

from headstart.graphs.profile.clustering import average_clustering
from headstart.graphs.profile.invariants import degrees, unweighted

POWER_ITERATIONS = 200
POWER_TOLERANCE = 1e-6
POWER_ENTRIES = 500_000_000  # read in all iterations together: about two seconds


def global_statistics(adjacency: sparse.csr_array) -> dict[str, float]:
    """Sizes, connectivity and mean centralities of a graph with at least one node."""
    from scipy.sparse.csgraph import connected_components  # loads scipy.linalg, which is slow

    n = adjacency.shape[0]
    adjacency = unweighted(adjacency, np.float64)
    density = adjacency.nnz / (n * (n - 1)) if n > 1 else np.nan
    return {
        "node_count": n,
        "edge_count": adjacency.nnz // 2,
        "density": density,
        # In a symmetric matrix the strong components are the components, and they need no transpose.
        "connected_components": connected_components(adjacency, connection="strong", return_labels=False),
        "average_degree": adjacency.nnz / n,
        "average_degree_centrality": density,
        "average_clustering_coefficient": average_clustering(adjacency),
        "average_eigenvector_centrality": _eigenvector_centrality(adjacency).mean(),
        "degree_assortativity": _degree_assortativity(adjacency),
    }


def _eigenvector_centrality(adjacency: sparse.csr_array) -> np.ndarray:
    """(n,) the leading eigenvector, of length 1, by power iteration on A + I.

    The start and the stopping rule are NetworkX's, because the published values depend on them.
    """
    n = adjacency.shape[0]
    x = np.full(n, 1 / n)
    for _ in range(min(POWER_ITERATIONS, max(POWER_ENTRIES // max(adjacency.nnz, 1), 10))):
        previous, x = x, _unit(x + adjacency @ x)
        if np.abs(x - previous).mean() < POWER_TOLERANCE:
            return x
    # Around a large star the iterates swing from one side of the answer to the other.
    return _unit(x + previous)


def _unit(x: np.ndarray) -> np.ndarray:
    return x / np.sqrt(np.square(x).sum())


def _degree_assortativity(adjacency: sparse.csr_array) -> float:
    """Pearson's correlation of the degrees at the two ends of an edge (Newman, 2002)."""
    degree = degrees(adjacency)
    centred = degree - (degree @ degree) / degree.sum()
    return (centred * (adjacency @ centred)).sum() / (degree * centred**2).sum()
