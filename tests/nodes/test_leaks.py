"""Columns that give the label away are named, or left out if the nodes to be predicted lack them."""

import numpy as np
import pandas as pd
import pytest

from headstart import NodeClassifier, read_graph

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
