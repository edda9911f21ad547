"""Fused Adam, AdamW and plain SGD, through PyTorch's functional interface.

The classes in `torch.optim` import the compiler on first use, which takes as long as a small trial.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd


class Optimizer:
    """Equal to `Adam`, `AdamW` or `SGD` of `torch.optim`, with their defaults."""

    def __init__(self, parameters: Iterable[Tensor], name: str, learning_rate: float, weight_decay: float):
        self._parameters, self._name = list(parameters), name
        self._options = {"lr": learning_rate, "weight_decay": weight_decay, "maximize": False, "fused": True}
        self._moments: dict[Tensor, tuple[Tensor, Tensor, Tensor]] = {}

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them."""
        used = [parameter for parameter in self._parameters if parameter.grad is not None]
        gradients = [parameter.grad for parameter in used if parameter.grad is not None]
        if self._name != "sgd":
            means, squares, steps = map(list, zip(*map(self._moments_of, used), strict=True))
            fixed = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
            fixed["decoupled_weight_decay"] = self._name == "adamw"
            adam(used, gradients, means, squares, [], steps, **fixed, **self._options)  # type: ignore[arg-type]
        else:
            fixed = {"momentum": 0, "dampening": 0, "nesterov": False}
            sgd(used, gradients, [None] * len(used), **fixed, **self._options)  # type: ignore[arg-type]
        torch.autograd.graph.increment_version(used)  # Fused steps do not, and `dense.Constant` goes by it.
        for parameter in used:
            parameter.grad = None

    def _moments_of(self, parameter: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if parameter not in self._moments:
            step = torch.zeros((), device=parameter.device)
            self._moments[parameter] = torch.zeros_like(parameter), torch.zeros_like(parameter), step
        return self._moments[parameter]
