import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from headstart.graphs.profile import describe
from headstart.graphs.profile.attributes import class_similarities, unit_rows
from headstart.graphs.profile.homophily import homophily_measures


@pytest.fixture(scope="module")
def communities():
    """Four unequal classes, with hubs that keep to their class less than other nodes do."""
    rng = np.random.default_rng(0)
    n = 4000
    labels = np.sort(rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1]))
    near = np.arange(n - 3).repeat(2)
    source = np.concatenate([near, rng.choice(rng.permutation(n)[:400], 6000)])
    target = np.concatenate([near + rng.integers(1, 4, len(near)), rng.integers(n, size=6000)])
    edges = sparse.csr_array((source != target, (source, target)), shape=(n, n))
    features = rng.normal(size=(n, 100)) + rng.normal(size=(4, 100))[labels] / 3
    return (edges + edges.T).astype(np.float32), features.astype(np.float32), labels


def test_hand_computed_values(profile):
    # Ten copies of a triangle of class 0 with a tail of two nodes of class 1.
    graph = nx.disjoint_union_all([nx.lollipop_graph(3, 2)] * 10)
    joint, ends = np.array([6, 1, 1, 2]) / 10, np.array([7, 3]) / 10
    expected = {
        "labelled_nodes": 50,
        "num_classes": 2,
        "edge_homophily": 4 / 5,
        "node_homophily": (1 + 1 + 2 / 3 + 1 / 2 + 1) / 5,
        "class_homophily": (6 / 7 - 3 / 5) + (2 / 3 - 2 / 5),
        "adjusted_homophily": (0.8 - 0.58) / (1 - 0.58),
        "label_informativeness": 2 - (joint @ np.log(joint)) / (ends @ np.log(ends)),
        "balanced_accuracy": (6 / 7 + 2 / 3) / 2,
        "adjusted_accuracy": 6 / 7 + 2 / 3 - 1,
        "positive_average_degree": (7 / 3 + 3 / 2) / 2,
        "positive_degree_above_1": (1 + 1 / 2) / 2,
        "positive_degree_above_2": (1 / 3 + 0) / 2,
        "positive_edge_presence": (0.6 / (30 * 29) + 0.2 / (20 * 19)) * 50 * 49 / 2,
    }
    numbers = profile(graph, labels=[0, 0, 0, 1, 1] * 10)
    assert {name: numbers[name] for name in expected} == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_homophily_equals_pyg(communities):
    import torch
    from torch_geometric.utils import homophily

    adjacency, _, labels = communities
    edge_index = torch.tensor(np.array(adjacency.nonzero()), dtype=torch.long)
    numbers = describe(*communities)
    for name, method in [("edge", "edge"), ("node", "node"), ("class", "edge_insensitive")]:
        expected = homophily(edge_index, torch.tensor(labels), method=method)
        assert numbers[f"{name}_homophily"] == pytest.approx(expected, abs=1e-3)


def test_adjusted_homophily_is_attribute_assortativity(communities):
    adjacency, _, labels = communities
    graph = nx.from_scipy_sparse_array(adjacency)
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    expected = nx.attribute_assortativity_coefficient(graph, "label")
    assert describe(*communities)["adjusted_homophily"] == pytest.approx(expected)


@pytest.mark.parametrize(("labelled", "present"), [(30, False), (31, True)])
def test_homophily_needs_thirty_labelled_edges(profile, labelled, present):
    labels = np.full(100, -1)
    labels[:labelled] = np.arange(labelled) % 2
    numbers = profile(nx.path_graph(100), labels=labels)
    assert ("edge_homophily" in numbers) == ("label_informativeness" in numbers) == present
    assert "positive_average_degree" in numbers


def test_classes_without_members_change_nothing(communities):
    adjacency, features, labels = communities
    assert describe(adjacency, features, 1000 * labels + 7) == describe(*communities)


def test_one_class_has_no_chance_adjusted_measures(profile):
    numbers = profile(nx.path_graph(50), labels=[3] * 50)
    assert numbers["edge_homophily"] == 1
    undefined = {"adjusted_homophily", "class_homophily", "adjusted_accuracy", "label_informativeness"}
    assert not undefined & numbers.keys()


def test_estimates_from_few_labels_centre_on_the_full_values(communities):
    adjacency, features, labels = communities
    directions = unit_rows(features, np.arange(len(labels)))

    def measure(labels):
        return homophily_measures(adjacency, labels) | class_similarities(directions, labels)

    rng = np.random.default_rng(0)
    estimates = [measure(np.where(rng.random(len(labels)) < 0.08, labels, -1)) for _ in range(150)]
    for name, value in measure(labels).items():
        mean = np.mean([estimate[name] for estimate in estimates])
        assert mean == pytest.approx(value, rel=0.08), name


def test_few_random_labels_do_not_look_informative(communities):
    adjacency, _, labels = communities
    rng = np.random.default_rng(0)
    draws = np.where(rng.random((50, len(labels))) < 0.08, rng.integers(6, size=(50, len(labels))), -1)
    # The uncorrected estimate is above 0.04.
    assert np.mean([homophily_measures(adjacency, draw)["label_informativeness"] for draw in draws]) < 0.02
