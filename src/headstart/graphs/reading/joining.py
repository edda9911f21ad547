"""The graph, the node features, the labels and the split, brought to one numbering of the nodes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.graphs.graph import Matrix
from headstart.graphs.reading import keys, splits
from headstart.graphs.reading.arrays import opened_npz
from headstart.graphs.reading.edge_table import from_edge_table
from headstart.graphs.reading.inputs import Inputs
from headstart.graphs.reading.labels import could_be_classes, label_of, obvious_label, typed_label, with_label
from headstart.graphs.reading.listing import Listing, Log, numbered, positions, share_among
from headstart.graphs.reading.sides import labelled_kind, separate_kinds, with_sides
from headstart.tables.column import TEXT, Column
from headstart.tables.names import counted, listed, name_key, names_a_row_index, names_an_id
from headstart.tables.schema import Role
from headstart.tables.table import Table


def join(inputs: Inputs, log: Log) -> Listing:
    """The tables' columns have their roles."""
    tables = dict(inputs.tables)
    edges, own = tables.pop("edges"), tables.pop("nodes") if inputs.own_nodes else None
    edges = edges.assigned(Role.IGNORED, *splits.split_columns(edges))
    if inputs.graph:
        listing = replace(inputs.graph, edges=edges, nodes=own or inputs.graph.nodes)
    else:
        known = next((table.columns[0].text() for table in tables.values()), pa.array([], TEXT))
        listing = from_edge_table(edges, known, log)
    if listing.nodes and (key := listing.nodes.first(Role.ID)):
        listing = _renamed(listing, key)
    described = "nodes" in tables or inputs.matrix is not None
    if "labels" in tables and _follows_nodes(tables["labels"], listing, inputs.graph is None or described):
        inputs = replace(inputs, labels=tables.pop("labels").columns[0])
    if listing.first_id is not None:
        listing = _counted_as(listing, list(tables.values()), inputs.schema.first_id)
    listing = with_sides(listing, inputs.schema.bipartite, log)
    listing, tables = separate_kinds(listing, tables, inputs.schema, inputs.array_rows, log)

    if (nodes := tables.get("nodes", inputs.matrix)) is not None:
        listing = _with_nodes(listing, nodes, log)
    if labels := tables.get("labels"):
        listing, labels = _with_label_table(listing, labels, inputs, log)
    elif inputs.labels:
        listing = _with_label_array(
            listing, typed_label(inputs.labels, np.arange(len(inputs.labels.cells)), log)
        )
    elif listing.labels and (log.label_kind or not could_be_classes(listing.labels)):
        listing = replace(listing, labels=typed_label(listing.labels, np.arange(len(listing.ids)), log))
    if listing.nodes and log.saved is None:
        listing = _with_roles(listing, listing.nodes, labels, inputs, log)
    if not len(listing.ids):
        raise InputError(f"{listing.origin} has no nodes. Pass edges, or a node table with --nodes.")
    if inputs.split is not None:
        listing = _with_split(listing, inputs.split, log)
    return replace(labelled_kind(listing, inputs.schema, log), label_table=labels)


def _follows_nodes(table: Table, listing: Listing, described: bool) -> bool:
    """Whether it is a lone column with a label for each node in turn, as a series without an index is.

    A file must be about a graph that has an order of its own: one that no other table has `described`.
    """
    column, count = table.columns[0], len(listing.ids)
    if len(table.columns) > 1:
        return False
    if described or (table.origin.lines is not None and len(column.distinct()[0]) == table.rows):
        return table.origin.lines is None
    shuffled = share_among(listing.ids, numbered(count)) == 1 and not listing.ids.equals(numbered(count))
    if shuffled and table.rows == count and not column.name.casefold().startswith("*vertices"):
        raise InputError(
            f"{table.origin.name} could follow the nodes 0, 1, 2, ..., or the order in which "
            f"{listing.origin} lists them, which differs. Give the labels their ids, as in a dict."
        )
    return table.origin.lines is None or table.rows in map(len, listing.sides or [listing.ids])


