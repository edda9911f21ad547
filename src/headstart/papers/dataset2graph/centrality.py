"""The five node features (section 3.1.4), by matrix products: the graphs are small, and may be dense."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

FEATURES = "degree", "eigenvector", "betweenness", "closeness", "clustering"


def node_features(graph: np.ndarray) -> np.ndarray:
    """(n, 5) `FEATURES` of a connected graph. Only eigenvector centrality takes the weights."""
    links = (graph > 0).astype(float)
    degrees = links.sum(axis=1)
    hops = shortest_path(sparse.csr_array(links), unweighted=True).astype(int)
    # Power iteration does not settle on a tree, which a sparsified graph may be.
    eigenvector = np.abs(np.linalg.eigh(graph)[1][:, -1])
    closeness = (len(graph) - 1) / hops.sum(axis=1).clip(1)
    clustering = (links @ links * links).sum(axis=1) / (degrees * (degrees - 1)).clip(1)
    return np.column_stack([degrees, eigenvector, _betweenness(links, hops), closeness, clustering])


def _betweenness(links: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """Normalised, by Brandes's algorithm (2001) from all sources at once. Each has a row."""
    size = len(links)
    paths = np.eye(size)
    for distance in range(1, hops.max() + 1):
        paths += (paths * (hops == distance - 1)) @ links * (hops == distance)
    dependency = np.zeros((size, size))
    for distance in range(hops.max(), 1, -1):
        onward = (1 + dependency) / paths * (hops == distance)
        dependency += onward @ links * paths * (hops == distance - 1)
    return dependency.sum(axis=0) / max((size - 1) * (size - 2), 1)
