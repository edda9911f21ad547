"""Deep residual networks, for rules that reach over many hops. `deep_network.py` has their layers."""

from typing import Any

from headstart.graphs.models import parameters as shared
from headstart.graphs.models.parameters import beside, choice, flag
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.supervised.family import Family, Input
from headstart.supervised.learner import Learner


class DeepFamily(Family):
    name = "deep"
    exportable = warm_start = True
    parameters = (
        choice("propagation", {"sage": 3, "gcn": 1, "directed": 1}),
        choice("depth", {8: 3, 3: 2, 5: 2, 15: 1}),
        choice("width", {32: 3, 16: 2, 64: 2, 128: 1}),
        choice("dropout", {0.2: 1, 0.5: 1}),
        choice("input_dropout", {0.0: 2, 0.5: 1}),
        choice("learning_rate", {0.01: 1, 0.03: 1}),
        flag("structure", 2, 1),
        flag("labels", 1, 3),
    )

    def learner(self, config: Config, settings: Any) -> Learner:
        from headstart.graphs.models.deep_network import DeepLearner

        return DeepLearner.from_config(config)

    def inputs(self, config: Config) -> Input:
        return shared.inputs_of(config)

    def describe(self, config: Config) -> str:
        return shared.with_flags("deep {propagation} {depth} x {width}".format_map(config), config)

    def training(self, config: Config, settings: Any) -> str:
        return shared.training_numbers(config)

    def drawing(self, config: Config, settings: Any) -> list:
        added = {"structural features": config["structure"], "known labels": config["labels"]}
        return [
            beside("features", *(name for name, present in added.items() if present)),
            f"linear {config['width']}",
            f"{config['propagation']} {config['width']}",
            f"batch norm, ReLU, residual, {config['depth']} such blocks",
            "linear",
        ]

    def peak_bytes(self, config: Config, view: View, outputs: int, folds: int) -> float:
        options: dict[str, Any] = dict(config)
        floats = shared.output_floats(config, view, outputs) + len(view) * options["width"] * (
            5 * options["depth"] + 4
        )
        floats += shared.input_columns(config, view) * options["width"] * (5 + 2 * folds)
        return 4 * (floats + 6 * view.adjacency.nnz + 4 * view.features.size)
