"""Reading a graph for the first time: its schema and its encoding are inferred."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from headstart.errors import InputError, spelt
from headstart.graphs.graph import Graph, Matrix, ReadingReport
from headstart.graphs.reading.column_kinds import edge_times, with_kinds
from headstart.graphs.reading.comparison import unlike_labelled, with_references
from headstart.graphs.reading.edges import edge_matrix, with_weight
from headstart.graphs.reading.encoding import Encoding
from headstart.graphs.reading.features import typed_edges, weight_of
from headstart.graphs.reading.history import History
from headstart.graphs.reading.inputs import PARTS, Inputs, load_graph, name_of, with_node_inputs
from headstart.graphs.reading.joining import join
from headstart.graphs.reading.labels import learn_labels
from headstart.graphs.reading.learning import learn_features
from headstart.graphs.reading.listing import Listing, Log
from headstart.graphs.reading.roles import assign_roles, attach_split
from headstart.graphs.reading.sides import predicted_end
from headstart.graphs.reading.splits import chosen_split
from headstart.graphs.reading.timeline import learn_timeline
from headstart.options import GraphOptions, takes
from headstart.supervised.parts import Part
from headstart.supervised.target import Target
from headstart.tables.dates import duration
from headstart.tables.options import declare
from headstart.tables.schema import Kind, Role, Schema, TableSchema, as_json, declared_kinds, texts_of


@takes(GraphOptions)
def read_graph(graph: Any, options: GraphOptions) -> Graph:
    """Read a graph. A column is named by its header or its 1-based position, and only where in doubt.

    Args:
        graph: An edge table or an adjacency matrix (a path or a data frame), a file in one of the formats
            for graphs, a SciPy sparse matrix, PyG data or a NetworkX graph. A `Graph` is returned as it is.
        {options}

    Raises:
        InputError: The input is unusable or ambiguous. The message says what to pass or to correct.
    """
    if options.name is not None and not options.name.strip():
        raise InputError("--name is blank. Give the dataset a name, or leave the option out.")
    if isinstance(graph, Graph):
        if options.given().keys() - {"name"}:
            raise InputError("This graph has been read already. Pass the options when reading its files.")
        return replace(graph, name=options.name) if options.name else graph

    roles = Role.ID, Role.SOURCE, Role.TARGET, Role.WEIGHT, Role.LABEL, Role.WHEN, Role.GROUP
    named = {role: names for role in roles if (names := texts_of(getattr(options, role)))}
    kinds, ignored = list(declared_kinds(options.column)), texts_of(options.ignore)
    given, log = Schema.read(options.schema, PARTS).with_table("edges", header=options.header), Log()
    given = given if options.bipartite is None else replace(given, bipartite=options.bipartite)
    expected = [*chain(*named.values()), *ignored, *dict(kinds)]
    inputs = load_graph(graph, given, expected, log, matrix=not named.keys() & {Role.SOURCE, Role.TARGET})
    inputs = with_node_inputs(inputs, options.nodes, options.labels, expected, log)
    inputs = replace(inputs, tables=declare(inputs.tables, given, kinds, ignored, texts_of(options.missing)))
    inputs = attach_split(assign_roles(inputs, named), options.split, log)
    rest = next(iter(texts_of(options.unlabelled_as)), None)
    delay = None if options.delay is None else duration(options.delay)
    inputs = replace(inputs, notes=tuple(log.notes), unlabelled_as=rest, delay=delay)
    return _inferred(inputs, options.name or name_of(graph))


def with_label_kind(graph: Graph, kind: Kind) -> Graph:
    """The graph read again with its label taken to be of this kind, unless the user has declared another."""
    return replace(_inferred(replace(graph.raw, label_kind=kind), graph.name), split=graph.split)


def without_columns(graph: Graph, names: Collection[str]) -> Graph:
    """The graph read again, without these of its features."""
    schema, tables = Schema.read(graph.layout["schema"], PARTS), dict(graph.raw.tables)
    for part, table in tables.items():
        features = [name for name in schema[part].named(None) if name in names]
        tables[part] = table.assigned(Role.IGNORED, *filter(None, map(table.named, features)))
    reread = _inferred(replace(graph.raw, tables=tables), graph.name)
    return replace(reread, labels=graph.labels, target=graph.target, split=graph.split)


def assemble(
    name: str,
    listing: Listing,
    encoding: Encoding,
    features: Matrix,
    target: Target,
    labels: np.ndarray,
    log: Log,
) -> Graph:
    """A graph that still lacks its layout."""
    edges = edge_matrix(listing, weight_of(listing, encoding), log)
    counts = {"nodes_missing_from_node_table": 0, "nodes_only_in_labels": 0} | log.counts
    counts["unlabelled_nodes"] = int((~target.is_known(labels) & listing.examples).sum())
    notes, warnings = (tuple(map(spelt, texts)) for texts in (log.notes, log.warnings))
    reading = ReadingReport(dict(sorted(counts.items())), notes, warnings, tuple(log.faults))
    ids, names = listing.ids.to_numpy(zero_copy_only=False), encoding.names[: features.shape[1]]
    graph = Graph(name, ids, edges, features, names, labels, target, reading=reading)
    graph = replace(graph, other_kind=listing.other_kind, text_ids=listing.text_ids)
    if not features.shape[1]:
        return graph
    timing = listing.timeline.timing if listing.timeline else None
    return replace(
        graph, sections=encoding.sections, typed_edges=typed_edges(listing, encoding), timing=timing
    )


def _inferred(inputs: Inputs, name: str) -> Graph:
    log = Log(
        notes=list(inputs.notes),
        unlabelled_as=inputs.unlabelled_as,
        label_kind=inputs.label_kind,
        delay=inputs.delay,
    )
    listing = join(inputs, log)
    listing = with_kinds(replace(listing, edges=with_weight(listing.edges)), log)
    target, labels = learn_labels(listing, log)
    split, labelled = chosen_split(listing, inputs.split_index, log), target.is_known(labels)
    listing, clock = learn_timeline(listing, labelled, split, edge_times(listing), log)
    history = None
    if clock and labelled.any():
        # The user's own test labels are never an input, even to later nodes.
        history = History.learn(listing, target, target.only(labels, labelled & (split != Part.TEST)))
    encoding, numbers, features = learn_features(listing, clock, history, log)
    encoding = with_references(listing, encoding, numbers)
    log.faults = unlike_labelled(listing, encoding, numbers, labelled)
    found = zip(PARTS, (listing.nodes, listing.label_table, listing.edges), strict=True)
    tables = {part: table for part, table in found if table and table.columns}
    log.notes[:0] = [
        f"{table.origin.name}: {table.schema.describe(log.unused)}." for table in tables.values()
    ]
    schemas, predicted = {part: table.schema for part, table in tables.items()}, predicted_end(listing)
    schema = Schema(schemas, bipartite=predicted is not None, predicted=predicted, first_id=listing.first_id)
    layout = {"schema": schema.to_json(), "encoding": as_json(encoding), "target": target.saved()}
    layout["label_candidates"] = [] if listing.labels else _label_candidates(schema["nodes"])
    graph = assemble(name, listing, encoding, features, target, labels, log)
    return replace(graph, split=split, groups=_groups(listing), layout=layout, raw=inputs)


def _groups(listing: Listing) -> np.ndarray | None:
    """(n,) a number for each value of the column of `--group`. A node with a blank is a group of its own."""
    for table, nodes in (listing.nodes, None), (listing.label_table, listing.labelled):
        if column := table and table.first(Role.GROUP):
            texts, rows = column.distinct()
            groups, filled = len(texts) + np.arange(len(listing.ids)), ~column.is_missing(texts)[rows]
            groups[np.flatnonzero(filled) if nodes is None else nodes[filled]] = rows[filled]
            return groups
    return None


def _label_candidates(nodes: TableSchema) -> list[str]:
    """Columns that could be classes: categories, and then numbers, the later ones first."""
    free = nodes.named(None)[::-1]
    return [
        name for kind in (Kind.CATEGORY, Kind.NUMBER) for name in free if nodes.columns[name].kind is kind
    ][:8]
