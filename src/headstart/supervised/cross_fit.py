"""Predictions for the nodes that trained a model, from models that did not see them."""

from dataclasses import dataclass, replace

import numpy as np

from headstart.graphs.graph import UNLABELLED
from headstart.search.jobs import shares
from headstart.supervised.ensemble import Ensemble
from headstart.supervised.learner import TrainBudget
from headstart.supervised.problem import Problem

FOLDS = 3


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Some nodes with their probabilities and predicted classes, and the models that gave them."""

    nodes: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray
    models: tuple[str, ...]
    validation_score: float


def cross_fit(problem: Problem, ensemble: Ensemble, leaders: np.ndarray, deadline: float) -> OutOfFold:
    """For the training nodes that no fold validates. The members, simple models, are fitted anew.

    Nodes with one leader are in one fold. Folds do not depend on the labels.
    """
    nodes = np.setdiff1d(problem.trained_on, problem.validated)
    groups, group_of = np.unique(leaders[nodes], return_inverse=True)
    fold_of = np.random.default_rng(0).permutation(len(groups))[group_of] % FOLDS
    probabilities = np.zeros((len(nodes), len(problem.classes)), dtype=np.float32)
    members = list(zip(ensemble.members, ensemble.shares, strict=True))
    fits = [(fold, *member) for fold in np.unique(fold_of) for member in members]
    for (fold, member, share), until in shares(fits, deadline):
        held_out = nodes[fold_of == fold]
        labels = problem.labels.copy()
        labels[held_out] = UNLABELLED
        learner = member.design.learner()
        weights = learner.retrain(replace(problem, labels=labels), {}, member.best_step, TrainBudget(until))
        probabilities[fold_of == fold] += share * learner.predict(weights, problem.view)[held_out]
    threshold = problem.metric.threshold(problem.validation_labels, ensemble.validation)
    models = tuple(member.design.description for member in ensemble.members) if len(nodes) else ()
    predicted = problem.metric.decide(probabilities, threshold)
    return OutOfFold(nodes, probabilities, predicted, models, problem.validate(ensemble.validation))
