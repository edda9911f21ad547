"""Columns that give the label away are named, or left out if the nodes to be predicted lack them."""

import numpy as np
import pandas as pd
import pytest

from headstart import NodeClassifier, read_graph
from headstart.graphs.leaks import find_leaks

LINEAR = {"space": "gnn", "config": {"model": "linear", "hops": 0}}


def fitted(edges, nodes):
    return NodeClassifier(config=LINEAR, store="none").fit(read_graph(edges, nodes=nodes, label="topic"))


def named(model, words="gives the label away"):
    return sorted(warning.split("'")[1] for warning in model.summary_["warnings"] if words in warning)


def test_honest_features_are_not_named(communities):
    assert named(fitted(*communities(signal=2, labelled=0.7)[:2])) == []


def test_codes_finer_categories_and_amounts_of_one_class_are_named(communities):
    edges, nodes, _ = communities((200, 100))
    leaky = nodes.assign(
        code=nodes["topic"].map({"ant": 1.5, "bee": 7}),
        kind=nodes["topic"] + np.resize(list("xyz"), len(nodes)),
        loss=(nodes["topic"] == "bee") * nodes["f5"].abs(),
    )
    assert named(fitted(edges, leaky)) == ["code", "kind", "loss"]


def test_one_hot_copies_and_a_partly_filled_copy_are_named(communities):
    edges, nodes, _ = communities(signal=0)
    copies = pd.get_dummies(nodes["topic"], prefix="is").astype(int)
    old = nodes["topic"].where(np.random.default_rng(0).random(len(nodes)) < 0.85)
    model = fitted(edges, nodes.join(copies).assign(old=old))
    assert named(model) == ["is_ant", "is_bee", "is_cat", "old"]


@pytest.mark.parametrize("spelling", [str.upper, {"ant": 3.5, "bee": 20, "cat": 71}.get])
def test_a_column_that_unlabelled_nodes_lack_is_left_out(communities, spelling):
    edges, nodes, _ = communities(labelled=0.7)
    leaky = nodes.assign(outcome=nodes["topic"].map(spelling, na_action="ignore"))
    model, honest = fitted(edges, leaky), fitted(edges, nodes)
    assert named(model, "is left out") == ["outcome"]
    assert model.summary_["test"] == honest.summary_["test"]
    assert model.predict(edges, nodes=nodes).tolist() == honest.predict(edges, nodes=nodes).tolist()


def test_an_edge_column_with_the_labels_name_is_named(communities):
    edges, nodes, truth = communities((250, 50), signal=0, homophily=0)
    is_bee = pd.Series(truth == "bee", nodes["id"])
    marked = is_bee[edges["source"]].to_numpy() & (np.arange(len(edges)) % 2 == 0)
    assert named(fitted(edges.assign(Topic=marked.astype(int)), nodes)) == ["Topic"]


@pytest.mark.parametrize(
    ("known", "lacking", "way"),
    [([2.5, 7, 9], np.nan, "blank"), ([0, 1], 0, "zero"), ("ab", "new", "unseen")],
)
def test_so_is_one_that_tells_little_alone(communities, known, lacking, way):
    edges, nodes, _ = communities(labelled=0.7)
    later = pd.Series(np.resize(list(known), len(nodes))).where(nodes["topic"].notna(), lacking)
    model = fitted(edges, nodes.assign(later=later))
    assert named(model, f"is {way} for 100% of the nodes to predict, unlike the labelled") == ["later"]
    assert model.summary_["test"] == fitted(edges, nodes).summary_["test"]


def test_so_is_an_edge_column_that_the_edges_of_unlabelled_nodes_lack(communities):
    edges, nodes, _ = communities(labelled=0.7)
    known = edges[["source", "target"]].isin(set(nodes["id"][nodes["topic"].notna()])).all(axis=1)
    model = fitted(edges.assign(refund=pd.Series(edges.index % 7 + 0.5).where(known)), nodes)
    assert named(model, "so it is left out") == ["refund (edges)"]


def test_a_column_in_another_unit_for_the_unlabelled_nodes_is_named(communities):
    edges, nodes, _ = communities(labelled=0.7)
    price = (nodes["f5"].abs() + 1) * np.where(nodes["topic"].isna(), 100, 1)
    assert named(fitted(edges, nodes.assign(price=price)), "is out of range for 100%") == ["price"]


def test_a_column_of_a_matrix_is_named_but_stays(communities):
    edges, nodes, _ = communities(labelled=0.7)
    number = pd.Series(range(len(nodes)), nodes["id"])
    edges = edges.apply(lambda end: end.map(number))
    matrix = np.column_stack([nodes["f5"], nodes["topic"].map({"ant": 1, "bee": 2, "cat": 3}).fillna(0)])
    model = NodeClassifier(config=LINEAR, store="none").fit(
        read_graph(edges, nodes=matrix, labels=nodes["topic"].tolist())
    )
    assert (named(model), named(model, "is left out")) == (["x[1]"], [])


@pytest.mark.parametrize(("default", "other"), [("open", "closed"), (-1, 5)])
def test_a_column_that_keeps_its_default_is_left_out_unless_it_is_declared(communities, default, other):
    edges, nodes, _ = communities(labelled=0.7)
    nodes = nodes.assign(state=np.where(nodes["topic"].notna() & (nodes.index % 2 == 0), other, default))
    assert named(fitted(edges, nodes), "so it is left out") == ["state"]
    graph = read_graph(edges, nodes=nodes, label="topic", column={"state": "category"})
    declared = NodeClassifier(config=LINEAR, store="none").fit(graph)
    assert (named(declared, "left out"), named(declared, "is the same for 100%")) == ([], ["state"])


def test_so_is_an_outcome_on_the_edges_that_labelled_nodes_send(communities):
    edges, nodes, _ = communities(labelled=0.7, homophily=0)
    of_ants = edges["source"].isin(nodes["id"][nodes["topic"] == "ant"])
    model = fitted(edges.assign(result=np.where(of_ants, "reversed", "settled")), nodes)
    assert [name.removesuffix(" (edges)") for name in named(model, "is left out")] == ["result"]


def test_columns_that_are_nearly_always_zero_give_no_warning():
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True, as_frame=True)
    edges = pd.DataFrame({"source": pixels.index, "target": np.roll(pixels.index, 1)})
    labels = digits.where(np.random.default_rng(0).random(len(digits)) < 0.2)
    graph = read_graph(edges, nodes=pixels, labels=labels.to_numpy())
    assert find_leaks(graph, np.flatnonzero(labels.notna())).warnings == ()
