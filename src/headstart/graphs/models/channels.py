"""Channels: tables that describe each node to a linear model, each from another side. No label is used."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Content, Matrix
from headstart.graphs.models import descriptors
from headstart.graphs.view import View
from headstart.nn.propagation import Propagation
from headstart.supervised.learner import Weights
from headstart.tables.bags import unit_rows

# The blocks of `descriptors` that each kernel compares, with the share of each in a squared distance.
KERNELS = {
    "own features": {"own": 1.0},
    "structure": {"structure": 1.0},
    "features within two hops": {"own": 1 / 3, "near": 1 / 3, "far": 1 / 3},
    "spectral embedding": {"embedding": 1.0},
    "everything": {"own": 0.25, "near": 0.25, "far": 0.25, "structure": 0.125, "embedding": 0.125},
}
MOST_KEPT = 25_000_000
"""A kernel's table is kept whole if it has no more entries than this."""
_ENTRIES_AT_ONCE = 1 << 18
# Added to a squared distance. Near 0, a root would magnify rounding.
_SOFTENING = 1e-3
_QUANTILES = 0, 0.03, 0.15, 0.35, 0.65, 0.85, 0.97, 1
_COARSER, _MOST_RAMPS = (0, 2, 5, 7), 450
_SAMPLED = 20_000
_MOST_NEAR, MOST_BY_TYPE = 128, 12


@dataclass(frozen=True, eq=False)
class Kernel:
    """The table of exp(-distance) from each point to each landmark, made a few rows at a time.

    Ridge regression on it, with `norm` in the penalty, is kernel ridge regression if every labelled point is
    a landmark, and otherwise Nyström's approximation of that.
    """

    points: np.ndarray
    landmarks: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        points = self.points[rows]
        table = np.empty((len(points), len(self.landmarks)), np.float32)
        for chunk in self._chunks(len(points)):
            _similarities(points[chunk], self.landmarks, table[chunk])
        return table

    def __matmul__(self, slopes: np.ndarray) -> np.ndarray:
        return np.concatenate([self[chunk] @ slopes for chunk in self._chunks(len(self.points))])

    def _chunks(self, count: int) -> list[slice]:
        size = _ENTRIES_AT_ONCE // len(self.landmarks)
        return [slice(start, start + size) for start in range(0, count, size)]


def norm(landmarks: np.ndarray) -> np.ndarray:
    """(r, r) the kernel among the landmarks."""
    exact = landmarks.astype(float)
    return _similarities(exact, exact, np.empty((len(exact), len(exact)))).astype(np.float32)


def points(name: str, weights: Weights, view: View, rows: np.ndarray) -> np.ndarray:
    """A row for each of some examples. The mean squared distance between two is 1."""
    shares = blocks_of(name, view)
    blocks = [
        descriptors.block(block, weights, view, view.examples.nodes[rows])
        * np.float32(np.sqrt(share / sum(shares.values()) / 2))
        for block, share in shares.items()
    ]
    return np.hstack(blocks)


def blocks_of(name: str, view: View) -> dict[str, float]:
    """A graph without features has its structure in their place, which need not be compared twice."""
    absent: Sequence[str] = ("own", "near", "far") if view.featureless else ()
    return {block: share for block, share in KERNELS[name].items() if block not in absent}


def kernel_table(name: str, landmarks: np.ndarray, weights: Weights, view: View) -> np.ndarray | Kernel:
    def build() -> np.ndarray | Kernel:
        return Kernel(points(name, weights, view, np.arange(len(view.examples))), landmarks)

    if len(view.examples) * len(landmarks) > MOST_KEPT:
        return build()
    return view.keep((name, blake2b(landmarks.tobytes()).digest()), lambda: build()[:])


def knots(view: View) -> np.ndarray:
    """(q, t) quantiles of each column of the table, from least to greatest. Many columns get fewer."""

    def build() -> np.ndarray:
        sample = view.table()[np.random.default_rng(0).permutation(len(view))[:_SAMPLED]]
        found = np.quantile(sample, _QUANTILES, axis=0, method="nearest").astype(np.float32)
        return found if len(_pieces(found)[0]) <= _MOST_RAMPS else found[list(_COARSER)]

    return view.keep("knots", build)


def curves(knots: np.ndarray, view: View) -> np.ndarray:
    """The table's columns, means of some over the neighbours, and a ramp from 0 to 1 between each two knots.

    A regression on them is a curve in each column, which bends at the knots and is straight beyond them.
    """

    def build() -> np.ndarray:
        x = view.table()
        near = [view.matrix(Propagation.MEAN) @ x[:, :_MOST_NEAR], *view.means_by_type(x[:, :MOST_BY_TYPE])]
        own, (pieces, columns) = view.examples.readout(x), _pieces(knots)
        ramps = own[:, columns] - knots[pieces, columns]
        ramps /= knots[pieces + 1, columns] - knots[pieces, columns]
        return np.hstack([own, *map(view.examples.readout, near), ramps.clip(0, 1, out=ramps)])

    return view.keep("curves", build)


def curve_columns(view: View) -> int:
    """How many `curves` has."""
    width = len(view.columns(Content.TABLE))
    near = min(width, _MOST_NEAR) + len(view.typed_edges) * min(width, MOST_BY_TYPE)
    return width and width + near + len(_pieces(knots(view))[0])


def _pieces(knots: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first knot and the feature of each ramp. A feature of two values needs none."""
    widths = np.diff(knots, axis=0)
    return np.nonzero((widths > 0) & (widths < np.ptp(knots, axis=0)))


def adjacency_rows(weights: Weights, view: View) -> Matrix:
    """Each example's neighbours among the training graph's nodes, and itself, as if they were its words."""
    return view.keep("adjacency rows", partial(_adjacency_rows, weights, view))


def _adjacency_rows(weights: Weights, view: View) -> Matrix:
    rows = view.adjacency.sign() + sparse.eye_array(len(view), dtype=np.float32, format="csr")
    rows.data *= descriptors.rarity(np.diff(rows.indptr), len(view))[rows.indices]
    # Nodes that the model does not know count in the length, as those without labels did in training.
    return view.examples.readout(unit_rows(rows) @ descriptors.anchoring(weights, view))


def _similarities(points: np.ndarray, landmarks: np.ndarray, out: np.ndarray) -> np.ndarray:
    np.matmul(-2 * points, landmarks.T, out=out)
    out += np.einsum("nd,nd->n", points, points)[:, None]
    out += np.einsum("rd,rd->r", landmarks, landmarks) + _SOFTENING
    for step in np.abs, np.sqrt, np.negative, np.exp:
        step(out, out=out)
    return out
