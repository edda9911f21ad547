"""Tables about nodes, joined to the graph by their id column."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.names import counted, listed, name_key, names_a_row_index, names_an_id
from headstart.tables.table import Table
from headstart.tasks.nodes.reading.listing import Cells, Choices, Listing, Log, is_table, numbered, numbers_of

ID_NAMES = ("id", "nodeid", "node", "vertex", "vertexid", "key", "name")
LABEL_NAMES = ("label", "labels", "class", "target", "y", "classlabel", "nodelabel")
_ENOUGH_OVERLAP = 0.5
# Among this few nodes, a feature may well look like ids.
_CHANCE_MATCHES = 20
# Wide tables are features in the middle; an id stands near an end.
_COLUMNS_TRIED = 20


def key_of(table: Table, ids: np.ndarray, choices: Choices, log: Log) -> tuple[Table, Column | None]:
    """The table's id column, or None if its rows are nodes 0, 1, 2, ...

    The table comes back too, because its header may turn out to be a row.
    """
    known = pa.array(ids, pa.large_string())
    if table.header and name_key(table.header[0]) not in ID_NAMES and (ids == table.header[0]).any():
        table = table.headerless()
    # A position is about the first table that has ids.
    chosen = None if "id" in log.columns and (choices.id or "").isdecimal() else _chosen(table, choices)
    named = chosen or next(filter(None, map(table.named, ID_NAMES[:-2])), None)

    def overlap(column: Column) -> float:
        """The share that match, of the table's rows or of the graph's nodes, whichever are fewer."""
        matched = pc.sum(pc.is_in(known, column.text()), min_count=0).as_py()
        return matched / fewer if (fewer := min(len(ids), table.rows)) else 1.0

    if chosen and overlap(chosen) >= _ENOUGH_OVERLAP:
        return table, chosen
    overlaps = {c: overlap(c) for c in _candidates(table, named, choices)}
    matching = [column for column in overlaps if overlaps[column] >= _ENOUGH_OVERLAP]
    # Row numbers match any ids that count from 0, so they give way to a column that does as well.
    real = [column for column in matching if not names_a_row_index(column.name)]
    if any(names_an_id(c.name) or overlaps[c] == max(overlaps.values()) for c in real):
        matching = real
    if matching:
        best = named if named and named in matching else max(matching, key=overlaps.__getitem__)
        if named and named is not best:
            raise InputError(
                f"{table.origin.name}: {overlap(named):.0%} of the ids in column {named.name!r} match the "
                f"graph's, but {overlaps[best]:.0%} of those in {best.name!r} do. "
                + (f"{choices.remedy('id')}." if choices.saved else f"Pass --id {best.name}.")
            )
        if names_an_id(best.name) and min(len(ids), table.rows) <= _CHANCE_MATCHES:
            matching = [column for column in matching if names_an_id(column.name)]
        if rivals := [c.name for c in matching if not c.text().equals(best.text())]:
            raise InputError(
                f"{table.origin.name}: the columns {listed([best.name, *rivals])} could each hold the "
                f"graph's ids, but they disagree. {choices.remedy('id')}, or keep only one of them."
            )
        if best not in (named, table.columns[0]):
            log.notes.append(f"{table.origin.name}: column {best.name!r} holds the node ids.")
        return table, best
    if chosen and overlap(chosen) > 0:
        return table, chosen
    numbers = None if named else numbers_of(ids, table.rows)
    # A frame's rows have numbers. A file's must prove it by ending where the nodes end.
    if numbers is not None and (table.origin.lines is None or table.rows - 1 in numbers):
        log.notes.append(f"{table.origin.name} has no id column, so its rows are nodes 0, 1, 2, ...")
        return table, None
    suspect = named or table.columns[0]
    raise InputError(
        f"{table.origin.name}: {overlap(suspect):.0%} of the ids in column {suspect.name!r}, such as "
        f"{listed(suspect.text()[:3].to_pylist())}, match the graph's, such as {listed(ids[:3].tolist())}. "
        f"{choices.remedy('id')} if the ids are in another column, or write them in the same way everywhere."
    )


def key_of_labels(table: Table, listing: Listing, choices: Choices, log: Log) -> tuple[Table, Column | None]:
    """Like `key_of`, but an index shared with the node table stands for that table's rows, not for ids."""
    own, rows = table.columns[0], _rows_by_index(table.columns[0], listing, log)
    if rows is None:
        return key_of(table, listing.ids, choices, log)
    ids = replace(own, cells=pa.array(listing.ids[rows], pa.large_string()))
    table, key = key_of(replace(table, columns=(ids, *table.columns[1:])), listing.ids, choices, log)
    nodes = listing.attributes
    assert is_table(nodes)
    indexed = nodes.columns[0].name == own.name
    shared = indexed and np.array_equal(rows, np.arange(nodes.rows))
    # A file saved without its index no longer says which row had which number.
    lost = not indexed and nodes.origin.lines is not None
    as_ids = pc.all(pc.is_in(own.text(), pa.array(listing.ids, pa.large_string()))).as_py()
    if key is ids and not shared and (as_ids or lost) and not own.text().equals(ids.cells):
        raise InputError(
            f"{table.origin.name}: the index could hold node ids, or rows of the node table. "
            f"Give the labels a column of ids called {log.columns['id']!r}."
        )
    return table, key


