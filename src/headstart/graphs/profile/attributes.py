"""How features go with edges and with labels, by cosine similarity. A zero row is similar to nothing."""

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Matrix
from headstart.graphs.profile.blocks import blocks
from headstart.graphs.profile.classes import members

SAMPLED_EDGES = 20_000
ROUNDING = 1e-5  # of float32 unit vectors: a smaller squared length or variance is zero


def unit_rows(features: Matrix, order: np.ndarray) -> Matrix:
    """(n, d) a float32 copy of `features[order]` whose rows have length 1 or 0."""
    rows = features[order].astype(np.float32, copy=False)
    length = np.sqrt(_row_dots(rows, rows))
    length[length == 0] = 1
    if isinstance(rows, np.ndarray):
        rows /= length[:, None]
    else:
        rows.data /= np.repeat(length, _row_sizes(rows))
    return rows


def edge_similarities(adjacency: sparse.csr_array, directions: Matrix) -> dict[str, float]:
    """The mean of x_u . x_v over edges, and the correlation of the two ends' `directions`.

    The correlation is (E[x_u . x_v] - |E x|^2) / (E |x|^2 - |E x|^2), with x at a random end of an edge.
    """
    if adjacency.nnz == 0 or directions.shape[1] == 0:
        return {}
    source, target = _some_edges(adjacency)
    sizes = _row_sizes(directions)
    similarity = sum(
        _row_dots(directions[source[block]], directions[target[block]]).sum()
        for block in blocks(sizes[source] + sizes[target])
    ) / len(source)

    weights = np.bincount(np.concatenate([source, target]), minlength=len(sizes)) / (2 * len(source))
    mean = _weighted_sums(sparse.csc_array(weights[None]), directions)
    chance = _row_dots(mean, mean)[0]
    variance = (weights * _row_dots(directions, directions)).sum() - chance
    return {
        "attribute_similarity": similarity,
        "attribute_homophily": (similarity - chance) / variance if variance > ROUNDING else np.nan,
    }


def class_similarities(directions: Matrix, labels: np.ndarray) -> dict[str, float]:
    """Similarities within and between a class and the rest, averaged over the classes.

    All follow from each class's sum s of `directions`: its pairs add up to |s|^2 - sum |x|^2.
    """
    nodes, classes, sizes = members(labels)
    if len(nodes) == 0 or directions.shape[1] == 0:
        return {}
    indicator = sparse.csc_array((np.ones(len(nodes)), (classes, nodes)), shape=(len(sizes), len(labels)))
    sums = _weighted_sums(indicator, directions)
    total = sums.sum(axis=0)
    own = indicator @ _row_dots(directions, directions)
    within = _row_dots(sums, sums)
    across = sums @ total - within
    rest = len(nodes) - sizes

    coverage = len(nodes) / len(labels)
    positive_length = _centroid_length(within, own, sizes, coverage)
    negative_length = _centroid_length(total @ total - 2 * across - within, own.sum() - own, rest, coverage)
    between = across / (sizes * rest)
    return {
        "positive_similarity": _mean_cosine((within - own) / (sizes * (sizes - 1))),
        "positive_to_negative_similarity": _mean_cosine(between / negative_length),
        "negative_to_positive_similarity": _mean_cosine(between / positive_length),
    }


def _centroid_length(squared_sum: np.ndarray, own: np.ndarray, n: np.ndarray, coverage: float) -> np.ndarray:
    """The length of a group's mean, from n of its members that make up a share `coverage` of it.

    The mean of a sample is too long, because each member's product with itself (`own`) weighs too much.
    """
    pair = (squared_sum - own) / (n * (n - 1))
    squared = pair + (own / n - pair) * coverage / n
    return np.sqrt(np.where(squared > ROUNDING, squared, np.nan))


def _mean_cosine(estimates: np.ndarray) -> float:
    """The mean over the classes that have an estimate."""
    defined = estimates[np.isfinite(estimates)]
    return np.clip(defined, -1, 1).mean() if len(defined) else np.nan


def _some_edges(adjacency: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The ends of every edge, or of `SAMPLED_EDGES` random ones if there are more."""
    if adjacency.nnz <= 2 * SAMPLED_EDGES:
        return sparse.triu(adjacency).coords
    entries = np.sort(np.random.default_rng(0).integers(adjacency.nnz, size=SAMPLED_EDGES))
    return np.searchsorted(adjacency.indptr, entries, side="right") - 1, adjacency.indices[entries]


def _weighted_sums(weights: sparse.csc_array, rows: Matrix) -> Matrix:
    """weights @ rows in float64, without a float64 copy of all the rows."""
    return sum(weights[:, block] @ rows[block] for block in blocks(_row_sizes(rows)))


def _row_dots(a: Matrix, b: Matrix) -> np.ndarray:
    """(n,) the float64 product of each row of a with the same row of b."""
    if isinstance(a, np.ndarray):
        return np.einsum("ij,ij->i", a, b, dtype=np.float64)
    return a.astype(np.float64).multiply(b).sum(axis=1)


def _row_sizes(rows: Matrix) -> np.ndarray:
    """(n,) how many values each row stores."""
    return np.full(len(rows), rows.shape[1]) if isinstance(rows, np.ndarray) else np.diff(rows.indptr)
