"""Two kinds of node are never merged, and one kind is never parted."""

import pandas as pd
import pytest
from scipy import sparse

from headstart import InputError, read_graph
from headstart.tasks.nodes.reading import read_like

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
        ("source,target", 3),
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
