"""Feature matrices in whichever of the two forms suits their content."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.graph import Matrix

WIDE = 48
MOST_FEATURES = 5_000_000


def as_matrix(values: Any, place: str) -> Matrix:
    """A user's array or sparse matrix as float32, with NaN for what is not finite. Theirs is not changed."""
    if not sparse.issparse(values):
        values = np.asarray(values)
        values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.dtype.kind not in "biuf" or values.shape[1] > MOST_FEATURES:
        raise InputError(
            f"{place} holds {values.dtype} values of shape {values.shape}. Features must be numbers, "
            f"a row per node and at most {MOST_FEATURES:,} columns; pass mixed columns as a table."
        )
    if isinstance(values, np.ndarray):
        return as_float32(values)
    matrix = sparse.csr_array(values)
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return sparse.csr_array((as_float32(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)


def as_float32(values: np.ndarray) -> np.ndarray:
    """Rounding comes before any statistic, so that text and binary formats give the same features."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, copy=False)
    infinite = np.isinf(values)
    return np.where(infinite, np.float32("nan"), values) if infinite.any() else values


def _non_zeros(block: Matrix) -> int:
    return int(np.count_nonzero(block)) if isinstance(block, np.ndarray) else block.nnz


def lean(block: np.ndarray) -> Matrix:
    """The block in the form that takes less memory."""
    return sparse.csr_array(block) if 2 * _non_zeros(block) <= block.size else block


def side_by_side(blocks: Sequence[Matrix], rows: int) -> Matrix:
    """The blocks as one float32 matrix: CSR if it is wide and at most half full, else dense.

    A block with too few rows is continued with zeros.
    """
    blocks = [block for block in blocks if block.shape[1]]
    width = sum(block.shape[1] for block in blocks)
    if width > WIDE and 2 * sum(map(_non_zeros, blocks)) <= rows * width:
        parts = [_continued(sparse.csr_array(block), rows) for block in blocks]
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")
    if len(blocks) == 1 and isinstance(blocks[0], np.ndarray) and len(blocks[0]) == rows:
        return np.ascontiguousarray(blocks[0])
    joined, start = np.zeros((rows, width), np.float32), 0
    for block in blocks:
        height, stop = block.shape[0], start + block.shape[1]
        joined[:height, start:stop] = block if isinstance(block, np.ndarray) else block.toarray()
        start = stop
    return joined


def _continued(block: sparse.csr_array, rows: int) -> sparse.csr_array:
    index = np.int32 if block.nnz < 2**31 else np.int64
    starts = np.pad(block.indptr, (0, rows - block.shape[0]), mode="edge").astype(index)
    columns = block.indices.astype(index, copy=False)
    return sparse.csr_array((block.data, columns, starts), shape=(rows, block.shape[1]))
