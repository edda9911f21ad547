"""The GraphSAGE space of the Cross-RF paper (Dedic and Belohlavek): the union of its Table 1's ranges."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from headstart.graphs.models.parameters import inputs_of
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter
from headstart.supervised.family import Family, Input, ModelSpace, Settings, own_parameters, parameters_of
from headstart.supervised.learner import Learner

_CHOICES: dict[str, tuple] = {
    "layers": (2, 1, 3),
    "width": (64, 16, 32, 128, 256, 512),
    "aggregation": ("mean", "max"),
    "activation": ("relu", "prelu"),
    "dropout": (0.5, 0.0),
    "optimizer": ("adam", "adamw"),
    "learning_rate": (0.01, 0.005, 0.001),
    "weight_decay": (5e-4, 0.0, 5e-5, 5e-3),
}
_HIDDEN = "width", "activation", "dropout"


@dataclass(frozen=True, kw_only=True)
class SageSettings(Settings):
    """How long to train. The paper fixes these for each of its datasets."""

    epochs: int = 500
    patience: int = 20

    def rules(self) -> dict[str, bool]:
        return {"epochs and patience must be positive": self.epochs > 0 and self.patience > 0}

    def __str__(self) -> str:
        return f"up to {self.epochs} epochs, patience {self.patience}"


class SageFamily(Family):
    name = "graphsage"
    parameters = _CHOICES
    settings = SageSettings
    exportable = True
    warm_start = True

    def learner(self, config: Config, settings: SageSettings) -> Learner:
        from headstart.graphs.models.networks import NetworkLearner
        from headstart.graphs.models.sage_network import SageNetwork
        from headstart.nn.training import Schedule

        options: dict[str, Any] = {
            name: config[name] for name in ("learning_rate", "weight_decay", "optimizer")
        }
        return NetworkLearner(
            build=partial(SageNetwork, config), schedule=Schedule(**vars(settings)), **options
        )

    def inputs(self, config: Config) -> Input:
        return inputs_of(config)

    def describe(self, config: Config) -> str:
        hidden = (
            "1 layer" if config["layers"] == 1 else "{layers} x {width}, {activation}, dropout {dropout:g}"
        )
        training = "{optimizer} at {learning_rate:g}, decay {weight_decay:g}"
        return f"sage-{{aggregation}} {hidden}, {training}".format_map(config)

    def drawing(self, config: Config, settings: SageSettings) -> list:
        layer, hidden = f"sage-{config['aggregation']}", own_parameters(config)["layers"] - 1
        return ["features", *[f"{layer} {config['width']}", config["activation"]] * hidden, layer]


@dataclass(frozen=True, eq=False)
class SageSpace(ModelSpace):
    name: str = SageFamily.name
    families: tuple[Family, ...] = (SageFamily(),)
    parameters: tuple[Parameter, ...] = parameters_of(families[0])
    guide: str = "GraphSAGE, with the activation and dropout between its layers."

    def simplest(self, config: Config) -> Config:
        """One layer has nothing hidden, and without weight decay AdamW is Adam."""
        idle = [
            *(_HIDDEN if config["layers"] == 1 else ()),
            *(() if config["weight_decay"] else ["optimizer"]),
        ]
        return {**config, **{name: _CHOICES[name][0] for name in idle}}
