import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from headstart.graphs.profile import attributes, describe


def cosines(a, b):
    return (a / np.linalg.norm(a, axis=1)[:, None]) @ (b / np.linalg.norm(b, axis=1)[:, None]).T


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_similarities_equal_their_definitions(matrix, form, monkeypatch):
    monkeypatch.setattr("headstart.graphs.profile.blocks.BLOCK_VALUES", 50)
    rng = np.random.default_rng(0)
    adjacency = matrix(nx.karate_club_graph())
    labels = np.arange(34) % 3
    features = rng.normal(labels[:, None] - 0.5, size=(34, 6)).astype(np.float32)

    unit = features / np.linalg.norm(features, axis=1)[:, None]
    source, target = adjacency.nonzero()
    centred = unit - unit[source].mean(axis=0)
    tasks = [(unit[labels == k], unit[labels != k]) for k in range(3)]
    expected = {
        "attribute_similarity": cosines(features, features)[source, target].mean(),
        "attribute_homophily": (centred[source] * centred[target]).sum() / (centred[source] ** 2).sum(),
        "positive_similarity": np.mean([cosines(p, p)[np.triu_indices(len(p), 1)].mean() for p, _ in tasks]),
        "positive_to_negative_similarity": np.mean([cosines(p, n.mean(0)[None]).mean() for p, n in tasks]),
        "negative_to_positive_similarity": np.mean([cosines(n, p.mean(0)[None]).mean() for p, n in tasks]),
    }
    numbers = describe(adjacency, form(features), labels)
    assert {name: numbers[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_a_zero_row_is_similar_to_nothing(profile):
    assert profile(nx.path_graph(3), [[0, 0], [1, 0], [5, 0]])["attribute_similarity"] == 0.5


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_constant_features_are_similar_but_uncorrelated(profile, scale):
    numbers = profile(nx.path_graph(9), np.full((9, 3), scale))
    assert numbers["attribute_similarity"] == pytest.approx(1)
    assert "attribute_homophily" not in numbers


def test_sampled_edge_similarity_is_close_to_exact(load, monkeypatch):
    adjacency, features, labels = load("squirrel")
    directions = attributes.unit_rows(features, np.arange(len(labels)))
    sampled = attributes.edge_similarities(adjacency, directions)
    monkeypatch.setattr(attributes, "SAMPLED_EDGES", adjacency.nnz)
    exact = attributes.edge_similarities(adjacency, directions)
    assert sampled != exact
    assert sampled == pytest.approx(exact, abs=0.002)
