"""Our own graph neural networks. `gnn_network.py` has their layers, which need torch."""

from functools import partial
from typing import Any

from headstart.graphs.models import parameters as shared
from headstart.graphs.models.parameters import EXTRAS, beside, choice, flag
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.supervised.family import Family, Input
from headstart.supervised.learner import Learner

_BRANCHES = {"directed": ["incoming mean", "outgoing mean"], "none": ["linear"], "ppr": ["linear"]}


def _passes_messages(config: Config) -> bool:
    return config["propagation"] not in ("ppr", "none")


class GnnFamily(Family):
    name = "network"
    exportable = True
    warm_start = True
    parameters = (
        choice("propagation", {"gcn": 5, "sage": 3, "directed": 2, "gat": 2, "ppr": 3, "none": 3}),
        choice("depth", {2: 6, 1: 3, 3: 4, 4: 2, 6: 1, 10: 1}, _passes_messages),
        choice("depth", {1: 2, 2: 1}, lambda config: not _passes_messages(config)),
        choice("width", {64: 4, 32: 1, 128: 2, 256: 1}),
        choice("norm", {"none": 2, "layer": 2, "batch": 1}),
        flag("root", 1, 1, lambda config: config["propagation"] in ("gcn", "gat")),
        flag("residual", 1, 2, lambda config: config["depth"] != 1),
        choice("restart", {0.1: 2, 0.05: 1, 0.2: 2, 0.5: 1}, lambda config: config["propagation"] == "ppr"),
        choice("dropout", {0.5: 4, 0.0: 1, 0.2: 3, 0.7: 2}),
        choice("input_dropout", {0.0: 3, 0.2: 1, 0.5: 2}),
        choice("learning_rate", {0.01: 3, 0.003: 1, 0.03: 1}),
        choice("weight_decay", {5e-4: 3, 0.0: 1, 5e-5: 1, 5e-3: 2}),
        flag("adjacency", 4, 1),
        *EXTRAS,
    )

    def learner(self, config: Config, settings: Any) -> Learner:
        from headstart.graphs.models.gnn_network import GnnNetwork
        from headstart.graphs.models.networks import NetworkLearner

        names = "learning_rate", "weight_decay", "structure", "adjacency", "labels", "balanced"
        options: dict[str, Any] = {name: config[name] for name in names}
        directed = config["propagation"] == "directed"
        return NetworkLearner(build=partial(GnnNetwork, config), directed=directed, **options)

    def inputs(self, config: Config) -> Input:
        return shared.inputs_of(config)

    def describe(self, config: Config) -> str:
        kind = "mlp" if config["propagation"] == "none" else config["propagation"]
        norm = "" if config["norm"] == "none" else f", {config['norm']} norm"
        return shared.with_flags(f"{kind} {config['depth']} x {config['width']}{norm}", config)

    def training(self, config: Config, settings: Any) -> str:
        return shared.training_numbers(config)

    def drawing(self, config: Config, settings: Any) -> list:
        kind = str(config["propagation"])
        branches = [*_BRANCHES.get(kind, [kind]), *(["own weights"] if config.get("root") else [])]
        after = {
            f"{config['norm']} norm": config["norm"] != "none",
            "ReLU": True,
            "residual": config.get("residual"),
            f"{config['depth']} such blocks": config["depth"] != 1,
        }
        # A network adds the labels' hints to its result, and not to its features.
        chain = [
            *shared.drawn_inputs({**config, "labels": False}),
            beside(*(f"{name} {config['width']}" for name in branches)),
            ", ".join(step for step, present in after.items() if present),
            "linear",
            *([f"PageRank, restart {config['restart']}"] if "restart" in config else []),
        ]
        return [[chain, ["nearby labels", "linear"]], "sum"] if config["labels"] else chain

    def peak_bytes(self, config: Config, view: View, outputs: int, folds: int) -> float:
        options: dict[str, Any] = dict(config)
        nodes, width, depth, kind = len(view), options["width"], options["depth"], options["propagation"]
        branches = 3 if kind == "directed" else 1 + (kind == "sage" or options.get("root", False))
        floats = shared.output_floats(config, view, outputs)
        # Each layer keeps its inputs for the backward pass, and one layer at a time has temporaries.
        floats += nodes * width * (depth * (1 + branches + (options["norm"] != "none")) + 4)
        floats += view.adjacency.nnz * (6 + (12 * depth + 8) * (kind == "gat"))
        # Weights, gradients, Adam's two moments and the best epoch's copy, for each fold.
        rows = shared.input_columns(config, view) + nodes * options["adjacency"] + (depth - 1) * width
        floats += rows * width * branches * (4 + 2 * folds)
        # Of a sparse matrix, `size` counts the entries that are stored.
        floats += view.features.size * (2 + 2 * (options["input_dropout"] > 0))
        return 4 * floats
