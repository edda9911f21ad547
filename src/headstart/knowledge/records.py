"""The nouns of the knowledge graph: datasets, configs and results."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from headstart.knowledge.domains import Value

Config = Mapping[str, Value]
Profile = Mapping[str, float]


def key(config: Config) -> str:
    """The text under which a config is stored and compared."""
    return json.dumps(dict(config), sort_keys=True, separators=(",", ":"))


class Direction(StrEnum):
    MAXIMIZE = "maximize"
    MINIMIZE = "minimize"

    @property
    def sign(self) -> int:
        return 1 if self is Direction.MAXIMIZE else -1


class Status(StrEnum):
    COMPLETE = "complete"
    PRUNED = "pruned"
    TIMED_OUT = "timed out"
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """All that the knowledge graph keeps of a dataset: never its rows, ids or labels.

    Attributes:
        fingerprint: Identifies the data, labels included.
        family: Datasets that share points or origin. They are excluded, and weighted, together.
        invariants: A hash that survives reordering and relabelling, to recognise a known dataset.
        attributes: Task, modality, domain and the like, as JSON values.
    """

    name: str
    fingerprint: str
    family: str
    invariants: str = ""
    description: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    profile: Profile = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        """All that it and its family are called, in lower case."""
        return {name.casefold() for name in (self.name, self.family, *self.attributes.get("aliases", ()))}

    def updated(self, newer: Dataset) -> Dataset:
        """With all that a newer record says. What that leaves out, or at its default, stays."""
        return replace(
            self,
            name=self.name if newer.name.casefold() == self.name.casefold() else newer.name,
            family=self.family if newer.family == newer.name.casefold() else newer.family,
            description=newer.description or self.description,
            attributes={**self.attributes, **newer.attributes},
            profile={**self.profile, **newer.profile},
        )


@dataclass(frozen=True, kw_only=True)
class Result:
    """A config on a dataset. Packs and the store have one column for each field.

    Attributes:
        dataset: The dataset's fingerprint.
        settings: How the config was trained, where the space leaves that open.
        test: Only published results have one. A user's trials never do.
        contribution: What it added to the models in closed form, as a share of a constant prediction's loss.
        label_budget: How many labels it was trained on.
        fidelity: The share of the dataset that was used.
        cost: Seconds. Comparable among the results of one dataset and machine.
        steps: Epochs or iterations.
        run, number: Identify the result, so that adding it twice adds nothing.
    """

    dataset: str
    space: str
    space_version: int
    config: Config
    settings: Config = field(default_factory=dict)
    metric: str
    direction: Direction = Direction.MAXIMIZE
    status: Status = Status.COMPLETE
    validation: float | None = None
    test: float | None = None
    label_budget: int | None = None
    fidelity: float = 1.0
    cost: float | None = None
    steps: int | None = None
    parameters: int | None = None
    hardware: Config = field(default_factory=dict)
    seed: int | None = None
    run: str
    number: int
    contribution: float | None = None

    def row(self) -> dict[str, Any]:
        """The result as plain column values."""
        return {name: _cell(value) for name, value in vars(self).items()}


def _cell(value: Any) -> Any:
    if isinstance(value, Mapping):
        return key(value)
    return value.value if isinstance(value, StrEnum) else value
