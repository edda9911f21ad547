import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from headstart.graphs.profile import describe


@pytest.fixture(scope="session")
def matrix():
    """Turns a NetworkX graph into an adjacency matrix."""
    return lambda graph: nx.to_scipy_sparse_array(graph, nodelist=sorted(graph), dtype=np.float32)


@pytest.fixture(scope="session")
def profile(matrix):
    """Describes a NetworkX graph, by default without features or labels."""

    def profile(graph, features=None, labels=None):
        n = len(graph)
        return describe(
            matrix(graph),
            np.zeros((n, 0), np.float32) if features is None else np.asarray(features, np.float32),
            np.full(n, -1) if labels is None else np.asarray(labels),
        )

    return profile


@pytest.fixture(scope="session")
def load(shared):
    """Reads a real graph as (adjacency, features, labels)."""

    def load(name):
        with np.load(shared / "graphs" / f"{name}.npz") as file:
            labels = file["y"]
            n = len(labels)
            source, target = file["edge_index"]
            edges = sparse.csr_array((source != target, (source, target)), shape=(n, n))
            if "x_data" in file:
                parts = file["x_data"], file["x_indices"], file["x_indptr"]
                features = sparse.csr_array(parts, shape=tuple(file["x_shape"]))
            else:
                features = file["x"] if "x" in file else np.zeros((n, 0))
        return (edges + edges.T).astype(np.float32), features.astype(np.float32), labels

    return load