def with_node_table(listing: Listing, table: Table, choices: Choices, log: Log) -> Listing:
    """The listing with the table's nodes first, in its order."""
    if listing.positional and table.rows == len(listing.ids) and not _numbers_its_rows(table, choices):
        key = _chosen(table, choices) or next(filter(None, map(table.named, (*ID_NAMES, "index"))), None)
        if key:
            log.notes.append(f"{table.origin.name}: row by row, column {key.name!r} names the graph's nodes.")
            log.columns["id"] = key.name
            return replace(listing, ids=unique_ids(key), attributes=table, positional=False)
        if table.origin.lines is None:
            return replace(listing, attributes=table)
    table, key = key_of(table, listing.ids, choices, log)
    if key:
        log.columns["id"] = key.name
    ids = unique_ids(key) if key else numbered(table.rows)
    position = positions(listing.ids, ids)
    absent = position < 0
    _refuse_recased(listing.ids[absent], ids, listing.origin, table.origin.name)
    position[absent] = table.rows + np.arange(absent.sum())
    joined = listing.moved(np.concatenate([ids, listing.ids[absent]]), position)
    return replace(joined, attributes=table)


def rows_of_nodes(table: Table, key: Column | None, listing: Listing) -> tuple[Listing, np.ndarray]:
    """The listing with any nodes that only the table names, and the node of each row."""
    if key is None:
        texts, rows = pa.array(numbered(table.rows)), np.arange(table.rows)
    else:
        texts, rows = key.distinct()
        _refuse_blank(key, texts, rows)
    ids = texts.to_numpy(zero_copy_only=False).astype(str)
    position = positions(ids, listing.ids)
    if (new := position < 0).any():
        _refuse_recased(ids[new], listing.ids, table.origin.name, "the graph")
        count = len(listing.ids)
        position[new] = count + np.arange(new.sum())
        listing = listing.moved(np.concatenate([listing.ids, ids[new]]), np.arange(count))
    return listing, position[rows]


def cells_of(column: Column, nodes: np.ndarray, ids: np.ndarray) -> Cells:
    """A column whose rows are about these nodes. A node may be listed again only with the same text."""
    texts, rows = column.distinct()
    codes = np.full(len(ids), -1)
    codes[nodes] = rows
    if (differs := codes[nodes] != rows).any():
        row = int(differs.argmax())
        both = [texts[code].as_py() for code in (rows[row], codes[nodes[row]])]
        raise InputError(
            f"{column.place(row)}: node {str(ids[nodes[row]])!r} is listed as {both[0]!r} here and as "
            f"{both[1]!r} further down. Keep one row for each node."
        )
    return Cells(f"{column.origin.name}, column {column.name!r}", texts.to_pylist(), codes)


