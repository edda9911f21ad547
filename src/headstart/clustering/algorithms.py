"""The clustering algorithms. Each gives a sweep of partitions, because its settings share most work."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.exceptions import ConvergenceWarning

from headstart.clustering import trees
from headstart.clustering.geometry import Geometry
from headstart.clustering.mixtures import fit_mixture, monomials

CORE = 5
_MIXTURE_AXES = 12


@dataclass(frozen=True, eq=False)
class Partition:
    """`labels`, (n,), has every point in a cluster. `covered` are those that the algorithm put there itself.

    `rule` holds the arrays by which it assigns new points, if it has a rule of its own.
    """

    labels: np.ndarray
    covered: np.ndarray | None = None
    rule: Mapping[str, np.ndarray] = field(default_factory=dict)


Sweep = Iterator[tuple[Any, Partition]]
"""Each value of the algorithm's one parameter that gave a partition, with that partition."""


def smallest_cluster(size: int) -> int:
    return max(size // 200, min(size // 15, 4), 1)


def scores(rule: Mapping[str, np.ndarray], points: np.ndarray) -> np.ndarray:
    """(n, k) under a partition's own rule. A point belongs where its score is greatest."""
    if "centres" in rule:
        return points @ rule["centres"].T - np.square(rule["centres"]).sum(axis=1) / 2
    if "axes" in rule:
        return monomials(points @ rule["axes"], "full") @ rule["coefficients"].T
    return monomials(points, "diagonal") @ rule["coefficients"].T


def _linkage(geometry: Geometry, counts: Sequence[int], linkage: str, core: int = 1) -> Sweep:
    cuts = trees.cuts(geometry.tree(linkage, min(core, len(geometry) // 10)), smallest_cluster(len(geometry)))
    for count, labels in enumerate(islice(cuts, max(counts) - 1), 2):
        if count in counts:
            yield count, Partition(geometry.joined(labels), labels >= 0)


def _k_means(geometry: Geometry, counts: Sequence[int]) -> Sweep:
    """Ward's partition is a better start than k-means++ when clusters are many, and needs no seed."""
    if new := [count for count in counts if count not in geometry.centres]:
        starts, points = dict(_linkage(geometry, new, "ward")), geometry.points
        for count in new:
            start: Any = "k-means++"
            if count in starts:
                members = starts[count].labels == np.arange(count)[:, None]
                start = members @ points / members.sum(axis=1, keepdims=True)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Of repeated points.
                fitted = KMeans(count, init=start, n_init=1, max_iter=50, random_state=0).fit(points)
            geometry.centres[count] = fitted.cluster_centers_
    for count in counts:
        yield count, _by_rule({"centres": geometry.centres[count]}, geometry)


def _mixture(geometry: Geometry, counts: Sequence[int], covariance: str) -> Sweep:
    points, rule = geometry.points, {}
    if covariance != "diagonal":
        # Full covariances are fitted on the leading principal axes, as many as the points can support.
        axes = np.linalg.eigh(points.T @ points)[1][:, ::-1][
            :, : np.clip(len(points) // 15, 2, _MIXTURE_AXES)
        ]
        points, rule = points @ axes, {"axes": axes}
    # The floor keeps a component from collapsing on repeated values.
    share = 0.02 if covariance == "diagonal" else 1e-3
    terms, floor = (
        monomials(points, covariance),
        share * np.minimum(points.var(axis=0), points.var(axis=0).mean()) + 1e-6,
    )
    for count, start in _k_means(geometry, counts):
        yield (
            count,
            _by_rule(rule | {"coefficients": fit_mixture(terms, start.labels, covariance, floor)}, geometry),
        )


def _spectral(geometry: Geometry, counts: Sequence[int]) -> Sweep:
    """Clusters are read off the eigenvectors by pivoted QR (Damle, Minden and Ying 2019)."""
    vectors = geometry.spectrum[1]
    for count in (count for count in counts if count <= vectors.shape[1]):
        leading = vectors[:, :count]
        left, _, right = np.linalg.svd(leading[linalg.qr(leading.T, mode="r", pivoting=True)[1][:count]].T)
        yield count, Partition(np.abs(leading @ left @ right).argmax(axis=1))


def _hdbscan(geometry: Geometry, shares: Sequence[float]) -> Sweep:
    for share in shares:
        size = max(round(share * len(geometry)), 3)
        if 2 * size <= len(geometry):
            options = {"min_samples": min(size, 2 * CORE), "metric": "precomputed", "copy": False}
            labels = HDBSCAN(size, **options).fit_predict(
                np.maximum(geometry.distances, geometry.distances.T, dtype=float)
            )
            yield share, Partition(geometry.joined(labels), labels >= 0)


def _dbscan(geometry: Geometry, shares: Sequence[float]) -> Sweep:
    """The radius is that at which a share of the points are core points. Tiny clusters count as noise."""
    for share in shares if len(geometry) >= 10 * CORE else ():
        labels = trees.dbscan(geometry, float(np.quantile(geometry.core_distances(CORE), share)), CORE)
        labels[np.bincount(labels + 1)[labels + 1] < 2 * smallest_cluster(len(geometry))] = -1
        yield share, Partition(geometry.joined(labels), labels >= 0)


def _by_rule(rule: Mapping[str, np.ndarray], geometry: Geometry) -> Partition:
    """Components that win no point are dropped, so that the labels index the rule."""
    used, labels = np.unique(scores(rule, geometry.points).argmax(axis=1), return_inverse=True)
    return Partition(
        labels, rule={name: array if name == "axes" else array[used] for name, array in rule.items()}
    )


ALGORITHMS: dict[str, Callable[[Geometry, Any], Sweep]] = {
    "k-means": _k_means,
    **{f"{kind} mixture": partial(_mixture, covariance=kind) for kind in ("full", "shared", "diagonal")},
    "spectral": _spectral,
    "ward linkage": partial(_linkage, linkage="ward"),
    "average linkage": partial(_linkage, linkage="average"),
    "single linkage": partial(_linkage, linkage="single", core=CORE),
    "dbscan": _dbscan,
    "hdbscan": _hdbscan,
}
