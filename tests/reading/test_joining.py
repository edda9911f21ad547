"""Rows reach the right nodes, however pandas has numbered them."""

import numpy as np
import pandas as pd
import pytest

from headstart.errors import InputError
from headstart.graphs.reading import read_graph, read_like

COUNT = 30
EDGES = pd.DataFrame({"source": range(COUNT), "target": np.roll(range(COUNT), 1)})
IDS = np.random.default_rng(0).permutation(COUNT)
USERS = pd.DataFrame({"user_id": IDS, "age": IDS * 7 % 11 + 0.5, "topic": np.array(list("xyz"))[IDS % 3]})
TOPICS = {str(node): "xyz"[node % 3] for node in range(COUNT)}


@pytest.mark.parametrize("name", ["user_id", "account"])
def test_an_index_gives_way_to_the_ids(write, named_labels, name):
    users = USERS.rename(columns={"user_id": name})
    for nodes in (write("n.csv", users.to_csv()), users.sort_values("age")):
        graph = read_graph(EDGES, nodes=nodes, label="topic")
        assert (named_labels(graph), graph.feature_names) == (TOPICS, ("age",))
    assert named_labels(read_graph(EDGES, labels=write("l.csv", users[[name, "topic"]].to_csv()))) == TOPICS


def test_an_index_alone_is_the_ids(write, named_labels):
    users = USERS.set_index("user_id").rename_axis(None)
    for nodes in (users, write("n.csv", users.to_csv())):
        assert named_labels(read_graph(EDGES, nodes=nodes, label="topic")) == TOPICS


def test_two_columns_that_could_be_the_ids_are_refused(named_labels):
    nodes = USERS.assign(id=range(1, COUNT + 1))
    with pytest.raises(InputError, match=r"'id', 'user_id' could each.*--id"):
        read_graph(EDGES, nodes=nodes, label="topic")
    assert named_labels(read_graph(EDGES, nodes=nodes, label="topic", id="user_id")) == TOPICS
    assert named_labels(read_graph(EDGES, nodes=USERS.assign(id=IDS), label="topic")) == TOPICS


@pytest.mark.parametrize(
    "users",
    [USERS, USERS.sort_values("age"), USERS[USERS.age > 2], USERS.sort_values("age").rename_axis("row")],
)
def test_a_series_follows_the_rows_of_its_frame(named_labels, users):
    graph = read_graph(EDGES, nodes=users.drop(columns="topic"), labels=users.topic, id="user_id")
    assert named_labels(graph) == {str(node): TOPICS[str(node)] for node in users.user_id}


def test_a_part_of_the_index_is_rows_unless_it_could_be_ids(named_labels):
    nodes, labels = USERS.drop(columns="topic"), USERS.topic[5:]
    with pytest.raises(InputError, match="node ids, or rows of the node table"):
        read_graph(EDGES, nodes=nodes, labels=labels)
    assert named_labels(read_graph(EDGES, nodes=nodes, labels=USERS.set_index("user_id").topic)) == TOPICS
    graph = read_graph(
        "u" + EDGES.astype(str), nodes=nodes.assign(user_id=[f"u{i}" for i in IDS]), labels=labels
    )
    assert named_labels(graph) == {f"u{node}": TOPICS[str(node)] for node in IDS[5:]}


def test_labels_saved_with_only_an_index(write, named_labels):
    nodes, labels = USERS.drop(columns="topic"), write("l.csv", USERS.topic.to_csv())
    assert named_labels(read_graph(EDGES, nodes=write("n.csv", nodes.to_csv()), labels=labels)) == TOPICS
    with pytest.raises(InputError, match="a column of ids called 'user_id'"):
        read_graph(EDGES, nodes=write("n.csv", nodes.to_csv(index=False)), labels=labels)


def test_ids_in_another_case_are_refused(read):
    with pytest.raises(InputError, match=r"2 ids .* another case.*, such as 'ANN' for 'ann'"):
        read("from,to\nANN,bo\nBO,ann\n", "id,v\nann,1\nbo,2\n")
    with pytest.raises(InputError, match=r"1 id .* 'Bo' for 'bo'"):
        read("from,to\nann,bo\n", labels="id,label\nann,x\nBo,y\n")


def test_nodes_that_only_labels_name_are_noted(read):
    graph = read("from,to\na,b\n", labels="id,label\na,x\nb,y\nz,x\n")
    assert "adds 1 node with neither edges nor features: 'z'." in graph.reading.notes[-1]


def test_prediction_names_the_saved_columns():
    edges = EDGES.set_axis(["buyer", "shop"], axis=1).assign(amount=1.5)
    layout = read_graph(
        edges, nodes=USERS, label="topic", source="buyer", target="shop", bipartite=False
    ).layout
    with pytest.raises(
        InputError, match="Rename the source column to 'buyer' and the target column to 'shop'"
    ):
        read_like(layout, edges.set_axis(["p", "q", "amount"], axis=1), nodes=USERS)
    with pytest.raises(InputError, match="Rename the id column to 'user_id'"):
        read_like(layout, edges, nodes=USERS.rename(columns={"user_id": "who"}).assign(id=range(COUNT)))
    with pytest.raises(InputError, match="Rename the label column to 'topic'"):
        read_like(layout, edges, nodes=USERS, labels=USERS.rename(columns={"topic": "theme"}))


def test_a_graph_can_be_read_without_the_saved_features(named_labels):
    trained = read_graph(EDGES.assign(amount=1.5), nodes=USERS, label="topic")
    graph = read_like(trained.layout, EDGES, labels=TOPICS, features=False)
    assert (graph.features.shape, graph.feature_names, named_labels(graph)) == ((COUNT, 0), (), TOPICS)
