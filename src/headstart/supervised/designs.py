"""The spaces of node classification by name, and the designs that they give."""

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from headstart.errors import InputError
from headstart.graphs.models.label_propagation import LabelPropagation
from headstart.graphs.spaces.cells import CellSettings, CellSpace
from headstart.graphs.spaces.gnn import GnnSpace, training_of
from headstart.graphs.spaces.graphsage import SageSpace, Schedule
from headstart.graphs.spaces.precomputed import PrecomputedSpace
from headstart.knowledge.records import Config
from headstart.knowledge.space import Space
from headstart.runs.folder import read_json
from headstart.supervised.learner import Learner
from headstart.supervised.settings import Settings
from headstart.transfer.strategy import Proposal

STATISTICS = (
    "adjusted_homophily",
    "label_informativeness",
    "attribute_homophily",
    "node_feature",
    "num_classes",
    "labelled_nodes",
    "average_degree",
    "average_clustering_coefficient",
)
"""The numbers by which the default strategy compares graphs: those that bear on which model wins."""

SPACES: dict[str, Space] = {
    space.name: space for space in (GnnSpace(), CellSpace(), SageSpace(), PrecomputedSpace())
}
_SETTINGS: dict[str, type[Settings]] = {CellSpace.name: CellSettings, SageSpace.name: Schedule}
DEFAULT_SPACE = GnnSpace.name
# As many as a journal keeps the weights of.
_MOST_MEMBERS = 10


def space_named(name: str | None) -> Space:
    return _look_up("--space", name or DEFAULT_SPACE, SPACES)


@dataclass(frozen=True)
class Design:
    """A config of a named space, with its training settings."""

    space: str
    config: Config
    settings: Config = field(default_factory=dict)

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> Self:
        """Checked and canonical."""
        space, config, settings = saved.get("space"), saved.get("config"), saved.get("settings", {})
        if not (isinstance(space, str) and isinstance(config, Mapping) and isinstance(settings, Mapping)):
            raise InputError(
                "A member must hold a space, a config and settings, as a run's config.json does."
            )
        config = _look_up("The space", space, SPACES).canonical(config)
        return cls(space, config, asdict(_SETTINGS.get(space, Settings).of(settings)))

    @property
    def identity(self) -> tuple[str, str]:
        return Proposal(self.config, self.settings).identity

    @property
    def description(self) -> str:
        return SPACES[self.space].describe(self.config)

    @property
    def spreads_labels(self) -> bool:
        return self.config.get("model") == "label-propagation"

    def summary(self) -> dict[str, Any]:
        kind = _SETTINGS.get(self.space)
        training = str(kind.of(self.settings)) if kind else training_of(self.config)
        return {"description": self.description, "training": training, **asdict(self)}

    def learner(self) -> Learner:
        """Only the libraries that this design needs are imported."""
        options: dict[str, Any] = dict(self.config)
        if self.space == PrecomputedSpace.name:
            from headstart.graphs.models.precomputed import Precomputed

            return Precomputed(**options)
        match options.pop("model", None):
            case "label-propagation":
                return LabelPropagation(**options)
            case "linear":
                from headstart.graphs.models.linear import Logistic

                return Logistic(**options)
            case "boosted":
                from headstart.graphs.models.boosted import Boosted

                return Boosted(**options)
        from headstart.graphs.models.networks import Networks

        if self.space == CellSpace.name:
            return Networks.of_cell(self.config, CellSettings.of(self.settings))
        if self.space == SageSpace.name:
            return Networks.of_sage(self.config, Schedule.of(self.settings))
        return Networks.of_gnn(self.config)


@dataclass(frozen=True)
class Recipe:
    """All that is needed to train a model again: designs, and the share of each in their mean."""

    designs: tuple[Design, ...]
    shares: tuple[float, ...]

    @classmethod
    def read(cls, source: str | os.PathLike[str] | Mapping[str, Any]) -> Self:
        """From a run's `config.json` or its contents. One design may stand in place of a list of members."""
        saved = source if isinstance(source, Mapping) else read_json(Path(source))
        members = saved.get("members", [saved]) if isinstance(saved, Mapping) else None
        try:
            if not (members and isinstance(members, list) and all(isinstance(m, Mapping) for m in members)):
                raise InputError("It must list its members, as a run's config.json does.")
            designs, shares = tuple(map(Design.of, members)), [member.get("share", 1) for member in members]
            if not all(isinstance(share, int | float) and 0 < share < math.inf for share in shares):
                raise InputError("Each share must be a positive number.")
            if len(designs) > _MOST_MEMBERS:
                raise InputError(f"It may have at most {_MOST_MEMBERS} members.")
            if len({design.space for design in designs if design not in SIMPLE}) > 1:
                raise InputError("Its members must be of one space.")
        except InputError as error:
            raise InputError(f"{'config' if isinstance(source, Mapping) else source}: {error}") from None
        return cls(designs, tuple(share / math.fsum(shares) for share in shares))

    def saved(self) -> dict[str, Any]:
        pairs = zip(self.designs, self.shares, strict=True)
        return {"members": [asdict(design) | {"share": share} for design, share in pairs]}


FEATURES_ONLY = Design(GnnSpace.name, {"model": "linear", "hops": 0})
SIMPLE = (
    FEATURES_ONLY,
    Design(GnnSpace.name, {"model": "label-propagation", "steps": 10, "restart": 0.2}),
    Design(GnnSpace.name, {"model": "linear", "hops": 2}),
)
"""Every fit begins with these. They need no torch, so even the shortest one has an answer."""


def _look_up[T](what: str, name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise InputError(f"{what} {name} is not known. Choose one of {', '.join(choices)}.")
    return choices[name]
