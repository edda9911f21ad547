import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading import read_graph, read_like

EDGE_INDEX = np.array([[0, 1, 2], [1, 2, 2]])
X = np.array([[1, 0], [0, 1], [1, 1], [0, 0]], np.float32)
Y = np.array([5, 10, -1, 5])
ADJACENCY = sparse.csr_array((np.ones(3), EDGE_INDEX), shape=(4, 4))
MASKS = {"train_mask": [1, 1, 0, 0], "val_mask": [0, 0, 1, 0], "test_mask": [0, 0, 0, 1]}


def csr_arrays(prefix, matrix):
    matrix = sparse.csr_array(matrix)
    return {f"{prefix}_{name}": getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}


def assert_is_the_graph(graph):
    assert graph.ids.tolist() == ["0", "1", "2", "3"]
    assert np.argwhere(graph.edges.toarray()).tolist() == [[0, 1], [1, 2]]
    assert_array_equal(graph.features, X)
    assert (graph.classes, graph.labels.tolist()) == (("5", "10"), [0, 1, -1, 0])


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        np.savez_compressed(tmp_path / "toy.npz", **arrays)
        return tmp_path / "toy.npz"

    return save


@pytest.mark.parametrize(
    "arrays",
    [
        {"edge_index": EDGE_INDEX, "x": X, "y": Y},
        {"edge_index": EDGE_INDEX, **csr_arrays("x", X), "y": Y[:, None].astype(float)},
        {"edges": EDGE_INDEX.T, "node_features": X, "node_labels": Y},
        {**csr_arrays("adj", ADJACENCY), **csr_arrays("attr", X), "labels": Y, "node_names": np.array([{}])},
    ],
)
def test_npz_layouts(npz, arrays):
    graph = read_graph(npz(**arrays))
    assert_is_the_graph(graph)
    assert (graph.name, graph.split) == ("toy", None)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X}, "holds no edges"),
        ({"edge_index": EDGE_INDEX, "y": np.array([{}, {}, {}])}, "'y' is pickled"),
        ({"edge_index": EDGE_INDEX, "x": X, "y": Y[:3]}, "4 in the features, 3 in the labels"),
        ({"edge_index": EDGE_INDEX, "x": X[:2]}, "an edge names node 2 of 2"),
        ({"edge_index": -EDGE_INDEX}, "counted from 0"),
        ({"edge_index": EDGE_INDEX * 10**12}, "the limit is"),
        ({"edge_index": EDGE_INDEX, "y": X + 0.5}, "Give each node one class, one number"),
        ({"edge_index": EDGE_INDEX, **csr_arrays("x", X), "x_shape": [4, 1]}, "not a CSR matrix"),
        ({"edge_index": EDGE_INDEX, "train_mask": [0, 2]}, "true or false for each of 3 nodes"),
        ({"edge_index": EDGE_INDEX, "y": Y, **MASKS, "test_mask": [1, 0, 0, 1]}, "overlap"),
    ],
)
def test_bad_npz_files_are_refused(npz, arrays, message):
    with pytest.raises(InputError, match=message):
        read_graph(npz(**arrays))


def test_stacked_masks(npz):
    stacked = {f"{name}s": [mask, mask[::-1]] for name, mask in MASKS.items()}
    path = npz(edge_index=EDGE_INDEX, y=Y, **stacked)
    assert read_graph(path).split.tolist() == [1, 1, 2, 3]
    assert "has 2 splits" in read_graph(path).reading.notes[0]
    assert read_graph(path, split=":1").split.tolist() == [3, 2, 1, 1]


def test_reading_an_npz_loads_no_heavy_library(npz):
    code = "import sys; from headstart.graphs.reading import read_graph; read_graph(sys.argv[1]); "
    code += "print(*{'duckdb', 'networkx', 'torch', 'sklearn'}.intersection(sys.modules))"
    path = npz(edge_index=EDGE_INDEX, x=X, y=Y, **MASKS)
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == ""


def test_matrices_and_frames():
    edges = pd.DataFrame(EDGE_INDEX.T[::-1])
    nodes = pd.DataFrame({"p": X[:, 0], "q": X[:, 1], "label": Y})
    assert_is_the_graph(read_graph(ADJACENCY, nodes=X, labels=Y))
    assert_is_the_graph(read_graph(sparse.coo_matrix(ADJACENCY), nodes=sparse.csc_matrix(X), labels=list(Y)))
    assert_is_the_graph(read_graph(ADJACENCY, nodes=nodes))
    assert_is_the_graph(read_graph(edges, nodes=nodes))
    assert_is_the_graph(read_graph(edges, nodes=X, labels=nodes.label))
    assert_is_the_graph(read_graph(edges, nodes=X, labels={3: 5, 1: 10, 0: 5}))
    assert_is_the_graph(read_graph(edges, nodes=X, labels=nodes.label.iloc[[3, 1, 0]]))
    assert read_graph(ADJACENCY, nodes=nodes.set_axis(list("wxyz"))).ids.tolist() == list("wxyz")
    with pytest.raises(InputError, match="labels= has 3 values"):
        read_graph(ADJACENCY, labels=Y[:3])
    with pytest.raises(InputError, match="nodes= has 2 rows"):
        read_graph(edges, nodes=X[:2])


def test_rows_follow_a_matrix_unless_a_column_numbers_them():
    nodes = pd.DataFrame({"degree": [1, 2, 1, 0]})
    assert read_graph(ADJACENCY, nodes=nodes).feature_names == ("degree",)
    graph = read_graph(ADJACENCY, nodes=nodes.assign(id=[3, 2, 1, 0]))
    assert np.argwhere(graph.edges.toarray()).tolist() == [[2, 1], [3, 2]]
    with pytest.raises(InputError, match="Pass --id=new_id"):
        read_graph(ADJACENCY, nodes=nodes.assign(id=[90, 91, 92, 93], new_id=[3, 2, 1, 0]))