def _counted_as(listing: Listing, tables: list[Table], first: int | None) -> Listing:
    """A matrix's nodes numbered from `first`, or else as the tables show: by a node 0, or by a last node."""
    sizes = [len(ids) for ids in listing.sides or [listing.ids]]
    ids = pc.unique(pa.concat_arrays([pa.array([], TEXT), *map(_likely_ids, tables)]))
    fits = [start for start in (0, 1) if share_among(ids, numbered(max(sizes), start)) == 1]
    if first is None and len(fits) == 1:
        first = fits[0]
    elif first is None and len(ids) in sizes and share_among(ids, numbered(len(ids), 1)) == 1:
        first = 1
    elif first is None and fits and len(ids) and not listing.first_id and tables[0].rows not in sizes:
        raise InputError(
            f"{tables[0].origin.name} could count the rows of {listing.origin} from 0 or from 1. List the "
            'first or the last node in it, if with a blank label, or give "first_id" in a --schema.'
        )
    if first is None:
        return listing
    sides = listing.sides and (numbered(sizes[0], first), numbered(sizes[1], first))
    positional = not (len(ids) and first in fits)
    return replace(
        listing, ids=numbered(max(sizes), first), sides=sides, first_id=first, positional=positional
    )


def _likely_ids(table: Table) -> pa.Array:
    named = [column for column in _named_as_ids(table) if not names_a_row_index(column.name)]
    return [*named, table.columns[0]][0].text()


def _renamed(listing: Listing, key: Column) -> Listing:
    """With ids from a column that has a row for each node."""
    ids, sides = keys.unique_ids(key), listing.sides
    if sides:
        sides = ids.take(positions(sides[0], listing.ids)), ids.take(positions(sides[1], listing.ids))
    return replace(listing, ids=ids, sides=sides, text_ids=key.stored_as_text)


def _named_as_ids(table: Table) -> list[Column]:
    named = [c for c in table.columns if names_an_id(c.name) or name_key(c.name) in keys.ID_NAMES]
    return table.having(Role.ID) or named


def _with_nodes(listing: Listing, nodes: Table | Matrix, log: Log) -> Listing:
    if listing.matrix is not None:
        raise InputError(
            f"{listing.origin} has its own node features. Leave out --nodes; pass labels with --labels."
        )
    if listing.nodes and listing.nodes.columns:
        log.notes.append(f"{listing.origin}: --nodes replaces {listed(listing.nodes.names)}.")
    if isinstance(nodes, Table):
        listing = _with_node_table(listing, nodes, log)
        assert listing.nodes
        rows = listing.nodes.rows
    else:
        rows = nodes.shape[0]
        listing = replace(
            _by_position(listing, rows, f"nodes= has {counted(rows, 'row')}"), nodes=None, matrix=nodes
        )
    absent = listing.ids[rows:].filter(listing.examples[rows:] == listing.examples[:1].all())
    log.counts["nodes_missing_from_node_table"] = len(absent)
    if len(absent):
        log.notes.append(
            f"Edges name {counted(len(absent), 'node')} with no row in the node table, and so no features: "
            f"{listed(absent.to_pylist(), 3)}."
        )
    return listing


def _with_node_table(listing: Listing, table: Table, log: Log) -> Listing:
    """The listing with the table's nodes first, in its order."""
    by_rows = listing.positional and table.rows == len(listing.ids)
    if by_rows and not any(share_among(listing.ids, column.text()) == 1 for column in _named_as_ids(table)):
        if key := table.first(Role.ID) or next(
            filter(None, map(table.named, (*keys.ID_NAMES, "index"))), None
        ):
            log.notes.append(f"{table.origin.name}: row by row, column {key.name!r} names the graph's nodes.")
            return replace(_renamed(listing, key), nodes=table.assigned(Role.ID, key), positional=False)
        if table.origin.lines is None:
            return replace(listing, nodes=table)
    table = keys.keyed(table, listing.ids, log)
    ids = keys.unique_ids(key) if (key := table.first(Role.ID)) else numbered(table.rows)
    listing = replace(listing, text_ids=key.stored_as_text) if key else listing
    position = positions(listing.ids, ids)
    absent = listing.ids.filter(position < 0)
    keys.refuse_respelled(absent, ids, listing.origin, table.origin.name)
    position[position < 0] = table.rows + np.arange(len(absent))
    return replace(listing.moved(pa.concat_arrays([ids, absent]), position), nodes=table)


def _by_position(listing: Listing, count: int, what: str) -> Listing:
    """The listing for an array with a row a node. An edge table's ids must be numbers of those rows."""
    if not listing.edges.first(Role.SOURCE) and count == listing.examples.sum():
        return listing
    if (
        listing.edges.first(Role.SOURCE)
        and (numbers := positions(listing.ids, numbered(count))).min(initial=0) >= 0
    ):
        return listing.moved(numbered(count), numbers)
    raise InputError(
        f"{what}, which cannot be matched to the {counted(len(listing.ids), 'node')} of {listing.origin}. "
        "Give one for each of the nodes 0, 1, 2, ..., or pass a data frame with an id column."
    )


