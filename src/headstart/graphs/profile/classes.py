"""The classes that have labelled members, and how well connected those are."""

import numpy as np
from scipy import sparse

from headstart.graphs.profile.invariants import degrees
from headstart.supervised.target import UNLABELLED


def members(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labelled nodes, the class of each renumbered to skip empty classes, and the class sizes."""
    nodes = np.flatnonzero(labels != UNLABELLED)
    _, classes, sizes = np.unique(labels[nodes], return_inverse=True, return_counts=True)
    return nodes, classes, sizes


def class_sizes(labels: np.ndarray) -> dict[str, float]:
    """How many nodes have a label, and how many classes they show."""
    nodes, _, sizes = members(labels)
    return {"labelled_nodes": len(nodes), "num_classes": len(sizes) or np.nan}


def class_degrees(adjacency: sparse.csr_array, labels: np.ndarray) -> dict[str, float]:
    """Degrees of the positive class, each class in turn. Unlabelled neighbours count too."""
    nodes, classes, sizes = members(labels)
    if len(nodes) == 0:
        return {}
    degree = degrees(adjacency)[nodes]
    weights = 1 / sizes[classes]
    return {
        "positive_average_degree": np.average(degree, weights=weights),
        "positive_degree_above_1": np.average(degree > 1, weights=weights),
        "positive_degree_above_2": np.average(degree > 2, weights=weights),
    }
