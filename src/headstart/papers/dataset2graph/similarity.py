"""From a table to its similarity graph (sections 3.1.1 to 3.1.3).

A graph is a symmetric (n, n) array of weights, 0 where there is no edge. It is made of a sample of the rows.
"""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from sklearn.impute import KNNImputer

from headstart.clustering.columns import EncodedTable
from headstart.errors import InputError

THRESHOLD = 0.6
_MOST_MISSING = 0.3
_IMPUTING_NEIGHBOURS = 10


def prepared(reading: EncodedTable, rows: np.ndarray) -> tuple[np.ndarray, int]:
    """(n, e) these rows, imputed, with each column spanning a length of 1, and how many columns there are.

    Ids and constants are out already. The paper has only numbers; categories here are 1 apart.
    """
    cells, levels = reading.cells[rows], np.array([len(f.categories or ()) for f in reading.plan.features])
    low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
    kept = (np.isnan(reading.cells).mean(axis=0) <= _MOST_MISSING) & (high > low)
    if not kept.any():
        raise InputError(
            "Dataset2Graph needs a column that varies and has at most 30% missing. Use another --strategy."
        )
    numeric = kept & (levels == 0)
    blocks = [
        (cells[:, [column]] == np.arange(levels[column])) / np.sqrt(2)
        for column in np.flatnonzero(kept & ~numeric)
    ]
    points = np.hstack([(cells[:, numeric] - low[numeric]) / (high - low)[numeric], *blocks])
    if np.isnan(points).any():
        points = KNNImputer(n_neighbors=_IMPUTING_NEIGHBOURS).fit_transform(points)
    return points, int(kept.sum())


def similarity_graph(points: np.ndarray, columns: int) -> np.ndarray:
    """w = 1 - d / sqrt(m), for m columns. A weight of 0 is raised a little, so the graph is complete."""
    return squareform((1 - pdist(points) / np.sqrt(columns)).clip(1e-6))


def spanning_tree(graph: np.ndarray) -> np.ndarray:
    """(n, n) whether each edge is in the maximum spanning tree."""
    tree = minimum_spanning_tree(-graph).toarray() != 0
    return tree | tree.T


def thresholded(graph: np.ndarray, threshold: float = THRESHOLD) -> np.ndarray:
    """The edges of at least this weight, and those of the maximum spanning tree, which keeps it connected."""
    return graph * ((graph >= threshold) | spanning_tree(graph))
