"""Two kinds of node are never merged, and one kind is never parted."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from headstart import InputError, NodeClassifier, read_graph
from headstart.graphs.reading import read_like

ROWS = "1,1\n1,2\n2,1\n3,2\n"
USERS = "user_id,age,label\n1,30,x\n2,40,y\n3,50,x\n"


def test_user_1_is_not_product_1_and_only_users_are_predicted(read, links):
    graph = read("user_id,product_id\n" + ROWS, USERS)
    assert graph.ids[graph.examples].tolist() == ["1", "2", "3"]
    assert set(links(graph)) == {("1", "target:1"), ("1", "target:2"), ("2", "target:1"), ("3", "target:2")}
    assert (
        graph.reading.counts["nodes_missing_from_node_table"] == graph.reading.counts["unlabelled_nodes"] == 0
    )


@pytest.mark.parametrize(
    ("header", "nodes"),
    [
        ("user_id,product_id", 5),
        ("from_user,to_shop", 5),
        ("Author ID,Paper ID", 5),
        ("sender_id,merchant_id", 5),
        ("user_id,user_group_id", 5),
        ("customer_number,order_number", 5),
        ("customer_id,related_product_id", 5),
        ("user,film", 5),
        ("source,target", 3),
        ("account_number,counter_account_number", 3),
        ("employee,boss", 3),
        ("user_1,user_2", 3),
        ("user_id,friend_id", 3),
        ("product_id,related_id", 3),
        ("employee,manager", 3),
        ("buyer,seller", 3),
        ("sender,receiver", 3),
        ("citing,cited", 3),
        ("home_team,away_team", 3),
    ],
)
def test_the_names_of_the_ends_tell_whether_they_are_one_kind(read, header, nodes):
    assert len(read(f"{header}\n{ROWS}", source=1, target=2).ids) == nodes


def test_names_that_stand_at_both_ends_are_one_kind(read):
    assert len(read("teacher,pupil\nann,bo\nbo,cy\ncy,ann\n").ids) == 3


def test_the_user_or_the_file_may_say_so_outright(read):
    assert (
        len(read(ROWS, bipartite=True).ids)
        == len(read("% bip unweighted\n" + ROWS.replace(",", " ")).ids)
        == 5
    )
    assert len(read("user_id,product_id\n" + ROWS, bipartite=False).ids) == 3
    assert len(read_graph(sparse.csr_array([[1, 1], [1, 0], [0, 1]])).ids) == 5


def test_features_may_describe_one_kind_and_labels_the_other(read, named_labels):
    graph = read("user_id,product_id\n" + ROWS, USERS, "product_id,kind\n1,p\n2,q\n")
    assert named_labels(graph) == {"1": "p", "2": "q"}
    assert graph.ids[graph.features[:, 0].argmax()] == "source:3"


def test_a_table_that_could_describe_either_kind_is_refused(read):
    with pytest.raises(InputError, match="could describe either"):
        read("user_id,product_id\n1,2\n2,1\n", "id,label\n1,x\n2,y\n")


def test_a_table_of_both_kinds_with_ids_of_their_own_is_one_graph(read):
    graph = read("user,item\nu1,i1\nu2,i1\n", "id,label\nu1,x\nu2,y\ni1,x\n")
    assert (graph.ids.tolist(), graph.examples.all()) == (["u1", "u2", "i1"], True)


def test_prediction_keeps_the_kinds_apart_whatever_the_new_ids(read):
    layout = read("user_id,product_id\n1,101\n2,101\n3,102\n", USERS).layout
    edges, users = (
        pd.DataFrame({"user_id": [101], "product_id": [101]}),
        pd.DataFrame({"user_id": [101], "age": 9}),
    )
    assert read_like(layout, edges, nodes=users).ids.tolist() == ["101", "target:101"]


def pairs(names, sizes):
    return pd.DataFrame(np.random.default_rng(0).integers(sizes, size=(2000, 2)), columns=names)


@pytest.mark.parametrize(
    ("names", "sizes", "nodes"),
    [
        (["user", "item"], (90, 160), 250),
        (["user_id", "item_id"], (90, 90), 180),
        (["pickup_zone", "dropoff_zone"], (90, 90), 90),
        (["predator", "prey"], (90, 90), None),
        (["pupil_account", "school_account"], (160, 20), None),
    ],
)
def test_where_names_leave_doubt_the_ids_must_agree_with_them(names, sizes, nodes):
    if nodes:
        assert len(read_graph(pairs(names, sizes)).ids) == nodes
    else:
        with pytest.raises(InputError, match=r"pass --bipartite.* pass --no-bipartite"):
            read_graph(pairs(names, sizes))


def test_a_few_users_without_edges_do_not_make_a_table_one_of_items():
    users = pd.DataFrame({"id": range(95), "label": np.arange(95) % 2})
    with pytest.raises(InputError, match="could describe either"):
        read_graph(pairs(["user_id", "item_id"], (90, 160)), nodes=users)


def test_a_table_is_matched_to_the_end_with_its_noun(read):
    graph = read("user_id,user_group_id\n" + ROWS, "user_group_id,label\n1,x\n2,y\n")
    assert graph.ids[graph.examples].tolist() == ["1", "2"]


def test_of_two_kinds_in_one_table_only_the_labelled_one_is_predicted(read, write):
    edges, nodes = "user,item\nu1,i1\nu2,i1\nu3,i2\n", "id,age,label\ni1,,\nu1,3,x\nu2,4,y\nu3,5,\ni2,,\n"
    graph = read(edges, nodes)
    new = read_like(graph.layout, write("e.csv", edges), nodes=write("n.csv", "id,age\ni2,\nu3,5\nu1,3\n"))
    assert graph.ids[graph.examples].tolist() == ["u1", "u2", "u3"]
    assert new.ids[new.examples].tolist() == ["u3", "u1", "u2"]


@pytest.mark.parametrize("bipartite", [None, True])
def test_networkx_names_the_sides_by_an_attribute(bipartite):
    network = nx.davis_southern_women_graph()
    nx.set_node_attributes(network, {name: len(name) % 2 for name in network.graph["bottom"][::-1]}, "label")
    graph = read_graph(network, bipartite=bipartite)
    assert graph.ids[graph.examples].tolist() == network.graph["bottom"]
    assert read_graph(network, bipartite=False).examples.all()


@pytest.mark.parametrize("shape", [(60, 9), (9, 60)])
def test_arrays_describe_the_rows_or_the_columns_of_an_oblong_matrix(shape):
    labels = np.arange(60) % 2
    matrix = np.zeros((60, 9))
    matrix[np.arange(59), labels[:59]] = 1
    matrix = sparse.csr_array(matrix if shape == (60, 9) else matrix.T)
    graph = read_graph(matrix, nodes=labels[:, None], labels=labels)
    assert (len(graph.ids), graph.labels[graph.examples].tolist()) == (69, labels.tolist())
    model = NodeClassifier(config={"space": "gnn", "config": {"model": "linear", "hops": 0}}).fit(graph)
    assert model.predict(matrix, nodes=labels[:, None]).tolist() == labels.tolist()


def test_the_two_modes_of_a_pajek_network_may_use_the_same_names(write, links):
    text = '*Vertices 4 2\n1 "a"\n2 "b"\n3 "b"\n4 "c"\n*Edges\n3 1\n2 4\n'
    assert {pair for pair in links(read_graph(write("g.net", text))) if ":" in pair[1]} == {
        ("a", "target:b"),
        ("b", "target:c"),
    }


def test_ends_without_names_that_look_like_two_counters_get_a_note():
    def notes(sizes):
        return " ".join(read_graph(pairs(["source", "target"], sizes)).reading.notes)

    assert ("bipartite" in notes((160, 90)), "bipartite" in notes((90, 90))) == (True, False)


def test_a_dict_of_labels_is_about_the_kind_that_the_node_table_describes():
    users = pd.DataFrame({"user_id": range(160), "age": np.arange(160) / 7})
    graph = read_graph(pairs(["user_id", "item_id"], (160, 90)), nodes=users, labels={0: "x", 1: "y"})
    assert graph.examples.sum() == 160


def test_new_users_are_predicted_from_the_known_items():
    def month(first):
        users = first + np.arange(300).repeat(6)
        items = np.random.default_rng(first).integers(60, size=len(users)) + 50 * (users % 2)
        return pd.DataFrame({"user_id": users, "item_id": items})

    labels = pd.DataFrame({"user_id": range(300), "label": np.arange(300) % 2})
    graph = read_graph(month(0), labels=labels)
    by_items = {"propagation": "none", "depth": 1, "adjacency": True}
    model = NodeClassifier(config={"space": "gnn", "config": by_items}).fit(graph)
    assert np.mean(model.predict(month(1000)) == np.arange(300) % 2) > 0.95


def test_other_nodes_are_refused_if_little_of_the_model_applies_to_them(communities):
    edges, nodes, _ = communities((600, 600, 600), signal=0)
    by_labels = {"space": "gnn", "config": {"propagation": "none", "depth": 1, "labels": True}}
    model = NodeClassifier(config=by_labels).fit(read_graph(edges, nodes=nodes, label="topic"))
    edges, nodes = "new " + edges, nodes.assign(id="new " + nodes["id"])
    with pytest.raises(InputError, match=r"much weaker\. Pass it together with the training graph"):
        model.predict(edges, nodes=nodes)
    with pytest.warns(UserWarning, match="are left out"):
        model.predict(edges, nodes=nodes, force=True)
