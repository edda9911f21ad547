"""Putting any rows into the clusters that were found on a sample."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from headstart import machine
from headstart.clustering.algorithms import scores
from headstart.clustering.portfolio_run import CandidatePartition, Sample
from headstart.clustering.scalings import Scaling
from headstart.clustering.space import Method
from headstart.knowledge.records import Config

NOISE = -1
_VOTERS = 10
_SHARPNESS = 6
# In more dimensions a tree is slower than comparing a row with the whole sample.
_TREE_UP_TO = 5
# A row is noise if it is this many times farther from the clusters than their own points are from each other.
_NOISE_REACH = 3
# The partition was ranked with every row in a cluster, so no more than this share may leave.
_MOST_NOISE = 0.05
_CELLS_AT_A_TIME = 1 << 22


@dataclass(frozen=True, eq=False)
class Assignment:
    """k-means and mixtures have their own `rule`. For the rest it holds the sample, whose nearest rows vote.

    A vote weighs (the nearest distance / its own) ** 6. In few dimensions the nearest row so decides, and in
    many, where all are about as far, the majority. `numbers` gives each cluster the number that users see.
    """

    config: Config
    scaling: Scaling
    rule: Mapping[str, np.ndarray]
    numbers: np.ndarray

    @classmethod
    def from_partition(cls, candidate: CandidatePartition, sample: Sample) -> Self:
        (name, algorithm), partition = Method.from_config(candidate.config), candidate.partition
        geometry, rule = sample.geometry(name), dict(partition.rule)
        if not rule:
            rule = {"points": geometry.points, "labels": partition.labels}
        if algorithm in ("dbscan", "hdbscan"):
            own = _NOISE_REACH * np.quantile(geometry.reaches[partition.covered, -1], 0.99)
            reach = max(own, np.quantile(geometry.distances[partition.covered].min(axis=0), 1 - _MOST_NOISE))
            rule |= {"covered": np.asarray(partition.covered), "reach": np.array(reach or np.inf)}
        return cls(candidate.config, sample.scalings[name], rule, np.arange(candidate.count))

    def labels(self, cells: np.ndarray) -> np.ndarray:
        """(n,) in time linear in n. A row with no value at all is noise."""
        step = max(_CELLS_AT_A_TIME // max(len(self.scaling.centre), 100), 1)
        found = np.empty(len(cells), dtype=int)
        for start in range(0, len(cells), step):
            rows = cells[start : start + step]
            points = self.scaling.points(rows)
            if "points" in self.rule:
                # This search of neighbours is the only step that gains from more cores.
                with machine.threads_for(len(cells)):
                    labels = self._vote(points)
            else:
                labels = scores(self.rule, points).argmax(axis=1)
            found[start : start + step] = np.where(np.isnan(rows).all(axis=1), NOISE, labels)
        return np.append(self.numbers, NOISE)[found]

    def by_size(self, labels: np.ndarray) -> tuple[Self, np.ndarray]:
        """Itself and these labels of its own, with the clusters numbered from the largest down."""
        sizes = np.bincount(labels[labels != NOISE], minlength=len(self.numbers))
        places = np.where(sizes > 0, np.argsort(np.argsort(-sizes, kind="stable")), NOISE)
        return replace(self, numbers=places[self.numbers]), np.append(places, NOISE)[labels]

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            **vars(self.scaling),
            "numbers": self.numbers,
            **{f"rule/{n}": x for n, x in self.rule.items()},
        }

    @classmethod
    def restore(cls, config: Config, arrays: Mapping[str, np.ndarray]) -> Self:
        rule = {
            name.removeprefix("rule/"): array for name, array in arrays.items() if name.startswith("rule/")
        }
        return cls(
            config, Scaling(*(arrays[field.name] for field in fields(Scaling))), rule, arrays["numbers"]
        )

    def _vote(self, points: np.ndarray) -> np.ndarray:
        known = self.rule["points"]
        search = "kd_tree" if known.shape[1] <= _TREE_UP_TO else "brute"
        distances, voters = (
            NearestNeighbors(n_neighbors=min(_VOTERS, len(known)), algorithm=search)
            .fit(known)
            .kneighbors(points)
        )
        weights, choices = (
            ((distances[:, :1] + 1e-9) / (distances + 1e-9)) ** _SHARPNESS,
            self.rule["labels"][voters],
        )
        votes = np.zeros((len(points), len(self.numbers)))
        np.add.at(votes, (np.arange(len(points))[:, None], choices), weights)
        labels = votes.argmax(axis=1)
        if "reach" in self.rule:
            near = (self.rule["covered"][voters] & (distances <= self.rule["reach"])).any(axis=1)
            doubtful = np.flatnonzero(~near)
            if len(doubtful):
                held = NearestNeighbors(n_neighbors=1).fit(known[self.rule["covered"]])
                labels[doubtful[held.kneighbors(points[doubtful])[0][:, 0] > self.rule["reach"]]] = NOISE
        return labels
