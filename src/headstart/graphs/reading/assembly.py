"""Reading a graph for the first time: its schema and its encoding are inferred."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.graphs.graph import UNLABELLED, Graph, Matrix, ReadingReport
from headstart.graphs.reading.comparison import unlike_labelled, with_references
from headstart.graphs.reading.edges import edge_matrix, with_weight
from headstart.graphs.reading.features import Encoding, learn_features, weight_of
from headstart.graphs.reading.inputs import PARTS, Inputs, load_graph, name_of, with_node_inputs
from headstart.graphs.reading.joining import join
from headstart.graphs.reading.labels import classify
from headstart.graphs.reading.listing import Listing, Log
from headstart.graphs.reading.roles import assign_roles, attach_split
from headstart.graphs.reading.sides import predicted_end
from headstart.graphs.reading.splits import chosen_split
from headstart.tables.options import declare
from headstart.tables.schema import Kind, Role, Schema, TableSchema, as_json, declared_kinds, texts_of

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
    column: Mapping[ColumnName, str] | Iterable[str] = (),
    missing: str | float | Iterable[str | float] = (),
    schema: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    bipartite: bool | None = None,
    header: bool | None = None,
    unlabelled_as: str | int | None = None,
    split: Any = None,
    name: str | None = None,
) -> Graph:
    """Read a graph. A column is named by its header or its 1-based position, and only where in doubt.

    Args:
        graph: An edge table or an adjacency matrix (a path or a data frame), a file in one of the formats
            for graphs, a SciPy sparse matrix, PyG data or a NetworkX graph. A `Graph` is returned as it is.
        nodes: A table with a row for each node, or an array or sparse matrix of features.
        labels: A table of ids and labels, a dict, or an array with a label for each node.
        label: The column of classes, in `labels` if that is given and otherwise in `nodes`.
        id, source, target, weight: The columns of node ids, of an edge's two ends, and of its weight.
        ignore: Node or edge columns to leave out.
        column: What columns hold, where the guess is wrong: `{"zip": "category", "size": "ordered:S,M,L"}`.
        missing: Further values that mean a blank.
        schema: A run's `schema.json` or its contents, edited or not. The other options go before it.
        bipartite: Whether the two ends are different kinds of node, so that source 7 is not target 7.
        header: Whether the first row of the edge table names its columns.
        unlabelled_as: The class of the nodes without a label, when only the positives are listed.
        split: `COL`, `FILE`, `FILE:INDEX`, or `:INDEX` for one of the graph's own splits, counted from 0;
            or a dict or a table of ids and their parts.
        name: What the knowledge graph calls the dataset. The default comes from the file's name.

    Raises:
        InputError: The input is unusable or ambiguous. The message says what to pass or to correct.
    """
    if name is not None and not name.strip():
        raise InputError("--name is blank. Give the dataset a name, or leave the option out.")
    roles = {Role.ID: id, Role.SOURCE: source, Role.TARGET: target, Role.WEIGHT: weight, Role.LABEL: label}
    named = {role: str(choice) for role, choice in roles.items() if choice is not None}
    kinds, ignored, signs = list(declared_kinds(column)), texts_of(ignore), texts_of(missing)
    if isinstance(graph, Graph):
        others = nodes, labels, schema, bipartite, header, unlabelled_as, split
        if named or kinds or ignored or signs or any(given is not None for given in others):
            raise InputError("This graph has been read already. Pass the options when reading its files.")
        return graph if name is None else replace(graph, name=name)

    given, log = Schema.read(schema, PARTS).with_table("edges", header=header), Log()
    given = given if bipartite is None else replace(given, bipartite=bipartite)
    expected = [*named.values(), *ignored, *dict(kinds)]
    inputs = load_graph(graph, given, expected, log, matrix=source is None and target is None)
    inputs = with_node_inputs(inputs, nodes, labels, expected, log)
    inputs = replace(inputs, tables=declare(inputs.tables, given, kinds, ignored, signs))
    inputs = attach_split(assign_roles(inputs, named), split, log)
    rest = None if unlabelled_as is None else str(unlabelled_as)
    return _inferred(replace(inputs, notes=tuple(log.notes), unlabelled_as=rest), name or name_of(graph))


def without_columns(graph: Graph, names: Collection[str]) -> Graph:
    """The graph read again, without these of its features."""
    schema, tables = Schema.read(graph.layout["schema"], PARTS), dict(graph.raw.tables)
    for part, table in tables.items():
        features = [name for name in schema[part].named(None) if name in names]
        tables[part] = table.assigned(Role.IGNORED, *filter(None, map(table.named, features)))
    reread = _inferred(replace(graph.raw, tables=tables), graph.name)
    return replace(reread, labels=graph.labels, classes=graph.classes, split=graph.split)


def assemble(
    name: str, listing: Listing, encoding: Encoding, features: Matrix, labels: np.ndarray, log: Log
) -> Graph:
    """A graph that still lacks its classes and its layout."""
    edges = edge_matrix(listing, weight_of(listing, encoding), log)
    counts = {"nodes_missing_from_node_table": 0, "nodes_only_in_labels": 0} | log.counts
    counts["unlabelled_nodes"] = int(((labels == UNLABELLED) & listing.examples).sum())
    reading = ReadingReport(
        dict(sorted(counts.items())), tuple(log.notes), tuple(log.warnings), tuple(log.faults)
    )
    ids, names = listing.ids.to_numpy(zero_copy_only=False), encoding.names[: features.shape[1]]
    graph = Graph(name, ids, edges, features, names, labels, (), reading=reading)
    return replace(graph, other_kind=listing.other_kind, text_ids=listing.text_ids)


def _inferred(inputs: Inputs, name: str) -> Graph:
    log = Log(notes=list(inputs.notes))
    listing, label_table = join(inputs, log)
    listing = replace(listing, edges=with_weight(listing.edges))
    listing, encoding, numbers, features = learn_features(listing, log)
    encoding = with_references(listing, encoding, numbers)
    labels, classes = classify(listing, inputs.unlabelled_as, log)
    log.faults = unlike_labelled(listing, encoding, numbers, labels)
    split = chosen_split(listing, inputs.split_index, log)
    found = zip(PARTS, (listing.nodes, label_table, listing.edges), strict=True)
    tables = {part: table for part, table in found if table and table.columns}
    log.notes[:0] = [
        f"{table.origin.name}: {table.schema.describe(log.unused)}." for table in tables.values()
    ]
    schemas, predicted = {part: table.schema for part, table in tables.items()}, predicted_end(listing)
    schema = Schema(schemas, bipartite=predicted is not None, predicted=predicted, first_id=listing.first_id)
    layout = {"schema": schema.to_json(), "encoding": as_json(encoding), "classes": list(classes)}
    layout["text_classes"] = bool(listing.labels and listing.labels.stored_as_text)
    layout["label_candidates"] = [] if classes else _label_candidates(schema["nodes"])
    graph = assemble(name, listing, encoding, features, labels, log)
    return replace(graph, classes=classes, split=split, layout=layout, raw=inputs)


def _label_candidates(nodes: TableSchema) -> list[str]:
    """Columns that could be classes: categories, and then numbers, the later ones first."""
    free = nodes.named(None)[::-1]
    return [
        name for kind in (Kind.CATEGORY, Kind.NUMBER) for name in free if nodes.columns[name].kind is kind
    ][:8]
