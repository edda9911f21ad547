"""Reducing wide features, for the models that need them dense."""

import numpy as np

from headstart.graphs.graph import Matrix
from headstart.graphs.view import View
from headstart.supervised.learner import Weights


def reduction(view: View, widest: int, directions: int) -> Weights:
    """(d, r) leading right singular vectors, by subspace iteration (Halko et al. 2011), if d > widest."""

    def build() -> Weights:
        x = view.features
        basis = np.random.default_rng(0).standard_normal((x.shape[1], directions), dtype=np.float32)
        for _ in range(4):
            basis = np.linalg.svd(x.T @ (x @ basis), full_matrices=False).U
        return {"basis": basis}

    return view.keep(("basis", directions), build) if view.features.shape[1] > widest else {}


def reduced(weights: Weights, view: View) -> Matrix:
    return view.features @ weights["basis"] if "basis" in weights else view.features
