"""The datasets of the `gnn` pack: real graphs at a label budget, and a few variants of them."""

import csv
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from headstart import read_graph
from headstart.graphs.split import split_nodes
from headstart.supervised.parts import Part

sys.path.append(str(Path(__file__).parents[1] / "targets"))
from task_graphs import TaskGraph, task_graphs

MOST_NODES, MOST_EDGES = 6000, 80_000
TINY = 500
SHARES = {"scarce": 0.1, "plentiful": 0.6}
FEWEST_LABELS = 60

# Graphs with features take the two label budgets in turn, as do those without, by name within families.
# Homophilous graphs without features are few, so some have theirs removed.
STRIPPED = ("cora", "amazon_photo", "citeseer_full")


@dataclass(frozen=True)
class Task:
    graph: str
    budget: str
    about: dict
    stripped: bool = False

    @property
    def name(self):
        return f"{self.graph}{'-featureless' * self.stripped}-{self.budget}"

    @property
    def size(self):
        """A rough cost, to take the cheap tasks first."""
        return min(int(self.about["nodes"]), MOST_NODES) + min(int(self.about["edges"]), MOST_EDGES) / 10

    @property
    def metric(self):
        """ROC-AUC tells two-class models apart with far less noise than accuracy."""
        others = {"regression": "r2", "multilabel": "average-precision"}
        return others.get(self.about.get("kind")) or (
            "roc-auc" if self.about["classes"] == "2" else "accuracy"
        )

    def whole(self, data):
        if self.about.get("kind") in ("regression", "multilabel"):
            source = TaskGraph(data, self.about)
            return source.read(source.labels, words=True)
        return read_graph(data / "graphs" / f"{self.graph}.npz")

    def read(self, data):
        """The graph with every label, sampled down if it is large."""
        graph = self.whole(data)
        if self.stripped:
            graph = replace(graph, features=np.empty((len(graph.ids), 0), np.float32), feature_names=())
        return sampled(replace(graph, split=None))

    def splits(self, graph):
        """The graph with a supplied split: three for a tiny one. All other labelled nodes are tested."""
        labelled = np.flatnonzero(graph.labelled)
        count = max(round(SHARES[self.budget] * len(labelled)), FEWEST_LABELS)
        for seed in range(3 if len(graph.ids) < TINY else 1):
            parts = np.where(graph.labelled, Part.TEST, Part.NONE)
            parts[np.random.default_rng(seed).choice(labelled, count, replace=False)] = Part.TRAIN
            # One fold, also where `fit` would cross-validate.
            parts[split_nodes(replace(graph, split=parts)).folds[0][1]] = Part.VALIDATION
            yield replace(graph, split=parts)


def tasks(data: Path):
    with (data / "graphs/INDEX.csv").open() as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    order = sorted(rows.values(), key=lambda row: (row["features"] == "0", row["family"], row["name"]))
    budgets = list(SHARES)
    real = [Task(row["name"], budgets[turn % 2], row) for turn, row in enumerate(order)]
    stripped = [Task(name, budgets[turn % 2], rows[name], True) for turn, name in enumerate(STRIPPED)]
    others = [Task(each.name, budgets[turn % 2], each.about) for turn, each in enumerate(task_graphs(data))]
    return sorted(real + stripped + others, key=lambda task: task.size)


def sampled(graph, most_nodes=MOST_NODES):
    """The subgraph on the nodes that random walks reach first, which keeps neighbourhoods together."""
    adjacency = graph.adjacency
    if len(graph.ids) <= most_nodes and adjacency.nnz <= 2 * MOST_EDGES:
        return graph
    rng, degrees, visits = np.random.default_rng(0), np.diff(adjacency.indptr), []
    for _ in range(40):
        walkers = rng.choice(np.flatnonzero(degrees), 20)
        for _ in range(50):
            visits.append(walkers)
            walkers = adjacency.indices[adjacency.indptr[walkers] + rng.integers(degrees[walkers])]
    nodes, first = np.unique(np.concatenate(visits), return_index=True)
    nodes = nodes[np.argsort(first)][:most_nodes]
    while adjacency[nodes][:, nodes].nnz > 2 * MOST_EDGES:
        nodes = nodes[: int(0.95 * len(nodes))]
    nodes = np.sort(nodes)
    rows = {"ids": graph.ids[nodes], "features": graph.features[nodes], "labels": graph.labels[nodes]}
    return replace(graph, edges=graph.edges[nodes][:, nodes], **rows)
