"""Families of models, and the spaces that they make."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import Flag, auto
from typing import Any, Self

import cloudpickle

from headstart.errors import InputError
from headstart.knowledge.domains import Choice, Domain, Range
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter, Space
from headstart.supervised.learner import Learner


class Input(Flag):
    """What a model needs in order to predict. With labels or ids, it applies only to the same examples."""

    FEATURES = auto()
    EDGES = auto()
    LABELS = auto()
    IDS = auto()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a config is trained, where its space leaves that open. They are the fields of a subclass."""

    @classmethod
    def parse(cls, settings: Config) -> Self:
        """Checked settings. Those that are not given take the defaults."""
        defaults: dict[str, Any] = {field.name: field.default for field in fields(cls)}
        for name, value in settings.items():
            if not defaults:
                raise InputError("This space has no settings. Move them into the config.")
            if name not in defaults:
                raise InputError(f"There is no setting {name!r}. There are {', '.join(defaults)}.")
            kind = type(defaults[name])
            if type(value) not in ((int, float) if kind is float else (kind,)):
                raise InputError(f"The setting {name} is {value!r}, and must be like {defaults[name]!r}.")
        defaults.update(settings)
        return cls(**defaults)

    def __post_init__(self) -> None:
        for rule, holds in self.rules().items():
            if not holds:
                raise InputError(f"In the training settings, {rule}.")

    def rules(self) -> dict[str, bool]:
        """What must hold, in words, and whether it does."""
        return {}

    def __str__(self) -> str:
        return ""


class Family(ABC):
    """A kind of model. Subclass it with a `name`, `parameters` and a `learner`, and pass it as `families=`.

    Attributes:
        name: Its results are remembered under it.
        parameters: For each name, a list of values with the default first, or a `Range`.
        version: Raise it when results stop being comparable with earlier ones.
        exportable: Its learner can be exported to another library.
        warm_start: A refit on all labels goes on from each fold's weights, and does not begin anew.
        closed_form: One fit serves all folds: its learner is given them, and predicts each out of fold.
    """

    name: str
    parameters: Mapping[str, Sequence[Any] | Domain] | Sequence[Parameter] = ()
    settings: type[Settings] = Settings
    version = 1
    exportable = False
    warm_start = False
    closed_form = False

    @abstractmethod
    def learner(self, config: Config, settings: Any) -> Learner:
        """Import here what only training needs, so that other processes stay light."""

    def inputs(self, config: Config) -> Input:
        return Input.FEATURES | Input.EDGES | Input.LABELS

    def describe(self, config: Config) -> str:
        """One line for people."""
        values = Space("").describe(own_parameters(config))
        return f"{self.name} ({values})" if values else self.name

    def training(self, config: Config, settings: Any) -> str:
        """What `describe` leaves out."""
        return str(settings)

    def drawing(self, config: Config, settings: Any) -> list:
        """A chain whose links are labels, or lists of chains that run side by side."""
        return [self.describe(config)]

    def peak_bytes(self, config: Config, view: Any, outputs: int, folds: int) -> float:
        """Roughly the memory that training takes, beyond the data. A search passes over what cannot fit."""
        return 0


def own_parameters(config: Config) -> dict[str, Any]:
    """A config without the name of its family."""
    return {name: value for name, value in config.items() if name != "model"}


@dataclass(frozen=True, eq=False)
class ModelSpace(Space):
    """A space whose configs can be trained. If it has several families, `model` names a config's own.

    Attributes:
        prunes: A learning curve shows early whether a config is hopeless.
        opening: The first trials, in a space that no pack knows.
        borrows_settings: The search first tries the training settings of similar datasets.
    """

    families: tuple[Family, ...] = ()
    prunes: bool = False
    opening: tuple[Config, ...] = ()
    borrows_settings: bool = False

    @classmethod
    def from_families(cls, name: str, families: Mapping[Family, int], **fields: Any) -> Self:
        """Each family is drawn as often as its number says."""
        model = Parameter("model", Choice(tuple(each.name for each in families), tuple(families.values())))
        own = [_only_for(each.name, parameter) for each in families for parameter in parameters_of(each)]
        return cls(name=name, parameters=(model, *own), families=tuple(families), **fields)

    def family_of(self, config: Config) -> Family:
        return next(each for each in self.families if config.get("model", each.name) == each.name)

    def describe(self, config: Config) -> str:
        return self.family_of(config).describe(config)

    def __getstate__(self) -> bytes:
        """Conditions are lambdas, and a user's family may be defined in a notebook."""
        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))


def parameters_of(family: Family) -> tuple[Parameter, ...]:
    if not isinstance(family.parameters, Mapping):
        return tuple(family.parameters)
    return tuple(
        Parameter(name, values if isinstance(values, Choice | Range) else Choice(tuple(values)))
        for name, values in family.parameters.items()
    )


def _only_for(model: str, parameter: Parameter) -> Parameter:
    return replace(parameter, applies=lambda config: config["model"] == model and parameter.applies(config))
