"""Which column of a table about nodes holds their ids, and so which node each row is about."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.graphs.reading.listing import Listing, Log, numbered, positions, share_among
from headstart.tables.column import TEXT, Column
from headstart.tables.names import counted, listed, name_key, names_a_row_index, names_an_id
from headstart.tables.schema import Role
from headstart.tables.table import Table

ID_NAMES = ("id", "nodeid", "node", "vertex", "vertexid", "key", "name")
LABEL_NAMES = ("label", "labels", "class", "target", "y", "classlabel", "nodelabel")
_ENOUGH_OVERLAP = 0.5
# Among this few nodes, a feature may well look like ids.
_CHANCE_MATCHES = 20
# Wide tables are features in the middle; an id stands near an end.
_COLUMNS_TRIED = 20


def keyed(table: Table, ids: pa.Array, log: Log) -> Table:
    """The table with its id column in that role. It has none if its rows are nodes 0, 1, 2, ..."""
    if table.header and table.origin.guessed_header and pc.index(ids, table.header[0]).as_py() >= 0:
        table = table.headerless()
    chosen, origin = table.first(Role.ID), table.origin.name
    named = chosen or next(filter(None, map(table.named, ID_NAMES[:-2])), None)

    def overlap(column: Column) -> float:
        """The share that match, of the table's rows or of the graph's nodes, whichever are fewer."""
        return (
            pc.is_in(ids, column.text()).true_count / fewer if (fewer := min(len(ids), table.rows)) else 1.0
        )

    if chosen and overlap(chosen) >= _ENOUGH_OVERLAP:
        return table
    overlaps = {column: overlap(column) for column in _candidates(table, named)}
    matching = [column for column in overlaps if overlaps[column] >= _ENOUGH_OVERLAP]
    # Row numbers match any ids that count from 0, so they give way to a column that does as well.
    real = [column for column in matching if not names_a_row_index(column.name)]
    if any(names_an_id(c.name) or overlaps[c] == max(overlaps.values()) for c in real):
        matching = real
    if matching:
        best = named if named and named in matching else max(matching, key=overlaps.__getitem__)
        if named and named is not best:
            raise InputError(
                f"{origin}: {overlaps[named]:.0%} of the ids in column {named.name!r} match the graph's, but "
                f"{overlaps[best]:.0%} of those in {best.name!r} do. "
                f"{log.remedy(Role.ID).replace(' COL', f'={best.name}')}."
            )
        if names_an_id(best.name) and min(len(ids), table.rows) <= _CHANCE_MATCHES:
            matching = [column for column in matching if names_an_id(column.name)]
        if rivals := [c.name for c in matching if c is not best and not c.text().equals(best.text())]:
            raise InputError(
                f"{origin}: the columns {listed([best.name, *rivals])} could each hold the graph's ids, but "
                f"they disagree. {log.remedy(Role.ID)}, or keep only one of them."
            )
        return table.assigned(Role.ID, best)
    if chosen and overlaps[chosen] > 0:
        return table
    numbers = positions(ids, numbered(table.rows))
    # A frame's rows have numbers. A file's must prove it by ending where the nodes end.
    if not named and (numbers >= 0).all() and (table.origin.lines is None or table.rows - 1 in numbers):
        log.notes.append(f"{origin} has no id column, so its rows are nodes 0, 1, 2, ...")
        return table
    suspect = named or table.columns[0]
    own, theirs = (listed(texts[:3].to_pylist()) for texts in (suspect.text(), ids))
    raise InputError(
        f"{origin}: {overlap(suspect):.0%} of the ids in column {suspect.name!r}, such as {own}, match the "
        f"graph's, such as {theirs}. {log.remedy(Role.ID)} if the ids are in another column, or write them "
        "in the same way everywhere."
    )


def keyed_long(table: Table, ids: pa.Array) -> Table | None:
    """The table with its first column as ids, if it pairs nodes with labels and names most nodes again."""
    first, *others = table.columns
    if len(others) != 1 or first.schema.role or others[0].schema.role is Role.ID:
        return None
    if (
        len(ids) > table.rows / 2
        and share_among(ids, numbered(table.rows)) == 1
        and not names_an_id(first.name)
    ):
        return None  # Its rows may be the nodes, and its first column a feature with small whole numbers.
    distinct, labels = first.distinct()[0], others[0].distinct()[0]
    # The column with more different values is the nodes, unless only the first names any.
    leads = len(distinct) > len(labels) or not share_among(labels, ids)
    recurs = _CHANCE_MATCHES < len(distinct) <= table.rows / 2
    if leads and recurs and share_among(distinct, ids) >= _ENOUGH_OVERLAP:
        return table.assigned(Role.ID, first)
    return None


def keyed_like_nodes(table: Table, listing: Listing, log: Log) -> Table:
    """Like `keyed`, but an index that is shared with the node table stands for that table's rows."""
    own, nodes = table.columns[0], listing.nodes
    key = nodes and nodes.first(Role.ID)
    if not nodes or not key or own.name == key.name:
        return keyed(table, listing.ids, log)
    indexed = nodes.columns[0].name == own.name
    index = nodes.columns[0].text() if indexed else numbered(nodes.rows)
    shared = indexed and index.equals(own.text())
    rows = np.arange(nodes.rows) if shared else positions(own.text(), index)
    is_index = names_a_row_index(own.name) and (indexed or not names_a_row_index(nodes.columns[0].name))
    if not (is_index or (shared and len(index.unique()) == nodes.rows)) or not len(rows) or (rows < 0).any():
        return keyed(table, listing.ids, log)
    ids = replace(own, cells=listing.ids.take(rows))
    table = keyed(table.updated([ids]), listing.ids, log)
    # A file saved without its index no longer says which row had which number.
    doubtful = share_among(own.text(), listing.ids) == 1 or (not indexed and nodes.origin.lines is not None)
    if (
        table.columns[0].schema.role is Role.ID
        and not shared
        and doubtful
        and not own.text().equals(ids.cells)
    ):
        raise InputError(
            f"{table.origin.name}: the index could hold node ids, or rows of the node table. "
            f"Give the labels a column of ids called {key.name!r}."
        )
    return table


