"""The six graphs of the Cross-RF paper that we hold, with its Table 1 and its stopping rules."""

import json
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from gnn_pack.graphs import sampled

from headstart import read_graph
from headstart.graphs.fit import problem_of
from headstart.graphs.models.graphsage import SageSpace
from headstart.graphs.split import split_nodes
from headstart.knowledge.domains import Choice
from headstart.knowledge.records import key
from headstart.supervised.cross_fit import cross_fit
from headstart.supervised.designs import Design
from headstart.supervised.learner import TrainBudget
from headstart.supervised.parts import Part

RESULTS = Path(__file__).parent / "results"
METRIC = "macro-f1"
NARROW = {"layers": (2, 1, 3), "width": (64, 16, 32), "weight_decay": (5e-4, 0.0, 5e-3)}
DEEP = {"layers": (2, 3), "width": (64, 128), "weight_decay": (5e-4, 0.0, 5e-5)}
SHORT, LONG = {"epochs": 200, "patience": 10}, {"epochs": 500, "patience": 20}
SMALL, MEDIUM = {"patience": 10, "seconds": 4 * 3600}, {"patience": 20, "seconds": 8 * 3600}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def append(path, row):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(row, separators=(",", ":")) + "\n")


@dataclass
class Case:
    data: Path
    name: str
    choices: dict
    settings: dict
    stopping: dict
    repeats: int
    most_nodes: int | None = None

    @cached_property
    def space(self):
        narrowed = (
            replace(p, domain=Choice(self.choices.get(p.name, p.domain.values))) for p in SageSpace.parameters
        )
        return SageSpace(parameters=tuple(narrowed))

    @cached_property
    def graph(self):
        """With a published split, or else 500 nodes to validate, 1,000 to test and the rest to train."""
        file = self.data / "graphs" / f"{self.name}.npz"
        graph = read_graph(file)
        if self.most_nodes:
            graph = sampled(graph, self.most_nodes)
        parts = np.where(graph.labels >= 0, Part.TRAIN, Part.NONE)
        if graph.split is None:
            order = np.random.default_rng(0).permutation(len(parts))
            parts[order[:500]], parts[order[500:1500]] = Part.VALIDATION, Part.TEST
        else:
            parts = np.where(graph.split == Part.NONE, parts, graph.split)
        return replace(graph, split=parts)

    @cached_property
    def trained(self):
        """Each config that has been trained, in the order in which that was done."""
        return {key(self.config(row["config"])): row for row in lines(RESULTS / f"{self.name}.jsonl")}

    def config(self, values):
        return dict(zip(self.space.domains(), values, strict=True))

    def values(self, config):
        return [config[name] for name in self.space.domains()]

    def row(self, config):
        """A config is trained once, with one seed, and all methods and repeats share it."""
        if key(config) not in self.trained:
            self.trained[key(config)] = row = {"config": self.values(config), **self._train(config)}
            append(RESULTS / f"{self.name}.jsonl", row)
        return self.trained[key(config)]

    def measure(self, config):
        return self.row(config)["validation"], self.row(config)["cost"]

    @cached_property
    def _problem(self):
        return problem_of(self.graph, split_nodes(self.graph), METRIC)

    def _train(self, config):
        problem, test = self._problem, self.graph.split == Part.TEST
        started = time.process_time()
        model, measures = cross_fit(Design(self.space, config, self.settings), problem, TrainBudget())
        labels = problem.target.recode(self.graph.labels[test], self.graph.target)
        return {
            "validation": round(measures.score, 5),
            "test": round(problem.metric.score(problem.target, labels, model.predictions[test]), 5),
            "cost": round(time.process_time() - started, 3),
            "steps": measures.steps,
            "parameters": measures.parameters,
        }


def cases(data):
    return [
        Case(data, "cora", NARROW, SHORT, SMALL, repeats=10),
        Case(data, "citeseer", NARROW, SHORT, SMALL, repeats=10),
        Case(data, "squirrel", NARROW | {"width": (64, 32, 128)}, LONG, SMALL, repeats=1),
        Case(data, "pubmed", NARROW, SHORT, MEDIUM, repeats=1),
        Case(data, "dblp", DEEP, LONG, MEDIUM, repeats=1),
        # One config takes about a minute on the whole graph, and one repeat of the study three hours.
        Case(data, "amazon_computers", DEEP, LONG, MEDIUM, repeats=1, most_nodes=3000),
    ]
