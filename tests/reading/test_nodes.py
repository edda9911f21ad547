import numpy as np
import pandas as pd
import pytest

from headstart.errors import InputError
from headstart.graphs.reading import read_graph, read_like
from headstart.supervised.parts import Part

EDGES = "from,to\na,b\nb,c\nc,d\n"


def test_table_order_then_nodes_that_only_edges_name(read, links):
    graph = read(EDGES, "id,age,label\nc,30,x\nlone,40,y\nb,50,x\n")
    assert graph.ids.tolist() == ["c", "lone", "b", "a", "d"]
    assert set(links(graph)) == {("a", "b"), ("b", "c"), ("c", "d")}
    assert graph.labels.tolist() == [0, 1, 0, -1, -1]
    assert graph.features[:, 0].tolist() == pytest.approx([-(1.5**0.5), 0, 1.5**0.5, 0, 0])
    assert graph.reading.counts["nodes_missing_from_node_table"] == 2
    assert graph.reading.counts["isolated_nodes"] == 1


def test_an_id_column_that_barely_matches_is_refused_naming_the_right_one(read):
    nodes = "id,days,new_id\n901,5,a\n902,5,b\n903,6,c\nd,7,d\n"
    with pytest.raises(InputError, match=r"25% of the ids in column 'id'.*Pass --id=new_id"):
        read(EDGES, nodes)
    assert read(EDGES, nodes, id="new_id").ids.tolist() == list("abcd")


@pytest.mark.parametrize(
    ("nodes", "options", "message"),
    [
        ("id,v\np,1\nq,2\n", {}, r"0% of the ids in column 'id', such as 'p', 'q', match"),
        ("id,v\na,1\nb,2\na,3\n", {}, r"line 4, column 'id': node 'a' is listed twice"),
        ("id,v\na,1\n,2\nb,3\n", {}, r"line 3, column 'id': the id is blank"),
        ("id,v\na,1\n", {"id": "key"}, r"no column 'key'. Pass --id one of 'id', 'v'"),
        ("id,v\na,1\n", {"label": "topic"}, r"no column 'topic'. Pass --label one of"),
        ("id,v\na,1\n", {"ignore": ["w"]}, r"--ignore=w names no column"),
        (None, {"label": "topic"}, r"--nodes or --labels"),
    ],
)
def test_refusals(read, nodes, options, message):
    with pytest.raises(InputError, match=message):
        read(EDGES, nodes, **options)


def test_headerless_columns_go_by_position(read, named_labels):
    nodes = "a 0 1 red\nb 1 0 blue\nc 1 1 red\nd 0 0 blue\n"
    assert read(EDGES, nodes).layout["label_candidates"][0] == "4"
    graph = read(EDGES, nodes, label=4, ignore=[2])
    assert named_labels(graph) == {"a": "red", "b": "blue", "c": "red", "d": "blue"}
    assert graph.features.tolist() == [[1], [0], [1], [0]]


def test_a_first_node_is_not_lost_as_a_header(read, named_labels):
    assert named_labels(read(EDGES, labels="a,x\nb,y\nc,z\n")) == {"a": "x", "b": "y", "c": "z"}


def test_rows_without_ids_are_numbered_nodes(read):
    graph = read("2 0\n1 2\n", "p,q,label\n0.5,1,x\n0.7,0,y\n0.5,1,x\n")
    assert graph.ids.tolist() == ["0", "1", "2"]
    assert graph.feature_names == ("p", "q")


def test_a_label_is_picked_only_when_its_name_is_clear(read):
    rows = "a,1,u\nb,2,v\nc,1,u\nd,2,v\n"
    assert read(EDGES, "id,v,Class\n" + rows).classes == ("u", "v")
    for header, candidates in [("id,v,topic", ["topic", "v"]), ("id,label,class", ["class", "label"])]:
        graph = read(EDGES, f"{header}\n{rows}")
        assert (graph.classes, graph.layout["label_candidates"]) == ((), candidates)
    assert read(EDGES, "id,label,x,y\na,Ann,1,0.5\nb,Bo,2,0.5\nc,Cy,3,1.5\nd,Di,4,2\n").classes == ()


def test_labels_in_their_own_file(read, named_labels):
    graph = read(EDGES, "id,topic,v\na,x,1\nb,y,0\nc,x,1\nd,y,0\n", "node,topic\nb,y\na,x\nb,y\nz,x\n")
    assert named_labels(graph) == {"a": "x", "b": "y", "z": "x"}
    assert graph.reading.counts["nodes_only_in_labels"] == 1
    assert graph.feature_names == ("v",)
    with pytest.raises(InputError, match="node 'a' is listed as 'x' here and as 'y'"):
        read(EDGES, labels="id,topic\na,x\nb,y\na,y\n")
    with pytest.raises(InputError, match=r"is the label. Pass --label COL"):
        read(EDGES, labels="id,topic,tone\na,x,p\nb,y,q\n")


def test_only_positives_need_a_name_for_the_rest(read, named_labels):
    with pytest.raises(InputError, match=r"the class 'fraud'.*--unlabelled-as"):
        read(EDGES, labels="id,label\nb,fraud\n")
    graph = read(EDGES, labels="id,label\nb,fraud\n", unlabelled_as="ok")
    assert named_labels(graph) == {"a": "ok", "b": "fraud", "c": "ok", "d": "ok"}
    graph = read(EDGES, labels="b\nd\n", unlabelled_as="ok")
    assert named_labels(graph) == {"a": "ok", "b": "labels", "c": "ok", "d": "labels"}


def labelled(read, cells):
    rows = "".join(f'n{i},"{cell}"\n' for i, cell in enumerate(cells))
    return read("from,to\nn0,n1\n", "id,label\n" + rows, label="label")


