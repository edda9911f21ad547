"""A deep residual network (Luo et al. 2024) that may take the known labels as input (Shi et al. 2021)."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from headstart.graphs.models.gnn_network import block_of, block_to_pyg
from headstart.graphs.models.networks import NetworkLearner, batch_of
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.nn.dropout import dropout, relu_dropout
from headstart.nn.field import EVERYWHERE, Field
from headstart.nn.layers import Linear, Own
from headstart.nn.training import LabelledBatch, Schedule
from headstart.supervised.learner import TrainBudget, Validation, Weights

_SCHEDULE = Schedule(epochs=2000, patience=100, every=5, averaged=True)
_WEIGHT_DECAY = 0.01
_HIDDEN_SHARE = 0.5


class Arguments(NamedTuple):
    """The whole graph, the (n, k + 1) labels that may be seen if any are, and the nodes to predict."""

    field: Field
    labels: Tensor | None
    nodes: Tensor


class DeepNetwork(nn.Module):
    """Between two linear layers, `depth` blocks H' = H + dropout(ReLU(batch norm(convolution of H)))."""

    def __init__(self, config: Config, features: int, outputs: int) -> None:
        super().__init__()
        self.config: dict[str, Any] = dict(config)
        kind, width, depth = (self.config[name] for name in ("propagation", "width", "depth"))
        self.features = Own(features, width)
        self.labels = Linear(outputs + 1, width) if config["labels"] else None
        self.blocks = nn.ModuleList(block_of(kind, width, width, root=kind == "gcn") for _ in range(depth))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(depth))
        self.head = Linear(width, outputs)

    def forward(self, arguments: Arguments) -> Tensor:
        field, config = arguments.field, self.config
        x = self.features(
            dropout(field.features(EVERYWHERE), config["input_dropout"] * self.training), field, EVERYWHERE
        )
        if self.labels:
            x = x + self.labels(arguments.labels)
        for block, norm in zip(self.blocks, self.norms, strict=True):
            first, *others = (branch(x, field, EVERYWHERE) for branch in block.children())
            x = x + relu_dropout(norm(sum(others, first)), config["dropout"] * self.training)
        return self.head(x.index_select(0, arguments.nodes))

    def to_pyg(self) -> nn.Module:
        from headstart.graphs.models import pyg

        layers = [layer for layer in (self.features, self.labels) if layer]
        weight = torch.cat([layer.weight for layer in layers]).detach().numpy()
        bias = np.sum([layer.bias.detach().numpy() for layer in layers], axis=0)
        steps: list[pyg.Step] = [(pyg.linear(weight, bias), "x -> x")]
        for block, norm in zip(self.blocks, self.norms, strict=True):
            after = nn.Sequential(deepcopy(norm), nn.ReLU(), nn.Dropout(self.config["dropout"]))
            steps += [*block_to_pyg(block), (after, "h -> h"), (add, "h, x -> x")]
        return pyg.sequence([*steps, (pyg.convert("fc", self.head), "x -> x")])


@dataclass(frozen=True, kw_only=True)
class DeepLearner(NetworkLearner):
    """With `labels`, each epoch hides a random half of the known ones, and predicts them from the rest."""

    @classmethod
    def from_config(cls, config: Config) -> Self:
        options: dict[str, Any] = {name: config[name] for name in ("learning_rate", "structure", "labels")}
        return cls(
            build=partial(DeepNetwork, config),
            optimizer="adamw",
            weight_decay=_WEIGHT_DECAY,
            schedule=_SCHEDULE,
            directed=config["propagation"] == "directed",
            **options,
        )

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Any:
        if budget.start and self.labels:  # A refit validates on its own labels, so those must be few to hide.
            validation = validation.sample(len(validation.rows) // 4 + 1, np.random.default_rng(0))
        return super().fit(view, validation, budget)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        """It has never learnt to predict a label that it is given, so it repeats those."""
        predictions = super().predict(weights, view)
        if self.labels:
            predictions[view.known.rows] = view.known.encoded
        return predictions

    def _network(self, features: int, outputs: int) -> nn.Module:
        return self.build(features, outputs)

    def _label_inputs(self, view: View) -> np.ndarray:
        known = view.known
        labels = np.zeros((len(view), known.target.width + 1), np.float32)
        labels[view.examples.nodes[known.rows]] = np.column_stack(
            [known.encoded - known.prior, np.ones(len(known.rows))]
        )
        return labels

    def _arguments(self, weights: Weights, view: View, rows: np.ndarray, device: torch.device) -> Arguments:
        field = self._field(weights, view, np.arange(len(view)), device)
        labels = torch.as_tensor(self._label_inputs(view), device=device) if self.labels else None
        return Arguments(field, labels, torch.as_tensor(view.examples.nodes[rows], device=device))

    def _batches(
        self, weights: Weights, view: View, validation: Validation, device: torch.device
    ) -> tuple[Callable[[], Iterator[LabelledBatch]], LabelledBatch]:
        known = view.known
        train, checks = (
            batch_of(self._arguments(weights, view, rows, device), encoded, known, False, device)
            for rows, encoded in ((known.rows, known.encoded), (validation.rows, validation.encoded))
        )

        def hiding(batch: LabelledBatch, chosen: Tensor | slice) -> LabelledBatch:
            field, labels, nodes = batch.inputs
            arguments = Arguments(field, labels.index_fill(0, nodes[chosen], 0), nodes[chosen])
            return LabelledBatch(arguments, batch.labels[chosen], batch.criterion)

        def batches() -> Iterator[LabelledBatch]:
            count = len(known.rows)
            yield hiding(train, torch.randperm(count, device=device)[: max(int(_HIDDEN_SHARE * count), 1)])

        return (batches, hiding(checks, slice(None))) if self.labels else (partial(iter, [train]), checks)
