"""Which labelled nodes train a model, which choose among models, and which give the final score."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from headstart.graphs import traits
from headstart.graphs.graph import TEST_SHARE, Graph, subgraph
from headstart.graphs.groups import Groups, find_groups
from headstart.graphs.matching import Difference, Shift, Trait, match
from headstart.supervised.parts import Part
from headstart.supervised.problem import Fold

FOLDS = 4

# With fewer labels than this, in all or in the second largest class, one validation set is mostly noise.
_FEW_LABELS = 150
_FEW_IN_CLASS = 30
# Matching costs labels, and one region says less than as many scattered nodes.
_FEW_TO_MATCH = 600
_FEWEST_TESTED = 3
_TEST_PERIODS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """The parts of a graph's labelled nodes.

    Attributes:
        parts: (n,) the `Part` of each node. Under cross-validation every fold's nodes count as training.
        fold_of: (n,) the fold of each node that models in closed form learn from, or -1.
        supplied: The user gave some of it. With `test_supplied`, the test nodes are among that.
        graph: What models train and are scored on. It may lack edges of validation and test nodes. In a split
            by time it is the nodes before the test nodes, without edges.
        hidden: (n,) labelled nodes that are in no part, so that test nodes are far from labels.
        shift: How the nodes to be predicted differ from the labelled ones, if they do.
        matched: Test nodes were chosen to resemble them.
        blocks: (n,) a number shared by nodes that were held out together, and so may be wrong together.
    """

    parts: np.ndarray
    folds: tuple[Fold, ...]
    fold_of: np.ndarray
    supplied: bool
    test_supplied: bool
    graph: Graph
    groups: Groups
    hidden: np.ndarray
    blocks: np.ndarray
    shift: Shift | None = None
    matched: bool = False

    def nodes(self, part: Part) -> np.ndarray:
        return np.flatnonzero(self.parts == part)

    @property
    def used(self) -> np.ndarray:
        """(n,) the labelled nodes, but for those that a supplied split leaves out."""
        return (self.parts != Part.NONE) | self.hidden

    def all_folds(self) -> np.ndarray:
        """(n,) like `fold_of`, with the test nodes too."""
        leaders = self.groups.leaders
        return _completed(_dealt(self.graph, self.used, leaders, self.graph.hashes[leaders]), self.used)

    @property
    def follows_ids(self) -> bool:
        """Whether a node's id alone decides if it is a test node, and keeps it from validating if so."""
        return not (self.supplied or self.matched or self.groups.usable)


def split_nodes(graph: Graph) -> Split:
    """Obey the graph's own split, and make the parts that it lacks.

    A node is a test node if the hash of its id is in the lowest fifth of all hashes. The rest of each class
    is dealt into four folds, of which one, or with few labels each in turn, validates. No seed is involved,
    and more labels change no node's hash, so neither a rerun nor the history can have seen the test nodes.

    Groups go to one side as a whole. If the unlabelled nodes differ from the labelled ones, test and
    validation nodes are chosen to resemble them, and the result depends on the order of the graph's nodes.
    """
    labelled = graph.labelled
    given = np.zeros(len(labelled), dtype=np.int8) if graph.split is None else graph.split
    parts = np.where(labelled, given, Part.NONE).astype(np.int8)
    supplied = bool(parts.any())
    test_supplied = bool((parts == Part.TEST).any())
    validation_supplied = bool((parts == Part.VALIDATION).any())
    if not (parts == Part.TRAIN).any():
        parts[labelled & (parts == Part.NONE)] = Part.TRAIN
    if graph.timing:
        return _by_time(graph, parts, supplied=supplied)
    pool = parts == Part.TRAIN
    targets = graph.examples & ~labelled
    if (targets & (given == Part.TEST)).any():
        targets &= given == Part.TEST

    groups = Groups(np.arange(len(parts)))
    if not (test_supplied and validation_supplied):
        groups = find_groups(graph, pool, parts == Part.TEST if test_supplied else targets)
    hashes = graph.hashes[groups.leaders]
    if not test_supplied:
        parts[_lowest_hashes(graph, pool, groups.leaders, hashes)] = Part.TEST
    learnt = parts == Part.TRAIN
    fold_of = _dealt(graph, learnt, groups.leaders, hashes)
    parts, folds = (parts, _one_fold(parts)) if validation_supplied else _with_folds(graph, parts, fold_of)
    split = Split(
        parts=parts,
        folds=folds,
        fold_of=_completed(fold_of, learnt),
        supplied=supplied,
        test_supplied=test_supplied,
        graph=graph,
        groups=groups,
        hidden=np.zeros_like(pool),
        blocks=groups.leaders,
    )
    if test_supplied:
        return replace(split, shift=Shift.find(graph, parts == Part.TEST, targets, pool))
    split = replace(split, shift=_shift(split, pool, targets))
    return _matched(split, pool) if split.shift and not validation_supplied else split


