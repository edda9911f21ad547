"""An MLP on propagated features (SIGN, Frasca et al. 2020), trained and applied in batches."""

import math
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from headstart import machine
from headstart.graphs.models.basis import reduced, reduction
from headstart.graphs.models.label_propagation import hints, known_labels, training_hints
from headstart.graphs.models.networks import HINT_GAIN
from headstart.graphs.models.placement import run_placed
from headstart.graphs.split import Fold
from headstart.graphs.view import View
from headstart.nn.device import CPU, gpu_name
from headstart.nn.dropout import relu_dropout
from headstart.nn.layers import Linear
from headstart.nn.optimizer import Optimizer
from headstart.nn.propagation import Propagation
from headstart.nn.sparse import Sparse
from headstart.nn.training import Examples, Training, infer, train_with_early_stopping
from headstart.runs.folder import part
from headstart.search.jobs import shares
from headstart.supervised.learner import Effort, TrainBudget, Trained, Weights
from headstart.supervised.problem import Problem

_WIDEST = 256
_COLUMNS_AT_ONCE = 32
# A round is so many batches, and ends with a score on at most so many validation nodes.
_BATCH, _BATCHES, _CHECKED = 512, 100, 20_000
_ROUNDS, _PATIENCE = 500, 8
_ROWS_AT_ONCE = 8192
_CROSS_FITS = 4
_SECONDS_PER_PRODUCT = 1e-10


