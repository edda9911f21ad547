"""Each design's out-of-fold predictions on each task, kept so that searches can be replayed."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import numpy as np

from headstart.graphs.catalogue import GNN
from headstart.graphs.fit import problem_of
from headstart.graphs.footprint import Footprint
from headstart.graphs.split import split_nodes
from headstart.knowledge.records import key
from headstart.supervised.contribution import Appraiser
from headstart.supervised.cross_fit import cross_fit
from headstart.supervised.ensemble import Candidate
from headstart.supervised.learner import TrainBudget
from headstart.supervised.parts import Part

HERE = Path(__file__).parent
# Predictions are kept for a sample of the test nodes.
MOST_TESTED, FEWEST_TESTED, MOST_CELLS = 4000, 1000, 24_000
# As in a fit of 20 s.
BASE_SECONDS = 4


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


CONFIGS = [GNN.canonical(config) for config in lines(HERE / "configs.jsonl")]


@dataclass(frozen=True)
class Cache:
    """That of one task."""

    task: object

    @property
    def folder(self):
        return HERE / "cache" / self.task.name

    @cached_property
    def graph(self):
        return self.task.read()

    @cached_property
    def problem(self):
        return problem_of(self.graph, split_nodes(self.graph), self.task.metric)

    @cached_property
    def test(self):
        problem, graph = self.problem, self.graph
        count = np.clip(MOST_CELLS // problem.target.width, FEWEST_TESTED, MOST_TESTED)
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(graph.split == Part.TEST))[:count])
        return problem.validating(rows, problem.target.recode(graph.labels, graph.target))

    @cached_property
    def base(self):
        """What the models in closed form found, and the last one's predictions for both sides."""
        problem = self.problem
        offered = Footprint.from_problem(problem).simple_designs(BASE_SECONDS)
        designs = [design for design in offered if design.family.closed_form]
        simple = [Candidate(each, cross_fit(each, problem, TrainBudget())[0], None, 0, 1) for each in designs]
        model = simple[-1].model
        problem.view.release()
        findings = Appraiser(problem, model.validation).findings(simple)
        return findings, model.validation, model.predictions[self.test.rows]

    @property
    def is_complete(self):
        return all(map(self.has, CONFIGS))

    def has(self, config):
        return self._file(config).exists()

    def write(self, config, model, measures):
        """Without a model, only the measures. Scores keep more in half precision than probabilities would."""
        sides = {"validation": model.validation, "test": model.predictions[self.test.rows]} if model else {}
        scores = {name: self.problem.target.unlink(each).astype(np.float16) for name, each in sides.items()}
        np.savez_compressed(partial := self.folder / "partial.npz", measures=json.dumps(measures), **scores)
        partial.rename(self._file(config))

    def read(self, config):
        """The measures, and the predictions for the validation nodes and the test nodes if there are any."""
        with np.load(self._file(config)) as file:
            sides = [name for name in ("validation", "test") if name in file]
            predictions = [self.problem.target.link(file[name].astype(np.float32)) for name in sides]
            return json.loads(str(file["measures"])), *predictions

    def _file(self, config):
        return self.folder / f"{blake2b(key(config).encode(), digest_size=6).hexdigest()}.npz"
