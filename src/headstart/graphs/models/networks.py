"""Training and applying the networks of any space. This is the first module to import torch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from headstart import machine
from headstart.graphs.graph import Matrix
from headstart.graphs.models.cell_network import CellNetwork
from headstart.graphs.models.gnn_network import GnnNetwork
from headstart.graphs.models.label_propagation import hints, known_labels, training_hints
from headstart.graphs.models.placement import kept_on, run_placed
from headstart.graphs.models.sage_network import SageNetwork
from headstart.graphs.spaces.cells import Cell, CellSettings
from headstart.graphs.spaces.graphsage import Schedule
from headstart.graphs.split import Fold
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.nn.device import gpu_name
from headstart.nn.field import Field, Inputs
from headstart.nn.layers import Linear
from headstart.nn.optimizer import Optimizer
from headstart.nn.training import Examples, Training, infer, train_with_early_stopping
from headstart.runs.folder import part
from headstart.search.jobs import shares
from headstart.supervised.learner import Effort, TrainBudget, Trained, Weights
from headstart.supervised.problem import Problem

HINT_GAIN = 4.0
"""Hints are shares, and must move logits by several units before the features have been learnt by heart."""


class Member(nn.Module):
    """A network, with a linear term in its targets' label hints if it takes them."""

    def __init__(self, network: nn.Module, classes: int, hinted: bool) -> None:
        super().__init__()
        self.network = network
        self.hints = Linear(3 * classes, classes) if hinted else None

    def forward(self, inputs: tuple[Field, Tensor | None]) -> Tensor:
        field, given = inputs
        return self.network(field) + self.hints(given) if self.hints else self.network(field)


