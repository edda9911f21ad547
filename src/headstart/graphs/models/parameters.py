"""What the families of a graph share in their parameters, their descriptions and their drawings."""

from collections.abc import Callable, Mapping
from typing import Any

from headstart.graphs.view import View
from headstart.knowledge.domains import Choice
from headstart.knowledge.records import Config
from headstart.knowledge.space import Parameter
from headstart.supervised.family import Input

type Condition = Callable[[Config], bool]

_ADDED = {"structure": "structural features", "adjacency": "adjacency row", "labels": "nearby labels"}
_TRAINING = "dropout", "input_dropout", "restart", "learning_rate", "weight_decay", "column_share"
_STRUCTURAL = 34


def choice(name: str, values: Mapping[Any, int], applies: Condition = lambda config: True) -> Parameter:
    """`values` maps each to how often it is sampled. The first is the default.

    Its condition may look at the parameters before it.
    """
    return Parameter(name, Choice(tuple(values), tuple(values.values())), applies)


def flag(name: str, no: int, yes: int, applies: Condition = lambda config: True) -> Parameter:
    return choice(name, {False: no, True: yes}, applies)


EXTRAS = flag("structure", 2, 1), flag("labels", 3, 2), flag("balanced", 5, 1)
"""Add structural features, or hints from the known labels, to the input; give rare labels more weight."""


def inputs_of(config: Config) -> Input:
    labels = Input.LABELS if config.get("labels") else Input(0)
    return Input.FEATURES | Input.EDGES | labels | (Input.IDS if config.get("adjacency") else Input(0))


def with_flags(description: str, config: Config) -> str:
    flags = [name for name in ("root", "residual", "extremes", "selected", "balanced") if config.get(name)]
    return ", ".join([description, *flags]) + "".join(f" + {name}" for name in _ADDED if config.get(name))


def training_numbers(config: Config) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {config[name]:g}" for name in _TRAINING if name in config)


def propagated(config: Config) -> str:
    hops = config["hops"]
    return f"features propagated {hops} hop{'' if hops == 1 else 's'}" if hops else "the features alone"


def drawn_inputs(config: Config) -> list:
    """The first links of a drawing."""
    inputs = beside("features", *(label for name, label in _ADDED.items() if config.get(name)))
    return [inputs, f"mean over {config['hops']} hops"] if config.get("hops") else [inputs]


def beside(*labels: str) -> Any:
    return labels[0] if len(labels) == 1 else [[label] for label in labels]


def input_columns(config: Config, view: View) -> int:
    return view.features.shape[1] + (_STRUCTURAL if config.get("structure") else 0)


def output_floats(config: Config, view: View, outputs: int) -> int:
    """Predictions and their gradients, and the hints that are made from labels."""
    return len(view) * outputs * (18 if config.get("labels") else 6)
