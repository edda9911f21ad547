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
    """A linear scale with round ticks. Calling it gives a value's position in per cent."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Any) -> Self:
        low, high = float(np.min(values)), float(np.max(values))
        rough = (high - low or 0.02) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([round(step * tick, 12) for tick in range(first, last + 1)])

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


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


@cache
def _environment() -> Environment:
    environment = _Environment(
        loader=PackageLoader("headstart.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "number": lambda value: "-" if value is None else readable(value),
        "score": score_text,
        "words": lambda name: name.replace("_", " "),
    }
    return environment
