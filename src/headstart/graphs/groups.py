"""Labelled nodes that give each other's label away, and so belong on one side of a split."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from headstart.graphs.graph import Graph, Matrix
from headstart.graphs.traits import FEWEST_COMPARED

_FEWEST_GROUPS = 8
# The least share of the labelled nodes in groups, and the least agreement in them beyond chance.
_IN_COMPONENTS, _COMPONENT_AGREEMENT = 0.2, 0.8
_IN_COPIES, _COPY_AGREEMENT = 0.02, 0.3
# A row that more than so many labelled nodes have, and more than this share, is a common value and no copy.
_MOST_COPIES, _MOST_COPIES_SHARE = 10, 0.02
_LARGEST_SHARE = 0.25
_CHANCE_OF_A_COPY = 0.01
_SAMPLE = 2000
_ROWS_AT_ONCE = 65_536


@dataclass(frozen=True, eq=False)
class Groups:
    """Nodes that share their label for a `reason`, if there are any.

    Attributes:
        leaders: (n,) the first labelled node of each node's group, or the node itself.
        usable: There are enough groups to hold some out. If not, each node leads itself.
    """

    leaders: np.ndarray
    reason: str = ""
    usable: bool = False


def find_groups(graph: Graph, labelled: np.ndarray, targets: np.ndarray) -> Groups:
    """The user's, or else components with one label and copies of a row, unless targets lie in those too.

    If some of the targets do, as large a share of the groups is left to be split node by node.
    """
    nodes, everyone = np.flatnonzero(labelled), np.arange(len(labelled))
    if graph.groups is not None:
        everyone[nodes] = _first(graph.groups, nodes)
        return Groups(everyone, "you asked for that", usable=True)
    reasons = []
    joined = sparse.csr_array((len(labelled), len(labelled)))
    finders: dict[str, Callable[[Graph, np.ndarray], np.ndarray | None]] = {
        "the label is constant, or nearly, within connected components": _components,
        "some nodes are copies of others, with equal features": _copies,
    }
    for reason, find in finders.items():
        group = find(graph, nodes) if len(nodes) else None
        apart = 0 if group is None else _share_apart(group, nodes, targets)
        if group is not None and apart:
            whole = nodes[np.random.default_rng(0).random(len(group))[_first(group, nodes)] < apart]
            ends = whole, _first(group, whole)
            joined = joined + sparse.csr_array((np.ones(len(whole)), ends), shape=joined.shape)
            reasons.append(reason)
    if not reasons:
        return Groups(everyone)
    leaders = _first(csgraph.connected_components(joined, directed=False)[1], everyone)
    usable = _can_be_held_out(leaders[nodes], graph.strata)
    return Groups(leaders if usable else everyone, " and ".join(reasons), usable)


def _can_be_held_out(leaders: np.ndarray, labels: np.ndarray) -> bool:
    """For the labelled nodes' leaders: whether no group is huge, and most classes have three groups."""
    groups, sizes = np.unique(leaders, return_counts=True)
    testable = np.bincount(labels[groups])[labels[groups]] >= 3
    return bool(sizes.max() <= _LARGEST_SHARE * len(leaders) and sizes[testable].sum() >= len(leaders) / 2)