class Perceptron(nn.Module):
    def __init__(self, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers, self.dropout = nn.ModuleList(Linear(*shape) for shape in pairwise(widths)), dropout

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            x = relu_dropout(layer(x), self.dropout * self.training)
        return last(x)


@dataclass(frozen=True)
class _Product:
    matrix: Sparse

    def __matmul__(self, block: np.ndarray) -> np.ndarray:
        return (self.matrix @ torch.as_tensor(block, dtype=torch.float32)).numpy()


class _Quick(View):
    """A view that propagates with PyTorch's kernel, several times as fast as SciPy's on a large graph."""

    @classmethod
    def of_view(cls, view: View) -> Self:
        return cls(**vars(view))

    def matrix(self, propagation: Propagation) -> Any:
        return _Product(Sparse.from_scipy(super().matrix(propagation), CPU))


@dataclass(frozen=True)
class _Rows:
    """The inputs of any nodes, from blocks of columns that have a row for every node."""

    blocks: Sequence[np.ndarray]
    hints: np.ndarray | None
    device: torch.device

    def __call__(self, nodes: np.ndarray) -> Tensor:
        columns = [torch.from_numpy(block[nodes]).float() for block in self.blocks]
        columns += [] if self.hints is None else [HINT_GAIN * torch.from_numpy(self.hints[nodes])]
        return torch.cat(columns, dim=1).to(self.device, non_blocking=True)


@dataclass(frozen=True, kw_only=True)
class Precomputed:
    """MLP([X, M X, ..., M^hops X]), where M takes the mean over neighbours. Wide features are first reduced.

    The blocks are computed once for a graph, into memory-mapped files. Nothing else has a row for every node
    but the hints and the result.
    """

    hops: int
    width: int
    depth: int
    dropout: float
    learning_rate: float
    weight_decay: float
    labels: bool
    balanced: bool

    def train(self, problem: Problem, sitting: TrainBudget) -> Trained:
        return run_placed(partial(self._train, problem, sitting), problem.view)

    def retrain(self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget) -> Weights:
        return run_placed(partial(self._retrain, problem, weights, steps, sitting), problem.view)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        return run_placed(partial(self._predict, weights, view), view)

    def _train(self, problem: Problem, sitting: TrainBudget, device: torch.device) -> Trained:
        torch.manual_seed(sitting.seed)
        weights = dict(reduction(problem.view, _WIDEST, _WIDEST // 2))
        networks, validation, effort = list[nn.Module](), [], Effort()
        for fold, deadline in shares(problem.folds, sitting.deadline):
            rows = self._training_rows(weights, problem, fold[0], device)
            networks.append(self._network(rows(fold[0][:1]).shape[1], len(problem.classes)))
            training = self._fit(networks[-1], rows, problem, fold, _ROUNDS, sitting, deadline)
            validation.append(_probabilities(networks[-1:], rows, fold[1]))
            effort |= Effort(training.epochs, training.best_epoch, training.timed_out)
        weights |= known_labels(problem, problem.trained_on) if self.labels else {}
        parameters = sum(parameter.numel() for parameter in networks[0].parameters())
        return Trained(
            weights | _state(networks), np.concatenate(validation), effort, parameters, gpu_name(device)
        )

    def _retrain(
        self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget, device: torch.device
    ) -> Weights:
        torch.manual_seed(sitting.seed)
        nodes, networks = problem.labelled, self._networks(weights, device)
        rows = self._training_rows(weights, problem, nodes, device)
        for network, deadline in shares(networks, sitting.deadline):
            self._fit(network, rows, problem, (nodes, nodes), math.ceil(steps / 2), sitting, deadline)
        return {**weights, **(known_labels(problem, nodes) if self.labels else {}), **_state(networks)}

    def _predict(self, weights: Weights, view: View, device: torch.device) -> np.ndarray:
        with machine.threads_for(len(view)):
            given = hints(weights, _Quick.of_view(view)) if self.labels else None
            rows = _Rows(self._blocks(weights, view), given, device)
            return _probabilities(self._networks(weights, device), rows, np.arange(len(view)))

    def _fit(
        self,
        network: nn.Module,
        rows: _Rows,
        problem: Problem,
        fold: Fold,
        rounds: int,
        sitting: TrainBudget,
        deadline: float,
    ) -> Training:
        rng, started = np.random.default_rng(sitting.seed), time.time()
        balance = torch.tensor(problem.class_weights(fold[0]), device=rows.device) if self.balanced else None

        def examples(nodes: np.ndarray) -> Examples:
            labels = torch.as_tensor(problem.labels[nodes]).to(rows.device, non_blocking=True)
            return Examples(rows(nodes), labels, balance)

        def batches() -> Iterator[Examples]:
            drawn = rng.choice(fold[0], min(len(fold[0]), _BATCH * _BATCHES), replace=False)
            return map(examples, np.array_split(drawn, math.ceil(len(drawn) / _BATCH)))

        checked = np.sort(rng.choice(fold[1], min(len(fold[1]), _CHECKED), replace=False))
        to_apply = _SECONDS_PER_PRODUCT * len(problem.view) * sum(p.numel() for p in network.parameters())
        return train_with_early_stopping(
            network.to(rows.device),
            Optimizer(network.parameters(), "adamw", self.learning_rate, self.weight_decay),
            batches,
            examples(checked),
            score=partial(problem.metric.validate, problem.labels[checked]),
            epochs=rounds,
            # With few nodes a round is few steps, and it takes more rounds to tell that learning has ended.
            patience=_PATIENCE * min(math.ceil(_BATCH * _BATCHES / len(fold[0])), 6),
            deadline=max(deadline - to_apply, (started + deadline) / 2),
            report=sitting.report,
        )

    def _training_rows(
        self, weights: Weights, problem: Problem, train: np.ndarray, device: torch.device
    ) -> _Rows:
        given = (
            training_hints(known_labels(problem, train), _Quick.of_view(problem.view), _CROSS_FITS)
            if self.labels
            else None
        )
        return _Rows(self._blocks(weights, problem.view), given, device)

    def _blocks(self, weights: Weights, view: View) -> list[np.ndarray]:
        blocks = [view.keep((Precomputed, 0), lambda: _own(weights, view))]
        for hop in range(1, self.hops + 1):
            blocks.append(view.keep((Precomputed, hop), lambda: _propagated(blocks[-1], view)))
        return blocks

    def _network(self, inputs: int, classes: int) -> nn.Module:
        return Perceptron([inputs, *[self.width] * self.depth, classes], self.dropout)

    def _networks(self, weights: Weights, device: torch.device) -> list[nn.Module]:
        count, inputs, classes = weights["shape"].tolist()
        with torch.random.fork_rng(devices=[]):
            networks = [self._network(inputs, classes) for _ in range(count)]
        nn.ModuleList(networks).load_state_dict(
            {n: torch.tensor(x) for n, x in part(weights, "members.").items()}
        )
        return [network.to(device) for network in networks]


def _own(weights: Weights, view: View) -> np.ndarray:
    x = reduced(weights, view)
    if isinstance(x, np.ndarray):
        return x
    result = _mapped(x.shape)
    for start in range(0, len(result), _ROWS_AT_ONCE):
        result[start : start + _ROWS_AT_ONCE] = x[start : start + _ROWS_AT_ONCE].toarray()
    return result


def _propagated(block: np.ndarray, view: View) -> np.ndarray:
    step, result = _Quick.of_view(view).matrix(Propagation.MEAN), _mapped(block.shape)
    for start in range(0, block.shape[1], _COLUMNS_AT_ONCE):
        columns = slice(start, start + _COLUMNS_AT_ONCE)
        torch.from_numpy(result)[:, columns] = torch.from_numpy(step @ block[:, columns])
    return result


def _mapped(shape: tuple[int, ...]) -> np.ndarray:
    """Half-precision zeros in a file that has no name, and so goes with the process, however that ends."""
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # A full disk is then an error here, and no crash later.
            os.posix_fallocate(file.fileno(), 0, 2 * math.prod(shape))
        return np.memmap(file, np.float16, "w+", shape=shape)


def _probabilities(networks: Sequence[nn.Module], rows: _Rows, nodes: np.ndarray) -> np.ndarray:
    batches = map(rows, np.array_split(nodes, math.ceil(len(nodes) / _ROWS_AT_ONCE)))
    each = (
        torch.stack([infer(network, x).softmax(dim=1) for network in networks]).mean(dim=0) for x in batches
    )
    return np.concatenate([probabilities.cpu().numpy() for probabilities in each])


def _state(networks: Sequence[nn.Module]) -> dict[str, np.ndarray]:
    state = {n: x.cpu().numpy() for n, x in nn.ModuleList(networks).state_dict(prefix="members.").items()}
    first, *_, last = (x for name, x in state.items() if name.endswith("weight"))
    return {"shape": np.array([len(networks), first.shape[0], last.shape[1]]), **state}
