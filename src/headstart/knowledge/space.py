"""Spaces: the sets of configs that results are about, and that searches choose among."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.domains import Choice, Domain, Range, Value, is_number
from headstart.knowledge.records import Config

# The height of each step in the encoding of a number, and how many steps a range has.
_STEP, _STEPS = 0.8, 4


@dataclass(frozen=True)
class Parameter:
    """It is part of a config if `applies` says so of the parameters before it."""

    name: str
    domain: Domain
    applies: Callable[[Config], bool] = lambda config: True


@dataclass(frozen=True, eq=False)
class Space:
    """A named, versioned set of configs. Results of different versions are never pooled.

    Two parameters may share a name if they never apply together. `guide` says what they mean.
    """

    name: str
    version: int = 1
    parameters: tuple[Parameter, ...] = ()
    guide: str = ""

    def assemble(self, choose: Callable[[Parameter], Value]) -> Config:
        """A config from a choice for each parameter that applies. It may not yet be canonical."""
        config: dict[str, Value] = {}
        for parameter in self.parameters:
            if parameter.applies(config):
                config[parameter.name] = choose(parameter)
        return config

    def sample(self, rng: np.random.Generator) -> Config:
        """A random canonical config."""
        return self.simplest(self.assemble(lambda parameter: parameter.domain.draw(rng)))

    def canonical(self, config: Config) -> Config:
        """The one spelling of all configs that mean the same. Raises `InputError` for one outside the space.

        Parameters that are not given take their defaults. Those that do not apply are refused.
        """

        def given(parameter: Parameter) -> Value:
            value = config.get(parameter.name, parameter.domain.default)
            try:
                return parameter.domain.spelling(value)
            except ValueError:
                raise InputError(f"{parameter.name} is {value!r}, and must be {parameter.domain}.") from None

        result = self.assemble(given)
        if extra := config.keys() - result.keys():
            raise InputError(f"{min(extra)} does not apply to this model, which has {', '.join(result)}.")
        return self.simplest(result)

    def simplest(self, config: Config) -> Config:
        """For a space in which some choices can make no difference: the config with those choices fixed."""
        return config

    def adopt(self, config: Config) -> Config | None:
        """The point of this space that stands for a past result's config, if there is one."""
        try:
            return self.canonical(config)
        except InputError:
            return None

    def encode(self, configs: Sequence[Config]) -> np.ndarray:
        """(m, p) numbers in [0, 1], such that configs that are alike are close.

        A name or a flag is one-hot. A number has a step for each value that it reaches, so that what is
        learnt of a depth carries over to greater ones. A parameter that a config lacks is all zeros.
        """
        blocks: list[np.ndarray] = [np.empty((len(configs), 0))]
        for name, domain in self.domains().items():
            values = [config.get(name, _ABSENT) for config in configs]
            if isinstance(domain, Choice) and not domain.ordered:
                codes = {value: code for code, value in enumerate(domain.values)}
                blocks.append(np.equal.outer([codes.get(value, -1) for value in values], range(len(codes))))
                continue
            numbers = np.array([value if is_number(value) else np.nan for value in values], dtype=float)
            if isinstance(domain, Range):
                reached = (_STEPS * domain.positions(numbers)[:, None] - np.arange(-1, _STEPS)).clip(0, 1)
            else:
                reached = np.greater_equal.outer(numbers, domain.values)
            blocks.append(_STEP * np.nan_to_num(reached))
        return np.hstack(blocks)

    def describe(self, config: Config) -> str:
        """One line for people."""
        return ", ".join(
            f"{name} = {f'{value:.4g}' if isinstance(value, float) else value}"
            for name, value in config.items()
        )

    def domains(self) -> dict[str, Domain]:
        """For each name, all the values that it can take."""
        merged: dict[str, Any] = {}
        for parameter in self.parameters:
            earlier, domain = merged.get(parameter.name), parameter.domain
            if earlier and isinstance(domain, Choice):
                domain = Choice(tuple(dict.fromkeys([*earlier.values, *domain.values])))
            merged[parameter.name] = domain
        return merged


_ABSENT: Any = object()