def _with_label_array(listing: Listing, labels: Column) -> Listing:
    """Labels follow the rows of the node features, or else the nodes' numbers."""
    count = len(labels.cells)
    rows = (
        listing.nodes.rows if listing.nodes else None if listing.matrix is None else listing.matrix.shape[0]
    )
    if rows is None:
        listing = _by_position(listing, count, f"labels= has {counted(count, 'value')}")
    elif rows != count:
        raise InputError(
            f"labels= has {counted(count, 'value')}, and the nodes have {rows:,} rows. Give one for each."
        )
    return replace(listing, labels=labels, labelled=np.arange(count))


def _with_label_table(listing: Listing, table: Table, inputs: Inputs, log: Log) -> tuple[Listing, Table]:
    before = len(listing.ids)
    table = keys.keyed_long(table, listing.ids) or keys.keyed_like_nodes(table, listing, log)
    listing, nodes = keys.nodes_of_rows(table, listing)
    log.counts["nodes_only_in_labels"] = len(added := listing.ids[before:].to_pylist())
    if added:
        told = f"{counted(len(added), 'node')} with neither edges nor features"
        log.notes.append(f"{table.origin.name} adds {told}: {listed(added, 3)}.")
    listing, table = splits.with_split_columns(listing, table, nodes, inputs.split is None)
    rest = [column for column in table.having(None) if not names_a_row_index(column.name)]
    label = label_of(table, log) or obvious_label(table) or (rest[0] if len(rest) == 1 else None)
    if label is None and rest:
        names = listed([column.name for column in rest])
        raise InputError(
            f"{table.origin.name}: cannot tell which of {names} is the label. {log.remedy(Role.LABEL)}."
        )
    if label is None:
        name = Path(table.origin.name).name.split(".")[0]
        log.notes.append(f"{table.origin.name} lists only ids, so those nodes have the class {name!r}.")
        return replace(
            listing, labels=Column(name, pa.repeat(name, len(nodes)), table.origin), labelled=nodes
        ), table
    label = typed_label(label, nodes, log, partial=table.rows < 0.9 * listing.examples.sum())
    table = with_label(table.assigned(Role.IGNORED, *table.having(None)), label)
    return replace(listing, labels=label, labelled=nodes), table


def _with_roles(listing: Listing, table: Table, labels: Table | None, inputs: Inputs, log: Log) -> Listing:
    """The listing with the node table's label and split. Beside other labels, one like them is left out."""
    nodes, wanted = np.arange(table.rows), inputs.split is None and not (labels and labels.first(Role.SPLIT))
    listing, table = splits.with_split_columns(listing, table, nodes, wanted)
    own = table.having(Role.LABEL)
    if labels or inputs.labels or (listing.labels and not own):
        named = labels.having(Role.LABEL) if labels and labels.header is not None else []
        twins = own or [twin for each in named if (twin := table.named(each.name))]
        twins = twins or list(filter(None, [obvious_label(table)]))
        table = table.assigned(Role.IGNORED, *(twin for twin in twins if twin.schema.role is not Role.ID))
    elif label := label_of(table, log) or obvious_label(table):
        label = typed_label(label, nodes, log)
        listing, table = replace(listing, labels=label, labelled=nodes), with_label(table, label)
    return replace(listing, nodes=table)


def _with_split(listing: Listing, split: Table | Path, log: Log) -> Listing:
    if isinstance(split, Path):
        with opened_npz(split) as get:
            return replace(listing, splits=splits.splits_from_file(get, listing.ids, str(split), log))
    if (
        len(split.columns) == 1
        and split.origin.lines is None
        and listing.nodes
        and split.rows == listing.nodes.rows
    ):
        extended, nodes = listing, np.arange(split.rows)
    else:
        split = keys.keyed_like_nodes(split, listing, log)
        extended, nodes = keys.nodes_of_rows(split, listing)
    if strangers := extended.ids[len(listing.ids) :].to_pylist():
        raise InputError(f"{split.origin.name} names nodes that the graph lacks: {listed(strangers, 3)}.")
    return replace(listing, splits=splits.splits_from_table(split, nodes, listing.ids))
