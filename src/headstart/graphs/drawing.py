"""A design as a diagram: a chain whose links are labels, or lists of chains that run side by side."""

from typing import Any

from headstart.graphs.spaces.cells import CellSettings, CellSpace, steps_of
from headstart.graphs.spaces.graphsage import SageSpace
from headstart.graphs.spaces.precomputed import PrecomputedSpace
from headstart.supervised.designs import Design

_INPUTS = {"structure": "structural features", "adjacency": "adjacency row", "labels": "nearby labels"}
_BRANCHES = {"directed": ["incoming mean", "outgoing mean"], "none": ["linear"], "ppr": ["linear"]}


def drawing(design: Design) -> list:
    config: dict[str, Any] = dict(design.config)
    inputs = _beside("features", *(label for name, label in _INPUTS.items() if config.get(name)))
    propagated = [f"mean over {config['hops']} hops"] if config.get("hops") else []
    match config.get("model", design.space):
        case CellSpace.name:
            settings = CellSettings.of(design.settings)
            return [
                inputs,
                *["linear"] * settings.pre_layer,
                *steps_of(config),
                *["linear"] * (1 + settings.post_layer),
            ]
        case SageSpace.name:
            layer = f"sage-{config['aggregation']}"
            return [
                inputs,
                *[f"{layer} {config['width']}", config["activation"]] * (config["layers"] - 1),
                layer,
            ]
        case PrecomputedSpace.name:
            return [inputs, *propagated, *[f"linear {config['width']}, ReLU"] * config["depth"], "linear"]
        case "label-propagation":
            return ["known labels", f"spread {config['steps']} steps, restart {config['restart']}"]
        case "linear":
            return [inputs, *propagated, "logistic regression"]
        case "boosted":
            return [inputs, *propagated, f"boosted trees of {config['leaves']} leaves"]
    names = _BRANCHES.get(config["propagation"], [config["propagation"]]) + ["own weights"] * config.get(
        "root", 0
    )
    after = [f"{config['norm']} norm"] * (config["norm"] != "none") + ["ReLU"]
    after += ["residual"] * config.get("residual", 0) + [f"{config['depth']} such blocks"] * (
        config["depth"] > 1
    )
    smoothing = [f"PageRank, restart {config['restart']}"] if "restart" in config else []
    # A network adds the labels' hints to its result, and not to its features.
    own = _beside("features", *(_INPUTS[name] for name in ("structure", "adjacency") if config[name]))
    chain = [
        own,
        _beside(*(f"{name} {config['width']}" for name in names)),
        ", ".join(after),
        "linear",
        *smoothing,
    ]
    return [[chain, [_INPUTS["labels"], "linear"]], "sum"] if config["labels"] else chain


def _beside(*labels: str) -> Any:
    return labels[0] if len(labels) == 1 else [[label] for label in labels]
