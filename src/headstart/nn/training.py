"""Training of any network that returns raw scores."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from headstart.nn.optimizer import Optimizer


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


@dataclass(frozen=True)
class Training:
    """How a training ended. `scores` are those of the validation rows at the best epoch."""

    epochs: int
    best_epoch: int
    scores: np.ndarray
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


def _epochs_until(deadline: float, limit: int) -> Iterator[int]:
    """1, 2, ... `limit`, stopping early to leave the caller one epoch's time before the deadline."""
    for epoch in range(1, limit + 1):
        started = time.time()
        yield epoch
        if time.time() + 2 * (time.time() - started) > deadline:
            return


def train_with_early_stopping(
    network: nn.Module,
    optimizer: Optimizer,
    batches: Callable[[], Iterable[LabelledBatch]],
    validation: LabelledBatch,
    *,
    score: Callable[[np.ndarray], float],
    epochs: int,
    patience: int,
    deadline: float = math.inf,
    report: Callable[[int, float], bool] = lambda epoch, score: False,
) -> Training:
    """Train on `batches` each epoch, and keep the weights that scored best; the lower loss breaks ties.

    It stops when neither the validation score nor the loss has improved for `patience` epochs. The
    loss counts because a slow optimiser can improve it for long before any prediction changes. It also
    stops when `report`, given the epoch and the best score so far, says so.
    """
    best, lowest_loss, improved = (-math.inf, -math.inf), math.inf, 0
    for epoch in _epochs_until(deadline, epochs):
        for batch in batches():
            step(network, optimizer, batch)
        output = infer(network, validation.inputs)
        loss = validation.loss(output).item()
        if not math.isfinite(loss):
            raise FloatingPointError("training diverged")
        scores = output.cpu().numpy()
        merit = score(scores), -loss
        if merit > best:
            best, best_epoch, best_scores, improved = merit, epoch, scores, epoch
            weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        if loss < lowest_loss:
            lowest_loss, improved = loss, epoch
        if stopped := report(epoch, best[0]) or epoch - improved >= patience:
            break
    network.load_state_dict(weights)
    return Training(epoch, best_epoch, best_scores, epoch < epochs and not stopped)
