"""Label propagation (Zhou et al. 2004), as a model and as an input to others."""

from dataclasses import dataclass

import numpy as np

from headstart.graphs.graph import UNLABELLED
from headstart.graphs.view import View
from headstart.nn.propagation import Propagation
from headstart.supervised.learner import TrainBudget, Trained, Weights
from headstart.supervised.problem import Problem

PRIOR_WEIGHT = 1e-9
"""Just enough of the class frequencies for nodes that no label reaches."""


@dataclass(frozen=True)
class LabelPropagation:
    """Each class's share of the personalised PageRank mass that reaches a node from the known labels."""

    steps: int = 10
    restart: float = 0.2

    def train(self, problem: Problem, sitting: TrainBudget) -> Trained:
        validation = [
            self.predict(known_labels(problem, train), problem.view)[held_out]
            for train, held_out in problem.folds
        ]
        return Trained(known_labels(problem, problem.trained_on), np.concatenate(validation))

    def retrain(self, problem: Problem, weights: Weights, steps: int, sitting: TrainBudget) -> Weights:
        return known_labels(problem, problem.labelled)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        matrix = view.matrix(Propagation.CLOSED_SYMMETRIC)
        mass = start = seeds(weights)
        for _ in range(self.steps):
            mass = (1 - self.restart) * (matrix @ mass) + self.restart * start
        mass += PRIOR_WEIGHT * weights["prior"]
        return mass / mass.sum(axis=1, keepdims=True)


def known_labels(problem: Problem, nodes: np.ndarray) -> Weights:
    """The weights of a model that takes these nodes' labels as input."""
    labels = np.full_like(problem.labels, UNLABELLED)
    labels[nodes] = problem.labels[nodes]
    counts = np.bincount(labels[nodes], minlength=len(problem.classes))
    return {"labels": labels, "prior": (counts / counts.sum()).astype(np.float32)}


def seeds(weights: Weights) -> np.ndarray:
    """(n, k) one-hot labels, scaled so that a large class does not flood its neighbours."""
    prior = weights["prior"]
    return (weights["labels"][:, None] == np.arange(len(prior))) / np.sqrt(np.where(prior > 0, prior, 1))


def hints(weights: Weights, view: View) -> np.ndarray:
    """(n, 3k) class shares, less the even share, of the labels one hop, two hops and further away.

    They are shares, so they keep their scale when a model is later given more labels.
    """
    step = view.matrix(Propagation.MEAN)
    near = step @ seeds(weights)
    second = step @ near
    far = LabelPropagation().predict(weights, view)
    blocks = [mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-12) for mass in (near, second, far)]
    return np.hstack([block - block.mean(axis=1, keepdims=True) for block in blocks], dtype=np.float32)


def training_hints(weights: Weights, view: View, parts: int = 10) -> np.ndarray:
    """`hints` in which no node sees its own label: each part of the known nodes is hidden from itself.

    A label comes back to its node after two hops, and a model that learnt from that would fail on
    every node without one. Each part takes a propagation, so the result is kept for later trials.
    """
    return view.keep(
        ("hints", parts, weights["labels"].tobytes()), lambda: _cross_fitted(weights, view, parts)
    )


def _cross_fitted(weights: Weights, view: View, parts: int) -> np.ndarray:
    known, result = np.flatnonzero(weights["labels"] != UNLABELLED), hints(weights, view)
    # Dealt class by class, so that what is hidden says nothing about a node's class.
    known = known[np.argsort(weights["labels"][known], kind="stable")]
    for start in range(min(parts, len(known))):
        hidden, labels = known[start::parts], weights["labels"].copy()
        labels[hidden] = UNLABELLED
        result[hidden] = hints({**weights, "labels": labels}, view)[hidden]
    return result
