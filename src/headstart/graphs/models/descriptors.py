"""Blocks of numbers that describe each node: its features, those around it, its structure and its place.

`learn` gives the weights with which `block` describes any graph in the terms of the training graph.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Content, Matrix
from headstart.graphs.view import View
from headstart.nn.propagation import Propagation
from headstart.supervised.learner import Weights
from headstart.tables.bags import unit_rows

DIRECTIONS = 64
# So many numbers count as much as all the words.
_ENOUGH_NUMBERS = 8
_SAMPLED = 4000
_DENSE_ABOVE = 0.05
_POWER_STEPS = 4


def learn_features(view: View) -> Weights:
    """What `features` needs: nothing for a table, and else a factor for each word or number.

    Those that are `linear` are only multiplied by it. Those that are `apart` are too few to be reduced.
    """

    def build() -> Weights:
        x = view.features
        table, bags = (
            np.isin(range(x.shape[1]), view.columns(each)) for each in (Content.TABLE, Content.BAG)
        )
        counts, negatives = (np.asarray(mask.sum(axis=0)) for mask in (x != 0, x < 0))
        # The reader centres all but words and flags.
        numbers = table | (~bags & (negatives > 0) & (2 * counts > len(view)))
        factors = np.where(
            numbers, max(int(numbers.sum()), _ENOUGH_NUMBERS) ** -0.5, rarity(counts, len(view))
        )
        factors[bags] = max(len(view.runs(Content.BAG)), 1) ** -0.5
        apart = numbers if (numbers & ~table).sum() <= DIRECTIONS else table
        return {"factors": factors.astype(np.float32), "linear": numbers | bags, "apart": apart}

    return {} if view.is_table else view.keep("features' weights", build)


def features(weights: Weights, view: View) -> Matrix:
    """(n, d). Counts of words among them are weighted by TF-IDF, in rows of unit length."""

    def build() -> Matrix:
        x, linear = view.features, weights["linear"]
        if linear.all():
            return _scaled_columns(x, weights["factors"])
        words = _with_values(x, lambda values: np.copysign(np.log1p(np.abs(values)), values))
        words = unit_rows(_scaled_columns(words, weights["factors"] * ~linear))
        return words + _scaled_columns(x, weights["factors"] * linear) if linear.any() else words

    return view.keep("weighted features", build) if "factors" in weights else view.features


def learn(name: str, view: View) -> Weights:
    """The weights of a block, with those of the blocks that it is made from."""

    def build() -> Weights:
        weights = dict(_LEARNERS[name](view))
        raw = _raw(name, weights, view)
        spread = np.sqrt(raw.var(axis=0, dtype=float).sum())
        scale = np.float32([1 / spread if spread > 1e-4 else 1])
        return weights | {f"{name}.mean": raw.mean(axis=0), f"{name}.scale": scale}

    return view.keep((name, "weights"), build)


def block(name: str, weights: Weights, view: View, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Its rows for some nodes. On the training graph it is centred, with a total variance of 1."""
    return (_raw(name, weights, view)[nodes] - weights[f"{name}.mean"]) * weights[f"{name}.scale"]


def anchoring(weights: Weights, view: View) -> sparse.csr_array:
    """(n, training nodes) with a 1 where a node is that one."""
    anchors = weights["anchors"]
    present = np.flatnonzero(anchors >= 0)
    entries = np.ones(len(present), np.float32), (anchors[present], present)
    return sparse.csr_array(entries, shape=(len(view), len(anchors)))


def rarity(counts: np.ndarray, total: int) -> np.ndarray:
    """The inverse document frequency."""
    return (np.log((1 + total) / (1 + counts)) + 1).astype(np.float32)


def _raw(name: str, weights: Weights, view: View) -> np.ndarray:
    return view.keep((name, "block"), lambda: _MAKERS[name](weights, view).astype(np.float32, copy=False))


