"""Generated graphs whose labels follow rules that no linear model can. Few real ones here do."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from headstart import read_graph

NODES = 5000


def _plane(rng, neighbours):
    """Points in a square, each joined to its nearest."""
    points = rng.random((NODES, 2))
    nearest = KDTree(points).query(points, neighbours + 1)[1][:, 1:]
    return _adjacency(np.arange(NODES).repeat(neighbours), nearest.ravel())


def _uneven(rng):
    """Random edges, with degrees that vary widely."""
    return _adjacency(rng.integers(NODES, size=3 * NODES), (NODES * rng.random(3 * NODES) ** 2).astype(int))


def _adjacency(sources, targets):
    edges = sparse.csr_array((1.0 * (sources != targets), (sources, targets)), shape=(NODES, NODES))
    edges.eliminate_zeros()
    return (edges + edges.T).sign()


def _greatest(adjacency, values):
    return (adjacency * (values - values.min() + 1)).max(axis=1).toarray()


def distance(rng):
    """How many hops away the nearest marked node is."""
    adjacency, marked = _plane(rng, 4), rng.random(NODES) < 0.02
    hops = dijkstra(adjacency, indices=np.flatnonzero(marked), min_only=True).clip(max=12)
    return adjacency, np.column_stack([marked, rng.normal(size=(NODES, 3))]), hops + rng.normal(0, 0.3, NODES)


def extremes(rng):
    """Whether one neighbour stands out, in a way that depends on the node's own columns."""
    adjacency, x = _uneven(rng), rng.normal(size=(NODES, 12))
    risk = np.where(x[:, 0] > 0, _greatest(adjacency, x[:, 1]), _greatest(adjacency, -x[:, 2]))
    return adjacency, x, (risk + 0.5 * (x[:, 3] > 1) + rng.normal(0, 0.3, NODES) > np.quantile(risk, 0.8)) * 1


def _taught(rng, adjacency, layers, outputs):
    """The outputs of a random residual network."""
    x = hidden = rng.normal(size=(NODES, 8))
    degrees = adjacency.sum(axis=1).clip(1)[:, None]
    for _ in range(layers):
        change = np.maximum(
            np.hstack([hidden, 2 * (adjacency @ hidden) / degrees]) @ rng.normal(size=(16, 8)), 0
        )
        hidden = hidden + (change - change.mean(axis=0)) / change.std(axis=0)
        hidden /= hidden.std(axis=0)
    return adjacency, x, hidden @ rng.normal(size=(8, outputs)) + rng.normal(0, 0.3, (NODES, outputs))


def taught_classes(rng):
    adjacency, x, scores = _taught(rng, _plane(rng, 5), 6, 4)
    return adjacency, x, scores.argmax(axis=1)


def taught_number(rng):
    adjacency, x, scores = _taught(rng, _uneven(rng), 3, 1)
    return adjacency, x, scores[:, 0]


def taught_tags(rng):
    adjacency, x, scores = _taught(rng, _plane(rng, 3), 4, 6)
    return adjacency, x, (scores > np.quantile(scores, 0.8, axis=0)) * 1


def sensors(rng):
    """Most nodes report, with noise, how many of their neighbours are in a hidden state."""
    adjacency, state, reports = _plane(rng, 5), rng.random(NODES) < 0.15, rng.random(NODES) < 0.7
    counts = adjacency @ state + rng.normal(0, 0.3, NODES)
    return adjacency, np.column_stack([reports, reports * counts]), state * 1


# Each has its family and its metric. Sensors are too like Minesweeper to be known where that is left out.
RULES = {
    distance: ("generated_rules", "r2"),
    extremes: ("generated_rules", "roc-auc"),
    taught_classes: ("generated_networks", "accuracy"),
    taught_number: ("generated_networks", "r2"),
    taught_tags: ("generated_networks", "average-precision"),
    sensors: ("minesweeper", "roc-auc"),
}


def generate(rule):
    adjacency, x, y = rule(np.random.default_rng(0))
    with TemporaryDirectory() as folder:
        file = Path(folder, f"{rule.__name__}.npz")
        np.savez(file, edge_index=np.stack(adjacency.nonzero()), x=x, y=y)
        return read_graph(file)
