"""Whether a partition is to be believed: would it come again, and is it more than a cut through one cloud?"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import adjusted_rand_score

from headstart.clustering.algorithms import ALGORITHMS
from headstart.clustering.geometry import Geometry
from headstart.clustering.portfolio_run import CandidatePartition, Sample
from headstart.clustering.space import Method, value_of
from headstart.report.summaries import Structure

RESAMPLES = 5
_RESAMPLED_SHARE = 0.8
# Spectral cuts of structureless data differ among draws by less than this.
_CLEAR_BELOW = 0.6


@dataclass(frozen=True)
class Stability:
    """Means over resamples: the adjusted Rand index, and each cluster's best Jaccard index (Hennig 2007)."""

    overall: float
    clusters: np.ndarray


def stability(sample: Sample, candidate: CandidatePartition, rng: np.random.Generator) -> Stability:
    """The candidate's config is run again on random four fifths of the sample."""
    (scaling, algorithm), overall, clusters = Method.from_config(candidate.config), [], []
    points, size = sample.geometry(scaling).points, max(round(_RESAMPLED_SHARE * len(sample)), 2)
    value = min(value_of(candidate.config), size)
    for _ in range(RESAMPLES):
        rows = rng.choice(len(points), size, replace=False)
        sweep = ALGORITHMS[algorithm](Geometry(points[rows], candidate.count + 1), [value])
        before = candidate.partition.labels[rows]
        after = next((partition.labels.clip(0) for _, partition in sweep), np.zeros(size, dtype=int))
        shared = np.zeros((candidate.count, after.max() + 1))
        np.add.at(shared, (before, after), 1)
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        overall.append(adjusted_rand_score(before, after))
        clusters.append((shared / either.clip(1)).max(axis=1))
    return Stability(float(np.mean(overall)), np.mean(clusters, axis=0))


def structure(sample: Sample, candidate: CandidatePartition, rng: np.random.Generator) -> Structure:
    """The reference is the lower of a Gaussian and a uniform cloud, with the data's principal variances.

    Repeated rows count once, or they would be each other's only neighbours. Where most rows are repeats, the
    values lie on a lattice, whose gaps are no structure: the columns are then also shuffled for a reference.
    """
    name = Method.from_config(candidate.config).scaling
    points = sample.geometry(name).points
    rows = _distinct(points)
    geometry, labels = Geometry(points[rows]), candidate.partition.labels[rows]
    spreads = geometry.principal.std(axis=0)
    shape = len(rows), len(spreads)
    clouds = [rng.normal(size=shape) * spreads, rng.uniform(-np.sqrt(3), np.sqrt(3), shape) * spreads]
    cuts = [(cloud, "spectral" if candidate.count < 30 else "k-means") for cloud in clouds]
    if len(rows) < len(points) / 2 and len(sample.features) > 1:
        shuffled = sample.scalings[name].points(rng.permuted(sample.cells, axis=0))
        cuts += [(shuffled[_distinct(shuffled)], algorithm) for algorithm in ("spectral", "k-means")]
    references = []
    for cloud, algorithm in cuts:
        null = Geometry(cloud, min(candidate.count + 1, 30))
        sweep = ALGORITHMS[algorithm](null, [min(candidate.count, len(cloud))])
        references += [_crossing(null, partition.labels) for _, partition in sweep]
    crossing, reference = _crossing(geometry, labels), min(references)
    return Structure(crossing, reference, clear=crossing <= _CLEAR_BELOW * reference)


def _distinct(points: np.ndarray) -> np.ndarray:
    return np.unique(points.round(9), axis=0, return_index=True)[1]


def _crossing(geometry: Geometry, labels: np.ndarray) -> float:
    outside, sizes = (labels[geometry.neighbours] != labels[:, None]).mean(axis=1), np.bincount(labels)
    return float(np.mean(np.bincount(labels, outside)[sizes > 0] / sizes[sizes > 0]))
