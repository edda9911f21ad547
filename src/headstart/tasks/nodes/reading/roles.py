"""Which columns about nodes are the label and the split. What remains may become features."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.names import counted, listed, name_key, names_a_row_index, names_an_id
from headstart.tables.table import Table
from headstart.tasks.nodes.graph import Part
from headstart.tasks.nodes.reading.arrays import MASK_NAMES
from headstart.tasks.nodes.reading.listing import Cells, Choices, Listing, Log
from headstart.tasks.nodes.reading.matrices import WIDE
from headstart.tasks.nodes.reading.node_tables import (
    LABEL_NAMES,
    cells_of,
    key_of,
    key_of_labels,
    rows_of_nodes,
)
from headstart.tasks.nodes.reading.splits import PART_NAMES, masks_from_cells

_SPLIT_NAMES = ("split", "partition", "set", "subset", "part", "fold")
_MOST_CANDIDATES = 8


def with_labels_table(listing: Listing, table: Table, choices: Choices, log: Log) -> Listing:
    table, key = key_of_labels(table, listing, choices, log)
    before = len(listing.ids)
    listing, nodes = rows_of_nodes(table, key, listing)
    log.counts["nodes_only_in_labels"] = added = len(listing.ids) - before
    if added:
        log.notes.append(
            f"{table.origin.name} adds {counted(added, 'node')} with neither edges nor features: "
            f"{listed(listing.ids[before:].tolist(), 3)}."
        )
    if key:
        log.columns.setdefault("id", key.name)
    listing, used = _with_split(listing, table, nodes, choices, log)
    indexes = [column for column in table.columns if names_a_row_index(column.name)]
    rest = table.without([key, *used, *indexes, *map(table.named, choices.ignore)])

    if not rest.columns and (choices.label is None or choices.saved):
        name = Path(table.origin.name).name.split(".")[0]
        log.notes.append(f"{table.origin.name} lists only ids, so those nodes have the class {name!r}.")
        codes = np.full(len(listing.ids), -1)
        codes[nodes] = 0
        return replace(listing, labels=Cells(table.origin.name, [name], codes))
    label = _chosen_label(table, choices) or _obvious_label(rest)
    if label is None and len(rest.columns) > 1:
        raise InputError(
            f"{table.origin.name}: cannot tell which of {listed(label_candidates(rest) or rest.names)} "
            f"is the label. {choices.remedy('label')}."
        )
    label = label or rest.columns[0]
    if unused := rest.without([label]).names:
        log.notes.append(f"{table.origin.name}: columns not used: {listed(unused)}.")
    # A position here says nothing about the columns of any other table.
    if table.header is not None:
        log.columns["label"] = label.name
    return replace(listing, labels=cells_of(label, nodes, listing.ids))


def with_node_roles(listing: Listing, table: Table, choices: Choices, labelled: bool, log: Log) -> Listing:
    """The listing with the node table's label and split, and only its other columns as attributes.

    `labelled` says that labels were passed separately.
    """
    nodes = np.arange(table.rows)
    listing, used = _with_split(listing, table, nodes, choices, log)
    if choices.saved:
        # A feature such as `part` may happen to hold only `train` in a new graph.
        used = [column for column in used if name_key(column.name) not in _SPLIT_NAMES]
    key = table.named(log.columns["id"]) if "id" in log.columns else None
    rest = table.without([key, *used, *map(table.named, choices.ignore)])
    # Beside a saved label of another name, a column called `class` was a feature.
    obvious = None if choices.saved and choices.label else _obvious_label(rest)
    if labelled or (listing.labels and choices.label is None):
        label = rest.named(log.columns.get("label", "")) or obvious
        if label and not choices.saved:
            log.notes.append(f"{table.origin.name}: left out {label.name!r}, which may repeat the labels.")
    elif label := _chosen_label(table, choices) or obvious:
        if choices.label is None:
            log.notes.append(f"{table.origin.name}: column {label.name!r} is the label.")
        log.columns["label"] = label.name
        listing = replace(listing, labels=cells_of(label, nodes, listing.ids))
    return replace(listing, attributes=rest.without([label]))


def with_split_table(listing: Listing, table: Table, choices: Choices, log: Log) -> Listing:
    """Obey a table of ids and parts. Several columns of parts are several splits."""
    table, key = key_of(table, listing.ids, choices, log)
    extended, nodes = rows_of_nodes(table, key, listing)
    if strangers := extended.ids[len(listing.ids) :].tolist():
        raise InputError(f"{table.origin.name} names nodes that the graph lacks: {listed(strangers, 3)}.")
    if masks := _mask_columns(table, nodes, len(listing.ids))[0]:
        return replace(listing, masks=masks)
    rest = table.without([key]).columns
    columns = [column for column in rest if _holds_parts(column, strays=True)] or rest[-1:]
    if not columns:
        raise InputError(f"{table.origin.name} needs a column that says train, val or test for each id.")
    splits = [masks_from_cells(cells_of(column, nodes, listing.ids)) for column in columns]
    return replace(listing, masks={part: np.concatenate([s[part] for s in splits]) for part in splits[0]})


def label_candidates(table: Table) -> list[str]:
    """Columns that could be classes, the likeliest first: by name, then text, then the later ones."""
    columns = table.columns if len(table.columns) <= WIDE else table.columns[:4] + table.columns[-4:]
    ranks = {}
    for column in reversed(columns):
        count = len(column.distinct()[0])
        named = name_key(column.name) in LABEL_NAMES
        if 2 <= count <= min(200, max(2, table.rows / 2)) and (named or not names_an_id(column.name)):
            values, stray = column.parsed()
            if not _has_fractions(values):
                ranks[column.name] = (not named, not stray.any())
    likely = [name for name in ranks if len(table.columns) <= WIDE or ranks[name] != (True, True)]
    return sorted(likely or ranks, key=ranks.__getitem__)[:_MOST_CANDIDATES]


def _chosen_label(table: Table, choices: Choices) -> Column | None:
    if choices.label is None:
        return None
    return table.named(choices.label) if choices.saved else table.pick(choices.label, "--label")


def _obvious_label(table: Table) -> Column | None:
    named = [column for column in table.columns if name_key(column.name) in LABEL_NAMES]
    # A `label` that never repeats is a display name, and a `y` beside an `x` may be a coordinate.
    doubted = {"label", "y" if table.named("x") else ""}
    named = [c for c in named if name_key(c.name) not in doubted or _repeats(c)]
    return named[0] if len(named) == 1 else None


def _repeats(column: Column) -> bool:
    texts, _ = column.distinct()
    fractions = name_key(column.name) == "y" and _has_fractions(column.parsed()[0])
    return len(texts) <= max(3, len(column.cells) * 0.8) and not fractions


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values > np.floor(values)).any())


def _with_split(
    listing: Listing, table: Table, nodes: np.ndarray, choices: Choices, log: Log
) -> tuple[Listing, list[Column]]:
    """The listing with the split that the table holds, if any, and the columns that hold splits."""
    masks, used = _mask_columns(table, nodes, len(listing.ids))
    named = filter(None, map(table.named, _SPLIT_NAMES))
    obvious = [column for column in named if _holds_parts(column, strays=name_key(column.name) == "split")]
    chosen = table.find(choices.split) if choices.split and "split" not in log.columns else None
    ignored = set(map(table.named, choices.ignore))
    if choices.saved or (not chosen and (choices.split or ignored.intersection(used + obvious))):
        return listing, used + obvious
    if column := chosen or next(iter(obvious), None):
        if not chosen:
            log.notes.append(f"{table.origin.name}: column {column.name!r} is the split.")
        log.columns["split"] = column.name
        masks = masks_from_cells(cells_of(column, nodes, listing.ids))
        used.append(column)
    return replace(listing, masks=masks or listing.masks), used + obvious


def _mask_columns(table: Table, nodes: np.ndarray, count: int) -> tuple[dict[Part, np.ndarray], list[Column]]:
    masks, columns = {}, []
    for part, names in MASK_NAMES.items():
        if column := next(filter(None, map(table.named, names)), None):
            masks[part] = np.zeros((1, count), bool)
            masks[part][0, nodes] = column.numbers() > 0
            columns.append(column)
    return masks, columns


def _holds_parts(column: Column, *, strays: bool) -> bool:
    texts = column.distinct()[0]
    parts = {PART_NAMES.get(text.casefold()) for text in texts.to_pylist()} if len(texts) < 20 else set()
    return Part.TRAIN in parts and (strays or None not in parts)