@dataclass(frozen=True, kw_only=True)
class Networks:
    """One network for each fold, trained with early stopping. The model is their mean probability.

    Attributes:
        build: Makes a network from the numbers of features and of classes.
        structure, adjacency: Add structural features, or each node's row of the adjacency, to the features.
        labels: Add hints from the known labels to the logits.
        balanced: Give rare classes more weight in the loss.
        directed: Its layers tell an edge's source from its target.
    """

    build: Callable[[int, int], nn.Module]
    learning_rate: float
    weight_decay: float
    optimizer: str = "adam"
    epochs: int = 1000
    patience: int = 50
    structure: bool = False
    adjacency: bool = False
    labels: bool = False
    balanced: bool = False
    directed: bool = False

    @classmethod
    def of_cell(cls, config: Config, settings: CellSettings) -> Self:
        names = "learning_rate", "weight_decay", "optimizer", "epochs"
        build = partial(CellNetwork, Cell.from_config(config), settings)
        return cls(build=build, **{name: getattr(settings, name) for name in names})

    @classmethod
    def of_sage(cls, config: Config, schedule: Schedule) -> Self:
        options: dict[str, Any] = {
            name: config[name] for name in ("learning_rate", "weight_decay", "optimizer")
        }
        return cls(build=partial(SageNetwork, config), **options, **vars(schedule))

    @classmethod
    def of_gnn(cls, config: Config) -> Self:
        names = "learning_rate", "weight_decay", "structure", "adjacency", "labels", "balanced"
        options: dict[str, Any] = {name: config[name] for name in names}
        return cls(build=partial(GnnNetwork, config), directed=config["propagation"] == "directed", **options)

    def train(self, problem: Problem, sitting: TrainBudget) -> Trained:
        return run_placed(partial(self._train, problem, sitting), problem.view)

    def retrain(self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget) -> Weights:
        """Go on for half as long again. With no label left to validate on, the best fit to all is kept.

        The last epoch would not do: with batch norm, accuracy can halve from one epoch to the next.
        """
        return run_placed(partial(self._retrain, problem, weights, steps, sitting), problem.view)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        return run_placed(partial(self._predict, weights, view), view)

    def members(self, weights: Weights) -> list[Member]:
        """The trained networks, on the CPU. Making them leaves the caller's random state as it was."""
        count, *shape = weights["shape"].tolist()
        with torch.random.fork_rng(devices=[]):
            members = [self._member(*shape) for _ in range(count)]
        state = {name: torch.tensor(array) for name, array in part(weights, "members.").items()}
        nn.ModuleList(members).load_state_dict(state)
        return members

    def features(self, weights: Weights, view: View) -> Matrix:
        """The view's features, with the additions that this model takes."""
        blocks = [view.features, *[view.structure()] * self.structure]
        if self.adjacency:
            anchors, rows = weights["anchors"], view.adjacency.sign()
            scale = np.maximum(rows.sum(axis=1), 1) ** -0.5
            blocks.append(rows[:, anchors].multiply(scale[:, None]).multiply(anchors >= 0))
        if len(blocks) == 1:
            return blocks[0]
        return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr", dtype=np.float32)

    def _train(self, problem: Problem, sitting: TrainBudget, device: torch.device) -> Trained:
        torch.manual_seed(sitting.seed)
        shared = {"anchors": np.arange(len(problem.view))} if self.adjacency else {}
        shape = self._inputs(shared, problem.view, device).features.shape[1], len(problem.classes)
        members = [self._member(*shape) for _ in problem.folds]
        trainings = self._train_each(members, problem, problem.folds, shared, self.epochs, sitting, device)
        effort = Effort()
        for training in trainings:
            effort |= Effort(training.epochs, training.best_epoch, training.timed_out)
        known = known_labels(problem, problem.trained_on) if self.labels else {}
        return Trained(
            {**shared, **known, "shape": np.array([len(members), *shape]), **_state(members)},
            np.concatenate([training.probabilities for training in trainings]),
            effort,
            sum(parameter.numel() for parameter in members[0].parameters()),
            gpu_name(device),
        )

    def _retrain(
        self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget, device: torch.device
    ) -> Weights:
        torch.manual_seed(sitting.seed)
        members = self.members(weights)
        folds = [(problem.labelled, problem.labelled)] * len(members)
        self._train_each(members, problem, folds, weights, math.ceil(steps / 2), sitting, device)
        return {
            **weights,
            **(known_labels(problem, problem.labelled) if self.labels else {}),
            **_state(members),
        }

    def _predict(self, weights: Weights, view: View, device: torch.device) -> np.ndarray:
        given = hints(weights, view) if self.labels else None
        with machine.threads_for(len(view)):
            inputs = self._arguments(weights, view, np.arange(len(view)), given, device)
            each = [infer(member.to(device), inputs).softmax(dim=1) for member in self.members(weights)]
            return torch.stack(each).mean(dim=0).cpu().numpy()

    def _member(self, features: int, classes: int) -> Member:
        return Member(self.build(features, classes), classes, self.labels)

    def _train_each(
        self,
        members: Sequence[Member],
        problem: Problem,
        folds: Sequence[Fold],
        weights: Weights,
        epochs: int,
        sitting: TrainBudget,
        device: torch.device,
    ) -> list[Training]:
        trainings = []
        for member, (fold, deadline) in zip(members, shares(folds, sitting.deadline), strict=True):
            given = training_hints(known_labels(problem, fold[0]), problem.view) if self.labels else None
            balance = torch.tensor(problem.class_weights(fold[0]), device=device) if self.balanced else None
            train, validation = (
                Examples(
                    self._arguments(weights, problem.view, nodes, given, device),
                    torch.as_tensor(problem.labels[nodes], device=device),
                    balance,
                )
                for nodes in fold
            )
            member.to(device)
            training = train_with_early_stopping(
                member,
                Optimizer(member.parameters(), self.optimizer, self.learning_rate, self.weight_decay),
                partial(iter, [train]),
                validation,
                score=partial(problem.metric.validate, problem.labels[fold[1]]),
                epochs=epochs,
                patience=self.patience,
                deadline=deadline,
                report=sitting.report,
            )
            trainings.append(training)
        return trainings

    def _arguments(
        self,
        weights: Weights,
        view: View,
        nodes: np.ndarray,
        given: np.ndarray | None,
        device: torch.device,
    ) -> tuple[Field, Tensor | None]:
        inputs = self._inputs(weights, view, device)
        field = kept_on(device, view).setdefault((inputs, nodes.tobytes()), Field(inputs, nodes))
        return field, None if given is None else torch.as_tensor(HINT_GAIN * given[nodes], device=device)

    def _inputs(self, weights: Weights, view: View, device: torch.device) -> Inputs:
        kept = kept_on(device, view)
        key = self.structure and not view.featureless, self.adjacency
        if key not in kept:
            kept[key] = Inputs(self.features(weights, view), view.adjacency, device, view.edges)
        return kept[key]


def _state(members: Sequence[Member]) -> Weights:
    state = nn.ModuleList(members).state_dict(prefix="members.")
    return {name: tensor.cpu().numpy() for name, tensor in state.items()}