def test_a_graph_is_returned_as_it_is():
    graph = read_graph(ADJACENCY)
    assert read_graph(graph) is graph
    with pytest.raises(InputError, match="read already"):
        read_graph(graph, label="topic")


def test_pyg_data():
    torch = pytest.importorskip("torch")
    data = pytest.importorskip("torch_geometric.data").Data
    masks = {name: torch.tensor([mask, mask[::-1]]).T.bool() for name, mask in MASKS.items()}
    x, edge_index, y = torch.tensor(X, requires_grad=True), torch.tensor(EDGE_INDEX), torch.tensor(Y)
    graph = read_graph(data(x, edge_index, y=y, **masks))
    assert_is_the_graph(graph)
    assert graph.split.tolist() == [1, 1, 2, 3]
    assert_is_the_graph(read_graph(data(x.to_sparse(), edge_index, y=y)))
    weighted = read_graph(data(edge_index=edge_index, edge_weight=torch.tensor([2.0, 3, 4]), num_nodes=6))
    assert (weighted.edges.shape, weighted.edges.data.tolist()) == ((6, 6), [2, 3])


@pytest.mark.parametrize("suffix", [None, "graphml", "gml", "gexf"])
def test_networks(tmp_path, links, named_labels, suffix):
    network = nx.Graph()
    for node, topic, member in [("007", "x", 1), ("7", "y", 0), ("Zoë", "x", 0), ("lone", "y", 1)]:
        network.add_node(node, topic=topic, member=member)
    network.add_weighted_edges_from([("007", "7", 2.0), ("Zoë", "7", 0.5)])
    source = network
    if suffix:
        source = tmp_path / f"g.{suffix}"
        getattr(nx, f"write_{suffix}")(network, source)
    assert read_graph(source).layout["label_candidates"] == ["topic", "member"]
    graph = read_graph(source, label="topic")
    assert links(graph) == {("007", "7"): 2, ("7", "007"): 2, ("Zoë", "7"): 0.5, ("7", "Zoë"): 0.5}
    assert named_labels(graph) == {"007": "x", "7": "y", "Zoë": "x", "lone": "y"}
    assert (
        graph.features.tolist() == read_like(graph.layout, source).features.tolist() == [[1], [0], [0], [1]]
    )


def test_gml_with_repeated_edges_and_display_names(write, links):
    nodes = "".join(f'node [ id {i} label "{name}" ]\n' for i, name in enumerate("aab"))
    graph = read_graph(write("g.gml", f"graph [ directed 1\n{nodes}{'edge [ source 0 target 2 ]' * 2} ]"))
    assert (links(graph), graph.classes, set(graph.feature_names)) == ({("0", "2"): 1}, (), {"(edges)"})


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
@pytest.mark.parametrize("value", ['"text"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_refused(write, suffix, value):
    with pytest.raises(InputError, match="XML entities such as 'e' are not read"):
        read_graph(write(f"g.{suffix}", f"<!DOCTYPE g [<!ENTITY e {value}>]><g>&e;</g>"))


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf", "npz"])
@pytest.mark.parametrize("text", ["", "<a/>", "graph [ node ["])
def test_malformed_files_are_refused(write, suffix, text):
    with pytest.raises(InputError, match=f"g.{suffix} "):
        read_graph(write(f"g.{suffix}", text))


IDS = st.sampled_from(["7", "007", "0", "12", "NA", "a b", "x,y", "Zoë", "#tag", "http://a.org/b"])
PAIRS = st.lists(st.tuples(IDS, IDS), min_size=1, max_size=12)


@given(PAIRS, st.randoms(use_true_random=False), st.sampled_from([",", "\t", ";", "parquet", "xlsx"]))
def test_edges_listed_twice_shuffled_and_in_any_format_are_the_same(
    tmp_path_factory, links, pairs, random, way
):
    listed = pairs * 2
    random.shuffle(listed)
    frame = pd.DataFrame(listed, columns=["from", "to"])
    path = tmp_path_factory.mktemp("edges") / f"edges.{way if way.isalpha() else 'csv.gz'}"
    if way.isalpha():
        (frame.to_parquet if way == "parquet" else frame.to_excel)(path, index=False)
    else:
        frame.to_csv(path, sep=way, index=False)
    graph = read_graph(path)
    assert links(graph) == {(source, target): 1 for source, target in pairs if source != target}
    assert set(graph.ids.tolist()) == {node for pair in pairs for node in pair}


ROWS = st.tuples(st.none() | st.floats(-1e9, 1e9), st.sampled_from(["red", "Red", "blue", ""]), st.booleans())


@given(st.lists(ROWS, min_size=2, max_size=30), st.randoms(use_true_random=False))
def test_features_depend_on_neither_row_order_nor_labels(rows, random):
    nodes = pd.DataFrame(rows, columns=["size", "colour", "member"]).rename_axis("id")
    order = random.sample(range(len(rows)), len(rows))
    edges, alternating = pd.DataFrame({"from": [0], "to": [1]}), np.arange(len(rows)) % 2
    graph = read_graph(edges, nodes=nodes.assign(topic=alternating), label="topic")
    shuffled = read_graph(edges, nodes=nodes.iloc[order].assign(topic=alternating), label="topic")
    assert np.isfinite(graph.features).all()
    assert shuffled.layout == graph.layout
    assert_array_equal(shuffled.features, graph.features[order])


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_matrix_saved_by_scipy(tmp_path, form):
    sparse.save_npz(tmp_path / "a.npz", ADJACENCY.asformat(form))
    assert_is_the_graph(read_graph(tmp_path / "a.npz", nodes=X, labels=Y))