def _first(group: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """For each of these nodes, the first of them that is in its group."""
    _, first, index = np.unique(group[nodes], return_index=True, return_inverse=True)
    return nodes[first[index]]


def _share_apart(group: np.ndarray, nodes: np.ndarray, targets: np.ndarray) -> float:
    """The share of groups to keep whole, so that test nodes have a labelled fellow as often as targets."""
    if targets.sum() < FEWEST_COMPARED:
        return 1.0
    sizes = np.bincount(group[nodes], minlength=len(group))
    of_labelled = np.mean(sizes[group[nodes]] > 1)
    of_targets = np.mean(sizes[group[targets]] > 0)
    error = math.sqrt(of_labelled * (1 - of_labelled) * (2 / len(nodes) + 1 / targets.sum()))
    apart = float(1 - of_targets / of_labelled)
    return apart if apart > 0.15 and of_labelled - of_targets > 3 * error else 0.0


def _components(graph: Graph, nodes: np.ndarray) -> np.ndarray | None:
    """(n,) each node's component, if components have one label each."""
    # The matrix is symmetric, and the strong kind needs no transpose.
    component = csgraph.connected_components(graph.adjacency, connection="strong")[1]
    group = _without_large(component, nodes, _LARGEST_SHARE * len(nodes))
    if _agree(graph, group, nodes, _IN_COMPONENTS, _COMPONENT_AGREEMENT):
        return group
    return component if _agree(graph, component, nodes, 0.9, _COMPONENT_AGREEMENT, fewest=2) else None


def _copies(graph: Graph, nodes: np.ndarray) -> np.ndarray | None:
    """(n,) a number that nodes with equal features share, if these are too many and too alike for chance."""
    if not graph.features.shape[1]:
        return None
    row = np.unique(_row_hashes(graph.features), return_inverse=True)[1]
    group = _without_large(row, nodes, max(_MOST_COPIES, _MOST_COPIES_SHARE * len(nodes)))
    if not _agree(graph, group, nodes, _IN_COPIES, _COPY_AGREEMENT):
        return None
    rng = np.random.default_rng(0)
    own = group[nodes]
    copies = nodes.compress(np.bincount(own).take(own) > 1)
    sample = rng.permutation(copies)[:_SAMPLE]
    others = rng.permutation(nodes)[:_SAMPLE]
    surprise = _surprise(graph.features[np.concatenate([sample, others])])[: len(sample)]
    beyond_chance = np.mean(surprise > math.log(len(nodes) / _CHANCE_OF_A_COPY))
    return group if beyond_chance > 0.5 and not _have_near_misses(graph.features[nodes]) else None


def _have_near_misses(rows: Matrix) -> bool:
    """Whether equal rows are joined by others once half the columns are ignored, as chance ones are."""

    def fellows(columns: np.ndarray | None) -> np.ndarray:
        _, row, counts = np.unique(_row_hashes(rows, columns), return_inverse=True, return_counts=True)
        return counts[row]

    before = fellows(None)
    halves = np.random.default_rng(0).random((6, rows.shape[1])) < 0.5
    return bool(np.mean([(fellows(half) > before)[before > 1].mean() for half in halves]) > 0.7)


def _without_large(group: np.ndarray, nodes: np.ndarray, largest: float) -> np.ndarray:
    """The groups numbered anew, with each node on its own where a group has too many of these nodes."""
    large = np.bincount(group[nodes], minlength=len(group))[group] > largest
    return np.unique(np.where(large, -1 - np.arange(len(group)), group), return_inverse=True)[1]


def _agree(
    graph: Graph,
    group: np.ndarray,
    nodes: np.ndarray,
    share: float,
    agreement: float,
    fewest: int = _FEWEST_GROUPS,
) -> bool:
    """Whether this share of the nodes has fellows, and their labels agree this well by Cohen's kappa."""
    sizes = np.bincount(group[nodes])
    grouped = nodes.compress(sizes.take(group[nodes]) > 1)
    if np.count_nonzero(sizes > 1) < fewest or len(grouped) < share * len(nodes):
        return False
    pairs = group[grouped].astype(np.int64) * (graph.strata.max() + 1) + graph.strata[grouped]
    _, pair_of, alike = np.unique(pairs, return_inverse=True, return_counts=True)
    observed = np.mean((alike[pair_of] - 1) / (sizes[group[grouped]] - 1))
    by_chance = np.sum((np.bincount(graph.strata[nodes]) / len(nodes)) ** 2)
    return bool(observed - by_chance > agreement * (1 - by_chance))


def _row_hashes(features: Matrix, columns: np.ndarray | None = None) -> np.ndarray:
    """(n,) equal for equal rows. The sums are of integers, since those of floats depend on a row's place."""
    factors: Any = np.random.default_rng(0).integers(
        2**64, size=features.shape[1], dtype=np.uint64
    ) | np.uint64(1)
    if columns is not None:
        factors = factors * columns

    def bits(values: np.ndarray) -> np.ndarray:
        return (values.astype(np.float32) + 0).view(np.uint32).astype(np.uint64)  # Adding 0 turns -0 into 0.

    if not isinstance(features, np.ndarray):
        entries = bits(features.data), features.indices, features.indptr
        return sparse.csr_array(entries, shape=features.shape) @ factors
    starts = range(0, len(features), _ROWS_AT_ONCE)
    return np.concatenate([bits(features[start : start + _ROWS_AT_ONCE]) @ factors for start in starts])


def _surprise(rows: Matrix) -> np.ndarray:
    """(m,) minus the log-probability of each row, if each column took its values independently."""
    entries = sparse.coo_array(rows)
    count, width = entries.shape
    keys = entries.col.astype(np.int64) << 32 | entries.data.astype(np.float32).view(np.uint32)
    _, key_of, repeats = np.unique(keys, return_inverse=True, return_counts=True)
    of_zero = -np.log(np.maximum(count - np.bincount(entries.col, minlength=width), 1) / count)
    of_entries = -np.log(repeats[key_of] / count) - of_zero[entries.col]
    return of_zero.sum() + np.bincount(entries.row, of_entries, count)
