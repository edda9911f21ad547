"""A space that nobody has declared, worked out from its configs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from headstart.knowledge.domains import Choice, Domain, Range, is_number
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter, Space

_FEW_VALUES = 12
_MOST_VALUES = 200
ENOUGH_CONFIGS = 5000
"""More would tell nothing new of a space."""


@dataclass(frozen=True, eq=False)
class InferredSpace(Space):
    def adopt(self, config: Config) -> Config | None:
        """The nearest config, since old results may have had other ranges, choices or parameters."""

        def nearest(parameter: Parameter) -> Any:
            try:
                return parameter.domain.nearest(config[parameter.name])
            except KeyError, ValueError:
                return parameter.domain.default

        return self.assemble(nearest)


def infer_space(
    name: str,
    configs: Sequence[Config],
    declared: Mapping[str, Domain] | None = None,
    *,
    complete: bool = False,
) -> Space:
    """The parameters that are `declared` or in the configs, with the conditions that these show.

    If the declared ones are `complete`, another is kept only if it has a condition, which may yet be met.
    """
    declared = declared or {}
    counts = Counter(name for config in configs for name in config)
    domains = {name: _domain([config[name] for config in configs if name in config]) for name in counts}
    gates = [name for name, domain in domains.items() if isinstance(domain, Choice)]
    parameters: list[Parameter] = []
    # A parameter is in more configs than those that depend on it.
    for parameter in dict.fromkeys([*(name for name, _ in counts.most_common()), *declared]):
        before = [earlier.name for earlier in parameters if earlier.name in gates]
        condition = _condition(parameter, before, configs) if counts[parameter] < len(configs) else None
        domain = declared.get(parameter) or domains[parameter]
        if condition:
            parameters.append(Parameter(parameter, domain, partial(_applies, *condition)))
        elif parameter in declared or not complete:
            parameters.append(Parameter(parameter, domain))
    return InferredSpace(name, parameters=tuple(parameters))


def _domain(values: Sequence[Any]) -> Domain:
    counts = Counter(values)
    if len(counts) <= _FEW_VALUES or not all(map(is_number, counts)):
        return Choice(tuple(value for value, _ in counts.most_common(_MOST_VALUES)))
    low, middle, high = np.percentile(list(counts), [0, 50, 100]).tolist()
    log = low > 0 and high > 20 * low and middle - low < (high - low) / 4
    whole = all(isinstance(value, int) for value in counts)
    return Range(int(low), int(high), log, 1) if whole else Range(low, high, log)


def _condition(name: str, gates: Iterable[str], configs: Sequence[Config]) -> tuple[str, frozenset] | None:
    """A parameter whose value always tells whether `name` is there, and its values where that is not."""
    for gate in gates:
        present, absent = (
            frozenset(config.get(gate, ...) for config in configs if (name in config) == wanted)
            for wanted in (True, False)
        )
        if present and not present & absent:
            return gate, absent
    return None


def _applies(gate: str, absent: frozenset, config: Config) -> bool:
    return config.get(gate, ...) not in absent