def nodes_of_rows(table: Table, listing: Listing) -> tuple[Listing, np.ndarray]:
    """The listing with any nodes that only this keyed table names, and the node of each row."""
    key = table.first(Role.ID)
    ids, rows = _distinct_ids(key) if key else (numbered(table.rows), np.arange(table.rows))
    position, count = positions(ids, listing.ids), len(listing.ids)
    if (new := position < 0).any():
        refuse_respelled(ids.filter(new), listing.ids, table.origin.name, "the graph")
        position[new] = count + np.arange(new.sum())
        listing = listing.moved(pa.concat_arrays([listing.ids, ids.filter(new)]), np.arange(count))
    return listing, position[rows]


def unique_ids(key: Column) -> pa.Array:
    ids, rows = _distinct_ids(key)
    if len(ids) < len(rows):
        row = int((rows != np.arange(len(rows))).argmax())
        raise InputError(
            f"{key.place(row)}: node {ids[rows[row]].as_py()!r} is listed twice. Keep one row for each "
            "node, or fit with --id COL if the ids are in another column."
        )
    return ids


def refuse_respelled(strangers: pa.Array, ids: pa.Array, origin: str, other: str) -> None:
    """Ids that differ in case or leading zeros are different nodes, unless that explains most strangers."""
    if not len(strangers):
        return
    loose = (
        pc.replace_substring_regex(pc.utf8_lower(texts), r"^0*(\d+)(\.0)?$", r"\1")
        for texts in (strangers, ids)
    )
    twins = pc.index_in(*loose)
    if 2 * twins.null_count < len(twins):
        first = pc.index(twins.is_valid(), True).as_py()
        stranger, twin = strangers[first].as_py(), ids[twins[first].as_py()].as_py()
        raise InputError(
            f"{origin} has {counted(len(twins) - twins.null_count, 'id')} that {other} has only in another "
            f"case or with other zeros, such as {stranger!r} for {twin!r}. Write ids in one way; if they "
            "are different nodes, list both in the node table."
        )


def _candidates(table: Table, named: Column | None) -> list[Column]:
    """Columns that could be ids. A feature can hold small numbers that happen to be, but it repeats them."""
    first, found = table.columns[0], [named] if named else []
    for column in dict.fromkeys(table.columns[:_COLUMNS_TRIED] + table.columns[-_COLUMNS_TRIED:]):
        taken = column.schema.role or name_key(column.name) in LABEL_NAMES
        if column is named or (column is not first and (taken or _repeats_early(column))):
            continue
        distinct = len(pc.unique(column.text()))
        # A table of labels may list a node again.
        leads = column is first and not named and (names_an_id(column.name) or 2 * distinct > table.rows)
        if leads or distinct == table.rows:
            found.append(column)
    return found


def _repeats_early(column: Column) -> bool:
    start = replace(column, cells=column.cells[:10_000])
    return len(pc.unique(start.text())) < len(start.cells)


def _distinct_ids(key: Column) -> tuple[pa.Array, np.ndarray]:
    ids, rows = key.distinct()
    if (blank := pc.index(ids, pa.scalar("", TEXT)).as_py()) >= 0:
        raise InputError(
            f"{key.place(int((rows == blank).argmax()))}: the id is blank. Give the row an id, or remove it."
        )
    return ids, rows