@pytest.mark.parametrize(
    ("cells", "classes", "labels"),
    [
        (["10", "9", "", "?", "9.0", "NA"], ("9", "10"), [1, 0, -1, -1, 0, -1]),
        (["0", "1", "-1"], ("0", "1"), [0, 1, -1]),
        (["0", "1", "-1", ""], ("-1", "0", "1"), [1, 2, 0, -1]),
        (["1", "10", "1,000", "10,000"] * 2, ("1", "1,000", "10", "10,000"), [0, 2, 1, 3] * 2),
        (["250", "250.0", "250.00"], ("250", "250.0", "250.00"), [0, 1, 2]),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa"), [0, 1, 2]),
        (["-1", "1", "1"], ("-1", "1"), [0, 1, 1]),
        (["-2", "-1", "0"], ("-2", "-1", "0"), [0, 1, 2]),
        (["EU", "NA", "None"], ("EU", "NA", "None"), [0, 1, 2]),
        (["Cat", " cat", "cat ", "dog"], ("cat", "dog"), [0, 0, 0, 1]),
        (["dog", "dog", "dog.", "cat"], ("cat", "dog"), [1, 1, 1, 0]),
        (["a", "A"], ("A", "a"), [1, 0]),
        (["Arts, Music", "Arts, Dance"], ("Arts, Dance", "Arts, Music"), [1, 0]),
        (["big"] * 400 + ["one"], ("big", "one"), [0] * 400 + [1]),
        (["", ""], (), [-1, -1]),
    ],
)
def test_classes(read, cells, classes, labels):
    graph = labelled(read, cells)
    assert (graph.classes, graph.labels.tolist()) == (classes, labels)


def test_names_or_free_text_are_no_label(read):
    with pytest.raises(InputError, match="names or free text"):
        labelled(read, [f"name{i}" for i in range(50)])


NODES = "id,v,label,{}\na,1,x,TRAIN\nb,0,y,Valid\nc,1,x,test\nd,0,y,\n"
PARTS = [Part.TRAIN, Part.VALIDATION, Part.TEST, Part.NONE]


@pytest.mark.parametrize(("column", "split"), [("phase", "phase"), ("split", None)])
def test_a_split_column_is_obeyed_and_is_no_feature(read, column, split):
    graph = read(EDGES, NODES.format(column), split=split)
    assert graph.split.tolist() == PARTS
    assert graph.feature_names == ("v",)


def test_a_split_in_a_table_of_its_own(read, write):
    path = write("parts.csv", "id,first,second\nc,test,train\nb,val,test\na,train,val\n")
    assert read(EDGES, split=path).split.tolist() == PARTS
    assert read(EDGES, split=f"{path}:1").split.tolist() == [2, 3, 1, 0]
    with pytest.raises(InputError, match=r"no split 2. Pass an index from 0 to 1"):
        read(EDGES, split=f"{path}:2")


def test_masks_in_a_file_follow_numbered_ids(read, tmp_path):
    np.savez(tmp_path / "masks.npz", train_mask=[1, 0, 0], val_mask=[0, 1, 0], test_mask=[0, 0, 1])
    graph = read("2 0\n0 1\n", split=tmp_path / "masks.npz")
    assert dict(zip(graph.ids.tolist(), graph.split.tolist(), strict=True)) == {"0": 1, "1": 2, "2": 3}


@pytest.mark.parametrize(
    ("nodes", "split", "message"),
    [
        (NODES.format("phase").replace("test", "tset"), "phase", "'tset' is not a part of a split"),
        (NODES.format("phase").replace("TRAIN", "test"), "phase", "no training nodes"),
        (NODES.format("phase"), "stage", "neither a file nor a column"),
        ("id,train_mask,test_mask\na,1,0\nb,1,1\n", None, "train and test parts overlap in 1 node,.*'b'"),
    ],
)
def test_bad_splits_are_refused(read, nodes, split, message):
    with pytest.raises(InputError, match=message):
        read(EDGES, nodes, split=split)


def test_a_feature_that_mentions_a_train_is_no_split(read, write):
    nodes = "id,label,{}\na,x,train\nb,y,bus\nc,x,bus\nd,y,train\n"
    graph = read(EDGES, nodes.format("part"))
    assert (graph.split, graph.feature_names) == (None, ("part", "part"))
    trains = write("new.csv", nodes.format("part").replace("bus", "train"))
    assert read_like(graph.layout, write("e.csv", EDGES), nodes=trains).features.tolist() == [[0, 1]] * 4
    with pytest.raises(InputError, match=r"'bus' is not a part.*--ignore"):
        read(EDGES, nodes.format("split"))
    assert read(EDGES, nodes.format("split"), ignore="split").split is None


def test_signs_for_no_label_in_an_array(write):
    edges = write("e.csv", "0 1\n2 3\n")
    assert read_graph(edges, labels=[0, -100, 1, -1]).labels.tolist() == [0, -1, 1, -1]
    with pytest.raises(InputError, match=r"^The labels: .*'-1' was read as no label.*--unlabelled-as"):
        read_graph(edges, labels=[1, -1, 1, -1])
    assert read_graph(edges, labels=[1, -1, 1, -1], unlabelled_as=-1).classes == ("-1", "1")


def test_bins_are_classes(read, write):
    bins = pd.cut([5, 15, 5, 99], [0, 10, 20])
    for labels in (bins, pd.Series(bins)):
        graph = read_graph(write("e.csv", "0 1\n2 3\n"), labels=labels)
        assert (graph.classes, graph.labels.tolist()) == (("(0, 10]", "(10, 20]"), [0, 1, 0, -1])
    assert labelled(read, ["[0, 10]", "(10, 20]"]).classes == ("(10, 20]", "[0, 10]")
