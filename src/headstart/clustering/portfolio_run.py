"""Running a portfolio of methods on a sample of the rows."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.clustering import algorithms
from headstart.clustering.algorithms import Partition
from headstart.clustering.geometry import EIGENVECTORS, Geometry
from headstart.clustering.options import MOST_CLUSTERS
from headstart.clustering.relations import unrelated
from headstart.clustering.scalings import Scaling
from headstart.clustering.space import ALGORITHMS, Method, value_of
from headstart.knowledge.records import Config, Status
from headstart.runs.folder import part
from headstart.search.jobs import Job, Outcome, Report
from headstart.tables.encoders import Feature

# Unless they are asked for, clusters are not made smaller than this on average.
_ROWS_PER_CLUSTER = 6


@dataclass(frozen=True, eq=False)
class CandidatePartition:
    """`partition.labels` are 0 to `count` - 1. `cost` is its share of its method's seconds."""

    config: Config
    partition: Partition
    cost: float

    @property
    def count(self) -> int:
        return int(self.partition.labels.max()) + 1

    @property
    def coverage(self) -> float:
        return 1.0 if self.partition.covered is None else float(self.partition.covered.mean())


class Sample:
    """Some rows' cells, with each scaling and its geometry made when first needed.

    `wanted` are numbers of clusters to try beside the usual ones. `kept` columns count even if unrelated.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        cells: np.ndarray,
        wanted: Sequence[int] = (),
        kept: Sequence[str] = (),
    ) -> None:
        self.features, self.cells, self.wanted = features, cells, wanted
        self.unrelated = unrelated(features, cells) & [feature.name not in kept for feature in features]
        self.scalings: dict[str, Scaling] = {}
        self.geometries: dict[str, Geometry] = {}

    def __len__(self) -> int:
        return len(self.cells)

    def geometry(self, name: str) -> Geometry:
        if name not in self.scalings:
            self.scalings[name] = Scaling.fit(name, self.features, self.cells, self.unrelated)
            eigenvectors = max([EIGENVECTORS, *(count + 1 for count in self.wanted if count <= 60)])
            self.geometries[name] = Geometry(self.scalings[name].points(self.cells), eigenvectors)
        return self.geometries[name]

    def run(self, method: Method) -> Iterator[CandidatePartition]:
        """The method's partitions that have at least two clusters."""
        started, (parameter, values, _) = time.process_time(), ALGORITHMS[method.algorithm]
        if parameter == "k":
            usual = [
                count
                for count in values
                if count <= max(len(self) // _ROWS_PER_CLUSTER, min(len(self) // 2, 4), 2)
            ]
            values = sorted({*usual, *(count for count in self.wanted if count <= len(self))})
        sweep = list(algorithms.ALGORITHMS[method.algorithm](self.geometry(method.scaling), values))
        cost = (time.process_time() - started) / max(len(sweep), 1)
        for value, partition in sweep:
            used, labels = np.unique(partition.labels, return_inverse=True)
            if 2 <= len(used) <= MOST_CLUSTERS:
                yield CandidatePartition(
                    method.config(value), Partition(labels, partition.covered, partition.rule), cost
                )


class PortfolioRunner:
    """An `Evaluator` whose job is a method. Its outcome has no score, and holds the method's partitions."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def __call__(self, job: Job, report: Report) -> Outcome:
        arrays: dict[str, np.ndarray] = {}
        for number, found in enumerate(self._sample.run(Method.from_config(job.config))):
            partition, rule = found.partition, {f"rule/{name}": x for name, x in found.partition.rule.items()}
            parts = {
                "value": value_of(found.config),
                "cost": found.cost,
                "labels": partition.labels,
                "covered": partition.covered,
            }
            arrays |= {
                f"{number}/{name}": np.asarray(x) for name, x in (parts | rule).items() if x is not None
            }
        return Outcome(status=Status.COMPLETE, arrays=arrays)


def candidates_of(method: Method, outcome: Outcome) -> Iterator[CandidatePartition]:
    for number in itertools.count():
        if not (found := part(outcome.arrays, f"{number}/")):
            return
        partition = Partition(found["labels"], found.get("covered"), part(found, "rule/"))
        yield CandidatePartition(method.config(found["value"].item()), partition, found["cost"].item())
