"""The space for graphs that are too large to train on whole: an MLP on features that are propagated once."""

from dataclasses import dataclass

from headstart.knowledge.domains import Choice
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter, Space

_CHOICES = {
    "hops": (2, 1, 3),
    "width": (128, 64, 256),
    "depth": (2, 1, 3),
    "dropout": (0.2, 0.0, 0.5),
    "learning_rate": (0.003, 0.001, 0.01),
    "weight_decay": (0.0, 0.01, 0.1),
    "labels": (False, True),
    "balanced": (False, True),
}
OPENING: tuple[Config, ...] = ({}, {"labels": True}, {"labels": True, "hops": 3, "width": 256})
"""No pack knows this space, so a search begins with these, the cheapest first."""


@dataclass(frozen=True, eq=False)
class PrecomputedSpace(Space):
    name: str = "precomputed"
    parameters: tuple[Parameter, ...] = tuple(Parameter(n, Choice(v)) for n, v in _CHOICES.items())
    guide: str = (
        "An MLP on a node's features and their means over some hops. labels adds nearby known labels "
        "as input, and balanced gives rare classes more weight."
    )

    def describe(self, config: Config) -> str:
        shape = "mlp {depth} x {width} on {hops}-hop features".format_map(config)
        return shape + ", balanced" * bool(config["balanced"]) + " + labels" * bool(config["labels"])
