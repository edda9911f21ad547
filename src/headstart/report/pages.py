"""Rendering a template. Every value is escaped, so users' names stay text."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from headstart.tables.names import counted, readable, score_text


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@dataclass(frozen=True)
class Axis:
    """A scale with round ticks. Calling it gives a value's position in per cent."""

    ticks: list[float]
    logarithmic: bool = False

    @classmethod
    def over(cls, values: Any, *, logarithmic: bool = False) -> Self:
        """A logarithmic scale has what is not positive at its lower end."""
        values = np.asarray(values)
        low, high = float(values.min()), float(values.max())
        if logarithmic and low >= 0 and high > 0:
            low = max(values[values > 0].min(), high / 1e7)
            first = math.floor(math.log10(low))
            return cls([10.0**power for power in range(first, math.floor(math.log10(high)) + 2)], True)
        rough = (high - low or 0.02) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([round(step * tick, 12) for tick in range(first, last + 1)])

    def __call__(self, value: float) -> float:
        points = self.ticks[0], value, self.ticks[-1]
        low, value, high = np.log(np.maximum(points, points[0])).tolist() if self.logarithmic else points
        return round(100 * (value - low) / (high - low), 2)


class _Environment(Environment):
    """Jinja tries attributes first, so `structure.clear` would be the method `dict.clear`, and always true.

    Here a mapping has only its keys. Templates use the filter `items` in place of the method.
    """

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Mapping) and argument not in obj:
            return self.undefined(obj=obj, name=argument)
        return super().getitem(obj, argument)


def _short(value: float) -> str:
    """For a tick: 250k, 1.5M."""
    for unit, letter in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if abs(value) >= unit:
            return f"{value / unit:.10g}{letter}"
    return f"{value:.10g}"


@cache
def _environment() -> Environment:
    environment = _Environment(
        loader=PackageLoader("headstart.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["axis_over"] = Axis.over
    environment.filters |= {
        "counted": counted,
        "number": lambda value: "-" if value is None else readable(value),
        "score": score_text,
        "short": _short,
        "words": lambda name: name.replace("_", " "),
    }
    return environment
