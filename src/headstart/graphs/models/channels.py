"""Tables that describe each node of a graph to a linear model, each from another side."""

import numpy as np
from scipy import sparse

from headstart.graphs.models.basis import reduced, reduction
from headstart.graphs.view import View
from headstart.nn.propagation import Propagation
from headstart.supervised.learner import Weights

NAMES = "features, their means and structure", "own features", "spectral embedding"
_WIDEST, _EMBEDDED, _LANDMARKS = 64, 64, 512
_ITERATIONS = 6
# Lengths beside that of a node's own features: of its structure, of its embedding, and of the linear part.
_BESIDE, _LINEAR = 0.7, 0.3
FLOATS_PER_NODE = len(NAMES) * (_LANDMARKS + 4 * _WIDEST)


def learn(view: View) -> Weights:
    """What `tables` needs in order to describe another graph in the same terms. No label is used."""

    def build() -> Weights:
        weights = dict(reduction(view, _WIDEST, _WIDEST))
        weights |= {"anchors": np.arange(len(view)), "directions": _singular_directions(view)}
        structure = view.features if view.featureless else view.structure()
        weights |= {"structure": np.asarray(structure.std(axis=0)).clip(0.05)}
        own = _dense(reduced(weights, view))
        weights |= {"spread": np.float32([np.sqrt(own.var(axis=0).sum()) or 1])}
        landmarks = np.random.default_rng(0).permutation(len(view.examples))[:_LANDMARKS]
        for place, points in enumerate(_points(weights, view)):
            distances = _distances(points[landmarks], points[landmarks])
            scale = np.float32([distances.mean() or 1])
            values, vectors = np.linalg.eigh(np.exp(-distances / scale))
            kept = values > 1e-3
            weights |= {f"landmarks.{place}": points[landmarks], f"scale.{place}": scale}
            weights |= {f"whitening.{place}": vectors[:, kept] / np.sqrt(values[kept])}
        return weights

    return view.keep("channels' weights", build)


def tables(weights: Weights, view: View) -> list[np.ndarray]:
    """For each channel, a row for each example. Their inner products approximate the kernel
    exp(-distance / mean distance), by Nyström's method, plus a linear one."""

    def table(place: int, points: np.ndarray) -> np.ndarray:
        scale = weights[f"scale.{place}"]
        similarities = np.exp(-_distances(points, weights[f"landmarks.{place}"]) / scale)
        return np.hstack([similarities @ weights[f"whitening.{place}"], points * (_LINEAR / scale)])

    return view.keep("channels", lambda: [table(*each) for each in enumerate(_points(weights, view))])


def _points(weights: Weights, view: View) -> list[np.ndarray]:
    step, own = view.matrix(Propagation.MEAN), _dense(reduced(weights, view)) / weights["spread"]
    near = step @ own
    structure = view.features if view.featureless else view.structure()
    structure = structure / weights["structure"] * np.float32(_BESIDE / structure.shape[1] ** 0.5)
    anchors = weights["anchors"]
    directions = np.zeros((len(view), weights["directions"].shape[1]), np.float32)
    directions[anchors[anchors >= 0]] = weights["directions"][anchors >= 0]
    embedding = view.matrix(Propagation.CLOSED_SYMMETRIC) @ directions
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True).clip(1e-9)
    together = np.hstack([own, near, step @ near, structure, _BESIDE * embedding])
    return [view.examples.readout(points) for points in (together, own, embedding)]


def _singular_directions(view: View) -> np.ndarray:
    """(n, r) of the adjacency, normalised by degrees that are raised by their mean (Qin and Rohe 2013)."""
    degrees = view.adjacency.sum(axis=1)
    scale = ((degrees + degrees.mean() + 1e-9) ** -0.5)[:, None]
    basis = np.random.default_rng(0).standard_normal((len(view), _EMBEDDED), dtype=np.float32)
    for _ in range(_ITERATIONS):
        for _ in range(2):
            basis = scale * (view.adjacency @ (scale * basis))
        values, vectors = np.linalg.eigh((basis.T @ basis).astype(float))
        basis = basis @ (vectors / np.sqrt(values.clip(1e-6 * values.max() + 1e-30))).astype(np.float32)
    return basis


def _distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    points, others = points.astype(float), others.astype(float)  # Near 0, a root magnifies rounding.
    squares = np.sum(points**2, axis=1)[:, None] + np.sum(others**2, axis=1) - 2 * points @ others.T
    return np.sqrt(squares.clip(0), dtype=np.float32)


def _dense(x: np.ndarray | sparse.csr_array) -> np.ndarray:
    return x.toarray() if isinstance(x, sparse.csr_array) else x
