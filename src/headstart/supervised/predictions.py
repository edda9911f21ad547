"""A prediction for each of some nodes, and the table that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.graphs.graph import Graph, Part

MOST_CLASS_COLUMNS = 50

_PART_NAMES = np.array(["" if each is Part.NONE else each.name.lower() for each in Part], dtype=object)


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """m nodes with their (m, k) probabilities, their predicted indices into `classes`, and their `Part`."""

    classes: tuple[str, ...]
    ids: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray
    parts: np.ndarray
    text_classes: bool = False

    def typed_like(self, graph: Graph) -> Self:
        """With ids that are whole numbers as integers, and with what the graph stored as text kept so."""
        ids = pa.array(self.ids, pa.large_string())
        whole = not graph.text_ids and not pc.match_substring_regex(ids, r"^(0|-?[1-9]\d{0,17})$").false_count
        typed = ids.cast(pa.int64()).to_numpy().copy() if whole else self.ids
        return replace(self, ids=typed, text_classes=graph.layout.get("text_classes", False))

    def rows(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            ids=self.ids[rows],
            probabilities=self.probabilities[rows],
            predicted=self.predicted[rows],
            parts=self.parts[rows],
        )

    def table(self, *, as_spelt: bool = False) -> dict[str, np.ndarray]:
        """The columns of `predictions.csv`. Classes have their own type, unless they are wanted as text."""
        classes = typed_classes(self.classes, text=as_spelt or self.text_classes)
        columns = {
            "id": self.ids,
            "prediction": (classes.astype(object) if classes.dtype.kind == "U" else classes)[self.predicted],
            "confidence": self.probabilities[np.arange(len(self.ids)), self.predicted],
            "split": _PART_NAMES[self.parts],
        }
        if len(self.classes) <= MOST_CLASS_COLUMNS:
            columns |= {f"p_{name}": p for name, p in zip(self.classes, self.probabilities.T, strict=True)}
        return columns


def typed_classes(names: Sequence[str], *, text: bool = False) -> np.ndarray:
    """Booleans, integers or floats if all are written as Python would write them, unless they are `text`."""
    if text:
        return np.array(names)
    if sorted(name.casefold() for name in names) == ["false", "true"]:
        return np.array([name.casefold() == "true" for name in names])
    for kind in np.int64, np.float64:
        try:
            values = np.array([kind(name) for name in names])
        except ValueError, OverflowError:
            continue
        written = all(
            str(value) in (name, f"{name}.0") for value, name in zip(values.tolist(), names, strict=True)
        )
        if written and np.isfinite(values).all() and len(np.unique(values)) == len(names):
            return values
    return np.array(names)
