"""What a fit hands over: the model, and predictions of which none rests on its own node's label."""

from dataclasses import replace

import numpy as np
from scipy import special

from headstart.graphs.graph import UNLABELLED, Graph, Part
from headstart.graphs.model import Model
from headstart.graphs.split import Split
from headstart.graphs.traits import level_counts, remoteness
from headstart.graphs.view import EdgeRule, View
from headstart.supervised.cross_fit import OutOfFold
from headstart.supervised.ensemble import Ensemble, blend
from headstart.supervised.metrics import Metric
from headstart.supervised.predictions import Predictions
from headstart.supervised.problem import Problem

_FAR_IN_LOG_ODDS = 2.0


def deliver(
    graph: Graph,
    problem: Problem,
    split: Split,
    scored: Ensemble,
    delivered: Ensemble,
    out_of_fold: OutOfFold,
) -> tuple[Model, Predictions]:
    """The delivered ensemble as a model, and a prediction for every node.

    Unlabelled nodes get the delivered ensemble's, held-out nodes the scored ensemble's, and training nodes
    theirs out of fold. Each of the three decides by its own cut-off.
    """
    metric = problem.metric
    held_out = scored.probabilities
    held_out[problem.validated] = scored.validation
    threshold = metric.threshold(problem.validation_labels, scored.validation)
    probabilities = delivered.probabilities if split.graph is graph else _on_all_edges(delivered, graph)
    parts = np.where(split.hidden, Part.TRAIN, split.parts)

    refitted = any(member.refitted for member in delivered.members)
    carried = _carried(metric, threshold, split, held_out, probabilities) if refitted else threshold
    model = Model.of(delivered, graph, problem, carried, split.used * Part.TRAIN if refitted else split.parts)
    tested = remoteness(split.graph, split.parts == Part.TRAIN)[split.parts == Part.TEST]
    model = replace(model, tested_remoteness=level_counts(tested).tolist())

    predicted = metric.decide(probabilities, carried)
    probabilities[split.used] = held_out[split.used]
    predicted[split.used] = metric.decide(held_out[split.used], threshold)
    probabilities[out_of_fold.nodes] = out_of_fold.probabilities
    predicted[out_of_fold.nodes] = out_of_fold.predicted
    predictions = Predictions(
        classes=model.classes, ids=graph.ids, probabilities=probabilities, predicted=predicted, parts=parts
    )
    return model, predictions


def _carried(
    metric: Metric, threshold: float | None, split: Split, before: np.ndarray, after: np.ndarray
) -> float | None:
    """The cut-off at which the refitted model flags as many unlabelled nodes as the scored one did.

    If it had labels hidden and the cut-off must move far, the new labels changed its mind, not its scale.
    """
    blank = split.graph.examples & (split.graph.labels == UNLABELLED)
    carried = metric.carry(threshold, before[blank], after[blank])
    if threshold is None or carried is None or not split.hidden.any():
        return carried
    return carried if abs(special.logit(carried) - special.logit(threshold)) < _FAR_IN_LOG_ODDS else threshold


def _on_all_edges(ensemble: Ensemble, graph: Graph) -> np.ndarray:
    view = View.from_graph(graph, EdgeRule.from_graph(graph))
    each = [member.design.learner().predict(member.model.weights, view) for member in ensemble.members]
    return blend(each, ensemble.shares)
