"""Splits that the user supplies, as masks or as words. Each is a row with the `Part` of every node."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from headstart.errors import InputError
from headstart.graphs.reading.labels import by_node
from headstart.graphs.reading.listing import Listing, Log, numbered, positions
from headstart.supervised.parts import Part
from headstart.tables.column import Column
from headstart.tables.names import counted, name_key, words_of
from headstart.tables.numerals import MISSING_NUMBER
from headstart.tables.schema import Role
from headstart.tables.table import Table

_PART_NAMES = {
    **dict.fromkeys(("train", "training"), Part.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Part.VALIDATION),
    **dict.fromkeys(("test", "testing"), Part.TEST),
    **dict.fromkeys((*MISSING_NUMBER, "unused", "unlabelled", "unlabeled"), Part.NONE),
}
_MASK_NAMES = {
    Part.TRAIN: ("train_mask", "train_masks"),
    Part.VALIDATION: ("val_mask", "val_masks", "valid_mask", "validation_mask"),
    Part.TEST: ("test_mask", "test_masks"),
}
_SPLIT_NAMES = ("split", "partition", "set", "subset", "part", "fold")


def splits_from_masks(get: Callable[..., Any], ids: pa.Array, origin: str) -> np.ndarray | None:
    """From the masks that `get` has. One mask may serve all the splits, as a fixed test set does."""
    masks = {}
    for part, names in _MASK_NAMES.items():
        if (mask := get(*names)) is not None:
            mask = np.atleast_2d(mask)
            mask = mask if mask.shape[-1] == len(ids) else mask.T
            if mask.ndim != 2 or mask.shape[1] != len(ids) or not np.isin(mask, (0, 1)).all():
                raise InputError(
                    f"{origin}: {names[0]!r} must hold true or false for each of {len(ids):,} nodes."
                )
            masks[part] = mask.astype(bool)
    if not masks:
        return None
    splits = np.zeros(
        (min((len(mask) for mask in masks.values() if len(mask) > 1), default=1), len(ids)), np.int8
    )
    for part, mask in masks.items():
        if (both := mask[: len(splits)] & (splits != Part.NONE)).any():
            nodes, parts = both.any(axis=0), f"{Part(splits[both][0]).name} and {part.name}".lower()
            raise InputError(
                f"{origin}: the {parts} parts overlap in {counted(nodes.sum(), 'node')}, such as "
                f"{ids[nodes.argmax()].as_py()!r}. Put each node in one part at most."
            )
        splits[np.broadcast_to(mask[: len(splits)], splits.shape)] = part
    return splits


def splits_from_file(get: Callable[..., Any], ids: pa.Array, origin: str, log: Log) -> np.ndarray:
    """Masks follow the ids if those are 0 to n - 1, and otherwise the order of the nodes."""
    if (splits := splits_from_masks(get, ids, origin)) is None:
        raise InputError(f"{origin} holds no split. It needs 'train_mask', 'val_mask' and 'test_mask'.")
    if ((numbers := positions(ids, numbered(len(ids)))) >= 0).all():
        return splits[:, numbers]
    log.notes.append(f"{origin}: the masks were applied to the nodes in input order.")
    return splits


def splits_from_table(table: Table, nodes: np.ndarray, ids: pa.Array) -> np.ndarray:
    """From a table of ids and parts, whose rows are about `nodes`. Several columns are several splits."""
    if (splits := _from_mask_columns(table, nodes, ids)) is not None:
        return splits
    rest = table.having(None)
    if not (columns := [column for column in rest if Part.TRAIN in _parts_in(column)] or rest[-1:]):
        raise InputError(f"{table.origin.name} needs a column that says train, val or test for each id.")
    return np.stack([_from_words(column, nodes, ids) for column in columns])


def with_split_columns(
    listing: Listing, table: Table, nodes: np.ndarray, wanted: bool
) -> tuple[Listing, Table]:
    """The listing with the table's split, if `wanted`, and the table with no split as a feature."""
    masks = [column for names in _MASK_NAMES.values() for column in filter(None, map(table.named, names))]
    worded = [*table.having(Role.SPLIT), *split_columns(table)]
    chosen = table.first(Role.SPLIT) or next((c for c in worded if name_key(c.name) in _SPLIT_NAMES), None)
    found, used = listing.splits, []
    if wanted and chosen and chosen not in masks:
        found, used = _from_words(chosen, nodes, listing.ids)[None], [chosen]
    elif wanted and masks and all(column.schema.role is not Role.IGNORED for column in masks):
        found, used = _from_mask_columns(table, nodes, listing.ids), masks
    return replace(listing, splits=found), table.assigned(Role.IGNORED, *masks, *worded).assigned(
        Role.SPLIT, *used
    )


def split_columns(table: Table) -> list[Column]:
    """Those that are named as splits and hold their parts. One called just `split` may hold slips too."""
    likely = [column for column in table.having(None) if set(words_of(column.name)) & set(_SPLIT_NAMES)]
    parts = {column: found for column in likely if Part.TRAIN in (found := _parts_in(column))}
    return [column for column in parts if None not in parts[column] or name_key(column.name) == "split"]


def chosen_split(listing: Listing, index: int | None, log: Log) -> np.ndarray | None:
    count, origin = 0 if listing.splits is None else len(listing.splits), listing.origin
    if index is not None and index >= count:
        remedy = f"Pass an index from 0 to {count - 1}" if count else "Pass --split COL or --split FILE"
        raise InputError(f"{origin} has no split {index}. {remedy}.")
    if listing.splits is None:
        return None
    if index is None and count > 1:
        log.notes.append(
            f"{origin} has {count} splits. The first is used; end --split with :1 for the second."
        )
    if Part.TRAIN not in listing.splits[index or 0]:
        raise InputError(f"{origin}: the split has no training nodes. Mark some as train.")
    return listing.splits[index or 0]


def _from_mask_columns(table: Table, nodes: np.ndarray, ids: pa.Array) -> np.ndarray | None:
    def get(*names: str) -> np.ndarray | None:
        column = next(filter(None, map(table.named, names)), None)
        return None if column is None else np.isin(np.arange(len(ids)), nodes[column.numbers() > 0])

    return splits_from_masks(get, ids, table.origin.name)


def _from_words(column: Column, nodes: np.ndarray, ids: pa.Array) -> np.ndarray:
    texts, rows = column.distinct()
    if strays := [text for text in texts.to_pylist() if text.casefold() not in _PART_NAMES]:
        raise InputError(
            f"{column.origin.name}, column {column.name!r}: {strays[0]!r} is not a part of a split. Write "
            "train, val, test or nothing, or leave out a column that is no split with --ignore COL."
        )
    parts = np.array([_PART_NAMES[text.casefold()] for text in texts.to_pylist()], np.int8)
    return by_node(column, parts[rows], nodes, ids, np.full(len(ids), Part.NONE, parts.dtype))


def _parts_in(column: Column) -> set[Part | None]:
    texts = column.distinct()[0]
    return {_PART_NAMES.get(text.casefold()) for text in texts.to_pylist()} if len(texts) < 20 else set()
