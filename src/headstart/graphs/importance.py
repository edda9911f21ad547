"""Which of the user's columns move the delivered model's predictions, and how much the graph does.

A column matters as much as predictions change when its values are shuffled among the nodes. To shuffle each
in turn would take a pass over the graph for each. So in one pass each of many nodes has one column shuffled,
and a regression tells which changes came from which column, the node's own or its neighbours'.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from headstart.graphs.graph import EDGES, MOST_IN_TABLE, NEARBY_LABELS, Graph, Matrix, subgraph
from headstart.graphs.model import NodeModel, Scorer
from headstart.graphs.traits import surroundings
from headstart.nn.propagation import Propagation
from headstart.report.summaries import Importance

GRAPH = "(graph)"
"""The edges themselves, the labels that they lead to, and the neighbours' columns taken together."""

_MOST_NODES, _SEEDS = 10_000, 1000
_SHUFFLED_SHARE = 0.5
_NODES_FOR_EACH, _MOST_PASSES = 150, 6


def has_named_columns(graph: Graph) -> bool:
    """Unlike a wide matrix, whose columns are only numbered."""
    return (
        graph.layout.get("encoding", {}).get("nodes") is not None or graph.features.shape[1] <= MOST_IN_TABLE
    )


def importance(model: NodeModel, graph: Graph) -> list[Importance]:
    """For the graph that the model was fitted on. The shares sum to 1, and the greatest comes first."""
    names = [GRAPH if name in (EDGES, NEARBY_LABELS) else name for name in graph.feature_names]
    columns = list(dict.fromkeys([GRAPH, *names]))
    if len(columns) == 1:
        return [Importance(GRAPH, 1.0)]
    if not has_named_columns(graph) or len(columns) > 4 * MOST_IN_TABLE:
        return []
    rng, nodes = np.random.default_rng(0), np.arange(len(graph.ids))
    if len(nodes) > _MOST_NODES:
        seeds = rng.permutation(np.flatnonzero(graph.examples))[: _MOST_NODES if graph.timing else _SEEDS]
        nodes = np.sort(seeds) if graph.timing else surroundings(graph, seeds, _MOST_NODES)
    scores = model.scorer(graph, nodes)
    graph = subgraph(graph, nodes) if len(nodes) < len(graph.ids) else graph
    before, column_of = scores(graph), np.array([columns.index(name) for name in names])
    passes = math.ceil(_NODES_FOR_EACH * len(columns) / (_SHUFFLED_SHARE * len(before)))
    trials = [
        _one_pass(scores, graph, before, column_of, len(columns), rng)
        for _ in range(min(passes, _MOST_PASSES))
    ]
    sizes = _effects(*map(np.concatenate, zip(*trials, strict=True)))
    shares = sizes / sizes.sum() if sizes.any() else sizes
    return [
        Importance(columns[each], round(float(shares[each]), 4))
        for each in np.argsort(-shares, kind="stable")
    ]


def _one_pass(
    scores: Scorer,
    graph: Graph,
    before: np.ndarray,
    column_of: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each example: its squared change, which column it had shuffled, and which its neighbours had.

    To shuffle the graph is to move a node's columns to another's place, and to read its prediction there.
    """
    size, examples = len(graph.ids), graph.examples
    chosen = np.where(rng.random(size) < _SHUFFLED_SHARE, rng.integers(count, size=size), -1)
    donors = np.arange(size)
    for column in range(count):
        for kind in examples, ~examples:
            own = rng.permutation(np.flatnonzero((chosen == column) & kind))
            donors[own] = np.roll(own, 1)
    after = scores(replace(graph, features=_shuffled(graph.features, column_of, chosen, donors)))
    whose = (examples.cumsum() - 1)[np.where(chosen == 0, donors, np.arange(size))[examples]]
    shuffled = (chosen[:, None] == np.arange(count)).astype(np.float32)
    # Independent changes add their squares, and each neighbour counts in a mean.
    step = Propagation.MEAN.matrix(graph.adjacency).power(2)
    nearby = np.zeros_like(shuffled) if graph.timing else step @ shuffled
    return np.square(after - before[whose]).mean(axis=1), shuffled[examples], nearby[examples]


def _shuffled(features: Matrix, column_of: np.ndarray, chosen: np.ndarray, donors: np.ndarray) -> Matrix:
    """Each node has its donor's values in its chosen column. Column 0 stands for all the others."""

    def is_taken(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return np.where(chosen[rows] == 0, column_of[positions] != 0, column_of[positions] == chosen[rows])

    if isinstance(features, np.ndarray):
        taken = is_taken(np.arange(len(features))[:, None], np.arange(features.shape[1]))
        return np.where(taken, features[donors], features)
    kept, given = features.tocoo(copy=True), features[donors].tocoo()
    kept.data *= ~is_taken(*kept.coords)
    given.data *= is_taken(*given.coords)
    return sparse.csr_array(kept + given)


def _effects(changes: np.ndarray, own: np.ndarray, nearby: np.ndarray) -> np.ndarray:
    """The root mean square change that shuffling each column everywhere would make.

    The part that comes through neighbours is noisy, so it counts only as far as it exceeds its error.
    """
    count, table = own.shape[1], np.column_stack([own, nearby, np.ones(len(own))])
    inverse = np.linalg.pinv(table.T @ table, hermitian=True)
    slopes = inverse @ (table.T @ changes)
    errors = np.sqrt(np.square((table @ inverse) * (changes - table @ slopes)[:, None]).sum(axis=0))
    sure = (slopes - errors * np.repeat([1, 2, 0], [count, count, 1])).clip(0)
    reach = nearby.sum(axis=1).mean() / _SHUFFLED_SHARE
    through_neighbours = reach * sure[count:-1]
    through_neighbours[0] = 0  # A node that is moved in the graph has other neighbours already.
    return np.sqrt(sure[:count] + through_neighbours)
