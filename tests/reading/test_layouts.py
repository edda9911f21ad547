"""The formats that this field publishes in, each written by a library or as another program writes it."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from headstart import InputError, read_graph
from headstart.graphs.reading import read_like

CLUB = nx.karate_club_graph()
MATRIX = nx.to_scipy_sparse_array(CLUB)
CLASSES = [int(club == "Officer") for _, club in CLUB.nodes(data="club")]
NAMES = [f"P{node + 1}" for node in CLUB]
FRAME = pd.DataFrame(MATRIX.toarray(), NAMES, NAMES)

WRITERS = {
    "g.mtx": lambda path: io.mmwrite(path, MATRIX),
    "g.mat": lambda path: io.savemat(path, {"network": MATRIX}, do_compression=True),
    "struct.mat": lambda path: io.savemat(path, {"Problem": {"A": MATRIX, "name": "club"}}),
    "g.net": lambda path: nx.write_pajek(CLUB, path),
    "edges.json": lambda path: path.write_text(json.dumps(nx.node_link_data(CLUB, edges="edges"))),
    "links.json": lambda path: path.write_text(json.dumps(nx.node_link_data(CLUB, edges="links"))),
    "named.csv": FRAME.to_csv,
    "shuffled.csv": lambda path: FRAME[NAMES[::-1]].to_csv(path),
    "no_index.csv": lambda path: FRAME.to_csv(path, index=False),
    "numbered.csv": lambda path: pd.DataFrame(FRAME.to_numpy()).to_csv(path, index=False),
    "bare.txt": lambda path: np.savetxt(path, FRAME, fmt="%d"),
    "loops.txt": lambda path: np.savetxt(path, FRAME + np.diag(range(34)), fmt="%d"),
    "named.xlsx": FRAME.to_excel,
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_karate_club_is_the_same_in_every_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert (read_graph(tmp_path / name).adjacency != MATRIX).nnz == 0


def test_pyg_adj_t_is_the_transpose():
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric")
    data = pyg.data.Data(x=torch.eye(3), edge_index=torch.tensor([[0, 1], [1, 2]]))
    graph = read_graph(pyg.transforms.ToSparseTensor(layout=torch.sparse_csr)(data))
    assert np.argwhere(graph.edges.toarray()).tolist() == [[0, 1], [1, 2]]


def test_matlab_features_and_one_hot_labels(tmp_path):
    arrays = {"A": MATRIX, "Attributes": np.eye(34), "group": sparse.csc_array(np.eye(2)[CLASSES])}
    io.savemat(tmp_path / "g.mat", arrays)
    graph = read_graph(tmp_path / "g.mat")
    assert (graph.labels.tolist(), graph.features.shape) == (CLASSES, (34, 34))


@pytest.mark.parametrize("name", ["g.mtx", "g.mat"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_table_may_count_a_matrixs_nodes_from_0_or_1(tmp_path, name, first):
    WRITERS[name](tmp_path / name)
    labels = pd.DataFrame({"id": np.arange(34) + first, "label": CLASSES}).sample(frac=1, random_state=0)
    assert read_graph(tmp_path / name, labels=labels).labels.tolist() == CLASSES


def test_a_table_that_fits_either_way_of_counting_is_refused_unless_the_format_or_the_user_tells(tmp_path):
    labels = pd.DataFrame({"id": [3, 4], "label": ["x", "y"]})
    for name in "g.mtx", "g.mat":
        WRITERS[name](tmp_path / name)
    with pytest.raises(InputError, match="from 0 or from 1"):
        read_graph(tmp_path / "g.mat", labels=labels)
    told = read_graph(tmp_path / "g.mat", labels=labels, schema={"first_id": 1})
    assert told.labels[:5].tolist() == read_graph(tmp_path / "g.mtx", labels=labels).labels[:5].tolist()
    assert read_like(told.layout, tmp_path / "g.mat").ids[0] == "1"


@pytest.mark.parametrize("first", [0, 1])
def test_a_table_counts_the_shorter_side_of_an_oblong_matrix_in_its_own_way(tmp_path, links, first):
    io.mmwrite(tmp_path / "g.mtx", sparse.coo_array(np.eye(3, 8)))
    graph = read_graph(tmp_path / "g.mtx", labels={first: "x", first + 1: "y", first + 2: "x"})
    assert set(links(graph)) == {(str(first + row), f"target:{first + row}") for row in range(3)}


def test_a_label_in_a_file_of_both_nodes_and_edges_names_the_cause(read):
    with pytest.raises(InputError, match="both nodes and edges"):
        read("_id,group,_start,_end\n1,x,,\n2,y,,\n,,1,2\n", label="group")


def test_a_cross_table_with_numbers_for_names_is_no_edge_table():
    with pytest.raises(InputError, match="cross table"):
        read_graph(pd.DataFrame(np.eye(9, 3), columns=[101, 102, 103]))


def test_pajek_keeps_attributes_and_gives_edges_both_ways_beside_arcs(write, links, named_labels):
    vertices = '1 "a" 0.1 0.2 0.5 box ic Red label x\n2 "b" 0.0 0.0 ellipse label y\n3 "c d"\n'
    graph = read_graph(write("g.net", f"*Vertices 3\n{vertices}*Arcs\n1 2\n*Edges\n2 3\n"))
    assert set(links(graph)) == {("a", "b"), ("b", "c d"), ("c d", "b")}
    assert (named_labels(graph), graph.feature_names) == ({"a": "x", "b": "y"}, ())


def test_matrix_market_by_its_banner_and_with_two_sides(write, links):
    text = "%MatrixMarket matrix coordinate pattern general\n3 2 3\n1 1\n2 1\n3 2\n"
    assert set(links(read_graph(write("g.txt", text)))) == {
        ("1", "target:1"),
        ("2", "target:1"),
        ("3", "target:2"),
    }


def test_pajek_without_vertex_lines_and_with_an_empty_section(write, links):
    graph = read_graph(write("g.net", '% a remark\n*Vertices 3 2\n*Arcs\n*Edges :1 "knows"\n  1 3 2.5\n'))
    assert (graph.ids.tolist(), links(graph)) == (["1", "2", "3"], {("1", "3"): 2.5, ("3", "1"): 2.5})


def test_gml_as_igraph_writes_it(write, links):
    nodes = "".join(
        f'node\n[\nid {i}\nname "1e5 Inf"\nsize {x}\n]\n' for i, x in enumerate(["NaN", "1e+02", "-Inf"])
    )
    edge = "edge\n[\nsource 0\ntarget 1\nweight 2e-05\n]"
    text = f'Creator "igraph"\nVersion 1\ngraph\n[\ndirected 1\n{nodes}{edge}\n]'
    graph = read_graph(write("g.gml", text))
    assert (links(graph), set(graph.feature_names)) == ({("0", "1"): pytest.approx(2e-5)}, {"size"})


def test_graphml_with_a_nested_graph_and_a_default_for_all(write, links, named_labels):
    text = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
    <key id="k" for="all" attr.name="label" attr.type="string"><default>x</default></key>
    <graph edgedefault="directed"><node id="a"><data key="k">y</data>
      <graph edgedefault="directed"><node id="b"/><node id="c"/><edge source="b" target="c"/></graph></node>
    <edge source="a" target="b"/></graph></graphml>"""
    graph = read_graph(write("g.graphml", text))
    assert (set(links(graph)), named_labels(graph)) == (
        {("a", "b"), ("b", "c")},
        {"a": "y", "b": "x", "c": "x"},
    )