def _by_time(graph: Graph, given: np.ndarray, *, supplied: bool) -> Split:
    """Labels that are not known when the test begins are hidden, as are later nodes of an earlier group."""
    assert graph.timing
    timing, parts, everyone = graph.timing, given.copy(), np.arange(len(given))
    test_supplied = bool((given == Part.TEST).any())
    if not test_supplied:
        parts[(parts != Part.NONE) & (timing.times >= timing.test_from)] = Part.TEST
    parts[(parts != Part.TEST) & (timing.known >= timing.test_from)] = Part.NONE
    if not (parts == Part.VALIDATION).any():
        parts[(parts == Part.TRAIN) & (timing.times >= timing.validation_from)] = Part.VALIDATION
    groups = everyone if graph.groups is None else graph.groups
    for part in Part.VALIDATION, Part.TEST:
        earlier = groups[(parts != Part.NONE) & (parts < part)]
        parts[(parts == part) & (given != part) & np.isin(groups, earlier)] = Part.NONE

    # The test nodes of one period may be wrong together, as the data drifts.
    test, blocks = parts == Part.TEST, everyone.copy()
    blocks[test] = -1 - timing.times[test].argsort(kind="stable").argsort() * _TEST_PERIODS // max(
        test.sum(), 1
    )
    edgeless = replace(graph, edges=sparse.csr_array(graph.edges.shape, dtype=np.float32))
    learnt = parts == Part.TRAIN
    return Split(
        parts=parts,
        folds=_one_fold(parts) if (parts == Part.VALIDATION).any() else (),
        fold_of=_completed(_dealt(graph, learnt, everyone, graph.hashes), learnt),
        supplied=supplied,
        test_supplied=test_supplied,
        graph=subgraph(edgeless, np.flatnonzero(timing.times < timing.test_from)),
        groups=Groups(everyone),
        hidden=(given != Part.NONE) & (parts == Part.NONE),
        blocks=blocks,
        matched=True,
    )


def _shift(split: Split, pool: np.ndarray, targets: np.ndarray) -> Shift | None:
    """How the targets differ. They are not further from labels if the split leaves its test nodes as far."""
    shift = Shift.find(split.graph, pool, targets, split.used)
    if not shift or Difference.FURTHER not in shift.differences:
        return shift
    tested = traits.remoteness(split.graph, split.parts == Part.TRAIN)[split.parts == Part.TEST]
    if traits.gap(traits.level_counts(tested), traits.level_counts(shift.wanted[:, Trait.REMOTENESS])) > 0.05:
        return shift
    others = tuple(each for each in shift.differences if each is not Difference.FURTHER)
    return replace(shift, differences=others) if others else None


