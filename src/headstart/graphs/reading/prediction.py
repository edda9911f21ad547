"""Reading a new graph in the way that a model's training graph was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.graphs.graph import Graph, Matrix, ReadingReport
from headstart.graphs.reading.assembly import assemble, read_graph
from headstart.graphs.reading.column_kinds import typed_table, with_dates
from headstart.graphs.reading.comparison import unlike_training
from headstart.graphs.reading.encoding import NUMBERS, Encoding
from headstart.graphs.reading.features import Parts, plain_numbers, sums
from headstart.graphs.reading.inputs import PARTS, Inputs, load_graph, name_of, with_node_inputs
from headstart.graphs.reading.joining import join
from headstart.graphs.reading.labels import label_of, obvious_label, read_labels
from headstart.graphs.reading.learning import learn_columns
from headstart.graphs.reading.listing import Listing, Log
from headstart.graphs.reading.timeline import last_horizons, timeline_of
from headstart.supervised.target import Target
from headstart.supervised.targets import load_target
from headstart.tables.names import listed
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

    return read_listed(layout, graph, nodes=nodes, labels=labels, features=features, labelled=labelled)[0]


def read_listed(
    layout: Mapping[str, Any], graph: Any, *, nodes: Any, labels: Any, features: bool, labelled: bool = False
) -> tuple[Graph, Listing, Encoding]:
    """`read_like` from raw input, with the listing and the encoding that the features were made from."""
    encoding, schema = (
        Encoding.from_json(layout["encoding"]),
        _for_new_files(Schema.read(layout["schema"], PARTS)),
    )
    log = Log(saved=schema)
    listing = join(_load(graph, nodes, labels, schema, log, keep_labels=labelled), log)
    if labelled and not listing.labels and listing.nodes and (own := label_of(listing.nodes, log)):
        listing = replace(listing, labels=own, labelled=np.arange(listing.nodes.rows))
    target = load_target(layout["target"])
    given = read_labels(listing, target, log)
    matrix: Matrix = np.zeros((len(listing.ids), 0), np.float32)
    if features:
        listing = _in_time(listing, encoding, target.is_known(given) & (not labelled))
        if not labelled:
            encoding = _with_labels(listing, encoding, target, given)
        numbers, matrix = _features(listing, encoding, log)
        log.faults = unlike_training(listing, encoding, numbers)
    read = assemble(name_of(graph), listing, encoding, matrix, target, given, log)
    return replace(read, layout=layout), listing, encoding


def _in_time(listing: Listing, encoding: Encoding, labelled: np.ndarray) -> Listing:
    """With its dates parsed, and its timeline if the model has a clock."""
    of_edges = [encoding.edge_times.name] if encoding.edge_times else []
    listing = with_dates(listing, [feature.name for feature in encoding.dates], of_edges)
    if not encoding.clock:
        return listing
    return replace(listing, timeline=timeline_of(listing, encoding.clock, labelled, cut_short=False))


def _with_labels(listing: Listing, encoding: Encoding, target: Target, labels: np.ndarray) -> Encoding:
    """A model that predicts by time takes new labels into its history."""
    given = target.is_known(labels)
    if not (encoding.clock and encoding.history and listing.timeline and given.any()):
        return encoding
    horizons = sorted({*encoding.clock.horizons, *last_horizons(listing.timeline.timing, given)})
    history = encoding.history.with_labels(listing, target, labels)
    return replace(encoding, clock=replace(encoding.clock, horizons=horizons), history=history)


def _features(listing: Listing, encoding: Encoding, log: Log) -> tuple[Matrix, Matrix]:
    """A new graph's plain numbers, and its features under a saved encoding."""
    features, width = encoding.nodes, encoding.scaling["width"]
    only_numbers = all(each.kind in NUMBERS for each in features or ()) and not (
        encoding.bags or encoding.dates
    )
    if not width and only_numbers:
        listing = replace(listing, nodes=None, matrix=None)
    elif not listing.nodes and (listing.matrix is None or not only_numbers):
        raise InputError(
            f"{listing.origin} comes without the node features that the model was fitted on "
            f"({listed(list(dict.fromkeys(encoding.names)), 5)}). Pass the node table with --nodes."
        )
    elif listing.nodes and features is None:
        log.notes.append("The model was fitted on a matrix, so numeric columns were taken in order.")
        label = obvious_label(listing.nodes)
        table = listing.nodes.assigned(Role.LABEL, label) if label else listing.nodes
        table = typed_table(table, Log())
        features = [replace(feature, offset=None) for feature in learn_columns(table, Log())[0]]
        listing = replace(listing, nodes=table)
    numbers = plain_numbers(listing, features)
    if numbers.shape[1] != width:
        raise InputError(
            f"{listing.origin} has {numbers.shape[1]:,} numeric features, but the model was fitted on "
            f"{width:,}. Pass the same features in the same order."
        )
    parts = Parts(listing, encoding, numbers, sums(listing, encoding.edges))
    return numbers, parts.joined(encoding.derived_scaling)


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
