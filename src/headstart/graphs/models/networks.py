"""Training and applying a network on the whole graph, for every family that has one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from headstart import machine
from headstart.graphs.graph import Matrix
from headstart.graphs.models.label_hints import HINT_GAIN, hints, training_hints
from headstart.graphs.models.placement import kept_on, run_placed
from headstart.graphs.view import View
from headstart.nn.device import gpu_name
from headstart.nn.field import Field, Inputs
from headstart.nn.layers import Linear
from headstart.nn.optimizer import Optimizer
from headstart.nn.training import LabelledBatch, Schedule, Training, infer, train_with_early_stopping
from headstart.runs.folder import part
from headstart.supervised.learner import Fitted, TrainBudget, Validation, Weights
from headstart.supervised.target import Known, Target


class Hinted(nn.Module):
    """A network, with a linear term in its targets' label hints if it takes them."""

    def __init__(self, network: nn.Module, outputs: int, hinted: bool) -> None:
        super().__init__()
        self.network: Any = network
        self.hints = Linear(3 * outputs, outputs) if hinted else None

    def forward(self, inputs: tuple[Field, Tensor | None]) -> Tensor:
        field, given = inputs
        return self.network(field) + self.hints(given) if self.hints else self.network(field)

    def to_pyg(self) -> nn.Module:
        from headstart.graphs.models import pyg

        if self.hints is None:
            return self.network.to_pyg()
        apart = partial(torch.tensor_split, indices=[-len(self.hints.weight)], dim=1)
        steps: list[pyg.Step] = [(apart, "x -> x, hints"), (self.network.to_pyg(), pyg.PROPAGATE)]
        return pyg.sequence(
            [*steps, (pyg.convert("fc", self.hints), "hints -> hints"), (add, "x, hints -> x")]
        )


