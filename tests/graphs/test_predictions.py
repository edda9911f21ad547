"""What a fit says of its labelled rows and its baselines, and what `predict` says of a graph's nodes."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from headstart import InputError, NodeClassifier, load, read_graph
from headstart.tables.labels import typed_names

SPREADING = {"space": "gnn", "config": {"model": "label-propagation"}}
LINEAR = {"space": "gnn", "config": {"model": "linear", "hops": 0}}


def read(edges, nodes):
    return read_graph(edges, nodes=nodes, label="topic")


def quick_fit(edges, nodes, **options):
    return NodeClassifier(time=0.001).fit(read(edges, nodes), **options)


@pytest.mark.parametrize("size", [50, 300], ids=["cross-validated", "one fold"])
def test_no_row_comes_from_a_model_that_saw_its_label(communities, tmp_path, size):
    """The labels are random, and label propagation repeats every label that it is given."""
    edges, nodes, truth = communities((size, size), signal=0, homophily=0)
    model = NodeClassifier(config=SPREADING).fit(read(edges, nodes), out=tmp_path)
    table = pd.read_csv(tmp_path / "predictions.csv")
    right = (table["prediction"] == truth).groupby(table["split"]).mean()
    assert right.max() < 0.7
    assert right["test"] == model.summary_["test"]["score"]
    assert table["prediction"].tolist() == model.predict().tolist()
    assert table[["p_ant", "p_bee"]].to_numpy() == pytest.approx(model.predict_proba())
    again = load(tmp_path).predictions(edges, nodes=nodes)
    assert (set(again["split"]), np.mean(again["prediction"] == truth) > 0.95) == ({"train"}, True)


def test_training_rows_are_predicted_about_as_well_as_test_rows(communities, small_design):
    edges, nodes, truth = communities()
    model = NodeClassifier(config=small_design).fit(read(edges, nodes))
    table = model.predictions()
    assert np.mean((table["prediction"] == truth)[table["split"] == "train"]) > 0.9
    assert model.summary_["cross_fitted"]["nodes"] == model.summary_["split"]["train"]


def test_a_rare_class_is_served_by_the_metric_and_the_cut_off(communities):
    edges, nodes, truth = communities((1560, 440), signal=0.6, homophily=0, labelled=0.7)
    model = NodeClassifier(config=LINEAR).fit(read(edges, nodes))
    rare = truth == "bee"
    assert model.summary_["metric"] == "macro-f1"
    assert np.mean(model.predict()[rare] == "bee") > 1.5 * np.mean(model.predict_proba()[rare, 1] > 0.5)
    tested = model.predictions()["split"] == "test"
    recall = model.summary_["test"]["classes"]["bee"]["recall"]
    assert np.mean(model.predict()[rare & tested] == "bee") == recall


@pytest.mark.parametrize("sizes", [(200, 200, 200), (480, 120), (570, 30)])
@pytest.mark.parametrize("signal", [0, 3])
def test_a_model_that_is_no_better_than_a_baseline_says_so(communities, sizes, signal):
    summary = quick_fit(*communities(sizes, signal=signal, homophily=0)[:2]).summary_
    assert any(" no better than " in warning for warning in summary["warnings"]) == (signal == 0)


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (("-1", "7"), [-1, 7]),
        (("FALSE", "TRUE"), [False, True]),
        (("0.5", "1"), [0.5, 1.0]),
        (("007", "7"), ["007", "7"]),
        (("250", "250.0"), ["250", "250.0"]),
        (("1", "nan"), ["1", "nan"]),
    ],
)
def test_classes_get_a_type_only_if_nothing_is_lost(names, values):
    assert list(map(repr, typed_names(names).tolist())) == list(map(repr, values))


@pytest.mark.parametrize("values", [(0, 1), (False, True)])
def test_outputs_keep_the_labels_type_and_spelling(communities, tmp_path, values):
    edges, nodes, truth = communities((100, 100))
    model = quick_fit(edges, nodes.assign(topic=np.where(truth == "ant", *values)), out=tmp_path)
    table = model.predictions()
    assert table["prediction"].dtype == model.classes_.dtype == np.array(values).dtype
    assert table["prediction"].tolist() == model.predict().tolist()
    written = pd.read_csv(tmp_path / "predictions.csv", dtype=str)["prediction"]
    assert written.str.casefold().tolist() == table["prediction"].astype(str).str.casefold().tolist()
    assert set(written.str.casefold()) == {str(value).casefold() for value in values}


def test_all_labels_train_the_model_if_the_supplied_test_rows_have_none(communities):
    edges, nodes, _ = communities(labelled=0.7)
    nodes["split"] = np.where(nodes["topic"].isna(), "test", "train")
    model = NodeClassifier(config=SPREADING).fit(read(edges, nodes))
    assert model.summary_["winner"]["refitted_on_all_labels"]
    seen = model.predictions(edges, nodes=nodes[["id"]])["split"] == "train"
    assert seen.tolist() == nodes["topic"].notna().tolist()


def test_only_examples_get_rows_and_the_readers_warnings_come_first(communities):
    edges, nodes, _ = communities()
    other = nodes["id"].str.startswith("n1")
    graph = read(edges, nodes.assign(topic=nodes["topic"].mask(other)))
    graph = replace(graph, other_kind="n1", reading=replace(graph.reading, warnings=("Mind this.",)))
    model = NodeClassifier(time=0.001).fit(graph)
    assert model.predictions()["id"].tolist() == nodes["id"][~other].tolist()
    assert len(model.predict()) == len(model.predict_proba()) == (~other).sum()
    assert model.summary_["warnings"][0] == "Mind this."


def test_an_unrelated_graph_with_the_same_ids_gets_none_of_the_old_labels(communities):
    model = NodeClassifier(config=SPREADING).fit(read(*communities()[:2]))
    edges, nodes, _ = communities(seed=1)
    with pytest.raises(InputError, match="not a graph of the nodes"):
        model.predict(edges, nodes=nodes)


@pytest.mark.parametrize("features", [True, False])
def test_the_same_nodes_are_known_with_wholly_new_edges(communities, features):
    edges, nodes, truth = communities(labelled=0.7)
    this_week, next_week = edges[::2], edges[1::2]
    recipe = {"members": [SPREADING, LINEAR]} if features else SPREADING
    model = NodeClassifier(config=recipe).fit(read(this_week, nodes))
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = model.predictions(next_week, nodes=nodes)
    assert any("taken to be the same" in str(each.message) for each in caught) == (not features)
    assert (table["split"] == "train").tolist() == nodes["topic"].notna().tolist()
    assert np.mean((table["prediction"] == truth)[nodes["topic"].isna()]) > 0.7


def test_new_nodes_far_from_labels_are_named_and_predicted_without_them(communities):
    edges, nodes, _ = communities(signal=3)
    recipe = {"members": [SPREADING | {"share": 9}, LINEAR]}
    model = NodeClassifier(config=recipe).fit(read(edges, nodes))
    later_edges, later_nodes, truth = communities(signal=3, seed=1)
    later_nodes["id"] = "later-" + later_nodes["id"]
    with pytest.warns(UserWarning, match="300 in all, lie further from known labels"):
        table = model.predictions(
            pd.concat([edges, "later-" + later_edges]), nodes=pd.concat([nodes, later_nodes])
        )
    assert np.mean(table["prediction"][300:] == truth) > 0.9
    assert table["confidence"][300:].mean() > 0.8


def test_new_nodes_among_the_labelled_ones_are_not_named(communities):
    edges, nodes, _ = communities()
    old = nodes[:240]
    model = NodeClassifier(config=SPREADING).fit(read(edges[edges.isin(set(old["id"])).all(axis=1)], old))
    with warnings.catch_warnings(action="error"):
        assert model.predictions(edges, nodes=nodes)["split"].tolist() == ["train"] * 240 + [""] * 60


@pytest.mark.parametrize("kind", [int, str])
def test_ids_and_classes_that_look_like_numbers_keep_the_type_that_they_had(kind):
    nodes = pd.DataFrame({"id": range(60), "label": np.arange(60) % 2}).astype(kind).assign(x=[0.5, 3] * 30)
    edges = pd.DataFrame({"source": nodes["id"], "target": np.roll(nodes["id"], 2)})
    model = NodeClassifier(config=SPREADING).fit(read_graph(edges, nodes=nodes))
    for table in model.predictions(), model.predictions(edges, nodes=nodes):
        assert table["id"].tolist() == nodes["id"].tolist()
        assert set(table["prediction"]) == set(model.classes_) == set(nodes["label"])
