"""Which column holds the labels, what kind of target they are, and each node's label."""

import shlex
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading.keys import LABEL_NAMES
from headstart.graphs.reading.listing import Listing, Log
from headstart.supervised.classes import FEW_CLASSES, MOST_CLASSES, Classes
from headstart.supervised.target import UNLABELLED, Target
from headstart.supervised.targets import TARGETS
from headstart.tables.column import TEXT, Column, Origin
from headstart.tables.names import counted, listed, name_key
from headstart.tables.schema import ColumnSchema, Kind, Role
from headstart.tables.table import Table, arrow_array

_YES, _NO = ("1", "1.0", "true", "yes", "y", "x", "t"), ("0", "0.0", "false", "no", "n", "f")
_NO_LABEL = -1, -100


def label_column(labels: Any, place: str, class_names: np.ndarray | None = None) -> Column:
    """An array of labels, of one-hot or multi-hot rows, or of lists of tags.

    -1 is a blank, as is PyTorch's -100, unless there are other negative numbers, or many numbers and NaN.
    """
    if sparse.issparse(labels) and labels.shape[-1] <= MOST_CLASSES:
        labels = labels.toarray()
    values = np.atleast_1d(np.array(labels, dtype=object) if isinstance(labels, list | tuple) else labels)
    values = np.array(values.tolist()) if values.ndim == 2 and values.dtype == object else values
    names = None if class_names is None else class_names.astype(str).ravel().tolist()
    if values.ndim == 2 and values.dtype.kind == "U" and values.shape[1] > 1:
        return Column("", pa.array(values.tolist()), Origin(place))
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and (np.isin(values, (0, 1, *_NO_LABEL)) | (values != values)).all():
        yes, known = values == 1, np.isin(values, (0, 1)).all(axis=1)
        if yes.sum(axis=1).max(initial=0) > 1:
            return _tag_lists(yes, known, names or list(map(str, range(yes.shape[1]))), Origin(place))
        values = np.where(yes.any(axis=1), yes.argmax(axis=1), UNLABELLED)
    if values.ndim != 1 or sparse.issparse(labels):
        raise InputError(
            f"{place} have shape {np.shape(labels)}. Give each node one class, one number, or a row of 0 and "
            f"1 for up to {MOST_CLASSES:,} tags."
        )
    cells = arrow_array(values)
    if not pa.types.is_integer(cells.type) and not pa.types.is_floating(cells.type):
        return Column("", cells, Origin(place))
    numbers = cells.to_numpy(zero_copy_only=False)
    signed = ((numbers < 0) & ~np.isin(numbers, _NO_LABEL)).any()
    has_blanks = cells.null_count and len(np.unique(numbers)) > FEW_CLASSES
    signs = () if signed or has_blanks else tuple(map(str, _NO_LABEL))
    if names is not None:
        by_number = dict(enumerate(names))
        cells = pa.array([by_number.get(value, str(value)) for value in values.tolist()])
    return Column("", cells, Origin(place), ColumnSchema(missing=signs))


def could_be_classes(column: Column) -> bool:
    """A graph's own array of labels holds classes, as is the custom, unless it has lists or fractions."""
    cells = column.cells
    if pa.types.is_floating(cells.type):
        return not (np.modf(cells.to_numpy(zero_copy_only=False))[0] % 1 > 0).any()
    return not pa.types.is_nested(cells.type)


def label_of(table: Table, log: Log) -> Column | None:
    """The column that has the role. Several yes/no columns make one of lists of their names.

    A blank means no in a column that never says no, unless the whole row is blank. Elsewhere it leaves the
    row without a label.
    """
    columns = table.having(Role.LABEL)
    saved = [each.named(Role.LABEL) for each in log.saved.tables.values()] if log.saved and columns else []
    if absent := [name for names in saved if len(names) > 1 for name in names if not table.named(name)]:
        raise InputError(f"{table.origin.name} lacks the tags {listed(absent, 5)}. Give each its column.")
    if len(columns) < 2:
        return table.first(Role.LABEL)
    yes, no = (np.column_stack(each) for each in zip(*map(_yes_and_no, columns), strict=True))
    said = yes | no
    known = said.any(axis=1) & said[:, no.any(axis=0)].all(axis=1)
    if partly := int((said.any(axis=1) & ~known).sum()):
        log.warnings.append(
            f"{table.origin.name}: some of the tags are blank in {counted(partly, 'row')}, so none of their "
            "tags is used. Write 0 where a node lacks a tag."
        )
    return _tag_lists(yes, known, [column.name for column in columns], table.origin)


