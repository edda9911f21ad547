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
from headstart.graphs.models.label_hints import HINT_GAIN, hints, training_hints
from headstart.graphs.models.networks import batch_of, fitted, restored
from headstart.graphs.models.placement import run_placed
from headstart.graphs.view import View
from headstart.nn.device import CPU
from headstart.nn.dropout import relu_dropout
from headstart.nn.layers import Linear
from headstart.nn.optimizer import Optimizer
from headstart.nn.propagation import Propagation
from headstart.nn.sparse import Sparse
from headstart.nn.training import LabelledBatch, Schedule, infer, train_with_early_stopping
from headstart.supervised.learner import Fitted, TrainBudget, Validation, Weights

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
    """The inputs of any examples, from blocks of columns that have a row for every node."""

    blocks: Sequence[np.ndarray]
    nodes: np.ndarray
    hints: np.ndarray | None
    device: torch.device

    def __call__(self, rows: np.ndarray) -> Tensor:
        columns = [torch.from_numpy(block[self.nodes[rows]]).float() for block in self.blocks]
        columns += [] if self.hints is None else [HINT_GAIN * torch.from_numpy(self.hints[rows])]
        return torch.cat(columns, dim=1).to(self.device, non_blocking=True)

    def scores(self, network: nn.Module, rows: np.ndarray) -> np.ndarray:
        batches = np.array_split(rows, math.ceil(len(rows) / _ROWS_AT_ONCE))
        return np.concatenate([infer(network, self(batch)).cpu().numpy() for batch in batches])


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

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Fitted:
        return run_placed(partial(self._fit, view, validation, budget), view)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        return run_placed(partial(self._predict, weights, view), view)

    def _fit(self, view: View, validation: Validation, budget: TrainBudget, device: torch.device) -> Fitted:
        torch.manual_seed(budget.seed)
        known, weights = view.known, reduction(view, _WIDEST, _WIDEST // 2)
        given = training_hints(_Quick.of_view(view), _CROSS_FITS) if self.labels else None
        inputs = _Rows(self._blocks(weights, view), view.examples.nodes, given, device)
        shape = inputs(known.rows[:1]).shape[1], known.target.width
        network = (restored(self._network, budget.start) if budget.start else self._network(*shape)).to(
            device
        )
        rng, started, count = np.random.default_rng(budget.seed), time.time(), len(known.rows)

        def batches() -> Iterator[LabelledBatch]:
            drawn = rng.choice(count, min(count, _BATCH * _BATCHES), replace=False)
            for some in np.array_split(drawn, math.ceil(len(drawn) / _BATCH)):
                yield batch_of(inputs(known.rows[some]), known.encoded[some], known, self.balanced, device)

        checked = validation.sample(_CHECKED, rng)
        to_apply = _SECONDS_PER_PRODUCT * len(view.examples) * sum(p.numel() for p in network.parameters())
        # With few nodes a round is few steps, and it takes more rounds to tell that learning has ended.
        patience = _PATIENCE * min(math.ceil(_BATCH * _BATCHES / count), 6)
        training = train_with_early_stopping(
            network,
            Optimizer(network.parameters(), "adamw", self.learning_rate, self.weight_decay),
            batches,
            batch_of(inputs(checked.rows), checked.encoded, known, self.balanced, device),
            score=lambda scores: checked.gain(known.target.link(scores)),
            schedule=Schedule(epochs=_ROUNDS, patience=patience).after(budget.steps),
            deadline=max(budget.deadline - to_apply, (started + budget.deadline) / 2),
            report=budget.report,
        )
        predictions = None if budget.steps else known.target.link(inputs.scores(network, validation.rows))
        return fitted(network, shape, training, weights, predictions, device)

    def _predict(self, weights: Weights, view: View, device: torch.device) -> np.ndarray:
        with machine.threads_for(len(view)):
            given = hints(_Quick.of_view(view)) if self.labels else None
            inputs = _Rows(self._blocks(weights, view), view.examples.nodes, given, device)
            network = restored(self._network, weights).to(device)
            return view.known.target.link(inputs.scores(network, np.arange(len(view.examples))))

    def _blocks(self, weights: Weights, view: View) -> list[np.ndarray]:
        blocks = [view.keep((Precomputed, 0), lambda: _own(weights, view))]
        for hop in range(1, self.hops + 1):
            blocks.append(view.keep((Precomputed, hop), lambda: _propagated(blocks[-1], view)))
        return blocks

    def _network(self, inputs: int, outputs: int) -> nn.Module:
        return Perceptron([inputs, *[self.width] * self.depth, outputs], self.dropout)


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
