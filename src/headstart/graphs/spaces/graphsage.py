"""The GraphSAGE space of the Cross-RF paper (Dedic and Belohlavek): the union of its Table 1's ranges."""

from dataclasses import dataclass

from headstart.knowledge.domains import Choice
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter, Space
from headstart.supervised.settings import Settings

_CHOICES = {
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


@dataclass(frozen=True, eq=False)
class SageSpace(Space):
    name: str = "graphsage"
    parameters: tuple[Parameter, ...] = tuple(Parameter(n, Choice(v)) for n, v in _CHOICES.items())
    guide: str = "GraphSAGE, with the activation and dropout between its layers."

    def simplest(self, config: Config) -> Config:
        """One layer has nothing hidden, and without weight decay AdamW is Adam."""
        idle = [*_HIDDEN * (config["layers"] == 1), *["optimizer"] * (config["weight_decay"] == 0)]
        return {**config, **{name: _CHOICES[name][0] for name in idle}}

    def describe(self, config: Config) -> str:
        hidden = (
            "{layers} x {width}, {activation}, dropout {dropout:g}" if config["layers"] != 1 else "1 layer"
        )
        training = "{optimizer} at {learning_rate:g}, decay {weight_decay:g}"
        return f"sage-{{aggregation}} {hidden}, {training}".format_map(config)


@dataclass(frozen=True, kw_only=True)
class Schedule(Settings):
    """How long to train. The paper fixes these for each of its datasets."""

    epochs: int = 500
    patience: int = 20

    def rules(self) -> dict[str, bool]:
        return {"epochs and patience must be positive": self.epochs > 0 and self.patience > 0}

    def __str__(self) -> str:
        return f"up to {self.epochs} epochs, patience {self.patience}"
