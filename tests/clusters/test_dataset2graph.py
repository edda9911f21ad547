import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.datasets import make_blobs
from torch_geometric.nn import GCNConv, global_mean_pool

from headstart import recommend
from headstart.clustering.columns import read_array, read_columns
from headstart.clustering.options import Options
from headstart.nn.field import EVERYWHERE
from headstart.nn.layers import Attention
from headstart.nn.training import infer
from headstart.options import ClusterOptions
from headstart.papers.dataset2graph import coarseners, similarity, sparsifiers
from headstart.papers.dataset2graph.centrality import node_features
from headstart.papers.dataset2graph.network import LAYERS, Batch, MetaModel, Reduced
from headstart.papers.dataset2graph.selection import reduced_graph
from headstart.tables.formats import read_table

POINTS, BLOBS = make_blobs(90, centers=[[0, 0], [9, 9], [0, 9]], random_state=0)
GRAPH = similarity.thresholded(
    similarity.similarity_graph(*similarity.prepared(read_array(POINTS), np.arange(90)))
)


def rng():
    return np.random.default_rng(0)


def connected(graph):
    return np.allclose(graph, graph.T) and csgraph.connected_components(sparse.csr_array(graph))[0] == 1


def test_preprocessing_drops_imputes_and_scales():
    near = np.append(np.arange(11.0), [100, 101, 102, 103])
    frame = pd.DataFrame({"near": near, "gap": np.where(near == 0, np.nan, near), "unit": 1, "id": range(15)})
    frame["sparse"] = np.where(near < 5, np.nan, near)
    points = similarity.prepared(
        read_columns(read_table(frame), Options.check(ClusterOptions())), np.arange(15)
    )[0]
    assert points[:, 0] == pytest.approx(near / 103)
    assert points[0] == pytest.approx([0, (5.5 - 1) / 102])


def test_a_category_counts_as_one_column():
    frame = pd.DataFrame({"x": [0, 0.5, 1.0] * 2, "kind": list("abcbca")})
    graph = similarity.similarity_graph(
        *similarity.prepared(read_columns(read_table(frame), Options.check(ClusterOptions())), np.arange(6))
    )
    assert graph[0, [3, 5]] == pytest.approx([1 - 0.5**0.5] * 2)


def test_similarity_and_its_threshold_by_hand():
    graph = similarity.similarity_graph(np.array([[0, 0], [0.2, 0.2], [0.3, 0.3], [1, 1]]), 2)
    assert graph[0, :3] == pytest.approx([0, 0.8, 0.7])
    # The last node's best edge is below the threshold, and stays for being in the spanning tree.
    assert similarity.thresholded(graph)[3] == pytest.approx([0, 0, 0.3, 0])


@pytest.mark.parametrize("name", ["RD", "LOC", "LS"])
def test_a_density_sparsifier_keeps_about_its_share_and_stays_connected(name):
    kept = sparsifiers.sparsified(GRAPH, name, 15, rng())
    assert connected(kept)
    assert (kept[kept > 0] == GRAPH[kept > 0]).all()
    assert (
        0.15
        <= np.count_nonzero(kept) / np.count_nonzero(GRAPH)
        <= 0.15 + 180 / np.count_nonzero(GRAPH) + 0.01
    )


def test_local_degree_prefers_hubs_and_l_spar_prefers_triangles():
    # Two cliques of six, and a bridge between nodes 0 and 6.
    cliques = nx.disjoint_union(nx.complete_graph(6), nx.complete_graph(6))
    cliques.add_edge(0, 6)
    graph = nx.to_numpy_array(cliques)
    assert sparsifiers.local_degree(graph, 30, rng())[0, 6]
    assert not sparsifiers.l_spar(graph, 90, rng())[0, 6]


def test_each_node_draws_k_edges_and_heavy_ones_more_often():
    assert (sparsifiers.k_neighbour(GRAPH, 5, rng()).sum(axis=1) == 5).all()
    star, generator = np.array([[0, 0.9, 0.1], [0.9, 0, 0], [0.1, 0, 0]]), rng()
    assert np.mean([sparsifiers.k_neighbour(star, 1, generator)[0, 1] for _ in range(1000)]) == pytest.approx(
        0.9, abs=0.03
    )


@pytest.mark.parametrize("stretch", [2, 7])
def test_the_spanner_stretches_no_edge_further_and_keeps_none_that_it_could_spare(stretch):
    kept = sparsifiers.sparsified(GRAPH, "TS", stretch, rng())
    network = nx.from_numpy_array((1 - kept) * (kept > 0))
    assert (nx.floyd_warshall_numpy(network) <= stretch * (1 - GRAPH) + 1e-9)[GRAPH > 0].all()
    for u, v, length in list(network.edges(data="weight")):
        shorter = nx.subgraph_view(
            network, filter_edge=lambda a, b, most=length: network[a][b]["weight"] < most
        )
        assert v not in nx.single_source_dijkstra_path_length(shorter, u, cutoff=stretch * length)


