"""The one sparse primitive: a CSR matrix times a dense one, differentiable in both."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

# A GPU gives each row to one thread a column, so the longest row sets the time of a whole product.
_LONG_ROW, _PIECE = 512, 128


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where the entries of a CSR matrix are. Matrices that share one share its transpose too."""

    offsets: Tensor
    columns: Tensor
    shape: tuple[int, int]

    @cached_property
    def rows(self) -> Tensor:
        """(nnz,) the row of each entry."""
        return torch.repeat_interleave(self.offsets.diff())

    @cached_property
    def transpose(self) -> tuple[Pattern, Tensor]:
        """The transposed pattern, and where each of its entries stands in this one."""
        columns, offsets = self.columns.cpu().numpy(), self.offsets.cpu().numpy()
        positions = np.arange(len(columns), dtype=columns.dtype)
        flipped = sparse.csr_array((positions, columns, offsets), shape=self.shape).T.tocsr()
        device = self.columns.device
        return Pattern.from_scipy(flipped, device), torch.as_tensor(flipped.data, device=device)

    @cached_property
    def pieces(self) -> tuple[Pattern, Pattern] | None:
        """If any row is long: the same entries cut into short rows, and which of those make up each row."""
        lengths = self.offsets.diff()
        if not (lengths > _LONG_ROW).any():
            return None
        cuts = torch.arange(0, len(self.columns), _PIECE).to(self.offsets)
        starts = torch.cat([self.offsets, cuts]).unique()
        count = len(starts) - 1
        first_pieces = torch.searchsorted(starts, self.offsets).to(self.offsets)
        return (
            Pattern(starts, self.columns, (count, self.shape[1])),
            Pattern(first_pieces, torch.arange(count).to(self.columns), (self.shape[0], count)),
        )

    @classmethod
    def from_scipy(cls, matrix: sparse.csr_array, device: torch.device) -> Self:
        index = torch.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else torch.int64
        offsets = torch.as_tensor(matrix.indptr, dtype=index, device=device)
        return cls(offsets, torch.as_tensor(matrix.indices, dtype=index, device=device), matrix.shape)


@dataclass(frozen=True, eq=False)
class Sparse:
    """An (m, n) CSR matrix. A product with an (n, d) tensor costs O(nnz d) time and O(m d) memory.

    The kernel is `embedding_bag`: a weighted sum of table rows is exactly this product, and on CPU it
    takes half the time of `torch.sparse.mm`.
    """

    pattern: Pattern
    values: Tensor

    @classmethod
    def from_scipy(cls, matrix: sparse.csr_array, device: torch.device) -> Self:
        values = torch.as_tensor(matrix.data, dtype=torch.float32, device=device)
        return cls(Pattern.from_scipy(matrix, device), values)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @cached_property
    def transpose(self) -> Sparse:
        pattern, positions = self.pattern.transpose
        return Sparse(pattern, self.values.detach().index_select(0, positions))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self.values, dense, self)

    def maximum(self, dense: Tensor) -> Tensor:
        """(m, d): for each row, the maximum over the rows of `dense` that it names; 0 if there are none."""
        if not dense.is_cpu:
            return _reduce(self.pattern, dense, "max")
        # This kernel is the quicker one, and has no version for GPUs.
        return torch.sparse.mm(_tensor(self.pattern, torch.ones_like(self.values)), dense, "amax")


def _reduce(pattern: Pattern, dense: Tensor, mode: str, weights: Tensor | None = None) -> Tensor:
    """On a GPU, long rows are reduced in pieces. cuSPARSE would be quick too, but its sums do not repeat."""
    if dense.is_cpu or pattern.pieces is None:
        return _reduce_rows(pattern, dense, mode, weights)
    pieces, rows = pattern.pieces
    return _reduce_rows(rows, _reduce_rows(pieces, dense, mode, weights), mode)


def _reduce_rows(pattern: Pattern, dense: Tensor, mode: str, weights: Tensor | None = None) -> Tensor:
    return embedding_bag(
        pattern.columns,
        dense.contiguous(),
        pattern.offsets,
        mode=mode,
        per_sample_weights=weights,
        include_last_offset=True,
    )


class _Product(torch.autograd.Function):
    """Y = A X, with dX = A' dY and dA = dY X' at A's entries alone."""

    @staticmethod
    def forward(context: Any, values: Tensor, dense: Tensor, matrix: Sparse) -> Tensor:
        context.matrix = matrix
        context.save_for_backward(dense if values.requires_grad else None)
        # Detached operands select the kernel that keeps no records for a backward pass of its own.
        return _reduce(matrix.pattern, dense.detach(), "sum", values.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        matrix, (dense,) = context.matrix, context.saved_tensors
        gradient = gradient.contiguous()
        by_values = None if dense is None else _sampled_product(matrix.pattern, gradient, dense)
        by_dense = matrix.transpose @ gradient if context.needs_input_grad[1] else None
        return by_values, by_dense, None


def _sampled_product(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """(nnz,) the entries of `left @ right.T` that the pattern has."""
    mask = _tensor(pattern, left.new_zeros(len(pattern.columns)))
    return torch.sparse.sampled_addmm(mask, left, right.contiguous().T).values()


def _tensor(pattern: Pattern, values: Tensor) -> Tensor:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR support is in beta"
        return torch.sparse_csr_tensor(
            pattern.offsets, pattern.columns, values, pattern.shape, check_invariants=False
        )
