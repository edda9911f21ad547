"""The graph, the node features, the labels and the split, brought to one numbering of the nodes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from headstart.errors import InputError
from headstart.tables.names import counted, listed, name_key
from headstart.tasks.nodes.graph import Matrix
from headstart.tasks.nodes.reading.inputs import Inputs, load_table
from headstart.tasks.nodes.reading.labels import label_cells
from headstart.tasks.nodes.reading.listing import (
    Choices,
    Listing,
    Log,
    is_table,
    numbered,
    numbers_of,
    rows_of,
)
from headstart.tasks.nodes.reading.splits import masks_from_npz

if TYPE_CHECKING:
    from headstart.tables.table import Table


def join(inputs: Inputs, choices: Choices, summed: list[str] | None, log: Log) -> Listing:
    """`summed` names the edge columns that are quantities, if a saved layout has fixed them."""
    listing = _with_nodes(_edges(inputs, choices, log), inputs.nodes, choices, log)
    if not choices.saved:
        choices = _checked(choices, listing, inputs)
    if listing.edge_table:
        from headstart.tasks.nodes.reading.edge_table import with_edge_values

        listing = with_edge_values(listing, choices, summed, log)
    else:
        ignored = set(map(name_key, choices.ignore))
        kept = {name: values for name, values in listing.edge_values.items() if name_key(name) not in ignored}
        listing = replace(listing, edge_values=kept)

    if is_table(inputs.labels):
        from headstart.tasks.nodes.reading.roles import with_labels_table

        listing = with_labels_table(listing, inputs.labels, choices, log)
    elif isinstance(inputs.labels, np.ndarray):
        listing = _with_label_array(listing, inputs.labels)
    if is_table(listing.attributes):
        from headstart.tasks.nodes.reading.roles import with_node_roles

        listing = with_node_roles(listing, listing.attributes, choices, inputs.labels is not None, log)
    if not len(listing.ids):
        raise InputError(f"{listing.origin} has no nodes. Pass edges, or a node table with --nodes.")
    if choices.split and "split" not in log.columns:
        listing = _with_split_file(listing, Path(choices.split), choices, log)
    return listing


def _edges(inputs: Inputs, choices: Choices, log: Log) -> Listing:
    if isinstance(inputs.graph, Listing):
        if not choices.saved and (choices.source or choices.target):
            raise InputError(f"{inputs.graph.origin} is not an edge table. Leave out --source and --target.")
        return inputs.graph
    from headstart.tasks.nodes.reading.edge_table import from_edge_table

    tables = [table for table in (inputs.nodes, inputs.labels) if is_table(table)]
    return from_edge_table(inputs.graph, choices, tables[0].columns[0].text() if tables else None, log)


def _with_nodes(listing: Listing, nodes: Table | Matrix | None, choices: Choices, log: Log) -> Listing:
    if nodes is None:
        return listing
    if is_table(listing.attributes):
        if listing.attributes.columns:
            log.notes.append(f"{listing.origin}: --nodes replaces {listed(listing.attributes.names)}.")
    elif listing.attributes is not None:
        raise InputError(
            f"{listing.origin} has its own node features. Leave out --nodes; pass labels with --labels."
        )
    rows = rows_of(nodes)
    if is_table(nodes):
        from headstart.tasks.nodes.reading.node_tables import with_node_table

        listing = with_node_table(listing, nodes, choices, log)
        # Its header may have turned out to be a row.
        rows = rows_of(listing.attributes)
    elif listing.edge_table and (numbers := numbers_of(listing.ids, rows)) is not None:
        listing = replace(listing.moved(numbered(rows), numbers), attributes=nodes)
    elif rows == len(listing.ids) and (not listing.edge_table or is_table(listing.attributes)):
        listing = replace(listing, attributes=nodes)
    else:
        raise InputError(
            f"nodes= has {counted(rows, 'row')}, which must be the nodes 0 to {rows - 1:,} of "
            f"{listing.origin}. Give each node a row, or pass a data frame with an id column."
        )
    log.counts["nodes_missing_from_node_table"] = absent = len(listing.ids) - rows
    if absent:
        log.notes.append(
            f"Edges name {counted(absent, 'node')} with no row in the node table, and so no features: "
            f"{listed(listing.ids[rows:].tolist(), 3)}."
        )
    return listing


def _with_label_array(listing: Listing, labels: np.ndarray) -> Listing:
    """Labels follow the rows of the node features, or else the nodes' numbers."""
    cells, attributes, count = label_cells(labels, "The labels"), listing.attributes, len(listing.ids)
    given = len(cells.codes)
    if attributes is not None:
        fits = given == rows_of(attributes)
    elif listing.edge_table and (numbers := numbers_of(listing.ids, given)) is not None:
        listing, count, fits = listing.moved(numbered(given), numbers), given, True
    else:
        fits = given == count and not listing.edge_table
    if not fits:
        raise InputError(
            f"labels= has {counted(given, 'value')}, which cannot be matched to the {counted(count, 'node')} "
            f"of {listing.origin}. Give one for each node, or pass a data frame with an id column."
        )
    codes = np.pad(cells.codes, (0, count - given), constant_values=-1)
    return replace(listing, labels=replace(cells, codes=codes))


def _with_split_file(listing: Listing, path: Path, choices: Choices, log: Log) -> Listing:
    if not path.exists():
        raise InputError(
            f"--split {path} names neither a file nor a column of the node table or the labels. "
            "Pass COL, FILE, FILE:INDEX or :INDEX."
        )
    if path.suffix.lower() == ".npz":
        return replace(listing, masks=masks_from_npz(path, listing.ids, log))
    from headstart.tasks.nodes.reading.roles import with_split_table

    return with_split_table(listing, load_table(path, "", choices, log), choices, log)


def _checked(choices: Choices, listing: Listing, inputs: Inputs) -> Choices:
    """Refuses options that name nothing, and turns positions in `ignore` into names."""
    about_nodes = [table for table in (listing.attributes, inputs.labels) if is_table(table)]
    if choices.label and not about_nodes:
        raise InputError(
            f"{listing.origin} has no columns about nodes for --label {choices.label} to name. "
            "Pass the table that holds it with --nodes or --labels."
        )
    # A network's own node keys are not a column.
    own_keys = isinstance(inputs.graph, Listing) and choices.id == "id"
    if choices.id and not own_keys and not any(table.find(choices.id) for table in about_nodes):
        if about_nodes:
            about_nodes[0].pick(choices.id, "--id")
        raise InputError(f"--id {choices.id} names a column of --nodes or --labels. Pass one of them.")

    tables = about_nodes + ([listing.edge_table] if listing.edge_table else [])
    ignored = []
    for name in choices.ignore:
        column = next(filter(None, (table.find(name) for table in tables)), None)
        if column is None and name not in listing.edge_values:
            held = [name for table in tables for name in table.names] + list(listing.edge_values)
            raise InputError(f"--ignore {name} names no column. There are: {listed(held) or 'none'}.")
        ignored.append(column.name if column else name)
    return replace(choices, ignore=tuple(ignored))
