"""Input columns that would make the score too high: they give the label away, or are only known with it."""

import shlex
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from headstart.graphs.graph import OF_EDGES, Graph
from headstart.graphs.reading.inputs import PARTS
from headstart.tables.drift import FEWEST_ROWS, NEARLY_ALL, SHIFTED, Fault
from headstart.tables.names import name_key
from headstart.tables.schema import ColumnSchema, Kind, Role, Schema

_NODES = 3000
_FEWEST = 12
_SHARE_OF_CHANCE = 0.1
_PURE = 0.98
_NOTABLE = 0.02
# A column is named if it tells so much of the labels. One that is lacking does harm with far less.
_NAMED_FROM, _LEFT_OUT_FROM = 0.6, 0.1


@dataclass(frozen=True)
class Leaks:
    """The columns to leave out, and a warning for each of them and for others that call for care."""

    left_out: tuple[str, ...]
    warnings: tuple[str, ...]


def find_leaks(graph: Graph, visible: np.ndarray) -> Leaks:
    """From the labels of the `visible` nodes alone."""
    columns = _columns(graph)
    lacking, others = _giving_away(graph, visible)
    left_out = {
        name: f"The feature {name!r} gives the label away and is left out: the nodes to predict lack it."
        for name in lacking
        if name in columns
    }
    named = {
        name: f"The feature {name!r} gives the label away. If it is not known for the nodes that you want "
        f"predicted, the score is too high: leave it out{' with --ignore' if name in columns else ''}."
        for name in (*lacking, *others)
    }
    for fault in graph.reading.faults:
        name = fault.column.removesuffix(OF_EDGES)
        told = f"{fault.column!r} is {fault.way} for {fault.rows.mean():.0%} of the nodes to predict"
        if name in columns and _is_lacking(fault, columns[name]) and not _is_declared(graph, name):
            remedy = f"To use it, pass --column {shlex.quote(name)}={columns[name].kind}."
            left_out.setdefault(name, f"{told}, unlike the labelled ones, so it is left out. {remedy}")
        elif fault.extent > SHIFTED and fault.rows.sum() >= max(FEWEST_ROWS, _NOTABLE * len(fault.rows)):
            named.setdefault(name, f"{told}; {fault.usual}. The score may not hold for them.")
    return Leaks(tuple(left_out), tuple((named | left_out).values()))


def _is_lacking(fault: Fault, column: ColumnSchema) -> bool:
    """Numbers out of range may still tell the classes apart, and a vector may be zero in just one place."""
    ways = ("blank",) if column.kind is Kind.VECTOR else ("blank", "unseen", "zero", "the same")
    return fault.way in ways and fault.extent >= NEARLY_ALL


def _is_declared(graph: Graph, name: str) -> bool:
    return any((column := table.named(name)) and column.schema.kind for table in graph.raw.tables.values())


def _giving_away(graph: Graph, visible: np.ndarray) -> tuple[list[str], list[str]]:
    """Such columns that the nodes to be predicted lack, and others. O(d m log m) for a sample of m nodes."""
    if not graph.feature_names or not len(visible):
        return [], []
    rng = np.random.default_rng(0)
    names, column_of = np.unique(np.array(graph.feature_names, dtype=object), return_inverse=True)
    # The features of one column, such as its categories, are mixed into one number.
    mix = sparse.csr_array((rng.uniform(1, 2, len(column_of)), (np.arange(len(column_of)), column_of)))

    def values_of(nodes: np.ndarray) -> sparse.csc_array:
        return sparse.csc_array(sparse.csr_array(graph.features[nodes]) @ mix)

    nodes = rng.permutation(_balanced(rng.permutation(visible), graph.strata))
    shares = _shares_told(values_of(nodes), graph.strata[nodes])
    label_names = {
        name_key(name)
        for table in _schema(graph).tables.values()
        for name in table.named(Role.LABEL)
        if not name.isdecimal()
    }
    shares[[name_key(name) in label_names for name in names]] = 1
    suspects = np.flatnonzero(shares >= _LEFT_OUT_FROM).tolist()
    if not len(suspects):
        return [], []
    labelled = values_of(rng.permutation(visible)[:_NODES])
    blank = values_of(rng.permutation(_to_predict(graph))[:_NODES])
    lacking = [names[i] for i in suspects if _lacks(_dense(blank, i), _dense(labelled, i))]
    return lacking, [name for name in names[shares >= _NAMED_FROM] if name not in lacking]


def _schema(graph: Graph) -> Schema:
    return Schema.read(graph.layout.get("schema"), PARTS)


def _columns(graph: Graph) -> dict[str, ColumnSchema]:
    """The features that can be left out by reading the graph again, which those of a matrix cannot."""
    tables = _schema(graph).tables.values() if graph.raw else ()
    return {name: table.columns[name] for table in tables for name in table.named(None)}


def _balanced(nodes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    own = labels[nodes]
    members = [nodes.compress(own == label) for label in np.unique(own)]
    return np.concatenate([each[: _NODES // len(members)] for each in members])


def _to_predict(graph: Graph) -> np.ndarray:
    """Nodes that have no row in the node table lack every column, and so say nothing of any one."""
    nodes = np.flatnonzero(graph.examples & ~graph.labelled)
    if not graph.reading.counts.get("nodes_missing_from_node_table"):
        return nodes
    own = graph.own_features.astype(np.float32)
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