def _matched(split: Split, pool: np.ndarray) -> Split:
    """The split with test and validation nodes like the targets, unless the labels are too few for that."""
    assert split.shift
    graph = split.graph
    leaders = split.groups.leaders
    crossed = len(split.folds) > 1 or pool.sum() < _FEW_TO_MATCH
    matched = match(graph, pool, leaders, split.shift, 1.25 * TEST_SHARE if crossed else 2 * TEST_SHARE)
    parts = np.where(pool & ~matched.hidden, Part.TRAIN, Part.NONE).astype(np.int8)
    parts[matched.drawn] = Part.TEST
    fold_of = _in_runs(graph, parts == Part.TRAIN, leaders, matched.order, FOLDS)
    if crossed:
        folds = _cross_validated(parts, fold_of)
    else:
        parts[_in_runs(graph, matched.drawn, leaders, matched.order, 2) == 1] = Part.VALIDATION
        folds = _one_fold(parts)
    if not folds:
        return split
    validated = np.concatenate([validation for _, validation in folds])
    sides = np.flatnonzero(parts == Part.TEST), validated, *(train for train, _ in folds)
    if any(len(np.unique(graph.strata[nodes])) < 2 for nodes in sides):
        return split
    blocks = leaders if matched.blocks is None else matched.blocks
    return replace(
        split,
        parts=parts,
        folds=folds,
        fold_of=_completed(fold_of, parts == Part.TRAIN),
        graph=matched.graph,
        hidden=matched.hidden,
        blocks=blocks,
        matched=True,
    )


def _lowest_hashes(graph: Graph, pool: np.ndarray, leaders: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """(n,) the test nodes. A class with three nodes or groups has at least one, and keeps two to train on."""
    test = np.zeros_like(pool)
    for members in _classes_in_order(graph, pool, leaders, hashes):
        if len(members) >= _FEWEST_TESTED:
            count = np.count_nonzero(hashes[members] < TEST_SHARE)
            test[members[: np.clip(count, 1, len(members) - 2)]] = True
    return test[leaders]


def _dealt(graph: Graph, pool: np.ndarray, leaders: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """(n,) the fold of each of these nodes, or -1. A class's only member always trains."""
    fold_of = np.full(len(pool), -1)
    dealt = 0
    for members in _classes_in_order(graph, pool, leaders, hashes):
        if len(members) > 1:
            fold_of[members] = (dealt + np.arange(len(members))) % FOLDS
            dealt += len(members)
    return fold_of[leaders]


def _in_runs(
    graph: Graph, pool: np.ndarray, leaders: np.ndarray, order: np.ndarray, count: int
) -> np.ndarray:
    """(n,) like `_dealt`, but each class is cut into so many runs, which keeps regions together."""
    run_of = np.full(len(pool), -1)
    for members in _classes_in_order(graph, pool, leaders, order):
        if len(members) > 1:
            run_of[members] = np.arange(len(members)) * count // len(members)
    return run_of[leaders]


def _with_folds(graph: Graph, parts: np.ndarray, fold_of: np.ndarray) -> tuple[np.ndarray, tuple[Fold, ...]]:
    pool = parts == Part.TRAIN
    sizes = np.sort(np.unique(graph.strata[pool], return_counts=True)[1])
    if pool.sum() < _FEW_LABELS or min(sizes[-2:]) < _FEW_IN_CLASS or not (fold_of == 0).any():
        return parts, _cross_validated(parts, fold_of)
    parts = np.where(fold_of == 0, Part.VALIDATION, parts).astype(np.int8)
    return parts, _one_fold(parts)


def _completed(fold_of: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """A class's only member joins the last fold."""
    return np.where(learnt, fold_of % FOLDS, -1)


def _one_fold(parts: np.ndarray) -> tuple[Fold, ...]:
    return ((np.flatnonzero(parts == Part.TRAIN), np.flatnonzero(parts == Part.VALIDATION)),)


def _cross_validated(parts: np.ndarray, fold_of: np.ndarray) -> tuple[Fold, ...]:
    held_out = [fold_of == fold for fold in np.unique(fold_of[fold_of >= 0])]
    return tuple((np.flatnonzero((parts == Part.TRAIN) & ~each), np.flatnonzero(each)) for each in held_out)


def _classes_in_order(
    graph: Graph, among: np.ndarray, leaders: np.ndarray, keys: np.ndarray
) -> list[np.ndarray]:
    """The leaders among these nodes, class by class, in order of their keys."""
    nodes = np.flatnonzero(among & (leaders == np.arange(len(leaders))))
    nodes = nodes[np.lexsort((keys[nodes], graph.strata[nodes]))]
    return np.split(nodes, np.flatnonzero(np.diff(graph.strata[nodes])) + 1)
