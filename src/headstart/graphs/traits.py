"""How the nodes to be predicted may differ from the labelled ones. Nothing here reads a class.

A trait gives each node a small whole number, its level, and neighbouring levels are alike.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Graph
from headstart.graphs.profile.invariants import degrees, unweighted

LEVELS = 12
"""No trait has more."""
TWO_HOPS = 5
"""The remoteness of a node that has no known neighbour, but a known node one hop further."""
FEWEST_COMPARED = 20

_KNOWN_SHARES = (0.75, 0.5, 0.25, 0.1, 1e-4)
_WIDER_SHARES = (0.6, 0.45, 0.3, 0.2, 0.12, 0.06, 0.02, 0.005)
_TIE_VECTORS, _TIE_STEPS = 8, 6
_DEGREES = (1, 2, 3, 4, 6, 9, 16, 32, 64, 128, 512)
_FEATURE_LEVELS = 6
_SAMPLE = 4000
_ROWS_AT_ONCE = 65_536
# Two sets differ if their gap is at least this, and would arise by chance once in about 2,000 times.
_LEAST_GAP = 0.1
_CRITICAL = 1.95
# What a node counts for as a stand-in for one of the next level.
_LIKENESS = 0.03
_RAKINGS = 40


def remoteness(graph: Graph, known: np.ndarray) -> np.ndarray:
    """(n,) how far each node lies from the `known` nodes other than itself. Linear in the edges.

    Levels 0 to 4 have ever smaller shares of known neighbours. Then come two hops, up to four, and
    beyond. A known node's distance is not followed past two hops. Nodes that are no examples, such as the
    products between users, pass on their neighbours.
    """
    links = unweighted(graph.adjacency, np.float32)
    counts = links @ known.astype(np.float32)
    share = _known_share(graph, links, known, counts)
    levels = np.digitize(share, _KNOWN_SHARES, right=True)
    # A known node is itself among those that its neighbours count.
    within_two = np.where(known, links @ (counts > 1), links @ (counts > 0)) > 0
    levels[(levels == TWO_HOPS) & ~within_two] += 1
    reached = known | within_two | (counts > 0)
    for _ in range(2):
        reached |= links @ reached > 0
    return levels + ~reached


def plain_walk(graph: Graph) -> sparse.csr_array:
    """(n, n) a step of a random walk that may stay put."""
    return _lazy(unweighted(graph.adjacency, np.float32))


def local_walk(graph: Graph) -> sparse.csr_array:
    """Like `plain_walk`, but it prefers edges within a community to bridges.

    After random vectors are smoothed a little, the ends of a bridge still differ. This is the algebraic
    distance of Chen and Safro (2011), and takes linear time where counting triangles does not.
    """
    links = unweighted(graph.adjacency, np.float32)
    vectors = np.random.default_rng(0).standard_normal((links.shape[0], _TIE_VECTORS), dtype=np.float32)
    step = _lazy(links)
    for _ in range(_TIE_STEPS):
        vectors = step @ vectors
    distances = np.zeros(links.nnz, dtype=np.float32)
    for vector in np.ascontiguousarray(vectors.T):
        distances += (np.repeat(vector, degrees(links)) - vector[links.indices]) ** 2
    typical = distances.mean() if distances.any() else 1
    strengths = (distances / typical + 0.2) ** -2
    return _lazy(sparse.csr_array((strengths, links.indices, links.indptr), shape=links.shape))


def _lazy(weights: sparse.csr_array) -> sparse.csr_array:
    totals = weights.sum(axis=1)
    moving = sparse.diags_array(2 / 3 / np.where(totals > 0, totals, 1)) @ weights
    return sparse.csr_array(moving + sparse.eye_array(len(totals), dtype=np.float32) / 3)


def wider_remoteness(graph: Graph, known: np.ndarray, walk: sparse.csr_array) -> np.ndarray:
    """(n,) rises as fewer short walks from a node end at a `known` one. `walk` is the graph's `local_walk`.

    It tells a node with few known neighbours inside a labelled community from one outside it.
    It means nothing for a known node, to which walks return.
    """
    ends = np.column_stack([known, graph.examples]).astype(np.float32)
    for _ in range(4):
        ends = walk @ ends
    return np.digitize(ends[:, 0] / ends[:, 1].clip(1e-9), _WIDER_SHARES, right=True)


def _known_share(graph: Graph, links: sparse.csr_array, known: np.ndarray, counts: np.ndarray) -> np.ndarray:
    if graph.examples.all():
        return counts / np.maximum(degrees(links), 1)
    examples = links @ graph.examples
    relays = ~graph.examples & (examples > 1)
    each = relays / np.maximum(examples - 1, 1).astype(np.float64)
    passed_on = links @ (each * counts) - known * (links @ each)
    return (counts + passed_on) / np.maximum(examples + links @ relays, 1)


def degree_levels(graph: Graph) -> np.ndarray:
    """(n,) 0 for an isolated node, and rising about with the logarithm of the degree."""
    return np.searchsorted(_DEGREES, degrees(graph.adjacency), side="right")


def feature_levels(graph: Graph, labelled: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(n,) how much more each node's features look like those of the targets than of the labelled nodes.

    The score is a linear discriminant that takes the columns as independent, and also their distances from
    the mean if they are dense. Each half of the nodes is scored by the other, so that chance finds nothing.
    """
    rng = np.random.default_rng(0)
    half = rng.integers(2, size=len(labelled))
    scores = np.zeros(len(labelled))
    for side in range(2):
        samples = [rng.permutation(np.flatnonzero(s & (half != side)))[:_SAMPLE] for s in (labelled, targets)]
        if graph.features.shape[1] and min(map(len, samples)):
            scored = np.flatnonzero((labelled | targets) & (half == side))
            scores[scored] = _discriminant(graph, samples, scored)
    both = np.concatenate([np.quantile(scores[s], np.linspace(0, 1, 101)) for s in (labelled, targets)])
    return np.searchsorted(np.quantile(both, np.linspace(0, 1, _FEATURE_LEVELS + 1)[1:-1]), scores)


