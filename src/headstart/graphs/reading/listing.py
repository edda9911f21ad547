"""The values that pass between the steps of reading."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.graphs.graph import Matrix, Timing
from headstart.supervised.target import Remarks
from headstart.tables.column import TEXT, Column
from headstart.tables.drift import Fault
from headstart.tables.schema import Kind, Role, Schema
from headstart.tables.table import Table


@dataclass(frozen=True, eq=False)
class Timeline:
    """In seconds: as of when each node is predicted, since when it has its row, and each edge's time."""

    nodes: np.ndarray
    born: np.ndarray
    edges: np.ndarray
    timing: Timing


@dataclass(frozen=True, eq=False)
class Listing:
    """A graph as its input lists it, with numbered nodes but nothing else interpreted.

    Attributes:
        ends: (2, m) the source and the target of each listed edge.
        edges: The columns about those edges.
        nodes, matrix: A row for each of the first nodes. Later nodes have no features.
        labels, labelled: A column of labels, and the node of each of its rows.
        splits: (s, n) the `Part` of each node in each split.
        positional: Nodes are known by position, so a table with a row each may name them.
        first_id: 0 or 1, for a matrix whose nodes a table may count from either.
        sides: The ids at each end, while it has two kinds of node that are not yet told apart.
        text_ids: Its ids were stored as text, whatever they look like.
        other_kind: What leads the ids of the kind of node that is not predicted.
        label_table: The table of labels, if there is one.
    """

    origin: str
    ids: pa.Array
    ends: np.ndarray
    edges: Table
    undirected: bool = False
    nodes: Table | None = None
    matrix: Matrix | None = None
    labels: Column | None = None
    labelled: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    splits: np.ndarray | None = None
    positional: bool = False
    first_id: int | None = None
    sides: tuple[pa.Array, pa.Array] | None = None
    text_ids: bool = False
    other_kind: str | None = None
    label_table: Table | None = None
    timeline: Timeline | None = None

    @property
    def examples(self) -> np.ndarray:
        """(n,) which nodes are of the kind that is predicted."""
        if self.other_kind is None:
            return np.ones(len(self.ids), bool)
        return ~pc.starts_with(self.ids, self.other_kind).to_numpy(zero_copy_only=False)

    def moved(self, ids: pa.Array, position: np.ndarray) -> Self:
        """The same graph among the nodes `ids`, with node i at `position[i]`. Features do not move."""
        splits = None
        if self.splits is not None:
            splits = np.zeros((len(self.splits), len(ids)), np.int8)
            splits[:, position] = self.splits
        return replace(
            self, ids=ids, ends=position[self.ends], labelled=position[self.labelled], splits=splits
        )


@dataclass
class Log(Remarks):
    """What the steps have to tell the user. `saved` is the schema of the model that is to predict, if any.

    `unused` has the reason for each column that is no feature, though it has no other role.
    `label_kind` is what the estimator needs the label to be, unless the user has declared another.
    """

    saved: Schema | None = None
    counts: dict[str, int] = field(default_factory=dict)
    unlabelled_as: str | None = None
    label_kind: Kind | None = None
    delay: float | None = None
    faults: list[Fault] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)

    def remedy(self, *roles: Role) -> str:
        """How to say which columns have these roles. Prediction has no options for that."""
        if self.saved is None:
            return "Pass " + " ".join(f"--{role} COL" for role in roles)
        names = {
            role: name for table in self.saved.tables.values() for role in roles for name in table.named(role)
        }
        wanted = {role: role.value if names.get(role, "1").isdecimal() else names[role] for role in roles}
        return "Rename " + " and ".join(f"the {role} column to {name!r}" for role, name in wanted.items())


def numbered(count: int, first: int = 0) -> pa.Array:
    """The ids `0`, `1`, ... of nodes that have no others."""
    return pa.array(np.arange(first, first + count)).cast(TEXT)


def positions(ids: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each id is, or -1."""
    return pc.index_in(ids, among).fill_null(-1).to_numpy().copy()


def share_among(ids: pa.Array, among: pa.Array) -> float:
    return pc.is_in(ids, among).true_count / max(len(ids), 1)
