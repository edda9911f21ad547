"""What a graph's structure says about it, whatever the order of its nodes."""

import hashlib

import numpy as np
from scipy import sparse

REFINEMENTS = 3


def unweighted(adjacency: sparse.csr_array, dtype: type = np.int8) -> sparse.csr_array:
    """The same edges with weight 1. The index arrays are shared, so do not change the result in place."""
    ones: np.ndarray = np.ones(adjacency.nnz, dtype)
    return sparse.csr_array((ones, adjacency.indices, adjacency.indptr), shape=adjacency.shape)


def degrees(adjacency: sparse.csr_array) -> np.ndarray:
    """(n,) the number of neighbours of each node, as int64 so that products do not overflow."""
    return np.diff(adjacency.indptr).astype(np.int64)


def canonical_order(adjacency: sparse.csr_array) -> np.ndarray:
    """(n,) a pseudo-random order of the nodes. Only those that look alike stay in their input order."""
    return np.argsort(_colours(adjacency), kind="stable")


def structure_key(adjacency: sparse.csr_array) -> str:
    """16 hex digits that recognise a graph, whatever its node order, weights and isolated nodes.

    Isomorphic graphs share a key. So do the few others that colour refinement cannot tell apart, such
    as regular graphs of one size and degree. Packs store keys, so the recipe must not change.
    """
    colours = np.sort(_colours(adjacency)[degrees(adjacency) > 0])
    return hashlib.blake2b(colours.astype("<u8").tobytes(), digest_size=8).hexdigest()


def _colours(adjacency: sparse.csr_array) -> np.ndarray:
    """(n,) Weisfeiler-Leman hashes, from the degrees. Sums wrap, and so are exact in any order."""
    neighbours = unweighted(adjacency, np.uint64)
    colours = _scramble(degrees(adjacency).astype(np.uint64))
    for _ in range(REFINEMENTS):
        colours = _scramble(_scramble(colours) + neighbours @ colours)
    return colours


def _scramble(x: np.ndarray) -> np.ndarray:
    """The SplitMix64 mixing function."""
    x = x + 0x9E3779B97F4A7C15
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)
