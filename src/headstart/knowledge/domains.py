"""The values that one parameter can take."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeGuard

import numpy as np

type Value = str | int | float | bool | None


def is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308


@dataclass(frozen=True)
class Choice:
    """One of `values`, drawn as often as its weight says. The first is the default."""

    values: tuple[Any, ...]
    weights: tuple[int, ...] = ()

    @property
    def default(self) -> Value:
        return self.values[0]

    @property
    def ordered(self) -> bool:
        return all(map(is_number, self.values))

    def draw(self, rng: np.random.Generator) -> Value:
        return self.values[bisect(self._shares, rng.random())]

    def spelling(self, value: Any) -> Value:
        """The value as this domain spells it. Raises `ValueError` if it is none of them."""
        return self.values[self.values.index(value)]

    def nearest(self, value: Any) -> Value:
        """The closest number, or the same name. Raises `ValueError` if there is neither."""
        if self.ordered and is_number(value):
            return min(self.values, key=lambda other: abs(other - value))
        return self.spelling(value)

    def __str__(self) -> str:
        return f"one of {', '.join(map(str, sorted(self.values) if self.ordered else self.values))}"

    @cached_property
    def _shares(self) -> list[float]:
        totals = list(accumulate(self.weights or [1] * len(self.values)))
        return [total / totals[-1] for total in totals]


@dataclass(frozen=True)
class Range:
    """A number from `low` to `high`, in steps if there is a `step`. An int step gives ints."""

    low: float
    high: float
    log: bool = False
    step: float | None = None

    @property
    def default(self) -> Value:
        return self.at(0.5)

    def draw(self, rng: np.random.Generator) -> Value:
        return self.at(rng.random())

    def spelling(self, value: Any) -> Value:
        if not math.isclose(nearest := self.nearest(value), value):
            raise ValueError(value)
        return nearest

    def nearest(self, value: Any) -> float:
        if not is_number(value):
            raise ValueError(value)
        value = min(max(value, self.low), self.high)
        if self.step is None:
            return float(value)
        return min(self.low + round((value - self.low) / self.step) * self.step, self.high)

    def at(self, position: float) -> float:
        """The value at a position between 0 and 1."""
        low, high = self._ends
        scaled = low + position * (high - low)
        return self.nearest(math.exp(scaled) if self.log else scaled)

    def positions(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        """The inverse of `at`. Values beyond the ends are at the ends, and NaN stays NaN."""
        low, high = self._ends
        inside = np.clip(values, self.low, self.high)
        return ((np.log(inside) if self.log else inside) - low) / (high - low or 1)

    def __str__(self) -> str:
        kind = "a whole number" if isinstance(self.step, int) else "a number"
        steps = "" if self.step in (None, 1) else f" in steps of {self.step:g}"
        return f"{kind} from {self.low:g} to {self.high:g}{steps}"

    @cached_property
    def _ends(self) -> tuple[float, float]:
        """Half a step wider than the range, so that its ends are drawn as often as their neighbours."""
        margin = (self.step or 0) / 2
        low, high = self.low - margin, self.high + margin
        return (math.log(low), math.log(high)) if self.log else (low, high)


type Domain = Choice | Range


def plain(value: Any) -> Value:
    """A value that JSON can hold. Optuna's choices may be any object, and those become their text."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | bool) or is_number(value) else str(value)
