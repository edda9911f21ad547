"""Files as their authors published them, against the same graphs as arrays."""

import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading import read_graph


@pytest.fixture(autouse=True)
def in_the_folder(shared, monkeypatch):
    monkeypatch.chdir(shared / "graph-files")


def reference(name):
    return read_graph(f"../graphs/{name}.npz")


def signature(graph, with_features):
    """Each node's degree, class size and feature count, whatever the numbering of nodes and classes."""
    columns = [np.diff(graph.adjacency.indptr), np.bincount(graph.labels)[graph.labels]]
    if with_features:
        columns.append(graph.features.sum(axis=1))
    return sorted(zip(*columns, strict=True))


@pytest.mark.parametrize(
    ("name", "path", "options"),
    [
        (
            "airports_brazil",
            "edgelist/brazil-airports.edgelist",
            {"labels": "edgelist/labels-brazil-airports.txt"},
        ),
        ("primary_school", "gexf/sp_data_school_day_1_g.gexf", {"label": "classname"}),
        ("football", "gml/football.gml", {"label": "gt"}),
        ("cora", "gnn-benchmark/cora.npz", {}),
        ("washington", "linqs/washington.cites", {"nodes": "linqs/washington.content", "label": 1705}),
        (
            "twitch_ptbr",
            "musae/PTBR_edges.csv",
            {"nodes": "musae/PTBR_target.csv", "id": "new_id", "label": "mature"},
        ),
    ],
)
def test_the_same_graph_under_another_numbering(name, path, options):
    with_features = name in ("cora", "washington")
    assert signature(read_graph(path, **options), with_features) == signature(reference(name), with_features)


def assert_same_by_id(graph, expected):
    order = np.argsort(graph.ids.astype(int))
    assert (graph.adjacency[order][:, order] != expected.adjacency).nnz == 0
    assert (graph.features[order] != expected.features).nnz == 0
    assert_array_equal(graph.labels[order], expected.labels)
    if graph.split is not None:
        assert_array_equal(graph.split[order], expected.split)


@pytest.mark.parametrize(
    ("name", "folder", "split"),
    [("actor", "film", None), ("texas", "texas", "geom-gcn/texas/texas_split_0.6_0.2_0.npz")],
)
def test_features_listed_in_cells(name, folder, split):
    edges, nodes = (f"geom-gcn/{folder}/out1_{part}.txt" for part in ("graph_edges", "node_feature_label"))
    assert_same_by_id(read_graph(edges, nodes=nodes, split=split), reference(name))


def test_stacked_masks():
    assert_same_by_id(read_graph("yandex/chameleon_filtered.npz"), reference("chameleon_filtered"))


def test_an_archive_says_to_unpack_it_and_then_reads(tmp_path):
    with pytest.raises(InputError, match=r"'cora/cora.cites'.*Unpack it"):
        read_graph("linqs/cora.zip")
    with zipfile.ZipFile("linqs/cora.zip") as archive:
        archive.extractall(tmp_path)
    graph = read_graph(tmp_path / "cora/cora.cites", nodes=tmp_path / "cora/cora.content", label=1435)
    assert signature(graph, True) == signature(reference("cora"), True)


def test_what_cannot_be_read_says_what_to_pass():
    with pytest.raises(InputError, match="Pass --id=new_id"):
        read_graph("musae/PTBR_edges.csv", nodes="musae/PTBR_target.csv", label="mature")
    with pytest.raises(InputError, match=r"Save it as \.csv"):
        read_graph("musae/PTBR_edges.csv", nodes="musae/PTBR.json")
    with pytest.raises(InputError, match="pass it as --split"):
        read_graph("geom-gcn/texas/texas_split_0.6_0.2_0.npz")


@pytest.mark.parametrize("name", ["pubmed", "coauthor_cs", "amazon_photo"])
def test_bags_of_words_keep_their_values(name):
    with np.load(f"../graphs/{name}.npz") as stored:
        x = sparse.csr_array((stored["x_data"], stored["x_indices"], stored["x_indptr"]), stored["x_shape"])
    assert (reference(name).features != x).nnz == 0


def test_unscaled_columns_are_standardised():
    features = sparse.csr_array(reference("nba").features).toarray()
    scaled = features[:, ~np.isin(features, (0, 1)).all(axis=0)]
    assert scaled.shape[1] == 35
    assert np.allclose(scaled.mean(axis=0), 0, atol=0.01)
    assert np.allclose(scaled.std(axis=0), 1, atol=0.1)