def with_label(table: Table, label: Column) -> Table:
    """The table with the typed label in its role. Several columns that made one keep theirs."""
    return table if len(table.having(Role.LABEL)) > 1 else table.assigned(Role.LABEL, label)


def _yes_and_no(column: Column) -> tuple[np.ndarray, np.ndarray]:
    texts, rows = column.distinct()
    words = np.array([text.casefold() for text in texts.to_pylist()])
    yes, no = np.isin(words, _YES), np.isin(words, _NO)
    if (other := ~(yes | no | column.is_missing(texts) | (words == "-1"))[rows]).any():
        row = int(other.argmax())
        raise InputError(
            f"{column.place(row)}: {texts[rows[row]].as_py()[:60]!r} is neither yes nor no. Several columns "
            "in --label are tags, and must hold 1 and 0. To predict several other things, fit each in turn."
        )
    return yes[rows], no[rows]


def _tag_lists(yes: np.ndarray, known: np.ndarray, names: list[str], origin: Origin) -> Column:
    offsets = np.append(0, np.cumsum(yes.sum(axis=1)))
    tags = pa.DictionaryArray.from_arrays(np.ascontiguousarray(yes.nonzero()[1]), pa.array(names, TEXT))
    return Column("", pa.LargeListArray.from_arrays(offsets, tags, mask=pa.array(~known)), origin)


def obvious_label(table: Table) -> Column | None:
    """The one column named so. A `label` that never repeats is a name, and a `y` may be a coordinate."""

    def repeats(column: Column) -> bool:
        fractions = name_key(column.name) == "y" and (column.parsed()[0] % 1 > 0).any()
        return len(column.distinct()[0]) <= max(3, table.rows * 0.8) and not fractions

    doubted = {"label", "y" if table.named("x") else ""}
    named = [column for column in table.having(None) if name_key(column.name) in LABEL_NAMES]
    named = [column for column in named if name_key(column.name) not in doubted or repeats(column)]
    return named[0] if len(named) == 1 else None


def typed_label(column: Column, nodes: np.ndarray, log: Log, *, partial: bool = False) -> Column:
    """The column with its kind and its blanks. Its rows are about `nodes`; if `partial`, about few."""
    kind = column.schema.kind
    if kind not in (None, Kind.ORDERED, *TARGETS):
        raise InputError(f"{column.title} is the label, which can be {', '.join(TARGETS)}, and not {kind}.")
    if kind or log.saved:
        return column
    kind = log.label_kind or next(kind for kind, target in TARGETS.items() if target.suits(column, nodes))
    return TARGETS[kind].declare(column, log, partial=partial, default=log.unlabelled_as)


def learn_labels(listing: Listing, log: Log) -> tuple[Target, np.ndarray]:
    """The target, and each node's label."""
    if (column := listing.labels) is None:
        return Classes(), Classes().blank(len(listing.ids))
    kind = TARGETS.get(column.schema.kind or Kind.CATEGORY, Classes)
    target = kind.from_column(column, log, default=log.unlabelled_as)
    labels = read_labels(listing, target, log)
    if log.unlabelled_as is not None:
        default = Column("", pa.array([log.unlabelled_as], TEXT), Origin("--unlabelled-as"))
        labels[~target.is_known(labels) & listing.examples] = target.read(default, log)
    return target, labels


def read_labels(listing: Listing, target: Target, log: Log) -> np.ndarray:
    """Each node's label. One that the target does not know counts as none."""
    count = len(listing.ids)
    if (column := listing.labels) is None:
        return target.blank(count)
    values = target.read(column, log)
    merged = target.merged(values, listing.labelled, count)
    if merged is not None:
        return merged
    remedy = f" If nodes have several tags, fit with --column {shlex.quote(column.name)}=tags."
    return by_node(column, values, listing.labelled, listing.ids, target.blank(count), remedy)


def by_node(
    column: Column, values: np.ndarray, nodes: np.ndarray, ids: pa.Array, result: np.ndarray, remedy: str = ""
) -> np.ndarray:
    """`result` with the values of a column's rows, which are about `nodes`. A node may recur alike."""
    result[nodes] = values
    if (differs := ~np.isclose(result[nodes], values, rtol=0, atol=0, equal_nan=True)).any():
        row = int(differs.argmax())
        here, last = column.text().take([row, np.flatnonzero(nodes == nodes[row])[-1]]).to_pylist()
        raise InputError(
            f"{column.place(row)}: node {ids[nodes[row]].as_py()!r} is listed as {here!r} here and as "
            f"{last!r} further down. Keep one row for each node.{remedy}"
        )
    return result
