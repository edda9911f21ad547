"""How labels go with edges (Platonov et al., 2023), estimated from the edges with both ends labelled.

With every node labelled these are the textbook values. With fewer, they estimate those values, taking
the labelled nodes for a random sample.
"""

import numpy as np
from scipy import sparse

from headstart.graphs.profile.classes import members
from headstart.graphs.profile.invariants import degrees

MIN_LABELLED_EDGES = 30


def homophily_measures(adjacency: sparse.csr_array, labels: np.ndarray) -> dict[str, float]:
    """Every measure that needs labelled edges, or none if there are under `MIN_LABELLED_EDGES`."""
    nodes, classes, sizes = members(labels)
    labelled = adjacency[nodes][:, nodes].tocoo()
    if labelled.nnz < 2 * MIN_LABELLED_EDGES:
        return {}
    classes = classes.astype(np.int32)
    source, target = classes[labelled.row], classes[labelled.col]
    # mixing[j, k] counts the edge ends in class j that meet class k.
    mixing = sparse.csr_array((np.ones(labelled.nnz), (source, target)), shape=(len(sizes), len(sizes)))
    return {
        "node_homophily": _node_homophily(
            agreeing=np.bincount(labelled.row[source == target], minlength=len(nodes)),
            seen=np.bincount(labelled.row, minlength=len(nodes)),
            degree=degrees(adjacency)[nodes],
        ),
        "label_informativeness": _label_informativeness(mixing, coverage=labelled.nnz / adjacency.nnz),
        **_agreement(mixing, sizes),
    }


def _node_homophily(agreeing: np.ndarray, seen: np.ndarray, degree: np.ndarray) -> float:
    """The mean share of a node's neighbours that agree with it, from its `seen` (labelled) ones.

    Hubs are likelier to have a labelled neighbour, so nodes are weighted by the inverse of that chance.
    """
    usable = seen > 0
    chance = 1 - (1 - seen.sum() / degree.sum()) ** degree[usable]
    return np.average(agreeing[usable] / seen[usable], weights=1 / chance)


def _agreement(mixing: sparse.csr_array, sizes: np.ndarray) -> dict[str, float]:
    """Scores of the mixing matrix as if it were a classifier's confusion matrix."""
    inside, ends = mixing.diagonal(), mixing.sum(axis=1)
    accuracy = inside.sum() / ends.sum()
    chance = np.square(ends / ends.sum()).sum()

    seen = ends > 0
    recall = inside[seen] / ends[seen]
    share = sizes[seen] / sizes.sum()

    paired = sizes > 1
    pair_share = sizes[paired] * (sizes[paired] - 1) / (sizes.sum() * (sizes.sum() - 1))
    presence = inside[paired] / ends.sum() / pair_share
    return {
        "edge_homophily": accuracy,
        "adjusted_homophily": (accuracy - chance) / (1 - chance),
        # The divisor is the C - 1 of Lim et al. (2021) when every class has a labelled edge.
        "class_homophily": np.maximum(recall - share, 0).sum() / (1 - share).sum(),
        "balanced_accuracy": recall.mean(),
        "adjusted_accuracy": (len(sizes) * recall.mean() - 1) / (len(sizes) - 1),
        "positive_edge_presence": presence.sum() / paired.sum(),
    }


def _label_informativeness(mixing: sparse.csr_array, coverage: float) -> float:
    """I(y_u; y_v) / H(y_u) = 2 - H(y_u, y_v) / H(y_u), for a random edge (u, v)."""
    inside, ends = mixing.diagonal(), mixing.sum(axis=1)
    if np.count_nonzero(ends) < 2:
        return np.nan
    # The sample is of edges, not of their ends: count each once, and add one bit for its direction.
    between = sparse.triu(mixing, k=1).data
    joint = _entropy(np.concatenate([inside / 2, between]), coverage) + 2 * between.sum() / ends.sum()
    return np.clip(2 - joint / _entropy(ends, coverage), 0, 1)


def _entropy(counts: np.ndarray, coverage: float) -> float:
    """The entropy in bits of a population, from the counts in a share `coverage` of it.

    The plain estimate is too low in a small sample, which would make sparse labels look informative.
    The jackknife (Zahl, 1977) corrects it, in proportion to the share that was not seen.
    """
    counts = counts[counts > 0]

    def information(n: np.ndarray) -> np.ndarray:
        return np.log2(n) + (1 - coverage) * (n - 1) * np.log2(n / np.maximum(n - 1, 1))

    return information(counts.sum()) - np.average(information(counts), weights=counts)
