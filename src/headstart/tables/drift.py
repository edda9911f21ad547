"""How new input differs from what a model was fitted on."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from headstart.errors import InputError
from headstart.tables.names import counted, readable

# So few rows say nothing of a whole column, and are marked but never refused.
_FEWEST_ROWS = 10
# A column has changed as a whole if this share of its rows, beyond the usual one, is odd.
_SHIFTED = 0.3
_TAIL = 0.01


class Usual(NamedTuple):
    """A column in training: its share of blanks and of rare categories, its range, and its middle 98%.

    The middle leaves zeros out, since they look the same in any unit.
    """

    blank: float
    rare: float | None = None
    low: float = 0.0
    high: float = 0.0
    middle_low: float = 0.0
    middle_high: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, *, categories: bool) -> Self:
        """From numbers, or from positions among categories that are negative for others. NaN is a blank."""
        known = np.sort(values[np.isfinite(values)])
        blank = 1 - len(known) / max(len(values), 1)
        if categories:
            return cls(blank, float(np.count_nonzero(known < 0)) / max(len(values), 1))
        if not len(others := known[known != 0]):
            return cls(blank)
        tail = int(_TAIL * len(others))
        return cls(blank, None, *map(float, (known[0], known[-1], others[tail], others[-1 - tail])))

    def faults(self, values: np.ndarray) -> Iterator[tuple[str, np.ndarray, str]]:
        """Each way in which values can be unusual: its name, the rows that are so, and what was usual."""
        yield "blank", _beyond(~np.isfinite(values), self.blank), f"{self.blank:.0%} were in training"
        if self.rare is not None:
            yield "unseen", _beyond(values < 0, self.rare), "the model knows no such category"
        elif self.high > self.low:
            span, judged = self.high - self.low, np.isfinite(values) & (values != 0)
            odd = judged & ((values < self.low - span) | (values > self.high + span))
            tails = judged & ((values < self.middle_low) | (values > self.middle_high))
            if judged.sum() >= _FEWEST_ROWS and tails.sum() > (_SHIFTED + 2 * _TAIL) * judged.sum():
                odd |= tails
            usual = f"most were from {readable(self.middle_low)} to {readable(self.middle_high)} in training"
            yield "out of range", odd, usual


@dataclass(frozen=True, eq=False)
class Fault:
    """`rows`, (n,), says where a column is unusual in one way."""

    column: str
    way: str
    rows: np.ndarray
    usual: str


def faults_of(columns: Iterable[tuple[str, Usual, np.ndarray]]) -> list[Fault]:
    """The parts of a vector come under one name, and count as one column."""
    found: dict[tuple[str, str], Fault] = {}
    for name, usual, values in columns:
        for way, rows, told in usual.faults(values):
            if rows.any():
                earlier = found.get((name, way))
                found[name, way] = Fault(name, way, rows | earlier.rows if earlier else rows, told)
    return list(found.values())


def check_drift(faults: Iterable[Fault], *, force: bool) -> dict[str, np.ndarray]:
    """Warn of each fault, and refuse if most rows have one. Gives the column that marks the rows, if any."""
    faults = sorted((fault for fault in faults if fault.rows.any()), key=lambda fault: -fault.rows.sum())
    if not faults:
        return {}
    count, affected = len(faults[0].rows), int(np.any([fault.rows for fault in faults], axis=0).sum())
    lines = [
        f"Column {f.column!r} is {f.way} in {f.rows.sum():,} of {counted(count, 'row')}; {f.usual}."
        for f in faults
    ]
    if len(lines) > _FEWEST_ROWS:
        lines[_FEWEST_ROWS:] = [f"Also unusual: {', '.join(f.column for f in faults[_FEWEST_ROWS:])}."]
    if affected >= _FEWEST_ROWS and 2 * affected > count and not force:
        raise InputError(
            f"Most rows are unlike those that the model was fitted on. {' '.join(lines)} Check their "
            "units and spellings, or fit again. To predict all the same, pass --force or force=True."
        )
    for line in lines:
        warnings.warn(line, stacklevel=5)
    marks = np.full(count, "", dtype=object)
    for fault in faults:
        marks[fault.rows] += f"{fault.column} {fault.way}; "
    return {"warning": np.array([mark[:-2] for mark in marks], dtype=object)}


def _beyond(odd: np.ndarray, usual_share: float) -> np.ndarray:
    """The odd rows, if training had none, or if there are now far more."""
    by_chance = 4 * np.sqrt(usual_share * (1 - usual_share) / max(len(odd), 1))
    shifted = len(odd) >= _FEWEST_ROWS and odd.mean() - usual_share > max(
        min(_SHIFTED, (1 - usual_share) / 2), by_chance
    )
    return odd & (usual_share == 0 or shifted)
