"""Validity indices of many partitions of one sample at once. None needs a true label."""

from functools import cached_property

import numpy as np
from scipy import sparse

from headstart.clustering import trees
from headstart.clustering.algorithms import smallest_cluster
from headstart.clustering.geometry import Geometry
from headstart.clustering.mixtures import gaussians, monomials

_PROBES = 250
_PAIRS = 10_000
_GAUSSIAN_AXES = 6


class Partitions:
    """c partitions of n points, with K clusters in all. Every index is an array (c,)."""

    def __init__(self, labels: np.ndarray) -> None:
        """`labels` is (c, n), each row using all of 0 to its greatest, which is below 256."""
        self._labels = np.ascontiguousarray(labels.T, dtype=np.uint8)
        self.counts, self.size = labels.max(axis=1).astype(int) + 1, labels.shape[1]
        self._starts = np.cumsum(self.counts) - self.counts
        self._clusters = self._labels + self._starts
        self.sizes = np.bincount(self._clusters.ravel()).astype(float)
        entries = (
            np.ones(labels.size, np.float32),
            self._clusters.ravel(),
            len(labels) * np.arange(self.size + 1),
        )
        self._members = sparse.csr_array(entries, shape=(self.size, len(self.sizes))).T

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each partition's clusters."""
        return np.add.reduceat(values, self._starts)

    def balance(self) -> dict[str, np.ndarray]:
        shares = self.sizes / self.size
        entropy = -self.total(shares * np.log(shares))
        return {
            "clusters": self.counts,
            "effective_clusters": np.exp(entropy),
            "evenness": entropy / np.log(self.counts),
            "largest": np.maximum.reduceat(shares, self._starts),
            "smallest": np.minimum.reduceat(shares, self._starts) * self.counts,
        }

    def explained(self, columns: np.ndarray) -> np.ndarray:
        """(c, d) the variance of each column that lies between clusters."""
        sums = self._members @ (columns - columns.mean(axis=0))
        return self.total(np.square(sums) / self.sizes[:, None]) / self.size

    def compactness(self, geometry: Geometry) -> dict[str, np.ndarray]:
        points, counts = geometry.points, self.counts
        explained = (self.explained(points).sum(axis=1) / (points.var(axis=0).sum() or 1)).clip(
            1e-9, 1 - 1e-9
        )
        widths = self._silhouettes(geometry)
        first, second = self._pairs
        apart = geometry.distances[first, second]
        return {
            "explained": explained,
            "calinski_harabasz": np.log(
                explained / (1 - explained) * np.maximum(self.size - counts, 1) / (counts - 1)
            ),
            "silhouette": widths.mean(axis=0),
            "low_silhouette": np.quantile(widths, 0.1, axis=0),
            "point_biserial": self._together @ ((apart.mean() - apart) / (apart.std() or 1)) / len(apart),
            "bic": self._bic(geometry),
        }

    def separation(self, geometry: Geometry) -> dict[str, np.ndarray]:
        """How many edges of the neighbour graph cross the boundaries, and how dense the points are there."""
        crossing = np.zeros(self._labels.shape, np.uint8)
        for neighbour in geometry.neighbours.T:
            crossing += self._labels != self._labels[neighbour]
        points, partitions = np.argwhere(crossing).T
        border, weights = (
            self._clusters[points, partitions],
            crossing[points, partitions] / geometry.neighbours.shape[1],
        )
        leaving = np.bincount(border, weights, len(self.sizes))
        conductance, cut = leaving / self.sizes, self.total(leaving) / self.size
        chance = 1 - self.total(np.square(self.sizes / self.size))

        reach = geometry.reaches.mean(axis=1)
        density = -np.log(reach[geometry.neighbours].mean(axis=1) + 1e-3 * reach.mean() + 1e-12)
        inside = self._members @ density / self.sizes
        # One imagined point at a third of the scale of density keeps a short border from deciding.
        valley = inside - (np.bincount(border, weights * density[points], len(inside)) + inside - 1) / (
            leaving + 1
        )
        return {
            "kept_edges": -np.log(cut / chance + 1e-3),
            "normalised_cut": -np.log(self.total(conductance) / (self.counts - 1) + 1e-3),
            "worst_cut": -np.log(np.maximum.reduceat(conductance, self._starts) + 1e-3),
            "modularity": chance - cut,
            "valley": self.total(valley * self.sizes) / self.size,
            "least_valley": np.minimum.reduceat(valley, self._starts),
        }

    def gaps(self, geometry: Geometry) -> dict[str, np.ndarray]:
        """How well each partition's number of clusters suits the spectrum and Ward's tree, or NaN."""
        eigenvalues, smallest = geometry.spectrum[0] + 1e-4, smallest_cluster(self.size)
        tree = geometry.tree("ward")
        heights = tree[trees.splits(tree, smallest), 2]
        ratios = {"eigengap": np.diff(np.log(eigenvalues))[1:], "ward_gap": -np.diff(np.log(heights))}
        return {
            name: np.append(ratio, np.nan)[np.minimum(self.counts - 2, len(ratio))]
            for name, ratio in ratios.items()
        }

    @cached_property
    def agreement(self) -> np.ndarray:
        """(c, c) adjusted Rand indices, estimated on random pairs of points."""
        together = self._together
        covariance = together @ together.T / together.shape[1] * np.outer(self._spread, self._spread)
        same = self._same.mean(axis=1)
        return covariance / ((same[:, None] + same) / 2 - np.outer(same, same)).clip(1e-9)

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        if self.size**2 <= 2 * _PAIRS:
            return np.triu_indices(self.size, 1)
        first, step = np.random.default_rng(0).integers([[0], [1]], self.size, (2, _PAIRS))
        return first, (first + step) % self.size

    @cached_property
    def _same(self) -> np.ndarray:
        return (self._labels[self._pairs[0]] == self._labels[self._pairs[1]]).T.astype(np.float32)

    @cached_property
    def _spread(self) -> np.ndarray:
        return self._same.std(axis=1).clip(1e-6)

    @cached_property
    def _together(self) -> np.ndarray:
        """(c, pairs) whether a pair shares a cluster, standardised."""
        return (self._same - self._same.mean(axis=1, keepdims=True)) / self._spread[:, None]

    def _silhouettes(self, geometry: Geometry) -> np.ndarray:
        """(p, c) for the first points. One that is alone in its cluster has 0."""
        count = min(_PROBES, self.size)
        totals = (self._members @ np.ascontiguousarray(geometry.distances[:, :count])).T
        own, probes = self._clusters[:count], np.arange(count)[:, None]
        within = totals[probes, own] / (self.sizes[own] - 1).clip(1)
        means = np.ascontiguousarray(totals / self.sizes.astype(np.float32))
        means[probes, own] = np.inf
        between = np.minimum.reduceat(means, self._starts, axis=1)
        return (self.sizes[own] > 1) * (between - within) / np.maximum(within, between).clip(1e-12)

    def _bic(self, geometry: Geometry) -> np.ndarray:
        """Per point, the penalised log-likelihood of a Gaussian for each cluster, over that of one."""
        points = geometry.principal[:, :_GAUSSIAN_AXES]
        terms, floor = (
            monomials(points / points.std(axis=0).clip(1e-9), "full"),
            np.full(points.shape[1], 1e-3),
        )
        volumes = np.linalg.slogdet(gaussians(self._members @ terms, floor)[1])[1]
        shares = self.sizes / self.size
        penalty = terms.shape[1] * (self.counts - 1) * np.log(self.size) / (2 * self.size)
        return self.total(shares * (np.log(shares) - volumes / 2)) - penalty
