"""Inputs for a GNN on a graph whose nodes have no features."""

import numpy as np
from scipy import sparse

from headstart.graphs.profile.clustering import clustering
from headstart.graphs.profile.invariants import degrees, unweighted

DEGREE_BINS = 12


def structural_features(adjacency: sparse.csr_array) -> np.ndarray:
    """(n, 34) float32 columns that describe each node's surroundings. Weights are ignored.

    Nothing is fitted, and a row depends only on the nodes within three hops, so it stays as it was when
    the graph grows elsewhere. Renumbering the nodes permutes the rows. Both hold up to sampling noise
    where `clustering` has to sample. An isolated node has zeros but for its degree bin.
    The cost is about linear in the edges.
    """
    edges = unweighted(adjacency, np.float64)
    degree = degrees(adjacency)
    size = _log_scale(degree)
    bins = _soft_bins(degree)
    coefficient = clustering(adjacency)

    def around(values: np.ndarray) -> np.ndarray:
        """The mean of `values` over each node's neighbours."""
        return ((edges @ values).T / np.maximum(degree, 1)).T

    neighbour_size = around(size)
    columns = [
        size,
        bins,
        around(bins),
        neighbour_size,
        np.sqrt(np.maximum(around(size**2) - neighbour_size**2, 0)),
        *extremes(adjacency, size),
        around(neighbour_size),
        _log_scale(edges @ degree),  # walks of two steps
        coefficient,
        around(coefficient),
        _log_scale(coefficient * degree * (degree - 1) / 2),  # triangles
    ]
    return np.column_stack([column.astype(np.float32) for column in columns])


def _log_scale(counts: np.ndarray) -> np.ndarray:
    """0 for none, 1 for 15, 2 for 255, 5 for a million."""
    return np.log2(1 + counts) / 4


def _soft_bins(degree: np.ndarray) -> np.ndarray:
    """(n, DEGREE_BINS) weights that sum to 1, shared between the two nearest of 0, 1, 3, 7, 15, ..."""
    position = np.minimum(np.log2(1 + degree), DEGREE_BINS - 1)
    return np.maximum(1 - np.abs(position[:, None] - np.arange(DEGREE_BINS)), 0)


def extremes(adjacency: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """(2, n) the least and the greatest of `values` among each node's neighbours, or 0 without any."""
    linked = np.diff(adjacency.indptr) > 0
    around, starts = np.ascontiguousarray(values).take(adjacency.indices), adjacency.indptr[:-1][linked]
    found = np.zeros((2, len(values)), values.dtype)
    found[:, linked] = np.minimum.reduceat(around, starts), np.maximum.reduceat(around, starts)
    return found
