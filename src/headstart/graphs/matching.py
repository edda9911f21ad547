"""Holding out labelled nodes that resemble the targets: the unlabelled nodes that are to be predicted.

Three means are used as far as needed. Regions of the graph are held out, so that nodes inside them are far
from any training label. Among those, nodes are drawn to match the targets' traits. If the targets have
no edges more often than any choice can match, some of the drawn nodes have their edges hidden.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from headstart.graphs import traits
from headstart.graphs.graph import Graph
from headstart.graphs.profile.invariants import degrees
from headstart.graphs.traits import exceeds, level_counts

_SMOOTHINGS = (0, 2, 4, 8, 16, 32, 64)
_SMOOTHINGS_OF_LARGE = (2, 12)
_MANY_EDGES = 2e6
_SHARPENINGS = 3
_SHARPENING_STEPS = 3
_TIE_BREAK = 1e-6
# The first field picks the regions, the second parts test from validation, and the signs of all but the
# first divide the nodes into blocks.
_FIELDS = 5
# The regions hold this many times the nodes that are drawn from them, and about as much of each class.
_ROOM = 1.25
_CLASS_LEEWAY = 0.15
# Without regions, a node is drawn with at most this chance, so that some of each kind are left to train on.
_MOST_DRAWN = 0.7
_FEWEST_DRAWN = 400
_CLOSE_ENOUGH = 0.07
_MANY_ISOLATED = 0.1


class Trait(IntEnum):
    """The columns of a table of levels. The first two depend on which labels are known."""

    REMOTENESS = 0
    WIDER_REMOTENESS = 1
    DEGREE = 2
    FEATURES = 3


class Difference(StrEnum):
    """How the targets differ from the labelled nodes."""

    FURTHER = "lie further from labels"
    SPARSER = "have fewer edges"
    DENSER = "have more edges"
    FEATURES = "have other feature values"


@dataclass(frozen=True, eq=False)
class Shift:
    """The targets, how they differ, and each node's level in each `Trait`, with the graph's local walk."""

    graph: Graph
    walk: sparse.csr_array
    targets: np.ndarray
    differences: tuple[Difference, ...]
    levels: np.ndarray

    @classmethod
    def find(cls, graph: Graph, labelled: np.ndarray, targets: np.ndarray, known: np.ndarray) -> Self | None:
        """None if the targets are like the `labelled` nodes, given the labels of the `known` ones."""
        if min(targets.sum(), labelled.sum()) < traits.FEWEST_COMPARED:
            return None
        remoteness = traits.remoteness(graph, known)
        degree = traits.degree_levels(graph)
        features = traits.feature_levels(graph, labelled, targets)
        near = np.minimum(remoteness, traits.TWO_HOPS + 1)
        comparisons = {
            Difference.FURTHER: (near[targets], near[labelled]),
            Difference.SPARSER: (degree[labelled], degree[targets]),
            Difference.DENSER: (degree[targets], degree[labelled]),
            Difference.FEATURES: (features[targets], features[labelled]),
        }
        found = tuple(name for name, pair in comparisons.items() if exceeds(*map(level_counts, pair)))
        if not found:
            return None
        walk = traits.local_walk(graph)
        levels = np.column_stack([remoteness, traits.wider_remoteness(graph, known, walk), degree, features])
        return cls(graph, walk, targets, found, levels)

    @property
    def in_words(self) -> str:
        *first, last = self.differences
        return f"{', '.join(first)} and {last}" if first else last.value

    @property
    def wanted(self) -> np.ndarray:
        return self.levels[self.targets]

    def seen_from(self, graph: Graph, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """The levels of some nodes for a model that has this graph and the labels of the `known` nodes."""
        walk = self.walk if graph is self.graph else traits.local_walk(graph)
        remoteness = traits.remoteness(graph, known), traits.wider_remoteness(graph, known, walk)
        return np.column_stack([*remoteness, traits.degree_levels(graph), self.levels[:, Trait.FEATURES]])[
            nodes
        ]


@dataclass(frozen=True, eq=False)
class Matched:
    """Nodes like the targets.

    Attributes:
        drawn: (n,) which nodes they are.
        hidden: (n,) the labelled nodes around them, which must not train.
        order: (n,) a number by which to divide nodes further. Nodes of one region have similar ones.
        blocks: (n,) a number that nodes of one region share, if regions were held out.
        graph: The graph to train and score on, which may lack some of their edges.
    """

    drawn: np.ndarray
    hidden: np.ndarray
    order: np.ndarray
    blocks: np.ndarray | None
    graph: Graph


def match(graph: Graph, labelled: np.ndarray, leaders: np.ndarray, shift: Shift, share: float) -> Matched:
    """Up to this share of the labelled nodes, with groups kept whole. For a graph in order of id."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((len(labelled), _FIELDS))
    size = share * labelled.sum()
    blocks = None
    if Difference.FURTHER in shift.differences:
        pool, fields = _regions(graph, labelled, leaders, shift, noise, _ROOM * share)
        chances = _chances(shift.seen_from(graph, labelled & ~pool, pool), shift.wanted, size, 1.0)
        blocks = (fields[:, 1:] > np.median(fields[pool, 1:], axis=0)) @ 2 ** np.arange(_FIELDS - 1)
    else:
        pool = labelled
        fields = noise[leaders]
        chances = _chances(
            shift.levels[pool, Trait.DEGREE :], shift.wanted[:, Trait.DEGREE :], size, _MOST_DRAWN
        )
    # A group has its members' mean chance.
    group = leaders[pool]
    chances = np.bincount(group, chances)[group] / np.bincount(group)[group]
    drawn = np.zeros_like(labelled)
    drawn[pool] = rng.random(len(labelled))[group] < chances
    strata = graph.strata[leaders]
    for lost in np.setdiff1d(strata[drawn], strata[labelled & ~drawn]):  # Every class must train.
        drawn[strata == lost] = False
    hidden = np.zeros_like(pool) if blocks is None else pool & ~drawn
    return Matched(drawn, hidden, fields[:, 1], blocks, _with_isolated(graph, drawn, shift, rng))


