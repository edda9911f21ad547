"""Reducing wide features, for the models that need them dense."""

import numpy as np

from headstart.graphs.graph import Matrix
from headstart.graphs.view import View
from headstart.supervised.learner import Weights


def reduction(view: View, widest: int, directions: int) -> Weights:
    """(d, r) leading right singular vectors, by subspace iteration (Halko et al. 2011), if d > widest.

    A few full columns beside sparse ones, such as amounts beside words, come first and stay as they are.
    """

    def build() -> Weights:
        x = view.features
        full = np.flatnonzero(2 * (x != 0).sum(axis=0) > x.shape[0])
        full = full if len(full) <= directions / 2 else full[:0]
        basis = np.random.default_rng(0).standard_normal(
            (x.shape[1], directions - len(full)), dtype=np.float32
        )
        basis[full] = 0
        for _ in range(4):
            grown = x.T @ (x @ basis)
            grown[full] = 0
            basis = np.linalg.svd(grown, full_matrices=False).U
        kept = (np.arange(x.shape[1])[:, None] == full).astype(np.float32)
        return {"basis": np.hstack([kept, basis])}

    return view.keep(("basis", directions), build) if view.features.shape[1] > widest else {}


def reduced(weights: Weights, view: View) -> Matrix:
    return view.features @ weights["basis"] if "basis" in weights else view.features
