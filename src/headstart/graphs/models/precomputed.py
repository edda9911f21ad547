"""The space for graphs that are too large to train on whole. `perceptron.py` trains it, and needs torch."""

from dataclasses import dataclass
from typing import Any

from headstart.graphs.models import parameters as shared
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter
from headstart.supervised.family import Family, Input, ModelSpace, own_parameters, parameters_of
from headstart.supervised.learner import Learner


class PrecomputedFamily(Family):
    """An MLP on features that are propagated once."""

    name = "precomputed"
    warm_start = True
    parameters = {  # noqa: RUF012
        "hops": (2, 1, 3),
        "width": (128, 64, 256),
        "depth": (2, 1, 3),
        "dropout": (0.2, 0.0, 0.5),
        "learning_rate": (0.003, 0.001, 0.01),
        "weight_decay": (0.0, 0.01, 0.1),
        "labels": (False, True),
        "balanced": (False, True),
    }

    def learner(self, config: Config, settings: Any) -> Learner:
        from headstart.graphs.models.perceptron import Precomputed

        return Precomputed(**own_parameters(config))

    def inputs(self, config: Config) -> Input:
        return shared.inputs_of(config)

    def describe(self, config: Config) -> str:
        return shared.with_flags("mlp {depth} x {width} on {hops}-hop features".format_map(config), config)

    def training(self, config: Config, settings: Any) -> str:
        return shared.training_numbers(config)

    def drawing(self, config: Config, settings: Any) -> list:
        hidden = [f"linear {config['width']}, ReLU"] * own_parameters(config)["depth"]
        return [*shared.drawn_inputs(config), *hidden, "linear"]


@dataclass(frozen=True, eq=False)
class PrecomputedSpace(ModelSpace):
    name: str = PrecomputedFamily.name
    families: tuple[Family, ...] = (PrecomputedFamily(),)
    parameters: tuple[Parameter, ...] = parameters_of(families[0])
    opening: tuple[Config, ...] = ({}, {"labels": True}, {"labels": True, "hops": 3, "width": 256})
    guide: str = (
        "An MLP on a node's features and their means over some hops. labels adds nearby known labels "
        "as input, and balanced gives rare classes more weight."
    )
