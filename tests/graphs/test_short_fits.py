"""Fits with no time for a search, on graphs like a company's."""

import numpy as np
import pandas as pd
import pytest

from headstart import NodeClassifier, NodeRegressor, load, read_graph
from headstart.graphs.catalogue import LINEAR_RIDGES, STACKED_RIDGES
from headstart.graphs.models import channels

KERNELS = STACKED_RIDGES[384, 6][-1].saved()


@pytest.fixture(scope="module")
def accounts():
    """Edges that say nothing, skewed columns, and which accounts have a label."""
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(1500, size=(4000, 2)), columns=["source", "target"])
    nodes = pd.DataFrame(rng.lognormal(size=(1500, 8)), columns=list("abcdefgh")).rename_axis("id")
    return edges, nodes.reset_index(), rng.random(1500) < 0.6


@pytest.fixture(scope="module")
def shop():
    """Makes the purchases and the users of a range. Only what a user buys tells the segment."""
    rng = np.random.default_rng(0)
    segments, buyers = rng.integers(3, size=900), np.repeat(np.arange(900), 4)
    taste = np.where(rng.random(len(buyers)) < 0.8, segments[buyers], rng.integers(3, size=len(buyers)))
    products = 3 * rng.integers(30, size=len(buyers)) + taste
    edges = pd.DataFrame({"user": [f"u{i}" for i in buyers], "product": [f"p{i}" for i in products]})
    users = pd.DataFrame({"user": [f"u{i}" for i in range(900)], "segment": np.array(list("abc"))[segments]})
    return lambda first, last: (edges[(first <= buyers) & (buyers < last)], users[first:last])


def test_curves_by_hand(prepare, communities):
    view = prepare(*communities()[:2])[1].view
    x, knots = view.features[:, 0], np.zeros((3, 6), np.float32)
    knots[:, 0] = -1, 0, 2
    table = channels.curves(knots, view)
    assert table.shape == (300, 6 + 6 + 2)
    ramps = [np.interp(x, ends, (0, 1)) for ends in ((-1, 0), (0, 2))]
    assert np.allclose(table[:, -2:].T, ramps, atol=1e-6)


def test_an_amount_that_follows_a_skewed_column_is_learnt(accounts):
    edges, nodes, known = accounts
    truth = 100 + 20 * nodes["a"]
    graph = read_graph(edges, nodes=nodes.assign(spend=truth.where(known)), label="spend")
    predicted = NodeRegressor(config=KERNELS).fit(graph).predictions().set_index("id")["prediction"]
    assert np.mean((predicted - truth)[~known] ** 2) < 0.05 * truth.var()


def test_a_rule_of_thresholds_is_learnt_without_a_search(accounts):
    edges, nodes, known = accounts
    truth = ((nodes["a"] < 1) & (nodes["b"] > 1) | (nodes["c"] > 3)).map({True: "goes", False: "stays"})
    model = NodeClassifier(time=1).fit(read_graph(edges, nodes=nodes.assign(y=truth.where(known)), label="y"))
    assert not model.summary_["trials"]
    assert (model.predictions().set_index("id")["prediction"] == truth)[~known].mean() > 0.97


def test_new_users_are_predicted_from_the_known_products_that_they_buy(shop):
    (edges, users), (new_edges, new_users) = shop(0, 700), shop(700, 900)
    model = NodeClassifier(config=KERNELS).fit(
        read_graph(edges, nodes=users, label="segment", bipartite=True)
    )
    with pytest.warns(UserWarning, match="none of the labels"):
        predicted = model.predictions(new_edges).set_index("id")["prediction"]
    assert (predicted[new_users["user"]].to_numpy() == new_users["segment"]).mean() > 0.85


def test_the_export_of_a_smoothed_ridge_holds_with_two_kinds_of_node(shop):
    edges, users = shop(0, 700)
    graph = read_graph(edges, nodes=users, label="segment", bipartite=True)
    model = NodeClassifier(config=LINEAR_RIDGES[1].saved()).fit(graph)
    data = model.to_pyg_data(graph)
    exported = model.to_pyg()(data.x, data.edge_index, data.edge_weight).softmax(dim=1).detach().numpy()
    assert exported[graph.examples] == pytest.approx(model.predict_proba(graph), abs=1e-4)


def test_labels_that_come_with_a_graph_of_other_nodes_are_used(communities):
    edges, nodes, _ = communities(signal=0.3)
    model = NodeClassifier(config=KERNELS).fit(read_graph(edges, nodes=nodes, label="topic"))
    edges, nodes, truth = communities(signal=0.3, labelled=0.6, seed=1)
    edges, nodes = "other " + edges, nodes.assign(id="other " + nodes["id"])
    with pytest.warns(UserWarning, match="none of the nodes"):
        found = model.predictions(edges, nodes=nodes.drop(columns="topic"), labels=nodes[["id", "topic"]])
    assert (found["prediction"] == truth)[nodes["topic"].isna()].mean() > 0.9


def test_a_ridge_of_the_users_own_size_is_saved_as_it_was_scored(communities, tmp_path):
    edges, nodes, _ = communities()
    nodes["split"] = np.where(np.arange(300) % 4, "train", "test")
    graph = read_graph(edges, nodes=nodes, label="topic", split="split")
    config = {"space": "ridge", "config": {"model": "stacked-ridge", "steps": 12}}
    scored = NodeClassifier(config=config).fit(graph, out=tmp_path).predictions()
    again, tested = load(tmp_path).predictions(graph), scored["split"] == "test"
    assert again["p_ant"][tested].to_numpy() == pytest.approx(scored["p_ant"][tested], abs=1e-4)
    assert set(again["split"]) == {"train", "test"}


def test_a_run_that_goes_on_in_a_hurry_keeps_the_size_of_its_models(communities, tmp_path):
    edges, nodes, _ = communities((600, 600, 600))
    graph = read_graph(edges, nodes=nodes, label="topic")
    options = {"out": tmp_path / "run"}
    first = NodeClassifier(stop_at=0.5).fit(graph, **options).summary_["simple"]
    again = NodeClassifier(time=1e-3).fit(graph, **options).summary_["simple"]
    assert again == first != NodeClassifier(time=1e-3).fit(graph).summary_["simple"]
