"""What a fit hands over for each example. No prediction rests on its own example's label."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.supervised.parts import Part
from headstart.supervised.target import Target

_PART_NAMES = np.array(["" if each is Part.NONE else each.name.lower() for each in Part], dtype=object)


@dataclass(frozen=True, eq=False)
class Predictions:
    """For m examples: the (m, k) `predictions`, the labels that are `decided`, and the target's `columns`."""

    target: Target
    predictions: np.ndarray
    decided: np.ndarray
    columns: dict[str, np.ndarray]

    @classmethod
    def decided_by(cls, target: Target, predictions: np.ndarray) -> Self:
        return cls(target, predictions, target.decide(predictions), target.columns(predictions))

    def overwrite(self, rows: np.ndarray, target: Target, predictions: np.ndarray) -> None:
        """Give some rows the predictions of another model, which has its own cut-offs."""
        self.predictions[rows], self.decided[rows] = predictions, target.decide(predictions)
        for name, column in target.columns(predictions).items():
            self.columns[name][rows] = column

    def take(self, rows: np.ndarray) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, predictions=self.predictions[rows], decided=self.decided[rows], columns=columns)

    def table(self, ids: np.ndarray, parts: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `predictions.csv`."""
        first = {name: column for name, column in self.columns.items() if not name.startswith("p_")}
        return {"id": ids, **first, "split": _PART_NAMES[parts], **self.columns}