def _learn_own(view: View) -> Weights:
    """For wide features, the leading principal axes, by subspace iteration on a sample of nodes."""
    if not (weights := dict(learn_features(view))):
        return {}
    rng, numbers = np.random.default_rng(0), weights["apart"]
    sample: Any = features(weights, view)[rng.permutation(len(view))[:_SAMPLED]]
    if sparse.issparse(sample) and sample.nnz > _DENSE_ABOVE * sample.shape[0] * sample.shape[1]:
        sample = sample.toarray()
    axes = rng.standard_normal((len(numbers), min(DIRECTIONS, len(view) // 2)), dtype=np.float32)
    for _ in range(2):
        scores = sample @ axes
        axes = _orthonormal(sample.T @ (scores - scores.mean(axis=0)) * ~numbers[:, None])
    return weights | {"axes": axes, "centre": (sample @ axes).mean(axis=0)}


def _own(weights: Weights, view: View) -> np.ndarray:
    x = features(weights, view)
    if "axes" not in weights:
        return _dense(x)
    words = unit_rows(x @ weights["axes"] - weights["centre"])
    return np.hstack([words, _dense(x[:, np.flatnonzero(weights["apart"])])])


def _learn_structure(view: View) -> Weights:
    return {"deviations": _structural(view).std(axis=0).clip(0.05)}


def _structural(view: View) -> np.ndarray:
    return _dense(view.features) if view.featureless else view.structure()


def _learn_embedding(view: View) -> Weights:
    """The adjacency's leading singular vectors. Degrees are raised by their mean (Qin and Rohe 2013)."""
    step = _regularised(view)
    shape = len(view), min(DIRECTIONS, len(view) // 2)
    vectors = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(_POWER_STEPS):
        vectors = _orthonormal(step @ (step @ vectors))
    return {"anchors": np.arange(len(view)), "vectors": vectors}


def _embedding(weights: Weights, view: View) -> np.ndarray:
    """One more step, which also places a new node among its neighbours."""
    return unit_rows(_regularised(view) @ (anchoring(weights, view) @ weights["vectors"]))


def _regularised(view: View) -> sparse.csr_array:
    adjacency = view.adjacency
    degrees = adjacency.sum(axis=1)
    scale = ((degrees + degrees.mean() + 1e-9) ** -0.5).astype(np.float32)
    factors = scale.repeat(np.diff(adjacency.indptr)) * scale[adjacency.indices]
    return _with_values(adjacency, lambda values: values * factors)


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    values, rotation = np.linalg.eigh((vectors.T @ vectors).astype(float))
    lengths = np.sqrt(values.clip(1e-6 * values.max() + 1e-30))
    return vectors @ (rotation / lengths).astype(np.float32)


def _with_values(x: Any, change: Callable[[np.ndarray], np.ndarray]) -> Any:
    if sparse.issparse(x):
        return sparse.csr_array((change(x.data), x.indices, x.indptr), shape=x.shape)
    return change(x)


def _scaled_columns(x: Any, factors: np.ndarray) -> Any:
    return _with_values(x, lambda values: values * (factors[x.indices] if sparse.issparse(x) else factors))


def _dense(x: Matrix) -> np.ndarray:
    return x.toarray() if isinstance(x, sparse.csr_array) else x


_LEARNERS: dict[str, Callable[[View], Weights]] = {
    "own": _learn_own,
    "near": lambda view: learn("own", view),
    "far": lambda view: learn("near", view),
    "structure": _learn_structure,
    "embedding": _learn_embedding,
}
_MAKERS: dict[str, Callable[[Weights, View], np.ndarray]] = {
    "own": _own,
    "near": lambda weights, view: view.matrix(Propagation.MEAN) @ block("own", weights, view),
    "far": lambda weights, view: view.matrix(Propagation.MEAN) @ _raw("near", weights, view),
    "structure": lambda weights, view: _structural(view) / weights["deviations"],
    "embedding": _embedding,
}
