"""How new input differs from what a model was fitted on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from headstart.errors import InputError, warn
from headstart.tables.names import counted, readable

FEWEST_ROWS = 10
"""Fewer rows say nothing of a whole column, and are marked but never refused."""
SHIFTED = 0.3
"""A column has changed as a whole if this share of its rows, beyond the usual one, is odd."""
NEARLY_ALL = 0.95

_TAIL = 0.01
# A number is small if the median is so many times its size.
_SMALL, _OTHER_UNIT = 5, 50
_MOSTLY = 0.6
_FEW_VALUES = 50
_MOST_NAMED = 10


@dataclass(frozen=True, eq=False)
class Fault:
    """A column is unusual in one `way`.

    Attributes:
        rows: (n,) where it is so.
        share: The share of the rows that are so, less the share that was in training.
        extent: The same as a share of those that could be, so 1 if the whole column has changed.
        usual: What it was like in training, in words.
    """

    column: str
    way: str
    rows: np.ndarray
    share: float
    extent: float
    usual: str


class Reference(NamedTuple):
    """A column in training.

    Attributes:
        blank, rare, zero: The shares of blanks, of categories that are not told apart, and of zeros.
        low, high: Its range.
        middle_low, middle_high: Its middle 98%. Like all that follows, this leaves out zeros, which look
            the same in any unit.
        size, small: The median of its absolute values, and the share of them that are far below that.
        scarce: It was mostly zero, and its other values were too few for anything but the range to count.
    """

    blank: float
    rare: float | None = None
    zero: float = 0.0
    low: float = 0.0
    high: float = 0.0
    middle_low: float = 0.0
    middle_high: float = 0.0
    size: float = 0.0
    small: float = 0.0
    scarce: bool = False

    def faults(self, name: str, values: np.ndarray, *, flags: bool = False) -> Iterator[Fault]:
        """A yes/no column may be all no for one group of rows, so that counts only with `flags`."""
        yield from _more_often(name, "blank", ~np.isfinite(values), self.blank, singly=True)
        if self.rare is not None:
            yield from _more_often(name, "unseen", values < 0, self.rare, singly=True)
            return
        if flags or (self.low, self.high) != (0, 1) or self.middle_low != 1:
            yield from _more_often(name, "zero", values == 0, self.zero, singly=False)
        judged = np.isfinite(values) & (values != 0)
        if not judged.any() or self.blank == 1:
            return
        if self._has_shrunk(values[judged]) and self._tails(values[judged]).mean() <= _MOSTLY:
            now = float(np.median(np.abs(values[judged])))
            told = f"its median is {readable(now)}, and was {readable(self.size)} in training"
            # New customers may spend a tenth as much as others. It takes another unit to give a hundredth.
            share = judged.mean() if _OTHER_UNIT * now < self.size else 0
            yield Fault(name, "far smaller", judged, share, 1, told)
            return
        rows = np.zeros(len(values), bool)
        rows[judged] = self._out_of_range(values[judged])
        if rows.any():
            usual = f"most were from {readable(self.middle_low)} to {readable(self.middle_high)} in training"
            yield Fault(name, "out of range", rows, rows.mean(), rows.sum() / judged.sum(), usual)

    def _has_shrunk(self, values: np.ndarray) -> bool:
        small = _SMALL * np.abs(values) < self.size
        least = max((1 + self.small) / 2, _by_chance(self.small, small))
        return len(values) >= FEWEST_ROWS and not self.scarce and bool(small.mean() > least)

    def _tails(self, values: np.ndarray) -> np.ndarray:
        return (values < self.middle_low) | (values > self.middle_high)

    def _out_of_range(self, values: np.ndarray) -> np.ndarray:
        span = self.high - self.low
        odd = (values < self.low - span) | (values > self.high + span)
        if len(values) < FEWEST_ROWS or self.scarce:
            return odd
        tails = self._tails(values)
        if tails.mean() > _MOSTLY:
            return np.ones(len(values), bool)
        if tails.mean() > SHIFTED + 2 * _TAIL:
            odd |= tails
        # A code such as -999 may lie close to a wide range, but it repeats.
        codes, counts = np.unique(values[(values < self.low) | (values > self.high)], return_counts=True)
        return odd | np.isin(values, codes[counts >= max(FEWEST_ROWS, 2 * _TAIL * len(values))])


def reference_of(values: np.ndarray, *, categories: bool = False) -> Reference:
    """From numbers, or from positions among categories that are negative for others. NaN is a blank."""
    known, count = values[np.isfinite(values)], max(len(values), 1)
    blank = 1 - len(known) / count
    if categories:
        return Reference(blank, float(np.count_nonzero(known < 0)) / count)
    others = np.sort(known[known != 0])
    zero = (len(known) - len(others)) / count
    if not len(others):
        return Reference(blank, None, zero)
    tail, sizes = int(_TAIL * len(others)), np.abs(others)
    size = np.median(sizes)
    return Reference(
        blank=blank,
        zero=zero,
        low=float(known.min()),
        high=float(known.max()),
        middle_low=float(others[tail]),
        middle_high=float(others[-1 - tail]),
        size=float(size),
        small=float(np.mean(_SMALL * sizes < size)),
        scarce=zero > 0.5 and len(others) < _FEW_VALUES,
    )


def newly_constant(name: str, before: np.ndarray, now: np.ndarray) -> Iterator[Fault]:
    """If a column now has one value nearly throughout, as a default that is overwritten later would."""
    values, counts = np.unique(now[np.isfinite(now)], return_counts=True)
    if len(values) and (same := now == values[counts.argmax()]).mean() >= NEARLY_ALL:
        usual = float(np.mean(before == values[counts.argmax()]))
        yield from _more_often(name, "the same", same, usual, singly=False)


def merged(faults: Iterable[Fault]) -> list[Fault]:
    """The parts of a vector come under one name, and count as one column."""
    found: dict[tuple[str, str], Fault] = {}
    for fault in faults:
        earlier = found.get((fault.column, fault.way), fault)
        worse = max(earlier, fault, key=lambda each: each.share)
        found[fault.column, fault.way] = replace(worse, rows=earlier.rows | fault.rows)
    return list(found.values())


def check_drift(faults: Iterable[Fault], *, force: bool) -> dict[str, np.ndarray]:
    """Warn of each fault, and refuse if most rows have one. Gives the column that marks the rows, if any."""
    faults = sorted((fault for fault in faults if fault.rows.any()), key=lambda fault: -fault.rows.sum())
    if not faults:
        return {}
    count, marked = len(faults[0].rows), int(np.any([fault.rows for fault in faults], axis=0).sum())
    lines = [
        f"{f.column!r} is {f.way} in {f.rows.sum():,} of {counted(count, 'row')}; {f.usual}." for f in faults
    ]
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"Also unusual: {', '.join(f.column for f in faults[_MOST_NAMED:])}."]
    if (
        marked >= FEWEST_ROWS
        and min(marked / count, sum(fault.share for fault in faults)) > 0.5
        and not force
    ):
        raise InputError(
            f"Most rows are unlike those that the model was fitted on. {' '.join(lines)} Check their "
            "units and spellings, or fit again. To predict all the same, pass --force."
        )
    for line in lines:
        warn(line)
    marks = np.full(count, "", dtype=object)
    for fault in faults:
        marks[fault.rows] += f"{fault.column} {fault.way}; "
    return {"warning": np.array([mark[:-2] for mark in marks], dtype=object)}


def _more_often(name: str, way: str, odd: np.ndarray, usual: float, *, singly: bool) -> Iterator[Fault]:
    """If far more rows are odd than in training, or, `singly`, if any is and training had none."""
    if not odd.any():
        return
    share = odd.mean() - usual
    shifted = share > min(SHIFTED, 0.75 * (1 - usual)) and odd.mean() > _by_chance(usual, odd)
    if (singly and usual == 0) or (shifted and len(odd) >= FEWEST_ROWS):
        told = "the model knows no such category" if way == "unseen" else f"{usual:.0%} were in training"
        yield Fault(name, way, odd, share, share / (1 - usual), told)


def _by_chance(share: float, rows: np.ndarray) -> float:
    """The most that a sample of so many rows shows of this share."""
    return share + 4 * np.sqrt(share * (1 - share) / len(rows))
