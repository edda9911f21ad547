"""Graphs with two kinds of node, in which user 7 and product 7 are not the same."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.column import TEXT, Column
from headstart.tables.names import words_of
from headstart.tables.schema import Role, Schema
from headstart.tables.table import Table
from headstart.tasks.nodes.reading.arrays import TWO_SIDES
from headstart.tasks.nodes.reading.keys import keyed
from headstart.tasks.nodes.reading.listing import Listing, Log, share_among

_ENDS = Role.SOURCE, Role.TARGET
# Words that say nothing of an end's kind.
_FILLER = re.compile(
    r"ids?|idx|no|nr|key|code|name|node|vertex|index|unnamed|col|column|row|left|right|first|second|source|src"
    r"|from|orig|origin|start|head|target|dst|to|dest|destination|end|tail|.|\d+"
)
# Words for another node of the same kind, and for the two parties to one dealing.
_KIN = re.compile(
    r"friend|follow\w*|manager|boss|supervisor|mentor|parent|child|neighbou?r|partner|peer|contact|alter|other"
    r"|similar|related|refer\w+|invite[re]|cit(ed|ing)|calle[ed]|receiver|recipient|payee|beneficiary"
    r"|counterparty|opponent|coauthor|reply"
)
_PARTY = re.compile(r"buyer|seller|lender|borrower|winner|loser|trust\w+|rate[re]|home|away|giver|taker")


def separate_kinds(
    listing: Listing, tables: Mapping[str, Table], schema: Schema, numbered: bool, log: Log
) -> tuple[Listing, dict[str, Table]]:
    """If the ends are two kinds, the ids of the kind that is not predicted get a prefix, in the tables too.

    `tables` are those about nodes. If the nodes are `numbered` by arrays, those describe both kinds.
    """
    names = [column.name if (column := listing.edges.first(end)) else end for end in _ENDS]
    stems = [_stem(name) for name in names]
    declared = schema.bipartite or any(line.startswith(TWO_SIDES) for line in listing.edges.skipped)
    if schema.bipartite is False or not (declared or (any(stems) and not stems[0] & stems[1])):
        return listing, dict(tables)
    if listing.nodes or listing.matrix is not None or listing.labels:
        raise InputError(f"{listing.origin} tells its nodes apart itself. Leave out --bipartite.")
    used = [np.bincount(end, minlength=len(listing.ids)) > 0 for end in listing.ends]
    shared, both = listing.ids.filter(used[0] & used[1]), f"{names[0]!r} and {names[1]!r}"
    if not declared and _are_one_kind(stems, shared):
        log.notes.append(f"{both} were taken as one kind of node. If they are two, pass --bipartite.")
        return listing, dict(tables)

    tables = {part: keyed(table, listing.ids, log) for part, table in tables.items()}
    sides = [listing.ids.filter(mask) for mask in used]
    ends = {
        part: schema[part].end or _end_of(table, stems, sides, len(shared) > 0)
        for part, table in tables.items()
    }
    if not len(shared) and log.saved is None and (numbered or not ends or None in ends.values()):
        return listing, tables
    predicted = (
        ends.get("labels") or schema["labels"].end or ends.get("nodes") or schema["nodes"].end or _ENDS[0]
    )
    other = int(predicted == _ENDS[0])
    if log.saved is None:
        told = f"{both} are two kinds of node, and {names[1 - other]!r} is predicted."
        log.notes.append(told if declared else f"{told} If they are one kind, pass --no-bipartite.")
    prefix = f"{_ENDS[other]}:"
    for part, table in tables.items():
        key, conventions = table.first(Role.ID), replace(table.origin.conventions, end=ends[part])
        prefixed = (
            [replace(key, cells=_prefixed(prefix, key.text()))] if key and ends[part] != predicted else []
        )
        tables[part] = replace(table.updated(prefixed), origin=replace(table.origin, conventions=conventions))
    numbers = np.stack([(np.cumsum(mask) - 1)[end] for mask, end in zip(used, listing.ends, strict=True)])
    numbers[other] += len(sides[1 - other])
    ids = pa.concat_arrays([sides[1 - other], _prefixed(prefix, sides[other])])
    return replace(
        listing, ids=ids, ends=numbers, positional=False, any_base=False, other_kind=prefix
    ), tables


def _stem(name: str) -> set[str]:
    return {word.removesuffix("s") for word in words_of(name) if not _FILLER.fullmatch(word)}


def _are_one_kind(stems: list[set[str]], shared: pa.Array) -> bool:
    """By the ends' names, or because the ids that both have are words, which do not agree by chance."""
    kin = any(_KIN.fullmatch(word) or _KIN.fullmatch(f"{word}s") for word in stems[0] | stems[1])
    parties = all(any(map(_PARTY.fullmatch, stem)) for stem in stems)
    worded = 2 * pc.match_substring_regex(shared, r"^\D*$").true_count > len(shared)
    return kin or parties or worded or not all(stems)


def _end_of(table: Table, stems: list[set[str]], sides: list[pa.Array], overlapping: bool) -> Role | None:
    """The end whose nodes a table describes, by its names or else by its ids. None if it describes both."""
    key: Column | None = table.first(Role.ID)
    ids = pc.unique(key.text()) if key else pa.array([], TEXT)
    alone = [
        share_among(own.filter(pc.invert(pc.is_in(own, rest))), ids) > 0 for own, rest in (sides, sides[::-1])
    ]
    if not overlapping and (all(alone) or not key):
        return None
    name = key.name if key else ""
    clues = (
        [name.casefold() == end for end in _ENDS],
        [bool(stem & _stem(name)) for stem in stems],
        [bool(stem & _stem(Path(table.origin.name).stem)) for stem in stems],
        [len(ids) == len(side) and share_among(ids, side) == 1 for side in sides],
    )
    for clue in (*clues, alone) if overlapping else [alone]:
        if sum(clue) == 1:
            return _ENDS[clue.index(True)]
    raise InputError(
        f"The edges join two kinds of node, and {table.origin.name} could describe either. Call its id "
        "column as that end is called, or source or target. If the ends are one kind, pass --no-bipartite."
    )


def _prefixed(prefix: str, ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(pa.scalar(prefix, TEXT), ids, pa.scalar("", TEXT))
