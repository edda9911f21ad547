"""Algorithms and indices against scikit-learn and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.special import softmax
from sklearn import metrics
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_circles
from sklearn.mixture import GaussianMixture

from headstart.clustering import mixtures, trees
from headstart.clustering.algorithms import ALGORITHMS
from headstart.clustering.dataset import sample_rows
from headstart.clustering.geometry import Geometry
from headstart.clustering.indices import Partitions
from headstart.clustering.scalings import Scaling
from headstart.clustering.space import SCALINGS
from headstart.tables.encoders import Feature

POINTS, TRUTH = make_blobs(140, 3, centers=3, cluster_std=[1, 2, 3], random_state=1)


@pytest.mark.parametrize(("ours", "theirs"), [("full", "full"), ("shared", "tied"), ("diagonal", "diag")])
def test_a_mixture_has_the_memberships_of_scikit_learns(ours, theirs, monkeypatch):
    monkeypatch.setattr(mixtures, "_TOLERANCE", 1e-9)
    points, truth = make_blobs(
        200, centers=[[0, 0, 0], [4, 1, 0], [0, 5, 2]], cluster_std=[1, 1.2, 1.4], random_state=0
    )
    terms = mixtures.monomials(points, ours)
    logs = terms @ mixtures.fit_mixture(terms, truth, ours, np.full(3, 1e-6)).T
    means = [points[label == truth].mean(axis=0) for label in range(3)]
    expected = GaussianMixture(3, covariance_type=theirs, means_init=means, tol=1e-9, random_state=0).fit(
        points
    )
    assert softmax(logs, axis=1) == pytest.approx(expected.predict_proba(points), abs=0.005)


@given(st.floats(0.5, 4), st.integers(2, 15))
def test_dbscan_has_scikit_learns_noise_and_core_clusters(radius, least):
    found, expected = (
        trees.dbscan(Geometry(POINTS), radius, least),
        DBSCAN(radius, min_samples=least).fit(POINTS),
    )
    core = expected.core_sample_indices_
    assert (found < 0).tolist() == (expected.labels_ < 0).tolist()
    assert metrics.adjusted_rand_score(found[core], expected.labels_[core]) == 1


@pytest.mark.parametrize("linkage", ["ward", "average", "single"])
def test_cuts_are_scipys_when_any_cluster_counts(linkage):
    tree = Geometry(POINTS).tree(linkage)
    for count, labels in zip(range(2, 12), trees.cuts(tree, 1), strict=False):
        assert metrics.adjusted_rand_score(labels, hierarchy.fcluster(tree, count, "maxclust")) == 1


def test_an_outlier_uses_up_no_cluster():
    tree = Geometry(np.array([[0.0], [1], [2], [10], [11], [12], [100]])).tree("single")
    (labels,) = trees.cuts(tree, 2)
    assert (len({*labels[:3]}), len({*labels[:6]}), labels[6]) == (1, 2, -1)


@pytest.mark.parametrize("size", [300, 700], ids=["dense solver", "sparse solver"])
@pytest.mark.parametrize(("name", "value"), [("spectral", 2), ("single linkage", 2), ("hdbscan", 0.04)])
def test_the_algorithms_that_follow_shapes_part_two_rings(name, value, size):
    points, rings = make_circles(size, noise=0.02, factor=0.4, random_state=0)
    ((_, partition),) = ALGORITHMS[name](Geometry(points), [value])
    assert metrics.adjusted_rand_score(rings, partition.labels) == 1


def test_the_indices_of_many_partitions_are_scikit_learns_of_each():
    labels = np.array([TRUTH, TRUTH > 0, np.arange(len(TRUTH)) % 5, np.arange(len(TRUTH)) == 7])
    partitions = Partitions(labels)
    found = partitions.compactness(Geometry(POINTS))
    assert found["silhouette"] == pytest.approx(
        [metrics.silhouette_score(POINTS, each) for each in labels], abs=1e-5
    )
    expected = [metrics.calinski_harabasz_score(POINTS, each) for each in labels]
    assert np.exp(found["calinski_harabasz"]) == pytest.approx(expected)
    expected = [[metrics.adjusted_rand_score(a, b) for a in labels] for b in labels]
    assert partitions.agreement == pytest.approx(np.array(expected), abs=1e-3)


def test_cuts_of_the_neighbour_graph_by_hand():
    # Each point's one neighbour is its partner, and the second partition parts one pair of the four.
    geometry = Geometry(np.array([[0.0], [1], [10], [11], [20], [21], [30], [31]]))
    found = Partitions(np.array([[0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1, 1]])).separation(geometry)
    assert found["modularity"] == pytest.approx([0.5, 1 - 34 / 64 - 2 / 8])
    assert np.exp(-found["worst_cut"]) == pytest.approx([0, 1 / 3], abs=2e-3)


@pytest.mark.parametrize("name", [name for name in SCALINGS if name != "raw"])
def test_a_scaling_does_not_depend_on_a_columns_unit(name):
    cells, features = np.exp(POINTS / 4), [Feature("")] * 3
    cells[5, 1] = np.nan
    moved = cells * [1000, 1, 1e-4] + [5, -70, 0]
    first, second = (Scaling.fit(name, features, x).points(x) for x in (cells, moved))
    assert first == pytest.approx(second, abs=1e-6)


@given(st.integers(0, 99))
def test_the_sample_does_not_depend_on_row_order_and_keeps_the_shares_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    cells = np.repeat([[0.0, 1], [1, 0], [np.nan, 2], [np.nan, np.nan]], [600, 300, 100, 50], axis=0)
    first, second = (np.nan_to_num(x[sample_rows(x, 100, seed)]) for x in (cells, rng.permutation(cells)))
    assert first.tolist() == second.tolist()
    assert np.bincount(first[:, 1].astype(int)).tolist() == pytest.approx([30, 60, 10], abs=1)
