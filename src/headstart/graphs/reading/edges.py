"""The one rule for edges: direction as listed, no loops, and the largest weight of a repeated pair."""

import shlex
from dataclasses import replace

import numpy as np
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading.listing import Listing, Log
from headstart.tables.column import Column
from headstart.tables.kinds import counts_rows
from headstart.tables.schema import Kind, Role
from headstart.tables.table import Table

# Years, and seconds or milliseconds since 1970, from 1990 to 2040.
_TIMES = (1900, 2100), (6.3e8, 2.2e9), (6.3e11, 2.2e12)


def with_weight(table: Table) -> Table:
    """By convention a column called `weight` is the weight, as is the last of three without a header."""
    if table.first(Role.WEIGHT):
        return table
    column = table.named("weight")
    if table.header is None and len(table.columns) == 3 and not counts_rows(table.columns[0].parsed()[0]):
        third = table.columns[2]
        column = third if (third.parsed()[0] > 0).all() and not holds_times(third) else None
    if column is None or column.schema.role or column.schema.kind not in (None, Kind.NUMBER):
        return table
    if (column.numbers() == 1).all():
        return replace(table, columns=tuple(other for other in table.columns if other is not column))
    return table.assigned(Role.WEIGHT, column)


def holds_times(column: Column) -> bool:
    """Whether its numbers are years or seconds since 1970. Under a name, only the second go unnamed."""
    values = column.parsed()[0]
    low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    return any(first <= low and high <= last for first, last in _TIMES[0 if column.name.isdecimal() else 1 :])


def edge_matrix(listing: Listing, weight: Column | None, log: Log) -> sparse.csr_array:
    """(n, n) weights, from source row to target column. Sorts the edges once."""
    count, (sources, targets) = len(listing.ids), listing.ends
    weights = np.ones(len(sources), np.float32) if weight is None else _checked_weights(listing, weight)
    if listing.undirected:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    loop = sources == targets
    kept = ~loop & (weights > 0)
    pairs, weights = sources[kept].astype(np.int64) * count + targets[kept], weights[kept]
    if weight is None:
        pairs.sort()
    else:
        order = pairs.argsort()
        pairs, weights = pairs[order], weights[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    index = np.int32 if 2 * len(firsts) < 2**31 else np.int64
    rows, columns = (part.astype(index) for part in np.divmod(pairs[firsts], count))
    edges = sparse.csr_array((np.maximum.reduceat(weights, firsts), (rows, columns)), shape=(count, count))

    linked = np.zeros(count, bool)
    linked[rows] = linked[columns] = True
    log.counts |= {
        "edge_rows": len(sources),
        "loops": int(loop.sum()),
        "repeats": len(pairs) - len(firsts),
        "zero_weight_edges": int((~loop & ~kept).sum()),
        "isolated_nodes": int((~linked).sum()),
    }
    return (edges + edges.T).tocsr() if listing.undirected else edges


def _checked_weights(listing: Listing, column: Column) -> np.ndarray:
    given = column.numbers()
    with np.errstate(over="ignore"):
        weights = given.astype(np.float32)
    if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
        edge = int(wrong.argmax())
        source, target = listing.ids.take(listing.ends[:, edge]).to_pylist()
        value = "missing" if np.isnan(given[edge]) else f"{given[edge]:g}"
        raise InputError(
            f"{column.origin.place(edge)}: the weight {column.name!r} from {source!r} to {target!r} is "
            f"{value}. Weights must be finite and not negative. Correct it, or fit unweighted with "
            f"--ignore={shlex.quote(column.name)}."
        )
    return weights
