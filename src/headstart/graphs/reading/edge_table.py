"""Edge tables: which columns are the ends. A square table of numbers is an adjacency matrix instead."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading.arrays import from_adjacency
from headstart.graphs.reading.listing import Listing, Log, positions, share_among
from headstart.tables.column import TEXT, Column
from headstart.tables.kinds import TIME_WORDS, counts_rows
from headstart.tables.names import listed, name_key, names_a_row_index, names_an_id, words_of
from headstart.tables.schema import Kind, Role
from headstart.tables.table import Table

SOURCE_WORDS = ("source", "src", "from", "sender", "orig", "origin", "citing", "follower", "payer")
TARGET_WORDS = ("target", "dst", "to", "receiver", "dest", "destination", "cited", "followee", "payee")
PAIRS = (("1", "2"), ("a", "b"), ("u", "v"), ("i", "j"), ("start", "end"), ("head", "tail"))
EDGE_NAMES = (
    *(end + tail for end in SOURCE_WORDS + TARGET_WORDS for tail in ("", "id", "node", "nodeid")),
    *("node1", "node2", "id1", "id2", "nodeid", "weight"),
)
_SMALLEST_MATRIX, _LARGE_SQUARE = 5, 10


def from_edge_table(table: Table, known: pa.Array, log: Log) -> Listing:
    """Nodes are numbered in order of first appearance. `known` are ids that another table gives."""
    cells = table.header or [cell for column in table.columns for cell in column.cells[:100].to_pylist()]
    if table.origin.lines is not None and any(re.search(r"\{'\w+':", str(cell)) for cell in cells):
        raise InputError(
            f"{table.origin.name} holds edge attributes as dicts, which are not read. Save the graph with "
            "NetworkX's write_weighted_edgelist or write_graphml."
        )
    table = _with_first_edge(table, known, log)
    source, target = _ends(table, known, log)
    ids, ends = _numbered(source, target, log)
    table = table.assigned(Role.SOURCE, source.declared(kind=Kind.ID))
    table = table.assigned(Role.TARGET, target.declared(kind=Kind.ID))
    return Listing(table.origin.name, ids, ends, table, text_ids=source.stored_as_text)


def lists_edges(table: Table) -> bool:
    """Whether a table is more likely a graph than rows to cluster.

    Two columns must hold whole numbers or names. Either they are plainly named as ends, or they share many
    values and lead a narrow table that has no header or does not hold numbers.
    """
    columns = list(table.columns)
    source, target = _named(columns, SOURCE_WORDS), _named(columns, TARGET_WORDS)
    ends = (source, target) if source and target else _pair(columns) or tuple(columns[:2])
    if as_adjacency(table) or any(line.startswith(("% sym", "% asym", "% bip")) for line in table.skipped):
        return True
    if len(ends) < 2 or any((np.nan_to_num(end.parsed()[0], posinf=0, neginf=0) % 1).any() for end in ends):
        return False
    if all(name_key(end.name) in EDGE_NAMES or (names_an_id(end.name) and len(columns) <= 3) for end in ends):
        return True
    first, second = sorted((pc.unique(end.text()) for end in ends), key=len)
    narrow = len(columns) <= 4 and (_pair(columns) or table.header is None or ends[0].parsed()[1].any())
    return len(second) >= 10 and share_among(first, second) >= 0.3 and bool(narrow or (source and target))


def as_adjacency(table: Table) -> Listing | None:
    """Its first column repeats the header, or it is square and large, or has one value on its diagonal."""
    first, *columns = table.columns
    if len(table.columns) - table.rows not in (0, 1):
        return None
    names = pa.array([column.name for column in columns], TEXT)
    labelled = (
        1 < len(columns) == table.rows and table.header is not None and share_among(names, first.text()) == 1
    )
    if labelled:
        columns = [columns[place] for place in positions(first.text(), names)]
    elif _SMALLEST_MATRIX <= len(table.columns) == table.rows and not _named(columns, TARGET_WORDS):
        columns = list(table.columns)
    else:
        return None
    if not labelled and any(column.parsed()[1].any() for column in columns):
        return None
    entries = (
        sparse.csr_array(np.nan_to_num(column.numbers("Write a weight or 0."))[None]) for column in columns
    )
    matrix = sparse.vstack(list(entries), format="csr").T
    plain = not np.ptp(matrix.diagonal()) or np.isin(matrix.data, (0, 1)).all()
    if not (labelled or plain or table.rows >= _LARGE_SQUARE):
        return None
    listing = from_adjacency(table.origin.name, matrix)
    if table.header is None:
        return replace(listing, first_id=0)
    ids = pa.array([column.name for column in columns], TEXT)
    return replace(listing, ids=ids, positional=ids.equals(listing.ids))


def _with_first_edge(table: Table, known: pa.Array, log: Log) -> Table:
    """The row that was taken for a header may name a node, which the table reader could not know."""
    if not table.header or "" in table.header[:2] or not table.origin.guessed_header:
        return table
    names = pa.array(table.header[:2], TEXT)
    if any(share_among(ids, names) for ids in (known, *(column.text() for column in table.columns[:2]))):
        return table.headerless()
    columns = list(table.columns)
    has_ends = _pair(columns) or (_named(columns, SOURCE_WORDS) and _named(columns, TARGET_WORDS))
    if not has_ends and not all(map(names_an_id, table.names[:2])):
        log.notes.append(
            f"{table.origin.name}: {listed(table.names)} is the header. If it is an edge, pass --no-header."
        )
    return table


def _ends(table: Table, known: pa.Array, log: Log) -> tuple[Column, Column]:
    origin, free = table.origin.name, table.having(None)
    if len(table.columns) < 2:
        raise InputError(
            f"{origin} has one column, but an edge needs two ends. Part them by a comma, tab or blank."
        )
    source = table.first(Role.SOURCE) or _named(free, SOURCE_WORDS)
    target = table.first(Role.TARGET) or _named(free, TARGET_WORDS)
    if source and target and source is not target:
        return source, target
    rest = [column for column in free if column not in (source, target) and name_key(column.name) != "weight"]
    if len(table.columns) > 2:
        rest = [column for column in rest if not names_a_row_index(column.name)]
    if len(rest) == 1 and bool(source) != bool(target):
        return source or rest[0], target or rest[0]
    ids = [column for column in rest if names_an_id(column.name)]
    for pair in rest, _pair(rest), ids, _leading_pair(table, known):
        if pair and len(pair) == 2 and not source and not target:
            return pair[0], pair[1]
    raise InputError(
        f"{origin}: cannot tell which of the columns {listed(table.names)} are the two ends of an edge. "
        f"{log.remedy(Role.SOURCE, Role.TARGET)}. An adjacency matrix must be square, with its nodes "
        "named alike along both sides. Save a cross table of two kinds of node as a row for each pair."
    )


def _named(columns: list[Column], words: tuple[str, ...]) -> Column | None:
    """The one column that is called, say, `from`, failing that `from_id`, failing that `from_account`."""
    named = {column: own for column in columns if (own := set(words_of(column.name))).intersection(words)}
    for filler in set(), {"id", "node"}, set().union(*named.values()):
        if found := [column for column, own in named.items() if own <= filler.union(words)]:
            return found[0] if len(found) == 1 else None
    return None


def _pair(columns: list[Column]) -> tuple[Column, Column] | None:
    """The two columns named like `user_1` and `user_2`, with no third. Other pairs may extend them."""
    by_words = {tuple(words_of(column.name)): column for column in columns if not column.name.isdecimal()}

    def sibling(words: tuple[str, ...], own: str, other: str) -> Column | None:
        return by_words.get(tuple(other if word == own else word for word in words))

    pairs = {
        words: (column, other)
        for words, column in by_words.items()
        for first, second in PAIRS
        if first in words and not TIME_WORDS.intersection(words) and (other := sibling(words, first, second))
        if not sibling(words, first, chr(ord(second[0]) + 1))
    }
    return next((pairs[words] for words in pairs if all(set(words) <= set(other) for other in pairs)), None)


def _leading_pair(table: Table, known: pa.Array) -> tuple[Column, Column] | None:
    """Without names the ends come first, unless rows are numbered or a relation stands between the ends."""
    unnamed = table.header is None or table.names == list(map(str, range(len(table.columns))))
    if not unnamed or len(table.columns) < 3 or _holds_cells_of_a_matrix(table):
        return None
    first, second, third = table.columns[:3]
    heads, middles, tails = (pc.unique(column.text()) for column in (first, second, third))
    nodes = pa.concat_arrays([heads, known])
    ends_last = share_among(tails, nodes) >= 0.5
    words = third.parsed()[1].any()
    if ends_last and not share_among(middles, nodes) and (words or second.parsed()[1].any()):
        return first, third
    doubtful = 4 * len(middles) <= len(tails) and (ends_last or words)
    return None if doubtful or counts_rows(first.parsed()[0]) else (first, second)


def _holds_cells_of_a_matrix(table: Table) -> bool:
    """Whether its second column, which would be an end, holds fractions or is like the two after it."""
    if len(table.columns) < 4:
        return False
    second, *later = (column.parsed()[0][:1000] for column in table.columns[1:4])
    alike = all(min(np.isin(second, other).mean(), np.isin(other, second).mean()) >= 0.8 for other in later)
    return bool(alike or (np.nan_to_num(second, posinf=0, neginf=0) % 1).any())


def _numbered(source: Column, target: Column, log: Log) -> tuple[pa.Array, np.ndarray]:
    in_turn = np.arange(2 * len(source.cells)).reshape(2, -1).T.ravel()
    encoded = pa.concat_arrays([source.text(), target.text()]).take(in_turn).dictionary_encode()
    ids, ends, origin = encoded.dictionary, encoded.indices.to_numpy().reshape(-1, 2).T, source.origin.name
    if (blank := pc.index(ids, "").as_py()) >= 0:
        if (blank == ends).all(axis=0).sum() > 1:
            raise InputError(
                f"{origin} has rows with neither end, as a file has that holds both nodes and edges. Save "
                "the two apart, and pass the nodes with --nodes."
            )
        row, end = np.argwhere(blank == ends.T)[0].tolist()
        raise InputError(f"{(source, target)[end].place(row)} is blank. Give each edge both of its ends.")
    # Ids stay as typed, but some spellings are more likely accidents of an export than nodes.
    odd = ids.filter(pc.invert(pc.ascii_is_decimal(ids)))
    whole = pc.utf8_slice_codeunits(odd.filter(pc.match_substring_regex(odd, r"^\d+\.0$")), 0, -2)
    if len(whole) and (twice := ids.filter(pc.is_in(ids, whole)).to_pylist()):
        raise InputError(
            f"{origin} has both the ids '{twice[0]}' and '{twice[0]}.0'. Save ids as integers or text."
        )
    if 0 < len(odd) <= min(5, len(ids) / 10):
        log.notes.append(f"{origin}: ids are numbers, except {listed(odd.to_pylist())}, kept as typed.")
    return ids, np.ascontiguousarray(ends)
