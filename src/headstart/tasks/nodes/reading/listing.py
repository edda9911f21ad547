"""The values that pass between the steps of reading."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from headstart.tasks.nodes.graph import Matrix, Part

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from headstart.tables.table import Table


@dataclass(frozen=True)
class Choices:
    """The columns that the user named, or that a saved layout did.

    Attributes:
        saved: They come from a layout. A named column may then be absent, and no weights or
            split are taken unasked.
    """

    id: str | None = None
    label: str | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    split: str | None = None
    ignore: tuple[str, ...] = ()
    saved: bool = False

    def remedy(self, *roles: str) -> str:
        """How to say which columns have these roles. Prediction has no options for that."""
        if not self.saved:
            return "Pass " + " ".join(f"--{role} COL" for role in roles)
        saved = {role: getattr(self, role) or role for role in roles}
        names = [f"the {role} column to {role if n.isdecimal() else n!r}" for role, n in saved.items()]
        return "Rename " + " and ".join(names)


@dataclass(frozen=True, eq=False)
class Cells:
    """One text per node: `texts[codes]`, with -1 for a node that has none.

    Attributes:
        blanked: Numbers that stood for no label, and are already blank in `texts`.
    """

    place: str
    texts: Sequence[str]
    codes: np.ndarray
    blanked: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Listing:
    """A graph as its input lists it, with numbered nodes but nothing else interpreted.

    Attributes:
        ends: (2, m) the source and the target of each listed edge.
        edge_values: (m,) numbers by name, weights among them.
        edge_table: Columns about the edges that are not yet in `edge_values`.
        attributes: A row for each of the first nodes. Later nodes have no features.
        masks: (splits, n) booleans for each part.
        positional: Nodes are known by position, so a table with a row each may name them.
    """

    origin: str
    ids: np.ndarray
    ends: np.ndarray
    undirected: bool = False
    edge_values: Mapping[str, np.ndarray] = field(default_factory=dict)
    edge_table: Table | None = None
    attributes: Table | Matrix | None = None
    labels: Cells | None = None
    masks: Mapping[Part, np.ndarray] = field(default_factory=dict)
    positional: bool = False

    def moved(self, ids: np.ndarray, position: np.ndarray) -> Listing:
        """The same graph among the nodes `ids`, with node i at `position[i]`. Attributes do not move."""

        def spread(values: np.ndarray, blank: int) -> np.ndarray:
            result = np.full((*values.shape[:-1], len(ids)), blank, values.dtype)
            result[..., position] = values
            return result

        labels = self.labels and replace(self.labels, codes=spread(self.labels.codes, -1))
        masks = {part: spread(mask, False) for part, mask in self.masks.items()}
        return replace(self, ids=ids, ends=position[self.ends], labels=labels, masks=masks)


@dataclass
class Log:
    """What the steps have to tell the user, and the columns that they settled on."""

    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)


def is_table(value: object) -> TypeIs[Table]:
    """Like `isinstance`, without importing Arrow."""
    return not (value is None or isinstance(value, Listing | np.ndarray | sparse.csr_array))


def rows_of(attributes: Table | Matrix) -> int:
    return attributes.rows if is_table(attributes) else attributes.shape[0]


def numbered(count: int) -> np.ndarray:
    """The ids `0`, `1`, ... of nodes that have no others."""
    return np.arange(count).astype(f"U{len(str(count))}")


def numbers_of(ids: np.ndarray, count: int) -> np.ndarray | None:
    """The ids as integers, if they are all among `numbered(count)`."""
    try:
        numbers = ids.astype(np.int64)
    except (ValueError, OverflowError):
        return None
    within = ((numbers >= 0) & (numbers < count)).all()
    return numbers if within and (numbered(count)[numbers] == ids).all() else None
