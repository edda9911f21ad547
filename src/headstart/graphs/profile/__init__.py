"""The profile of a graph: named numbers by which it is compared with the graphs that we know."""

import math

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Matrix
from headstart.graphs.profile.attributes import class_similarities, edge_similarities, unit_rows
from headstart.graphs.profile.classes import class_degrees, class_sizes
from headstart.graphs.profile.homophily import homophily_measures
from headstart.graphs.profile.invariants import canonical_order, structure_key, unweighted
from headstart.graphs.profile.names import CROSS_RF_DESCRIPTORS, KBG_STATISTICS
from headstart.graphs.profile.neighbourhoods import local_statistics
from headstart.graphs.profile.topology import global_statistics

__all__ = ["CROSS_RF_DESCRIPTORS", "KBG_STATISTICS", "describe", "structure_key"]


def describe(
    adjacency: sparse.csr_array, features: Matrix, labels: np.ndarray, *, edge_features: int = 0
) -> dict[str, float]:
    """The `KBG_STATISTICS`, the `CROSS_RF_DESCRIPTORS` and `labelled_nodes`, where they are defined.

    Time and memory are about linear in the input. Samples are drawn with a fixed seed after the nodes
    are put in an order that follows from the structure, so renumbering them hardly changes the result.

    Args:
        adjacency: (n, n) symmetric, without loops. Weights are ignored.
        features: (n, d), dense or sparse. d may be 0.
        labels: (n,) class indices, `UNLABELLED` where unknown. The caller hides the test labels.
        edge_features: How many features each edge has.
    """
    order = canonical_order(adjacency)
    adjacency = unweighted(adjacency)[order][:, order]
    adjacency.sort_indices()
    directions = unit_rows(features, order)
    labels = labels[order]

    # An undefined number arises as 0 / 0 and is dropped below.
    with np.errstate(divide="ignore", invalid="ignore"):
        numbers = {
            "node_feature": features.shape[1],
            "edge_feature": edge_features,
            **global_statistics(adjacency),
            **local_statistics(adjacency),
            **class_sizes(labels),
            **class_degrees(adjacency, labels),
            **homophily_measures(adjacency, labels),
            **edge_similarities(adjacency, directions),
            **class_similarities(directions, labels),
        }
    return {name: float(value) for name, value in numbers.items() if math.isfinite(value)}
