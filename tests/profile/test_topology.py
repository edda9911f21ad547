import networkx as nx
import numpy as np
import pytest

from headstart.graphs.profile import clustering, neighbourhoods

GRAPHS = {
    "weighted": nx.karate_club_graph(),
    "hubs": nx.powerlaw_cluster_graph(300, 4, 0.6, seed=0),
    "scattered": nx.gnm_random_graph(200, 180, seed=0),
}


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_global_statistics_equal_networkx(profile, graph):
    expected = {
        "node_count": len(graph),
        "edge_count": graph.number_of_edges(),
        "density": nx.density(graph),
        "connected_components": nx.number_connected_components(graph),
        "average_degree": np.mean([degree for _, degree in graph.degree]),
        "average_degree_centrality": np.mean([*nx.degree_centrality(graph).values()]),
        "average_clustering_coefficient": nx.average_clustering(graph),
        "average_eigenvector_centrality": np.mean([*nx.eigenvector_centrality(graph, 200).values()]),
        "degree_assortativity": nx.degree_assortativity_coefficient(graph),
    }
    numbers = profile(graph)
    assert {name: numbers[name] for name in expected} == pytest.approx(expected)


def test_local_statistics_of_a_small_graph_equal_networkx_on_every_two_hop_subgraph(profile):
    graph = nx.disjoint_union_all([nx.karate_club_graph(), nx.path_graph(2), nx.empty_graph(3)])
    subgraphs = [nx.ego_graph(graph, node, radius=2) for node in graph if graph.degree[node]]
    oracles = {
        "local_average_clustering_coefficient": nx.average_clustering,
        "local_average_betweenness_centrality": lambda g: np.mean([*nx.betweenness_centrality(g).values()]),
        "local_average_closeness_centrality": lambda g: np.mean([*nx.closeness_centrality(g).values()]),
        "local_average_shortest_path_length": nx.average_shortest_path_length,
        "local_graph_diameter": nx.diameter,
    }
    numbers = profile(graph)
    for name, oracle in oracles.items():
        assert numbers[name] == pytest.approx(np.mean([oracle(subgraph) for subgraph in subgraphs])), name


def test_sampled_subgraphs_are_close_to_all_of_them(profile, monkeypatch):
    sampled = profile(GRAPHS["hubs"])
    monkeypatch.setattr(neighbourhoods, "SUBGRAPHS", 300)
    assert sampled == pytest.approx(profile(GRAPHS["hubs"]), rel=0.15)


def test_clustering_in_many_blocks_equals_networkx(matrix, monkeypatch):
    monkeypatch.setattr("headstart.graphs.profile.blocks.BLOCK_VALUES", 100)
    graph = GRAPHS["hubs"]
    assert clustering.clustering(matrix(graph)) == pytest.approx([*nx.clustering(graph).values()])


def test_sampled_clustering_is_close_to_exact(matrix, monkeypatch):
    adjacency = matrix(nx.disjoint_union(GRAPHS["hubs"], GRAPHS["scattered"]))
    exact = clustering.clustering(adjacency)
    monkeypatch.setattr(clustering, "EXACT_STEPS", 0)
    monkeypatch.setattr(clustering, "EXACT_STEPS_PER_EDGE", 0)
    assert 0 < abs(clustering.average_clustering(adjacency) - exact.mean()) < 0.003
    assert 0 < np.abs(clustering.clustering(adjacency) - exact).mean() < 0.04
