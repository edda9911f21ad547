"""Our own space: what wins on graphs that are heterophilous, featureless, imbalanced or thinly labelled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from headstart.knowledge.domains import Choice
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter, Space

_Condition = Callable[[Config], bool]


def _choice(name: str, values: Mapping[Any, int], applies: _Condition = lambda config: True) -> Parameter:
    """`values` maps each to how often it is sampled. The first is the default."""
    return Parameter(name, Choice(tuple(values), tuple(values.values())), applies)


def _flag(name: str, no: int, yes: int, applies: _Condition = lambda config: True) -> Parameter:
    return _choice(name, {False: no, True: yes}, applies)


def _only_for(model: str, parameter: Parameter) -> Parameter:
    return replace(parameter, applies=lambda config: config["model"] == model and parameter.applies(config))


def _passes_messages(config: Config) -> bool:
    return config["propagation"] not in ("ppr", "none")


_MODEL = _choice("model", {"network": 40, "boosted": 7, "linear": 1, "label-propagation": 2})
_EXTRAS = _flag("structure", 2, 1), _flag("labels", 3, 2), _flag("balanced", 5, 1)

# A parameter's condition may look at those before it.
_PARAMETERS = {
    "network": (
        _choice("propagation", {"gcn": 5, "sage": 3, "directed": 2, "gat": 2, "ppr": 3, "none": 3}),
        _choice("depth", {2: 6, 1: 3, 3: 4, 4: 2, 6: 1, 10: 1}, _passes_messages),
        _choice("depth", {1: 2, 2: 1}, lambda config: not _passes_messages(config)),
        _choice("width", {64: 4, 32: 1, 128: 2, 256: 1}),
        _choice("norm", {"none": 2, "layer": 2, "batch": 1}),
        _flag("root", 1, 1, lambda config: config["propagation"] in ("gcn", "gat")),
        _flag("residual", 1, 2, lambda config: config["depth"] != 1),
        _choice("restart", {0.1: 2, 0.05: 1, 0.2: 2, 0.5: 1}, lambda config: config["propagation"] == "ppr"),
        _choice("dropout", {0.5: 4, 0.0: 1, 0.2: 3, 0.7: 2}),
        _choice("input_dropout", {0.0: 3, 0.2: 1, 0.5: 2}),
        _choice("learning_rate", {0.01: 3, 0.003: 1, 0.03: 1}),
        _choice("weight_decay", {5e-4: 3, 0.0: 1, 5e-5: 1, 5e-3: 2}),
        _flag("adjacency", 4, 1),
        *_EXTRAS,
    ),
    "boosted": (
        _choice("hops", {2: 3, 0: 1, 1: 2, 3: 1}),
        _choice("leaves", {16: 2, 4: 2, 64: 1}),
        _choice("learning_rate", {0.1: 2, 0.03: 1}),
        _choice("column_share", {0.3: 1, 0.8: 1}),
        *_EXTRAS,
    ),
    "linear": (_choice("hops", {2: 1, 0: 1, 1: 1, 4: 1}),),
    "label-propagation": (
        _choice("steps", {10: 1, 2: 1, 30: 1}),
        _choice("restart", {0.2: 1, 0.05: 1, 0.5: 1}),
    ),
}
_TRAINING = "dropout", "input_dropout", "restart", "learning_rate", "weight_decay", "column_share"


@dataclass(frozen=True, eq=False)
class GnnSpace(Space):
    """Networks, boosted trees and linear models on propagated features, and label propagation."""

    name: str = "gnn"
    parameters: tuple[Parameter, ...] = (
        _MODEL,
        *(_only_for(model, parameter) for model, own in _PARAMETERS.items() for parameter in own),
    )
    guide: str = (
        "A graph neural network, boosted trees or a linear model on features propagated some hops, or label "
        "propagation for some steps. A network with the propagation ppr or none has a depth of 1 or 2. "
        "root gives a node weights of its own. structure, adjacency and labels add structural features, rows "
        "of the adjacency and nearby known labels as input. balanced gives rare classes more weight."
    )

    def describe(self, config: Config) -> str:
        match config["model"]:
            case "label-propagation":
                return f"label propagation, {config['steps']} steps, restart {config['restart']}"
            case "linear":
                return f"logistic regression on {_propagated(config)}"
            case "boosted":
                parts = [f"trees of {config['leaves']} leaves on {_propagated(config)}"]
            case _:
                kind = "mlp" if config["propagation"] == "none" else config["propagation"]
                parts = [f"{kind} {config['depth']} x {config['width']}"]
                parts += [f"{config['norm']} norm"] * (config["norm"] != "none")
        parts += [flag for flag in ("root", "residual", "balanced") if config.get(flag)]
        return ", ".join(parts) + "".join(
            f" + {x}" for x in ("structure", "adjacency", "labels") if config.get(x)
        )


def training_of(config: Config) -> str | None:
    """The numbers that `describe` leaves out."""
    if config.get("model") == "label-propagation":
        return None
    return (
        ", ".join(f"{name.replace('_', ' ')} {config[name]:g}" for name in _TRAINING if name in config)
        or None
    )


def _propagated(config: Config) -> str:
    hops = config["hops"]
    return f"features propagated {hops} hop{'s' * (hops != 1)}" if hops else "the features alone"
