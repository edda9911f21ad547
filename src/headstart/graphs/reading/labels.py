"""From the text of each node's label to classes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.graph import UNLABELLED
from headstart.graphs.reading.keys import LABEL_NAMES
from headstart.graphs.reading.listing import Listing, Log
from headstart.tables.column import TEXT, Column, Origin
from headstart.tables.encoders import positions_in, spellings
from headstart.tables.names import counted, listed, name_key
from headstart.tables.numerals import MISSING, MISSING_NUMBER
from headstart.tables.schema import ColumnSchema, Kind
from headstart.tables.table import Table, arrow_array

MOST_CLASSES = 1000
_FEW_CLASSES = 20
_HALF_OPEN = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")


def label_column(labels: Any, place: str, class_names: np.ndarray | None = None) -> Column:
    """An array of labels, or of one-hot rows. Among numbers -1 is a blank, as is PyTorch's -100."""
    if sparse.issparse(labels) and labels.shape[-1] <= MOST_CLASSES:
        labels = labels.toarray()
    values = np.atleast_1d(np.array(labels, dtype=object) if isinstance(labels, list | tuple) else labels)
    values = np.array(values.tolist()) if values.ndim == 2 and values.dtype == object else values
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) <= 1).all():
        values = np.where(values.any(axis=1), values.argmax(axis=1), UNLABELLED)
    if values.ndim != 1 or sparse.issparse(labels):
        raise InputError(
            f"{place} have shape {np.shape(labels)}: several for a node. Give each node one class."
        )
    cells = arrow_array(values)
    if not pa.types.is_integer(cells.type) and not pa.types.is_floating(cells.type):
        return Column("", cells, Origin(place))
    if class_names is not None:
        names = dict(enumerate(class_names.astype(str).ravel().tolist()))
        cells = pa.array([names.get(value, str(value)) for value in values.tolist()])
    return Column("", cells, Origin(place), ColumnSchema(missing=("-1", "-100")))


def obvious_label(table: Table) -> Column | None:
    """The one column named so. A `label` that never repeats is a name, and a `y` may be a coordinate."""

    def repeats(column: Column) -> bool:
        fractions = name_key(column.name) == "y" and (column.parsed()[0] % 1 > 0).any()
        return len(column.distinct()[0]) <= max(3, table.rows * 0.8) and not fractions

    doubted = {"label", "y" if table.named("x") else ""}
    named = [column for column in table.having(None) if name_key(column.name) in LABEL_NAMES]
    named = [column for column in named if name_key(column.name) not in doubted or repeats(column)]
    return named[0] if len(named) == 1 else None


def typed_label(column: Column, unlabelled_as: str | None, log: Log, *, partial: bool = False) -> Column:
    """The column as categories, with its blanks. If `partial`, many nodes have no row in it."""
    if column.schema.kind not in (None, Kind.CATEGORY, Kind.ORDERED):
        raise InputError(
            f"{_place(column)} is the label, which can only be a category, not {column.schema.kind}."
        )
    if column.schema.kind or log.saved:
        return column
    counts = _counts(column)
    signs = {text for text in counts if text.lower() in (*MISSING_NUMBER, *column.schema.missing)}
    others = counts.keys() - signs - {"-1"}
    numeric = all(_NUMBER.fullmatch(text) for text in others)
    words = [] if numeric else sorted(t for t in signs if t.lower() not in (*MISSING, *column.schema.missing))
    if words:
        log.notes.append(
            f"{_place(column)}: {listed(words)} is a class. If it means no label, pass --missing {words[0]}."
        )
    if "-1" in counts.keys() - signs and not any(text.startswith("-") for text in others):
        if signs.difference(words) or partial or (others == {"1"} and unlabelled_as is None):
            log.notes.append(f"{_place(column)}: -1 is a class. If it means no label, pass --missing=-1.")
        else:
            told = f"-1 means no label, on {counted(counts['-1'], 'node')}"
            log.notes.append(
                f"{_place(column)}: {told}. If it is a class, pass --column {column.name}=category."
            )
            signs.add("-1")
    _check_classes(Counter({text: counts[text] for text in counts.keys() - signs}), column, log)
    own = sorted(text for text in signs.difference(words) if text.lower() not in MISSING)
    return column.declared(kind=Kind.CATEGORY, missing=tuple(dict.fromkeys([*column.schema.missing, *own])))


