"""What several algorithms need of one sample of points, computed once. O(n^2) in the sample's size."""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.cluster import hierarchy
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform

NEIGHBOURS = 10
EIGENVECTORS = 22
# Up to this size a dense eigensolver is the quicker. Up to this dimension a factorisation stays sparse.
_DENSE_UP_TO = 400
_FLAT_UP_TO = 4


class Geometry:
    """`centres` keeps those of k-means for each k, from which the mixtures start."""

    def __init__(self, points: np.ndarray, eigenvectors: int = EIGENVECTORS) -> None:
        self.points, self._eigenvectors = points, min(eigenvectors, len(points))
        self._trees: dict[tuple[str, int], np.ndarray] = {}
        self.centres: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def distances(self) -> np.ndarray:
        """(n, n) in single precision."""
        lengths, squares = np.square(self.points).sum(axis=1), self.points @ self.points.T
        squares *= -2
        squares += lengths[:, None] + lengths
        # Rounding must not part equal points.
        squares[squares < 1e-13] = 0
        np.fill_diagonal(squares, 0)
        return np.sqrt(squares.astype(np.float32))

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(n, 10) the nearest other points, nearest first."""
        count, others = min(NEIGHBOURS, max(len(self) // 5, 1)), self.distances.copy()
        np.fill_diagonal(others, np.inf)
        nearest = np.argpartition(others, count - 1, axis=1)[:, :count]
        return np.take_along_axis(nearest, np.take_along_axis(others, nearest, 1).argsort(axis=1), 1)

    @cached_property
    def reaches(self) -> np.ndarray:
        """(n, 10) the distances to `neighbours`."""
        return np.take_along_axis(self.distances, self.neighbours, 1)

    def core_distances(self, count: int) -> np.ndarray:
        """(n,) the radius that holds `count` points, the centre among them."""
        if 2 <= count <= self.reaches.shape[1] + 1:
            return self.reaches[:, count - 2]
        return np.partition(self.distances, position := min(count, len(self)) - 1, axis=1)[:, position]

    def tree(self, linkage: str, core: int = 1) -> np.ndarray:
        """SciPy's linkage matrix. With `core`, no distance is less than either point's core distance."""
        if (linkage, core) not in self._trees:
            distances = self.distances
            if core > 1:
                radii = self.core_distances(core)
                distances = np.maximum(np.maximum(distances, radii), radii[:, None])
            self._trees[linkage, core] = hierarchy.linkage(squareform(distances, checks=False), linkage)
        return self._trees[linkage, core]

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The least eigenvalues of the neighbour graph's normalised Laplacian, and their (n, m) vectors.

        Edges weigh exp(-d^2 / (r_i r_j)), where r reaches the last neighbour (Zelnik-Manor and Perona).
        """
        size, count = self.neighbours.shape
        radii = self.reaches[:, -1].astype(float) + 1e-9
        weights = np.exp(-np.square(self.reaches) / (radii[:, None] * radii[self.neighbours])) + 1e-3
        graph = sparse.csr_array(
            (weights.ravel(), self.neighbours.ravel(), count * np.arange(size + 1)), (size, size)
        )
        graph = graph + graph.T
        scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
        laplacian, wanted = sparse.eye_array(size) - scale @ graph @ scale, self._eigenvectors
        if size <= max(_DENSE_UP_TO, 4 * wanted):
            values, vectors = linalg.eigh(laplacian.toarray(), subset_by_index=(0, wanted - 1))
        else:
            # Lanczos alone is slow on flat data's tiny eigenvalues, and misses those that islands repeat.
            invert = self.points.shape[1] <= _FLAT_UP_TO or sparse.csgraph.connected_components(graph)[0] > 1
            start = np.random.default_rng(0).random(size)
            mode = {"sigma": -1e-3} if invert else {"which": "SA"}
            values, vectors = eigsh(laplacian.tocsc(), wanted, v0=start, tol=1e-5, **mode)
        order = np.argsort(values)
        return values[order].clip(0), scale @ vectors[:, order]

    @cached_property
    def principal(self) -> np.ndarray:
        """(n, r) the points on their principal axes, without those along which they do not vary."""
        centred = self.points - self.points.mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        return centred @ axes[:, ::-1][:, : max(np.count_nonzero(variances > 1e-9 * variances[-1]), 1)]

    def joined(self, labels: np.ndarray) -> np.ndarray:
        """The labels, with each -1 replaced by that of the nearest point that has one."""
        loose, held = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)
        labels = labels.copy()
        if len(loose) and len(held):
            labels[loose] = labels[held[self.distances[loose][:, held].argmin(axis=1)]]
        return labels
