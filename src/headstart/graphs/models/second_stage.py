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


def nearby_labels(view: View, rows: Rows) -> np.ndarray:
    """The mean label of the neighbours, with the mean of all as one more."""
    known = view.known
    return _mean(_among_neighbours(view, known.encoded - known.prior, rows), 1)


def residuals(view: View, predictions: np.ndarray, steps: int, rows: Rows) -> Iterator[np.ndarray]:
    """The mean error on labelled nodes (Jia and Benson 2020): among the neighbours, and by PageRank."""
    known = view.known
    errors = known.encoded - known.prior - predictions[known.rows]
    yield _mean(_among_neighbours(view, errors, rows), 0.5)
    if steps:
        seeds = np.zeros((len(view), errors.shape[1] + 1), np.float32)
        seeds[view.examples.nodes[known.rows]] = _counted(errors)
        doubt = 0.01 * max(len(known.rows), 1) / len(view)
        yield _mean(_at(view, pagerank(view, seeds, steps, _RESTART), rows), doubt)


def _among_neighbours(view: View, values: np.ndarray, rows: Rows) -> np.ndarray:
    """The sum of the labelled neighbours' values, and their weight. Only their edges are visited."""
    edges = view.adjacency[view.examples.nodes[view.known.rows]]
    return _at(view, edges.T @ _counted(values), rows)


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
