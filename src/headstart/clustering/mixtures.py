"""Gaussian mixtures by EM, on monomials of the points, so that each step is two matrix products.

Some dozens are fitted for each table. scikit-learn's would loop over the components in each step.
"""

import numpy as np

_STEPS = 40
_TOLERANCE = 1e-3


def monomials(points: np.ndarray, covariance: str) -> np.ndarray:
    """(n, 1 + r + q): 1, x, and the products x_i x_j, or for "diagonal" just the squares."""
    first, second = _pairs(points.shape[1], covariance)
    products = points[:, first] * points[:, second]
    return np.hstack([np.ones((len(points), 1)), points, products])


def fit_mixture(terms: np.ndarray, labels: np.ndarray, covariance: str, floor: np.ndarray) -> np.ndarray:
    """(k, 1 + r + q) coefficients in `terms` of each component's log joint density, from a first partition.

    `covariance` is "full", "shared" or "diagonal". `floor`, (r,), is added to the variances.
    """
    memberships, previous = (labels == np.unique(labels)[:, None]).astype(float), -np.inf
    for _ in range(_STEPS):
        coefficients = _coefficients(memberships @ terms, covariance, floor)
        logs = coefficients @ terms.T
        peaks = logs.max(axis=0)
        memberships = np.exp((logs - peaks).clip(-60))
        totals = memberships.sum(axis=0)
        memberships /= totals
        if abs((likelihood := np.mean(peaks + np.log(totals))) - previous) < _TOLERANCE:
            break
        previous = likelihood
    return coefficients


def gaussians(sums: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (k, r) means and (k, r, r) covariances of groups, from the sums of their full monomials."""
    size, (first, second) = len(floor), _pairs(len(floor), "full")
    means, squares = sums[:, 1 : 1 + size] / sums[:, :1], np.empty((len(sums), size, size))
    squares[:, first, second] = squares[:, second, first] = sums[:, 1 + size :] / sums[:, :1]
    return means, squares - means[:, :, None] * means[:, None] + np.diag(floor)


def _pairs(size: int, covariance: str) -> tuple[np.ndarray, ...]:
    return np.diag_indices(size) if covariance == "diagonal" else np.triu_indices(size)


def _coefficients(sums: np.ndarray, covariance: str, floor: np.ndarray) -> np.ndarray:
    counts, size = sums[:, 0], len(floor)
    if covariance == "diagonal":
        means = sums[:, 1 : 1 + size] / counts[:, None]
        variances = (sums[:, 1 + size :] / counts[:, None] - means**2).clip(0) + floor
        linear, quadratic, log_volumes = means / variances, -0.5 / variances, np.log(variances).sum(axis=1)
    else:
        means, covariances = gaussians(sums, floor)
        if covariance == "shared":
            covariances[:] = np.average(covariances, axis=0, weights=counts)
        precisions, (first, second) = np.linalg.inv(covariances), _pairs(size, covariance)
        linear, log_volumes = np.einsum("kij,kj->ki", precisions, means), np.linalg.slogdet(covariances)[1]
        quadratic = precisions[:, first, second] * np.where(first == second, -0.5, -1)
    constant = np.log(counts / counts.sum()) - (log_volumes + (linear * means).sum(axis=1)) / 2
    return np.hstack([constant[:, None], linear, quadratic])
