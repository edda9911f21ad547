"""The sampled rows on a plane, for the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from headstart.clustering.portfolio_run import CandidatePartition, Sample
from headstart.clustering.space import Method


@dataclass(frozen=True, eq=False)
class Map:
    """(n, 2) `points`, the share of the variance that they show, and their labels under each assignment.

    The axes are principal components, which unlike a learnt embedding make up no gaps between the clusters.
    """

    points: np.ndarray
    variance: float
    labels: Sequence[np.ndarray]

    @classmethod
    def from_sample(cls, sample: Sample, winner: CandidatePartition, labels: Sequence[np.ndarray]) -> Self:
        components = sample.geometry(Method.from_config(winner.config).scaling).principal
        variances = components.var(axis=0)
        points = np.column_stack([components, np.zeros(len(components))])[:, :2]
        return cls(points, float(variances[:2].sum() / (variances.sum() or 1)), labels)
