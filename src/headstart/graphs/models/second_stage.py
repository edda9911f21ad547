"""The second stage: signals that pass known labels and first predictions over the edges.

A neighbour's prediction holds a node's label if its model has learnt from that node. So the predictions that
are given must come from a model of the view's known labels alone, and the nodes that are asked about from
outside those. Predictions here are departures from the mean label, with a row for each example.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from headstart.graphs.models.label_hints import pagerank
from headstart.graphs.view import View
from headstart.nn.propagation import Propagation

type Rows = np.ndarray | None
"""The positions of some examples, or None for all."""

_RESTART = 0.1
# The weight of a 0 in each mean: beside that of an edge, and beside the mass that usually reaches a node.
_DOUBT_NEARBY, _DOUBT_AFAR = 0.5, 0.01


def smoothed(view: View, predictions: np.ndarray, rows: Rows) -> np.ndarray:
    """The predictions after two of GCN's steps."""
    step = view.matrix(Propagation.CLOSED_SYMMETRIC)
    return _product(view, step, step @ view.examples.spread(predictions), rows)


def beliefs(view: View, predictions: np.ndarray, hops: int, rows: Rows) -> Iterator[np.ndarray]:
    """Means of the known labels, and elsewhere the predictions: after each hop, and one in each direction."""
    known, believed = view.known, predictions.copy()
    believed[known.rows] = known.encoded - known.prior
    believed, step = view.examples.spread(believed), view.matrix(Propagation.MEAN)
    if view.edges is not view.adjacency:
        for direction in Propagation.INCOMING, Propagation.OUTGOING:
            yield _product(view, view.matrix(direction), believed, rows)
    for _ in range(hops - 1):
        believed = step @ believed
        yield _at(view, believed, rows)
    yield _product(view, step, believed, rows)


def labels(view: View, steps: int, rows: Rows) -> Iterator[np.ndarray]:
    """The mean known label: among the neighbours, by so many steps of PageRank, and by each type of edge."""
    yield from _means(view, view.known.encoded - view.known.prior, steps, rows)
    yield from labels_by_type(view, rows)


def labels_by_type(view: View, rows: Rows) -> Iterator[np.ndarray]:
    """No node is its own neighbour, so these hold for the labelled ones too."""
    for edges in view.typed_edges:
        yield _mean_nearby(view, edges, view.known.encoded - view.known.prior, rows)


def residuals(view: View, predictions: np.ndarray, steps: int, rows: Rows) -> Iterator[np.ndarray]:
    """The same for the errors on labelled nodes (Jia and Benson 2020)."""
    known = view.known
    return _means(view, known.encoded - known.prior - predictions[known.rows], steps, rows)


def _means(view: View, values: np.ndarray, steps: int, rows: Rows) -> Iterator[np.ndarray]:
    yield _mean_nearby(view, view.adjacency, values, rows)
    if steps:
        nodes = view.examples.nodes[view.known.rows]
        seeds = np.zeros((len(view), values.shape[1] + 1), np.float32)
        seeds[nodes] = _counted(values)
        mass = _at(view, pagerank(view, seeds, steps, _RESTART), rows)
        yield _mean(mass, _DOUBT_AFAR * max(len(nodes), 1) / len(view))


def _mean_nearby(view: View, edges: sparse.csr_array, values: np.ndarray, rows: Rows) -> np.ndarray:
    """The edges are symmetric, so only those of the labelled nodes need be visited."""
    mass = edges[view.examples.nodes[view.known.rows]].T @ _counted(values)
    return _mean(_at(view, mass, rows), _DOUBT_NEARBY)


def _counted(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, np.ones(len(values), np.float32)])


def _mean(mass: np.ndarray, doubt: float) -> np.ndarray:
    """A mean that rests on little mass is drawn towards 0."""
    total = mass[:, -1:] + doubt
    return mass[:, :-1] / total


def _product(view: View, matrix: sparse.csr_array, x: np.ndarray, rows: Rows) -> np.ndarray:
    return view.examples.readout(matrix @ x) if rows is None else matrix[view.examples.nodes[rows]] @ x


def _at(view: View, x: np.ndarray, rows: Rows) -> np.ndarray:
    return view.examples.readout(x) if rows is None else x[view.examples.nodes[rows]]