def _discriminant(graph: Graph, samples: Sequence[np.ndarray], scored: np.ndarray) -> np.ndarray:
    """Standardised scores of some nodes, which rise from the first sample to the second."""
    centre = graph.features[np.concatenate(samples)].mean(axis=0)

    def columns(nodes: np.ndarray) -> np.ndarray | sparse.csr_array:
        rows = graph.features[nodes]
        return np.hstack([rows, np.abs(rows - centre)]) if isinstance(rows, np.ndarray) else rows

    first, second = (columns(nodes).astype(np.float64) for nodes in samples)
    variance = sum((rows * rows).mean(axis=0) - rows.mean(axis=0) ** 2 for rows in (first, second)) / 2
    variance = np.maximum(variance, 0) + 1e-9
    difference = second.mean(axis=0) - first.mean(axis=0)
    # Shrunk by what chance explains, so that many idle columns do not drown a telling one.
    noise = variance * sum(1 / len(nodes) for nodes in samples)
    direction = difference / variance * difference**2 / (difference**2 + 4 * noise)
    batches = np.array_split(scored, len(scored) // _ROWS_AT_ONCE + 1)
    scores = np.concatenate([columns(batch) @ direction for batch in batches])
    sampled = np.concatenate([first @ direction, second @ direction])
    return ((scores - sampled.mean()) / (sampled.std() or 1)).round(6)


def level_counts(levels: np.ndarray) -> np.ndarray:
    return np.bincount(levels, minlength=LEVELS)


def gap(lower: np.ndarray, higher: np.ndarray) -> float:
    """From the counts of each level: the one-sided Kolmogorov-Smirnov statistic, from 0 to 1."""
    return float(np.max(np.cumsum(lower) / max(lower.sum(), 1) - np.cumsum(higher) / max(higher.sum(), 1)))


def exceeds(higher: np.ndarray, lower: np.ndarray) -> bool:
    """From the counts of each level: whether one set lies higher by enough to matter, and beyond chance."""
    if not (higher.sum() and lower.sum()):
        return False
    return gap(lower, higher) > max(_LEAST_GAP, _CRITICAL * math.sqrt(1 / higher.sum() + 1 / lower.sum()))


def rake(have: np.ndarray, want: np.ndarray, size: float, most: float) -> np.ndarray:
    """(m,) weights up to `most`, with a sum of about `size`, under which some nodes resemble others.

    `have` (m, t) and `want` are the levels of the two sets, a column for each trait. This is iterative
    proportional fitting (Deming and Stephan 1940). Where a level is short of nodes, the nearest stand in.
    """
    shape = (LEVELS,) * have.shape[1]
    codes, cell_of, counts = np.unique(
        np.ravel_multi_index(tuple(have.T), shape), return_inverse=True, return_counts=True
    )
    likeness = _LIKENESS ** np.abs(np.arange(LEVELS)[:, None] - np.arange(LEVELS))
    traits = []
    for levels, wanted in zip(np.unravel_index(codes, shape), want.T, strict=True):
        stand_ins = likeness * (level_counts(levels) > 0)
        traits.append((levels, level_counts(wanted) / len(want) @ (stand_ins.T / stand_ins.sum(axis=1)).T))
    weights = np.full(len(codes), size / len(have))
    for _ in range(_RAKINGS):
        for levels, shares in traits:
            mass = np.bincount(levels, counts * np.minimum(weights, most), LEVELS)
            weights *= np.clip(size * shares[levels] / mass[levels], 0.5, 2) ** 0.5
    for _ in range(_RAKINGS):
        weights *= min(size / (counts @ np.minimum(weights, most)), 4)
    return np.minimum(weights, most)[cell_of]


def mismatch(have: np.ndarray, want: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The largest gap, in either direction and any trait, between two sets with a column for each trait."""
    pairs = [(np.bincount(a, weights, LEVELS), level_counts(b)) for a, b in zip(have.T, want.T, strict=True)]
    return max(max(gap(a, b), gap(b, a)) for a, b in pairs)


def surroundings(graph: Graph, nodes: np.ndarray, most: int) -> np.ndarray:
    """These nodes and those nearest to them, up to so many in all, in ascending order."""
    found = frontier = np.unique(nodes)
    while len(frontier) and len(found) < most:
        frontier = np.setdiff1d(graph.adjacency[frontier].indices, found)
        frontier = np.random.default_rng(0).permutation(frontier)[: most - len(found)]
        found = np.concatenate([found, frontier])
    return np.sort(found)
