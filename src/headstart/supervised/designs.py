"""Designs, which say how to train a model, and the catalogue of a task's spaces."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from headstart.errors import InputError
from headstart.knowledge.records import Config, key
from headstart.report.summaries import DesignSummary
from headstart.runs.folder import read_json
from headstart.supervised.family import Family, Input, ModelSpace, parameters_of
from headstart.supervised.learner import Learner

# As many as a journal keeps the weights of.
_MOST_MEMBERS = 10


@dataclass(frozen=True, eq=False)
class Design:
    """A config of a space, with its training settings."""

    space: ModelSpace
    config: Config
    settings: Config = field(default_factory=dict)

    @property
    def family(self) -> Family:
        return self.space.family_of(self.config)

    @property
    def inputs(self) -> Input:
        return self.family.inputs(self.config)

    @property
    def portable(self) -> bool:
        """Whether its models also apply to wholly other examples."""
        return not self.inputs & (Input.LABELS | Input.IDS)

    @property
    def description(self) -> str:
        return self.family.describe(self.config)

    def learner(self) -> Learner:
        return self.family.learner(self.config, self.family.settings.parse(self.settings))

    def drawing(self) -> list:
        return self.family.drawing(self.config, self.family.settings.parse(self.settings))

    def summary(self) -> DesignSummary:
        training = self.family.training(self.config, self.family.settings.parse(self.settings))
        return DesignSummary(description=self.description, training=training or None, **self.saved())

    def saved(self) -> dict[str, Any]:
        return {"space": self.space.name, "config": dict(self.config), "settings": dict(self.settings)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self.saved() == other.saved()

    def __hash__(self) -> int:
        return hash(key(self.config))


@dataclass(frozen=True)
class Recipe:
    """All that is needed to train a model again: designs, and the share of each in their mean."""

    designs: tuple[Design, ...]
    shares: tuple[float, ...]

    def saved(self) -> dict[str, Any]:
        pairs = zip(self.designs, self.shares, strict=True)
        return {"members": [design.saved() | {"share": share} for design, share in pairs]}


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    """The models that a task has.

    Attributes:
        spaces: The default first.
        large: The space for data that is too large for the default.
        own: A space for each of the user's families.
        simple: Designs that need no torch, and so no worker. The first is every fit's baseline.
        statistics: The numbers of a profile by which the default strategy compares datasets.
        kbg_statistics, cross_rf_statistics: Those that the two papers use.
        purpose: The task in words, for a language model.
    """

    spaces: tuple[ModelSpace, ...]
    large: ModelSpace
    own: tuple[ModelSpace, ...] = ()
    simple: tuple[Design, ...]
    statistics: tuple[str, ...]
    kbg_statistics: tuple[str, ...]
    cross_rf_statistics: tuple[str, ...]
    purpose: str

    def with_families(self, families: Sequence[Family]) -> Self:
        taken = {space.name for space in self._all} | {f.name for space in self._all for f in space.families}
        for family in families:
            name = getattr(family, "name", None) if isinstance(family, Family) else None
            if not name or not isinstance(name, str):
                raise InputError(f"--families takes instances of Family with a name, and not {family!r}.")
            if name in taken or any(parameter.name == "model" for parameter in parameters_of(family)):
                raise InputError(f"The family {name!r} needs a name of its own, and no parameter 'model'.")
            taken.add(name)
        own = (ModelSpace.from_families(each.name, {each: 1}, version=each.version) for each in families)
        return replace(self, own=tuple(own))

    def space_named(self, name: str) -> ModelSpace:
        choices = {space.name: space for space in (*self.spaces, *self.own)}
        if name not in choices:
            raise InputError(f"--space={name} is not known. Choose one of {', '.join(choices)}.")
        return choices[name]

    def design(self, saved: Mapping[str, Any]) -> Design:
        """Checked and canonical."""
        name, config, settings = saved.get("space"), saved.get("config"), saved.get("settings", {})
        if not (isinstance(name, str) and isinstance(config, Mapping) and isinstance(settings, Mapping)):
            raise InputError(
                "A member must hold a space, a config and settings, as a run's config.json does."
            )
        space = next((space for space in self._all if space.name == name), None)
        if space is None:
            raise InputError(
                f"The space {name} is not known. If it is a family of your own, pass that again in Python, "
                "as families=[...]."
            )
        config = space.canonical(config)
        return Design(space, config, asdict(space.family_of(config).settings.parse(settings)))

    def recipe(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> Recipe:
        """From a run's `config.json` or its contents. One design may stand in place of a list of members."""
        saved = source if isinstance(source, Mapping) else read_json(Path(source))
        members = saved.get("members", [saved]) if isinstance(saved, Mapping) else None
        try:
            if not (members and isinstance(members, list) and all(isinstance(m, Mapping) for m in members)):
                raise InputError("It must list its members, as a run's config.json does.")
            designs, shares = tuple(map(self.design, members)), [each.get("share", 1) for each in members]
            if not all(isinstance(share, int | float) and 0 < share < math.inf for share in shares):
                raise InputError("Each share must be a positive number.")
            if len(designs) > _MOST_MEMBERS:
                raise InputError(f"It may have at most {_MOST_MEMBERS} members.")
            if len({design.space for design in designs if design not in self.simple} - set(self.own)) > 1:
                raise InputError("Its members must be of one space.")
        except InputError as error:
            raise InputError(f"{'config' if isinstance(source, Mapping) else source}: {error}") from None
        return Recipe(designs, tuple(share / math.fsum(shares) for share in shares))

    @property
    def _all(self) -> tuple[ModelSpace, ...]:
        return *self.spaces, *self.own, *(design.space for design in self.simple)
