"""Known labels spread over the edges, as input to a model."""

import numpy as np

from headstart.graphs.view import View
from headstart.nn.propagation import Propagation
from headstart.supervised.target import Known

PRIOR_WEIGHT = 1e-9
"""Just enough of the prior for nodes that no label reaches."""
HINT_GAIN = 4.0
"""Hints are mostly below 1, and must move a network by several units before it learns features by heart."""


def seeds(view: View) -> np.ndarray:
    """(n, k + 1) each known label times a weight, and that weight. No large class floods its neighbours."""
    known = view.known
    weights = known.target.balance(known.encoded, known.prior)[:, None]
    result = np.zeros((len(view), known.target.width + 1), np.float32)
    result[view.examples.nodes[known.rows]] = np.hstack([weights * known.encoded, weights])
    return result


def pagerank(view: View, start: np.ndarray, steps: int = 10, restart: float = 0.2) -> np.ndarray:
    """The personalised PageRank mass that reaches each node from each column of `start`."""
    matrix, mass = view.matrix(Propagation.CLOSED_SYMMETRIC), start
    for _ in range(steps):
        mass = (1 - restart) * (matrix @ mass) + restart * start
    return mass


def mean_label(mass: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """From seeds that have been spread."""
    return (mass[:, :-1] + PRIOR_WEIGHT * prior) / (mass[:, -1:] + np.float32(PRIOR_WEIGHT))


def hints(view: View) -> np.ndarray:
    """(m, 3k) from the mean labels one hop, two hops and further away.

    They are means, so they keep their scale when a model is later given more labels.
    """
    known = view.known
    if "hints" not in known.kept:
        step, start = view.matrix(Propagation.MEAN), seeds(view)
        near = step @ start
        blocks = []
        for mass in map(view.examples.readout, (near, step @ near)):
            means = mass[:, :-1] / mass[:, -1:].clip(1e-12)
            blocks.append(known.target.hints(means, known.prior) * (mass[:, -1:] > 0))
        far = mean_label(view.examples.readout(pagerank(view, start)), known.prior)
        known.kept["hints"] = np.hstack([*blocks, known.target.hints(far, known.prior)], dtype=np.float32)
    return known.kept["hints"]


def training_hints(view: View, parts: int = 10) -> np.ndarray:
    """`hints` in which no node sees its own label: each part of the known ones is hidden from itself.

    A label comes back to its node after two hops, and a model that learnt from that would fail on
    every node without one. Each part takes a propagation, so the result is kept for later trials.
    """
    return view.keep(("hints", parts, view.known.key), lambda: _cross_fitted(view, parts))


def _cross_fitted(view: View, parts: int) -> np.ndarray:
    known, result = view.known, hints(view).copy()
    target = known.target
    for part in known.dealt(parts):
        hidden, labels = known.rows[part], known.labels.copy()
        labels[hidden] = target.blank(len(hidden))
        result[hidden] = hints(view.knowing(Known(target, labels, known.prior)))[hidden]
    return result
