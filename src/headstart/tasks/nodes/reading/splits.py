"""Splits that the user supplies, as masks or as words."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import numpy as np

from headstart.errors import InputError
from headstart.tables.names import counted
from headstart.tasks.nodes.graph import Part
from headstart.tasks.nodes.reading.arrays import masks_of, opened_npz
from headstart.tasks.nodes.reading.listing import Cells, Listing, Log, numbers_of

PART_NAMES = {
    **dict.fromkeys(("train", "training"), Part.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Part.VALIDATION),
    **dict.fromkeys(("test", "testing"), Part.TEST),
    **dict.fromkeys(
        ("", "none", "na", "n/a", "nan", "null", "?", "-", "unused", "unlabelled", "unlabeled"), Part.NONE
    ),
}


def parse_split(split: str | None) -> tuple[str | None, int | None]:
    """`COL`, `FILE`, `FILE:INDEX` or `:INDEX` as the column or file, and the index."""
    if split is None:
        return None, None
    name, colon, index = split.rpartition(":")
    return (name or None, int(index)) if colon and index.isdecimal() else (split, None)


def masks_from_cells(cells: Cells) -> dict[Part, np.ndarray]:
    for text in cells.texts:
        if text.casefold() not in PART_NAMES:
            raise InputError(
                f"{cells.place}: {text!r} is not a part of a split. Write train, val, test or nothing, "
                "or leave out a column that is no split with --ignore COL."
            )
    parts = np.array([*(PART_NAMES[text.casefold()] for text in cells.texts), Part.NONE])[cells.codes]
    return {part: parts[None] == part for part in (Part.TRAIN, Part.VALIDATION, Part.TEST)}


def masks_from_npz(path: Path, ids: np.ndarray, log: Log) -> dict[Part, np.ndarray]:
    """Masks follow the ids if those are 0 to n - 1, and otherwise the order of the nodes."""
    with opened_npz(path) as get:
        masks = masks_of(get, len(ids), str(path))
    if not masks:
        raise InputError(f"{path} holds no split. It needs 'train_mask', 'val_mask' and 'test_mask'.")
    numbers = numbers_of(ids, len(ids))
    if numbers is None:
        log.notes.append(f"{path}: the masks were applied to the nodes in input order.")
        return masks
    if (numbers != np.arange(len(ids))).any():
        log.notes.append(f"{path}: position i of a mask was applied to the node whose id is i.")
    return {part: mask[:, numbers] for part, mask in masks.items()}


def split_of(listing: Listing, index: int | None, origin: str, log: Log) -> np.ndarray | None:
    """(n,) the `Part` of each node in one of the listing's splits."""
    stacked = listing.masks
    if not stacked and index is None:
        return None
    # One mask may serve all the splits, as a fixed test set does.
    count = min((len(mask) for mask in stacked.values() if len(mask) > 1), default=1 if stacked else 0)
    if (index or 0) >= count:
        remedy = f"Pass an index from 0 to {count - 1}" if count else "Pass --split COL or --split FILE"
        raise InputError(f"{origin} has no split {index}. {remedy}.")
    if index is None and count > 1:
        log.notes.append(
            f"{origin} has {count} splits. The first is used; end --split with :1 for the second."
        )
    masks = {part: mask[(index or 0) if len(mask) > 1 else 0] for part, mask in stacked.items()}
    _check(masks, listing.ids, origin)
    split = np.full(len(listing.ids), Part.NONE, np.int8)
    for part, mask in masks.items():
        split[mask] = part
    return split


def _check(masks: Mapping[Part, np.ndarray], ids: np.ndarray, origin: str) -> None:
    for one, other in combinations(masks, 2):
        if (both := masks[one] & masks[other]).any():
            raise InputError(
                f"{origin}: the {one.name.lower()} and {other.name.lower()} parts overlap in "
                f"{counted(both.sum(), 'node')}, such as {str(ids[both.argmax()])!r}. "
                "Put each node in one part at most."
            )
    if Part.TRAIN not in masks or not masks[Part.TRAIN].any():
        raise InputError(f"{origin}: the split has no training nodes. Mark some as train.")
