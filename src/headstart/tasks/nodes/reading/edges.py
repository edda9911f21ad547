"""The one rule for edges: direction as listed, no loops, and the largest weight of a repeated pair."""

import numpy as np
from scipy import sparse

from headstart.errors import InputError
from headstart.tables.names import listed, name_key
from headstart.tasks.nodes.reading.listing import Choices, Listing, Log


def weight_name(listing: Listing, choices: Choices, log: Log) -> str | None:
    """Which of the edge values are the weights."""
    names = {name_key(name): name for name in listing.edge_values}
    if choices.weight is not None:
        # A table's step has already turned a position into a name.
        if name := names.get(name_key(log.columns.get("weight", choices.weight))):
            return name
        remedy = "The model was trained with them." if choices.saved else "Leave out --weight."
        held = f", only {listed(list(listing.edge_values))}" if names else ""
        raise InputError(f"{listing.origin} has no edge weights {choices.weight!r}{held}. {remedy}")
    name = names.get("weight")
    if name is None or choices.saved or (listing.edge_values[name] == 1).all():
        return None
    log.notes.append(f"{listing.origin}: edges are weighted by {name!r}; --ignore {name} prevents that.")
    return name


def edge_matrix(listing: Listing, weight: str | None, log: Log) -> sparse.csr_array:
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


def edge_sums(listing: Listing, names: list[str]) -> np.ndarray:
    """(n, 2 len(names)) each value summed over the listed edges into a node, then out of it."""
    held = {name_key(name): values for name, values in listing.edge_values.items()}
    sums = np.zeros((len(listing.ids), 2 * len(names)))
    for position, name in enumerate(names):
        if name_key(name) not in held:
            raise InputError(
                f"{listing.origin} has no numeric edge column {name!r}, which the model was trained with. "
                "Add it."
            )
        values = np.nan_to_num(held[name_key(name)], posinf=0, neginf=0)
        outward, inward = (np.bincount(end, values, len(sums)) for end in listing.ends)
        pair = (inward + outward,) * 2 if listing.undirected else (inward, outward)
        sums[:, 2 * position], sums[:, 2 * position + 1] = pair
    return sums


def _checked_weights(listing: Listing, name: str) -> np.ndarray:
    given = listing.edge_values[name]
    with np.errstate(over="ignore"):
        weights = given.astype(np.float32)
    wrong = ~np.isfinite(weights) | (weights < 0)
    if wrong.any():
        edge = int(wrong.argmax())
        source, target = listing.ids[listing.ends[:, edge]].tolist()
        place = listing.edge_table.origin.place(edge) if listing.edge_table else listing.origin
        value = "missing" if np.isnan(given[edge]) else f"{given[edge]:g}"
        raise InputError(
            f"{place}: the weight {name!r} from {source!r} to {target!r} is {value}. Weights must be finite "
            f"and not negative. Correct it, or train unweighted with --ignore {name}."
        )
    return weights
