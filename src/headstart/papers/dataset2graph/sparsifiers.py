"""The five ways of dropping edges (section 3.1.3). Each says which edges of a graph to keep."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from headstart.papers.dataset2graph.similarity import spanning_tree

_SEED_SHARE = 0.1
_TOP_SHARE = 0.1


def k_neighbour(graph: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each node draws k of its edges without replacement, with probability in proportion to weight."""
    keys = graph / rng.exponential(size=graph.shape)
    return keys >= -np.sort(-keys, axis=1)[:, [min(k, len(graph)) - 1]]


def rank_degree(graph: np.ndarray, percent: int, rng: np.random.Generator) -> np.ndarray:
    """Seeds keep the edges to their neighbours of highest remaining degree, who are the next seeds."""
    left, wanted, seeds = graph > 0, percent / 100 * np.count_nonzero(graph), list[int]()
    degrees, moved = left.sum(axis=1), 0
    while moved < wanted:
        active = np.flatnonzero(degrees)
        seeds = seeds or rng.choice(active, max(round(_SEED_SHARE * len(active)), 1), replace=False).tolist()
        neighbours = np.flatnonzero(left[seed := seeds.pop(0)])
        top = neighbours[
            np.argsort(-degrees[neighbours], kind="stable")[: int(np.ceil(_TOP_SHARE * len(neighbours)))]
        ]
        left[seed, top] = left[top, seed] = False
        degrees[top] -= 1
        degrees[seed] -= len(top)
        moved += 2 * len(top)
        seeds = list(dict.fromkeys([*seeds, *top.tolist()]))
    return ~left


def local_degree(graph: np.ndarray, percent: int, rng: np.random.Generator) -> np.ndarray:
    """Each node keeps its edges to the neighbours of highest degree (Hamann et al. 2016)."""
    links = graph > 0
    return _top(graph, _local_scores(links, links.sum(axis=1)), percent)


def l_spar(graph: np.ndarray, percent: int, rng: np.random.Generator) -> np.ndarray:
    """Each node keeps its edges to those with the most similar neighbourhoods (Satuluri et al. 2011)."""
    links = graph > 0
    degrees = links.sum(axis=1)
    common = links.astype(float) @ links
    jaccard = common / (degrees[:, None] + degrees - common)
    return _top(graph, _local_scores(links, jaccard), percent)


def spanner(graph: np.ndarray, stretch: int, rng: np.random.Generator) -> np.ndarray:
    """The greedy spanner for lengths 1 - w: an edge goes if a path is at most `stretch` times as long."""
    first, second = np.triu(graph).nonzero()
    order = np.argsort(-graph[first, second], kind="stable")
    first, second, lengths = first[order], second[order], 1 - graph[first[order], second[order]]
    kept, paths = np.zeros(graph.shape, dtype=bool), np.where(np.eye(len(graph)), 0, np.inf)
    # Paths only get shorter, so an edge that a block's first look finds covered stays so.
    for block in np.array_split(np.arange(len(first)), len(first) // 500 + 1):
        for edge in block[paths[first[block], second[block]] > stretch * lengths[block]]:
            u, v, length = first[edge], second[edge], lengths[edge]
            if paths[u, v] > stretch * length:
                kept[u, v] = True
                near_u, near_v = (np.flatnonzero(paths[a] + length < paths[b]) for a, b in ((u, v), (v, u)))
                shorter = np.minimum(
                    paths[np.ix_(near_u, near_v)], paths[u, near_u, None] + length + paths[v, near_v]
                )
                paths[np.ix_(near_u, near_v)], paths[np.ix_(near_v, near_u)] = shorter, shorter.T
    return kept


SPARSIFIERS: dict[str, Callable[[np.ndarray, int, np.random.Generator], np.ndarray]] = {
    "KN": k_neighbour,
    "RD": rank_degree,
    "LOC": local_degree,
    "LS": l_spar,
    "TS": spanner,
}


def sparsified(graph: np.ndarray, name: str, parameter: int, rng: np.random.Generator) -> np.ndarray:
    """The maximum spanning tree is kept too, because messages and coarsening need a connected graph."""
    kept = SPARSIFIERS[name](graph, parameter, rng)
    return graph * (kept | kept.T | spanning_tree(graph))


def _local_scores(links: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """(n, n) 1 - e, for the least e at which an edge is among the best degree ** e of one of its ends."""
    ranks = rankdata(np.where(links, -merits, np.inf), "ordinal", axis=1)
    degrees = links.sum(axis=1, keepdims=True)
    scores = links * (1 - np.log(ranks) / np.log(degrees.clip(2)))
    return np.maximum(scores, scores.T)


def _top(graph: np.ndarray, scores: np.ndarray, percent: int) -> np.ndarray:
    """This share of the edges. In a nearly complete graph many scores tie, and the heavier edge wins."""
    merits = scores + 1e-9 * graph
    return merits >= np.quantile(merits[graph > 0], 1 - percent / 100)
