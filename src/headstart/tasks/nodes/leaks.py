"""Input columns that give the label away."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from headstart.tables.names import name_key
from headstart.tables.schema import Role
from headstart.tasks.nodes.graph import UNLABELLED, Graph

_NODES = 3000
_FEWEST = 12
_SHARE_OF_CHANCE = 0.1
_PURE = 0.98
# A column is named if it tells so much of the labels. One that is lacking does harm with far less.
_NAMED_FROM, _LEFT_OUT_FROM = 0.6, 0.1


@dataclass(frozen=True)
class Leaks:
    """Columns that give the label away. The nodes to be predicted lack some, and have the `others`."""

    lacking: tuple[str, ...] = ()
    others: tuple[str, ...] = ()

    def warnings(self) -> Iterator[str]:
        for name in self.lacking:
            yield f"The feature {name!r} gives the label away and is left out: the nodes to predict lack it."
        for name in self.others:
            yield (
                f"The feature {name!r} gives the label away. If it is not known for the nodes that you want "
                "predicted, the score is too high: leave it out with --ignore."
            )


def find_leaks(graph: Graph, visible: np.ndarray) -> Leaks:
    """From the labels of the `visible` nodes alone. O(d m log m) for a sample of m nodes."""
    if not graph.feature_names or not len(visible):
        return Leaks()
    rng = np.random.default_rng(0)
    names, column_of = np.unique(np.array(graph.feature_names, dtype=object), return_inverse=True)
    # The features of one column, such as its categories, are mixed into one number.
    mix = sparse.csr_array((rng.uniform(1, 2, len(column_of)), (np.arange(len(column_of)), column_of)))

    def values_of(nodes: np.ndarray) -> sparse.csc_array:
        return sparse.csc_array(sparse.csr_array(graph.features[nodes]) @ mix)

    nodes = rng.permutation(_balanced(rng.permutation(visible), graph.labels))
    shares = _shares_told(values_of(nodes), graph.labels[nodes])
    label_names = _label_names(graph)
    shares[[name_key(name) in label_names for name in names]] = 1
    suspects = np.flatnonzero(shares >= _LEFT_OUT_FROM).tolist()
    if not len(suspects):
        return Leaks()
    labelled = values_of(rng.permutation(visible)[:_NODES])
    blank = values_of(rng.permutation(_to_predict(graph))[:_NODES])
    lacking = [names[i] for i in suspects if graph.raw and _lacks(_dense(blank, i), _dense(labelled, i))]
    return Leaks(tuple(lacking), tuple(name for name in names[shares >= _NAMED_FROM] if name not in lacking))


def _label_names(graph: Graph) -> set[str]:
    tables = graph.layout.get("schema", {}).get("tables", {}).values()
    columns = (pair for table in tables for pair in table["columns"].items())
    return {
        name_key(name)
        for name, column in columns
        if column.get("role") == Role.LABEL and not name.isdecimal()
    }


def _balanced(nodes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    classes = np.unique(labels[nodes])
    return np.concatenate([nodes[labels[nodes] == label][: _NODES // len(classes)] for label in classes])


def _to_predict(graph: Graph) -> np.ndarray:
    """Nodes that have no row in the node table lack every column, and so say nothing of any one."""
    nodes = np.flatnonzero(graph.examples & (graph.labels == UNLABELLED))
    if not graph.reading.counts.get("nodes_missing_from_node_table"):
        return nodes
    summed = {feature["name"] for feature in graph.layout["encoding"].get("edges", ())}
    own = np.array([name not in summed for name in graph.feature_names], np.float32)
    return nodes[abs(graph.features[nodes]) @ own > 0] if own.any() else nodes


def _shares_told(values: sparse.csc_array, labels: np.ndarray) -> np.ndarray:
    """(d,) for each column, the share of the nodes, or of one class, whose label it gives away."""
    filled = np.diff(values.indptr)
    by_class = (
        abs(values.sign()).T @ sparse.csr_array((np.ones(len(labels)), (range(len(labels)), labels)))
    ).max(axis=1)
    # A column that is mostly zero is worth a look only if it is a class's own, which rules out most words.
    worthy = (filled >= len(labels) / 4) | (
        (filled >= _FEWEST) & (by_class.toarray().ravel() >= _PURE * filled)
    )
    shares = np.zeros(values.shape[1])
    shares[worthy] = [
        _share_told(_dense(values, column), labels) for column in np.flatnonzero(worthy).tolist()
    ]
    return shares


def _share_told(values: np.ndarray, labels: np.ndarray) -> float:
    """Sorted by such a column, the nodes change class far less often than in a random order.

    This finds copies, finer categories and amounts that only one class has. The value under which classes
    mix most may stand for a blank, and is then set aside.
    """
    order = np.argsort(values, kind="stable")
    values, labels, sizes = values[order], labels[order], np.bincount(labels)
    if _in_runs(labels):
        return 1
    mixed = values[1:][(np.diff(values) == 0) & (np.diff(labels) != 0)]
    if not len(mixed):
        return 0
    distinct, changes = np.unique(mixed, return_counts=True)
    rest = labels[values != distinct[changes.argmax()]]
    counts = np.bincount(rest, minlength=1)
    if (
        len(rest) >= _FEWEST
        and counts.max() >= _PURE * len(rest)
        and sizes[counts.argmax()] < 0.7 * len(labels)
    ):
        return counts.max() / sizes[counts.argmax()]
    return len(rest) / len(labels) if _in_runs(rest) else 0


def _in_runs(labels: np.ndarray) -> bool:
    sizes = np.bincount(labels)
    classes, by_chance = np.count_nonzero(sizes), len(labels) - sizes @ sizes / max(len(labels), 1)
    changes = np.count_nonzero(np.diff(labels)) - (classes - 1)
    return bool(by_chance >= _FEWEST and changes <= _SHARE_OF_CHANCE * (by_chance - classes))


def _lacks(blank: np.ndarray, labelled: np.ndarray) -> bool:
    """Whether the nodes to be predicted nearly all have one value, and the labelled ones often others."""
    if not len(blank):
        return False
    distinct, counts = np.unique(blank, return_counts=True)
    expected = float(np.mean(labelled != distinct[counts.argmax()])) * len(blank)
    return expected >= 5 and len(blank) - int(counts.max()) <= expected / 4


def _dense(values: sparse.csc_array, column: int) -> np.ndarray:
    return values[:, [column]].toarray()[:, 0]
