"""All that a search may see of a graph. Test labels are not in it, so nothing can leak them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from headstart.errors import InputError
from headstart.graphs.graph import UNLABELLED, Graph, Part
from headstart.graphs.split import Fold, Split
from headstart.graphs.view import EdgeRule, View
from headstart.machine import check_memory
from headstart.search.jobs import Job
from headstart.supervised.metrics import Metric

# The simple models and the best trials each have a probability for every node and class.
_BYTES_PER_PROBABILITY = 40


@dataclass(frozen=True, eq=False)
class Problem:
    """A graph as arrays, with its folds and its metric.

    Attributes:
        labels: (n,) indices into `classes`, for training and validation nodes; `UNLABELLED` elsewhere.
        classes: The indices, among the graph's classes, of those that have such a node.
    """

    view: View
    labels: np.ndarray
    classes: np.ndarray
    folds: tuple[Fold, ...]
    metric: Metric

    @classmethod
    def of(cls, graph: Graph, split: Split, metric: str | None) -> Self:
        _check(graph, split)
        visible = np.isin(split.parts, (Part.TRAIN, Part.VALIDATION))
        classes, indices, counts = np.unique(graph.labels[visible], return_inverse=True, return_counts=True)
        labels = np.full(len(visible), UNLABELLED)
        labels[visible] = indices
        chosen = Metric.choose(metric, counts)
        validated = np.concatenate([labels[validation] for _, validation in split.folds])
        if chosen.name != "accuracy" and len(np.unique(validated)) < 2:
            if metric or split.supplied:
                raise InputError(
                    f"The validation nodes of {graph.name} are all of one class, so {chosen.name} cannot "
                    "choose among models. Give them a second class, or pass --metric accuracy."
                )
            chosen = Metric.choose("accuracy", counts)
        return cls(
            View.from_graph(split.graph, EdgeRule.from_graph(graph)), labels, classes, split.folds, chosen
        )

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.labels != UNLABELLED)

    @property
    def trained_on(self) -> np.ndarray:
        """The nodes that train a model in any fold."""
        return np.unique(np.concatenate([train for train, _ in self.folds]))

    def class_weights(self, nodes: np.ndarray) -> np.ndarray:
        """(k,) the inverse root of each class's share of these nodes, scaled to a mean of 1 over them."""
        weights = np.maximum(np.bincount(self.labels[nodes], minlength=len(self.classes)), 1) ** -0.5
        return (weights / weights[self.labels[nodes]].mean()).astype(np.float32)

    @property
    def validated(self) -> np.ndarray:
        """The validation nodes of each fold in turn."""
        return np.concatenate([validation for _, validation in self.folds])

    @property
    def validation_labels(self) -> np.ndarray:
        return self.labels[self.validated]

    def validate(self, probabilities: np.ndarray) -> float:
        """The score of each fold's validation probabilities, taken together."""
        return self.metric.validate(self.validation_labels, probabilities)

    def translate(self, labels: np.ndarray) -> np.ndarray:
        """Labels of the graph as indices into `classes`. Other classes get indices past the end."""
        positions = np.searchsorted(self.classes, labels).clip(max=len(self.classes) - 1)
        return np.where(self.classes[positions] == labels, positions, len(self.classes) + labels)


@dataclass(frozen=True, kw_only=True)
class Refit(Job):
    """Train a scored model, which was best after `steps`, on all of `labels`."""

    weights: Mapping[str, np.ndarray]
    labels: np.ndarray
    steps: int


def in_id_order(graph: Graph) -> tuple[Graph, np.ndarray]:
    """The graph with its nodes sorted by id, and where each input node stands in it.

    Training draws random numbers node by node, so only then does the order of rows in a file not matter.
    """
    names = graph.ids.tolist()
    order = np.array(sorted(range(len(names)), key=lambda node: (len(names[node]), names[node])), dtype=int)
    if (np.diff(order) > 0).all():
        return graph, order
    edges = graph.edges[order][:, order]
    edges.sort_indices()
    split = None if graph.split is None else graph.split[order]
    columns: dict[str, Any] = {
        "ids": graph.ids[order],
        "features": graph.features[order],
        "labels": graph.labels[order],
    }
    return replace(graph, edges=edges, split=split, **columns), np.argsort(order)


def _check(graph: Graph, split: Split) -> None:
    if not graph.classes:
        candidates = graph.layout.get("label_candidates")
        remedy = f"Name their column with --label, one of: {', '.join(candidates)}." if candidates else ""
        raise InputError(
            f"{graph.name} has no labels. {remedy or 'Pass them with --labels FILE or --nodes FILE.'}"
        )
    size = f"{graph.name}, with {len(graph.ids):,} nodes and {len(graph.classes):,} classes,"
    check_memory(size, _BYTES_PER_PROBABILITY * len(graph.ids) * len(graph.classes), "Merge rare classes.")
    if len(np.unique(graph.labels[split.nodes(Part.TRAIN)])) < 2:
        raise InputError(f"The training nodes of {graph.name} need at least two classes. Check --split.")
    if not split.folds or not len(split.nodes(Part.TEST)):
        raise InputError(
            f"{graph.name} has too few labels to train, choose and score a model. "
            "Label at least three nodes of each class."
        )
