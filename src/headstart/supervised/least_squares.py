"""Ridge regression on all labels and without each fold of them, for little more than the cost of one fit.

A result is an array of (folds + 1, columns + 1, k) *coefficients*: for the fit without each fold and then for
the one with all labels, the slopes and then the intercept. They predict a label's departure from the mean.
A fit without a fold has a penalty as much smaller, so that its predictions are as bold as the last fit's.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse

PENALTIES = 0.03, 0.3, 3.0
_MOST_ITERATIONS, _TOLERANCE = 20, 0.05
_DENSE_ABOVE = 0.05


def solve_directly(
    table: np.ndarray, encoded: np.ndarray, fold_of: np.ndarray, norm: np.ndarray, penalties: Sequence[float]
) -> tuple[np.ndarray, float]:
    """The coefficients under that penalty p on w' norm w which errs least out of fold, and p.

    A fold's share is subtracted from the Gram matrix, so m rows of r columns take O(m r^2 + r^3). Rows whose
    fold is -1 are in every fit.
    """
    mean = table.mean(axis=0)
    table = table - mean
    held_out = [fold_of == fold for fold in range(fold_of.max() + 1)]
    parts = [table[rows] for rows in (*held_out, fold_of < 0)]
    grams = [part.T @ part for part in parts]
    whole = np.sum(grams, axis=0)
    whole[np.diag_indices(len(whole))] += 1e-6 * whole.trace() + 1e-3  # It outweighs float32's rounding.
    seen = [*(~rows for rows in held_out), np.ones(len(table), bool)]
    targets = [_centred(encoded, rows) for rows in seen]
    moments = [table.T @ (target * rows[:, None]) for target, rows in zip(targets, seen, strict=True)]

    def slopes(fold: int, penalty: float) -> np.ndarray:
        system = whole + np.float32(penalty * seen[fold].mean()) * norm
        if fold < len(held_out):
            system -= grams[fold]
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        return linalg.cho_solve(factor, moments[fold], check_finite=False)

    fits = {penalty: [slopes(fold, penalty) for fold in range(len(held_out))] for penalty in penalties}

    def error(penalty: float) -> float:
        each = zip(parts, fits[penalty], targets, held_out, strict=False)
        return sum(float(np.square(part @ fit - target[rows]).sum()) for part, fit, target, rows in each)

    best = min(penalties, key=error)
    return _with_intercepts([*fits[best], slopes(len(held_out), best)], mean), best


def solve_iteratively(table: Any, encoded: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """The coefficients for a wide table whose rows have about unit length, under a penalty of 1.

    A few steps of conjugate gradients take time in proportion to the table's entries. No fold starts from
    another's solution, which would carry its labels along.
    """
    if sparse.issparse(table) and table.nnz > _DENSE_ABOVE * table.shape[0] * table.shape[1]:
        table = table.toarray()
    mean = np.asarray(table.mean(axis=0), np.float32)
    fits = []
    for fold in range(fold_of.max() + 2):
        seen = fold_of != fold
        fits.append(
            _conjugate_gradients(table[seen], mean, _centred(encoded, seen)[seen], np.float32(seen.mean()))
        )
    return _with_intercepts(fits, mean)


def regress(table: Any, coefficients: np.ndarray) -> np.ndarray:
    """(fits, rows, k) from one pass over the table."""
    fits, _, outputs = coefficients.shape
    products = table @ np.hstack(list(coefficients[:, :-1]))
    return products.reshape(-1, fits, outputs).swapaxes(0, 1) + coefficients[:, -1:]


def _conjugate_gradients(
    table: Any, mean: np.ndarray, targets: np.ndarray, penalty: np.float32
) -> np.ndarray:
    """X' a, where (X X' + penalty I) a = y and X is the centred table, which is never formed."""
    transposed, residuals, direction = table.T, targets.copy(), targets.copy()
    slopes = np.zeros((table.shape[1], targets.shape[1]), np.float32)
    size = _dot(residuals, residuals)
    enough = _TOLERANCE**2 * size.sum()
    for _ in range(_MOST_ITERATIONS):
        change = transposed @ direction - np.outer(mean, direction.sum(axis=0))
        image = table @ change - mean @ change + penalty * direction
        stride = size / _dot(direction, image)
        slopes += stride * change
        residuals -= stride * image
        before, size = size, _dot(residuals, residuals)
        if size.sum() <= enough:
            break
        direction = residuals + size / before * direction
    return slopes


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Column by column, and never 0."""
    return np.einsum("mk,mk->k", left, right).clip(1e-20)


def _centred(encoded: np.ndarray, seen: np.ndarray) -> np.ndarray:
    return encoded - encoded[seen].sum(axis=0) / max(int(seen.sum()), 1)


def _with_intercepts(fits: Sequence[np.ndarray], mean: np.ndarray) -> np.ndarray:
    return np.stack([np.vstack([slopes, -mean @ slopes]) for slopes in fits], dtype=np.float32)
