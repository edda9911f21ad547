"""Path statistics, too dear on a whole graph, as means over small two-hop subgraphs."""

import numpy as np
from scipy import sparse

from headstart.graphs.profile.invariants import degrees

SUBGRAPHS = 64
MAX_NODES = 96
MAX_NEIGHBOURS = 32  # so that a hub leaves room for its second hop


def local_statistics(adjacency: sparse.csr_array) -> dict[str, float]:
    """The `local_*` statistics, around up to `SUBGRAPHS` different nodes that have an edge."""
    rng = np.random.default_rng(0)
    centres = _at_most(SUBGRAPHS, np.flatnonzero(degrees(adjacency)), rng)
    if len(centres) == 0:
        return {}
    subgraphs = (_two_hops(adjacency, centre, rng) for centre in centres)
    measured = [_measure(adjacency[nodes][:, nodes].toarray()) for nodes in subgraphs]
    return {name: sum(numbers[name] for numbers in measured) / len(measured) for name in measured[0]}


def _at_most(count: int, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return nodes if len(nodes) <= count else rng.choice(nodes, count, replace=False)


def _two_hops(adjacency: sparse.csr_array, centre: int, rng: np.random.Generator) -> np.ndarray:
    """The centre, some of its neighbours and some of theirs: at most `MAX_NODES`, all connected."""
    neighbours = adjacency.indices[adjacency.indptr[centre] : adjacency.indptr[centre + 1]]
    first = _at_most(MAX_NEIGHBOURS, neighbours, rng)
    reached = np.zeros(adjacency.shape[0], bool)
    reached[adjacency[first].indices] = True
    reached[first] = reached[centre] = False
    second = _at_most(MAX_NODES - 1 - len(first), np.flatnonzero(reached), rng)
    return np.concatenate([[centre], first, second])


def _measure(subgraph: np.ndarray) -> dict[str, float]:
    """NetworkX's statistics of a connected graph, from its dense (k, k) adjacency with k >= 2."""
    k = len(subgraph)
    edges = subgraph.astype(np.float32)
    degree = edges.sum(axis=1, dtype=float)
    closed_wedges = (edges @ edges * edges).sum(axis=1)

    distance = np.zeros((k, k), int)
    reached = np.eye(k, dtype=bool)
    while not reached.all():
        distance += ~reached
        reached |= reached @ edges > 0

    path_length = distance.sum() / (k * (k - 1))
    return {
        "local_average_clustering_coefficient": np.mean(closed_wedges / np.maximum(degree * (degree - 1), 1)),
        # Every shortest path of length d passes through d - 1 nodes, so the mean needs no path counts.
        "local_average_betweenness_centrality": (path_length - 1) / max(k - 2, 1),
        "local_average_closeness_centrality": np.mean((k - 1) / distance.sum(axis=1)),
        "local_average_shortest_path_length": path_length,
        "local_graph_diameter": distance.max(),
    }
