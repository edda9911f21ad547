"""Edge tables: which columns are the ends, and which of the rest are quantities."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.kinds import Kind, counts_rows, kind_of
from headstart.tables.names import listed, name_key, names_an_id, words_of
from headstart.tables.table import Table
from headstart.tasks.nodes.reading.listing import Choices, Listing, Log

_SOURCE_WORDS = ("source", "src", "from", "sender", "orig", "origin", "citing", "follower", "payer")
_TARGET_WORDS = ("target", "dst", "to", "receiver", "dest", "destination", "cited", "followee", "payee")
_PAIRS = (("1", "2"), ("a", "b"), ("u", "v"), ("i", "j"), ("start", "end"), ("head", "tail"))
_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "year", "created", "updated"}
EDGE_NAMES = (
    *(end + tail for end in _SOURCE_WORDS + _TARGET_WORDS for tail in ("", "id", "node", "nodeid")),
    *("node1", "node2", "id1", "id2", "nodeid", "weight"),
)


def from_edge_table(table: Table, choices: Choices, known: pa.Array | None, log: Log) -> Listing:
    """Nodes are numbered in order of first appearance. `known` are ids that other tables give."""
    if table.header and _header_is_an_edge(table, choices, known):
        table = table.headerless()
    _refuse_dicts(table)
    table = _with_weight_named(table, choices, log)
    source, target = _ends(table, choices, log)
    log.columns |= {"source": source.name, "target": target.name}

    encoded = pa.concat_arrays([source.text(), target.text()]).dictionary_encode()
    ids, ends = encoded.dictionary, encoded.indices.to_numpy().reshape(2, -1)
    if (blank := pc.index(ids, "").as_py()) >= 0:
        row, end = np.argwhere(blank == ends.T)[0].tolist()
        raise InputError(f"{(source, target)[end].place(row)} is blank. Give each edge both of its ends.")
    _check_numbering(ids, table.origin.name, log)
    first = np.full(len(ids), ends.size)
    for offset, end_nodes in enumerate(ends):
        np.minimum.at(first, end_nodes, np.arange(offset, ends.size, 2))
    order = first.argsort()
    rank = order.argsort().astype(np.int32)
    names = ids.take(order).to_numpy(zero_copy_only=False).astype(str)
    return Listing(table.origin.name, names, rank[ends], edge_table=table)


def lists_edges(table: Table) -> bool:
    """Whether a table is more likely a graph's edges than rows to cluster.

    Two columns must hold whole numbers or names. Either they are plainly named as ends, or they share many
    values and lead a narrow table that has no header or does not hold numbers.
    """
    columns = list(table.columns)
    source, target = _named(columns, _SOURCE_WORDS), _named(columns, _TARGET_WORDS)
    ends = (source, target) if source and target else _pair(columns) or tuple(columns[:2])
    if len(ends) < 2 or any((np.nan_to_num(end.parsed()[0], posinf=0, neginf=0) % 1).any() for end in ends):
        return False
    if all(name_key(end.name) in EDGE_NAMES or (names_an_id(end.name) and len(columns) <= 3) for end in ends):
        return True
    first, second = sorted((pc.unique(end.text()) for end in ends), key=len)
    shared = len(second) >= 10 and pc.mean(pc.is_in(first, second)).as_py() >= 0.3
    named = (source and target) or (_pair(columns) and len(columns) <= 4)
    return bool(
        shared and (named or (len(columns) <= 4 and (table.header is None or ends[0].parsed()[1].any())))
    )


def with_edge_values(listing: Listing, choices: Choices, summed: list[str] | None, log: Log) -> Listing:
    """The listing with its table's weights and other quantities as numbers.

    `summed` names the quantities if a saved layout has fixed them.
    """
    table = listing.edge_table
    assert table is not None
    values, weight = {}, None
    if choices.weight is not None:
        weight = table.named(choices.weight) if choices.saved else table.pick(choices.weight, "--weight")
    if weight:
        values[weight.name], log.columns["weight"] = weight.numbers(), weight.name
    if summed is not None:
        columns = filter(None, map(table.named, summed))
        return replace(listing, edge_values=values | {column.name: column.numbers() for column in columns})

    taken = [log.columns.get("source"), log.columns.get("target"), *choices.ignore]
    unused = []
    for column in table.without([weight, *(table.named(name) for name in taken if name)]).columns:
        if name_key(column.name) == "weight" and weight is None:
            values[column.name] = column.numbers()
        elif (quantity := _quantity(column)) is not None:
            values[column.name] = quantity
        else:
            unused.append(column.name)
    if unused:
        log.notes.append(
            f"{listing.origin}: edge columns not used, being ids, times or text: {listed(unused)}."
        )
    return replace(listing, edge_values=values)


def _refuse_dicts(table: Table) -> None:
    """NetworkX ends each line with a dict of attributes, which blanks and commas cut into pieces."""
    rows = table.header or [cell for column in table.columns for cell in column.cells[:100].to_pylist()]
    if table.origin.lines is not None and any(re.search(r"\{'\w+':", cell) for cell in rows):
        raise InputError(
            f"{table.origin.name} holds edge attributes as dicts, which are not read. Save the graph with "
            "NetworkX's write_weighted_edgelist or write_graphml."
        )


def _with_weight_named(table: Table, choices: Choices, log: Log) -> Table:
    """By convention, the lines of an edge list without a header are `source target weight`."""
    if table.header is not None or len(table.columns) != 3 or "3" in (choices.source, choices.target):
        return table
    *ends, third = table.columns
    if choices.weight != "weight":
        if choices.saved or choices.weight or "3" in choices.ignore or counts_rows(ends[0].parsed()[0]):
            return table
        values = _quantity(third)
        if values is None or not (np.isfinite(values) & (values > 0)).all():
            return table
        log.notes.append(f"{table.origin.name} has no header, so its third column is called 'weight'.")
    return replace(table, columns=(*ends, replace(third, name="weight")))


def _check_numbering(ids: pa.Array, origin: str, log: Log) -> None:
    """Ids stay as typed, but some spellings are more likely accidents of an export than nodes."""
    odd = ids.filter(pc.invert(pc.ascii_is_decimal(ids)))
    whole = pc.utf8_slice_codeunits(odd.filter(pc.match_substring_regex(odd, r"^\d+\.0$")), 0, -2)
    if len(whole) and (twice := ids.filter(pc.is_in(ids, whole)).to_pylist()):
        raise InputError(
            f"{origin} has both the ids '{twice[0]}' and '{twice[0]}.0', which would be two nodes. "
            "Save ids as integers or as text."
        )
    if 0 < len(odd) <= min(5, len(ids) / 10):
        log.notes.append(f"{origin}: ids are numbers, except {listed(odd.to_pylist())}, kept as typed.")


def _quantity(column: Column) -> np.ndarray | None:
    words = words_of(column.name)
    if names_an_id(column.name) or _TIME_WORDS.intersection(words) or words[-1:] == ["at"]:
        return None
    kind, values = kind_of(column)
    if kind is not Kind.NUMBER:
        return None
    least, most = np.nanmin(values), np.nanmax(values)
    # Years, in a column that has no name to say so.
    if column.name.isdecimal() and least >= 1900 and most <= 2100 and not (values % 1 > 0).any():
        return None
    # Seconds or milliseconds since 1970, from 1990 to 2040.
    return None if any(6.3e8 * unit < least and most < 2.2e9 * unit for unit in (1, 1000)) else values


def _header_is_an_edge(table: Table, choices: Choices, known: pa.Array | None) -> bool:
    """Whether the row taken for a header names a node, which the table reader could not know."""
    names = table.header[:2] if table.header else ()
    proofs = {*EDGE_NAMES, *(name_key(name) for name in (choices.source, choices.target) if name)}
    if any(name_key(name) in proofs and not name.isdecimal() for name in table.names) or "" in names:
        return False
    ids = [column.text() for column in table.columns[:2]] + ([] if known is None else [known])
    return any(pc.index(texts, name).as_py() >= 0 for texts in ids for name in names)


def _ends(table: Table, choices: Choices, log: Log) -> tuple[Column, Column]:
    def chosen(name: str | None, option: str) -> Column | None:
        return None if name is None else table.named(name) if choices.saved else table.pick(name, option)

    origin = table.origin.name
    source, target = chosen(choices.source, "--source"), chosen(choices.target, "--target")
    if source and source is target:
        raise InputError(f"{origin}: --source and --target both name {source.name!r}. Name two columns.")
    if len(table.columns) < 2:
        raise InputError(
            f"{origin} has one column, but an edge needs two ends. Part them by a comma, tab or blank."
        )
    free = [column for column in table.columns if column not in (source, target)]
    source, target = source or _named(free, _SOURCE_WORDS), target or _named(free, _TARGET_WORDS)
    if source and target and source is not target:
        return source, target

    rest = [column for column in table.columns if column not in (source, target)]
    if len(table.columns) > 2 or table.named("weight"):
        weight = table.find(choices.weight or "weight")
        rest = [c for c in rest if c is not weight and words_of(c.name)[:1] not in (["unnamed"], ["index"])]
    if len(rest) == 1 and (source or target):
        return source or rest[0], target or rest[0]
    if not source and not target:
        if len(rest) == 2:
            return rest[0], rest[1]
        if pair := _pair(rest) or _leading_pair(table):
            log.notes.append(f"{origin}: edges run from column {pair[0].name!r} to column {pair[1].name!r}.")
            return pair
    raise InputError(
        f"{origin}: cannot tell which of the columns {listed(table.names)} are the two ends of an edge. "
        f"{choices.remedy('source', 'target')}."
    )


def _named(columns: list[Column], words: tuple[str, ...]) -> Column | None:
    """The one column that is called, say, `from`, failing that `from_id`, failing that `from_account`."""
    for filler in (set(), {"id", "node"}, None):
        found = [
            column
            for column in columns
            if (own := set(words_of(column.name))).intersection(words)
            and (filler is None or own <= filler.union(words))
        ]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _pair(columns: list[Column]) -> tuple[Column, Column] | None:
    """The only two columns named like `user_1` and `user_2`."""
    by_words = {tuple(words_of(column.name)): column for column in columns if not column.name.isdecimal()}
    pairs = [
        (column, by_words[other])
        for words, column in by_words.items()
        for first, second in _PAIRS
        if first in words
        and not _TIME_WORDS.intersection(words)
        and (other := tuple(second if word == first else word for word in words)) in by_words
    ]
    return pairs[0] if len(pairs) == 1 else None


def _leading_pair(table: Table) -> tuple[Column, Column] | None:
    """Without names the ends come first, unless rows are numbered or the table is a matrix."""
    first, second = table.columns[:2]
    square = len(table.columns) > 4 and len(table.columns) - table.rows in (0, 1)
    unnamed = all(name.isdecimal() for name in table.names)
    return (first, second) if unnamed and not square and not counts_rows(first.parsed()[0]) else None
