"""Graphs with two kinds of node, in which user 7 and product 7 are not the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.graphs.reading.keys import keyed
from headstart.graphs.reading.kinds_of_node import are_two_kinds, stem
from headstart.graphs.reading.listing import Listing, Log, numbered, positions, share_among
from headstart.tables.column import TEXT, Column
from headstart.tables.schema import Role, Schema
from headstart.tables.table import Table

_ENDS = Role.SOURCE, Role.TARGET
_KONECT_BIPARTITE = "% bip"


def with_sides(listing: Listing, bipartite: bool | None, log: Log) -> Listing:
    """The listing with the ids at each end, if the ends are two kinds."""
    if bipartite is False or listing.sides:
        return replace(listing, sides=None) if bipartite is False else listing
    names = _names_of_ends(listing)
    declared = bipartite or any(line.startswith(_KONECT_BIPARTITE) for line in listing.edges.skipped)
    used = [np.bincount(end, minlength=len(listing.ids)) > 0 for end in listing.ends]
    if not declared and set(stem(names[0])) == set(stem(names[1])):
        if log.saved is None and listing.edges.first(Role.SOURCE) and _may_be_two_counters(listing.ids, used):
            log.notes.append(
                "Equal ids at the two ends are one node. If they are two kinds, pass --bipartite."
            )
        return listing
    sides = listing.ids.filter(used[0]), listing.ids.filter(used[1])
    if declared or are_two_kinds(names, sides, listing.ids.filter(used[0] & used[1]), listing.origin):
        return replace(listing, sides=sides)
    log.notes.append(
        f"{names[0]!r} and {names[1]!r} were taken as one kind of node. If they are two, pass --bipartite."
    )
    return listing


def separate_kinds(
    listing: Listing, tables: Mapping[str, Table], schema: Schema, array_rows: int | None, log: Log
) -> tuple[Listing, dict[str, Table]]:
    """The ids of the kind that is not predicted get a prefix, in the `tables` about nodes too.

    Where the kinds share no id and are described together, that is left to `labelled_kind`.
    """
    if not (sides := listing.sides):
        return listing, dict(tables)
    overlapping = share_among(*sides) > 0
    described = bool(listing.nodes or listing.labels) or listing.matrix is not None
    if described and overlapping:
        raise InputError(f"{listing.origin} tells its nodes apart itself. Leave out --bipartite.")
    tables = {part: keyed(table, listing.ids, log) for part, table in tables.items()}
    names = _names_of_ends(listing)
    ends: dict[str, str | None] = {}
    for part, table in tables.items():
        usual = (schema.predicted or ends.get("nodes")) if part == "labels" else None
        ends[part] = schema[part].end or _end_of(table, names, sides, usual)
    if not overlapping and (described or array_rows or not ends or None in ends.values()):
        return listing, tables

    by_array = _ENDS[len(sides[0]) != array_rows == len(sides[1])]
    predicted = _ENDS.index(Role(schema.predicted or ends.get("labels") or ends.get("nodes") or by_array))
    other = 1 - predicted
    prefix = _announced(listing, predicted, log)
    for part, table in tables.items():
        key, conventions = table.first(Role.ID), replace(table.origin.conventions, end=ends[part])
        of_other_kind = key and ends[part] == _ENDS[other]
        prefixed = [replace(key, cells=_prefixed(prefix, key.text()))] if key and of_other_kind else []
        tables[part] = replace(table.updated(prefixed), origin=replace(table.origin, conventions=conventions))
    places = [positions(listing.ids, side) for side in sides]
    numbers = np.stack([place.take(ends) for place, ends in zip(places, listing.ends, strict=True)])
    numbers[other] += len(sides[predicted])
    ids = pa.concat_arrays([sides[predicted], _prefixed(prefix, sides[other])])
    return replace(listing, ids=ids, ends=numbers, positional=False, sides=None, other_kind=prefix), tables


def labelled_kind(listing: Listing, schema: Schema, log: Log) -> Listing:
    """Of two kinds with ids of their own, one that has all the labels is the only one predicted."""
    if not (sides := listing.sides):
        return listing
    if schema.predicted:
        has_labels = [end == schema.predicted for end in _ENDS]
    elif labels := listing.labels:
        labelled = listing.ids.take(listing.labelled[~labels.is_missing(labels.text())])
        has_labels = [share_among(labelled, side) > 0 for side in sides]
    else:
        return listing
    if sum(has_labels) != 1:
        return listing
    prefix = _announced(listing, has_labels.index(True), log)
    others = pc.is_in(listing.ids, sides[has_labels.index(False)])
    ids = pc.if_else(others, _prefixed(prefix, listing.ids), listing.ids)
    return replace(listing, ids=ids, sides=None, other_kind=prefix)


def predicted_end(listing: Listing) -> Role | None:
    return _ENDS[listing.other_kind == f"{Role.SOURCE}:"] if listing.other_kind else None


def _may_be_two_counters(ids: pa.Array, used: Sequence[np.ndarray]) -> bool:
    """Whether one end has just the first of the other's ids, as 300 films have among 500 users."""
    fewer, more = sorted(used, key=np.count_nonzero)
    count = np.count_nonzero(fewer)
    if not 0.9 * count < np.count_nonzero(fewer & more) <= count < 0.9 * np.count_nonzero(more):
        return False
    return share_among(ids.filter(fewer), numbered(int(1.05 * count) + 1)) == 1


