"""The two ways to read a graph: afresh, and in the way that an earlier one was read."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.tables.names import name_key
from headstart.tasks.nodes.graph import UNLABELLED, Graph, Reading
from headstart.tasks.nodes.reading.edges import edge_matrix, weight_name
from headstart.tasks.nodes.reading.features import feature_names, learn_features, read_features
from headstart.tasks.nodes.reading.inputs import Inputs, load_graph, load_labels, load_nodes, name_of
from headstart.tasks.nodes.reading.joining import join
from headstart.tasks.nodes.reading.labels import classify, classify_like
from headstart.tasks.nodes.reading.listing import Choices, Log, is_table
from headstart.tasks.nodes.reading.splits import parse_split, split_of

ColumnName = str | int


def read_graph(
    graph: Any,
    *,
    nodes: Any = None,
    labels: Any = None,
    label: ColumnName | None = None,
    id: ColumnName | None = None,
    source: ColumnName | None = None,
    target: ColumnName | None = None,
    weight: ColumnName | None = None,
    ignore: Iterable[ColumnName] = (),
    unlabelled_as: str | int | None = None,
    split: str | os.PathLike[str] | None = None,
    name: str | None = None,
) -> Graph:
    """Read a graph. A column is named by its header or its 1-based position, and only where in doubt.

    Args:
        graph: An edge table (a path or a data frame), an `.npz`, GraphML, GML or GEXF file, a SciPy
            sparse matrix, PyG data or a NetworkX graph. A `Graph` is returned as it is.
        nodes: A table with a row for each node, or an array or sparse matrix of features.
        labels: A table of ids and labels, a dict, or an array with a label for each node.
        label: The column of classes, in `labels` if that is given and otherwise in `nodes`.
        id: The column of node ids.
        source: The column where an edge starts.
        target: The column where an edge ends.
        weight: The column of edge weights.
        ignore: Node or edge columns to leave out.
        unlabelled_as: The class of the nodes without a label, when only the positives are listed.
        split: `COL`, `FILE`, `FILE:INDEX`, or `:INDEX` for one of the graph's own splits, counted from 0.
        name: What the knowledge graph calls the dataset. The default comes from the file's name.

    Raises:
        InputError: The input is unusable or ambiguous. The message says what to pass or to correct.
    """
    split_source, split_index = parse_split(_text(split))
    ignored = tuple(map(str, [ignore] if isinstance(ignore, str | int) else ignore))
    choices = Choices(
        _text(id), _text(label), _text(source), _text(target), _text(weight), split_source, ignored
    )
    if isinstance(graph, Graph):
        if choices != Choices() or any(given is not None for given in (nodes, labels, unlabelled_as, split)):
            raise InputError("This graph has been read already. Pass the options when reading its files.")
        return graph if name is None else replace(graph, name=name)

    log = Log()
    inputs = _load(graph, nodes, labels, choices, log)
    listing = join(inputs, choices, None, log)
    weight_column = weight_name(listing, choices, log)
    edges = edge_matrix(listing, weight_column, log)

    indices, classes = np.full(len(listing.ids), UNLABELLED), tuple[str, ...]()
    candidates = []
    if listing.labels:
        indices, classes = classify(listing.labels, _text(unlabelled_as), log)
    elif is_table(listing.attributes):
        from headstart.tasks.nodes.reading.roles import label_candidates

        candidates = label_candidates(listing.attributes)
    parts = split_of(listing, split_index, split_source or listing.origin, log)

    # Unless another column is the weight, one of that name is either the weight or all ones.
    weights = name_key(weight_column or "weight")
    features, encoding = learn_features(
        listing, [c for c in listing.edge_values if name_key(c) != weights], log
    )
    layout = {
        **{role: log.columns.get(role) for role in ("id", "label", "source", "target")},
        "weight": weight_column,
        "classes": list(classes),
        "label_candidates": candidates,
        "encoding": encoding,
    }
    layout["id"] = layout["id"] or choices.id
    return Graph(
        name or name_of(graph),
        listing.ids,
        edges,
        features,
        feature_names(encoding),
        indices,
        classes,
        parts,
        layout,
        _reading(log, indices),
        inputs,
    )


def read_like(
    layout: Mapping[str, Any], graph: Any, *, nodes: Any = None, labels: Any = None, features: bool = True
) -> Graph:
    """Read a new graph into exactly the features and classes of the graph that `layout` came from.

    The arguments are those of `read_graph`. A `Graph` is encoded again from its raw input. Labels are
    optional, one outside the saved classes counts as none, and the result has no split. With
    `features=False` the saved features are not asked for, and the result has neither them nor a layout.
    """
    alone = isinstance(graph, Graph) and nodes is None and labels is None
    if alone and (graph.layout == layout or graph.raw is None or not layout):
        return _as_it_is(graph, layout) if features else _without_features(graph)
    if not layout:
        read = read_graph(graph, nodes=nodes, labels=labels)
        return replace(read, split=None) if features else _without_features(read)

    encoding, log = layout["encoding"], Log()
    roles = {role: layout[role] for role in ("id", "label", "source", "target", "weight")}
    choices = Choices(**roles, saved=True)
    if isinstance(graph, Graph):
        if graph.raw is None:
            raise InputError("This graph was not read from any input, so it takes no nodes= or labels=.")
        # Its own ids and ends stand, since the user may have named them when it was read.
        choices = replace(choices, **{r: graph.layout.get(r) or roles[r] for r in ("id", "source", "target")})
        new_nodes, new_labels = load_nodes(nodes, choices, log), load_labels(labels, choices, log)
        inputs = Inputs(
            graph.raw.graph,
            graph.raw.nodes if nodes is None else new_nodes,
            graph.raw.labels if labels is None else new_labels,
        )
    else:
        inputs = _load(graph, nodes, labels, choices, log)
    listing = join(inputs, choices, encoding["edge_sums"] if features else [], log)
    edges = edge_matrix(listing, weight_name(listing, choices, log), log)
    matrix = (
        read_features(listing, encoding, log) if features else np.zeros((len(listing.ids), 0), np.float32)
    )

    indices, classes = np.full(len(listing.ids), UNLABELLED), tuple(layout["classes"])
    if listing.labels:
        indices = classify_like(listing.labels, classes, log)
    return Graph(
        graph.name if isinstance(graph, Graph) else name_of(graph),
        listing.ids,
        edges,
        matrix,
        feature_names(encoding) if features else (),
        indices,
        classes,
        None,
        layout if features else {},
        _reading(log, indices),
        inputs,
    )


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _load(graph: Any, nodes: Any, labels: Any, choices: Choices, log: Log) -> Inputs:
    return Inputs(
        load_graph(graph, choices, log), load_nodes(nodes, choices, log), load_labels(labels, choices, log)
    )


def _as_it_is(graph: Graph, layout: Mapping[str, Any]) -> Graph:
    """A graph that has this layout already, or that was built in code and so has no raw input."""
    if layout and graph.layout != layout:
        encoding = layout["encoding"]
        if graph.layout or graph.feature_names != feature_names(encoding):
            raise InputError(
                f"The features of {graph.name!r} are not encoded as the model's were, and its raw input "
                "is gone. Pass its files, or the graph as read_graph returned it."
            )
    return replace(graph, split=None)


def _without_features(graph: Graph) -> Graph:
    empty = np.zeros((len(graph.ids), 0), np.float32)
    return replace(graph, features=empty, feature_names=(), split=None, layout={})


def _reading(log: Log, labels: np.ndarray) -> Reading:
    counts = {"nodes_missing_from_node_table": 0, "nodes_only_in_labels": 0} | log.counts
    counts["unlabelled_nodes"] = int((labels == UNLABELLED).sum())
    return Reading(dict(sorted(counts.items())), tuple(log.notes))
