"""Reading a new graph in the way that a model's training graph was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.graphs.graph import Graph, Matrix, ReadingReport
from headstart.graphs.reading.assembly import assemble, read_graph
from headstart.graphs.reading.comparison import unlike_training
from headstart.graphs.reading.features import Encoding, read_features
from headstart.graphs.reading.inputs import PARTS, Inputs, load_graph, name_of, with_node_inputs
from headstart.graphs.reading.joining import join
from headstart.graphs.reading.labels import label_of, read_labels
from headstart.graphs.reading.listing import Log
from headstart.supervised.targets import load_target
from headstart.tables.schema import Role, Schema, TableSchema


def read_like(
    layout: Mapping[str, Any],
    graph: Any,
    *,
    nodes: Any = None,
    labels: Any = None,
    features: bool = True,
    labelled: bool = False,
) -> Graph:
    """Read a new graph into exactly the features and classes of the graph that `layout` came from.

    The arguments are those of `read_graph`. A `Graph` is encoded again from its raw input. A label outside
    the saved classes counts as none, and the result has no split. With `features=False` the saved features
    are not asked for. With `labelled`, the graph's own labels are read too.
    """
    if not layout:
        return replace(read_graph(graph, nodes=nodes, labels=labels), split=None, reading=ReadingReport())
    encoding, alone = Encoding.from_json(layout["encoding"]), nodes is None and labels is None
    if isinstance(graph, Graph) and (graph.raw is None or (alone and graph.layout == layout)):
        if not alone or (graph.layout not in ({}, layout) or graph.feature_names != encoding.names):
            raise InputError(f"{graph.name} cannot be encoded as the model needs: its raw input is gone.")
        return replace(graph, split=None, reading=ReadingReport())

    schema = _for_new_files(Schema.read(layout["schema"], PARTS))
    log = Log(saved=schema)
    listing, _ = join(_load(graph, nodes, labels, schema, log, keep_labels=labelled), log)
    if labelled and not listing.labels and listing.nodes and (own := label_of(listing.nodes, log)):
        listing = replace(listing, labels=own, labelled=np.arange(listing.nodes.rows))
    matrix: Matrix = np.zeros((len(listing.ids), 0), np.float32)
    if features:
        numbers, matrix = read_features(listing, encoding, log)
        log.faults = unlike_training(listing, encoding, numbers)
    target = load_target(layout["target"])
    read = assemble(name_of(graph), listing, encoding, matrix, target, read_labels(listing, target, log), log)
    return replace(read, layout=layout)


def _for_new_files(schema: Schema) -> Schema:
    """A table of labels may have the names that the ids and the label had in the node table."""
    nodes = schema["nodes"]
    names = [name for name in nodes.named(Role.ID, Role.LABEL) if not name.isdecimal()]
    labels = TableSchema(end=nodes.end, columns={name: nodes.columns[name] for name in names})
    tables = {part: table.for_new_file() for part, table in schema.tables.items()}
    return replace(schema, tables={"labels": labels, **tables})


def _load(graph: Any, nodes: Any, labels: Any, schema: Schema, log: Log, *, keep_labels: bool) -> Inputs:
    """A graph that was read before keeps its own ids and ends, since the user may have named them."""
    if isinstance(graph, Graph):
        kept = {part: table for part, table in graph.raw.tables.items() if keep_labels or part != "labels"}
        inputs = replace(
            graph.raw,
            tables=kept,
            labels=graph.raw.labels if keep_labels else None,
            split=None,
            schema=schema,
        )
    else:
        inputs, kept = load_graph(graph, schema, (), log), {}
    inputs = with_node_inputs(inputs, nodes, labels, (), log)
    tables = {part: table.declared(schema[part].columns.items()) for part, table in inputs.tables.items()}
    for part, table in kept.items():
        for role in Role.ID, Role.SOURCE, Role.TARGET:
            if (own := table.first(role)) and table is inputs.tables.get(part):
                tables[part] = tables[part].assigned(role, own)
    return replace(inputs, tables=tables)
