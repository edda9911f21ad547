import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headstart.graphs.profile import CROSS_RF_DESCRIPTORS, KBG_STATISTICS, describe, structure_key

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@st.composite
def graphs(draw):
    """Small (adjacency, features, labels), often degenerate."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    n = draw(st.integers(1, 40))
    upper = np.triu(rng.random((n, n)) < draw(st.sampled_from([0, 0.05, 0.3, 1])), 1)
    features = rng.integers(-1, 2, (n, draw(st.integers(0, 4)))).astype(np.float32)
    form = draw(st.sampled_from([np.array, sparse.csr_array]))
    labels = rng.integers(-1, draw(st.sampled_from([0, 1, 3, 50])), n)
    return sparse.csr_array(upper | upper.T, dtype=np.float32), form(features), labels


def renumbered(adjacency, features, labels):
    order = np.random.default_rng(1).permutation(len(labels))
    return adjacency[order][:, order], features[order], labels[order]


def test_each_paper_has_its_count_of_names():
    assert (len(set(KBG_STATISTICS)), len(set(CROSS_RF_DESCRIPTORS))) == (16, 21)


@given(graphs())
def test_numbers_are_named_finite_and_in_range(graph):
    numbers = describe(*graph)
    assert numbers.keys() <= {*KBG_STATISTICS, *CROSS_RF_DESCRIPTORS, "labelled_nodes"}
    for name, value in numbers.items():
        assert type(value) is float
        assert np.isfinite(value)
        if name.endswith(("homophily", "similarity", "accuracy", "ivity", "coefficient", "centrality")):
            assert abs(value) <= 1 + 1e-5, name


@given(graphs())
def test_node_order_and_weights_change_nothing(graph):
    adjacency, features, labels = renumbered(*graph)
    assert describe(3 * adjacency, features, labels) == pytest.approx(describe(*graph), abs=1e-5)
    assert structure_key(3 * adjacency) == structure_key(graph[0])


@given(graphs())
def test_the_input_is_left_alone(graph):
    graph = renumbered(*graph)
    before = [part.copy() for part in graph]
    describe(*graph)
    assert all((part != copy).sum() == 0 for part, copy in zip(graph, before, strict=True))


def test_sampled_numbers_repeat_and_survive_renumbering(load):
    graph = load("squirrel_filtered")
    numbers = describe(*graph)
    assert describe(*graph) == numbers
    assert describe(*renumbered(*graph)) == pytest.approx(numbers, rel=0.01, abs=1e-3)


def test_one_node_has_only_the_numbers_that_are_defined():
    numbers = describe(
        sparse.csr_array((1, 1)), np.zeros((1, 0), np.float32), np.array([-1]), edge_features=2
    )
    assert numbers == {
        "node_feature": 0,
        "edge_feature": 2,
        "node_count": 1,
        "edge_count": 0,
        "connected_components": 1,
        "average_degree": 0,
        "average_clustering_coefficient": 0,
        "average_eigenvector_centrality": 1,
        "labelled_nodes": 0,
    }


def test_a_large_star_with_many_features_and_classes_needs_nothing_quadratic():
    n = 200_001
    nodes = np.arange(n)
    spokes = sparse.csr_array((np.ones(n - 1), (nodes[1:] * 0, nodes[1:])), shape=(n, n))
    numbers = describe(spokes + spokes.T, sparse.eye_array(n, dtype=np.float32, format="csr"), nodes // 2)
    assert numbers["degree_assortativity"] == pytest.approx(-1)
    assert numbers["local_graph_diameter"] == 2
    assert numbers["attribute_similarity"] == numbers["positive_similarity"] == 0
    assert numbers["average_eigenvector_centrality"] == pytest.approx((1 + n**0.5) / 2**0.5 / n, rel=0.01)


def test_the_key_ignores_isolated_nodes(matrix):
    graph = nx.karate_club_graph()
    assert structure_key(matrix(nx.disjoint_union(nx.empty_graph(5), graph))) == structure_key(matrix(graph))


def test_the_key_tells_apart_graphs_with_the_same_degrees(matrix):
    graph = nx.karate_club_graph()
    rewired = nx.double_edge_swap(graph.copy(), seed=0)
    assert structure_key(matrix(rewired)) != structure_key(matrix(graph))


def test_the_key_stays_what_packs_have_stored(matrix):
    assert structure_key(matrix(nx.karate_club_graph())) == "d4c819af561c46a2"


def test_importing_loads_no_slow_library():
    slow = {"torch", "sklearn", "networkx", "pandas", "scipy.stats", "scipy.linalg"}
    script = f"import sys, headstart.graphs.profile; print(*{slow} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