def classify(listing: Listing, unlabelled_as: str | None, log: Log) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each node's index into the sorted classes, and those classes."""
    if (column := listing.labels) is None:
        return np.full(len(listing.ids), UNLABELLED), ()
    counts = _counts(column)
    blanks = set(compress(counts, column.is_missing(pa.array(list(counts), TEXT))))
    counts = Counter({text: counts[text] for text in counts.keys() - blanks})
    if len(counts) > MOST_CLASSES:
        raise InputError(
            f"{_place(column)} has {len(counts):,} classes; the limit is {MOST_CLASSES:,}. Merge some."
        )
    # Single letters in two cases are usually two classes.
    usual = spellings({text: count for text, count in counts.items() if len(text) > 1})
    if merged := sorted(usual.keys() - usual.values()):
        log.notes.append(f"{_place(column)}: {listed(merged, 5)} joined the class that differs only in case.")
    names = {usual.get(text, text) for text in counts}
    if unlabelled_as is not None and positions_in(list(names), [unlabelled_as])[0] < 0:
        names.add(unlabelled_as)
    classes = tuple(sorted(names, key=lambda name: ((x := _number(name)) is None, x or 0, name)))
    labels = classify_like(listing, classes, log)
    if unlabelled_as is not None:
        labels[(labels == UNLABELLED) & listing.examples] = positions_in(classes, [unlabelled_as])[0]
    if len(np.unique(labels[labels != UNLABELLED])) == 1:
        signs = sorted(blanks - {""})
        reason = f", since {listed(signs)} was read as no label" if signs else ""
        raise InputError(
            f"{_place(column)}: every labelled node has the class {classes[labels.max()]!r}{reason}. If the "
            "others are the negatives, name their class with --unlabelled-as CLASS, or label a second class."
        )
    words = [name for name in classes if _number(name) is None]
    if len(classes) - len(words) > 1 and (odd := [name for name in words if counts.get(name) == 1]):
        log.notes.append(f"{_place(column)}: among numbered classes, {listed(odd, 5)} may be a typing error.")
    return labels, classes


def classify_like(listing: Listing, classes: Sequence[str], log: Log) -> np.ndarray:
    """Each node's index into known classes. Any other label counts as none."""
    if (column := listing.labels) is None:
        return np.full(len(listing.ids), UNLABELLED)
    distinct, rows = column.distinct()
    texts = _plain(distinct.to_pylist())
    blank = column.is_missing(pa.array(texts, distinct.type))
    blank &= np.array([text not in classes for text in texts], bool)
    indices = np.where(blank, UNLABELLED, positions_in(classes, texts))
    unknown = {texts[place] for place in np.flatnonzero((indices < 0) & ~blank)} - {"-1", "NA", "None"}
    if unknown:
        log.notes.append(
            f"{_place(column)}: the model has no class {listed(sorted(unknown), 5)}; read as unlabelled."
        )
    return by_node(column, indices[rows], listing.labelled, listing.ids, UNLABELLED)


def by_node(column: Column, values: np.ndarray, nodes: np.ndarray, ids: pa.Array, blank: int) -> np.ndarray:
    """The values of a column's rows, which are about `nodes`. A node may recur with the same one."""
    result = np.full(len(ids), blank, values.dtype)
    result[nodes] = values
    if (differs := result[nodes] != values).any():
        row = int(differs.argmax())
        here, last = column.text().take([row, np.flatnonzero(nodes == nodes[row])[-1]]).to_pylist()
        raise InputError(
            f"{column.place(row)}: node {ids[nodes[row]].as_py()!r} is listed as {here!r} here and as "
            f"{last!r} further down. Keep one row for each node."
        )
    return result


def _place(column: Column) -> str:
    return f"{column.origin.name}, column {column.name!r}" if column.name else column.origin.name


def _counts(column: Column) -> Counter[str]:
    texts, rows = column.distinct()
    counts: Counter[str] = Counter()
    for text, count in zip(_plain(texts.to_pylist()), np.bincount(rows).tolist(), strict=True):
        counts[text] += count
    return counts


def _plain(texts: list[str]) -> list[str]:
    """Without the `.0` that integers gain from one blank cell, unless other decimals show that it counts."""
    texts = [" ".join(text.split()) for text in texts]
    if any(re.fullmatch(r"-?\d+[.,](?!0$)\d+", text) for text in texts):
        return texts
    return [re.sub(r"^(-?\d+)[.,]0$", r"\1", text) for text in texts]


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _check_classes(counts: Counter[str], column: Column, log: Log) -> None:
    """Refuses tags, quantities and names, unless the user has declared the column to be categories."""
    numbers = [number for number in map(_number, counts) if number is not None]
    numeric, remedy = (
        len(numbers) == len(counts),
        f"If they are classes, pass --column {column.name}=category.",
    )
    # Beside `(10, 20]`, the text `[0, 10]` is a bin and not a list.
    for text in () if numeric or any(map(_HALF_OPEN.fullmatch, counts)) else counts:
        # A comma also occurs inside names, so it needs the evidence of a part that is a class itself.
        parts = [part.strip() for part in text.split(",")]
        if re.search(r"[;|]|^\[.*,.*\]$", text) or (len(parts) > 1 and any(part in counts for part in parts)):
            raise InputError(
                f"{_place(column)}: {text[:60]!r} holds several labels, but a node can have only one class. "
                "Keep one label a node, or make a yes/no column for each label and pass one as --label."
            )
    classes, labelled = len(counts), counts.total()
    many, seldom_repeated = classes > _FEW_CLASSES, 2 * classes > labelled
    fractions = numeric and any(number % 1 for number in numbers)
    told = f"{_place(column)}: {classes:,} different values on {labelled:,} nodes look like"
    if many + seldom_repeated + fractions >= 2 or classes > MOST_CLASSES:
        what = "a continuous quantity" if numeric else "names or free text"
        raise InputError(f"{told} {what}. Group them, or name another column with --label. {remedy}")
    # Classes are numbered from 0 or 1, without gaps.
    if many and numeric and column.name and (min(numbers) > 1 or max(numbers) > classes):
        log.warnings.append(f"{told} a quantity, and are predicted as classes with no order. {remedy}")