def positions(ids: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each id is, or -1."""
    found = pc.index_in(pa.array(ids, pa.large_string()), pa.array(among, pa.large_string()))
    return found.fill_null(-1).to_numpy().copy()


def unique_ids(key: Column) -> np.ndarray:
    texts, rows = key.distinct()
    _refuse_blank(key, texts, rows)
    if len(texts) < len(rows):
        row = int((rows != np.arange(len(rows))).argmax())
        raise InputError(
            f"{key.place(row)}: node {texts[rows[row]].as_py()!r} is listed twice. Keep one row for each "
            "node, or train with --id COL if the ids are in another column."
        )
    return texts.to_numpy(zero_copy_only=False).astype(str)


def _chosen(table: Table, choices: Choices) -> Column | None:
    if choices.id is None:
        return None
    return table.named(choices.id) if choices.saved else table.find(choices.id)


def _candidates(table: Table, named: Column | None, choices: Choices) -> list[Column]:
    """Columns that could be ids. A feature can hold small numbers that happen to be, but it repeats them."""
    taken = {table.find(name) for name in (choices.label, *choices.ignore) if name}
    first, found = table.columns[0], [named] if named else []
    for column in dict.fromkeys(table.columns[:_COLUMNS_TRIED] + table.columns[-_COLUMNS_TRIED:]):
        if column is not first and (column in taken or name_key(column.name) in LABEL_NAMES):
            continue
        distinct = len(column.distinct()[0])
        # A table of labels may list a node again.
        leads = column is first and not named and (names_an_id(column.name) or 2 * distinct > table.rows)
        if column is not named and (leads or distinct == table.rows):
            found.append(column)
    return found


def _rows_by_index(own: Column, listing: Listing, log: Log) -> np.ndarray | None:
    """The node table's row for each cell, if the column is all or part of an index that is not the ids."""
    nodes = listing.attributes
    if not is_table(nodes) or "id" not in log.columns or not nodes.columns:
        return None
    first, unnamed = nodes.columns[0], names_a_row_index(own.name)
    if first.name == log.columns["id"] == own.name:
        return None
    if first.name == own.name:
        index = first.text()
        if index.equals(own.text()) and (unnamed or len(index.unique()) == nodes.rows):
            return np.arange(nodes.rows)
    elif not names_a_row_index(first.name):
        index = pa.array(numbered(nodes.rows), pa.large_string())
    else:
        return None
    rows = pc.index_in(own.text(), index)
    return rows.to_numpy() if unnamed and len(rows) and not rows.null_count else None


def _refuse_recased(strangers: np.ndarray, ids: np.ndarray, origin: str, other: str) -> None:
    """Ids that differ in case are different nodes, but not when that explains most of those unmatched."""
    if not len(strangers):
        return
    twins = pc.index_in(*(pc.utf8_lower(pa.array(texts, pa.large_string())) for texts in (strangers, ids)))
    if 2 * twins.null_count < len(twins):
        first = pc.index(twins.is_valid(), True).as_py()
        raise InputError(
            f"{origin} has {counted(len(twins) - twins.null_count, 'id')} that {other} has only in another "
            f"case, such as {str(strangers[first])!r} for {str(ids[twins[first].as_py()])!r}. "
            "Write ids in one way; if they are different nodes, list both in the node table."
        )


def _numbers_its_rows(table: Table, choices: Choices) -> bool:
    """Whether a column of ids holds 0 to n - 1, and so says which node each row is."""
    chosen = _chosen(table, choices)
    columns = (
        [chosen]
        if chosen
        else [c for c in table.columns if names_an_id(c.name) or name_key(c.name) in ID_NAMES]
    )
    return any(np.array_equal(np.sort(column.parsed()[0]), np.arange(table.rows)) for column in columns)


def _refuse_blank(key: Column, texts: pa.Array, rows: np.ndarray) -> None:
    if (blank := pc.index(texts, "").as_py()) >= 0:
        row = int((rows == blank).argmax())
        raise InputError(f"{key.place(row)}: the id is blank. Give the row an id, or remove it.")