def _regions(
    graph: Graph, labelled: np.ndarray, leaders: np.ndarray, shift: Shift, noise: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """The regions whose nodes are most nearly as remote as the targets, and the fields that gave them."""
    # No region makes a node isolated.
    wanted = shift.wanted[shift.wanted[:, Trait.DEGREE] > 0]

    def distance(candidate: tuple[np.ndarray, np.ndarray]) -> float:
        found = shift.seen_from(graph, labelled & ~candidate[0], candidate[0])
        return sum(_distance(found[:, trait], wanted[:, trait]) for trait in range(Trait.DEGREE))

    return min(_candidates(shift, labelled, leaders, noise, share), key=distance)


def _candidates(
    shift: Shift, labelled: np.ndarray, leaders: np.ndarray, noise: np.ndarray, share: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Sets of regions, each with its fields. A region is where smoothed noise is high.

    The longer the noise is smoothed, the larger and fewer the regions are. Smoothing the choice itself, and
    choosing again, then moves a region's border to where few edges cross it.
    """
    walk = traits.plain_walk(shift.graph)
    labels = shift.graph.strata[leaders]
    large = walk.nnz > _MANY_EDGES
    sums = np.column_stack([noise, np.ones(len(noise))]) * labelled[:, None]
    for before, steps in pairwise((0, *(_SMOOTHINGS_OF_LARGE if large else _SMOOTHINGS))):
        fields, sums = _smoothed(walk, sums, steps - before)
        fields = fields[leaders]
        pool = _highest(fields[:, 0], labels, labelled, share)
        yield pool, fields
        for _ in range(_SHARPENINGS if steps and not large else 0):
            votes = np.column_stack([pool + _TIE_BREAK * fields[:, 0], labelled]) * labelled[:, None]
            votes = _smoothed(shift.walk, votes, _SHARPENING_STEPS)[0]
            pool = _highest(votes[leaders, 0], labels, labelled, share)
            yield pool, fields


def _smoothed(walk: sparse.csr_array, sums: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Weighted means and their sums after more steps. The last column of `sums` is that of the weights."""
    for _ in range(steps):
        sums = walk @ sums
    return sums[:, :-1] / sums[:, -1:].clip(1e-300), sums


def _distance(found: np.ndarray, wanted: np.ndarray) -> float:
    """The mean number of levels between two sets. The first counts less for nodes that can be left out."""
    have, want = (np.cumsum(level_counts(each)) / max(len(each), 1) for each in (found, wanted))
    too_near = np.maximum(1 - want - _ROOM * (1 - have), 0)
    too_far = np.maximum(want - _ROOM * have, 0)
    return float(np.sum(too_near + too_far / 2))


def _highest(field: np.ndarray, labels: np.ndarray, among: np.ndarray, share: float) -> np.ndarray:
    """(n,) the share of these nodes with the highest field, but never all of a class."""
    cut = np.quantile(field[among], 1 - share)
    chosen = np.zeros_like(among)
    nodes = np.flatnonzero(among)
    nodes = nodes[np.argsort(labels[nodes], kind="stable")]
    for members in np.split(nodes, np.flatnonzero(np.diff(labels[nodes])) + 1):
        bounds = np.quantile(field[members], 1 - share + np.array([-_CLASS_LEEWAY, _CLASS_LEEWAY]))
        chosen[members] = field[members] > np.clip(cut, *bounds)
    return chosen


def _chances(have: np.ndarray, want: np.ndarray, size: float, most: float) -> np.ndarray:
    """Each node's chance to be drawn. Fewer than `size` are drawn where that matches the targets better."""
    if not len(have):
        return np.empty(0)
    fewest = min(max(_FEWEST_DRAWN, size / 3), 0.8 * size)
    for count in np.linspace(size, fewest, 4):
        chances = traits.rake(have, want, count, most)
        if traits.mismatch(have, want, chances) < _CLOSE_ENOUGH:
            break
    return chances


def _with_isolated(graph: Graph, drawn: np.ndarray, shift: Shift, rng: np.random.Generator) -> Graph:
    """The graph with as large a share of the drawn nodes isolated as of the targets, if that is much more."""
    degree = degrees(graph.adjacency)
    wanted = np.mean(degree[shift.targets] == 0)
    if not drawn.any() or wanted - np.mean(degree[drawn] == 0) < _MANY_ISOLATED:
        return graph
    nodes = rng.permutation(np.flatnonzero(drawn))
    kept = np.ones(len(degree), dtype=np.float32)
    kept[nodes[np.argsort(degree[nodes], kind="stable")][: round(wanted * len(nodes))]] = 0
    edges = sparse.csr_array(sparse.diags_array(kept) @ graph.edges @ sparse.diags_array(kept))
    edges.eliminate_zeros()
    return replace(graph, edges=edges.sorted_indices())
