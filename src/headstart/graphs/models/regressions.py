"""The first stage: a ridge regression of the labels on each channel. Models of one view share the fits."""

from typing import Any

import numpy as np
from scipy import sparse

from headstart.graphs.models import channels, descriptors
from headstart.graphs.view import View
from headstart.supervised.learner import Weights
from headstart.supervised.least_squares import PENALTIES, solve_directly, solve_iteratively

FEATURES, CURVES, ADJACENCY = "features", "curves of the features", "adjacency rows"
"""The linear channels. The others are `channels.KERNELS`."""


def fit(name: str, view: View, fold_of: np.ndarray, landmarks: int, start: Weights) -> Weights:
    """A channel's weights, with the coefficients of every fold. A refit keeps all else of its `start`."""
    key = name, landmarks * (name in channels.KERNELS), view.known.key, fold_of.tobytes()
    if name in channels.KERNELS:
        return view.keep(key, lambda: _fit_kernel(name, view, fold_of, landmarks, start))
    return view.keep(key, lambda: _fit_linear(name, view, fold_of, start))


def table(name: str, weights: Weights, view: View) -> Any:
    """It has a row for each example. Rows can be taken, and it can be multiplied."""
    if name == FEATURES:
        return view.examples.readout(descriptors.features(weights, view))
    if name == CURVES:
        return channels.curves(weights["knots"], view)
    if name == ADJACENCY:
        return channels.adjacency_rows(weights, view)
    return channels.kernel_table(name, weights[f"{name}/landmarks"], weights, view)


def _fit_linear(name: str, view: View, fold_of: np.ndarray, start: Weights) -> Weights:
    weights = {} if start else dict(_learn_linear(name, view))
    rows = table(name, start or weights, view)[view.known.rows]
    if name == ADJACENCY or (name == FEATURES and not view.is_table):
        return weights | {f"{name}/coefficients": solve_iteratively(rows, view.known.encoded, fold_of)}
    rows = rows.toarray() if sparse.issparse(rows) else rows
    norm = rows.var(axis=0).sum() * np.eye(rows.shape[1], dtype=np.float32)
    return weights | _solved(name, rows, norm, view, fold_of, start)


def _learn_linear(name: str, view: View) -> Weights:
    if name == FEATURES:
        return descriptors.learn_features(view)
    return {"knots": channels.knots(view)} if name == CURVES else {"anchors": np.arange(len(view))}


def _fit_kernel(name: str, view: View, fold_of: np.ndarray, count: int, start: Weights) -> Weights:
    weights: dict[str, np.ndarray] = {}
    for block in () if start else channels.blocks_of(name, view):
        weights |= descriptors.learn(block, view)
    landmarks = start.get(f"{name}/landmarks", np.empty(0))
    if len(landmarks) < count:
        chosen = np.random.default_rng(0).permutation(view.known.rows)[:count]
        landmarks = channels.points(name, start or weights, view, chosen)
    weights[f"{name}/landmarks"] = landmarks
    rows = table(name, {**start, **weights}, view)[view.known.rows]
    return weights | _solved(name, rows, channels.norm(landmarks), view, fold_of, start)


def _solved(
    name: str, rows: np.ndarray, norm: np.ndarray, view: View, fold_of: np.ndarray, start: Weights
) -> dict[str, np.ndarray]:
    penalties = start[f"{name}/penalty"].tolist() if start else PENALTIES
    coefficients, penalty = solve_directly(rows, view.known.encoded, fold_of, norm, penalties)
    return {f"{name}/coefficients": coefficients, f"{name}/penalty": np.array([penalty])}
