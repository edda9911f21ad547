"""Label propagation (Zhou et al. 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from headstart.graphs.models.label_hints import PRIOR_WEIGHT, mean_label, pagerank, seeds
from headstart.graphs.models.parameters import choice, output_floats
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.supervised.family import Family, Input, own_parameters
from headstart.supervised.learner import Fitted, TrainBudget, Validation, Weights
from headstart.supervised.target import Target


class PropagationFamily(Family):
    name = "label-propagation"
    exportable = True
    parameters = choice("steps", {10: 1, 2: 1, 30: 1}), choice("restart", {0.2: 1, 0.05: 1, 0.5: 1})

    def learner(self, config: Config, settings: Any) -> LabelPropagation:
        return LabelPropagation(**own_parameters(config))

    def inputs(self, config: Config) -> Input:
        return Input.EDGES | Input.LABELS

    def describe(self, config: Config) -> str:
        return f"label propagation, {config['steps']} steps, restart {config['restart']}"

    def drawing(self, config: Config, settings: Any) -> list:
        return ["known labels", f"spread {config['steps']} steps, restart {config['restart']}"]

    def peak_bytes(self, config: Config, view: View, outputs: int, folds: int) -> float:
        return 4 * output_floats(config, view, outputs)


@dataclass(frozen=True)
class LabelPropagation:
    """The mean of the known labels, each weighted by the personalised PageRank mass that it sends."""

    steps: int
    restart: float

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Fitted:
        return Fitted({})

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        kept = view.known.kept
        if self not in kept:
            mass = pagerank(view, seeds(view), self.steps, self.restart)
            kept[self] = mean_label(view.examples.readout(mass), view.known.prior)
        return kept[self]

    def pyg_module(self, folds: Sequence[Weights], target: Target, prior: np.ndarray) -> Any:
        import torch

        from headstart.graphs.models import pyg

        smooth = partial(torch.add, other=torch.tensor(PRIOR_WEIGHT * np.append(prior, np.float32(1))))
        after = smooth, _divided_by_last, target.in_torch().unlink
        return pyg.sequence([pyg.pagerank(self.steps, self.restart), *((step, "x -> x") for step in after)])

    def pyg_inputs(self, weights: Weights, view: View) -> tuple[list, Any]:
        return [seeds(view)], view.adjacency


def _divided_by_last(mass: Any) -> Any:
    return mass[:, :-1] / mass[:, -1:]
