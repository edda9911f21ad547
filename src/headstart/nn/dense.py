"""Dense products. In training they use bfloat16 if the processor has it, which is several times as fast.

Sums, weights and all else stay float32, and so does prediction, so a saved model gives the same everywhere.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from headstart.nn.sparse import Sparse

_FEW_COLUMNS = 32
# For a smaller matrix or weight, converting takes longer than it saves.
_FEWEST_ROWS, _FEWEST_WEIGHTS = 256, 1024

_in_training = ContextVar("in_training", default=False)


@contextmanager
def quick_products() -> Iterator[None]:
    """Around a training, with its evaluations."""
    token = _in_training.set(True)
    try:
        yield
    finally:
        _in_training.reset(token)


@cache
def has_bfloat16() -> bool:
    """Other processors emulate it, more slowly than float32."""
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def product(x: Tensor | Sparse, weight: Tensor) -> Tensor:
    if isinstance(x, Sparse):
        return x @ weight
    if _suits_bfloat16(x, weight):
        return (x.bfloat16() @ weight.bfloat16()).float()
    # For a narrow result BLAS is several times quicker, both ways, with the weight stored by column.
    return x @ (weight.T.contiguous().T if weight.shape[1] <= _FEW_COLUMNS else weight)


class Constant:
    """A matrix that no training changes, such as the features, for products with a network's first weights.

    An evaluation and the step that follows it have the same weights, so the step takes over its product.
    """

    def __init__(self, matrix: Tensor | Sparse) -> None:
        self.matrix = matrix
        self._evaluated = WeakIdKeyDictionary()

    def __matmul__(self, weight: Tensor) -> Tensor:
        if torch.is_grad_enabled():
            version, result = self._evaluated.pop(weight, (None, None))
            return _Product.apply(weight, self, result if version == weight._version else None)
        result = self.times(weight)
        if _in_training.get():
            self._evaluated[weight] = weight._version, result.clone()
        return result

    def times(self, weight: Tensor) -> Tensor:
        return product(self._operand(weight), weight)

    def transposed_times(self, gradient: Tensor, weight: Tensor) -> Tensor:
        matrix = self._operand(weight)
        if isinstance(matrix, Sparse):
            return matrix.transpose @ gradient
        return (gradient.to(matrix.dtype).T @ matrix).T.contiguous().float()

    def _operand(self, weight: Tensor) -> Tensor | Sparse:
        return (
            self._halved
            if isinstance(self.matrix, Tensor) and _suits_bfloat16(self.matrix, weight)
            else self.matrix
        )

    @cached_property
    def _halved(self) -> Tensor:
        assert isinstance(self.matrix, Tensor)
        return self.matrix.bfloat16()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, constant: Constant, known: Tensor | None) -> Tensor:
        context.operands = constant, weight
        return constant.times(weight) if known is None else known.detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        constant, weight = context.operands
        return constant.transposed_times(gradient, weight), None, None


def _suits_bfloat16(x: Tensor, weight: Tensor) -> bool:
    large = len(x) >= _FEWEST_ROWS and weight.numel() >= _FEWEST_WEIGHTS
    return large and x.is_cpu and _in_training.get() and has_bfloat16()