@dataclass(frozen=True, kw_only=True)
class NetworkLearner:
    """A network, trained with early stopping.

    A refit goes on for half as long again, and keeps the best fit to all labels. The last epoch would not
    do: with batch norm, accuracy can halve from one epoch to the next.

    Attributes:
        build: Makes a network from the numbers of features and of outputs.
        structure, adjacency: Add structural features, or each node's row of the adjacency, to the features.
        labels: Add hints from the known labels to the scores.
        balanced: Give rare labels more weight in the loss.
        directed: Its layers tell an edge's source from its target.
    """

    build: Callable[[int, int], nn.Module]
    learning_rate: float
    weight_decay: float
    optimizer: str = "adam"
    schedule: Schedule = Schedule()  # noqa: RUF009  It is frozen.
    structure: bool = False
    adjacency: bool = False
    labels: bool = False
    balanced: bool = False
    directed: bool = False

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Fitted:
        return run_placed(partial(self._fit, view, validation, budget), view)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        return run_placed(partial(self._predict, weights, view), view)

    def pyg_module(self, folds: Sequence[Weights], target: Target, prior: np.ndarray) -> nn.Module:
        from headstart.graphs.models import pyg

        networks: list[Any] = [restored(self._network, each) for each in folds]
        return pyg.mean([network.to_pyg() for network in networks], target.in_torch())

    def pyg_inputs(self, weights: Weights, view: View) -> tuple[list, Any]:
        given = [self._label_inputs(view)] if self.labels else []
        return [self._features(weights, view), *given], view.edges if self.directed else view.adjacency

    def _fit(self, view: View, validation: Validation, budget: TrainBudget, device: torch.device) -> Fitted:
        torch.manual_seed(budget.seed)
        known, weights = view.known, {"anchors": np.arange(len(view))} if self.adjacency else {}
        shape = self._inputs(weights, view, device).features.shape[1], known.target.width
        network = (restored(self._network, budget.start) if budget.start else self._network(*shape)).to(
            device
        )
        training = train_with_early_stopping(
            network,
            Optimizer(network.parameters(), self.optimizer, self.learning_rate, self.weight_decay),
            *self._batches(weights, view, validation, device),
            score=lambda scores: validation.gain(known.target.link(scores)),
            schedule=self.schedule.after(budget.steps),
            deadline=budget.deadline,
            report=budget.report,
        )
        return fitted(network, shape, training, weights, None, device)

    def _predict(self, weights: Weights, view: View, device: torch.device) -> np.ndarray:
        with machine.threads_for(len(view)):
            inputs = self._arguments(weights, view, np.arange(len(view.examples)), device)
            scores = infer(restored(self._network, weights).to(device), inputs)
            return view.known.target.link(scores.cpu().numpy())

    def _batches(
        self, weights: Weights, view: View, validation: Validation, device: torch.device
    ) -> tuple[Callable[[], Iterator[LabelledBatch]], LabelledBatch]:
        """What gives an epoch's batches, and the batch that validates."""
        known = view.known

        def batch(rows: np.ndarray, encoded: np.ndarray) -> LabelledBatch:
            field = self._field(weights, view, view.examples.nodes[rows], device)
            given = (
                torch.as_tensor(HINT_GAIN * training_hints(view)[rows], device=device)
                if self.labels
                else None
            )
            return batch_of((field, given), encoded, known, self.balanced, device)

        return partial(iter, [batch(known.rows, known.encoded)]), batch(validation.rows, validation.encoded)

    def _arguments(self, weights: Weights, view: View, rows: np.ndarray, device: torch.device) -> Any:
        """What the network takes in order to predict some examples."""
        given = torch.as_tensor(HINT_GAIN * hints(view)[rows], device=device) if self.labels else None
        return self._field(weights, view, view.examples.nodes[rows], device), given

    def _label_inputs(self, view: View) -> np.ndarray:
        return HINT_GAIN * view.examples.spread(hints(view))

    def _network(self, features: int, outputs: int) -> nn.Module:
        return Hinted(self.build(features, outputs), outputs, self.labels)

    def _features(self, weights: Weights, view: View) -> Matrix:
        """The view's features, with the additions that this model takes."""
        blocks = [view.features, view.structure()] if self.structure else [view.features]
        if self.adjacency:
            anchors, rows = weights["anchors"], view.adjacency.sign()
            scale = np.maximum(rows.sum(axis=1), 1) ** -0.5
            blocks.append(rows[:, anchors].multiply(scale[:, None]).multiply(anchors >= 0))
        if len(blocks) == 1:
            return blocks[0]
        return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr", dtype=np.float32)

    def _field(self, weights: Weights, view: View, nodes: np.ndarray, device: torch.device) -> Field:
        inputs = self._inputs(weights, view, device)
        return kept_on(device, view).setdefault((inputs, nodes.tobytes()), Field(inputs, nodes))

    def _inputs(self, weights: Weights, view: View, device: torch.device) -> Inputs:
        kept = kept_on(device, view)
        key = self.structure and not view.featureless, self.adjacency
        if key not in kept:
            kept[key] = Inputs(self._features(weights, view), view.adjacency, device, view.edges)
        return kept[key]


def batch_of(
    inputs: Any, encoded: np.ndarray, known: Known, balanced: bool, device: torch.device
) -> LabelledBatch:
    weights = torch.as_tensor(known.weights(encoded)).to(device, non_blocking=True) if balanced else None
    labels = torch.as_tensor(encoded).to(device, non_blocking=True)
    return LabelledBatch(inputs, labels, known.target.in_torch().loss, weights)


def fitted(
    network: nn.Module,
    shape: tuple[int, int],
    training: Training,
    weights: Weights,
    validation: np.ndarray | None,
    device: torch.device,
) -> Fitted:
    """With the network's state and its numbers of inputs and outputs added to the weights."""
    state = {name: tensor.cpu().numpy() for name, tensor in network.state_dict(prefix="state.").items()}
    return Fitted(
        weights={**weights, "shape": np.array(shape), **state},
        validation=validation,
        steps=training.epochs,
        best_step=training.best_epoch,
        timed_out=training.timed_out,
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        gpu=gpu_name(device),
    )


def restored[Network: nn.Module](build: Callable[[int, int], Network], weights: Weights) -> Network:
    """The network that `fitted` saved, on the CPU. Making it leaves the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        network = build(*weights["shape"].tolist())
    network.load_state_dict({name: torch.tensor(array) for name, array in part(weights, "state.").items()})
    return network