@pytest.mark.parametrize("name", coarseners.COARSENERS)
@pytest.mark.parametrize("nodes", [20, 61, 200])
def test_coarsening_reaches_its_node_count_connected_and_repeatably(name, nodes):
    coarse = coarseners.coarsened(GRAPH, name, nodes, rng())
    assert len(coarse) == min(nodes, len(GRAPH))
    assert connected(coarse)
    assert (coarse == coarseners.coarsened(GRAPH, name, nodes, rng())).all()


@pytest.mark.parametrize("name", coarseners.COARSENERS)
def test_coarsening_merges_across_heavy_edges_and_sums_the_rest(name):
    ring = np.array([[0, 5, 0, 0.2], [5, 0, 0.1, 0], [0, 0.1, 0, 5], [0.2, 0, 5, 0]])
    assert coarseners.coarsened(ring, name, 2, rng()) == pytest.approx(np.array([[0, 0.3], [0.3, 0]]))


def test_node_features_are_networkxs():
    graph = sparsifiers.sparsified(GRAPH, "KN", 3, rng())
    network = nx.from_numpy_array(graph)
    expected = (
        dict(network.degree),
        nx.eigenvector_centrality_numpy(network, weight="weight"),
        nx.betweenness_centrality(network),
        nx.closeness_centrality(network),
        nx.clustering(network),
    )
    assert (
        pytest.approx(np.array([list(each.values()) for each in expected]), abs=1e-6)
        == node_features(graph).T
    )


def test_the_gcn_embedding_is_pygs_with_edge_weights_and_mean_pooling():
    graphs = [reduced_graph(read_array(POINTS[:rows]), "KN3_HE25") for rows in (20, 90)]
    model = MetaModel("gcn", 5, 8)
    edges = sparse.block_diag([graph.weights / graph.weights.max() for graph in graphs])
    x = Batch(graphs).features
    for layer in model.layers:
        theirs = GCNConv(*layer.weight.shape)
        theirs.lin.weight.data = layer.weight.T
        x = theirs(x, torch.tensor(np.stack(edges.coords)).long(), torch.tensor(edges.data).float()).relu()
    expected = global_mean_pool(x, torch.tensor([0] * 20 + [1] * 25))
    assert torch.allclose(model.embed(Batch(graphs)), expected, atol=1e-4)


def test_weighted_attention_without_preferences_is_the_weighted_mean():
    batch = Batch(
        [Reduced(sparse.csr_array([[0, 1, 0.5], [1, 0, 0], [0.5, 0, 0]]), np.array([[1.0], [2], [9]]))]
    )
    layer = Attention(1, 1, 1, weighted=True)
    layer.weight.data.fill_(1), layer.sender.data.zero_(), layer.receiver.data.zero_()
    assert layer(batch.features, batch.field, EVERYWHERE)[:, 0].tolist() == pytest.approx(
        [7.5 / 2.5, 1.5, 9.5 / 1.5]
    )


@pytest.mark.parametrize("layer", LAYERS)
def test_a_meta_model_learns_to_tell_kinds_of_table_apart(layer):
    torch.manual_seed(0)
    kinds = np.arange(16) % 2
    points = (
        make_blobs(60, 2, centers=1 + 3 * kind, cluster_std=0.3, random_state=seed)[0]
        for seed, kind in enumerate(kinds)
    )
    graphs = [reduced_graph(read_array(each), "LS15_HE30") for each in points]
    model = MetaModel(layer, 5, 16)
    model.learn(Batch(graphs[:10]), kinds[:10])
    assert (infer(model, Batch(graphs[10:])).argmax(dim=1).numpy() == kinds[10:]).sum() >= 5


def test_the_shipped_meta_model_ranks_the_three_algorithms():
    found = recommend(POINTS, strategy="dataset2graph").algorithms
    assert {each.algorithm for each in found} == {"k-means", "agglomerative", "dbscan"}
    odds = [each.probability for each in found]
    assert (odds, sum(odds)) == (sorted(odds, reverse=True), pytest.approx(1))


def test_local_scores_by_hand():
    # Node 0 ranks its neighbours 1, 2, 3, and node 3 ranks them 1, 2, 0. Node 1 prefers 0, and 2 prefers 3.
    links = nx.to_numpy_array(nx.Graph([(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)])) > 0
    merits = np.array([[0, 3, 2, 1], [2, 0, 0, 1], [1, 0, 0, 2], [1, 3, 2, 0]])
    scores = sparsifiers._local_scores(links, merits)
    assert scores[0] == pytest.approx([0, 1, 1 - np.log(2) / np.log(3), 0])
    assert scores[3] == pytest.approx([0, 1, 1, 0])