def _names_of_ends(listing: Listing) -> list[str]:
    return [column.name if (column := listing.edges.first(end)) else end.value for end in _ENDS]


def _announced(listing: Listing, predicted: int, log: Log) -> str:
    """Say which kind is predicted, and give the prefix for the other."""
    names = _names_of_ends(listing)
    if log.saved is None:
        log.notes.append(
            f"{names[0]!r} and {names[1]!r} are two kinds of node, and {names[predicted]!r} is predicted. "
            "If they are one kind, pass --no-bipartite."
        )
    return f"{_ENDS[1 - predicted]}:"


def _end_of(
    table: Table, names: Sequence[str], sides: tuple[pa.Array, pa.Array], usual: str | None
) -> Role | None:
    """The end whose nodes a table describes, by its names or else by its ids. None if it describes both."""
    key: Column | None = table.first(Role.ID)
    ids = pc.unique(key.text()) if key else pa.array([], TEXT)
    shares = [share_among(ids, side) for side in sides]
    if not share_among(*sides):
        return _ENDS[shares.index(max(shares))] if shares.count(0) == 1 else None
    name = key.name if key else ""
    clues = (
        [name.casefold() == end for end in _ENDS],
        _named_after(name, names),
        _named_after(Path(table.origin.name).stem, names),
        [len(ids) == len(side) and share == 1 for side, share in zip(sides, shares, strict=True)],
        [own >= 0.9 and rest <= 0.5 for own, rest in (shares, shares[::-1])],
        [end == usual and share >= 0.5 for end, share in zip(_ENDS, shares, strict=True)],
    )
    for clue in clues:
        if sum(clue) == 1:
            return _ENDS[clue.index(True)]
    raise InputError(
        f"The edges join two kinds of node, and {table.origin.name} could describe either. Give it an id "
        "column that is called as that end is, or source or target. If the ends are one kind, pass "
        "--no-bipartite."
    )


def _named_after(name: str, ends: Sequence[str]) -> list[bool]:
    """Which ends have their noun in a name. `user_groups` is after `user_group_id`, and not `user_id`."""
    words = stem(name)
    places = [words.index(own[-1]) if own and own[-1] in words else -1 for own in map(stem, ends)]
    return [place == max(places) >= 0 for place in places]


def _prefixed(prefix: str, ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(pa.scalar(prefix, TEXT), ids, pa.scalar("", TEXT))
