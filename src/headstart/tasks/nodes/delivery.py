"""What a fit hands over: the model, and predictions of which none rests on its own node's label."""

from dataclasses import replace

import numpy as np

from headstart.tasks.nodes.cross_fit import OutOfFold
from headstart.tasks.nodes.ensemble import Ensemble, blend
from headstart.tasks.nodes.graph import UNLABELLED, Graph, Part
from headstart.tasks.nodes.material import EdgeRule, Material
from headstart.tasks.nodes.model import Model
from headstart.tasks.nodes.predictions import Predictions
from headstart.tasks.nodes.problem import Problem
from headstart.tasks.nodes.split import Split
from headstart.tasks.nodes.traits import level_counts, remoteness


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
    blank = graph.examples & (graph.labels == UNLABELLED)
    # With labels hidden, the scored model lacked too much to say how many of those nodes to flag.
    comparable = refitted and not split.hidden.any()
    carried = metric.carry(threshold, held_out[blank], probabilities[blank]) if comparable else threshold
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


def _on_all_edges(ensemble: Ensemble, graph: Graph) -> np.ndarray:
    material = Material.of(graph, EdgeRule.of(graph))
    each = [member.design.learner().predict(member.model.weights, material) for member in ensemble.members]
    return blend(each, ensemble.shares)
