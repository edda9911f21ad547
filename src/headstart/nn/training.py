"""Training of any network that returns raw scores."""

import math
import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from headstart.nn.dense import quick_products
from headstart.nn.optimizer import Optimizer

# Once every label is right, the loss would go on falling for ever.
_NEGLIGIBLE_LOSS = 3e-4


@dataclass(frozen=True)
class LabelledBatch:
    """What a network is called with, and for each row that it returns a label, and perhaps a weight.

    `criterion` gives each row's loss, from scores and labels.
    """

    inputs: Any
    labels: Tensor
    criterion: Callable[[Tensor, Tensor], Tensor]
    weights: Tensor | None = None

    def loss(self, scores: Tensor) -> Tensor:
        losses = self.criterion(scores, self.labels)
        return (losses if self.weights is None else losses * self.weights).mean()


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long a training may last.

    Attributes:
        patience: It ends when neither the validation score nor the loss has improved for so many epochs.
        every: So many epochs lie between two evaluations.
        averaged: A moving average of the weights is evaluated, and kept. It is steadier than the latest.
    """

    epochs: int = 1000
    patience: int = 50
    every: int = 1
    averaged: bool = False

    def after(self, best_epoch: int | None) -> Self:
        """A refit goes on for half as long again."""
        return replace(self, epochs=math.ceil(best_epoch / 2)) if best_epoch else self


@dataclass(frozen=True)
class Training:
    """How a training ended."""

    epochs: int
    best_epoch: int
    timed_out: bool


def step(network: nn.Module, optimizer: Optimizer, train: LabelledBatch) -> None:
    """One step of training."""
    loss = train.loss(network.train()(train.inputs))
    # To look at the loss is to wait for the GPU. There, divergence shows when the epoch is validated.
    if loss.is_cpu and not loss.isfinite():
        raise FloatingPointError("training diverged")
    loss.backward()
    optimizer.step()


@torch.no_grad()
def infer(network: nn.Module, inputs: Any) -> Tensor:
    return network.eval()(inputs)


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, epoch: int) -> None:
    """The average reaches back over a tenth of the epochs so far."""
    for own, latest in zip(
        chain(average.parameters(), average.buffers()),
        chain(network.parameters(), network.buffers()),
        strict=True,
    ):
        if own.is_floating_point():
            own.lerp_(latest, min(10 / epoch, 1))


@quick_products()
def train_with_early_stopping(
    network: nn.Module,
    optimizer: Optimizer,
    batches: Callable[[], Iterable[LabelledBatch]],
    validation: LabelledBatch,
    *,
    score: Callable[[np.ndarray], float],
    schedule: Schedule,
    deadline: float = math.inf,
    report: Callable[[int, float], bool] = lambda epoch, score: False,
) -> Training:
    """Train on `batches` each epoch, and keep the weights that scored best; the lower loss breaks ties.

    The loss counts towards the patience because a slow optimiser can improve it for long before any
    prediction changes. Training also stops when `report`, given the epoch and the best score so far, says so.
    """
    evaluated = deepcopy(network) if schedule.averaged else network
    best, lowest_loss, improved = (-math.inf, -math.inf), math.inf, 0
    for epoch in range(1, schedule.epochs + 1):
        started = time.time()
        for batch in batches():
            step(network, optimizer, batch)
        if schedule.averaged:
            _follow(evaluated, network, epoch)
        # Time must be left for this evaluation, and for the caller's.
        last = epoch == schedule.epochs or time.time() + 3 * (time.time() - started) > deadline
        if epoch % schedule.every and not last:
            continue
        output = infer(evaluated, validation.inputs)
        loss = validation.loss(output).item()
        if not math.isfinite(loss):
            raise FloatingPointError("training diverged")
        merit = score(output.cpu().numpy()), -loss
        if merit[0] > best[0]:
            improved = epoch
        if merit > best:
            best, best_epoch = merit, epoch
            weights = {name: tensor.clone() for name, tensor in evaluated.state_dict().items()}
        if loss < lowest_loss - _NEGLIGIBLE_LOSS:
            lowest_loss, improved = loss, epoch
        stopped = report(epoch, best[0]) or epoch - improved >= schedule.patience
        if stopped or last:
            break
    network.load_state_dict(weights)
    return Training(epoch, best_epoch, epoch < schedule.epochs and not stopped)
