"""Partitions that are read off a linkage tree."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster import hierarchy

from headstart.clustering.geometry import Geometry


def splits(tree: np.ndarray, smallest: int) -> np.ndarray:
    """The rows of the merges that join two groups of at least `smallest` points, the highest first."""
    sizes = np.append(np.ones(len(tree) + 1), tree[:, 3])
    return np.flatnonzero((sizes[tree[:, :2].astype(int)].min(axis=1) >= smallest) & (tree[:, 2] > 0))[::-1]


def cuts(tree: np.ndarray, smallest: int) -> Iterator[np.ndarray]:
    """The labels after each of `splits` in turn, so with 2, 3, ... clusters.

    Points that break away in smaller groups on the way down are -1, so outliers use up no cluster.
    """
    count, order = len(tree) + 1, hierarchy.leaves_list(tree)
    children, sizes = tree[:, :2].astype(int).tolist(), [1] * count + tree[:, 3].astype(int).tolist()
    # The points under a node are a run of `order`.
    starts = [0] * len(sizes)
    for row in range(count - 2, -1, -1):
        left, right = children[row]
        starts[left], starts[right] = starts[count + row], starts[count + row] + sizes[left]
    labels = np.zeros(count, dtype=int)
    for new, row in enumerate(splits(tree, smallest), 1):
        old = labels[order[starts[count + row]]]
        labels = np.where(labels == old, -1, labels)
        for node, label in zip(children[row], (old, new), strict=True):
            labels[order[starts[node] : starts[node] + sizes[node]]] = label
        yield labels


def dbscan(geometry: Geometry, radius: float, min_samples: int) -> np.ndarray:
    """DBSCAN's labels, -1 for noise. A border point joins its nearest core point.

    Core points are connected exactly where the single-linkage tree of mutual reachability is no higher than
    the radius (Campello et al. 2013), so one tree serves every radius.
    """
    core = geometry.core_distances(min_samples) <= radius
    groups = hierarchy.fcluster(geometry.tree("single", min_samples), radius, "distance")
    labels = np.full(len(core), -1)
    labels[core] = np.unique(groups[core], return_inverse=True)[1]
    if core.any() and not core.all():
        to_core = geometry.distances[~core][:, core]
        labels[~core] = np.where(to_core.min(axis=1) <= radius, labels[core][to_core.argmin(axis=1)], -1)
    return labels