@pytest.mark.parametrize(
    "namespace", ["http://gexf.net/1.2", "http://gexf.net/1.3", "http://www.gexf.net/1.1draft"]
)
def test_gexf_of_any_version_with_an_attribute_called_label(write, named_labels, namespace):
    nodes = "".join(
        f'<node id="{node}" label="Name {node}"><attvalues><attvalue for="0" value="{label}"/>'
        f'<attvalue for="1" value="{node}"/></attvalues></node>'
        for node, label in enumerate("xyx")
    )
    text = f"""<gexf xmlns="{namespace}"><graph><attributes class="node">
    <attribute id="0" title="label" type="char"/><attribute id="1" title="size" type="short"/></attributes>
    <nodes>{nodes}</nodes><edges><edge source="0" target="1"/></edges></graph></gexf>"""
    graph = read_graph(write("g.gexf", text))
    assert (named_labels(graph), graph.feature_names) == ({"0": "x", "1": "y", "2": "x"}, ("size",))


@pytest.mark.parametrize(
    "text",
    [
        "#node1\tnode2\tnode1_string_id\tnode2_string_id\na\tb\tP1\tP2\nb\tc\tP2\tP3\nc\ta\tP3\tP1\n",
        "a\tknows\tb\nb\tknows\tc\nc\tlikes\ta\n",
    ],
)
def test_ends_beside_longer_names_or_around_a_relation(read, links, text):
    assert set(links(read(text))) == {("a", "b"), ("b", "c"), ("c", "a")}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.net", "*Vertices 3\n*Edgeslist\n1 2 3\n", r"Pajek: its \*edgeslist section"),
        ("g.net", '*Vertices 2\n1 "a"\n2 "a"\n*Edges\n1 2\n', "the same name"),
        ("g.json", '{"0": [1, 2]}', "no lists called 'nodes'"),
        ("g.json", '{"nodes": [{"id": "a"}], "links": [{"source": 0, "target": 1}]}', "do not name nodes"),
        ("g.mat", "MATLAB 7.3 MAT-file".ljust(200), "MATLAB file up to version 7"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n", "not valid Matrix Market"),
        ("g.mtx", f"%%MatrixMarket matrix coordinate real general\n2 2 {10**13}\n", "GiB of memory"),
        ("g.csv", "_id,_start,_end\n1,,\n2,,\n,1,2\n", "both nodes and edges"),
        ("g.csv", ",P1,P2,P3\nA,0,1,0\nB,1,0,1\n", "must be square"),
        ("g.txt", "0 1 0 0\n1 0 1 1\n0 0 0 1\n" * 4, "cross table"),
        ("g.txt", "".join(f"{i % 30} {i % 3} {i * 7 % 30}\n" for i in range(60)), "--source COL"),
    ],
)
def test_what_would_be_misread_is_refused_by_name(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(write(name, text))


@pytest.mark.parametrize(
    ("path", "name"),
    [("churn/data/edges.csv", "churn"), ("konect/out.alpha", "out.alpha"), ("x/calls.csv", "calls")],
)
def test_a_dataset_is_named_by_what_tells_it_apart(tmp_path, path, name):
    (file := tmp_path / path).parent.mkdir(parents=True)
    file.write_text("1,2\n")
    assert (read_graph(file).name, read_graph(file, name="mine").name) == (name, "mine")


@pytest.mark.parametrize("name", ["g.mtx", "g.net"])
def test_a_file_of_one_label_a_line_follows_the_graphs_order(tmp_path, write, name):
    WRITERS[name](tmp_path / name)
    labels = write("y.txt", "".join(f"{label}\n" for label in CLASSES))
    assert read_graph(tmp_path / name, labels=labels).labels.tolist() == CLASSES


def test_labels_without_ids_are_refused_if_they_could_follow_either_order(tmp_path, write, named_labels):
    network = nx.Graph([(2, 0), (0, 1), (1, 3)])
    with pytest.raises(InputError, match="could follow the nodes 0, 1, 2"):
        read_graph(network, labels=pd.Series(list("xxyy")))
    nx.write_pajek(network, tmp_path / "g.net")
    graph = read_graph(tmp_path / "g.net", labels=write("g.clu", "*Vertices 4\n1\n1\n2\n2\n"))
    assert named_labels(graph) == {"2": "1", "0": "1", "1": "2", "3": "2"}
