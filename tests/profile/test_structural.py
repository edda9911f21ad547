import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headstart.graphs.structural import structural_features


def test_hand_computed_row_of_a_node_in_a_clique(matrix):
    bins = np.eye(12)[2]  # degree 3
    expected = [0.5, *bins, *bins, 0.5, 0, 0.5, 0.5, 0.5, np.log2(10) / 4, 1, 1, 0.5]
    assert structural_features(matrix(nx.complete_graph(4)))[0] == pytest.approx(expected)


@pytest.mark.parametrize("n", [0, 1, 5])
def test_nodes_without_edges_have_only_their_degree_bin(n):
    features = structural_features(sparse.csr_array((n, n), dtype=np.float32))
    assert features.dtype == np.float32
    np.testing.assert_array_equal(features, np.eye(34)[[1] * n])


@given(st.integers(1, 40), st.floats(0, 1), st.integers(0, 1000))
def test_renumbering_permutes_the_rows_and_weights_change_nothing(matrix, n, density, seed):
    adjacency = matrix(nx.gnp_random_graph(n, density, seed))
    order = np.random.default_rng(seed).permutation(n)
    renumbered = structural_features(3 * adjacency[order][:, order])
    np.testing.assert_allclose(renumbered, structural_features(adjacency)[order], atol=1e-6, equal_nan=False)


def test_rows_stay_when_the_graph_grows_elsewhere(matrix):
    graph = nx.lollipop_graph(6, 4)
    grown = nx.disjoint_union(graph, nx.star_graph(100))
    grown.add_edge(9, 10)
    before, after = structural_features(matrix(graph)), structural_features(matrix(grown))
    np.testing.assert_array_equal(after[:6], before[:6])


def test_a_hub_stays_well_scaled(matrix):
    features = structural_features(matrix(nx.star_graph(10_000)))
    assert 0 <= features.min() <= features.max() < 4


def test_a_linear_model_learns_more_from_them_than_from_the_degree(load):
    from sklearn.linear_model import LogisticRegression

    adjacency, _, labels = load("airports_usa")
    features = structural_features(adjacency)

    def accuracy(x):
        return LogisticRegression(max_iter=500).fit(x[::2], labels[::2]).score(x[1::2], labels[1::2])

    assert accuracy(features) > accuracy(features[:, :1]) + 0.03
